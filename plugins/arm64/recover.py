"""Proposes fields from setters and getters: functions whose whole effect is to move one run of bits."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from plugins.arm64.binary import Binary, CodeFunction
from plugins.arm64.bits import Word
from plugins.arm64.effects import MAX_STEPS, Effect, effect_of
from plugins.arm64.machine import ARGUMENTS, SymbolicCpu
from plugins.arm64.names import pairing_key, qualified_name, split_accessor_name
from workbench.plugin_api import Progress, no_progress

# Pieces that a compiler split off, and thunks: their pointer is not the one that their name implies.
_FRAGMENT = re.compile(r"\.(cold|isra|part|constprop)\b|OUTLINED_FUNCTION|^_?_ZT[hv]")
_TYPE_WIDTHS = (64, 32, 16, 8)

HEADINGS = ("Field", "Offset", "LSB", "Width", "Kind", "Function", "Remarks")


class AccessedBits(NamedTuple):
    """The run of bits that a function moves."""

    pointer: str  # the argument that points at them
    start: int  # in bits from there
    width: int
    signed: bool = False
    shift: int = 0  # the value that the caller sees is the field shifted left by this much

    @property
    def open_ended(self) -> bool:
        """Whether a getter could return these bits for a narrower field, and leave its caller to cut them."""
        return self.width > 8 and not self.signed and ((self.start + self.width) % 8 == 0 or self.width == 32)


@dataclass(frozen=True)
class Accessor:
    function: CodeFunction
    kind: Literal["setter", "getter"]
    bits: AccessedBits
    partner: str = ""  # the getter or setter of the same name, if it agrees

    @property
    def name(self) -> str:
        return split_accessor_name(self.function.name)[1]

    @property
    def offset(self) -> int:
        """Of the aligned 32-bit word that holds the lowest bit."""
        return self.bits.start // 32 * 4

    @property
    def lsb(self) -> int:
        return self.bits.start % 32

    @property
    def width(self) -> int:
        return self.bits.width

    @property
    def remarks(self) -> str:
        remarks = {
            "signed": self.bits.signed,
            f"holds the value >> {self.bits.shift}": self.bits.shift,
            f"pointer in {self.bits.pointer}": self.bits.pointer != "x0",
            "runs into the next word": self.lsb + self.width > 32,
            "may be narrower": self.bits.open_ended and self.kind == "getter" and not self.partner,
            f"{'getter' if self.kind == 'setter' else 'setter'} agrees": self.partner,
        }
        return ", ".join(text for text, applies in remarks.items() if applies)

    def cells(self) -> tuple[str | int, ...]:
        """Its row under `HEADINGS`."""
        function = qualified_name(self.function.name)
        return self.name, f"{self.offset:#x}", self.lsb, self.width, self.kind, function, self.remarks


def recover(
    binary: Binary, functions: Iterable[CodeFunction] | None = None, progress: Progress = no_progress
) -> list[Accessor]:
    """The accessors among `functions` (by default all), in address order."""
    small = [
        function
        for function in (binary.functions if functions is None else functions)
        if function.size <= 4 * MAX_STEPS and not _FRAGMENT.search(function.symbol)
    ]
    namesakes: dict[tuple[str, str], list[tuple[CodeFunction, AccessedBits | list[AccessedBits | None]]]] = (
        defaultdict(list)
    )
    for done, function in enumerate(small):
        progress(done, len(small))
        if followed := effect_of(binary, function):
            machine, effect = followed
            found = _stored_bits(machine, effect) if effect.changed else _readings(machine, effect.result)
            if found:
                namesakes[pairing_key(function.name)].append((function, found))
    accessors = [accessor for group in namesakes.values() for accessor in _reconciled(group)]
    return sorted(accessors, key=lambda accessor: (accessor.function.address, accessor.function.name))


def _reconciled(group: list[tuple[CodeFunction, AccessedBits | list[AccessedBits | None]]]) -> list[Accessor]:
    """The accessors of one name. A getter that overlaps its setter without matching it is dropped."""
    setters = [
        Accessor(function, "setter", bits) for function, bits in group if isinstance(bits, AccessedBits)
    ]
    getters = []
    for function, readings in group:
        if isinstance(readings, AccessedBits):
            continue
        matches = [
            (r, s) for r in readings if r for s in setters if (r.start, r.width) == (s.bits.start, s.width)
        ]
        if matches:
            bits, setter = matches[0]
            getters.append(Accessor(function, "getter", bits, setter.function.name))
            signed = setter.bits._replace(signed=bits.signed)
            setters[setters.index(setter)] = replace(setter, bits=signed, partner=function.name)
        elif (whole := _plain_reading(readings)) and not any(
            _overlap(whole, setter.bits) for setter in setters
        ):
            getters.append(Accessor(function, "getter", whole))
    return setters + getters


def _plain_reading(readings: list[AccessedBits | None]) -> AccessedBits | None:
    """What a getter with no setter returns. A wide load whose top is not masked may end in a neighbour."""
    bits = readings[0] or next((reading for reading in readings if reading and reading.signed), None)
    return None if bits is None or (bits.open_ended and bits.start % 32 + bits.width > 32) else bits


def _overlap(a: AccessedBits, b: AccessedBits) -> bool:
    return a.start < b.start + b.width and b.start < a.start + a.width


def _readings(machine: SymbolicCpu, result: Word) -> list[AccessedBits | None]:
    """What a getter returns, for each width that its return type may have, widest first.

    Bits above a narrow type may be left dirty, and a symbol does not give the type; only a setter of the
    same name can show that a narrow reading is the right one.
    """
    readings = [_loaded_bits(machine, result[:width]) for width in _TYPE_WIDTHS]
    return readings if any(readings) else []


def _loaded_bits(machine: SymbolicCpu, result: Word) -> AccessedBits | None:
    """`result` as zeros, then a run of memory, then zeros or copies of its sign."""
    shift = next((index for index, bit in enumerate(result) if bit), 0)
    origin = machine.algebra.origin(result[shift])
    if origin is None or origin[0][0] != "memory":
        return None
    (_, (pointer, offset)), index = origin
    start, end = 8 * offset + index, shift
    while end < len(result) and result[end] == _bit_on_entry(machine, pointer, start + end - shift):
        end += 1
    filled = end
    while filled < len(result) and result[filled] == result[end - 1]:
        filled += 1
    signed = filled > end
    if (
        any(result[filled:])
        or (signed and filled not in _TYPE_WIDTHS)
        or pointer not in ARGUMENTS
        or start < 0
    ):
        return None
    if shift and end in _TYPE_WIDTHS[:2] and shift != start % end:
        return None  # the shift may have pushed some of the field out
    return AccessedBits(pointer, start, end - shift, signed, shift)


def _stored_bits(machine: SymbolicCpu, effect: Effect) -> AccessedBits | None:
    """The change as one run of memory that takes consecutive bits of one argument."""
    pointers = {pointer for pointer, _ in effect.changed}
    if len(pointers) > 1:
        return None
    (pointer,) = pointers
    changed = {
        8 * offset + index: bit
        for (_, offset), byte in effect.changed.items()
        for index, bit in enumerate(byte)
        if bit != _bit_on_entry(machine, pointer, 8 * offset + index)
    }
    start = min(changed, default=-1)
    origin = _argument_bit(machine, changed[start]) if start >= 0 else None
    if origin is None or origin[0] == pointer:
        return None
    argument, shift = origin
    if shift is None:
        return AccessedBits(pointer, start, 1) if len(changed) == 1 else None
    value = machine.on_entry(argument)[shift:]
    width = 0
    while width < len(value) and changed.get(start + width) == value[width]:
        width += 1
    if shift + width in _TYPE_WIDTHS:  # a narrow signed argument fills the rest of the field with its sign
        sign = value[width - 1]
        while changed.get(start + width) == sign:
            width += 1
    # Code that trusts its caller clears the field, then ORs in the whole value: that spills, harmlessly.
    either = machine.algebra.either
    for position, bit in changed.items():
        index = position - start
        spill = (
            either(_bit_on_entry(machine, pointer, position), value[index]) if index < len(value) else None
        )
        if index >= width and bit != spill:
            return None
    return AccessedBits(pointer, start, width, shift=shift)


def _argument_bit(machine: SymbolicCpu, bit: int) -> tuple[str, int | None] | None:
    """The argument that `bit` comes from, and its index there: None for "the argument is not zero"."""
    origin = machine.algebra.origin(bit)
    if origin is None:
        return None
    (kind, detail), index = origin
    if kind == "register" and detail in ARGUMENTS:
        return detail, index
    if kind == "any" and len(detail) in _TYPE_WIDTHS:
        first = _argument_bit(machine, min(detail))
        if first and detail == frozenset(machine.on_entry(first[0])[: len(detail)]):
            return first[0], None
    return None


def _bit_on_entry(machine: SymbolicCpu, pointer: str, position: int) -> int:
    return machine.byte_on_entry((pointer, position // 8))[position % 8]
