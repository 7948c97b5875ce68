"""The tree of one task's fields. It knows nothing of the window, so a comparison can show two of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import (
    QAbstractItemModel,
    QEvent,
    QModelIndex,
    QObject,
    QPoint,
    QRect,
    QSize,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QGuiApplication, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
    QTreeView,
    QWidget,
)

from decoders.fields.bits import Bits
from decoders.fields.field import RegisterKey
from workbench.ui.features.program.field_model import GRADE, NAME, PLACE, VALUE, FieldModel
from workbench.ui.features.program.field_rows import FieldRow, rows_by_block
from workbench.ui.features.program.value_editor import ValueEdit, choices, fill_choices, parse_typed
from workbench.ui.widgets.row_painter import ONE_LINE, PADDING, RowPainter
from workbench.ui.widgets.table import ColumnHeader, keep_cursor_in_sight
from workbench.ui.widgets.table_model import Index
from workbench.ui.widgets.text import tooltip
from workbench.ui.widgets.theme import Tone, colours

if TYPE_CHECKING:
    from decoders.program import Program
    from decoders.tasks.chain import Task

_FOLDED_AT_FIRST = ("Header", "KernelDMASrc")
_INDENT = 14
_ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class FieldTree(QTreeView):
    row_selected = Signal(object)
    """The user moved to this FieldRow."""
    value_entered = Signal(object, object)
    """A FieldRow and its new raw number; for unnamed bits, the whole word. Set `fields.editable` first."""

    def __init__(self) -> None:
        super().__init__(uniformRowHeights=True, allColumnsShowFocus=True, indentation=_INDENT)
        self.setAccessibleName("Fields")
        self.fields = FieldModel(self)
        self.setModel(self.fields)
        self.setItemDelegate(_Delegate(self))
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setIconSize(QSize(12, 12))
        self.column_header = ColumnHeader()
        self.setHeader(self.column_header)
        self._tasks: tuple[Task | None, Task | None] = (None, None)
        self._all: dict[str, list[FieldRow]] = {}
        self._words: list[str] = []
        self._hide_zero = self._differences_only = self._moving = False
        self._folded = set(_FOLDED_AT_FIRST)
        self._wanted: tuple[RegisterKey, Bits | None] | None = None
        self._pinned: RegisterKey | None = None
        self.selectionModel().currentRowChanged.connect(self._announce)
        self.pressed.connect(self._announce)  # the cursor may be on that row already
        self.doubleClicked.connect(self.edit_value)
        self.expanded.connect(self._note_folding)
        self.collapsed.connect(self._note_folding)

    def show_task(self, program: Program, task: int | None, *, other: Task | None = None) -> None:
        """Show a task, or a gap for None. Two trees that are each other's `other` have the same rows."""
        if self._tasks[0] is not None and self._tasks[0].index != task:
            self._abandon_editor()  # or what was typed for one task would be given to another
        self._tasks = (None if task is None else program.chain[task], other)
        present = [each for each in self._tasks if each is not None]
        self._all = rows_by_block(program, present) if present else {}
        self._refill()

    def set_filter(self, text: str) -> None:
        self._words, self._pinned = text.casefold().split(), None
        self._refill(refold=True)

    def set_hide_zero(self, hide: bool) -> None:
        """Hide what is zero or not written in both this task and `other`, unless the two differ."""
        self._hide_zero, self._pinned = hide, None
        self._refill()

    def set_differences_only(self, only: bool) -> None:
        self._differences_only, self._pinned = only, None
        self._refill(refold=True)

    def follow(self, other: FieldTree) -> None:
        """Scroll and fold as `other` does."""
        other.verticalScrollBar().valueChanged.connect(self.verticalScrollBar().setValue)
        other.expanded.connect(self._copy_unfolding)
        other.collapsed.connect(self._copy_folding)

    @property
    def current_row(self) -> FieldRow | None:
        return self.fields.row_at(self.currentIndex())

    def select(self, key: RegisterKey | None, bits: Bits | None = None) -> None:
        """Move to a register's bits, without a signal. They are shown even if a filter would hide them."""
        self._wanted = None if key is None else (key, bits)
        if key is not None and not self._shows(key, bits):
            self._pinned = key
            self._refill()
        self._move_cursor()

    def step(self, rows: int) -> None:
        """Move through the rows on show, wrapping round and passing over the headings."""
        shown = [row for _, block in self.fields.blocks for row in block]
        if shown:
            start = shown.index(self.current_row) if self.current_row else -(rows > 0)
            row = shown[(start + rows) % len(shown)]
            self.select(row.key, row.bits)
            self.row_selected.emit(row)

    def edit_value(self) -> None:
        if self.fields.editable and self.fields.task is not None and self.current_row is not None:
            self.setFocus()
            self.edit(self.currentIndex().siblingAtColumn(VALUE))

    def copy_selection(self) -> None:
        """Copy the selected rows as `Block.Register.Field`, value and place, with tabs between."""
        indexes = sorted(self.selectionModel().selectedRows(), key=lambda i: (i.internalId(), i.row()))
        rows: dict[FieldRow, None] = {}
        for index in indexes:
            row = self.fields.row_at(index)
            rows |= dict.fromkeys([row] if row else self.fields.blocks[index.row()][1])
        lines = [
            f"{row.register.block}.{row.name}\t{row.text(self.fields.task)}\t{row.place}\n" for row in rows
        ]
        if lines:
            QGuiApplication.clipboard().setText("".join(lines))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ENTER_KEYS and self.state() != QAbstractItemView.State.EditingState:
            self.edit_value()
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Letters are the window's shortcuts; the filter is for searching."""

    def paintEvent(self, event: QPaintEvent) -> None:
        index = self.indexAt(QPoint(0, event.rect().top())).siblingAtColumn(NAME)
        cursor = self.currentIndex().siblingAtColumn(NAME) if self.hasFocus() else None
        with QPainter(self.viewport()) as painter:
            rows, first = RowPainter(self, self.column_header, painter), self.visualRect(index)
            box = QRect(0, first.top(), rows.width, first.height())
            while index.isValid() and box.top() <= event.rect().bottom():
                self._paint_row(rows, box, index)
                if index == cursor:
                    rows.outline(box)
                index = self.indexBelow(index)
                box.translate(0, box.height())

    def _paint_row(self, rows: RowPainter, box: QRect, index: QModelIndex) -> None:
        cells, selected = self.fields.cells(index), self.selectionModel().isSelected(index)
        if index.internalId():
            rows.paint(box, cells, selected=selected, indent=2 * _INDENT)
        else:
            rows.fill(box, colours().stripe)
            rows.paint(box, cells, selected=selected, indent=_INDENT)
            arrow = QRect(self.columnViewportPosition(NAME) + PADDING, box.top(), _INDENT, box.height())
            rows.painter.setPen(Tone.MUTED.colour())
            rows.painter.drawText(arrow, ONE_LINE, "▾" if self.isExpanded(index) else "▸")

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        keep_cursor_in_sight(self, event)
        if self.column_header.arranged_by_user:
            return
        advance, room = self.fontMetrics().horizontalAdvance, self.viewport().width()
        widths = {PLACE: advance("header[0] 31:16") + 12, GRADE: advance("hardware") + 12}
        self.setColumnHidden(PLACE, room < advance("m") * 48)
        self.setColumnHidden(GRADE, room < advance("m") * 32)
        room -= sum(width for column, width in widths.items() if not self.isColumnHidden(column))
        widths |= {NAME: int(room * 0.6), VALUE: room - int(room * 0.6)}
        for column, width in widths.items():
            self.setColumnWidth(column, width)

    def _abandon_editor(self) -> None:
        if editor := self.indexWidget(self.currentIndex().siblingAtColumn(VALUE)):
            self.closeEditor(editor, QStyledItemDelegate.EndEditHint.RevertModelCache)

    def _shows(self, key: RegisterKey, bits: Bits | None) -> bool:
        row = self.fields.row_at(self.fields.index_of(key, bits))
        return row is not None and (bits is None or bool(row.mask & bits.mask))

    def _passes(self, row: FieldRow) -> bool:
        if row.key == self._pinned:
            return True
        task, other = self._tasks
        if self._hide_zero or self._differences_only:
            value, others = row.value(task), row.value(other)
            differs = value != others and other is not None and task is not None
            if not differs and ((self._differences_only and task and other) or not (value or others)):
                return False
        return not self._words or any(row.matches(self._words, each) for each in self._tasks if each)

    def _refill(self, *, refold: bool = False) -> None:
        blocks = [(name, list(filter(self._passes, rows))) for name, rows in self._all.items()]
        scrolled, was_moving, self._moving = self.verticalScrollBar().value(), self._moving, True
        if self.fields.show_rows(self._tasks[0], [block for block in blocks if block[1]]) or refold:
            for number, (name, _) in enumerate(self.fields.blocks):
                self.setExpanded(self.fields.index(number, 0), self._narrowed or name not in self._folded)
            self.doItemsLayout()
            self.verticalScrollBar().setValue(scrolled)
            self._move_cursor()
        self._moving = was_moving
        self.viewport().update()

    @property
    def _narrowed(self) -> bool:
        return bool(self._words) or self._differences_only

    def _move_cursor(self) -> None:
        index = self.fields.index_of(*self._wanted) if self._wanted else QModelIndex()
        was_moving, self._moving = self._moving, True
        if not index.isValid():
            self.selectionModel().clear()
        elif index != self.currentIndex().siblingAtColumn(NAME):
            self.expand(index.parent())
            if not self.viewport().rect().intersects(self.visualRect(index)):
                self.scrollTo(index, QAbstractItemView.ScrollHint.PositionAtCenter)
            self.setCurrentIndex(index)
        self._moving = was_moving

    def _announce(self) -> None:
        if not self._moving and (row := self.current_row):
            self._wanted = (row.key, row.bits)
            self.row_selected.emit(row)

    def _note_folding(self, index: QModelIndex) -> None:
        if not self._narrowed and not index.internalId():
            name = self.fields.blocks[index.row()][0]
            self._folded = self._folded - {name} if self.isExpanded(index) else self._folded | {name}

    def _copy_unfolding(self, index: QModelIndex) -> None:
        self.expand(self.fields.index(index.row(), 0))

    def _copy_folding(self, index: QModelIndex) -> None:
        self.collapse(self.fields.index(index.row(), 0))


