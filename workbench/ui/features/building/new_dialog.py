"""Choosing a layer and its parameters. Only those that the operation takes are shown."""

from __future__ import annotations

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from decoders.building.layers import ACTIVATIONS
from decoders.building.operations import OPERATIONS
from decoders.progress import Progress
from workbench.ui.features.building.array_edit import array_edit
from workbench.ui.shell.context import Context
from workbench.ui.shell.job_form import JobForm
from workbench.workflows.building import new_program

_ABOUT = (
    "A synthetic H13 program of one layer, laid out as Apple's compiler would. Its inputs are x and z, and "
    "its output is y. What you leave empty takes the value shown."
)
_LINES = {  # by the member of a layer: the label, and what an empty line stands for
    "outputs": ("Outpu&ts", "as many as inputs; for random weights"),
    "kernel": ("&Kernel", "1x1; for random weights"),
    "stride": ("Stri&de", "1"),
    "groups": ("&Groups", "1; as many as channels makes it depthwise"),
    "pad": ("Padd&ing", "same; or valid, or top, bottom, left, right"),
    "axis": ("A&xis", "the last that is longer than 1; or such as C, HW or 2,3"),
    "perm": ("Pe&rmutation", "0,1,3,2"),
    "other": ("Ot&her shape", "of z, or of a tile's result; by default one that fits x"),
    "value": ("&Value", "none; a number in place of z, or a leaky ReLU's slope"),
    "function": ("&Function", "a Python function, such as math.sin"),
    "span": ("Ra&nge", "-8,8"),
}
_NO_ACTIVATION = "none"


class NewProgramDialog(JobForm):
    def __init__(self, context: Context) -> None:
        super().__init__(context, "New Program", _ABOUT, "Create")
        self.operation, self.activation = QComboBox(maxVisibleItems=20), QComboBox(maxVisibleItems=20)
        self.operation.addItems(list(OPERATIONS))
        self.activation.addItems([_NO_ACTIVATION, *ACTIVATIONS])
        self.shape = QLineEdit("1x16x8x8", placeholderText="NxCxHxW")
        self.files = {
            "weights": array_edit(context, "Weights", ""),
            "bias": array_edit(context, "Bias", "none"),
        }
        self.lines = {name: QLineEdit(placeholderText=default) for name, (_, default) in _LINES.items()}
        self._optional: dict[str, QWidget] = {**self.files, **self.lines}
        labels = {"weights": "&Weights", "bias": "&Bias"} | {
            name: label for name, (label, _) in _LINES.items()
        }
        self.rows.addRow("&Operation", self.operation)
        self.rows.addRow("&Shape of x", self.shape)
        for name, widget in self._optional.items():
            self.rows.addRow(labels[name], widget)
        self.rows.addRow("&Activation", self.activation)
        self.operation.currentTextChanged.connect(self._show_rows)
        self._show_rows()
        self.operation.setFocus()

    def accept(self) -> None:
        op, shape = self.operation.currentText(), self.shape.text()
        given = {name: line.text().strip() for name, line in self.lines.items()}
        given |= {name: str(edit.path or "") for name, edit in self.files.items()}
        texts = {name: given[name] for name in OPERATIONS[op].takes if given[name]}
        texts["activation"] = self.activation.currentText()
        name, context = f"{op}.hwx", self.context

        def work(progress: Progress) -> tuple[bytes, list[str]]:
            program, notes = new_program(op, shape, texts, name, progress)
            return bytes(program.data), notes

        def show(built: tuple[bytes, list[str]]) -> None:
            context.open_bytes(built[0], name)
            for note in built[1]:
                context.notify(f"{name}: {note}")

        self.run(f"Building {name}", work, show)

    def _show_rows(self) -> None:
        takes = OPERATIONS[self.operation.currentText()].takes
        for name, widget in self._optional.items():
            self.rows.setRowVisible(widget, name in takes)
        kernel = "kernel" in takes or self.operation.currentText() == "linear"
        hint = "random; or by output, input, y and x" if kernel else "none; or a constant second operand"
        self.files["weights"].line.setPlaceholderText(hint)
        self.banner.say("")
        self.fit()
