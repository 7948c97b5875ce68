"""The files that hold programs, recognised by content."""

from decoders.blob import Blob, Buffer
from decoders.containers.anec import Anec, looks_like_anec
from decoders.containers.bare import BareChain, looks_like_chain, refuse_end_of_task
from decoders.containers.hwx import Hwx, looks_like_hwx
from decoders.errors import DecodeError, LimitError
from decoders.fields.table import FieldTable, builtin_table
from decoders.generations import H13, generation_named
from decoders.program import Program
from decoders.progress import Progress, no_progress
from decoders.tasks.framing import SIZED_PREFIX

_FOREIGN = {
    b"\x7fELF": "an ELF binary",
    b"\xcf\xfa\xed\xfe": "a Mach-O binary",
    b"\xca\xfe\xba\xbe": "a fat Mach-O binary",
    b"\xbe\xef\xfa\xce": "an HWX file with its words byte-swapped",
    b"PK\x03\x04": "a zip archive",
    b"\x89PNG": "a PNG picture",
    b"\x93NUM": "a NumPy array",
    b"SQLi": "an SQLite database",
}


def looks_like_program(data: Buffer | Blob) -> bool:
    """Whether `data`, or its first few KiB, starts an HWX file, an ANEC file or a bare H13 chain."""
    head = Blob(data).read(0, 0x1000)
    return looks_like_hwx(head) or looks_like_anec(head) or looks_like_chain(head)


def decode_program(
    data: Buffer | Blob,
    name: str = "program",
    *,
    table: FieldTable | None = None,
    generation: str | None = None,
    progress: Progress = no_progress,
) -> Program:
    """Read a program. `generation` says how to read a bare chain, which does not name its own.

    A damaged file gives a program with its readable tasks and `problems`; DecodeError means none is readable.
    """
    blob = Blob(data)
    head = blob.read(0, 0x1000)
    chosen = generation_named(generation) if generation else H13
    container: Hwx | Anec | BareChain
    if looks_like_hwx(head):
        container = Hwx()
    elif looks_like_anec(head):
        container = Anec()
    elif chosen is H13 and looks_like_chain(head):
        container = BareChain()
    elif chosen is not H13 and len(head) >= len(SIZED_PREFIX) and head[:4] not in _FOREIGN:
        if looks_like_chain(head):
            raise DecodeError(f"{name}: at 0x0: this is an H13 task chain, not an {chosen.name} one", 0)
        container = BareChain(chosen)
    else:
        if head[:4] not in _FOREIGN:
            refuse_end_of_task(head, name)
        raise DecodeError(f"{name}: at 0x0: {_why_not(head)}", 0)
    try:
        return container.decode(blob, name, progress).with_table(table or builtin_table())
    except LimitError as error:
        raise LimitError(f"{name}: {error}") from None


def _why_not(head: bytes) -> str:
    if not head:
        return "the file is empty"
    if head[:4] in _FOREIGN:
        return f"wrong magic number {head[:4].hex(' ')}: this is {_FOREIGN[head[:4]]}, not an ANE capture"
    if head.startswith(SIZED_PREFIX):
        return "this looks like a bare chain of H14 or later, which does not name its chip: give --generation"
    if len(head) < 4 * H13.header_words:
        return f"the file is too short to be a capture ({len(head)} bytes); was the copy cut short?"
    return f"not an HWX file, an ANEC file or a task chain (unknown magic number {head[:4].hex(' ')})"
