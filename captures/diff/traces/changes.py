"""One difference between two traces or two register states: its rank, its words and its JSON."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from captures.trace.places import Places
from decoders.fields.field import WORD_MASK, Field, Register
from decoders.fields.table import TRACE_SPACES
from decoders.fields.values import format_value
from decoders.meaning.liveness import Significance

Words = NDArray[np.uint32]
RANKED = tuple(Significance)
BEHAVIOUR, LAYOUT, UNKNOWN, IDLE = range(len(RANKED))
"""Ranks: indexes in `RANKED`."""

_TIMESTAMP_FIELD = "TICKS"


class Noise(StrEnum):
    """What differs from run to run, and can be ignored."""

    POLLS = "polls"
    TIMES = "times"
    CPUS = "cpus"
    BUFFERS = "buffers"


USUALLY_IGNORED = frozenset({Noise.POLLS, Noise.TIMES, Noise.CPUS})
NOISE_NAMES = {
    Noise.POLLS: "poll counts",
    Noise.TIMES: "times",
    Noise.CPUS: "CPUs",
    Noise.BUFFERS: "buffer addresses",
}


def noise_names(ignored: frozenset[Noise]) -> str:
    return ", ".join(name for noise, name in NOISE_NAMES.items() if noise in ignored) or "nothing"


class Masks:
    """For each register of a trace, the bits that have a name, hold a buffer's address, or hold a time."""

    def __init__(self, places: Places, ignored: frozenset[Noise]) -> None:
        self.named, self.buffers, self.times = np.zeros((3, len(places)), np.uint32)
        self._ignored = ignored
        for register in places.table.registers(places.generation, TRACE_SPACES):
            if (place := places.find(register.key)) is not None:
                self.named[place] = WORD_MASK & ~register.unknown_mask
                self.buffers[place] = sum(f.mask for f in register.fields if f.type == "address")
                self.times[place] = sum(
                    f.mask for f in register.fields if (f.original or f).name == _TIMESTAMP_FIELD
                )

    def compared(self, place: NDArray, values: Words) -> Words:
        """The values without what is ignored. A buffer that is there still differs from none."""
        if Noise.TIMES in self._ignored and self.times.any():
            values = values & (~self.times).take(place)
        if Noise.BUFFERS in self._ignored and self.buffers.any():
            bits = self.buffers.take(place)
            values = np.where(values & bits, values | bits, values)
        return values

    def ranks(self, place: NDArray, bits: Words) -> NDArray[np.uint8]:
        """How much it matters that these bits of these registers differ."""
        named, buffers, times = (mask.take(place) for mask in (self.named, self.buffers, self.times))
        tests = [bits & named & ~buffers & ~times != 0, bits & buffers != 0, bits & ~named != 0]
        return np.select(tests, [BEHAVIOUR, LAYOUT, UNKNOWN], IDLE).astype(np.uint8)


def register_label(places: Places, place: int) -> str:
    """Its name, or else its address. The three DARTs share their names, so theirs come with the block."""
    name, block = places.name(place), places.block(place)
    if name is None:
        return f"{places.address[place]:#x}"
    return f"{block}.{name}" if block.startswith("dart") and "." not in name else name


class Detail(NamedTuple):
    """One thing that differs in an access: a field, unnamed bits, or its time, CPU, address or width."""

    name: str
    left: int | float | str
    right: int | float | str
    field: Field | None = None

    def __str__(self) -> str:
        if self.field is None:
            return f"{self.name} {self.left} → {self.right}"
        left, right = (format_value(self.field, int(raw)) for raw in (self.left, self.right))
        return f"{self.field.name} {left} → {right}"


def word_details(register: Register | None, left: int, right: int, bits: int) -> list[Detail]:
    """Two words field by field. `bits` are those that differ and are not ignored."""
    if register is None or not register.fields:
        return [Detail("value", f"{left:#x}", f"{right:#x}")] if bits else []
    details = [
        Detail(f.full_name, f.extract(left), f.extract(right), f) for f in register.fields if f.mask & bits
    ]
    if bits & (unknown := register.unknown_mask):
        details.append(Detail("unknown bits", f"{left & unknown:#x}", f"{right & unknown:#x}"))
    return details


@dataclass(frozen=True)
class TraceChange:
    """A side that lacks the access, or never touched the register, has None for its event and its value."""

    significance: Significance
    register: str  # its name, or else its address; empty for a stretch
    op: str | None  # "read" or "write"; None where states are compared, and for a stretch
    left_event: int | None
    right_event: int | None
    left_value: int | None = None
    right_value: int | None = None
    details: tuple[Detail, ...] = ()
    stretch: tuple[int, int] | None = None  # the events on each side, where many count as one change

    @property
    def place(self) -> str:
        """`12` for the same event on both sides, else as in `12 ↔ 14` or `– ↔ 14`; empty for polls."""
        if self.left_event is None and self.right_event is None:
            return ""
        left, right = ("–" if event is None else str(event) for event in (self.left_event, self.right_event))
        return left if left == right else f"{left} ↔ {right}"

    @property
    def fields(self) -> list[Field]:
        """Those that differ."""
        return [detail.field for detail in self.details if detail.field]

    def __str__(self) -> str:
        if self.stretch:
            left, right = self.stretch
            if left and right:
                return f"{left:,} events on the left and {right:,} on the right do not align"
            return f"{left or right:,} events only on the {'left' if left else 'right'}"
        what = f"{self.op} {self.register}" if self.op else self.register
        if self.details:
            return f"{what}: {', '.join(map(str, self.details))}"
        side, value = ("left", self.left_value) if self.right_value is None else ("right", self.right_value)
        return f"{what} = {value:#x} only on the {side}"

    def as_json(self) -> dict[str, Any]:
        """`field`, `left` and `right` are the one field that changed, or else the register and its words."""
        words = [None if value is None else f"{value:#x}" for value in (self.left_value, self.right_value)]
        subject: tuple[Any, ...] = (self.register or None, *words)
        if len(self.details) == 1 and (field := self.details[0].field) and field.width < 32:
            subject = self.details[0][:3]
        counts = self.stretch or tuple(int(word is not None) for word in words)
        return {
            "kind": "event" if self.op or self.stretch else "field",
            "significance": str(self.significance),
            "left_task": None,
            "right_task": None,
            **dict(zip(("field", "left", "right"), subject, strict=True)),
            "left_event": self.left_event,
            "right_event": self.right_event,
            "left_count": counts[0],
            "right_count": counts[1],
            "op": self.op,
            "register": self.register or None,
            "left_word": words[0],
            "right_word": words[1],
            "details": [{"field": d.name, "left": d.left, "right": d.right} for d in self.details],
            "message": str(self),
        }
