"""What a user can name besides fields: a register at any address, and devices that share a map of them."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from decoders import limits
from decoders.errors import LimitError
from decoders.fields.field import Field, FieldError, Register, RegisterKey, Space, check_name
from decoders.generations import H13, generation_named

ADDRESS_END = 1 << 64
PAGE_BYTES = 0x4000
"""The size of a device, unless one is given."""

_INDEX = re.compile(r"\[[0-9,]{1,40}\]$")


@dataclass(frozen=True)
class RegisterName:
    """A name for the register at an address. It may start with a block, as in `pmgr.ANE_SYS`."""

    name: str
    generation: str
    space: Space
    address: int
    meaning: str = ""

    @property
    def key(self) -> RegisterKey:
        return RegisterKey(self.space, self.address)

    def check(self) -> None:
        for part in _INDEX.sub("", self.name).split(".", 1):
            check_name(part, "register")
        if (
            self.generation != generation_named(self.generation).name
            or not -ADDRESS_END >> 16 < self.address < ADDRESS_END
        ):
            raise FieldError(f"{self.name} has no generation such as H13, or no 64-bit address")
        if self.space is Space.HEADER:
            raise FieldError(f"{self.key} is a word of the task's header, which goes by its number")


@dataclass(frozen=True)
class MapField:
    name: str
    lsb: int
    width: int
    type: str = "uint"
    unit: int = 0
    values: tuple[tuple[int, str], ...] = ()
    meaning: str = ""
    evidence: str = "inferred"

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.lsb

    def placed(self, address: int = 0, sources: tuple[str, ...] = ()) -> Field:
        """As a row of the field table. The user's own fields may cover it."""
        return Field(
            H13.name, Space.PHYSICAL, address, "", "", self.name, self.lsb, self.width, self.type, self.unit,
            self.values, self.meaning, self.evidence, sources, new_bits=self.mask,
        )  # fmt: skip


