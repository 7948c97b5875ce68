"""A program's tab: tasks above, fields and bytes below, all following one selection."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QPushButton, QWidget

from decoders.fields.field import WORD_MASK
from decoders.search import next_differing_task
from decoders.summary import how_far_checked
from decoders.wording import counted
from workbench.ui.features.program import places
from workbench.ui.features.program.field_panel import FieldPanel
from workbench.ui.features.program.field_rows import FieldRow
from workbench.ui.features.program.hex_panel import HexPanel
from workbench.ui.features.program.task_panel import TaskPanel
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.layouts import add_to, split, stack


class ProgramView(QWidget):
    def __init__(self, context: Context, document: ProgramDocument) -> None:
        super().__init__()
        self._context, self.document = context, document
        self._task: int | None = 0 if len(document.program.chain) else None
        self._selection = Selection(document, self._task)
        self._dragged = False
        self.banner = Banner()
        self.show_fault = QPushButton("Show")
        self.show_fault.setToolTip("Go to these bytes")
        self.banner.row.addWidget(self.show_fault)
        self.tasks = TaskPanel(context, document)
        self.fields = FieldPanel(context, document)
        self.bytes = HexPanel(context, document)
        self._lower, self._whole = split(Qt.Orientation.Horizontal), split(Qt.Orientation.Vertical)
        stack(self, self.banner, self._whole)
        add_to(self._whole, self.tasks, self._lower)
        add_to(self._lower, self.fields, self.bytes)
        self._lower.setStretchFactor(0, 1)
        self._whole.setStretchFactor(1, 1)
        self.setFocusProxy(self.fields.tree if len(document.program.chain) == 1 else self.tasks.table)

        for view in (self.tasks.table, self.fields.tree, self.bytes.view):
            context.actions.offer_context_menu(view)
            context.hooks.marks_changed.connect(view.viewport().update)
        self.tasks.table.task_selected.connect(self._select_task)
        self.fields.tree.row_selected.connect(self._select_row)
        self.bytes.view.range_selected.connect(self._select_bytes)
        for splitter in (self._lower, self._whole):
            splitter.splitterMoved.connect(self._note_drag)
        self.show_fault.clicked.connect(self._go_to_fault)

    def fill(self) -> None:
        self.document.changed.connect(self._refresh)
        self._refresh()

    def first_selection(self) -> Selection:
        return self._selection

    def show_selection(self, selection: Selection) -> None:
        self._selection = selection
        task = selection.task
        if task is not None and task != self._task and task < len(self.document.program.chain):
            self._show_task(task)
        self.tasks.select(self._task, selection.tensor)
        self.fields.select(selection)
        self.bytes.select(selection)

    def start_find(self) -> None:
        self.fields.start_find()

    def go_to(self) -> None:
        dialogs, table, generation = (
            self._context.dialogs,
            self.document.program.table,
            self.document.program.generation,
        )
        names = [field.full_name for field in table.fields(generation)]
        text = dialogs.ask_text("Go To", places.GO_TO_PROMPT, completions=names)
        if text and len(meant := table.matching_fields(text, generation)) > 1:
            text = dialogs.ask_choice("Go To", f"Which {text}?", [field.full_name for field in meant])
        if text:
            place = places.go_to(self.document, self._task or 0, text)
            self._context.reveal(place)
            if place.register is not None and place.byte_range is None:
                self.fields.tree.setFocus()  # so that Enter edits it

    def next_change(self, step: int = 1) -> None:
        """Go to the next task in which the selected field or register has another value."""
        place = self._selection
        if place.task is None or place.register is None:
            self._context.show_status("Select a field first: this goes to the next task in which it differs")
            return
        mask = place.bits.mask if place.bits else WORD_MASK
        task = next_differing_task(self.document.program, place.task, place.register, mask, step)
        if task is None:
            self._context.show_status(f"It is the same in every {'later' if step > 0 else 'earlier'} task")
        else:
            self._context.reveal(replace(place, task=task, byte_range=None))

    def previous_change(self) -> None:
        self.next_change(-1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_room()

    def _share_room(self) -> None:
        """Until the user drags a splitter, tasks and bytes get what they need, and fields the rest."""
        if self._dragged:
            return
        height, width = self._whole.height(), self.width()
        upper = self.tasks.preferred_height(height * 9 // 20)
        self._whole.setSizes([upper, max(height - upper, upper)])
        right = self.bytes.view.preferred_width(width * 2 // 5)
        self._lower.setSizes([max(width - right, right), right])

    def _note_drag(self) -> None:
        self._dragged = True

    def _refresh(self) -> None:
        count = len(self.document.program.chain)
        self._explain()
        self.tasks.refresh()
        self.bytes.refresh()
        if self.isVisible():
            self._share_room()
        self._show_task(min(self._task or 0, count - 1) if count else None)
        self.show_selection(self._selection)

    def _show_task(self, task: int | None) -> None:
        self._task = task
        self.fields.show_task(task)
        self.bytes.show_task(task)

    def _explain(self) -> None:
        program = self.document.program
        problems = sorted(program.problems, key=lambda problem: problem.severity != "error")
        self._fault_offset = problems[0].offset if problems else 0
        self.show_fault.setVisible(bool(problems))
        more = f" (and {counted(len(problems) - 1, 'more problem')})" if len(problems) > 1 else ""
        unchecked = "" if program.generation == "H13" else how_far_checked(program)
        if program.damaged:
            shown = f"{counted(len(program.chain), 'task')} could be read. It cannot be saved or replayed."
            self.banner.say(f"Damaged {problems[0]}{more}\n{shown}", "error")
        elif problems:
            self.banner.say(f"Warning {problems[0]}{more}. {unchecked}".strip(), "warning")
        else:
            self.banner.say(unchecked)

    def _go_to_fault(self) -> None:
        self._context.reveal(places.go_to(self.document, 0, f"@{self._fault_offset}"))

    def _select_task(self, task: int) -> None:
        """The same field in another task, so that the arrow keys show how it varies."""
        self._context.selection.select(replace(self._selection, task=task, byte_range=None), self.tasks.table)

    def _select_row(self, row: FieldRow) -> None:
        self._context.selection.select(self.fields.selection_of(row), self.fields.tree)

    def _select_bytes(self, span: range) -> None:
        self._context.selection.select(places.select_bytes(self.document, span), self.bytes.view)
