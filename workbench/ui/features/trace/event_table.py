"""The table of a trace's events, with their fields decoded and other lines in their places."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
from PySide6.QtCore import QItemSelection, QItemSelectionModel, QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QFont,
    QFontMetrics,
    QGuiApplication,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QResizeEvent,
    QStatusTipEvent,
)

from captures.trace import Event, Trace
from captures.trace.columns import NONE, NoteKind
from captures.trace.export import field_texts, listing
from captures.trace.rows import MessageRow, Rows, note_at
from decoders.fields.field import Field
from decoders.wording import counted
from workbench.ui.widgets.row_painter import ONE_LINE, PADDING, RowPainter
from workbench.ui.widgets.table import MOST_COPIED_ROWS, FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.theme import Tone, colours

NUMBER, TIME, TASK, ACCESS, ADDRESS, DEVICE, REGISTER, VALUE, FIELDS, CPU, CODE = range(11)

_TITLES = (
    "#",
    "Time",
    "Task",
    "Op",
    "Address",
    "Device",
    "Register",
    "Value",
    "Fields",
    "CPU",
    "PC or caller",
)
_NOTE_TONES = {NoteKind.TEXT: Tone.MUTED, NoteKind.MESSAGE: Tone.MUTED, NoteKind.HEADING: Tone.ACCENT}
_NOTE_TONES[NoteKind.CRASH] = Tone.ERROR
_GAP = 9
_LONGEST_NOTE = 400
_DARTS = ("dart0", "dart1", "dart2")
_SAMPLED_SITES, _SAMPLED_PLACES, _LONGEST_NAME = 1 << 16, 300, 40
_ROOMY_WINDOW = 240  # characters
_TALLEST_TABLE = (1 << 31) - 1  # Qt counts pixels in 32 bits


_PLAIN, _CHANGED, _LOOP, _UNNAMED = Tone.TEXT, Tone.WARNING, Tone.ACCENT, Tone.UNKNOWN


@dataclass(frozen=True)
class FieldChip:
    """One piece of the Fields column."""

    text: str
    tone: Tone = _PLAIN
    field: Field | None = None


@dataclass
class EventCells(Cells):
    line: int = 0
    event: Event | None = None
    note: MessageRow | None = None
    chips: list[FieldChip] = field(default_factory=list)
    is_match: bool = False  # set only among rows of context, where it has to stand out
    after_gap: bool = False  # likewise: events are left out before it


def access_texts(event: Event) -> tuple[str, str, str]:
    """The Op, Address and Register cells."""
    address = "" if event.address is None else f"{event.address:#07x}"
    return f"{event.op[0].upper()}.{event.width}", address, _shown_name(event.name, event.block)


def _shown_name(name: str | None, block: str) -> str:
    """The three DARTs share their names, so theirs have the block."""
    return f"{block}.{name}" if name and block in _DARTS else name or ""


def _row_of(cells: EventCells, rows: Rows) -> int | None:
    """Where a row of an earlier listing is now."""
    if cells.note is None:
        return rows.row_at(cells.event.index if cells.event else 0)
    row = rows.row_of_line(cells.note.line)
    return rows.row_at(cells.note.event) if row is None else row


def _expression(rows: Rows) -> str:
    return rows.matches.query.expression if rows.matches else ""


def _extent(trace: Trace) -> tuple[int, int, int]:
    """It changes where a growing trace may need wider columns."""
    sites = len(trace.columns.sites)
    return len(str(len(trace))), min(sites, _SAMPLED_PLACES), sites.bit_length()


class EventTable(FastTable):
    moved = Signal(object)
    """The user selected other rows, or clicked this Field (else None)."""
    loop_toggled = Signal(int)
    """The user opened or closed the loop that starts at this event."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Events")
        self.rows: Rows | None = None
        self.has_notes: Callable[[range], object] = lambda events: False
        self._model = TableModel[int](_TITLES, self)
        self._marks_changes = self._quiet = self._rearranging = self._sized_by_user = False
        self.sticks_to_end = True
        """Whether it scrolls as a followed log grows: until the user scrolls away from the end."""
        self._empty_columns: dict[int, bool] = {}
        self._pressed = QPoint()
        self._row_height = self.verticalHeader().defaultSectionSize()
        self.setModel(self._model)
        self.selectionModel().selectionChanged.connect(self._announce)
        self.clicked.connect(self._click)
        self.doubleClicked.connect(self._toggle_loop)
        self.verticalScrollBar().valueChanged.connect(self._note_scrolling)
        self.verticalScrollBar().rangeChanged.connect(self._stay_at_end)
        self.horizontalHeader().sectionResized.connect(self._note_sizing)

    def show_rows(self, rows: Rows, marks_changes: bool, has_only_grown: bool) -> None:
        """The cursor stays on its event, or the nearest before it, at the same height on the screen.

        A run of selected rows stays selected, unless the filter has changed.
        """
        before, earlier, events = self.current(), self.rows, self.selected_events()
        is_run = [len(span) > 1 for span in self.selected_ranges()] == [True]
        cursor, top = self.currentIndex().row(), self.verticalScrollBar().value()
        self.rows, self._marks_changes = rows, marks_changes
        self._quiet = self._rearranging = True
        row_height = min(self._row_height, _TALLEST_TABLE // (len(rows) + 1))
        if row_height != self.verticalHeader().defaultSectionSize():
            self.verticalHeader().setDefaultSectionSize(row_height)
        if has_only_grown:
            self._model.change_end(range(len(rows)), self._cells)
        else:
            self._model.show_rows(range(len(rows)), self._cells, keep_cursor=True)
        self._choose_columns(rows.trace, earlier.trace if earlier is not None else None)
        self._quiet = False
        self.updateGeometries()
        row = None if before is None else _row_of(before, rows)
        if row is not None and not (has_only_grown and row == cursor == self.currentIndex().row()):
            if is_run and events and earlier is not None and _expression(earlier) == _expression(rows):
                self.move_to(rows.row_at(events[0]) or 0, rows.row_at(events[-1]))
            else:
                self.move_to(row)
            self.verticalScrollBar().setValue(top if has_only_grown else row - cursor + top)
        if self.sticks_to_end and (rows.trace.followed or (earlier is not None and earlier.trace.followed)):
            self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())
        self._rearranging = False
        self.viewport().update()

    def refresh(self) -> None:
        """Make the rows' texts again, as their notes have changed."""
        self._model.refresh()

    def cells(self, row: int) -> EventCells:
        cells = self._model.cells(row)
        assert isinstance(cells, EventCells)
        return cells

    def current(self) -> EventCells | None:
        index = self.currentIndex()
        return self.cells(index.row()) if index.isValid() else None

    def move_to(self, row: int, last: int | None = None) -> None:
        """Select a row, or all from there to `last`, without a signal."""
        self._quiet = True
        self.go_to_row(row)
        span = QItemSelection(
            self._model.index(row, 0), self._model.index(max(last or 0, row), len(_TITLES) - 1)
        )
        self.selectionModel().select(span, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._quiet = False

    def selected_events(self) -> range:
        """From the first selected row to the last."""
        spans = self.selected_ranges()
        if self.rows is None or not spans:
            return range(0)
        return range(self.rows.span(spans[0][0]).start, self.rows.span(max(span[-1] for span in spans)).stop)

    def chip_at(self, position: QPoint) -> FieldChip | None:
        index = self.indexAt(position)
        if index.column() != FIELDS:
            return None
        placed = _place_chips(self.cells(index.row()).chips, self.visualRect(index), self.font())
        return next(
            (chip for chip, box, _ in placed if box.left() <= position.x() <= box.right() + _GAP), None
        )

    def copy_selection(self) -> None:
        if self.rows is not None and (spans := self.selected_ranges()):
            lines = list(
                islice((line for span in spans for line in listing(self.rows, span)), MOST_COPIED_ROWS)
            )
            QGuiApplication.clipboard().setText("\n".join(lines) + "\n")
            cut = sum(map(len, spans)) > len(lines)
            said = (
                f"the first {len(lines):,} rows; Trace > Export Events saves all"
                if cut
                else counted(len(lines), "row")
            )
            QGuiApplication.sendEvent(self, QStatusTipEvent(f"Copied {said}"))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        ends = {Qt.Key.Key_Home: 0, Qt.Key.Key_End: self._model.rowCount() - 1}
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._toggle_loop()
        elif event.key() in ends and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.go_to_row(ends[Qt.Key(event.key())])
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = event.position().toPoint()
        super().mousePressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_fields()

    def paint_row(self, rows: RowPainter, box: QRect, row: int, cells: Cells, selected: bool) -> None:
        assert isinstance(cells, EventCells)
        if cells.is_match:
            rows.fill(box, Tone.ACCENT.tint(0.12))
        if cells.note:
            _paint_note(rows, box, cells.texts[0], cells.note.kind, self.font(), selected)
        else:
            texts = ["" if column == FIELDS else text for column, text in enumerate(cells.texts)]
            rows.paint(box, Cells(texts, cells.tones), selected=selected)
            if FIELDS in rows.columns:
                left, width = rows.columns[FIELDS]
                _paint_chips(
                    rows.painter, QRect(left, box.top(), width, box.height()), cells.chips, self.font()
                )
        if cells.after_gap:
            rows.fill(QRect(0, box.top(), box.width(), 1), Tone.MUTED.colour())

    def _cells(self, number: int) -> EventCells:
        assert self.rows is not None
        trace, row = self.rows.trace, self.rows[number]
        if row.event is None:
            assert row.note is not None
            note = note_at(trace, row.note)
            text = note.text.strip().expandtabs(4)[:_LONGEST_NOTE]
            texts = [f"{note.meaning}:  {text}" if note.meaning else text, *[""] * (len(_TITLES) - 1)]
            return EventCells(texts, tip=note.text, line=note.line, note=note)
        event = trace[row.event]
        changed = int(trace.changed_bits[row.event]) if self._marks_changes else 0
        fields = {field.mask: field for field in event.fields}
        chips = [
            FieldChip(
                text, _CHANGED if changed & mask else _PLAIN if mask in fields else _UNNAMED, fields.get(mask)
            )
            for text, mask in field_texts(event, event.value)
        ]
        if row.loop is not None:
            chips.insert(
                0, FieldChip(f"{'▾' if row.loop.start in self.rows.opened else '▸'} {row.loop}", _LOOP)
            )
        op, address, name = access_texts(event)
        texts = [
            f"{event.index} ✎" if self.has_notes(range(event.index, event.index + 1)) else str(event.index),
            "" if event.time is None else f"{event.time:.6f}",
            "" if event.task is None else str(event.task),
            op,
            address,
            event.device or "",
            name,
            f"{event.value:#x} •" if changed else f"{event.value:#x}",
            " ".join(chip.text for chip in chips),
            "" if event.cpu is None else str(event.cpu),
            event.caller or (f"{event.pc:#x}" if event.pc else ""),
        ]
        tones = dict.fromkeys((NUMBER, TIME, TASK, ADDRESS, DEVICE, CPU, CODE), Tone.MUTED)
        tones[ACCESS] = Tone.ACCENT if event.op == "write" else Tone.MUTED
        tones[VALUE] = _CHANGED if changed else _PLAIN
        cells = EventCells(texts, tones, line=event.line, event=event, chips=chips)
        if (matches := self.rows.matches) and matches.query.has_context:
            cells.after_gap = number > 0 and self.rows.span(number - 1).stop < event.index
            cells.is_match = self.rows.is_match(event.index)
            if not cells.is_match:
                cells.tones = dict.fromkeys(range(len(texts)), Tone.MUTED)
                cells.chips = [
                    chip if chip.tone is _LOOP else replace(chip, tone=Tone.MUTED) for chip in chips
                ]
        return cells

    def _choose_columns(self, trace: Trace, earlier: Trace | None) -> None:
        """Show the columns that have something in them, each as wide as its texts."""
        if earlier is not None and trace.continues(earlier) and _extent(trace) == _extent(earlier):
            return
        sites, places, time = trace.columns.sites[:_SAMPLED_SITES], trace.places, trace.columns.time
        devices = [trace.columns.strings[at] for at in np.setdiff1d(sites["device"], NONE).tolist()]
        empty = {TIME: time is None, TASK: not trace.in_program, DEVICE: not devices}
        empty[CPU] = bool((sites["cpu"] == NONE).all())
        empty[CODE] = not sites["pc"].any() and bool((sites["caller"] == NONE).all())
        if self.window().width() < self._characters(_ROOMY_WINDOW):  # the header's menu brings them back
            empty[CPU] = empty[CODE] = True
        for column, is_empty in empty.items() - self._empty_columns.items():
            self.setColumnHidden(column, is_empty)
        self._empty_columns = empty
        if self._sized_by_user:
            return

        def widest(*texts: str) -> str:
            return max((text[:_LONGEST_NAME] for text in texts), key=self.fontMetrics().horizontalAdvance)

        some = range(0, len(places), len(places) // _SAMPLED_PLACES + 1)
        names = (_shown_name(places.name(place), places.block(place)) for place in some)
        samples = [
            f"{'0' * len(str(len(trace)))} ✎",
            widest("0.000000", f"{time[-1]:.6f}" if time is not None and len(time) else ""),
            "Task",
            "W.4",
            widest("Address", *(f"{int(address):#x}" for address in places.address[:: some.step]), "0x00000"),
            widest("Device", *devices),
            widest("Register", *names),
            "0x00000000 •",
            "",
            "CPU",
            "0x" + 16 * "0",
        ]
        self.set_column_widths(samples)
        self._fit_fields()

    def _fit_fields(self) -> None:
        """Fields gets the room that the other columns leave."""
        if not self._sized_by_user:
            others = sum(self.columnWidth(column) for column in range(CODE) if column != FIELDS)
            code = 0 if self.isColumnHidden(CODE) else self._characters(24)
            self.setColumnWidth(FIELDS, max(self.viewport().width() - others - code, self._characters(24)))

    def _characters(self, count: int) -> int:
        return count * self.fontMetrics().averageCharWidth()

    def _note_sizing(self, column: int, before: int, after: int) -> None:
        if not before or not after:
            self._fit_fields()
        elif (
            self.horizontalHeader().underMouse() and QGuiApplication.mouseButtons() != Qt.MouseButton.NoButton
        ):
            self._sized_by_user = True

    def _stay_at_end(self) -> None:
        """Also when the table is given less room."""
        if self.sticks_to_end and self.rows is not None and self.rows.trace.followed:
            self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())

    def _note_scrolling(self, value: int) -> None:
        if not self._rearranging:
            self.sticks_to_end = value == self.verticalScrollBar().maximum()

    def _announce(self) -> None:
        if not self._quiet:
            self.moved.emit(None)

    def _click(self) -> None:
        chip = self.chip_at(self._pressed)
        if chip and chip.tone is _LOOP:
            self._toggle_loop()
        else:
            self.moved.emit(chip.field if chip else None)

    def _toggle_loop(self) -> None:
        cells = self.current()
        if self.rows and cells and cells.event and (loop := self.rows.loop_at(cells.event.index)):
            self.loop_toggled.emit(loop.start)


def _paint_note(rows: RowPainter, box: QRect, text: str, kind: NoteKind, font: QFont, selected: bool) -> None:
    """A line that is no event runs across the whole row."""
    tone = _NOTE_TONES.get(kind, Tone.WARNING)
    if selected or tone is not Tone.MUTED:
        rows.fill(box, colours().selection if selected else tone.tint(0.1))
    font.setItalic(kind is NoteKind.TEXT)
    rows.painter.setFont(font)
    rows.painter.setPen(tone.colour())
    rows.painter.drawText(box.adjusted(PADDING - rows.scrolled, 0, 0, 0), ONE_LINE, text)


def _paint_chips(painter: QPainter, cell: QRect, chips: list[FieldChip], plain: QFont) -> None:
    for chip, place, font in _place_chips(chips, cell, plain):
        if chip.tone in (_CHANGED, _LOOP):
            painter.fillRect(place.adjusted(-3, 2, 3, -2) & cell, chip.tone.tint(0.14))
        painter.setFont(font)
        painter.setPen(chip.tone.colour())
        painter.drawText(place & cell, ONE_LINE, chip.text)


def _place_chips(
    chips: list[FieldChip], cell: QRect, plain: QFont
) -> Iterator[tuple[FieldChip, QRect, QFont]]:
    """Where not all fit, the changed fields come first, since they are what the row is read for."""
    bold = QFont(plain)
    bold.setBold(True)
    fonts = [bold if chip.tone in (_CHANGED, _LOOP) else plain for chip in chips]
    sized = [(c, f, QFontMetrics(f).horizontalAdvance(c.text)) for c, f in zip(chips, fonts, strict=True)]
    if sum(width + _GAP for _, _, width in sized) > cell.width():
        sized.sort(key=lambda item: item[1] is plain)
    left = cell.left() + PADDING
    for number, (chip, font, width) in enumerate(sized):
        if number and left + width > cell.right() - (_GAP if number < len(sized) - 1 else 0):
            yield FieldChip("…"), QRect(left - _GAP // 2, cell.top(), 3 * _GAP, cell.height()), plain
            return
        yield chip, QRect(left, cell.top(), width + 1, cell.height()), font
        left += width + _GAP