@dataclass(frozen=True)
class MapRegister:
    """A register at an offset from a device's base. With `counts` and `strides` it is an array of them."""

    name: str
    offset: int
    bits: int = 32
    counts: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    meaning: str = ""
    fields: tuple[MapField, ...] = ()
    gaps: tuple[int, ...] = ()  # offsets in an array at which another register is

    @property
    def name_count(self) -> int:
        return math.prod(self.counts) * (1 + len(self.fields))

    def elements(self) -> Iterator[tuple[str, int]]:
        """The index, as in `[2,0]`, and the offset of each register that it stands for."""
        gaps = set(self.gaps)
        for index in itertools.product(*map(range, self.counts)):
            offset = self.offset + sum(map(int.__mul__, index, self.strides))
            if offset not in gaps:
                yield f"[{','.join(map(str, index))}]" if index else "", offset

    def word_offsets(self) -> list[int]:
        return [offset + half for _, offset in self.elements() for half in range(0, self.bits // 8, 4)]

    def words(self) -> list[tuple[str, int, list[MapField]]]:
        """Its name, offset and fields. As in a trace, 64 bits are two words: `NAME` and `NAME_HI`."""
        low, high = [], []
        for field in sorted(self.fields, key=lambda field: field.lsb):
            if field.lsb + field.width <= 32:
                low.append(field)
            elif field.lsb >= 32:
                high.append(replace(field, lsb=field.lsb - 32))
            else:
                part, below = replace(field, type="uint", unit=0, values=()), 32 - field.lsb
                low.append(replace(part, name=f"{field.name}_LO", width=below))
                high.append(replace(part, name=f"{field.name}_HI", lsb=0, width=field.width - below))
        return [(self.name, 0, low), (f"{self.name}_HI", 4, high)][: 2 if self.bits == 64 else 1]

    def check(self) -> None:
        check_name(self.name if self.counts else _INDEX.sub("", self.name), "register")
        if self.bits not in (8, 16, 32, 64):
            raise FieldError(f"{self.name}: a register has 8, 16, 32 or 64 bits")
        if len(self.counts) != len(self.strides) or min((1, *self.counts, *self.strides)) < 1:
            raise FieldError(f"{self.name}: an array needs a count and a stride above 0 for each index")
        if self.name_count > limits.MAX_DEVICE_NAMES:
            raise LimitError(f"{self.name} is past the limit of {limits.MAX_DEVICE_NAMES:,} names")
        for index, field in enumerate(self.fields):
            self.check_field(field, self.fields[:index])

    def check_field(self, field: MapField, others: tuple[MapField, ...]) -> None:
        check_name(field.name, "field")
        if not 0 <= field.lsb < field.lsb + field.width <= self.bits:
            raise FieldError(f"{self.name}.{field.name} does not fit {self.bits} bits")
        if overlapped := [other.name for other in others if other.mask & field.mask]:
            raise FieldError(f"{self.name}.{field.name} overlaps {', '.join(overlapped)}")
        if any(other.name.casefold() == field.name.casefold() for other in others):
            raise FieldError(f"{self.name} has two fields called {field.name}")
        for _, _, parts in replace(self, fields=(field,)).words():
            for part in parts:
                placed = replace(part.placed(), register=self.name)
                placed.check_bits()
                placed.check_description()


@dataclass(frozen=True)
class Instance:
    name: str
    base: int


@dataclass(frozen=True)
class MappedDevice:
    """A map of registers, and each place where it is found.

    Whatever the user names within `size` bytes of one instance's base is named in the others too.
    """

    instances: tuple[Instance, ...]
    size: int = PAGE_BYTES
    sources: tuple[str, ...] = ()
    registers: tuple[MapRegister, ...] = ()

    @property
    def name(self) -> str:
        return ", ".join(instance.name for instance in self.instances)

    @property
    def name_count(self) -> int:
        return len(self.instances) * (1 + sum(register.name_count for register in self.registers))

    def addresses(self) -> list[int]:
        """Of every register of the map, in every instance."""
        offsets = [offset for register in self.registers for offset in register.word_offsets()]
        return [instance.base + offset for instance in self.instances for offset in offsets]

    def placed_registers(self) -> Iterator[Register]:
        for instance, register in itertools.product(self.instances, self.registers):
            words = register.words()
            for (index, offset), (name, half, fields) in itertools.product(register.elements(), words):
                key = RegisterKey(Space.PHYSICAL, instance.base + offset + half)
                word = Register(H13.name, key, instance.name, name + index, meaning=register.meaning)
                # A field of the upper word also answers to the name of the whole register.
                whole = (
                    replace(word, former_names=(f"{instance.name}.{register.name}{index}",)) if half else word
                )
                placed = (whole.adopt(field.placed(key.address, self.sources)) for field in fields)
                yield replace(word, fields=tuple(placed))

    def check(self) -> None:
        if not self.instances:
            raise FieldError("a device needs a name and a base")
        for instance in self.instances:
            check_name(instance.name.replace("-", "_"), "device")
            if not 0 <= instance.base < instance.base + self.size <= ADDRESS_END:
                raise FieldError(f"{instance.name} would be empty, or lie outside the 64-bit addresses")
        for register in self.registers:
            register.check()
        if self.name_count > limits.MAX_DEVICE_NAMES:
            raise LimitError(f"{self.name} is past the limit of {limits.MAX_DEVICE_NAMES:,} names")
        names = [name.casefold() for register in self.registers for name, _, _ in register.words()]
        if len(set(names)) < len(names):
            raise FieldError(f"two registers of {self.name} have the same name")
        if any(not 0 <= at < self.size for register in self.registers for at in register.word_offsets()):
            raise FieldError(f"{self.name} has a register beyond its size of {self.size:#x} bytes")
        addresses = self.addresses()
        if len(set(addresses)) < len(addresses):
            raise FieldError(f"two registers of {self.name} would have the same address")
