"""Register fields and registers: where their bits are, what they mean and how well that is known."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from dataclasses import field as member
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from decoders.errors import WorkbenchError

WORD_MASK = 0xFFFF_FFFF
FIELD_TYPES = ("uint", "int", "bool", "enum", "address", "raw", "fp16", "fp19", "fp32")
EVIDENCE = ("inferred", "model", "compiler", "hardware")
"""Weakest first. `model` means seen on the software model, which says nothing about silicon."""

_FLOAT_WIDTHS = {"fp16": (16,), "fp19": (19, 32), "fp32": (32,)}
_NAME = re.compile(r"[^\W\d]\w{0,63}")


class FieldError(WorkbenchError):
    """A name that is unknown or ambiguous, a value that does not fit, or fields that overlap."""


class Space(StrEnum):
    HEADER = "header"  # by byte offset in a task's header
    TASK = "task"  # by the byte address that packets write
    MMIO = "mmio"  # by byte offset from the ANE's base; the power words lie below it
    PHYSICAL = "physical"  # any other device's registers, by the address that a log gives


class RegisterKey(NamedTuple):
    """A 32-bit word's place. It prints as commands take it: `header[8]` or `0x08800`."""

    space: Space
    address: int

    def __str__(self) -> str:
        if self.space is Space.HEADER:
            return f"header[{self.address // 4}]"
        return f"{self.address:#07x}"

    @classmethod
    def parse(cls, text: str, space: Space = Space.TASK) -> RegisterKey | None:
        """Read `header[8]`, or an address in `space`. None if the text is neither."""
        if match := re.fullmatch(r"\s*header\[(\d{1,3})\]\s*", text, re.IGNORECASE | re.ASCII):
            return cls(Space.HEADER, 4 * int(match[1]))
        try:
            return cls(space, int(text, 0))
        except ValueError:
            return None


class FieldKey(NamedTuple):
    """A field's identity, which notes store. Names can change; this cannot."""

    generation: str
    space: Space
    address: int
    lsb: int
    width: int


@dataclass(frozen=True)
class Field:
    """One row of the field table."""

    generation: str
    space: Space
    address: int
    block: str
    register: str
    name: str
    lsb: int
    width: int
    type: str = "uint"
    unit: int = 0  # bytes that one count stands for; 0 if the value is no size
    values: tuple[tuple[int, str], ...] = ()
    meaning: str = ""
    evidence: str = "inferred"
    sources: tuple[str, ...] = ()
    conflict: str = ""  # where sources disagree
    original: Field | None = None  # the built-in field that this one renames or corrects
    former_names: tuple[str, ...] = member(default=(), compare=False)  # full names that it still answers to
    new_bits: int = member(default=0, compare=False)  # its bits that no release has named, as a mask

    @cached_property
    def full_name(self) -> str:
        if self.space is Space.HEADER:
            return f"Header.{self.name}"
        return ".".join(filter(None, (self.block, self.register, self.name)))

    @property
    def names(self) -> tuple[str, ...]:
        """Every full name that it answers to."""
        return (self.full_name, *self.former_names, *(self.original.names if self.original else ()))

    @property
    def first_name(self) -> str:
        """The full name that it was released or defined under. Empty if a table has gained it since."""
        return "" if self.new_bits == self.mask else (*self.former_names, self.full_name)[0]

    @property
    def key(self) -> FieldKey:
        return FieldKey(self.generation, self.space, self.address, self.lsb, self.width)

    @cached_property
    def register_key(self) -> RegisterKey:
        return RegisterKey(self.space, self.address)

    @cached_property
    def max_value(self) -> int:
        return (1 << self.width) - 1

    @property
    def mask(self) -> int:
        return self.max_value << self.lsb

    def extract(self, word: int) -> int:
        return (word >> self.lsb) & self.max_value

    def insert(self, word: int, value: int) -> int:
        """`word` with this field set to `value`; every other bit is kept."""
        return word & ~self.mask | self.checked(value) << self.lsb

    def checked(self, value: int) -> int:
        if not 0 <= value <= self.max_value:
            raise FieldError(
                f"{value} does not fit {self.full_name}: its {self.width}-bit range is 0 to {self.max_value}"
            )
        return value

    def check_bits(self) -> None:
        if self.lsb < 0 or self.width < 1 or self.lsb + self.width > 32:
            raise FieldError(f"{self.full_name}: lsb {self.lsb} and width {self.width} do not fit 32 bits")
        if self.type not in FIELD_TYPES:
            raise FieldError(f"{self.full_name}: the type must be one of {', '.join(FIELD_TYPES)}")
        if self.width not in _FLOAT_WIDTHS.get(self.type, (self.width,)):
            raise FieldError(f"{self.full_name}: {self.width} bits cannot hold an {self.type}")

    def check_description(self) -> None:
        if self.evidence not in EVIDENCE:
            raise FieldError(f"{self.name}: the evidence must be one of {', '.join(EVIDENCE)}")
        numbers = [self.checked(number) for number, _ in self.values]
        if len(set(numbers)) < len(numbers):
            raise FieldError(f"{self.name}: two of its values have the same number")
        if not all(name.strip() for _, name in self.values):
            raise FieldError(f"{self.name}: one of its values has no name")


@dataclass(frozen=True)
class Register:
    """A 32-bit word and its fields, lowest bit first. An unnamed one goes by its address."""

    generation: str
    key: RegisterKey
    block: str  # empty outside every known block
    name: str
    fields: tuple[Field, ...] = ()
    hidden: tuple[Field, ...] = ()  # built-in fields whose bits others now show; they answer to their names
    former_names: tuple[str, ...] = ()
    meaning: str = ""

    @property
    def full_name(self) -> str:
        if self.key.space is Space.HEADER or not self.block:
            return self.name
        return f"{self.block}.{self.name}"

    @property
    def names(self) -> tuple[str, ...]:
        """Every full name that it answers to."""
        return (self.full_name, *self.former_names)

    @property
    def first_name(self) -> str:
        return (*self.former_names, self.full_name)[0]

    @property
    def is_named(self) -> bool:
        return self.name != str(self.key)

    @property
    def answering_fields(self) -> tuple[Field, ...]:
        """The fields that a name can mean: those shown, and hidden ones that they are no namesakes of."""
        by_name: dict[str, Field] = {}
        for field in (*self.fields, *self.hidden):
            by_name.setdefault(field.name.casefold(), field)
        return tuple(by_name.values()) if self.hidden else self.fields

    def adopt(self, field: Field) -> Field:
        """Someone's field, named after this register as it is called now and as it was."""
        former = () if self.key.space is Space.HEADER else self.former_names
        return replace(
            field,
            address=self.key.address,
            block=self.block,
            register=self.name,
            former_names=tuple(f"{name}.{field.name}" for name in former),
        )

    @cached_property
    def unknown_mask(self) -> int:
        """The bits that no field claims."""
        return WORD_MASK & ~sum(field.mask for field in self.fields)

    def field_at(self, bit: int) -> Field | None:
        return next((field for field in self.fields if field.mask >> bit & 1), None)


def folded(name: str) -> str:
    """A name as it is compared."""
    return name.replace(" ", "").replace("-", "_").casefold()


def check_name(name: str, what: str) -> None:
    if not _NAME.fullmatch(name):
        raise FieldError(
            f"{name[:80]!r} cannot name a {what}: use up to 64 letters, digits and underscores, "
            "starting with a letter"
        )
