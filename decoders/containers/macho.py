"""The records of an HWX file, a Mach-O dialect. Every byte has a name, so they build back unchanged."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from construct import Array, Bytes, ExprAdapter, Int8ul, Int16ul, Int32ul, Int64ul, Struct

from decoders import limits
from decoders.blob import Blob, round_up
from decoders.errors import DecodeError
from decoders.generations import Generation
from decoders.meaning.tensors import Direction, Tensor

MAGIC, CPU_TYPE = 0xBEEFFACE, 0x80
SYMTAB, THREAD, OLD_PORT, IDENT, SEGMENT, PORT = 0x2, 0x4, 0x6, 0x8, 0x19, 0x40
LINKED_PROGRAM, TENSOR, SIZED_PROGRAM = 1, 3, 4  # flavours of THREAD
SYNTHETIC_MARK = "ane-workbench builder (synthetic)"
SEGMENT_NO_RELOCATIONS, SECTION_HAS_RELOCATIONS = 0x4, 0x100  # flags
WEIGHTS_RELOCATION = 0x05000002  # section 2, pc-relative, 4 bytes, local
DIRECTIONS: dict[int, Direction] = {1: "input", 2: "output"}
ELEMENT_TYPES = dict(
    enumerate(
        "void int8 uint8 int16 float16 float32 raw10 lut uint4 uint6 uint1 uint2 packed10 y10 uint16 e4m3 "  # noqa: SIM905
        "int32 uint32 int64 uint64 raw12 y12 int4".split(),
        1,
    )
)


class Record(Struct):
    """It has one size, and remembers what it has parsed: each edit reads the file's commands again."""

    def __init__(self, *members: Any) -> None:
        super().__init__(*members)
        self._size: int = super().sizeof()
        self._parsed = lru_cache(maxsize=256)(super().parse)

    def sizeof(self) -> int:
        return self._size

    def parse(self, data: bytes) -> Any:
        """The caller may set members, but not change one in place."""
        return self._parsed(data).copy()


_SLOTS = struct.Struct("<256Q")  # an Array of them takes longer than all the rest of a file
_SLOT_TABLE = ExprAdapter(
    Bytes(_SLOTS.size), lambda data, _: _SLOTS.unpack(data), lambda slots, _: _SLOTS.pack(*slots)
)


def _words(*names: str, kind: Any = Int32ul) -> list[Any]:
    return [name / kind for name in names]


HEADER = Record(
    *_words("magic", "cputype", "subtype", "filetype", "ncmds", "sizeofcmds", "flags", "reserved")
)
COMMAND = Record(*_words("cmd", "cmdsize"))
SEGMENT_RECORD = Record(
    *COMMAND.subcons,
    "name" / Bytes(16),
    *_words("vmaddr", "vmsize", "fileoff", "filesize", kind=Int64ul),
    *_words("maxprot", "initprot", "nsects", "flags"),
)
SECTION_RECORD = Record(
    "name" / Bytes(16),
    "segment" / Bytes(16),
    *_words("addr", "size", kind=Int64ul),
    *_words("offset", "align", "reloff", "nreloc", "flags"),
    "reserved" / Bytes(12),
)
PORT_RECORDS = {
    kind: Record(*COMMAND.subcons, *_words("name_offset", "reserved"), "vmaddr" / address)
    for kind, address in ((OLD_PORT, Int32ul), (PORT, Int64ul))
}
THREAD_RECORD = Record(*COMMAND.subcons, *_words("flavor", "count"))
_PROGRAM_START = (*THREAD_RECORD.subcons, "slots" / _SLOT_TABLE, "text_address" / Int64ul)
PROGRAM_RECORDS = {
    LINKED_PROGRAM: Record(*_PROGRAM_START, *_words("first_words_minus_1", "task_count")),
    SIZED_PROGRAM: Record(
        *_PROGRAM_START,
        "unknown" / Bytes(12),
        "text_words" / Int32ul,
        "unknown2" / Bytes(8),
        "task_count" / Int32ul,
    ),
}
TENSOR_RECORD = Record(
    *THREAD_RECORD.subcons,
    *_words("version", "direction", "network_offset", "unknown", "long_name_offset", "element_type"),
    "shape" / Array(4, Int32ul),
    "depth" / Int32ul,
    "unknown2" / Bytes(20),
    "strides" / Array(4, Int64ul),
    "depth_stride" / Int64ul,
    *_words("interleave", "port_name_offset"),
    "size" / Int64ul,
)
SYMTAB_RECORD = Record(*COMMAND.subcons, *_words("symoff", "nsyms", "stroff", "strsize"))
SYMBOL = Record(
    "name_offset" / Int32ul, "type" / Int8ul, "section" / Int8ul, "desc" / Int16ul, "value" / Int64ul
)
RELOCATION = Record(*_words("offset", "info"))


