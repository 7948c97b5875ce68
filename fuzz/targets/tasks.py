"""Register values in an intact task: what editing can reach, and mutating a whole file seldom does."""

import struct

from decoders.building import samples
from decoders.containers import decode_program
from fuzz.targets import programs

_EDIT = struct.Struct("<BBH")  # word, lsb and width, value
_FILES = [samples.add(), samples.sigmoid(), samples.edges(), samples.matvec(), samples.chain()]
_PROGRAMS = [decode_program(data) for data in _FILES]


def seeds() -> list[bytes]:
    return [bytes([index]) + _EDIT.pack(74, 0, 3) for index in range(len(_FILES))]


def check(data: bytes) -> None:
    if not data:
        return
    program = _PROGRAMS[data[0] % len(_PROGRAMS)]
    task, edited = program.chain[0], bytearray(bytes(program.data))
    positions = sorted(task.layout.positions.values())
    for word, bits, value in _EDIT.iter_unpack(data[1 : 1 + (len(data) - 1) // _EDIT.size * _EDIT.size]):
        at, lsb, width = (
            program.chain_offset + 4 * positions[word % len(positions)],
            bits & 31,
            2 * (bits >> 5) + 1,
        )
        mask = ((1 << width) - 1) << lsb & 0xFFFF_FFFF
        struct.pack_into(
            "<I", edited, at, struct.unpack_from("<I", edited, at)[0] & ~mask | value << lsb & mask
        )
    programs.check(bytes(edited))
