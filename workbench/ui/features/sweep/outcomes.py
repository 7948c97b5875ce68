"""A sweep's outcomes, as table rows and as marks on a bit strip."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from workbench.replay.sweep import report
from workbench.replay.sweep.engine import Sweep
from workbench.replay.sweep.journal import Outcome
from workbench.ui.widgets.bit_strip import BitMark
from workbench.ui.widgets.text import tooltip
from workbench.ui.widgets.theme import colours

_Index = QModelIndex | QPersistentModelIndex
_TOP = QModelIndex()
_OUTCOME_COLUMN = report.HEADINGS.index("Outcome")
_SIGNS = {
    Outcome.SAME: ("=", "ok"),
    Outcome.CHANGED: ("Δ", "accent"),
    Outcome.HANG: ("!", "error"),
    Outcome.REFUSED: ("×", "muted"),
    Outcome.NOT_RUN: ("·", "muted"),
}


def bit_marks(sweep: Sweep) -> dict[int, BitMark]:
    """Of a field's values, those that are one flip away from the register are shown."""
    marks, word = {}, sweep.plan.word or 0
    where = f" ({sweep.source.label})" if sweep.source else ""
    for case, result in zip(sweep.plan.cases, sweep.results, strict=True):
        if (flipped := case.word ^ word).bit_count() == 1:
            tip = f"Flipped: {result.outcome}{where}\n{result.detail}".strip()
            marks[flipped.bit_length() - 1] = BitMark(*_SIGNS[result.outcome], tip)
    return marks


class OutcomeModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self._sweep: Sweep | None = None

    def show_sweep(self, sweep: Sweep | None) -> None:
        if sweep is not self._sweep:
            self.beginResetModel()
            self._sweep = sweep
            self.endResetModel()
        elif self.rowCount():
            self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, self.columnCount() - 1))

    def rowCount(self, parent: _Index = _TOP) -> int:
        return 0 if parent.isValid() or self._sweep is None else len(self._sweep.results)

    def columnCount(self, parent: _Index = _TOP) -> int:
        return len(report.HEADINGS)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        is_heading = orientation is Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return report.HEADINGS[section] if is_heading else None

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if self._sweep is None:
            return None
        result, is_outcome = self._sweep.results[index.row()], index.column() == _OUTCOME_COLUMN
        symbol, colour = _SIGNS[result.outcome]
        if role == Qt.ItemDataRole.DisplayRole:
            text = report.cells(self._sweep.plan.cases[index.row()], result)[index.column()]
            return f"{symbol} {text}" if is_outcome else text
        if role == Qt.ItemDataRole.ForegroundRole and is_outcome:
            return QColor(getattr(colours(), colour))
        return tooltip(result.detail) if role == Qt.ItemDataRole.ToolTipRole else None
