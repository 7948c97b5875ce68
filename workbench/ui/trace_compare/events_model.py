"""The rows of two aligned traces."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from captures.diff.align import Indices
from captures.diff.trace_changes import register_label
from captures.diff.trace_rows import RowKind, TraceDiff
from decoders.wording import counted
from workbench.ui.text import fixed_font, tooltip
from workbench.ui.theme import colours

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
MARK, LEFT_EVENT, LEFT_ACCESS, LEFT_VALUE, RIGHT_EVENT, RIGHT_ACCESS, RIGHT_VALUE, DIFFERENCE = range(8)
_MARKS = {RowKind.CHANGED: "≠", RowKind.LEFT_ONLY: "−", RowKind.RIGHT_ONLY: "+"}
_REMARKS = {
    RowKind.POLL: "a poll, ignored",
    RowKind.LEFT_ONLY: "only on the left",
    RowKind.RIGHT_ONLY: "only on the right",
}


def side_of(column: int) -> int | None:
    """0 for the left trace's columns and 1 for the right's."""
    return None if column in (MARK, DIFFERENCE) else int(column >= RIGHT_EVENT)


class EventsModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.diff: TraceDiff | None = None
        self._listed: Indices | None = None
        self._names = ("", "")
        self._fixed = fixed_font()
        self._cells = lru_cache(maxsize=256)(self._make_cells)

    def show_diff(self, diff: TraceDiff, names: tuple[str, str], listed: Indices | None) -> None:
        """`listed` has the rows of `diff` to show; None shows all."""
        self.beginResetModel()
        self.diff, self._names, self._listed = diff, names, listed
        self._cells.cache_clear()
        self.endResetModel()

    def diff_row(self, row: int) -> int:
        return row if self._listed is None else int(self._listed[row])

    def table_rows(self, rows: Indices) -> Indices:
        """Where rows of the diff are in the table; for one that is left out, where the next is."""
        return (
            rows if self._listed is None else self._listed.searchsorted(rows).clip(max=len(self._listed) - 1)
        )

    def rowCount(self, parent: _Index = QModelIndex()) -> int:  # noqa: B008
        if parent.isValid() or self.diff is None:
            return 0
        return len(self.diff if self._listed is None else self._listed)

    def columnCount(self, parent: _Index = QModelIndex()) -> int:  # noqa: B008
        return DIFFERENCE + 1

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        titles = ("", "#", self._names[0], "Value", "#", self._names[1], "Value", "Difference")
        if orientation is Qt.Orientation.Horizontal and role in (_Role.DisplayRole, _Role.ToolTipRole):
            return titles[section] if role == _Role.DisplayRole else tooltip(titles[section])
        return None

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        assert self.diff is not None
        row, column = self.diff_row(index.row()), index.column()
        if role == _Role.DisplayRole:
            return self._cells(row)[column]
        if role == _Role.ToolTipRole and column in (LEFT_ACCESS, RIGHT_ACCESS, DIFFERENCE):
            return tooltip(self._cells(row)[column])
        if role == _Role.FontRole and column in (LEFT_VALUE, RIGHT_VALUE):
            return self._fixed
        if role in (_Role.BackgroundRole, _Role.ForegroundRole):
            return self._colour(
                RowKind(self.diff.kinds[row]), column, background=role == _Role.BackgroundRole
            )
        return None

    def _colour(self, kind: RowKind, column: int, *, background: bool) -> QColor | None:
        now, side = colours(), side_of(column)
        hue = {RowKind.CHANGED: now.warning, RowKind.LEFT_ONLY: now.error, RowKind.RIGHT_ONLY: now.ok}.get(
            kind
        )
        if not background:
            quiet = (
                column in (LEFT_EVENT, RIGHT_EVENT)
                or kind == RowKind.POLL
                or (column == DIFFERENCE and not hue)
            )
            return QColor(now.muted) if quiet else QColor(hue) if hue and column == MARK else None
        if hue is None or side is None:
            return None
        if kind == RowKind.CHANGED:
            return now.tint(hue, 0.26 if column in (LEFT_VALUE, RIGHT_VALUE) else 0.1)
        return now.tint(hue) if side == (kind == RowKind.RIGHT_ONLY) else now.tint(now.muted, 0.1)

    def _make_cells(self, row: int) -> list[str]:
        diff = self.diff
        assert diff is not None
        kind = RowKind(diff.kinds[row])
        cells = [_MARKS.get(kind, "")]
        for side in (0, 1):
            if event := diff.event(side, row):
                label = register_label(diff.sides[side].trace.places, event.place)
                access = event.op[0].upper() + ("" if event.width == 4 else f".{event.width}")
                cells += [str(event.index), f"{access}  {label}", f"{event.value:#x}"]
            else:
                cells += ["", "", ""]
        remark = _REMARKS.get(kind) or ", ".join(map(str, diff.details(row)))
        left, right = diff.polls_before(0, row), diff.polls_before(1, row)
        if not remark and (left or right):
            remark = f"after {left:,} and {counted(right, 'event')} of polling"
        return [*cells, remark]
