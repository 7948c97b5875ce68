"""Programs for tests: the synthetic samples decoded, edited by field name, and damaged."""

import struct
from functools import cache

from decoders.assignments import assignment
from decoders.blob import round_up
from decoders.building import samples
from decoders.containers import decode_program, macho
from decoders.patches import SetWeights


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


def with_kernel_segment(program):
    """As macOS 27 writes it: the weights are in `__KERN_0`, in the slot after the last tensor."""
    slot, weights, address = max(t.slot for t in program.tensors) + 1, bytes(program.weights), 0x4000_0000
    fetching = [task for task in range(len(program.chain)) if program.meaning(task).kernels]
    moves = [assignment(program, task, "Header.KBase0", str(slot)) for task in fetching]
    data = bytearray(bytes(program.patched(*moves, SetWeights(0, bytes(len(weights)))).data))
    header, commands = macho.read_commands(program.data, "")
    slots = next(command for command in commands if command.flavor == macho.LINKED_PROGRAM).offset + 0x10
    struct.pack_into("<Q", data, slots + 8 * slot, address)
    size = round_up(len(weights), 0x4000)
    segment = struct.pack("<II16s4Q4I", 0x19, 152, b"__KERN_0", address, size, len(data), size, 1, 1, 1, 4)
    segment += struct.pack("<16s16sQQI28x", b"__kern_0", b"__KERN_0", address, len(weights), len(data))
    # The new command takes the place of the symbols' command, and the symbols and relocations go.
    start, text = commands[-1].offset, commands[1].offset + macho.SEGMENT_RECORD.sizeof()
    data[start : program.chain_offset] = segment.ljust(program.chain_offset - start, b"\0")
    struct.pack_into("<II", data, 16, header.ncmds, start + len(segment) - 32)
    struct.pack_into("<II", data, text + 0x38, 0, 0)
    return decode_program(data + weights.ljust(size, b"\0"), program.name)
