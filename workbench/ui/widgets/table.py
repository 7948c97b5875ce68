"""A table view that stays quick at ten million rows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from PySide6.QtCore import QAbstractItemModel, QItemSelectionModel, QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QStatusTipEvent,
)
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QMenu, QStyledItemDelegate, QTableView, QWidget

from decoders.wording import counted
from workbench.ui.widgets.row_painter import RowPainter
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.text import menu_text
from workbench.ui.widgets.theme import Tone, colours

MOST_COPIED_ROWS = 10_000
_MEASURED_ROWS, _NARROWEST = 24, 60
_DISPLAY, _DECORATION = int(Qt.ItemDataRole.DisplayRole), int(Qt.ItemDataRole.DecorationRole)


class Mark(NamedTuple):
    """What sets a row apart: a colour, and a sign so that colour is not the only one."""

    sign: str
    tone: Tone


class ColumnHeader(QHeaderView):
    """A right-click hides and shows columns, and a drag reorders them."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.arranged_by_user = False
        """Whether the user has resized or hidden a column. A view then stops fitting them to its width."""
        self.setSectionsMovable(True)
        self.setStretchLastSection(True)
        self.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._offer_menu)
        self.sectionResized.connect(self._note_drag)

    def _note_drag(self) -> None:
        if self.underMouse() and QGuiApplication.mouseButtons() != Qt.MouseButton.NoButton:
            self.arranged_by_user = True

    def _offer_menu(self, position: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for column in range(self.count()):
            title = self.model().headerData(column, Qt.Orientation.Horizontal) or f"Column {column + 1}"
            action = menu.addAction(menu_text(str(title)))
            action.setCheckable(True)
            action.setChecked(not self.isSectionHidden(column))
            action.setEnabled(not action.isChecked() or self.count() - self.hiddenSectionCount() > 1)
            action.toggled.connect(partial(self._show_column, column))
        menu.popup(self.mapToGlobal(position))

    def _show_column(self, column: int, shown: bool) -> None:
        self.arranged_by_user = True
        self.setSectionHidden(column, not shown)


def keep_cursor_in_sight(view: QAbstractItemView, event: QResizeEvent) -> None:
    """For a view that has just lost room, as when a pane opens below it."""
    cursor = view.visualRect(view.currentIndex())
    if 0 <= cursor.top() < event.oldSize().height() and cursor.bottom() >= event.size().height():
        across = view.horizontalScrollBar().value()
        view.scrollTo(view.currentIndex())
        view.horizontalScrollBar().setValue(across)


class FastTable(QTableView):
    """Whole-row selection, fixed row heights, a header menu, and Ctrl+C. It never visits every row."""

    row_changed = Signal(int)
    """The cursor moved to this row."""

    def __init__(self, model: QAbstractItemModel | None = None, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.column_header = columns = ColumnHeader()
        self.setHorizontalHeader(columns)
        rows = self.verticalHeader()
        rows.hide()
        rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        rows.setMinimumSectionSize(1)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 7)
        columns.setSectionsClickable(True)
        columns.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        columns.setResizeContentsPrecision(50)
        self._shares_width = False
        self._needs: dict[int, int] = {}  # the width that each column was last found to want
        if model is not None:
            self.setModel(model)

    def setModel(self, model: QAbstractItemModel | None) -> None:
        super().setModel(model)
        if model is not None:
            # To paint itself, a header asks whether whole columns are selected, row by row.
            self.horizontalHeader().setSelectionModel(QItemSelectionModel(model, self))
            self.selectionModel().currentRowChanged.connect(self._announce_row)

    def set_column_widths(self, samples: Sequence[str]) -> None:
        """Make each column wide enough for its sample text."""
        for column, sample in enumerate(samples):
            self.setColumnWidth(column, self.fontMetrics().horizontalAdvance(sample) + 16)

    def keep_sharing_width(self) -> None:
        """Call `share_width` from now on, whenever the model is reset or the view resized."""
        self._shares_width = True
        self.model().modelReset.connect(self.share_width)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        keep_cursor_in_sight(self, event)
        if self._shares_width:
            self.share_width()
        else:
            self._spread_columns()

    def share_width(self, widest_first: str = "") -> None:
        """Fit the columns to the view by its first and last rows: none is cut while another has room left.

        It leaves alone what the user has arranged.
        `widest_first` is a text that the first column must have room for, such as the last row's number.
        """
        header, model = self.column_header, self.model()
        if header.arranged_by_user:
            return
        every = range(model.rowCount())
        rows = [row for row in (*every[:_MEASURED_ROWS], *every[-1:]) if self.columnSpan(row, 0) == 1]
        if not rows:
            return
        advance = self.fontMetrics().horizontalAdvance
        shown = (column for column in range(header.count()) if not header.isSectionHidden(column))
        self._needs = {column: self._need(column, rows) for column in shown}
        if 0 in self._needs:
            self._needs[0] = max(self._needs[0], advance(widest_first) + 14)
        self._spread_columns()

    def _need(self, column: int, rows: Sequence[int]) -> int:
        model, advance = self.model(), self.fontMetrics().horizontalAdvance
        # A title may be a file's name, which must not take the room of what is under it.
        title = min(advance(model.headerData(column, Qt.Orientation.Horizontal) or ""), 2 * _NARROWEST)
        indexes = (model.index(row, column) for row in rows)
        looks = {(model.data(index, _DISPLAY), model.data(index, _DECORATION) is None) for index in indexes}
        return max(max(advance(text or ""), title) + (14 if plain else 36) for text, plain in looks)

    def _spread_columns(self) -> None:
        if self.column_header.arranged_by_user or not (needs := self._needs):
            return
        room = self.viewport().width()
        stretch = max(room / sum(needs.values()), 1)
        for done, column in enumerate(sorted(needs, key=needs.__getitem__)):
            width = min(round(needs[column] * stretch), max(room // (len(needs) - done), _NARROWEST))
            self.setColumnWidth(column, width)
            room -= width

    def go_to_row(self, row: int) -> None:
        """Select one row and scroll to it, unless the cursor is there already."""
        if row == self.currentIndex().row() and self.selectionModel().hasSelection():
            return
        index = self.model().index(row, max(self.columnAt(0), 0))
        flags = QItemSelectionModel.SelectionFlag
        if not 0 <= self.rowViewportPosition(row) < self.viewport().height():
            self.scrollTo(index, QAbstractItemView.ScrollHint.PositionAtCenter)
        self.selectionModel().setCurrentIndex(index, flags.ClearAndSelect | flags.Rows)

    def selected_ranges(self) -> list[range]:
        """The selected rows, in order. `selectedRows()` would make an object for each."""
        selection = self.selectionModel().selection()
        spans = {(selection.at(i).top(), selection.at(i).bottom() + 1) for i in range(selection.count())}
        return [range(*span) for span in sorted(spans)]

    def copy_selection(self) -> None:
        """Copy the selected rows as tab-separated text."""
        header, model, spans = self.horizontalHeader(), self.model(), self.selected_ranges()
        in_order = map(header.logicalIndex, range(header.count()))
        columns = [column for column in in_order if not header.isSectionHidden(column)]
        lines = []
        for row in islice((row for span in spans for row in span), MOST_COPIED_ROWS):
            cells = (model.data(model.index(row, column), Qt.ItemDataRole.DisplayRole) for column in columns)
            lines.append("\t".join("" if cell is None else str(cell) for cell in cells))
        if lines:
            QGuiApplication.clipboard().setText("\n".join(lines) + "\n")
            first = "the first " if sum(map(len, spans)) > len(lines) else ""
            QGuiApplication.sendEvent(self, QStatusTipEvent(f"Copied {first}{counted(len(lines), 'row')}"))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_selection()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        model, area, height = self.model(), event.rect(), self.verticalHeader().defaultSectionSize()
        if not isinstance(model, TableModel) or type(self.itemDelegate()) is not QStyledItemDelegate:
            # Entering Python once here holds the interpreter's lock for the whole frame. Otherwise each of
            # the model's thousand answers would wait for a busy worker to give it up.
            super().paintEvent(event)
            return
        if (first := self.rowAt(area.top())) < 0:
            return
        selection, cursor = self.selected_ranges(), self.currentIndex().row() if self.hasFocus() else -1
        with QPainter(self.viewport()) as painter:
            rows = RowPainter(self, self.horizontalHeader(), painter, model.fixed_width, model.align_right)
            box = QRect(0, self.rowViewportPosition(first), rows.width, height)
            for row in range(first, min(first + area.height() // height + 2, len(model.rows))):
                if row % 2 and self.alternatingRowColors():
                    rows.fill(box, colours().stripe)
                self.paint_row(rows, box, row, model.cells(row), any(row in span for span in selection))
                if row == cursor:
                    rows.outline(box)
                box.translate(0, height)

    def paint_row(self, rows: RowPainter, box: QRect, row: int, cells: Cells, selected: bool) -> None:
        rows.paint(box, cells, selected=selected, spanned=self.columnSpan(row, 0) > 1)

    def keyboardSearch(self, search: str) -> None:
        """Typing must not start Qt's search through every row."""

    def _announce_row(self) -> None:
        if self.currentIndex().isValid():
            self.row_changed.emit(self.currentIndex().row())
