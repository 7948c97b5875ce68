"""Which entries are on a field, a register or a part of a capture. Read without the ORM, for every view."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec

from decoders.fields.aliases import twins
from decoders.fields.field import Field, FieldKey, RegisterKey
from decoders.fields.table import builtin_table
from workbench.folders import project_path
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import NAMING_KINDS, TITLE_SCAN, headline_of, title_of
from workbench.notebook.store.connection import connect, damaged, explained, read_format
from workbench.replay.job import Source


@dataclass(frozen=True)
class NoteSummary:
    """As much of an entry as a list shows."""

    id: int
    kind: str
    status: str
    excerpt: str  # the start of its text
    place: str
    anchor: Anchor
    source: Source | None = None  # where a sweep ran

    @property
    def title(self) -> str:
        return title_of(self.excerpt, self.place)

    @property
    def headline(self) -> str:
        return headline_of(self.id, self.kind, self.status, self.source.label if self.source else None)

    def as_json(self) -> dict[str, object]:
        return {"id": self.id, "kind": self.kind, "status": self.status or None, "text": self.title} | (
            {"source": self.source} if self.source else {}
        )

    def __str__(self) -> str:
        return f"{self.headline}: {self.title}"


class NoteIndex:
    """A snapshot. Every answer is oldest first."""

    def __init__(self, notes: Iterable[NoteSummary] = ()) -> None:
        self._by_register: dict[tuple[str, RegisterKey], list[NoteSummary]] = defaultdict(list)
        self._by_capture: dict[str, list[NoteSummary]] = defaultdict(list)
        self.bookmarks: list[NoteSummary] = []
        for note in notes:
            if note.anchor.in_register:
                self._by_register[note.anchor.generation, note.anchor.register_key].append(note)
            else:
                self._by_capture[note.anchor.capture].append(note)
            if note.kind == "bookmark":
                self.bookmarks.append(note)
        self._generations = {generation for generation, _ in self._by_register}

    @property
    def captures(self) -> Collection[str]:
        """Those that have entries."""
        return self._by_capture.keys()

    def on_register(self, generation: str, key: RegisterKey) -> list[NoteSummary]:
        """The entries on a register, or on any of its bits."""
        return self._by_register.get((generation, key), [])

    def on_bits(self, key: FieldKey) -> list[NoteSummary]:
        """The entries on any of these bits, so that one written before they had a name stays with them."""
        notes = self.on_register(key.generation, RegisterKey(key.space, key.address))
        return [note for note in notes if note.anchor.touches(key.lsb, key.width)]

    def on_field(self, field: Field) -> list[NoteSummary]:
        """The entries on a field: under any name, and in every generation that has it."""
        if not self._by_register:
            return []
        built_in = field.original or field
        keys = {field.key, built_in.key}
        if self._generations - {field.generation}:
            keys.update(twin.key for twin in twins(field, builtin_table()))
        found = {note.id: note for key in keys for note in self.on_bits(key)}
        return [found[number] for number in sorted(found)]

    def on_fields(self, fields: Iterable[Field]) -> list[NoteSummary]:
        """The entries on any of them, each once."""
        return list({note.id: note for field in fields for note in self.on_field(field)}.values())

    def in_capture(self, sha256: str, submit: int = 0) -> list[NoteSummary]:
        """The entries on a capture, or on its tasks, events or bytes."""
        return [note for note in self._by_capture.get(sha256, ()) if note.anchor.submit == submit]

    def on_range(
        self, sha256: str, submit: int, kind: str, span: range, capture: object = None
    ) -> list[NoteSummary]:
        """The entries on any of these tasks, events or bytes. `kind` is the anchor's.

        Give the open `capture`, so that notes of the first release find their events.
        """
        return [
            note
            for note in self.in_capture(sha256, submit)
            if note.anchor.kind == kind
            and (noted := note.anchor.span_in(capture)).start < span.stop
            and span.start < noted.stop
        ]


class _Run(msgspec.Struct):
    source: Source | None = None


class _Detail(msgspec.Struct):
    anchor: Anchor | None = None
    run: _Run = msgspec.field(default_factory=_Run)


def read_notes(project: str | Path | None = None, *, captures: bool = False) -> NoteIndex:
    """The entries on registers and fields; with `captures`, also the others that have a place.

    Replays are left out. It never creates or changes the project.
    """
    path = project_path(project)
    if not path.exists():
        return NoteIndex()
    placed = "address IS NOT NULL" + (" OR (capture != '' AND kind != 'experiment')" if captures else "")
    query = (
        f"SELECT id, kind, status, substr(text, 1, {TITLE_SCAN}), place, detail FROM entries"
        f" WHERE ({placed}) AND kind NOT IN {NAMING_KINDS} AND NOT deleted ORDER BY id"
    )
    decode = msgspec.json.Decoder(_Detail).decode
    with explained(path), closing(connect(path)) as connection:
        rows = connection.execute(query) if read_format(connection, path) else ()
        try:
            return NoteIndex(
                NoteSummary(number, kind, status, text, place, found.anchor, found.run.source)
                for number, kind, status, text, place, detail in rows
                if (found := decode(detail)).anchor
            )
        except msgspec.MsgspecError as error:
            raise damaged(path, error) from error
