"""Writing or changing an entry."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QComboBox, QPlainTextEdit

from decoders.errors import WorkbenchError
from workbench.notebook.entries.content import WRITTEN_KINDS, Entry, Measurement
from workbench.replay.job import Source
from workbench.ui.features.notebook.anchoring import anchors_of, completed
from workbench.ui.features.notebook.controls import choice, line_edit, side_by_side
from workbench.ui.features.notebook.form import Form, cited_numbers, cites_edit
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.shell.context import Context
from workbench.workflows.notes import add_note

if TYPE_CHECKING:
    from workbench.notebook.entries.anchors import Anchor
    from workbench.notebook.project import Project

_SOURCES = (None, *Source)
_SCOPES = {"field": " (in every capture)", "register": " (in every capture)"}


class EntryDialog(Form):
    """For a new entry on the selection; or for `entry`, where only what the user changes is written."""

    def __init__(
        self, context: Context, entry: Entry | None = None, *, kind: str = "note", cites: Sequence[int] = ()
    ) -> None:
        super().__init__(context, f"Edit #{entry.id}" if entry else "New Entry", "Save" if entry else "Add")
        self._entry, self._document = entry, context.document
        content = entry.content if entry else None
        self._anchors: list[Anchor | None] = [*anchors_of(context.selection.current), None]
        labels = [self._label(anchor) for anchor in self._anchors]
        if entry is not None:
            self._anchors.insert(0, entry.content.anchor)
            labels.insert(0, entry.place or self._label(None))
            cites = [cited.id for cited in context.shared(NotebookState).project.entries.cited(entry)]
        self.place = choice(labels, "What the entry is about")
        self.place.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        tip = "A hypothesis is open until you confirm or reject it"
        self.kind = choice(WRITTEN_KINDS, tip, content.kind if content else kind)
        self.text = QPlainTextEdit(
            content.text if content else "", placeholderText="Markdown", tabChangesFocus=True
        )
        self.tags = line_edit(
            " ".join(content.tags) if content else "", "Words, such as dma todo", "Words to filter by"
        )
        self.cites = cites_edit(list(cites))
        measured = content.measurement if content else None
        self.value = line_edit(repr(measured.value) if measured else "", "Figure", "A number")
        self.unit = line_edit(measured.unit if measured else "", "Unit", "Such as ms")
        self.source = choice(
            (s.label if s else "source not stated" for s in _SOURCES), "Where it was measured"
        )
        self.source.setCurrentIndex(_SOURCES.index(measured.source) if measured else 0)
        self._measured = side_by_side(self.value, self.unit, self.source)
        for label, widget in (
            ("&On", self.place),
            ("&Kind", self.kind),
            ("Te&xt", self.text),
            ("&Measured", self._measured),
            ("&Tags", self.tags),
            ("&Evidence", self.cites),
        ):
            self.rows.addRow(label, widget)
        for fixed in (self.place, self.kind):
            fixed.setEnabled(not (content and content.run))
        self.kind.currentTextChanged.connect(self._show_measured)
        self._show_measured()
        self._at_first = self._values()
        self.text.moveCursor(self.text.textCursor().MoveOperation.End)
        self.text.setFocus()

    def change(self) -> Callable[[Project], Entry]:
        values, entry, document = self._values(), self._entry, self._document
        if entry is not None:
            values = {key: value for key, value in values.items() if value != self._at_first[key]}

        def write(project: Project) -> Entry:
            if entry is None:
                return add_note(
                    project, partial(completed, project, values.pop("anchor"), document), **values
                )
            if "anchor" in values:
                values["anchor"] = completed(project, values["anchor"], document)
            return project.entries.edit(entry.id, **values)

        return write

    def saved(self, result: Entry) -> None:
        self.context.show_status(f"Saved as #{result.id}")
        super().saved(result)

    def reject(self) -> None:
        typed = self.text.toPlainText() != self._at_first["text"] and self.buttons.isEnabled()
        if not typed or self.context.confirm("Discard what you have typed?", "", "Discard"):
            super().reject()

    def _values(self) -> dict[str, Any]:
        return {
            "text": self.text.toPlainText(),
            "kind": self.kind.currentText(),
            "anchor": self._anchors[self.place.currentIndex()],
            "tags": [self.tags.text()],
            "cites": cited_numbers(self.cites),
            "measurement": self._measurement(),
        }

    def _measurement(self) -> Measurement | None:
        if self.kind.currentText() != "benchmark" or not self.value.text().strip():
            return None
        try:
            return Measurement(
                float(self.value.text()), self.unit.text(), _SOURCES[self.source.currentIndex()]
            )
        except ValueError:
            raise WorkbenchError(
                f"the figure must be a number such as 0.42, not {self.value.text()!r}"
            ) from None

    def _show_measured(self) -> None:
        self.rows.setRowVisible(self._measured, self.kind.currentText() == "benchmark")

    def _label(self, anchor: Anchor | None) -> str:
        if anchor is None:
            return "Nothing in particular"
        name = self._document.name if self._document else ""
        return anchor.label(self.context.table, name) + _SCOPES.get(anchor.kind, "")
