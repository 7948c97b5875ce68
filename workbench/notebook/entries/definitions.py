"""A user's field as the project stores it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from decoders.fields.built_in import beyond_the_ane
from decoders.fields.devices import ADDRESS_END
from decoders.fields.field import Field, FieldError, RegisterKey, Space, check_name
from decoders.fields.table import builtin_table
from workbench.notebook.entries.anchors import Address, Bits
from workbench.notebook.store.cells import Count, GenerationName, Line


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
        key = beyond_the_ane(RegisterKey(self.space, self.address))
        field = Field(
            self.generation, *key, "", "", self.name, self.lsb, self.width, self.type, self.unit, self.values,
            self.meaning, self.evidence, self.sources,
        )  # fmt: skip
        register = builtin_table().register(self.generation, key)
        built_in = (*register.fields, *register.hidden)
        original = next((f for f in built_in if (f.lsb, f.width) == self.corrects), None)
        conflict = original.conflict if original else ""
        return register.adopt(replace(field, conflict=conflict, original=original))

    def check(self) -> None:
        """Raise FieldError for what no table could take."""
        field = self.field()
        if not (field.original and any(name.endswith(f".{self.name}") for name in field.original.names)):
            check_name(self.name, "field")
        if not 0 < self.width <= 32 - self.lsb or self.lsb < 0:
            raise FieldError(f"{self.name}: lsb {self.lsb} and width {self.width} do not fit 32 bits")
        if self.address >= ADDRESS_END:
            raise FieldError(f"{self.name}: {self.address:#x} is no 64-bit address")
        field.check_description()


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
