"""The lower left of a program's tab: the selected task's fields, to read and to edit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QCheckBox, QWidget

from workbench.ui.features.program.field_rows import FieldRow
from workbench.ui.features.program.field_tree import FieldTree
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.editor import WHOLE_WORD, Editor
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.filter_box import FilterBox, control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.table import Mark
from workbench.ui.widgets.theme import Tone

if TYPE_CHECKING:
    from decoders.tasks.chain import Task

_HIDE_ZERO_SETTING = "program/hide_zero"


class FieldPanel(QWidget):
    def __init__(self, context: Context, document: ProgramDocument) -> None:
        super().__init__()
        self._context, self._document = context, document
        self._task: int | None = None
        self._original: Task | None = None
        self.tree = tree = FieldTree()
        tree.fields.editable = True
        tree.fields.mark, tree.fields.remark = self._mark, self._remark
        tree.fields.count_notes = lambda row: context.hooks.count_notes(self.selection_of(row))
        tip = "Show the fields that have these words in their name, address, meaning or value"
        self.filter = FilterBox("Filter fields", tip, tree)
        self.hide_zero = QCheckBox("Hide zero")
        self.hide_zero.setToolTip("Hide the fields that are zero or not written, unless you edited them")
        self._pages = ContentOrPlaceholder(tree, "")
        stack(self, control_bar(self.filter, self.hide_zero), self._pages)
        self.filter.textChanged.connect(self._narrow)
        self.filter.returnPressed.connect(self._go_to_first_match)
        self.hide_zero.setChecked(bool(context.settings.value(_HIDE_ZERO_SETTING, False, bool)))
        tree.set_hide_zero(self.hide_zero.isChecked())
        self.hide_zero.toggled.connect(self._set_hide_zero)
        tree.value_entered.connect(self._set_value)

    def show_task(self, task: int | None) -> None:
        self._task = task
        edited = task is not None and self._document.patches
        self._original = self._document.original_task(task) if task is not None and edited else None
        self.tree.show_task(self._document.program, task, other=self._original)
        self._choose_page()

    def select(self, selection: Selection) -> None:
        self.tree.select(selection.register, selection.bits)
        self._choose_page()

    def selection_of(self, row: FieldRow) -> Selection:
        return Selection(self._document, self._task, row.key, row.field)

    def start_find(self) -> None:
        self.filter.begin()

    def find_next(self) -> None:
        self.tree.step(1)

    def find_previous(self) -> None:
        self.tree.step(-1)

    def _narrow(self, text: str) -> None:
        self.tree.set_filter(text)
        self._choose_page()

    def _go_to_first_match(self) -> None:
        if self.tree.current_row is None:
            self.tree.step(1)
        self.tree.setFocus()

    def _set_hide_zero(self, hide: bool) -> None:
        self._context.settings.setValue(_HIDE_ZERO_SETTING, hide)
        self.tree.set_hide_zero(hide)
        self._choose_page()

    def _choose_page(self) -> None:
        if self.tree.fields.blocks:
            self._pages.show_content()
        elif self._task is None:
            self._pages.show_placeholder("No task could be read from this file.")
        else:
            advice = "Change the filter, or switch off Hide zero." if self.hide_zero.isChecked() else ""
            self._pages.show_placeholder(f"No field matches. {advice}")

    def _set_value(self, row: FieldRow, raw: int) -> None:
        assert self._task is not None
        self._context.shared(Editor).set_bits(
            self._document, self._task, row.key, row.bits or WHOLE_WORD, raw
        )

    def _mark(self, row: FieldRow) -> Mark | None:
        edited = self._original is not None and row.value(self._original) != row.value(self.tree.fields.task)
        return Mark("●", Tone.EDITED) if edited else None

    def _remark(self, row: FieldRow) -> str:
        return f"In the file: {row.text(self._original)}" if self._mark(row) else ""
