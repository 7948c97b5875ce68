"""The inspector's list of the entries on the selection."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from workbench.ui.features.notebook.anchoring import notes_around
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.shell.context import Context

if TYPE_CHECKING:
    from workbench.notebook.entries.note_index import NoteSummary

_MOST_NOTES = 12
_MOST_CHARACTERS = 400


class NotesSection(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._state = context, context.shared(NotebookState)
        self.notes = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.notes.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        policy = self.notes.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        self.notes.setSizePolicy(policy)
        self.notes.linkActivated.connect(self._follow)
        self.add_button = self._button("Add a note…", "notebook.comment")
        self.name_button = self._button("", "notebook.name")
        buttons = QHBoxLayout()
        buttons.addWidget(self.add_button)
        buttons.addWidget(self.name_button)
        buttons.addStretch()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.notes)
        layout.addLayout(buttons)
        for signal in (context.selection.changed, context.hooks.marks_changed, context.theme.changed):
            signal.connect(self._refresh)
        self._refresh()

    def _button(self, text: str, action_name: str) -> QPushButton:
        action = self._context.actions[action_name]
        button = QPushButton(text)
        button.setToolTip(action.toolTip())
        button.setProperty("role", "link")
        button.clicked.connect(action.trigger)
        return button

    def _refresh(self) -> None:
        selection, index = self._context.selection.current, self._state.index
        notes = notes_around(index, selection) if index else []
        self.notes.setText(_html(notes, selection.generation) if notes else "")
        self.notes.setVisible(bool(notes))
        self.name_button.setText("Rename or correct…" if selection.field else "Name these bits…")
        self.name_button.setVisible(selection.bits is not None)

    def _follow(self, address: str) -> None:
        if address.startswith("entry:"):
            from workbench.ui.features.notebook.pane import notebook_pane

            notebook_pane(self._context).show_entry(int(address.removeprefix("entry:")))
        else:
            from workbench.ui.features.notebook.reader import open_link

            open_link(self._context, address)


def _html(notes: list[NoteSummary], generation: str) -> str:
    from workbench.notebook.entries.markup import markdown
    from workbench.ui.features.notebook.reader import style_sheet

    parts = [f"<style>{style_sheet()} .heading {{ margin-bottom: 0 }}</style>"]
    for note in notes[:_MOST_NOTES]:
        heading = escape(note.headline)
        elsewhere = note.anchor.in_register and note.anchor.generation != generation
        place = escape(f"{note.anchor.generation} {note.place}" if elsewhere else note.place)
        parts.append(f'<p class="heading"><a href="entry:{note.id}">{heading}</a> ')
        parts.append(f'<span class="muted">{place}</span></p>')
        parts.append(
            markdown(note.excerpt[:_MOST_CHARACTERS] + ("…" if len(note.excerpt) > _MOST_CHARACTERS else ""))
        )
    if len(notes) > _MOST_NOTES:
        parts.append(f'<p class="muted">{len(notes) - _MOST_NOTES:,} more: search for this place.</p>')
    return "".join(parts)
