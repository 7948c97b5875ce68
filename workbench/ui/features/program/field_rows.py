"""The rows of the field tree: what one task holds, block by block."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from decoders.fields.bits import Bits
from decoders.fields.field import WORD_MASK, Field, Register, RegisterKey, Space
from decoders.fields.values import format_value

if TYPE_CHECKING:
    from decoders.fields.table import FieldTable
    from decoders.program import Program
    from decoders.tasks.chain import Task

OUTSIDE_BLOCKS = "Other"


@dataclass(frozen=True)
class FieldRow:
    """A field; or, where `field` is None, the bits of a register that no field claims."""

    register: Register
    field: Field | None

    @property
    def key(self) -> RegisterKey:
        return self.register.key

    @cached_property
    def mask(self) -> int:
        return self.field.mask if self.field else self.register.unknown_mask

    @property
    def bits(self) -> Bits | None:
        return Bits(self.field.lsb, self.field.width) if self.field else None

    @cached_property
    def name(self) -> str:
        """Its name within its block."""
        if self.field is None:
            return f"{self.register.name} (unnamed{'' if self.mask == WORD_MASK else ' bits'})"
        if self.key.space is Space.HEADER:
            return self.field.name
        return f"{self.register.name}.{self.field.name}"

    @cached_property
    def place(self) -> str:
        if self.field is None:
            return str(self.key)
        top = self.field.lsb + self.field.width - 1
        return f"{self.key} {top}:{self.field.lsb}" if self.field.width > 1 else f"{self.key} {top}"

    def value(self, task: Task | None) -> int | None:
        """A field's raw number, or the unclaimed bits in their places. None if it is not written."""
        word = task.word(self.key) if task else None
        if word is None:
            return None
        return self.field.extract(word) if self.field else word & self.mask

    def text(self, task: Task | None) -> str:
        raw = self.value(task)
        if self.field is not None:
            return format_value(self.field, raw)
        return "not written" if raw is None else f"{raw:#010x}"

    def matches(self, words: list[str], task: Task | None) -> bool:
        """Whether each of `words`, in lower case, is in its name, address, meaning or value."""
        text = f"{self._searched} {self.text(task).casefold()}"
        return all(word in text for word in words)

    @cached_property
    def _searched(self) -> str:
        meaning = self.field.meaning if self.field else "unknown"
        return f"{self.register.block}.{self.name} {self.key} {self.key.address:#x} {meaning}".casefold()


def rows_by_block(program: Program, tasks: list[Task]) -> dict[str, list[FieldRow]]:
    """Every field of the table, and the unnamed bits that any of `tasks` sets, by address.

    A register with no name has a row whenever it is written, even with zero.
    """
    table, generation = program.table, program.generation
    registers = {register.key: register for register in table.registers(generation)}
    for task in tasks:
        registers |= {
            key: table.register(generation, key) for key in task.layout.positions.keys() - registers
        }
    blocks: dict[str, list[FieldRow]] = {}
    field_rows = _field_rows(table, generation)
    for key, register in sorted(registers.items()):
        rows = blocks.setdefault(register.block or OUTSIDE_BLOCKS, [])
        rows += field_rows.get(key, ())
        if not register.fields or any((task.word(key) or 0) & register.unknown_mask for task in tasks):
            rows.append(FieldRow(register, None))
    return blocks


@lru_cache(maxsize=4)
def _field_rows(table: FieldTable, generation: str) -> dict[RegisterKey, list[FieldRow]]:
    """Every task has the very same ones, so a view sees at once that its rows have not changed."""
    registers = table.registers(generation)
    return {register.key: [FieldRow(register, field) for field in register.fields] for register in registers}
