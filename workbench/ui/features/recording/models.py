"""The tables of a recording. A submit is read only when its row is on screen."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from captures.recording import RecordedSubmit
from captures.recording.records import BOOTSTRAP
from decoders.blob import Blob
from workbench.ui.widgets.theme import colours

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class _Table(QAbstractTableModel):
    COLUMNS: tuple[str, ...]

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self.COLUMNS)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        wanted = orientation is Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self.COLUMNS[section] if wanted else None


class SubmitTable(_Table):
    COLUMNS = ("#", "Time", "Source", "Result", "Took", "Tasks", "Process", "Slots")

    def __init__(self, submits: Sequence[RecordedSubmit]) -> None:
        super().__init__()
        self._count = len(submits)
        self._submit = lru_cache(256)(submits.__getitem__)

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else self._count

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return _cells(index.row(), self._submit(index.row()))[index.column()]
        if role == Qt.ItemDataRole.ForegroundRole and self.COLUMNS[index.column()] == "Result":
            submit = self._submit(index.row())
            return QColor(colours().error) if submit.source and submit.errno != 0 else None
        return None


class SlotTable(_Table):
    """The buffers of one submit."""

    COLUMNS = ("Slot", "Bytes", "Changed")

    def __init__(self) -> None:
        super().__init__()
        self._submit: RecordedSubmit | None = None
        self.slots: list[int] = []

    def show_submit(self, submit: RecordedSubmit) -> None:
        self.beginResetModel()
        self._submit, self.slots = submit, list(submit.handles)
        self.endResetModel()

    def buffers(self, row: int) -> tuple[Blob | None, Blob | None]:
        """Before and after; None where it was not captured."""
        assert self._submit
        return self._submit.before.get(self.slots[row]), self._submit.after.get(self.slots[row])

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.slots)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        assert self._submit
        slot, (before, after) = self.slots[index.row()], self.buffers(index.row())
        if role == Qt.ItemDataRole.ToolTipRole:
            return f"Handle {self._submit.handles[slot]}" + ": the chain, then the weights" * (slot == 0)
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        changed = "yes" if slot in self._submit.changed_slots else "no"
        return (
            "bootstrap" if slot == BOOTSTRAP else str(slot),
            "unknown" if before is None else f"{len(before):,}",
            "unknown" if before is None or after is None else changed,
        )[index.column()]


def _cells(number: int, submit: RecordedSubmit) -> tuple[str, ...]:
    made = submit.source is not None
    return (
        str(number),
        f"{datetime.fromtimestamp(submit.unix_time):%Y-%m-%d %H:%M:%S.%f}"[:-3] if made else "",
        f"{submit.source}, ABI {submit.abi}" if made else "",
        submit.outcome,
        f"{submit.seconds * 1e3:,.2f} ms" if submit.seconds else "",
        f"{submit.sizes.td_count:,}",
        str(submit.pid or ""),
        ", ".join(str(slot) for slot in submit.handles if slot != BOOTSTRAP),
    )
