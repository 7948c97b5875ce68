"""From a selection to its bytes in the file and back, and from what the user types to a selection."""

from __future__ import annotations

from decoders.errors import WorkbenchError
from decoders.fields.values import parse_integer
from decoders.offsets import holder_of, register_bytes, task_bytes
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.selection import Selection

GO_TO_PROMPT = "A task (12), a field (ReluEn), a register (0x8800, header[8]) or a file offset (@0x422c):"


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
    return register_bytes(program, task, selection.register, selection.bits)


def select_bytes(document: ProgramDocument, span: range) -> Selection:
    """Bytes of the file, with the task, register and field that they lie in, if they lie in one."""
    task, register, field, bits = holder_of(document.program, span)
    return Selection(document, task, register, field, bits, byte_range=span)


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
