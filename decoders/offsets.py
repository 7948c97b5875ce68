"""From a program's tasks and registers to the bytes of its file, and back."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from decoders.fields.bits import Bits
from decoders.fields.field import Field, RegisterKey
from decoders.wording import counted

if TYPE_CHECKING:
    from decoders.program import Program


class Holder(NamedTuple):
    """What some bytes of a file lie in, as exactly as that can be said."""

    task: int | None = None
    register: RegisterKey | None = None
    field: Field | None = None
    bits: Bits | None = None


def task_bytes(program: Program, task: int) -> range:
    start = program.chain_offset + int(program.chain.offsets[task])
    return range(start, start + int(program.chain.sizes[task]))


def register_bytes(program: Program, task: int, key: RegisterKey, bits: Bits | None = None) -> range | None:
    """None if the task does not write the register."""
    if (offset := program.chain[task].word_offset(key)) is None:
        return None
    lsb, width = bits or (0, 32)
    start = program.chain_offset + offset
    return range(start + lsb // 8, start + (lsb + width - 1) // 8 + 1)


def holder_of(program: Program, span: range) -> Holder:
    start = span.start - program.chain_offset
    index = program.chain.task_at(start)
    if index is None:
        return Holder()
    task = program.chain[index]
    position, byte = divmod(start - task.offset, 4)
    key = task.layout.key_at(position)
    # A write that a later one supersedes is not what the register's fields show.
    if key is None or byte + len(span) > 4 or task.layout.positions[key] != position:
        return Holder(index)
    if len(span) == 4:
        return Holder(index, key)
    bits = Bits(8 * byte, 8 * len(span))
    fields = [f for f in program.table.register(program.generation, key).fields if f.mask & bits.mask]
    word = task.word(key) or 0
    field = max(fields, key=lambda field: bool(word & field.mask & bits.mask), default=None)
    return Holder(index, key, field, bits)


def describe_offset(program: Program, offset: int) -> str:
    """What a byte of the file belongs to."""
    index = program.chain.task_at(offset - program.chain_offset)
    if index is not None:
        task = program.chain[index]
        position = (offset - program.chain_offset - task.offset) // 4
        if key := task.layout.key_at(position):
            superseded = "" if task.layout.positions[key] == position else ", superseded by a later write"
            return f"task {index}, {program.table.register(program.generation, key).full_name}{superseded}"
        if packet := next((p for p in task.layout.packets if p.position == position), None):
            words = counted(len(packet.addresses), "word")
            return f"task {index}, the header of a packet that writes {words} from {packet.addresses[0]:#07x}"
        return f"task {index}, past its last whole packet"
    if 0 <= offset - program.weights_offset < len(program.weights):
        return f"weights[{offset - program.weights_offset:#x}]"
    in_chain = 0 <= offset - program.chain_offset < program.chain.end
    return "padding between tasks" if in_chain else "the container, outside the tasks and weights"
