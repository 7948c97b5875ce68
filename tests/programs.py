"""Programs for tests: the synthetic samples decoded, edited by field name, and damaged."""

import struct
from functools import cache

from decoders.assignments import assignment
from decoders.building import samples
from decoders.containers import decode_program, macho


@cache
def sample(name):
    """`sample("add")` is `decoders.building.samples.add()`, decoded."""
    return decode_program(getattr(samples, name)(), f"{name}.hwx")


def edited(program, *assignments, task=0):
    """`edited(program, "PE.Cfg.OpMode=max")`"""
    return program.patched(*(assignment(program, task, *text.split("=")) for text in assignments))


def damaged_files():
    """By name: a damaged 8-task file, the tasks still readable, the fault's offset, and its words."""
    data = samples.long_chain(8)
    program = decode_program(data)
    starts = [program.chain_offset + task.offset for task in program.chain]
    pointer, last_packet = starts[3] + 0x1C, starts[7] + 0x254

    def put(offset, word, into=data):
        return into[:offset] + struct.pack("<I", word) + into[offset + 4 :]

    cut_weights = program.weights_offset + 100
    return {
        "empty": (b"", 0, 0, "empty"),
        "3 bytes": (data[:3], 0, 0, "too short"),
        "20 bytes": (data[:20], 0, 20, "inside its 32-byte HWX header"),
        "cut in the load commands": (data[:200], 0, 200, "inside its load commands"),
        "cut in the fourth task": (data[: starts[3] + 100], 3, starts[3], "task 3 needs 628 bytes"),
        "cut in the constants": (data[:cut_weights], 8, cut_weights, "ends before __TEXT,__const"),
        "ELF": (b"\x7fELF" + data[4:], 0, 0, "ELF"),
        "points back": (put(pointer, 0x300), 4, pointer, "task 3 points back to task 1"),
        "points to itself": (put(pointer, 0x900), 4, pointer, "task 3 points to itself"),
        "points away": (put(pointer, 0x7FFF_0000), 4, pointer, "task 3 points to 0x7fff0000"),
        "ends early": (put(pointer, 0), 4, starts[3], "4 tasks, but 8 are declared"),
        "long packet": (put(last_packet, 63 << 26 | 0x17800), 8, last_packet, "claims 64 words"),
        "subtype 99": (put(8, 99), 0, 8, "cpusubtype 99"),
        "endless commands": (put(36, 0, put(16, 0xFFFF_FFFF)), 0, macho.HEADER.sizeof(), "impossible size"),
    }
