"""One task's fields as a Qt model: blocks, and under each its rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QObject, Qt

from decoders.fields.bits import Bits
from decoders.fields.field import RegisterKey
from decoders.wording import counted
from workbench.ui.features.program.field_rows import FieldRow
from workbench.ui.widgets.table import Mark
from workbench.ui.widgets.table_model import Cells, Index
from workbench.ui.widgets.text import EVIDENCE, tooltip
from workbench.ui.widgets.theme import Tone

if TYPE_CHECKING:
    from decoders.tasks.chain import Task

NAME, VALUE, PLACE, GRADE = range(4)
_TITLES = ("Field", "Value", "Address, bits", "Evidence")
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_BLOCK = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_READ_ONLY = _BLOCK | Qt.ItemFlag.ItemNeverHasChildren  # spares Qt two more questions about each row
_EDITABLE = _READ_ONLY | Qt.ItemFlag.ItemIsEditable
_DISPLAY, _TIP = int(_Role.DisplayRole), int(_Role.ToolTipRole)


class FieldModel(QAbstractItemModel):
    """An index's internal id is 0 for a block, and for a row one more than its block's number."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.task: Task | None = None
        self.editable = False
        self.blocks: list[tuple[str, list[FieldRow]]] = []
        self.mark: Callable[[FieldRow], Mark | None] = lambda row: None
        """Asked as rows are painted: a sign and a colour for one that is edited, or differs."""
        self.remark: Callable[[FieldRow], str] = lambda row: ""
        """A further line for a row's tooltip."""
        self.count_notes: Callable[[FieldRow], int] = lambda row: 0
        self._summaries: dict[int, str] = {}

    def show_rows(self, task: Task | None, blocks: list[tuple[str, list[FieldRow]]]) -> bool:
        """Returns whether the rows are others. If not, only values have changed and the cursor stays."""
        self._summaries.clear()
        if blocks == self.blocks:
            self.task = task
            return False
        self.beginResetModel()
        self.task, self.blocks = task, blocks
        self.endResetModel()
        return True

    def row_at(self, index: Index) -> FieldRow | None:
        """None for a block's heading."""
        return self.blocks[block - 1][1][index.row()] if (block := index.internalId()) else None

    def index_of(self, key: RegisterKey, bits: Bits | None = None) -> QModelIndex:
        """The row that holds `bits` of a register, else the register's first. Invalid if it has none."""
        for block, (_, rows) in enumerate(self.blocks):
            if numbers := [number for number, row in enumerate(rows) if row.key == key]:
                holding = (n for n in numbers if (rows[n].mask & bits.mask if bits else not rows[n].field))
                return self.createIndex(next(holding, numbers[0]), NAME, block + 1)
        return QModelIndex()

    def index(self, row: int, column: int, parent: Index = _ROOT) -> QModelIndex:
        if not (0 <= row < self.rowCount(parent) and 0 <= column < len(_TITLES)):
            return QModelIndex()
        return self.createIndex(row, column, parent.row() + 1)

    def parent(self, index: Index) -> QModelIndex:  # type: ignore[override]
        block = index.internalId()
        return self.createIndex(block - 1, 0, 0) if block else QModelIndex()

    def rowCount(self, parent: Index = _ROOT) -> int:
        if not parent.isValid():
            return len(self.blocks)
        return 0 if parent.internalId() or parent.column() else len(self.blocks[parent.row()][1])

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(_TITLES)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        return _TITLES[section] if role == _DISPLAY else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.internalId():
            return _BLOCK
        return _EDITABLE if self.editable and index.column() == VALUE else _READ_ONLY

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        """For tooltips and screen readers. The tree paints from `cells`."""
        if role == _DISPLAY:
            return self.cells(index).texts[index.column()]
        return self._tip(row) if role == _TIP and (row := self.row_at(index)) else None

    def cells(self, index: Index) -> Cells:
        if (row := self.row_at(index)) is None:
            texts = self.blocks[index.row()][0], self._summary(index.row()), "", ""
            return Cells(texts, {VALUE: Tone.MUTED}, bold=[NAME])
        field, raw, mark = row.field, row.value(self.task), self.mark(row)
        value = f"{mark.sign} {row.text(self.task)}" if mark else row.text(self.task)
        tone = Tone.MUTED if raw is None else Tone.TEXT if field else Tone.UNKNOWN
        is_plain_zero = raw == 0 and not (field and field.values)
        tones = {
            NAME: tone,
            VALUE: mark.tone if mark else Tone.MUTED if is_plain_zero else tone,
            PLACE: Tone.MUTED,
            GRADE: Tone.OK if field and field.evidence == "hardware" else Tone.MUTED,
        }
        return Cells(
            (row.name, value, row.place, field.evidence if field else "unknown"),
            tones,
            dict.fromkeys(tones, (mark.tone, 0.14)) if mark else {},
            {NAME: "note"} if self.count_notes(row) else {},
        )

    def _tip(self, row: FieldRow) -> str:
        if field := row.field:
            evidence = f"Evidence: {field.evidence}. {EVIDENCE.get(field.evidence, '')}"
            lines = [f"{field.full_name} = {row.text(self.task)}", field.meaning, evidence]
        else:
            lines = [f"No field claims the bits {row.mask:#010x} of {row.register.full_name}."]
        notes = self.count_notes(row)
        lines += [self.remark(row), counted(notes, "note") if notes else ""]
        return tooltip("\n".join(filter(None, lines)))

    def _summary(self, block: int) -> str:
        """So that a folded block hides no edit or difference."""
        if block not in self._summaries:
            rows = self.blocks[block][1]
            signs = [mark.sign for row in rows if (mark := self.mark(row))]
            values = [row.value(self.task) for row in rows]
            if signs:
                text = "  ".join(f"{sign} {signs.count(sign)}" for sign in dict.fromkeys(signs))
            elif all(value is None for value in values):
                text = "not written"
            else:
                text = f"{sum(map(bool, values))} non-zero"
            self._summaries[block] = text
        return self._summaries[block]
