"""The fields that differ between paired tasks, and how much each difference matters."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captures.diff.align import combine
from captures.diff.programs.buffers import Buffers
from captures.diff.programs.changes import LEFT, RIGHT, SIDE_NAMES, Change, Group
from captures.diff.programs.pairing import Pairing
from captures.diff.programs.parts import NOT_WRITTEN, STREAM_SLOTS, Numbers, RegisterPart, Side
from decoders.fields.field import Space
from decoders.meaning.liveness import Significance
from decoders.meaning.reading.defaults import presumed_default
from decoders.meaning.streams import QUEUE_NID
from decoders.progress import Progress
from decoders.tasks.chain import Flags
from decoders.tasks.finish_event import finish_corrections

# These follow from the sizes of the tasks, and these from their order.
SIZE_FIELDS = ("Header.NextSize", "Header.NextPointer", "Header.TaskSize")
ORDER_FIELDS = ("Header.TID", "Header.LNID", "Header.EON", "Header.TBE")
DEPENDENCY = "Header.DTID"
NETWORK_ID = "Header.NID"
KERNEL_OFFSET = re.compile(r"KernelDMASrc\.CoeffBaseAddr\[\d+\]\.Addr")

_SIGNIFICANCES = list(Significance)
_BEHAVIOUR, _LAYOUT, _UNKNOWN, _IDLE = range(len(_SIGNIFICANCES))
_UNUSED_STRIDES = (
    ("GroupStride", "Common.GroupConvCfg.NumGroups", "there is one group"),
    ("DepthStride", "Common.InDepth.Din", "the depth is 1"),
)

Parts = tuple[RegisterPart | None, RegisterPart | None]


@dataclass(frozen=True)
class Tasks:
    """The two sides with their tasks paired, and what is known to have shifted between them."""

    sides: tuple[Side, Side]
    pairing: Pairing
    buffers: Buffers
    renumbered: bool  # ids and links are bound to differ
    same_weights: Flags  # for each pair: it fetches the same bytes on both sides, wherever they lie

    @property
    def one_generation(self) -> bool:
        return self.sides[LEFT].program.generation == self.sides[RIGHT].program.generation

    @property
    def numbers(self) -> tuple[Numbers, Numbers]:
        return self.pairing.left, self.pairing.right


def field_groups(tasks: Tasks, progress: Progress) -> Iterator[Group]:
    lines = _suspects(tasks) if tasks.one_generation else matched_parts(*tasks.sides)
    ignored = SIZE_FIELDS + (ORDER_FIELDS if tasks.renumbered or not tasks.one_generation else ())
    for done, parts in enumerate(lines):
        progress(done, len(lines))
        line = _Line(tasks, parts)
        if line.part.common_name not in ignored:
            yield from line.groups()


def matched_parts(left: Side, right: Side) -> list[Parts]:
    """Every part of two generations, beside its twin if it has one."""
    a, b = left.every_part(), right.every_part()
    return [(a.get(name), b.get(name)) for name in a | b]


def _suspects(tasks: Tasks) -> list[Parts]:
    """In one generation: the parts of the words that differ, and those that must be translated first."""
    (left, right), (i, j) = tasks.sides, tasks.numbers
    differs = np.zeros(len(left.places), np.bool_)
    for start in range(0, len(i), _PAIRS_AT_ONCE):
        a, b = i[start : start + _PAIRS_AT_ONCE], j[start : start + _PAIRS_AT_ONCE]
        differs |= ((left.words[a] != right.words[b]) | (left.written[a] != right.written[b])).any(axis=0)
    slot_addresses = left.slot_addresses | right.slot_addresses
    translated = {part.key for part in map(left.part, (*STREAM_SLOTS, DEPENDENCY)) if part}
    keys = (
        key
        for key, place in left.places.items()
        if differs[place] or key in translated or key.address in slot_addresses
    )
    return [(part, part) for part in left.parts(keys, slot_addresses)]


_PAIRS_AT_ONCE = 1024  # few enough to stay in the processor's cache


class _Line:
    """One part, in every pair of tasks."""

    def __init__(self, tasks: Tasks, parts: Parts) -> None:
        self.tasks, self.parts = tasks, parts
        self.part: RegisterPart = next(filter(None, parts))
        self.values = [
            side.column(part)[numbers] if part else np.full(len(numbers), NOT_WRITTEN)
            for side, part, numbers in zip(tasks.sides, parts, tasks.numbers, strict=True)
        ]
        self.written = [values != NOT_WRITTEN for values in self.values]
        self._texts: dict[tuple[int, int], str] = {}

    def groups(self) -> Iterator[Group]:
        differs = self._differs()
        if not differs.any():
            return
        codes = np.where(differs, 4 * self._levels() + 2 * self.written[LEFT] + self.written[RIGHT], -1)
        for code in np.unique(codes[differs]).tolist():
            yield self._group(np.flatnonzero(codes == code), _SIGNIFICANCES[code // 4], code % 4)

    def _group(self, pairs: Numbers, significance: Significance, written: int) -> Group:
        left, right = (numbers[pairs] for numbers in self.tasks.numbers)
        uniform = all((values[pairs] == values[pairs[0]]).all() for values in self.values)
        one_sided = {0b10: LEFT, 0b01: RIGHT}.get(written) if all(self.parts) else None
        # A value that changed says more than one that is merely left out.
        rank = self.part.role.rank + 0.25 * (written != 0b11) + 1000 * (not all(self.parts))
        return Group(
            significance,
            rank,
            left,
            right,
            lambda at: self._change(pairs[at], significance),
            uniform,
            one_sided,
            lambda: self._likeness(pairs),
        )

    def _likeness(self, pairs: Numbers) -> NDArray:
        """A token for all that `_change` reads of each pair, other than the numbers of its tasks."""
        facts = [*self.values, *self._live, self._omits_default, self._decides_finish]
        for side, part, numbers in zip(self.tasks.sides, self.parts, self.tasks.numbers, strict=True):
            if part:
                states = side.liveness.switch_states(self.part.key, self.part.field)
                states += [side.liveness.values(count) == 1 for _, count, _ in _UNUSED_STRIDES]
                facts += [state[numbers] for state in states]
        return combine(*(fact[pairs].astype(np.int64) for fact in facts))

    def _differs(self) -> Flags:
        left, right = self.values
        if not all(self.parts):
            return np.maximum(left, right) > 0
        if self.part.holds_slot:
            left = np.where(self._live[LEFT], self.tasks.buffers.translate(left), left)
            if not self.tasks.one_generation:  # a slot that is not enabled is no slot
                left, right = np.where(self._live[LEFT], left, -1), np.where(self._live[RIGHT], right, -1)
        elif self.part.common_name == DEPENDENCY and self.tasks.renumbered:
            left = self._renumbered(left)
        elif not self.tasks.one_generation:
            a, b = (part.quantities(v) for part, v in zip(self.parts, self.values, strict=True) if part)
            return (self.written[LEFT] != self.written[RIGHT]) | ((a != b) & ~(np.isnan(a) & np.isnan(b)))
        differs = left != right
        if self.part.common_name == NETWORK_ID:
            for side, own, other in zip(self.tasks.sides, (left, right), (right, left), strict=True):
                if side.program.kind == "recording":  # the id was stamped in for the submit
                    differs &= (own != QUEUE_NID) | (other != 0)
        if self.part.is_unnamed and self.part.register.fields:  # the fields already say "not written"
            differs &= np.maximum(left, right) > 0
        if self.tasks.renumbered and KERNEL_OFFSET.fullmatch(self.part.common_name):
            differs &= ~(self.tasks.same_weights & self._live[LEFT] & self._live[RIGHT])
        return differs

    def _renumbered(self, left_ids: Numbers) -> Numbers:
        """Ids of left tasks as the ids of their partners."""
        sides = zip(self.tasks.sides, self.tasks.numbers, strict=True)
        old, new = (side.liveness.values("Header.TID")[numbers] for side, numbers in sides)
        table = np.append(np.arange(1 << 16), NOT_WRITTEN)
        table[old] = new
        return table[left_ids]

    @cached_property
    def _live(self) -> list[Flags]:
        return [
            side.live(part)[numbers] if part else np.zeros(len(numbers), np.bool_)
            for side, part, numbers in zip(self.tasks.sides, self.parts, self.tasks.numbers, strict=True)
        ]

    @cached_property
    def _omits_default(self) -> Flags:
        """Where a compiler for H14 or later leaves out what the other side writes as the usual value."""
        omits = np.zeros(len(self.values[LEFT]), np.bool_)
        for side, other in ((LEFT, RIGHT), (RIGHT, LEFT)):
            part, twin = self.parts[side], self.parts[other]
            if part and part.field and twin and part.field.generation != "H13":
                (default,) = part.quantities(np.array([presumed_default(part.field)]))
                omits |= ~self.written[side] & (twin.quantities(self.values[other]) == default)
        return omits

    def _levels(self) -> Numbers:
        level = _SIGNIFICANCES.index(self.part.role.significance)
        if not all(self.parts):
            level = _UNKNOWN if level == _BEHAVIOUR or self.part.is_packet_slot else level
        levels = np.full(len(self.values[LEFT]), level)
        if self.part.holds_slot:  # another buffer, now that the slots have been translated
            levels[self._live[LEFT] & self._live[RIGHT] & self.written[LEFT] & self.written[RIGHT]] = (
                _BEHAVIOUR if self.part.common_name in STREAM_SLOTS else level
            )
        if level == _BEHAVIOUR and self.part.register.block.startswith("TileDMA"):
            levels[self._live[LEFT] != self._live[RIGHT]] = _LAYOUT  # one side's data stays on the chip
            if not self.tasks.one_generation and self.part.common_name.endswith(".En"):
                levels[:] = _LAYOUT  # each chip switches a stream on in its own way
        if not self.tasks.one_generation:
            levels[self._omits_default] = _IDLE
        elif level == _BEHAVIOUR:
            levels[self._omits_default] = _UNKNOWN
        levels[~(self._live[LEFT] | self._live[RIGHT])] = _IDLE
        levels[self._decides_finish] = _BEHAVIOUR
        return levels

    @cached_property
    def _decides_finish(self) -> Flags:
        """Where an id or an event mask keeps just one side's last task from raising the finish event."""
        decides = np.zeros(len(self.values[LEFT]), np.bool_)
        if self.tasks.one_generation and self.part.field and self.part.key.space is Space.HEADER:
            field = self.part.field.original or self.part.field
            chains = [side.program.chain for side in self.tasks.sides]
            wrong = [field in finish_corrections(chain) for chain in chains]
            if wrong[LEFT] != wrong[RIGHT]:
                side = wrong.index(True)
                decides = self.tasks.numbers[side] == len(chains[side]) - 1
        return decides

    def _change(self, pair: int, significance: Significance) -> Change:
        left, right = int(self.values[LEFT][pair]), int(self.values[RIGHT][pair])
        numbers = int(self.tasks.pairing.left[pair]), int(self.tasks.pairing.right[pair])
        texts = self._text(LEFT, left, pair), self._text(RIGHT, right, pair)
        return Change(
            "field",
            significance,
            self.part.name,
            None if left == NOT_WRITTEN else left,
            None if right == NOT_WRITTEN else right,
            *texts,
            *numbers,
            remark=self._remark(pair, numbers),
            parts=self.parts,
            details=self._details,
        )

    def _text(self, side: int, raw: int, pair: int) -> str:
        part, program = self.parts[side], self.tasks.sides[side].program
        if part is None:
            return f"not in {program.generation}" if self.part.field else "–"
        if part.holds_slot and raw != NOT_WRITTEN and self._live[side][pair]:
            return part.buffer_text(program, raw)
        if (side, raw) not in self._texts:
            self._texts[side, raw] = part.text(None if raw == NOT_WRITTEN else raw)
        return self._texts[side, raw]

    def _remark(self, pair: int, numbers: tuple[int, int]) -> str:
        first = LEFT if self.parts[LEFT] else RIGHT
        if not (self._live[LEFT][pair] or self._live[RIGHT][pair]):
            return self.tasks.sides[first].liveness.off_reason(numbers[first], self.part.key, self.part.field)
        if self._decides_finish[pair]:
            return "the ABI 1 driver waits for the last task's finish event, which depends on this"
        if self._omits_default[pair]:
            return "the side that leaves it out probably means the same"
        if self.part.is_unnamed and self.written[LEFT][pair] and self.written[RIGHT][pair]:
            flipped = int(self.values[LEFT][pair] ^ self.values[RIGHT][pair])
            bits = [str(bit) for bit in range(32) if flipped >> bit & 1]
            return f"{'bits' if len(bits) > 1 else 'bit'} {', '.join(bits)}"
        for stride, count, remark in _UNUSED_STRIDES:
            sides = zip(self.tasks.sides, numbers, strict=True)
            if stride in self.part.name and all(side.liveness.values(count)[n] == 1 for side, n in sides):
                return remark
        return self.part.role.reason or self._twin_name

    @cached_property
    def _twin_name(self) -> str:
        twin = self.parts[RIGHT]
        return f"{twin.register.generation}: {twin.name}" if twin and twin.name != self.part.name else ""

    @cached_property
    def _details(self) -> dict[str, Any]:
        details: dict[str, Any] = {"register": str(self.part.key)}
        left, right = self.parts
        if left is None or right is None:
            details["only"] = SIDE_NAMES[RIGHT if left is None else LEFT]
        elif not self.tasks.one_generation:
            details |= {"right_field": right.name, "right_register": str(right.key)}
        return details
