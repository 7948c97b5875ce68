"""The two programs next to each other: aligned tasks above, and the current pair's fields below."""

from __future__ import annotations

from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QSizePolicy, QWidget

from captures.diff.programs.changes import LEFT, NO_TASK, RIGHT, Change
from captures.diff.programs.comparison import Comparison
from captures.diff.programs.parts import RegisterPart, part_named
from decoders.fields.bits import Bits
from decoders.fields.field import Field, RegisterKey
from decoders.meaning.liveness import Significance
from workbench.ui.features.compare.marks import INSERTED, MARKS, MOVED, REMOVED
from workbench.ui.features.program.field_rows import FieldRow
from workbench.ui.features.program.field_tree import FieldTree
from workbench.ui.features.program.task_table import ENGINE, NOTES, SHAPE, TaskTable
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import FilterBox, control_bar
from workbench.ui.widgets.layouts import add_to, split, stack
from workbench.ui.widgets.table import Mark

SIDES = (LEFT, RIGHT)
Tasks = tuple[int | None, int | None]
_TASK_ROWS = 3
_BY_THE_USER = (
    Qt.FocusReason.MouseFocusReason,
    Qt.FocusReason.TabFocusReason,
    Qt.FocusReason.BacktabFocusReason,
)


def beside(left: QWidget, right: QWidget) -> QWidget:
    """Two widgets of equal width with a line between."""
    pair = QWidget()
    layout = QHBoxLayout(pair)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(2)
    for widget in (left, right):
        widget.setSizePolicy(QSizePolicy.Policy.Ignored, widget.sizePolicy().verticalPolicy())
        layout.addWidget(widget, 1)
    return pair


