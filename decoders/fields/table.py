"""The field table: every generation's fields, looked up by place or by name."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

from decoders.fields.built_in import built_in_registers, unnamed_register
from decoders.fields.field import FIELD_TYPES, Field, FieldError, FieldKey, Register, RegisterKey, Space
from decoders.generations import generation_named

PROGRAM_SPACES = (Space.HEADER, Space.TASK)
_FLOAT_WIDTHS = {"fp16": (16,), "fp19": (19, 32), "fp32": (32,)}
_Named = TypeVar("_Named", Field, Register)


class FieldTable:
    """The built-in fields, plus any that a user or a plugin added. It never changes once made.

    A generation's rows are read when first asked for. MMIO registers belong to H13.
    """

    def __init__(self, added: Sequence[Field] = ()) -> None:
        self.added = tuple(added)
        self._by_generation: dict[str, dict[RegisterKey, Register]] = {}
        self._tails: dict[tuple[str, bool], dict[str, list[Field | Register]]] = {}

    def with_fields(self, fields: Iterable[Field]) -> FieldTable:
        """A table with `fields` added. One with an `original` takes that built-in field's place.

        Raises FieldError for bits that are taken or a name that is in use.
        """
        table = FieldTable((*self.added, *fields))
        for generation in {field.generation for field in table.added}:
            table._registers(generation)
        return table

    def registers(self, generation: str, spaces: Collection[Space] = PROGRAM_SPACES) -> list[Register]:
        """Every register that has a field, in table order."""
        return [r for r in self._registers(generation).values() if r.key.space in spaces]

    def fields(self, generation: str, spaces: Collection[Space] = PROGRAM_SPACES) -> list[Field]:
        return [field for register in self.registers(generation, spaces) for field in register.fields]

    def register(self, generation: str, key: RegisterKey) -> Register:
        """The register at `key`. One that the table lacks comes back with no fields, named by address."""
        return self._registers(generation).get(key) or unnamed_register(generation, key)

    def field(self, key: FieldKey) -> Field | None:
        """The field with this identity, or the correction that has taken its place."""
        register = self.register(key.generation, RegisterKey(key.space, key.address))
        for field in (*register.fields, *register.hidden):
            if field.key == key or (field.original and field.original.key == key):
                return field
        return None

    def find(self, name: str, generation: str = "H13", spaces: Collection[Space] = PROGRAM_SPACES) -> Field:
        """The field called `name`: any unambiguous tail of `Block.Register.Field`, in any case."""
        matches = self.matching_fields(name, generation, spaces)
        return _only(matches, "field", name, generation, lambda: self.fields(generation, spaces))

    def find_register(
        self, name: str, generation: str = "H13", spaces: Collection[Space] = PROGRAM_SPACES
    ) -> Register:
        """The register called `name`: an address, `header[N]`, or an unambiguous tail of its name."""
        key = RegisterKey.parse(name, Space.TASK if Space.TASK in spaces else next(iter(spaces)))
        if key is not None:
            _check_place(generation, key)
            return self.register(generation, key)
        matches = self.matching_registers(name, generation, spaces)
        return _only(matches, "register", name, generation, lambda: self.registers(generation, spaces))

    def matching_fields(
        self, name: str, generation: str = "H13", spaces: Collection[Space] = PROGRAM_SPACES
    ) -> list[Field]:
        """Every field that `name` could mean. A renamed field still answers to its old names."""
        found = self._tail_index(generation, fields=True).get(_fold(name), [])
        return [field for field in found if isinstance(field, Field) and field.space in spaces]

    def matching_registers(
        self, name: str, generation: str = "H13", spaces: Collection[Space] = PROGRAM_SPACES
    ) -> list[Register]:
        found = self._tail_index(generation, fields=False).get(_fold(name), [])
        return [r for r in found if isinstance(r, Register) and r.key.space in spaces]

    def _registers(self, generation: str) -> dict[RegisterKey, Register]:
        if generation not in self._by_generation:
            registers = dict(built_in_registers(generation))
            for field in self.added:
                if field.generation == generation:
                    registers[field.register_key] = _with_field(registers, field)
            self._by_generation[generation] = registers
        return self._by_generation[generation]

    def _tail_index(self, generation: str, *, fields: bool) -> dict[str, list[Field | Register]]:
        if (generation, fields) not in self._tails:
            index = defaultdict(list)
            for register in self.registers(generation, tuple(Space)):
                for item in register.answering_fields if fields else (register,):
                    for tail in {tail for name in item.names for tail in _tails(name)}:
                        index[tail].append(item)
            self._tails[generation, fields] = dict(index)
        return self._tails[generation, fields]


@cache
def builtin_table() -> FieldTable:
    """The table with nothing added. Code that knows what a field does looks it up here."""
    return FieldTable()


def _fold(name: str) -> str:
    return name.replace(" ", "").casefold()


def _tails(full_name: str) -> list[str]:
    parts = _fold(full_name).split(".")
    return [".".join(parts[start:]) for start in range(len(parts))]


def _has_long_been(item: Field | Register, name: str) -> bool:
    """Whether `name` is the user's or a released name for it, and not one that the tables have gained."""
    if isinstance(item, Field) and item.new_bits == item.mask:
        return False
    return _fold(name) in _tails((item.former_names or (item.full_name,))[0])


