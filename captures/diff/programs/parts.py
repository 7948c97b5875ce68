"""What is compared in a task: each field, each register's unnamed bits, and the slots that packets name."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from decoders import limits
from decoders.errors import LimitError
from decoders.fields.aliases import common_name, common_number, field_by_common_name
from decoders.fields.field import Field, Register, RegisterKey, Space
from decoders.fields.values import format_value, meaning_of
from decoders.meaning.liveness import Liveness, Role, Significance, role_of
from decoders.program import Program
from decoders.tasks.chain import Flags, Task, Words

Numbers = NDArray[np.int64]
NOT_WRITTEN = -1

# H13 names each stream's slot in the header. Later chips name it in the packet that writes the stream's base.
STREAM_SLOTS = {
    "Header.RBase0": "TileDMASrc.BaseAddr.Addr",
    "Header.RBase1": "TileDMASrc.Src2BaseAddr.Addr",
    "Header.WBase": "TileDMADst.BaseAddr.Addr",
}
_KERNEL_SLOT = {"Header.KBase0": "KernelDMASrc.KernelBaseAddrLo.AddrLo"}
_SLOT_OF_BASE = {base: slot for slot, base in (STREAM_SLOTS | _KERNEL_SLOT).items()}
_PACKET_SLOT_ROLE = Role(Significance.LAYOUT, 0)
_UNNAMED_ROLE = Role(Significance.UNKNOWN, 100)


@dataclass(frozen=True)
class RegisterPart:
    """A field; or with no field, a register's unnamed bits; or the slot that the register's packet names."""

    register: Register
    field: Field | None = None
    is_packet_slot: bool = False

    @cached_property
    def name(self) -> str:
        if self.field is not None:
            return self.field.full_name
        if self.is_packet_slot:
            return f"{self.register.full_name} (slot)"
        return self.register.full_name + (" (unnamed bits)" if self.register.fields else "")

    @cached_property
    def common_name(self) -> str:
        """Equal for parts of different generations that mean the same."""
        if self.field is not None:
            return common_name(self.field)
        if self.is_packet_slot:
            bases = (_SLOT_OF_BASE.get(common_name(field)) for field in self.register.fields)
            return next(filter(None, bases), self.name)
        return f"{self.name} {self.mask:#x}"

    @property
    def key(self) -> RegisterKey:
        return self.register.key

    @property
    def mask(self) -> int:
        return self.register.unknown_mask if self.field is None else self.field.mask

    @property
    def is_unnamed(self) -> bool:
        return self.field is None and not self.is_packet_slot

    @property
    def holds_slot(self) -> bool:
        return self.is_packet_slot or self.common_name in STREAM_SLOTS or self.common_name in _KERNEL_SLOT

    @property
    def role(self) -> Role:
        if self.field is not None:
            return role_of(self.field)
        return _PACKET_SLOT_ROLE if self.is_packet_slot else _UNNAMED_ROLE

    def value(self, task: Task) -> int | None:
        if self.is_packet_slot:
            return task.layout.slots.get(self.key.address)
        word = task.word(self.key)
        return None if word is None else (word & self.mask) >> (self.field.lsb if self.field else 0)

    def text(self, raw: int | None) -> str:
        """The meaning beside the raw number."""
        if self.field is not None:
            return format_value(self.field, raw)
        if raw is None:
            return "no slot" if self.is_packet_slot else "not written"
        return str(raw) if self.is_packet_slot else f"{raw:#x}"

    def to_json(self, raw: int | None) -> int | str | None:
        """Unnamed bits are a raw word, so are in hex."""
        return f"{raw:#x}" if self.is_unnamed and raw is not None else raw

    def buffer_text(self, program: Program, slot: int) -> str:
        """For a part that holds a slot: the buffer's name beside its number."""
        return (
            f"{program.slot_name(slot, 'output' if self.common_name == 'Header.WBase' else 'input')} ({slot})"
        )

    def brief(self, raw: int | None) -> str:
        """The meaning alone, where that says it all."""
        meaning = meaning_of(self.field, raw) if self.field and raw is not None else ""
        return meaning if meaning not in ("", "unknown") else self.text(raw)

    def quantities(self, raw: Numbers) -> NDArray[np.float64]:
        """What raw numbers stand for, so that an fp16 can equal an fp32, and lines can equal bytes."""
        if self.field is None:
            return raw.astype(np.float64)
        distinct, places = np.unique(raw, return_inverse=True)
        numbers = [common_number(self.field, max(value, 0)) for value in distinct.tolist()]
        return np.array(numbers, np.float64)[places]


