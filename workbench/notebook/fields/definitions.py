"""A user's field as the project stores it, and which of several fit one field table."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from msgspec import Meta

from decoders.fields.field import Field, FieldError, Space
from decoders.fields.table import FieldTable, builtin_table
from workbench.notebook.entries.anchors import Address, Bits, Count, GenerationName

EVIDENCE = ("inferred", "model", "compiler", "hardware")
"""Weakest first. `model` means seen on the software model, which says nothing about silicon."""

_NAME = re.compile(r"[^\W\d]\w{0,63}")
Line = Annotated[str, Meta(max_length=4096)]


@dataclass(frozen=True)
class Definition:
    """`corrects` is the lsb and width of the built-in field, in the same register, that this replaces."""

    name: Line
    generation: GenerationName
    space: Space
    address: Address
    lsb: Bits
    width: Bits
    type: Line = "uint"
    unit: Count = 0
    values: tuple[tuple[Count, Line], ...] = ()
    meaning: Line = ""
    evidence: Line = "inferred"
    sources: tuple[Line, ...] = ()
    corrects: tuple[Bits, Bits] | None = None

    @classmethod
    def of(cls, field: Field) -> Definition:
        corrects = (field.original.lsb, field.original.width) if field.original else None
        return cls(
            field.name, *field.key, field.type, field.unit, field.values, field.meaning, field.evidence,
            field.sources, corrects,
        )  # fmt: skip

    def field(self) -> Field:
        """The row of the field table. Whether its bits are free is for the table to say."""
        field = Field(
            self.generation, self.space, self.address, "", "", self.name, self.lsb, self.width, self.type,
            self.unit, self.values, self.meaning, self.evidence, self.sources,
        )  # fmt: skip
        register = builtin_table().register(self.generation, field.register_key)
        built_in = (*register.fields, *register.hidden)
        original = next((f for f in built_in if (f.lsb, f.width) == self.corrects), None)
        conflict = original.conflict if original else ""
        return register.adopt(replace(field, conflict=conflict, original=original))

    def check(self) -> None:
        """Raise FieldError for what no table could take."""
        field = self.field()
        built_in_names = [name.rpartition(".")[2] for name in field.original.names] if field.original else []
        if not (_NAME.fullmatch(self.name) or self.name in built_in_names):
            raise FieldError(
                f"{self.name!r} cannot name a field: use up to 64 letters, digits and underscores, "
                "starting with a letter"
            )
        if self.evidence not in EVIDENCE:
            raise FieldError(f"{self.name}: the evidence must be one of {', '.join(EVIDENCE)}")
        if not 0 < self.width <= 32 - self.lsb or self.lsb < 0:
            raise FieldError(f"{self.name}: lsb {self.lsb} and width {self.width} do not fit 32 bits")
        numbers = [field.checked(number) for number, _ in self.values]
        if len(set(numbers)) < len(numbers):
            raise FieldError(f"{self.name}: two of its values have the same number")
        if not all(name.strip() for _, name in self.values):
            raise FieldError(f"{self.name}: one of its values has no name")


def parse_values(text: str) -> tuple[tuple[int, str], ...]:
    """Enum values as typed: `0=add, 1=mul`, or one a line."""
    from decoders.fields.values import parse_integer  # it needs NumPy, and reading fields does not

    values = []
    for pair in re.split(r"\n|[,;](?=\s*\w+\s*=)", text):
        number, _, name = (part.strip() for part in pair.partition("="))
        if (raw := parse_integer(number)) is not None and name:
            values.append((raw, name.rstrip(",;")))
        elif pair.strip():
            raise FieldError(f"an enum value is a number and a name, as in 1=mul; not {pair.strip()!r}")
    return tuple(values)


def fit(fields: Sequence[Field], base: FieldTable) -> tuple[list[Field], list[tuple[Field, str]]]:
    """The fields that `base` can take, in an order that it accepts; and the others, each with the reason.

    Order matters, because one field may use bits that the correction of another has freed.
    """
    try:
        base.with_fields(fields)
        return list(fields), []
    except FieldError:
        pass
    taken: list[Field] = []
    # A field competes within its register. In the header it also competes for names with the other words.
    rivals: dict[object, list[Field]] = defaultdict(list)
    waiting = list(fields)
    while True:
        refused = []
        for field in waiting:
            others = rivals[field.generation, field.space, field.space is Space.HEADER or field.address]
            try:
                base.with_fields([*others, field])
                others.append(field)
                taken.append(field)
            except FieldError as error:
                refused.append((field, str(error)))
        if len(refused) == len(waiting):
            return taken, refused
        waiting = [field for field, _ in refused]