class _Delegate(QStyledItemDelegate):
    """Edits a value in place: a drop-down for named values, else a line that refuses what does not fit."""

    def __init__(self, tree: FieldTree) -> None:
        super().__init__(tree)
        self._tree = tree
        self._row_size = QSize(0, tree.fontMetrics().height() + 6)

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self._row_size

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        row, task = self._tree.fields.row_at(index), self._tree.fields.task
        assert row is not None and task is not None
        if row.field and choices(row.field):
            box = QComboBox(parent)
            fill_choices(box, row.field, row.value(task))
            box.activated.connect(self._choose)
            QTimer.singleShot(0, box, box.showPopup)
            return box
        line = ValueEdit(parent)
        line.show_value(row.field, row.value(task) if row.field else task.word(row.key))
        return line

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        """`createEditor` has filled it."""

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        row = self._tree.fields.row_at(index)
        assert row is not None
        if isinstance(editor, QComboBox) and editor.currentIndex() >= 0:
            self._tree.value_entered.emit(row, int(editor.currentData()))
        elif isinstance(editor, ValueEdit) and editor.text().strip() and not editor.fault:
            self._tree.value_entered.emit(row, parse_typed(row.field, editor.text()))

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        entered = isinstance(event, QKeyEvent) and event.key() in _ENTER_KEYS
        if (
            entered
            and event.type() == QEvent.Type.KeyPress
            and isinstance(editor, ValueEdit)
            and editor.fault
        ):
            QToolTip.showText(editor.mapToGlobal(editor.rect().bottomLeft()), tooltip(editor.fault), editor)
            return True
        return super().eventFilter(editor, event)

    def _choose(self) -> None:
        box = self.sender()
        self.commitData.emit(box)
        self.closeEditor.emit(box)