def part_named(program: Program, name: str) -> RegisterPart | None:
    """The built-in field, or the stream's slot, that has this common name."""
    generation, table = program.generation, program.table
    if field := field_by_common_name(name, generation):
        return RegisterPart(table.register(generation, field.register_key), table.field(field.key) or field)
    if base := field_by_common_name((STREAM_SLOTS | _KERNEL_SLOT).get(name, ""), generation):
        return RegisterPart(table.register(generation, base.register_key), is_packet_slot=True)
    return None


class Side:
    """One program of a comparison, as a table of one row a task and one column a register."""

    def __init__(self, program: Program, keys: Sequence[RegisterKey]) -> None:
        if len(program.chain) * len(keys) > limits.MAX_COMPARED_WORDS:
            raise LimitError(
                f"{program.name}: {len(program.chain):,} tasks by {len(keys):,} different registers is past "
                f"the limit of {limits.MAX_COMPARED_WORDS:,} words in a comparison"
            )
        self.program = program
        self.places = {key: place for place, key in enumerate(keys)}
        self.words, self.written = program.chain.matrix(keys)
        self.liveness = Liveness(program.chain, self._register)

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def slot_addresses(self) -> set[int]:
        """The first register of each packet that names a slot. The next is its address's high word."""
        packets = (packet for layout in self.program.chain.layouts for packet in layout.packets)
        return {packet.addresses[0] for packet in packets if packet.slot is not None}

    def column(self, part: RegisterPart) -> Numbers:
        """A part's raw number in every task, or NOT_WRITTEN."""
        chain = self.program.chain
        if part.is_packet_slot:
            slots = [layout.slots.get(part.key.address, NOT_WRITTEN) for layout in chain.layouts]
            return np.array(slots, np.int64)[chain.layout_ids]
        words, written = self._register(part.key)
        values = (words & part.mask) >> (part.field.lsb if part.field else 0)
        return np.where(written, values.astype(np.int64), NOT_WRITTEN)

    def _register(self, key: RegisterKey) -> tuple[Words, Flags]:
        if (place := self.places.get(key)) is None:
            return np.zeros(len(self), np.uint32), np.zeros(len(self), np.bool_)
        return self.words[:, place], self.written[:, place]

    def live(self, part: RegisterPart) -> Flags:
        return self.liveness.live(part.key, part.field)

    def part(self, name: str) -> RegisterPart | None:
        return part_named(self.program, name)

    def live_column(self, name: str) -> Numbers:
        """`column` by common name, with NOT_WRITTEN also where the part is idle."""
        part = self.part(name)
        if part is None:
            return np.full(len(self), NOT_WRITTEN)
        return np.where(self.live(part), self.column(part), NOT_WRITTEN)

    def parts(self, keys: Iterable[RegisterKey], slot_addresses: set[int]) -> list[RegisterPart]:
        found = []
        for key in keys:
            register = self.program.table.register(self.program.generation, key)
            found += [RegisterPart(register, field) for field in register.fields]
            found += [RegisterPart(register)] if register.unknown_mask else []
            if key.space is Space.TASK and key.address in slot_addresses:
                found.append(RegisterPart(register, is_packet_slot=True))
        return found

    def every_part(self) -> dict[str, RegisterPart]:
        """By common name: all that the generation has, and the unnamed registers that this program writes."""
        known = (register.key for register in self.program.table.registers(self.program.generation))
        parts = self.parts(sorted({*known, *self.places}), self.slot_addresses)
        parts += filter(None, map(self.part, STREAM_SLOTS))
        return {part.common_name: part for part in parts}
