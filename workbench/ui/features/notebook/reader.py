"""Showing an entry, a field or a capture in full. Nothing in a note can make it load anything."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFrame, QTextBrowser

from decoders.fields.field import Field
from workbench.notebook.details import details_of, field_facts, headline, history_rows, local_time
from workbench.notebook.entries.markup import Html, is_web_address, markdown, table
from workbench.notebook.store.capture_store import StoredCapture
from workbench.ui.shell.context import Context
from workbench.ui.widgets.theme import colours

if TYPE_CHECKING:
    from workbench.notebook.entries.note_index import NoteIndex
    from workbench.notebook.project import Project
    from workbench.notebook.search.finder import Hit

_MOST_CHARACTERS = 100_000
_MOST_ROWS = 200


class EntryReader(QTextBrowser):
    entry_chosen = Signal(object)
    """The number of an entry whose link was clicked."""

    def __init__(self, context: Context) -> None:
        super().__init__(openLinks=False)
        self._context = context
        self._html = ""
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("The selected entry")
        self.document().setDocumentMargin(8)
        self.anchorClicked.connect(self._follow)
        context.theme.changed.connect(self._restyle)

    def show_html(self, html: str) -> None:
        if html != self._html:
            self._html = html
            self._restyle()

    def loadResource(self, kind: int, name: QUrl | str) -> None:
        """No picture or style sheet is ever fetched."""

    def _restyle(self) -> None:
        self.document().setDefaultStyleSheet(style_sheet())
        self.setHtml(self._html)

    def _follow(self, url: QUrl) -> None:
        if url.scheme() == "entry":
            self.entry_chosen.emit(int(url.path()))
        else:
            open_link(self._context, url.toString())


def style_sheet() -> str:
    now = colours()
    return (
        f"a {{ color: {now.accent}; text-decoration: none }} .label, .muted {{ color: {now.muted} }}"
        " .label { white-space: nowrap } td, th { padding-right: 10px } th { text-align: left }"
        " p, table, ul, ol, pre { margin-top: 0; margin-bottom: 6px } pre { white-space: pre-wrap }"
        " h1, h2, h3, h4 { font-size: medium; margin-top: 0; margin-bottom: 4px }"
    )


def open_link(context: Context, address: str) -> None:
    """A note may be a stranger's, and a link's words need not be its address."""
    if is_web_address(address) and context.confirm("Open this link in your browser?", address, "Open"):
        QDesktopServices.openUrl(QUrl(address))


def hit_html(project: Project, hit: Hit, index: NoteIndex | None) -> str:
    """It reads the project, so call it on a worker."""
    found = hit.found
    if isinstance(found, Field):
        notes = index.on_field(found) if index else []
        return table(
            [*field_facts(found), *(("Note", _link(note.id, str(note))) for note in notes[-_MOST_ROWS:])]
        )
    if isinstance(found, StoredCapture):
        return table(_capture_facts(project, found))
    details = details_of(project, found.id)
    content = details.entry.content
    related = ((how, _link(other.id, f"{headline(other)}: {other.title}")) for how, other in details.related)
    cases = (
        (case.case, f"{case.outcome} {case.detail}") for case in (content.run.cases if content.run else ())
    )
    parts = [
        f"<p><b>{escape(headline(details.entry))}</b> ",
        f'<span class="muted">{escape(details.byline)}</span></p>',
        markdown(content.text[:_MOST_CHARACTERS]),
        '<p class="muted">Edit shows the rest.</p>' if len(content.text) > _MOST_CHARACTERS else "",
        table([*details.facts, *related, *cases][:_MOST_ROWS]),
    ]
    if len(details.history) > 1:
        steps = list(history_rows(details.history))[-_MOST_ROWS:]
        rows = ((when, f"{who}: {what}{why and f' — {why}'}") for when, who, what, why in steps)
        parts += ("<p><b>History</b></p>", table(rows))
    return "".join(parts)


def _capture_facts(project: Project, capture: StoredCapture) -> list[tuple[str, object]]:
    entries = project.entries.on_capture(capture.sha256)[-_MOST_ROWS:]
    return [
        ("Capture", capture.name),
        ("Kind", f"{capture.generation} {capture.kind}{', synthetic' if capture.synthetic else ''}"),
        (
            "Size",
            f"{capture.size:,} bytes, {'stored in the project' if capture.stored else 'only referenced'}",
        ),
        ("Added", local_time(capture.added)),
        ("SHA-256", capture.sha256[:32] + "…"),
        *(("Seen at", path) for path in project.captures.locations(capture.sha256)),
        *(("Entry", _link(entry.id, f"{headline(entry)}: {entry.title}")) for entry in entries),
    ]


def _link(entry_id: int, text: str) -> Html:
    return Html(f'<a href="entry:{entry_id}">{escape(text)}</a>')
