"""From a selection to its bytes in the file and back, and from what the user types to a selection."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from decoders.errors import WorkbenchError
from decoders.fields.values import parse_integer
from decoders.wording import counted
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.selection import Bits, Selection

if TYPE_CHECKING:
    from decoders.program import Program

GO_TO_PROMPT = "A task (12), a field (ReluEn), a register (0x8800, header[8]) or a file offset (@0x422c):"


def task_bytes(program: Program, task: int) -> range:
    start = program.chain_offset + int(program.chain.offsets[task])
    return range(start, start + int(program.chain.sizes[task]))


def bytes_of(selection: Selection) -> range | None:
    """The bytes of the file that hold the selected bits, register or task. None for what is not written."""
    if selection.byte_range is not None:
        return selection.byte_range
    document, task = selection.program_document, selection.task
    if document is None or task is None or task >= len(document.program.chain):
        return None
    program = document.program
    if selection.register is None:
        return task_bytes(program, task)
    if (offset := program.chain[task].word_offset(selection.register)) is None:
        return None
    lsb, width = selection.bits or (0, 32)
    start = program.chain_offset + offset
    return range(start + lsb // 8, start + (lsb + width - 1) // 8 + 1)


def select_bytes(document: ProgramDocument, span: range) -> Selection:
    """Bytes of the file, with the task, register and field that they lie in, if they lie in one."""
    program = document.program
    start = span.start - program.chain_offset
    index = program.chain.task_at(start)
    selection = Selection(document, index, byte_range=span)
    if index is None:
        return selection
    task = program.chain[index]
    position, byte = divmod(start - task.offset, 4)
    key = task.layout.key_at(position)
    # A write that a later one supersedes is not what the register's fields show.
    if key is None or byte + len(span) > 4 or task.layout.positions[key] != position:
        return selection
    if len(span) == 4:
        return replace(selection, register=key)
    bits = Bits(8 * byte, 8 * len(span))
    fields = [f for f in program.table.register(program.generation, key).fields if f.mask & bits.mask]
    word = task.word(key) or 0
    field = max(fields, key=lambda field: bool(word & field.mask & bits.mask), default=None)
    return replace(selection, register=key, bits=bits, field=field)


def describe_offset(program: Program, offset: int) -> str:
    """What a byte of the file belongs to."""
    index = program.chain.task_at(offset - program.chain_offset)
    if index is not None:
        task = program.chain[index]
        position = (offset - program.chain_offset - task.offset) // 4
        if key := task.layout.key_at(position):
            superseded = ", superseded by a later write" * (task.layout.positions[key] != position)
            return f"task {index}, {program.table.register(program.generation, key).full_name}{superseded}"
        if packet := next((p for p in task.layout.packets if p.position == position), None):
            words = counted(len(packet.addresses), "word")
            return f"task {index}, the header of a packet that writes {words} from {packet.addresses[0]:#07x}"
        return f"task {index}, past its last whole packet"
    if 0 <= offset - program.weights_offset < len(program.weights):
        return f"weights[{offset - program.weights_offset:#x}]"
    in_chain = 0 <= offset - program.chain_offset < program.chain.end
    return "padding between tasks" if in_chain else "the container, outside the tasks and weights"


def go_to(document: ProgramDocument, task: int, text: str) -> Selection:
    """The place that `text` names, as GO_TO_PROMPT offers. A number past the end lands on the last."""
    program, text = document.program, text.strip()
    if text.startswith("@"):
        offset = parse_integer(text[1:])
        if offset is None:
            raise WorkbenchError(f"{text[1:]!r} is not an offset: write it as @0x422c or @16940")
        offset = min(max(offset, 0), len(program.data) - 1)
        return select_bytes(document, range(offset, offset + 1))
    if not len(program.chain):
        raise WorkbenchError(f"{document.name} has no readable task; go to an offset, such as @0x40")
    if text.isdecimal() and (number := parse_integer(text)) is not None:
        return Selection(document, min(number, len(program.chain) - 1))
    table, generation = program.table, program.generation
    is_field = table.matching_fields(text, generation)
    if not is_field and (
        table.matching_registers(text, generation) or text.lower().startswith(("0x", "header["))
    ):
        return Selection(document, task, table.find_register(text, generation).key)
    return Selection(document, task, field=table.find(text, generation))
