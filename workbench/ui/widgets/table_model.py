"""The model of every table that lists things. A row is described when it is first painted."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, final

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QFont

from workbench.ui.widgets.icons import icon
from workbench.ui.widgets.text import fixed_font, tooltip
from workbench.ui.widgets.theme import Tone

Index = QModelIndex | QPersistentModelIndex
_Item = TypeVar("_Item")
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
# Qt asks for seven roles of each cell in each frame, and plain numbers compare many times faster.
_DISPLAY, _FOREGROUND, _BACKGROUND = map(int, (_Role.DisplayRole, _Role.ForegroundRole, _Role.BackgroundRole))
_FONT, _DECORATION, _TIP = map(int, (_Role.FontRole, _Role.DecorationRole, _Role.ToolTipRole))
_ALIGNMENT = int(_Role.TextAlignmentRole)
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_KEPT_ROWS = 2000
_LONGEST_TIP = 2000


@dataclass
class Cells:
    """How one row looks. The mappings are by column."""

    texts: Sequence[str]
    tones: Mapping[int, Tone] = field(default_factory=dict)
    tints: Mapping[int, tuple[Tone, float]] = field(default_factory=dict)  # a background, and how strong
    icons: Mapping[int, str] = field(default_factory=dict)
    bold: Collection[int] = ()
    tip: str = ""  # for the whole row, in place of each cell's own text


class TableModel(QAbstractTableModel, Generic[_Item]):
    """`rows` is any sequence, such as a `range` of ten million, and `describe(row)` gives its `Cells`."""

    def __init__(
        self,
        titles: Sequence[str],
        parent: QObject | None = None,
        *,
        fixed_width: Collection[int] = (),
        align_right: bool = False,
    ) -> None:
        super().__init__(parent)
        self.rows: Sequence[_Item] = ()
        self.titles = list(titles)
        self.title_tips: Mapping[int, str] = {}
        self._describe: Callable[[_Item], Cells] = lambda row: Cells(())
        self._described: dict[int, Cells] = {}
        self.fixed_width, self.align_right = fixed_width, align_right
        self._fonts = dict.fromkeys(fixed_width, fixed_font())
        self._alignment = _RIGHT if align_right else None
        self._bold = QFont()
        self._bold.setWeight(QFont.Weight.DemiBold)

    def show_rows(
        self,
        rows: Sequence[_Item],
        describe: Callable[[_Item], Cells],
        *,
        titles: Sequence[str] | None = None,
        keep_cursor: bool = False,
    ) -> None:
        """With `keep_cursor`, a view stays as it is if the number of rows and the titles are the same."""
        titles = self.titles if titles is None else list(titles)
        if keep_cursor and (len(rows), titles) == (len(self.rows), self.titles):
            self.rows, self._describe = rows, describe
            self.refresh()
        else:
            self.beginResetModel()
            self.rows, self._describe, self.titles, self._described = rows, describe, titles, {}
            self.endResetModel()

    def change_end(self, rows: Sequence[_Item], describe: Callable[[_Item], Cells]) -> None:
        """`show_rows` for a list that has grown or shrunk at its end. A view keeps its place."""
        before, after = len(self.rows), len(rows)
        if after > before:
            self.beginInsertRows(_ROOT, before, after - 1)
        elif after < before:
            self.beginRemoveRows(_ROOT, after, before - 1)
        self.rows, self._describe, self._described = rows, describe, {}
        if after > before:
            self.endInsertRows()
        elif after < before:
            self.endRemoveRows()
        self.refresh()

    def clear(self) -> None:
        self.show_rows((), self._describe)

    def refresh(self) -> None:
        """Describe the rows again, since what they show has changed."""
        self._described = {}
        if len(self.rows):
            self.dataChanged.emit(self.index(0, 0), self.index(len(self.rows) - 1, len(self.titles) - 1))

    def cells(self, row: int) -> Cells:
        if row not in self._described:
            if len(self._described) >= _KEPT_ROWS:
                self._described.clear()
            self._described[row] = self._describe(self.rows[row])
        return self._described[row]

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.titles):
            return None
        if role == _DISPLAY:
            return self.titles[section]
        if role == _TIP:
            return tooltip(self.title_tips.get(section, self.titles[section]))
        return self._alignment if role == _ALIGNMENT else None

    @final
    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        """`FastTable` paints straight from `cells`."""
        cells, column = self.cells(index.row()), index.column()
        if role == _DISPLAY:
            return cells.texts[column]
        if role == _FOREGROUND and (tone := cells.tones.get(column)):
            return tone.colour()
        if role == _BACKGROUND and column in cells.tints:
            tone, strength = cells.tints[column]
            return tone.tint(strength)
        if role == _FONT:
            return self._bold if column in cells.bold else self._fonts.get(column)
        if role == _DECORATION and column in cells.icons:
            return icon(cells.icons[column])
        if role == _TIP:
            return tooltip((cells.tip or cells.texts[column])[:_LONGEST_TIP])
        return self._alignment if role == _ALIGNMENT else None
