"""What an entry is about: a capture, a task, events, bytes, a register or a field."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from decoders.fields.built_in import beyond_the_ane
from decoders.fields.field import Field, FieldKey, RegisterKey, Space
from decoders.fields.table import FieldTable
from workbench.notebook.store.cells import Count, Digest, GenerationName

Address = Annotated[int, Meta(gt=-(1 << 48))]
Bits = Annotated[int, Meta(ge=0, le=32)]

FIRST_NUMBERING, NUMBERING = 1, 2
"""Logs give more events now than they did in the first release: see `captures.trace.renumbering`."""


@dataclass(frozen=True)
class Anchor:
    """A place. A capture goes by its SHA-256 and a field by its bits, so names and paths may change.

    `start` is a task, an event or a byte offset; `count` is how many. On a register or a field,
    `capture` and `start` only say where it was seen: the entry shows in every capture.
    """

    kind: Literal["capture", "task", "events", "bytes", "register", "field"]
    capture: Digest = ""
    submit: Count = 0
    start: Count = 0
    count: Count = 1
    generation: GenerationName = ""
    space: Space = Space.TASK
    address: Address = 0
    lsb: Bits = 0
    width: Bits = 0
    numbering: Count = FIRST_NUMBERING  # of events: which way of reading logs counted them

    @classmethod
    def on_field(cls, field: Field) -> Anchor:
        """A correction takes the identity of the built-in field that it corrects."""
        generation, space, address, lsb, width = (field.original or field).key
        return cls("field", generation=generation, space=space, address=address, lsb=lsb, width=width)

    @classmethod
    def on_register(cls, generation: str, key: RegisterKey) -> Anchor:
        return cls("register", generation=generation, space=key.space, address=key.address)

    @property
    def in_register(self) -> bool:
        return self.kind in ("register", "field")

    @property
    def register_key(self) -> RegisterKey:
        return beyond_the_ane(RegisterKey(self.space, self.address))

    @property
    def field_key(self) -> FieldKey:
        return FieldKey(self.generation, *self.register_key, self.lsb, self.width)

    @property
    def span(self) -> range:
        """Its tasks, events or bytes."""
        return range(self.start, self.start + self.count)

    def span_in(self, capture: object) -> range:
        """`span`, with events numbered as they are in `capture` today."""
        if self.numbering == FIRST_NUMBERING and (self.kind == "events" or self.in_register):
            from captures.trace import Trace
            from captures.trace.renumbering import renumbered

            if isinstance(capture, Trace):
                return renumbered(capture, self.span)
        return self.span

    def touches(self, lsb: int, width: int) -> bool:
        """Whether it is on any of these bits of its register."""
        return self.kind == "field" and self.lsb < lsb + width and lsb < self.lsb + self.width

    def label(self, table: FieldTable, capture_name: str = "") -> str:
        """The place in words: `PE.Cfg.OpMode`, `add.hwx, task 3`."""
        if self.in_register:
            register = table.register(self.generation, self.register_key).full_name
            if self.kind == "register":
                return register
            field = table.field(self.field_key)
            return field.full_name if field else f"{register}[{bit_range(self.lsb, self.width)}]"
        name = capture_name or f"capture {self.capture[:12]}"
        if self.submit:
            name += f", submit {self.submit}"
        if self.kind == "capture":
            return name
        noun = self.kind.removesuffix("s")
        show = hex if self.kind == "bytes" else str
        if self.count == 1:
            return f"{name}, {noun} {show(self.start)}"
        return f"{name}, {noun}s {show(self.start)}-{show(self.start + self.count - 1)}"


def bit_range(lsb: int, width: int) -> str:
    """`4:2`, or `7` for one bit."""
    return str(lsb) if width == 1 else f"{lsb + width - 1}:{lsb}"
