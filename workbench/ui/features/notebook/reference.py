"""The register reference: every field of a generation, with its evidence and notes."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtWidgets import QComboBox, QPushButton, QWidget

from decoders.fields.field import EVIDENCE, Field, Space
from decoders.generations import GENERATIONS
from decoders.wording import counted
from workbench.notebook.entries.anchors import Anchor, bit_range
from workbench.notebook.entries.note_index import NoteSummary
from workbench.notebook.search.finder import field_texts
from workbench.notebook.search.query import parse_query
from workbench.ui.features.notebook.controls import choice, tipped
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.shell.context import Context
from workbench.ui.shell.selection import Selection
from workbench.ui.shell.tabs import TabKind
from workbench.ui.widgets.filter_box import FilterBox, control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.text import plain_label
from workbench.ui.widgets.theme import Tone

_TAB: TabKind[RegisterReference] = TabKind("reference", "table")
_ALL, _OWN, _NOTED = "All fields", "Added or corrected", "With notes"
_TITLES = ("Address", "Field", "Bits", "Evidence", "Notes", "Meaning")
_TONES = {"hardware": Tone.OK, "inferred": Tone.WARNING, "model": Tone.WARNING}


class RegisterReference(QWidget):
    def __init__(self, context: Context, go_to: Callable[[Anchor], object]) -> None:
        super().__init__()
        self._go_to = go_to
        self._context, self._state = context, context.shared(NotebookState)
        self.fields = TableModel[Field](_TITLES)
        self.table = FastTable(self.fields)
        self.table.set_column_widths(
            ("MMIO 0x1c24008", "Common.ConvCfg.OCGSize.Field", "31:16", "hardware", "Notes")
        )
        self.filter = FilterBox("Filter fields", "Part of a name, a meaning or an address", self.table)
        self.generation = tipped(QComboBox(), "The chip generation")
        for generation in GENERATIONS:
            self.generation.addItem(f"{generation.name} ({generation.chips})", generation.name)
        self.generation.setCurrentIndex(self.generation.findData(context.selection.current.generation))
        self.subset = choice(
            [_ALL, _OWN, _NOTED, *reversed(EVIDENCE)], "Show only some fields, or one grade of evidence"
        )
        self.count = plain_label(role="muted")
        export = tipped(QPushButton("Export…"), context.actions["fields.export"].statusTip())
        export.clicked.connect(context.actions["fields.export"].trigger)
        self._pages = ContentOrPlaceholder(self.table, "No field matches. Empty the filter to see them all.")
        stack(self, control_bar(self.filter, self.count, self.generation, self.subset, export), self._pages)
        self.setFocusProxy(self.table)
        self.table.row_changed.connect(self._select)
        self.table.activated.connect(self._show_in_capture)
        choices = self.generation.currentIndexChanged, self.subset.currentIndexChanged
        for signal in (self.filter.textChanged, *choices, context.table_changed, self._state.changed):
            signal.connect(self._refresh)
        self._refresh()

    def start_find(self) -> None:
        self.filter.begin()

    def go_to_anchor(self, anchor: Anchor) -> None:
        """Select the anchor's field, or the first of its register."""
        self.filter.clear()
        self.subset.setCurrentIndex(0)
        self.generation.setCurrentIndex(self.generation.findData(anchor.generation))
        wanted = self._context.table.field(anchor.field_key)
        rows = [
            row for row, field in enumerate(self.fields.rows) if field.register_key == anchor.register_key
        ]
        if rows:
            self.table.go_to_row(row := next((r for r in rows if self.fields.rows[r] == wanted), rows[0]))
            self._select(row)
        else:
            self._context.show_status(f"{anchor.register_key} has no named field yet")

    def _notes(self, field: Field) -> list[NoteSummary]:
        return self._state.index.on_field(field) if self._state.index else []

    def _cells(self, field: Field) -> Cells:
        address = f"MMIO {field.register_key}" if field.space is Space.MMIO else str(field.register_key)
        bits, notes = bit_range(field.lsb, field.width), str(len(self._notes(field)) or "")
        texts = [address, field.full_name, bits, field.evidence, notes, field.meaning]
        return Cells(texts, {_TITLES.index("Evidence"): _TONES.get(field.evidence, Tone.TEXT)})

    def _refresh(self) -> None:
        table, query, subset = self._context.table, parse_query(self.filter.text()), self.subset.currentText()
        added = {field.key for field in table.added}
        tests = {
            _ALL: bool,
            _OWN: lambda field: field.key in added or field.space is Space.PHYSICAL,
            _NOTED: self._notes,
        }
        wanted = tests.get(subset, lambda field: field.evidence == subset)
        texts = field_texts(table, self.generation.currentData())
        fields = [field for text, field in texts if query.matches(text) and wanted(field)]
        scrolled, current = self.table.verticalScrollBar().value(), self._context.selection.current.field
        self.fields.show_rows(fields, self._cells)
        self.table.verticalScrollBar().setValue(scrolled)
        self.count.setText(counted(len(fields), "field"))
        self._pages.show_content(bool(fields))
        if current in fields:
            self.table.go_to_row(fields.index(current))

    def _select(self, row: int) -> None:
        if self._context.tabs.currentWidget() is self:
            self._context.selection.select(Selection(field=self.fields.rows[row]))

    def _show_in_capture(self) -> None:
        self._go_to(Anchor.on_field(self.fields.rows[self.table.currentIndex().row()]))


def find_reference(context: Context) -> RegisterReference | None:
    found = context.tabs.with_key(_TAB)
    return found if isinstance(found, RegisterReference) else None


def open_reference(context: Context, go_to: Callable[[Anchor], object]) -> RegisterReference:
    if (reference := find_reference(context)) is None:
        reference = RegisterReference(context, go_to)
        context.add_tab(
            _TAB, reference, "Register Reference", key=_TAB, tip="Every field with its evidence and notes"
        )
    context.tabs.setCurrentWidget(reference)
    return reference
