"""The notebook pane: what the search found, and the selected hit in full."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QComboBox, QHeaderView, QMenu, QSplitter, QToolBar, QToolButton, QWidget

from decoders.generations import GENERATIONS
from decoders.progress import Progress
from workbench.notebook.entries.content import VERDICTS
from workbench.notebook.search.finder import Hit, search
from workbench.notebook.search.query import SEARCH_KINDS, parse_query
from workbench.replay.job import Status
from workbench.ui.features.notebook.controls import choice
from workbench.ui.features.notebook.reader import EntryReader, hit_html
from workbench.ui.features.notebook.search_box import SearchBox
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.shell.context import Context
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder, Placeholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.theme import Tone

MOST_HITS = 1000
_EMPTY = "No entries yet. Select anything and press ; to comment on it, or Ctrl+B to bookmark it."
_BUTTONS = ("go", "rerun", "cite", "confirm", "reject", "reopen", "edit", "report", "delete", "restore")
_TONES = {"confirmed": Tone.OK, "open": Tone.WARNING} | dict.fromkeys(
    ("rejected", "hang", "fault"), Tone.ERROR
)
_FILTERS = {
    "kind": SEARCH_KINDS,
    "status": (*VERDICTS, *Status, "conflict", "deleted"),
    "tag": (),
    "generation": tuple(generation.name for generation in GENERATIONS),
}


class NotebookPane(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._state = context, context.shared(NotebookState)
        self._box = context.shared(SearchBox)
        self._wanted: int | str | None = None
        self._go_when_found = False
        self.hits = TableModel[Hit](("#", "Kind", "Text", "On"))
        self.table = _HitTable(self.hits, context)
        self.table.set_column_widths(("9999", "experiment, ok, model", "", "driver.log, events 100-200 "))
        self.table.horizontalHeader().setStretchLastSection(False)
        self.table.horizontalHeader().setSectionResizeMode(2, QHeaderView.ResizeMode.Stretch)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.count = ElidedLabel(role="muted")
        self.filters = {name: self._filter(name, choices) for name, choices in _FILTERS.items()}
        self.results = ContentOrPlaceholder(self.table, Placeholder(_EMPTY))
        self.reader = EntryReader(context)
        self.buttons = QToolBar(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextOnly)
        self._actions = [context.actions[f"entry.{name}"] for name in _BUTTONS]
        new = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        new.setDefaultAction(context.actions["notebook.comment"])
        left, right = QWidget(), QWidget()
        stack(left, control_bar(self.count, *self.filters.values(), new), self.results)
        stack(right, self.buttons, self.reader)
        self._detail = ContentOrPlaceholder(right, "Select an entry to read it.")
        splitter = QSplitter(childrenCollapsible=False)
        for side in (left, self._detail):
            splitter.addWidget(side)
        splitter.setSizes([700, 500])
        stack(self, splitter)
        self.setFocusProxy(self.table)
        self.table.row_changed.connect(self._choose)
        self.table.activated.connect(context.actions["entry.go"].trigger)
        self.table.customContextMenuRequested.connect(self._offer_menu)
        self.reader.entry_chosen.connect(self.show_entry)
        self._box.textChanged.connect(self._search_afresh)
        self._state.changed.connect(self._reload)
        self._reload()

    def show_entry(self, entry_id: int) -> None:
        """Select an entry, dropping the search and the filters if they hide it."""
        if not any(hit.id == entry_id for hit in self.hits.rows):
            for box in self.filters.values():
                box.setCurrentIndex(0)
            self._box.setText(f"#{entry_id}" if self._box.text() or len(self.hits.rows) >= MOST_HITS else "")
        self._wanted = entry_id
        self._search()

    def go_to_hit(self) -> None:
        """Jump to the selected hit, once the search for what has been typed is done."""
        self._go_when_found = True
        self._search()

    def start_find(self) -> None:
        self._box.begin()

    def _filter(self, name: str, choices: tuple[str, ...]) -> QComboBox:
        box = choice([f"Any {'chip' if name == 'generation' else name}", *choices], f"Show one {name} only")
        box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        box.setMinimumWidth(self.fontMetrics().horizontalAdvance("Any status") + 34)
        box.currentIndexChanged.connect(self._search_afresh)
        return box

    def _reload(self) -> None:
        if self._state.index is not None:
            work = self._state.project.entries.tags
            self._submit("tags", lambda progress: work(), self._offer_tags)
            self._search()

    def _offer_tags(self, tags: list[str]) -> None:
        box = self.filters["tag"]
        chosen = box.currentText() if box.currentIndex() else ""
        box.blockSignals(True)
        while box.count() > 1:
            box.removeItem(1)
        box.addItems(sorted({*tags[:MOST_HITS], chosen} - {""}))
        box.setCurrentText(chosen)
        box.blockSignals(False)

    def _search_afresh(self) -> None:
        self._wanted = None
        self._search()

    def _search(self) -> None:
        if self._state.index is None:
            return
        query, project, context = parse_query(self._box.text()), self._state.project, self._context
        for name, box in self.filters.items():
            if box.currentIndex():
                query.add_filter(name, box.currentText())
        self._submit(
            "hits", lambda progress: search(project, query, context.table, MOST_HITS), self._show_hits
        )

    def _show_hits(self, hits: list[Hit]) -> None:
        narrowed = self._box.text().strip() or any(box.currentIndex() for box in self.filters.values())
        self.hits.show_rows(hits, _cells)
        self.count.set_text(f"The first {MOST_HITS:,}" if len(hits) >= MOST_HITS else f"{len(hits):,} found")
        if hits:
            self.results.show_content()
            self.table.go_to_row(next((row for row, hit in enumerate(hits) if hit.id == self._wanted), 0))
        else:
            self.results.show_placeholder(
                "Nothing matches the search and the filters." if narrowed else _EMPTY
            )
            self._choose(-1)
        if self._go_when_found:
            self._go_when_found = False
            self._context.actions["entry.go"].trigger()

    def _choose(self, row: int) -> None:
        state = self._state
        state.hit = hit = self.hits.rows[row] if row >= 0 else None
        self._context.actions.refresh()
        self._detail.show_content(hit is not None)
        self.buttons.clear()
        self.buttons.addActions([action for action in self._actions if action.isEnabled()])
        if hit is not None:
            self._wanted = hit.id if row or self.table.hasFocus() or hit.id == self._wanted else None
            work = partial(hit_html, state.project, hit, state.index)
            self._submit("text", lambda progress: work(), self.reader.show_html)

    def _offer_menu(self, position: QPoint) -> None:
        menu = QMenu(self, toolTipsVisible=True)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions(self.buttons.actions())
        menu.popup(self.table.viewport().mapToGlobal(position))

    def _submit(self, key: str, work: Callable[[Progress], Any], on_done: Callable[[Any], object]) -> None:
        self._context.jobs.submit(work, label="Searching", on_done=on_done, replaces=(self, key), owner=self)


def notebook_pane(context: Context) -> NotebookPane:
    """The pane, brought to the front."""
    return context.panes["notebook"].present()


def _cells(hit: Hit) -> Cells:
    texts = [str(hit.id) if hit.entry else "", hit.state, hit.title, hit.place]
    return Cells(texts, {0: Tone.MUTED, 1: _TONES.get(hit.status, Tone.MUTED), 3: Tone.MUTED})


class _HitTable(FastTable):
    """Delete removes the selected entry. While there is one to bring back, Ctrl+Z does that."""

    def __init__(self, model: TableModel[Hit], context: Context) -> None:
        super().__init__(model)
        self._delete, self._undo = context.actions["entry.delete"], context.actions["notebook.undo_delete"]

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and self._is_undo(event)
        ):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Delete:
            self._delete.trigger()
        elif self._is_undo(event):
            self._undo.trigger()
        else:
            super().keyPressEvent(event)

    def _is_undo(self, event: QKeyEvent) -> bool:
        return event.matches(QKeySequence.StandardKey.Undo) and self._undo.isEnabled()