class SideBySide(QWidget):
    """`tasks` is the pair on show. A side has None where the other's task has no partner."""

    picked = Signal(int, object)
    """The user moved, on this side, to this FieldRow; or with None to another task."""

    def __init__(self, *, one_generation: bool) -> None:
        super().__init__()
        self.tasks: Tasks = (None, None)
        self._comparison: Comparison | None = None
        self._one_generation = one_generation
        self._worst = [np.zeros(0, np.int64)] * 2
        self._rows = (np.zeros(0, np.int64),) * 2
        self._changes: list[dict[tuple[RegisterKey, Field | None], Change]] = [{}, {}]
        self._moving = False
        self.titles = [ElidedLabel(role="heading") for _ in SIDES]
        self.tables = [TaskTable() for _ in SIDES]
        self.trees = [FieldTree() for _ in SIDES]
        tip = "Show the fields that have these words in their name, address, meaning or value"
        self.filter = FilterBox("Filter fields", tip, self.trees[LEFT])
        self.differences_only = QCheckBox("Differences only")
        self.differences_only.setToolTip("Hide the fields whose bits are the same on both sides")
        if not one_generation:
            self.differences_only.hide()

        self._task_pair, fields = beside(*self.tables), beside(*self.trees)
        self._splitter = split(Qt.Orientation.Vertical)
        bars = (
            control_bar(self.titles[LEFT], self.filter),
            control_bar(self.titles[RIGHT], self.differences_only),
        )
        stack(self, beside(*bars), self._splitter)
        add_to(self._splitter, self._task_pair, fields)
        self._splitter.setStretchFactor(1, 1)

        for side, other in (SIDES, SIDES[::-1]):
            table, tree = self.tables[side], self.trees[side]
            for column in (ENGINE, SHAPE, NOTES):
                table.setColumnHidden(column, True)
            table.mark = partial(self._task_mark, side)
            table.verticalScrollBar().valueChanged.connect(self.tables[other].verticalScrollBar().setValue)
            table.row_changed.connect(self._pick_row)
            tree.fields.mark, tree.fields.remark = partial(self._mark, side), partial(self._remark, side)
            tree.row_selected.connect(self._pick_field)
            for view in (table, tree):
                view.installEventFilter(self)
            if one_generation:
                tree.follow(self.trees[other])
            self.filter.textChanged.connect(tree.set_filter)
            self.differences_only.toggled.connect(tree.set_differences_only)

    def show_comparison(self, comparison: Comparison) -> None:
        first_time, self._comparison = self._comparison is None, comparison
        self._rows = comparison.pairing.rows()
        self._moving = True
        for side, program in zip(SIDES, comparison.programs, strict=True):
            self._worst[side] = comparison.changes.worst_by_task(side, len(program.chain))
            self.tables[side].show_program(program, self._rows[side])
        self._moving = False
        count = len(self._rows[LEFT])
        self._task_pair.setVisible(count > 1)
        if first_time:
            height = self.tables[LEFT].height_for(min(count, _TASK_ROWS)) + 2
            self._splitter.setSizes([height, max(self._splitter.height() - height, height)])
        for side, task in enumerate(self.tasks):
            if task is not None and task in self._rows[side]:
                self.show_task(side, task)
                return
        self._show_row(0 if count else None)

    def show_task(self, side: int, task: int) -> None:
        rows = np.flatnonzero(self._rows[side] == task)
        if len(rows):
            self._show_row(int(rows[0]))

    def select(self, side: int, key: RegisterKey | None, bits: Bits | None) -> None:
        """Move to some bits on one side, and on the other to those that mean the same."""
        self.trees[side].select(key, bits)
        if self._comparison is not None and not self._one_generation:
            row, other = self.trees[side].current_row, self._comparison.programs[1 - side]
            twin = part_named(other, RegisterPart(row.register, row.field).common_name) if row else None
            key, bits = (twin.key, bits_of(twin)) if twin else (None, None)
        self.trees[1 - side].select(key, bits)

    def mark_current(self, side: int) -> None:
        """Show whose document the inspector, Replay and Undo act on."""
        for each, title in enumerate(self.titles):
            role = "heading" if each == side else "muted"
            if role != title.property("role"):  # polishing lays out and paints the whole tab again
                title.setProperty("role", role)
                title.style().polish(title)

    def change_at(self, side: int, row: FieldRow) -> Change | None:
        return self._changes[side].get((row.key, row.field))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Clicking or tabbing into a side picks it, even though its cursor does not move."""
        if isinstance(event, QFocusEvent) and event.gotFocus() and event.reason() in _BY_THE_USER:
            side = int(watched in (self.tables[RIGHT], self.trees[RIGHT]))
            self.picked.emit(side, self.trees[side].current_row)
        return False

    def _show_row(self, row: int | None) -> None:
        comparison = self._comparison
        assert comparison is not None
        numbers: list[int | None] = [None, None]
        self._moving = True
        for side in SIDES:
            if row is not None:
                self.tables[side].go_to_row(row)
            if row is not None and (number := int(self._rows[side][row])) != NO_TASK:
                numbers[side], numbers[1 - side] = number, comparison.pairing.partner(side, number)
        self._moving = False
        self.tasks = numbers[LEFT], numbers[RIGHT]
        for side, task in enumerate(numbers):
            changes = comparison.changes.in_task(side, task) if task is not None else []
            self._changes[side] = {_shown_at(part): c for c in reversed(changes) if (part := c.parts[side])}
            partner = numbers[1 - side] if self._one_generation else None
            other = None if partner is None else comparison.programs[1 - side].chain[partner]
            self.trees[side].show_task(comparison.programs[side], task, other=other)

    def _pick_row(self, row: int) -> None:
        if not self._moving:
            self._show_row(row)
            self.picked.emit(int(self.sender() is self.tables[RIGHT]), None)

    def _pick_field(self, row: FieldRow) -> None:
        side = int(self.sender() is self.trees[RIGHT])
        self.select(side, row.key, row.bits)
        self.picked.emit(side, row)

    def _task_mark(self, side: int, row: int) -> Mark | None:
        task = int(self._rows[side][row])
        if task == NO_TASK or self._comparison is None:
            return None
        if self._rows[1 - side][row] == NO_TASK:
            moved = self._comparison.pairing.partner(side, task) is not None
            return MOVED if moved else (REMOVED, INSERTED)[side]
        worst = list(Significance)[self._worst[side][task] :]
        return MARKS[worst[0]] if worst else None

    def _mark(self, side: int, row: FieldRow) -> Mark | None:
        change = self.change_at(side, row)
        return MARKS[change.significance] if change else None

    def _remark(self, side: int, row: FieldRow) -> str:
        change = self.change_at(side, row)
        if change is None:
            return ""
        aside = f" ({change.remark})" if change.remark else ""
        return f"{change.significance.capitalize()} change: {change}{aside}"


def bits_of(part: RegisterPart) -> Bits | None:
    return Bits(part.field.lsb, part.field.width) if part.field else None


def _shown_at(part: RegisterPart) -> tuple[RegisterKey, Field | None]:
    """A packet's slot has no row of its own, so it marks its register's first field."""
    fields = part.register.fields if part.is_packet_slot else ()
    return part.key, fields[0] if fields else part.field
