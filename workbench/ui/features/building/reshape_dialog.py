"""Giving an open program a new input shape, as one step that can be undone."""

from __future__ import annotations

from PySide6.QtWidgets import QComboBox, QLineEdit

from decoders.building.disagreements import intended_shape
from decoders.building.reshaping.reshape import main_input
from decoders.errors import WorkbenchError
from decoders.meaning.streams import format_shape
from decoders.progress import Progress
from workbench.ui.features.building.array_edit import array_edit
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument, prepared
from workbench.ui.shell.job_form import JobForm
from workbench.workflows.editing import Edit, Edited, edit_program

_ABOUT = (
    "Sizes, strides, tiling, L2 addresses, buffers, weights and the declared tensors all follow the new "
    "shape. Every other bit is kept."
)


class ReshapeDialog(JobForm):
    """It acts on the program as it was when it opened. New weights go to `task`, if that has any."""

    def __init__(self, context: Context, document: ProgramDocument, task: int | None) -> None:
        program = document.program
        first = main_input(program)  # before the dialog exists, since a program may have none
        super().__init__(context, f"Reshape {document.name}", _ABOUT, "Reshape")
        self._document, self._program = document, program
        self._shapes = {
            tensor.name: tensor.shape for tensor in program.tensors if tensor.direction == "input"
        }
        c = program.meaning(task).convolution if task is not None and task < len(program.chain) else None
        self._task = task if c and c.weighted else None
        self.input = QComboBox()
        self.input.addItems(list(self._shapes))
        self.input.setCurrentText(first.name)
        self.shape = QLineEdit(
            format_shape(intended_shape(program) or first.shape), placeholderText="NxCxHxW"
        )
        layer = "the first layer that has any" if self._task is None else f"task {self._task}"
        self.weights = array_edit(context, "Weights", f"for {layer}; by default the old ones, made to fit")
        self.bias = array_edit(context, "Bias", "by default the old one, made to fit")
        rows = (
            ("&Input", self.input),
            ("&Shape", self.shape),
            ("&Weights", self.weights),
            ("&Bias", self.bias),
        )
        for label, widget in rows:
            self.rows.addRow(label, widget)
        for edit in (self.weights, self.bias):
            self.rows.setRowVisible(edit, len(program.chain) > 1 or bool(program.meaning(0).macs))
        self.input.currentTextChanged.connect(self._show_shape)
        self.shape.setFocus()
        self.shape.selectAll()
        self.fit()

    def accept(self) -> None:
        shape, program = f"{self.input.currentText()}={self.shape.text()}", self._program
        wanted = Edit(self._task, weights=self.weights.path, bias=self.bias.path, shape=shape)

        def work(progress: Progress) -> Edited:
            edited = edit_program(program, wanted, progress)
            prepared(edited.program)
            return edited

        self.run(f"Reshaping {self._document.name}", work, self._apply)

    def _show_shape(self, name: str) -> None:
        self.shape.setText(format_shape(self._shapes[name]))

    def _apply(self, edited: Edited) -> None:
        context, document = self.context, self._document
        if document not in context.documents or document.program is not self._program:
            context.show_error("The edit was not made", WorkbenchError(f"{document.name} changed meanwhile"))
            return
        if edited.patches:
            document.accept(edited.patches, edited.program)
        context.show_status("; ".join(edited.lines))
        for notice in edited.notices:
            context.notify(f"{document.name}: {notice}")
