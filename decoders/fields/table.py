"""The field table: every generation's fields, looked up by place or by name."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import TypeVar

from decoders.fields.additions import Addition, Devices, Draft, check_place
from decoders.fields.built_in import built_in_registers
from decoders.fields.devices import MappedDevice, RegisterName
from decoders.fields.field import Field, FieldError, FieldKey, Register, RegisterKey, Space, folded
from decoders.generations import H13

PROGRAM_SPACES = (Space.HEADER, Space.TASK)
TRACE_SPACES = (Space.TASK, Space.MMIO, Space.PHYSICAL)
_Named = TypeVar("_Named", Field, Register)
_Added = TypeVar("_Added", MappedDevice, RegisterName, Field)


class FieldTable:
    """The built-in fields, plus what a user or a plugin added. It never changes once made.

    Of additions that clash, the earlier is used, and `refused` has the reason by the other's position.
    A generation's rows are read when first asked for. MMIO and physical registers belong to H13.
    """

    def __init__(self, added: Iterable[Addition] = ()) -> None:
        self.devices = Devices()
        self.refused: dict[int, str] = {}
        self._drafts: dict[tuple[str, bool], Draft] = {}
        self._tails: dict[tuple[str, bool, bool], dict[str, list[Field | Register]]] = {}
        offered = list(enumerate(added))
        self._take([(at, item) for at, item in offered if isinstance(item, MappedDevice)], self.devices.add)
        self._take(
            [(at, item) for at, item in offered if isinstance(item, RegisterName)],
            lambda naming: self._draft(naming.generation, naming.space).name(naming),
        )
        self._take(
            [(at, item) for at, item in offered if isinstance(item, Field)],
            lambda field: self._draft(field.generation, field.space).add(field),
        )
        self.additions = tuple(item for at, item in offered if at not in self.refused)
        self.added = tuple(item for item in self.additions if isinstance(item, Field))

    def with_fields(self, fields: Iterable[Addition]) -> FieldTable:
        """A table with `fields` added. One with an `original` takes that built-in field's place.

        Raises FieldError for bits that are taken or a name that is in use.
        """
        table = FieldTable((*self.additions, *fields))
        if table.refused:
            raise FieldError(table.refused[min(table.refused)])
        return table

    def check_free(self, field: Field) -> None:
        """A new field may not take the bits of a device's field, as a correction of that field may."""
        register = self.register(field.generation, field.register_key)
        overlapped = [other.full_name for other in register.fields if other.mask & field.mask]
        if overlapped and field.space is Space.PHYSICAL:
            raise FieldError(f"{register.adopt(field).full_name} would overlap {', '.join(overlapped)}")

    def registers(self, generation: str, spaces: Collection[Space] = PROGRAM_SPACES) -> list[Register]:
        """Every register that has a name or a field, in table order."""
        drafts = (self._draft(generation, part) for part in _parts(spaces))
        return [r for draft in drafts for r in draft.registers.values() if r.key.space in spaces]

    def fields(self, generation: str, spaces: Collection[Space] = PROGRAM_SPACES) -> list[Field]:
        return [field for register in self.registers(generation, spaces) for field in register.fields]

    def register(self, generation: str, key: RegisterKey) -> Register:
        """The register at `key`. One that the table lacks comes back with no fields, named by address."""
        known = self._draft(generation, key.space).registers.get(key)
        return known or self.devices.unnamed_register(generation, key)

    def has_register(self, generation: str, key: RegisterKey) -> bool:
        """Whether it has a name or a field."""
        return key in self._draft(generation, key.space).registers

    def field(self, key: FieldKey) -> Field | None:
        """The field with this identity, or the correction that has taken its place."""
        register = self.register(key.generation, RegisterKey(key.space, key.address))
        for field in (*register.fields, *register.hidden):
            if field.key == key or (field.original and field.original.key == key):
                return field
        return None

    def own_field(self, field: Field) -> Field | None:
        """The added field that this one is, or that it is a copy of in another instance of a device."""
        keys = [field.key._replace(address=key.address) for key in self.devices.copies(field.register_key)]
        return next((own for own in self.added if own.key in keys), None)

    def own_name(self, register: Register) -> RegisterName | None:
        """The added name that a register has, likewise."""
        keys = self.devices.copies(register.key)
        names = (item for item in self.additions if isinstance(item, RegisterName))
        return next((own for own in names if own.generation == register.generation and own.key in keys), None)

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
            check_place(generation, key)
            return self.register(generation, key)
        matches = self.matching_registers(name, generation, spaces)
        return _only(matches, "register", name, generation, lambda: self.registers(generation, spaces))

    def matching_fields(
        self, name: str, generation: str = "H13", spaces: Collection[Space] = PROGRAM_SPACES
    ) -> list[Field]:
        """Every field that `name` could mean. A renamed field still answers to its old names."""
        found = self._matching(name, generation, spaces, fields=True)
        return [field for field in found if isinstance(field, Field) and field.space in spaces]

    def matching_registers(
        self, name: str, generation: str = "H13", spaces: Collection[Space] = PROGRAM_SPACES
    ) -> list[Register]:
        found = self._matching(name, generation, spaces, fields=False)
        return [r for r in found if isinstance(r, Register) and r.key.space in spaces]

    def _take(self, waiting: list[tuple[int, _Added]], add: Callable[[_Added], None]) -> None:
        """Those refused are tried again, because a field may use bits that a later correction frees."""
        while True:
            for position, item in waiting:
                try:
                    add(item)
                    self.refused.pop(position, None)
                except FieldError as error:
                    self.refused[position] = str(error)
            if all(position in self.refused for position, _ in waiting):
                return
            waiting = [(position, item) for position, item in waiting if position in self.refused]

    def _draft(self, generation: str, space: Space) -> Draft:
        """Devices' registers are kept apart, so that reading a program does not pay for large maps."""
        physical = space is Space.PHYSICAL
        if (generation, physical) not in self._drafts:
            if physical:
                devices = self.devices.all if generation == H13.name else []
                registers = {r.key: r for device in devices for r in device.placed_registers()}
            else:
                registers = dict(built_in_registers(generation))
            self._drafts[generation, physical] = Draft(generation, registers, self.devices)
        return self._drafts[generation, physical]

    def _matching(
        self, name: str, generation: str, spaces: Collection[Space], *, fields: bool
    ) -> list[Field | Register]:
        indexes = (self._tail_index(generation, part, fields) for part in _parts(spaces))
        return [item for index in indexes for item in index.get(folded(name), ())]

    def _tail_index(self, generation: str, space: Space, fields: bool) -> dict[str, list[Field | Register]]:
        which = generation, space is Space.PHYSICAL, fields
        if which not in self._tails:
            index = defaultdict(list)
            for register in self._draft(generation, space).registers.values():
                for item in register.answering_fields if fields else (register,):
                    for tail in {tail for name in item.names for tail in _tails(name)}:
                        index[tail].append(item)
            self._tails[which] = dict(index)
        return self._tails[which]


