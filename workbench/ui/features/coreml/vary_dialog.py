"""Choosing an operation and the values of its parameters, with the count of variants shown first."""

from __future__ import annotations

from itertools import pairwise

from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QLineEdit, QWidget

from decoders.errors import WorkbenchError
from decoders.progress import Progress
from decoders.wording import counted
from workbench.coreml.chips import DEFAULT_CHIP
from workbench.coreml.layers import OPERATIONS
from workbench.coreml.variants import CHIP, combinations, plan_variants
from workbench.ui.features.coreml.family_view import show_family
from workbench.ui.features.coreml.form import MacForm, known_mac
from workbench.ui.shell.context import Context
from workbench.ui.widgets.path_edit import PathEdit
from workbench.ui.widgets.text import plain_label, tooltip
from workbench.workflows.varying import Family, compile_family, survey, write_sources

_SETTING = "coreml/vary/"
_ABOUT = (
    "Give each parameter that you want to vary a list, such as 1, 3, 1x9 or 8..64:8. Every combination is "
    "written as MIL and compiled. What the folder already holds is not compiled again."
)


class VaryDialog(MacForm):
    """It opens as it was last run, so that a run can be continued or widened."""

    def __init__(self, context: Context) -> None:
        super().__init__(context, "Vary a Layer", _ABOUT)
        self.operation = QComboBox(maxVisibleItems=20)
        self.operation.addItems(list(OPERATIONS))
        self.operation.setCurrentText(self._last("operation"))
        self.values: dict[str, QLineEdit] = {}
        self._parameters = QWidget()
        self.chips = QLineEdit(self._last(CHIP), placeholderText=DEFAULT_CHIP.upper())
        self.chips.setToolTip("The chips, such as H13, H14")
        self.folder = PathEdit(
            "Folder", {"Choose…": lambda: context.dialogs.ask_folder("Folder of Variants")}
        )
        self.folder.line.setText(self._last("folder"))
        self.source_only = QCheckBox("&Only write the MIL and weights, which needs no Mac")
        self.source_only.setToolTip("A later run with the same folder compiles them")
        self.source_only.setChecked(not known_mac(context))
        self.count = plain_label(role="heading")
        self.rows.addRow("O&peration", self.operation)
        self.rows.addRow("Parameters", self._parameters)
        for label, widget in (("C&hips", self.chips), ("&Folder", self.folder), ("M&ac", self.mac)):
            self.rows.addRow(label, widget)
        self.rows.addRow("", self.source_only)
        self.rows.addRow("", self.count)
        self.operation.currentTextChanged.connect(self._list_parameters)
        self.chips.textChanged.connect(self._show_count)
        self.source_only.toggled.connect(self._show_count)
        self._list_parameters()

    def accept(self) -> None:
        operation, settings, folder = self.operation.currentText(), self._settings(), self.folder.path
        source_only, mac, project = self.source_only.isChecked(), self.chosen_mac(), self.context.project_path
        if folder is None:
            self.complain(WorkbenchError("choose a folder for the variants"))
            return

        def work(progress: Progress) -> Family:
            family = survey(plan_variants(operation, settings), folder.absolute(), progress)
            if source_only:
                return write_sources(family, progress)
            return compile_family(family, mac=mac, project=project, progress=progress)

        self.context.settings.remove(_SETTING)
        for name, text in (settings | {"operation": operation, "folder": str(folder)}).items():
            self.context.settings.setValue(_SETTING + name, text)
        label = f"{'Writing' if source_only else 'Compiling'} {self.count.text()}"
        self.run(label, work, lambda family: show_family(self.context, family))

    def _last(self, name: str) -> str:
        return str(self.context.settings.value(_SETTING + name, ""))

    def _settings(self) -> dict[str, str]:
        edits = self.values | {CHIP: self.chips}
        return {name: edit.text() for name, edit in edits.items() if edit.text().strip()}

    def _list_parameters(self) -> None:
        """What was typed stays, for the parameters that the next operation has too."""
        typed = {name: edit.text() for name, edit in self.values.items()}
        self.values, old, self._parameters = {}, self._parameters, QWidget()
        grid = QGridLayout(self._parameters)
        grid.setContentsMargins(0, 0, 0, 0)
        for at, (name, parameter) in enumerate(OPERATIONS[self.operation.currentText()].parameters.items()):
            edit = self.values[name] = QLineEdit(typed.get(name, self._last(name)))
            edit.setPlaceholderText(parameter.default)
            edit.setAccessibleName(name)
            edit.setToolTip(tooltip(f"{parameter.meaning}. Each value is {parameter.form}."))
            edit.textChanged.connect(self._show_count)
            grid.addWidget(plain_label(name, role="muted"), at // 2, at % 2 * 2)
            grid.addWidget(edit, at // 2, at % 2 * 2 + 1)
        self.rows.replaceWidget(old, self._parameters)
        old.hide()
        old.deleteLater()
        self._parameters.show()
        for first, second in pairwise([self.operation, *self.values.values(), self.chips]):
            self.setTabOrder(first, second)
        self._show_count()

    def _show_count(self) -> None:
        self.mac.setEnabled(not self.source_only.isChecked())
        self.start_button.setText("Write" if self.source_only.isChecked() else "Compile")
        try:
            count = combinations(self.operation.currentText(), self._settings()).count
        except WorkbenchError as error:
            self.count.clear()
            self.start_button.setEnabled(False)
            self.complain(error)
            return
        self.count.setText(f"{counted(count, 'variant')} of {self.operation.currentText()}")
        self.start_button.setEnabled(True)
        self.banner.say("")
        self.fit()
