"""The one selection that every pane follows, with back and forward."""

from __future__ import annotations

from dataclasses import dataclass, replace

from PySide6.QtCore import QObject, Signal

from decoders.fields.bits import Bits
from decoders.fields.field import WORD_MASK, Field, FieldKey, RegisterKey
from decoders.fields.table import FieldTable
from workbench.ui.shell.documents import Document, ProgramDocument

_HISTORY_LENGTH = 200


@dataclass(frozen=True)
class Selection:
    """What the user is looking at. Fill in what you know; `field` implies `register` and `bits`."""

    document: Document | None = None
    task: int | None = None
    register: RegisterKey | None = None
    field: Field | None = None
    bits: Bits | None = None
    events: range | None = None  # events of a trace
    byte_range: range | None = None  # offsets in the file
    tensor: str | None = None
    word: int | None = None  # the register's value, where no task holds it: a trace event, a snapshot

    def __post_init__(self) -> None:
        if self.field is not None:
            object.__setattr__(self, "register", self.field.register_key)
            object.__setattr__(self, "bits", Bits(self.field.lsb, self.field.width))

    @property
    def program_document(self) -> ProgramDocument | None:
        return self.document if isinstance(self.document, ProgramDocument) else None

    @property
    def generation(self) -> str:
        """The generation whose table names `register`."""
        if self.field is not None:
            return self.field.generation
        return self.document.generation if self.document else "H13"

    @property
    def current_word(self) -> int | None:
        """The selected register's value with edits applied. None if it is not written, or not known."""
        if self.program_document is None or self.task is None or self.register is None:
            return self.word
        chain = self.program_document.program.chain
        return chain[self.task].word(self.register) if self.task < len(chain) else None

    @property
    def original_word(self) -> int | None:
        """`current_word` as the file has it. A task that the user inserted is its own original."""
        if self.program_document is None or self.task is None or self.register is None:
            return self.word
        original = self.program_document.original_task(self.task)
        return self.current_word if original is None else original.word(self.register)

    @property
    def edited_mask(self) -> int:
        """The register's bits that differ from the file: all of them, if its write was added or dropped."""
        now, before = self.current_word, self.original_word
        if now is None or before is None:
            return 0 if now == before else WORD_MASK
        return now ^ before

    def within_program(self) -> Selection:
        """This, or the last task if its own has gone: a selection can be older than an edit."""
        if self.program_document is None or self.task is None:
            return self
        count = len(self.program_document.program.chain)
        return (
            self if self.task < count else replace(self, task=count - 1 if count else None, byte_range=None)
        )

    def with_bits(self, bits: Bits | None) -> Selection:
        """The same register, with other bits and no field."""
        return replace(self, field=None, bits=bits, byte_range=None)

    def __str__(self) -> str:
        parts = [self.document.name] if self.document else []
        if self.tensor is not None:
            parts.append(f"tensor {self.tensor}")
        if self.task is not None:
            parts.append(f"task {self.task}")
        if events := self.events:
            parts.append(f"event {events[0]}" if len(events) == 1 else f"events {events[0]}–{events[-1]}")
        if self.field is not None:
            parts.append(self.field.full_name)
        elif self.register is not None:
            table = self.document.table if self.document else None
            name = table.register(self.generation, self.register).full_name if table else self.register
            parts.append(f"{name} {self.bits or ''}".strip())
        if span := self.byte_range:
            size = "1 byte" if len(span) == 1 else f"{len(span):,} bytes"
            parts.append(f"{size} at {span.start:#x}")
        return "  ›  ".join(parts)


class SharedSelection(QObject):
    """Holds the current `Selection`. Views call `select` and follow `changed`, never each other."""

    changed = Signal(object)  # the new Selection

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.current = Selection()
        self.source: object = None
        """What the caller of `select` passed, so that a view can tell its own change from others."""
        self._back: list[Selection] = []
        self._forward: list[Selection] = []
        self._announcing = False

    def select(self, selection: Selection, source: object = None) -> None:
        """Move the selection, with no entry in the history. For a jump, use `Context.reveal`.

        A call made while `changed` is being delivered is ignored, so a view that moves its cursor to
        follow the selection cannot start a loop.
        """
        selection = selection.within_program()
        if self._announcing or selection == self.current:
            return
        self.current, self.source = selection, source
        self._announcing = True
        try:
            self.changed.emit(selection)
        finally:
            self._announcing = False

    def follow_edit(self) -> None:
        self.select(self.current)

    def remember(self) -> None:
        """Put the current selection in the history, before a jump."""
        if self.current.document is not None and self._back[-1:] != [self.current]:
            self._back = [*self._back[-_HISTORY_LENGTH:], self.current]
        self._forward.clear()

    def can_step(self, *, forward: bool) -> bool:
        return bool(self._forward if forward else self._back)

    def step(self, *, forward: bool) -> Selection:
        """Take the next place from the history; the caller shows it."""
        taken, kept = (self._forward, self._back) if forward else (self._back, self._forward)
        if self.current.document is not None:
            kept.append(self.current)
        return taken.pop()

    def use_table(self, table: FieldTable) -> None:
        """Follow the selected field or bits into a new table, where they may have gained or lost a name."""
        place = self.current
        if place.register is not None and place.bits is not None:
            key = FieldKey(place.generation, *place.register, *place.bits)
            self.select(replace(place, field=table.field(key)))

    def forget(self, document: Document) -> None:
        """Drop every mention of a document that has been closed."""
        self._back = [place for place in self._back if place.document is not document]
        self._forward = [place for place in self._forward if place.document is not document]
        if self.current.document is document:
            self.select(Selection())
