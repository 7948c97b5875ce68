"""The tab that compares two programs: the summary, the ranked changes, and the two side by side."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from captures.diff.programs.changes import LEFT, RIGHT, Change
from captures.diff.programs.comparison import Comparison, compare_programs
from captures.diff.programs.copying import patches_for
from decoders.patches import Patch
from decoders.progress import Progress
from decoders.wording import counted
from workbench.ui.features.compare.change_list import ChangeList
from workbench.ui.features.compare.header import Header
from workbench.ui.features.compare.operand import ComparedProgram
from workbench.ui.features.compare.side_by_side import SideBySide, bits_of
from workbench.ui.features.compare.tensors import TensorPage
from workbench.ui.features.program.field_rows import FieldRow
from workbench.ui.shell.context import Context
from workbench.ui.shell.editor import WHOLE_WORD, Editor
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.layouts import add_to, split, stack
from workbench.ui.widgets.text import told_apart

if TYPE_CHECKING:
    from workbench.ui.features.compare.weights import WeightsPictures


class ComparisonView(QWidget):
    """It compares again whenever either program is edited. `comparison` is None until the first result."""

    def __init__(
        self,
        context: Context,
        left: ComparedProgram,
        right: ComparedProgram,
        tasks: tuple[int, int] | None,
        sides: SideBySide,
    ) -> None:
        """`sides` is built beforehand, since both at once would stall the window."""
        super().__init__()
        self._context, self.operands = context, (left, right)
        self.comparison: Comparison | None = None
        self._current: Change | None = None
        self._side = LEFT  # whose document the other panes, and Undo, act on
        self._next_row: int | None = 0  # where the list goes with the next result; None to stay
        self._following = False
        self.chosen_tasks = tasks
        """The one task of each side that is compared; None for all."""
        self.header = Header(context, tasks)
        self.list = ChangeList()
        self.sides = sides
        self.tensors = TensorPage()
        self.pictures: WeightsPictures | None = None
        self.pages = QStackedWidget()
        self._splitter = split(Qt.Orientation.Vertical)
        stack(self, self.header, self._splitter)
        add_to(self._splitter, self.list, self.pages)
        self._splitter.setStretchFactor(0, 1)
        self._splitter.setStretchFactor(1, 2)
        self.setFocusProxy(self.list)

        count_notes = context.hooks.count_notes
        self.list.changes.count_notes = lambda field: count_notes(Selection(field=field))
        for tree in self.sides.trees:
            tree.fields.count_notes = lambda row: count_notes(Selection(field=row.field)) if row.field else 0
            tree.value_entered.connect(self._set_value)
        for view in (self.list, *self.sides.tables, *self.sides.trees):
            context.actions.offer_context_menu(view)
            context.hooks.marks_changed.connect(view.viewport().update)
        context.hooks.marks_changed.connect(self.list.changes.refresh)
        self.list.change_selected.connect(self._show_change)
        self.list.selectionModel().selectionChanged.connect(context.actions.refresh)
        self.sides.picked.connect(self._follow_pick)
        self.header.tasks_changed.connect(self._start_over)
        self.tensors.commands.pressed.connect(self._select_advised_side)
        self._dragged = False
        self._splitter.splitterMoved.connect(self._note_drag)
        self.list.changes.modelReset.connect(self._share_room)

    def start(self) -> Iterator[bool]:
        """Steps for `Jobs.in_steps`, once the view has its tab."""
        for page in (self.sides, self.tensors):
            yield True
            if not self._context.tabs.holds(self):
                return
            self.pages.addWidget(page)
        for document in {operand.document for operand in self.operands}:
            document.changed.connect(self._compare)
        self._compare()

    @property
    def title(self) -> str:
        left, right = self.operands
        if left == right:
            return f"{left.title}: two tasks"
        first, second = self._names
        return f"{first} ↔ {'edited' if left.document is right.document and left.as_saved else second}"

    @property
    def _names(self) -> tuple[str, str]:
        left, right = (operand.title for operand in self.operands)
        return told_apart(left, [right]), told_apart(right, [left])

    def swap(self) -> None:
        self.operands, self.sides.tasks = self.operands[::-1], self.sides.tasks[::-1]
        self._side = 1 - self._side
        self.header.swap_tasks()
        self._start_over()

    def can_copy(self, onto: int) -> bool:
        return self._is_current and not self.operands[onto].as_saved and bool(self.list.selected_ranges())

    def copy_changes(self, onto: int) -> None:
        """Edit one side so that the selected changes are gone."""
        comparison, document = self.comparison, self.operands[onto].document
        changes, row = self.list.selected_changes(), self.list.selected_ranges()[0].start
        assert comparison is not None

        def apply(patches: list[Patch]) -> None:
            if document.program is comparison.programs[onto]:  # else it was edited meanwhile
                done = f"{counted(len(patches), 'edit')} made to {document.name}; Undo takes them back"
                self._side, self._next_row = onto, row
                self._context.selection.select(self._selection(onto, None), self)  # for Undo
                self._context.shared(Editor).apply(
                    document, patches, partial(self._context.show_status, done)
                )

        self._context.jobs.submit(
            lambda progress: patches_for(comparison, changes, onto),
            label="Copying changes",
            on_done=apply,
            owner=self,
        )

    def export_report(self) -> None:
        from workbench.notebook.sharing.reports import comparison_report
        from workbench.ui.shell.reports import export_report

        if self.comparison is not None:
            export_report(self._context, self.comparison, comparison_report)

    def next_change(self, step: int = 1) -> None:
        if not self.list.step(step):
            self._context.show_status(f"There is no {'later' if step > 0 else 'earlier'} change on show")

    def previous_change(self) -> None:
        self.next_change(-1)

    def start_find(self) -> None:
        self.pages.setCurrentWidget(self.sides)
        self.sides.filter.begin()

    def show_selection(self, selection: Selection) -> None:
        """Follow a selection that was made elsewhere, such as in the inspector."""
        if self._context.selection.source is self or not self._is_current or selection.task is None:
            return
        sides = [side for side, each in enumerate(self.operands) if each.document is selection.document]
        sides = [side for side in sides if not self.operands[side].as_saved]
        for side in sorted(sides, key=lambda side: self.sides.tasks[side] != selection.task)[:1]:
            self.sides.show_task(side, selection.task)
            self.sides.select(side, selection.register, selection.bits)

    @property
    def _is_current(self) -> bool:
        shown = self.comparison.programs if self.comparison else ()
        return shown == tuple(operand.program for operand in self.operands)

    def _compare(self) -> None:
        left, right = (operand.program for operand in self.operands)
        tasks = self.chosen_tasks = self.header.fit_tasks(
            (len(left.chain), len(right.chain)), required=self.operands[LEFT] == self.operands[RIGHT]
        )

        def work(progress: Progress) -> Comparison:
            comparison = compare_programs(left, right, tasks, progress)
            # Everything that the first paint would otherwise work out on the window's thread.
            _ = comparison.summary, comparison.remarks, left.meanings.first_alike, right.meanings.first_alike
            _ = [group.change for group in comparison.changes.groups], comparison.pairing.partner(LEFT, 0)
            return comparison

        self._context.jobs.submit(
            work,
            label=f"Comparing {left.name} with {right.name}",
            on_done=self._show,
            on_error=self._fail,
            on_cancel=partial(self.header.say, "The comparison was cancelled."),
            replaces=self,
            owner=self,
        )
        self._context.actions.refresh()

    def _show(self, comparison: Comparison) -> None:
        first_result, self.comparison = self.comparison is None, comparison
        self.header.show_comparison(comparison)
        self._context.tabs.set_title(self, self.title)
        for side, operand in enumerate(self.operands):
            self.sides.titles[side].set_text(self._names[side])
            self.sides.trees[side].fields.editable = not operand.as_saved
        self.sides.show_comparison(comparison)
        self.tensors.show_comparison(comparison, [*self._names])
        self.pages.setCurrentWidget(self.sides)
        if first_result:
            self._context.jobs.in_steps(self._list_in_steps())  # all at once would stall the window
        else:
            self._list_changes()
            self._place_cursor()

    def _list_in_steps(self) -> Iterator[bool]:
        for step in (self._list_changes, self._place_cursor):
            yield True
            if self._context.tabs.holds(self):
                step()

    def _list_changes(self) -> None:
        assert self.comparison is not None
        changes, had_focus = self.comparison.changes, self.list.hasFocus()
        self.list.setVisible(bool(changes))
        if had_focus and not changes:  # or Qt gives it to the filter, which keeps Ctrl+Z to itself
            self.sides.trees[self._side].setFocus()
        self.list.show_changes(changes, self._names)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_room()

    def _share_room(self) -> None:
        """Until the user drags the divider, the list has room for its rows, up to about half."""
        if not self._dragged:
            room = self._splitter.height()
            wanted = min(self.list.preferred_height(), room * 9 // 20)
            self._splitter.setSizes([wanted, room - wanted])

    def _note_drag(self) -> None:
        self._dragged = True

    def _select_advised_side(self) -> None:
        """A remark that advises a command names the program that needs it."""
        for operand in self.operands:
            if f" {operand.program.name} needs" in self.tensors.caption.text():
                self._context.selection.select(Selection(operand.document), self)

    def _place_cursor(self) -> None:
        row, self._next_row = self._next_row, None
        if row is not None:
            self.list.go_near(row)
        else:
            self._stay()
        self._context.actions.refresh()

    def _stay(self) -> None:
        """After an edit the selection must not move: the user's next click may flip another bit of it."""
        row = self.sides.trees[self._side].current_row
        self._follow_in_list(self._current or (self.sides.change_at(self._side, row) if row else None))
        if self._current is not None:
            self.pages.setCurrentWidget(self._page_for(self._current))

    def _follow_in_list(self, change: Change | None) -> None:
        self._following = True
        found = change is not None and self.list.go_to_change(change)
        self._following = False
        self._current = self.list.place.change if found and self.list.place else None
        if not found:
            self.list.clearSelection()

    def _start_over(self) -> None:
        self._next_row, self._current = 0, None
        self._compare()

    def _fail(self, error: Exception) -> None:
        self.header.say("These programs could not be compared.")
        self._context.show_error("Compare", error)

    def _show_change(self, change: Change | None) -> None:
        if change is None or self._following:
            return
        self._current = change
        side = self._side
        if (change.where and change.tasks[side] is None) or (change.part and not change.parts[side]):
            side = 1 - side  # only the other side has it
        if (task := change.tasks[side]) is not None:
            self.sides.show_task(side, task)
        part = change.parts[side]
        self.sides.select(side, part.key if part else None, bits_of(part) if part else None)
        self.pages.setCurrentWidget(self._page_for(change))
        self._announce(side, FieldRow(part.register, part.field) if part else None)

    def _page_for(self, change: Change) -> QWidget:
        if change.kind == "tensor":
            self.tensors.explain(change)
            return self.tensors
        if change.weights is None:
            return self.sides
        if self.pictures is None:
            from workbench.ui.features.compare.weights import WeightsPictures

            self.pictures = WeightsPictures(self._context)
            self.pages.addWidget(self.pictures)
        self.pictures.show_difference(change.weights, [*self._names])
        return self.pictures

    def _follow_pick(self, side: int, row: FieldRow | None) -> None:
        self._side = side
        self._follow_in_list(self.sides.change_at(side, row) if row else self._task_change(side))
        self._announce(side, row or self.sides.trees[side].current_row)

    def _task_change(self, side: int) -> Change | None:
        """That the task on show was inserted, removed or moved, if it was."""
        side = side if self.sides.tasks[side] is not None else 1 - side
        task = self.sides.tasks[side]
        changes = self.comparison.changes.in_task(side, task) if self.comparison and task is not None else []
        return next((change for change in changes if change.kind == "task"), None)

    def _announce(self, side: int, row: FieldRow | None) -> None:
        """Tell the other panes. They know open documents only, so not a program as it was saved."""
        if self.operands[side].as_saved or self.sides.tasks[side] is None:
            side = 1 - side
            row = row and self.sides.trees[side].current_row
        self.sides.mark_current(side)
        if self._context.tabs.currentWidget() is self:
            self._context.selection.select(self._selection(side, row), self)

    def _selection(self, side: int, row: FieldRow | None) -> Selection:
        operand, task = self.operands[side], self.sides.tasks[side]
        if operand.as_saved or task is None:
            return Selection(operand.document)
        return Selection(operand.document, task, row.key if row else None, row.field if row else None)

    def _set_value(self, row: FieldRow, raw: int) -> None:
        side = int(self.sender() is self.sides.trees[RIGHT])
        if (task := self.sides.tasks[side]) is not None and self._is_current:
            self._current = None
            self._context.shared(Editor).set_bits(
                self.operands[side].document, task, row.key, row.bits or WHOLE_WORD, raw
            )
