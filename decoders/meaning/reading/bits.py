"""Reads a task's fields, and keeps account of the bits that have been read.

A set of a task's bits is one integer, in which bit 32 * n + b stands for bit b of word n.
"""

import math
import struct
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

from decoders.fields.aliases import field_by_common_name
from decoders.fields.field import WORD_MASK, Field, RegisterKey
from decoders.fields.table import builtin_table
from decoders.meaning.description import Remark
from decoders.meaning.harmless import Excuse, always_harmless, excused_bits
from decoders.meaning.reading.defaults import known_default
from decoders.meaning.registers import name_in
from decoders.tasks.chain import Task
from decoders.tasks.layout import Layout
from decoders.weights.numerics import INFINITY

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
_MOST_LEFT_OVER = 8  # doubts about bits that nothing read; more would say nothing new


class _Memo(dict[_Key, _Value]):
    def __init__(self, make: Callable[[_Key], _Value]) -> None:
        self._make = make

    def __missing__(self, key: _Key) -> _Value:
        self[key] = value = self._make(key)
        return value


class _Cut(NamedTuple):
    """Where a field lies in tasks of one layout."""

    position: int | None  # None if they do not write it, or the generation has no such field
    lsb: int
    max_value: int
    bits: int
    default: int | None
    field: Field | None


class _Form:
    """What is the same for all tasks of one layout, worked out when first needed."""

    def __init__(self, generation: str, layout: Layout) -> None:
        self.generation, self.layout = generation, layout
        self.cuts = _Memo(self._cut)
        self.places: dict[str, tuple[int, int, int, int]] = {}  # written fields, in the form read fastest
        self.excused = _Memo(self._excused)
        self.accountable = sum(
            (WORD_MASK & ~always_harmless(generation, key)) << 32 * position
            for key, position in layout.positions.items()
        )

    def _cut(self, name: str) -> _Cut:
        field = field_by_common_name(name, self.generation)
        if field is None:
            return _Cut(None, 0, 0, 0, 0, None)
        position = self.layout.positions.get(field.register_key)
        bits = 0 if position is None else field.mask << 32 * position
        return _Cut(position, field.lsb, field.max_value, bits, known_default(field), field)

    def _excused(self, excuses: frozenset[Excuse]) -> int:
        masks = _excused_registers(self.generation, excuses)
        return sum(masks[key] << 32 * position for key, position in self.layout.positions.items())


_form = lru_cache(maxsize=1024)(_Form)


@lru_cache(maxsize=1024)
def _excused_registers(generation: str, excuses: frozenset[Excuse]) -> dict[RegisterKey, int]:
    each = [_excused_by(generation, excuse) for excuse in excuses]

    def together(key: RegisterKey) -> int:
        mask = 0
        for masks in each:
            mask |= masks[key]
        return mask

    return _Memo(together)


@cache
def _excused_by(generation: str, excuse: Excuse) -> dict[RegisterKey, int]:
    return _Memo(lambda key: excused_bits(generation, key, excuse))


def harmless_bits(task: Task, generation: str, excuses: frozenset[Excuse]) -> int:
    """The bits of a task that are known not to matter, given its meaning's excuses. Packet headers too."""
    form = _form(generation, task.layout)
    return ((1 << 8 * task.size) - 1) & ~form.accountable | form.excused[excuses]


class TaskBits:
    """Fields go by their common names. One that the generation lacks reads as 0."""

    def __init__(self, task: Task, generation: str) -> None:
        self.task, self.generation = task, generation
        self.doubts: list[Remark] = []
        self._form = _form(generation, task.layout)
        self._cuts, self._words = self._form.cuts, struct.unpack(f"<{task.size // 4}I", task.data)
        self._places, self._used = self._form.places, 0

    def __getitem__(self, name: str) -> int:
        """A field's raw number, which the meaning must now depend on."""
        if place := self._places.get(name):
            position, lsb, max_value, bits = place
            self._used |= bits
            return self._words[position] >> lsb & max_value
        cut = self._cuts[name]
        if cut.position is not None:
            self._places[name] = cut.position, cut.lsb, cut.max_value, cut.bits
            return self[name]
        if cut.default is None:
            self.doubt(name, "a field that is not written, and whose default is unknown")
        return cut.default or 0

    def peek(self, name: str) -> int:
        """A field's raw number, without accounting for it."""
        position, lsb, max_value, _, default, _ = self._cuts[name]
        return default or 0 if position is None else self._words[position] >> lsb & max_value

    def size(self, name: str) -> int:
        """An address or a stride, in bytes."""
        field = self._cuts[name].field
        return self[name] * (field.unit or 1) if field else 0

    def number(self, name: str) -> float:
        """A float field's value as the chip takes it, which has neither NaN nor infinity."""
        field = self._cuts[name].field
        if field is None:
            return 0.0
        value = struct.unpack(
            "<e" if field.width == 16 else "<f", self[name].to_bytes(field.width // 8, "little")
        )[0]
        return value if math.isfinite(value) else -INFINITY if value < 0 else INFINITY

    def field(self, name: str) -> Field | None:
        return self._cuts[name].field

    def word(self, name: str) -> int:
        """The whole register that holds a field, without accounting for it."""
        position = self._cuts[name].position
        return 0 if position is None else self._words[position]

    def slot(self, name: str) -> int | None:
        """From H14 on: the slot that a base address is written relative to."""
        field = self._cuts[name].field
        return self.task.layout.slots.get(field.address) if field else None

    def doubt(self, name: str, what: str) -> None:
        self.doubts.append(Remark(name_in(self.generation, name), what))

    def expect(self, name: str, value: int, what: str) -> bool:
        """Whether a field has the one value that is understood. If not, `what` is doubted."""
        if self[name] == value:
            return True
        self.doubt(name, what)
        return False

    def left_over(self, excuses: frozenset[Excuse]) -> Iterable[Remark]:
        """A doubt for each field or unnamed bit that is set, but was neither read nor is harmless."""
        accountable = self._form.accountable & ~(self._used | self._form.excused[excuses])
        left = int.from_bytes(self.task.data, "little") & accountable
        return self._named(left) if left else ()

    def _named(self, left: int) -> Iterator[Remark]:
        for _ in range(_MOST_LEFT_OVER):
            position, bit = divmod((left & -left).bit_length() - 1, 32)
            key = self.task.layout.key_at(position)
            assert key
            register = builtin_table().register(self.generation, key)
            if field := register.field_at(bit):
                yield Remark(field.full_name, f"the value {field.extract(self._words[position])}")
            else:
                yield Remark(register.full_name, f"bit {bit}, which has no name")
            left &= ~((field.mask if field else 1 << bit) << 32 * position)
            if not left:
                return