def _only(
    matches: list[_Named], what: str, name: str, generation: str, everything: Callable[[], list[_Named]]
) -> _Named:
    exact = [item for item in matches if _fold(name) in map(_fold, item.names)]
    # A name that once meant one thing does not become ambiguous when a later table has a namesake.
    for chosen in (exact or matches, [item for item in exact or matches if _has_long_been(item, name)]):
        if len(chosen) == 1:
            return chosen[0]
    if matches:
        names = ", ".join(item.full_name for item in matches[:6]) + (", …" if len(matches) > 6 else "")
        raise FieldError(f"{name!r} is ambiguous: it could be {names}")
    known = {tail: item.full_name for item in everything() for tail in _tails(item.full_name)}
    close = dict.fromkeys(known[tail] for tail in difflib.get_close_matches(_fold(name)[:80], known))
    hint = f"; did you mean {' or '.join(close)}?" if close else ""
    raise FieldError(f"{generation} has no {what} called {name!r}{hint}")


def _check_place(generation: str, key: RegisterKey) -> None:
    chip = generation_named(generation)
    end = {Space.HEADER: 4 * (chip.header_words + 1), Space.TASK: chip.address_limit}.get(key.space)
    if key.address % 4:
        raise FieldError(f"{key.address:#x} is not a register address: it is not a multiple of 4")
    if not (0 <= key.address < end if end else abs(key.address) < 1 << 48):
        raise FieldError(f"{key} is outside the {key.space} registers of {generation}")


def _with_field(registers: dict[RegisterKey, Register], field: Field) -> Register:
    """The register of `field` with it added. The field takes its block and register names from there."""
    _check_place(field.generation, field.register_key)
    register = registers.get(field.register_key) or unnamed_register(field.generation, field.register_key)
    field = register.adopt(field)
    if field.lsb < 0 or field.width < 1 or field.lsb + field.width > 32:
        raise FieldError(f"{field.full_name}: lsb {field.lsb} and width {field.width} do not fit 32 bits")
    if field.type not in FIELD_TYPES:
        raise FieldError(f"{field.full_name}: the type must be one of {', '.join(FIELD_TYPES)}")
    if field.width not in _FLOAT_WIDTHS.get(field.type, (field.width,)):
        raise FieldError(f"{field.full_name}: {field.width} bits cannot hold an {field.type}")
    others = [other for other in register.fields if not (field.original and other.key == field.original.key)]
    # Someone may have named bits before we did. Their field stays, and ours is hidden behind it.
    freed = sum(other.mask for other in register.hidden if other == field.original)
    if overlapped := [o.full_name for o in others if o.mask & field.mask & ~(o.new_bits | freed)]:
        raise FieldError(f"{field.full_name} would overlap {', '.join(overlapped)}")
    namesakes = list(others)
    if field.space is Space.HEADER:  # header fields are named without their word
        words = (r for r in registers.values() if r.key.space is Space.HEADER and r.key != register.key)
        namesakes += [other for word in words for other in word.fields]
    namesakes = [other for other in namesakes if _fold(other.name) == _fold(field.name)]
    if any(_has_long_been(other, other.name) for other in namesakes):
        raise FieldError(f"there is already a field called {field.full_name}")
    covered = [other for other in others if other.mask & field.mask or other in namesakes]
    shown = sorted((field, *(other for other in others if other not in covered)), key=lambda f: f.lsb)
    hidden = (other for other in (*register.hidden, *covered) if other != field.original)
    return replace(register, fields=tuple(shown), hidden=tuple(hidden))
