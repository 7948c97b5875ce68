"""What the inspector says about each kind of selection."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING

from decoders.fields.field import Field
from decoders.meaning.streams import Stream, format_shape
from decoders.offsets import describe_offset, task_bytes
from decoders.summary import how_far_checked, kind_name
from decoders.wording import counted
from workbench.ui.shell.documents import Document, ProgramDocument
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.text import EVIDENCE

if TYPE_CHECKING:
    from decoders.program import Program

FactList = list[tuple[str, str]]
_ENGINES = {"NE": "NE, the neural cores", "PE": "PE, the planar engine"}
_MOST_LISTED_EDITS = 8


def describe(selection: Selection) -> tuple[str, FactList]:
    """A title and facts for a selection that is no register."""
    document = selection.document
    assert document is not None
    if not isinstance(document, ProgramDocument):
        return document.name, _file_facts(document)
    program = document.program
    if tensor := next((t for t in program.tensors if t.name == selection.tensor), None):
        return tensor.name, [
            ("Direction", tensor.direction),
            ("Shape", f"{format_shape(tensor.shape)} (NCHW)"),
            ("Type", tensor.dtype),
            ("Slot", str(tensor.slot)),
            ("Strides", f"{', '.join(map(str, tensor.strides))} bytes"),
            ("Size", counted(tensor.size, "byte")),
            ("Tasks", "Those that use it are marked ◆"),
        ]
    if span := selection.byte_range:
        return f"{counted(len(span), 'byte')} at {span.start:#x}", _byte_facts(program, span.start)
    if selection.task is not None and selection.task < len(program.chain):
        return f"Task {selection.task}", _task_facts(document, selection.task)
    return document.name, program_facts(document)


def field_facts(field: Field) -> FactList:
    return [
        ("Meaning", field.meaning or "Not known"),
        ("Evidence", f"{field.evidence}. {EVIDENCE.get(field.evidence, '')}".strip()),
        ("Source", ", ".join(source.strip() for source in field.sources)),
        ("Conflict", field.conflict),
        ("Built in as", field.original.full_name if field.original else ""),
    ]


def program_facts(document: ProgramDocument) -> FactList:
    from decoders.patches import describe as describe_patch

    program, recent = document.program, document.patches[-_MOST_LISTED_EDITS:]
    edits = [describe_patch(patch, program.table, program.generation) for patch in recent]
    earlier = len(document.patches) - len(recent)
    return [
        ("Format", f"{kind_name(program)}, {counted(len(program.data), 'byte')}"),
        ("Origin", "Synthetic: built from field values" if program.synthetic else ""),
        ("Compiler", program.compiler or ""),
        ("Chip", f"{program.chain.generation.chips}. {how_far_checked(program)}"),
        ("Weights", counted(len(program.weights), "byte") if len(program.weights) else "none"),
        ("Edits", "\n".join([f"{earlier:,} earlier, then", *edits] if earlier else edits)),
    ]


def _file_facts(document: Document) -> FactList:
    return [("Folder", str(document.path.parent) if document.path else "Not from a file")]


def _task_facts(document: ProgramDocument, index: int) -> FactList:
    program, origin = document.program, document.origin_of(index)
    meaning, span = program.meaning(index), task_bytes(program, index)
    kernel_bytes = sum(kernel.size for kernel in meaning.kernels)
    return [
        ("Operation", meaning.operation),
        ("Engine", _ENGINES.get(meaning.engine, "unknown")),
        *((stream.role.capitalize(), _stream_text(program, stream)) for stream in meaning.streams),
        (
            "Kernel",
            f"{kernel_bytes:,} bytes on {counted(len(meaning.kernels), 'core')}" if meaning.kernels else "",
        ),
        ("Bytes", f"{len(span):#x} at {span.start:#x}"),
        (
            "In the file",
            "" if origin == index else "not there: inserted" if origin is None else f"task {origin}",
        ),
    ]


def _stream_text(program: Program, stream: Stream) -> str:
    name = program.stream_name(stream)
    slot = "" if stream.slot is None or name.startswith(f"slot{stream.slot}") else f", slot {stream.slot}"
    return f"{name}{slot}, {format_shape(stream.shape)}"


def _byte_facts(program: Program, offset: int) -> FactList:
    data = program.data.read(offset, 4)

    def read(code: str, form: str) -> str:
        return form.format(*struct.unpack_from(code, data)) if len(data) >= struct.calcsize(code) else ""

    return [
        ("Part of", describe_offset(program, offset)),
        ("uint8", read("<B", "{0:#04x} ({0})")),
        ("uint32", read("<I", "{0:#010x} ({0})")),
        ("fp16", read("<e", "{:.5g}")),
        ("fp32", read("<f", "{:.8g}")),
    ]