def program_flavor(generation: Generation) -> int:
    return LINKED_PROGRAM if generation.framing == "linked" else SIZED_PROGRAM


def slot_step(generation: Generation) -> int:
    """How many 64-bit words each entry of the slot table takes. The address is the first."""
    return 1 if generation.framing == "linked" else 2


def element_type(tensor: Tensor) -> int:
    """The code of a tensor's type. One that has none, such as a bool, is declared as bytes."""
    codes = {name: code for code, name in ELEMENT_TYPES.items()}
    return codes.get(tensor.dtype, codes["uint8"])


def build_record(schema: Record, /, **values: Any) -> bytes:
    """A record whose other members are zero."""
    return schema.build({**schema.parse(bytes(schema.sizeof())), **values})


def build_command(kind: int, schema: Record, tail: bytes = b"", /, **values: Any) -> bytes:
    size = round_up(schema.sizeof() + len(tail), 8)
    return (build_record(schema, cmd=kind, cmdsize=size, **values) + tail).ljust(size, b"\0")


def padded_name(text: str) -> bytes:
    """A segment's or a section's name."""
    return text.encode().ljust(16, b"\0")


def text_of(raw: bytes) -> str:
    """A NUL-terminated string."""
    return raw.split(b"\0", 1)[0].decode("utf-8", "backslashreplace")


@dataclass(frozen=True)
class LoadCommand:
    """One load command, at its offset in the file."""

    file_name: str
    offset: int
    kind: int
    data: bytes

    def parse(self, record: Record, at: int = 0) -> Any:
        if at + record.sizeof() > len(self.data):
            message = f"load command {self.kind:#x} has {len(self.data)} bytes, too few for its contents"
            raise DecodeError(f"{self.file_name}: at {self.offset:#x}: {message}", self.offset)
        return record.parse(self.data[at : at + record.sizeof()])

    def sections(self) -> Iterator[tuple[int, Any]]:
        """A segment's sections, each with its offset in the command."""
        for index in range(self.parse(SEGMENT_RECORD).nsects):
            at = SEGMENT_RECORD.sizeof() + index * SECTION_RECORD.sizeof()
            yield at, self.parse(SECTION_RECORD, at)

    @cached_property
    def flavor(self) -> int | None:
        return self.parse(THREAD_RECORD).flavor if self.kind == THREAD else None


def read_commands(data: Blob, name: str) -> tuple[Any, list[LoadCommand]]:
    """The header and the load commands. Raises DecodeError if they are cut short or do not add up."""

    def fault(offset: int, message: str) -> DecodeError:
        return DecodeError(f"{name}: at {offset:#x}: {message}", offset)

    if len(data) < HEADER.sizeof():
        raise fault(len(data), "the file ends inside its 32-byte HWX header; was the copy cut short?")
    header = HEADER.parse(data.read(0, HEADER.sizeof()))
    offset, end, commands = HEADER.sizeof(), HEADER.sizeof() + header.sizeofcmds, []
    if end > len(data):
        raise fault(
            len(data),
            f"the file ends inside its load commands, which run to {end:#x}; was the copy cut short?",
        )
    for index in range(header.ncmds):
        if index >= limits.MAX_LOAD_COMMANDS:
            raise fault(
                offset, f"there are more load commands than the limit of {limits.MAX_LOAD_COMMANDS:,}"
            )
        if offset + COMMAND.sizeof() > end:
            raise fault(
                offset, f"the header declares {header.ncmds} load commands, but they end after {index}"
            )
        command = COMMAND.parse(data.read(offset, COMMAND.sizeof()))
        if not COMMAND.sizeof() <= command.cmdsize <= end - offset:
            raise fault(
                offset,
                f"load command {index} of {header.ncmds} has an impossible size, {command.cmdsize} bytes",
            )
        commands.append(LoadCommand(name, offset, command.cmd, data.read(offset, command.cmdsize)))
        offset += command.cmdsize
    return header, commands