@cache
def builtin_table() -> FieldTable:
    """The table with nothing added. Code that knows what a field does looks it up here."""
    return FieldTable()


def _parts(spaces: Collection[Space]) -> tuple[Space, ...]:
    """A space from each of the drafts that these spaces are kept in."""
    return (Space.TASK, Space.PHYSICAL) if Space.PHYSICAL in spaces else (Space.TASK,)


def _tails(full_name: str) -> list[str]:
    parts = folded(full_name).split(".")
    return [".".join(parts[start:]) for start in range(len(parts))]


def _only(
    matches: list[_Named], what: str, name: str, generation: str, everything: Callable[[], list[_Named]]
) -> _Named:
    wanted = folded(name)
    likeliest = [item for item in matches if wanted in map(folded, item.names)] or matches
    # A name that once meant one thing does not become ambiguous when a later table has a namesake.
    for chosen in (likeliest, [item for item in likeliest if wanted in _tails(item.first_name)]):
        if len(chosen) == 1:
            return chosen[0]
    if matches:
        names = ", ".join(item.full_name for item in matches[:6]) + (", …" if len(matches) > 6 else "")
        raise FieldError(f"{name!r} is ambiguous: it could be {names}")
    known = {tail: item.full_name for item in everything() for tail in _tails(item.full_name)}
    close = dict.fromkeys(known[tail] for tail in difflib.get_close_matches(wanted[:80], known))
    hint = f"; did you mean {' or '.join(close)}?" if close else ""
    raise FieldError(f"{generation} has no {what} called {name!r}{hint}")
