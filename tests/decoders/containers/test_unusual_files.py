"""Files as other converters and larger models make them, patched together from the samples' bytes."""

import struct

import pytest

from captures.diff.programs.comparison import compare_programs
from decoders.building import samples
from decoders.containers import decode_program, macho
from decoders.containers.anec import HEADER, to_anec
from decoders.errors import DecodeError, WorkbenchError
from decoders.generations import generation_named
from decoders.patches import InsertTask
from decoders.tasks.framing import SIZED_PREFIX, link
from tests.later_programs import later_task
from tests.programs import edited, sample
from workbench.workflows.opening import as_program

TILES = struct.Struct("<32I")
KERN_ADDRESS = 0x4000_0000


def in_small_tiles(anec):
    data = bytearray(bytes(anec))
    TILES.pack_into(data, 0x28, *(32 * pages for pages in TILES.unpack_from(data, 0x28)))
    return data


def with_command(data, command):
    """The symbols that it lies over are not read."""
    data = bytearray(data)
    count, size = struct.unpack_from("<II", data, 16)
    struct.pack_into("<II", data, 16, count + 1, size + len(command))
    data[32 + size : 32 + size + len(command)] = command
    return data


def program_command(data):
    commands = macho.read_commands(decode_program(bytes(data)).data, "")[1]
    return next(command for command in commands if command.flavor == macho.LINKED_PROGRAM)


def with_kern(fill, slot_address=0):
    data, size = bytearray(samples.add()), 0x4000
    struct.pack_into("<Q", data, program_command(data).offset + 0x10 + 8 * 7, slot_address)
    place = KERN_ADDRESS, size, len(data)
    segment = struct.pack("<II16s4Q4I", 0x19, 152, b"__KERN_0", *place, size, 1, 1, 1, 4)
    section = struct.pack("<16s16sQQI28x", b"__kern_0", b"__KERN_0", *place)
    return decode_program(with_command(data, segment + section) + fill * (size // 2))


def two_programs():
    """The first two tasks of a chain, and the last, which takes the maximum."""
    whole = edited(decode_program(samples.long_chain(3)), "PE.Cfg.OpMode=max", task=2)
    data, first = bytearray(bytes(whole.data)), program_command(whole.data)
    struct.pack_into("<I", data, whole.chain_offset + whole.chain[1].offset + 0x1C, 0)
    struct.pack_into("<I", data, first.offset + 0x81C, 2)
    second = bytearray(first.data)
    address, words = struct.unpack_from("<QI", second, 0x810)
    struct.pack_into("<QII", second, 0x810, address + whole.chain[2].offset, words, 1)
    return decode_program(with_command(data, second))


@pytest.mark.parametrize("offset", [0x800, 0x1000])
@pytest.mark.parametrize("extra", [-0x800, -2, 5, 0x800])
def test_a_payload_is_found_whatever_the_files_length(offset, extra):
    data = bytes(to_anec(sample("add"), payload_offset=offset))
    program = decode_program(data[:extra] if extra < 0 else data + bytes(extra))
    assert (program.chain_offset, program.damaged) == (offset, extra < 0)
    assert program.chain[0].data == sample("add").chain[0].data


@pytest.mark.parametrize("name", ["add", "sigmoid", "chain"])
def test_small_tiles_give_the_same_buffers_and_stay_small_through_an_edit(name):
    pages = decode_program(to_anec(sample(name)))
    small = decode_program(in_small_tiles(pages.data))
    assert small.slot_sizes == pages.slot_sizes
    assert bytes(to_anec(small)) == bytes(pages.data)
    longer = [InsertTask(0, pages.chain[0].data)] * 30
    assert bytes(small.patched(*longer).data) == in_small_tiles(pages.patched(*longer).data)


def test_a_generous_command_buffer_does_not_make_pages_small_tiles():
    data = bytearray(bytes(to_anec(sample("chain"))))
    sizes = decode_program(bytes(data)).slot_sizes
    struct.pack_into("<I", data, 0x28, 1000)
    assert decode_program(data).slot_sizes == sizes


def test_weights_in_no_slot_are_compared_and_never_dropped():
    ones, twos = with_kern(b"\0\x3c"), with_kern(b"\0\x40")
    for other in (twos, sample("add")):
        (change,) = compare_programs(ones, other).changes
        assert (change.name, change.significance) == ("weights in __KERN_0,__kern_0", "unknown")
    with pytest.raises(WorkbenchError, match="several weight segments"):
        to_anec(ones)


def test_a_slot_may_point_into_the_middle_of_a_section():
    program = with_kern(b"\0\x3c", KERN_ADDRESS + 0x1000)
    assert (bytes(program.constants[7]), program.unbound_weights) == (b"\0\x3c" * 0x1800, {})


def test_each_of_several_programs_can_be_read_and_edited():
    first = two_programs()
    second = as_program(first, 1)
    assert [(len(p.chain), p.damaged, p.tensors) for p in (first, second)] == [
        (count, False, first.tensors) for count in (2, 1)
    ]
    assert second.value(0, "PE.Cfg.OpMode") == 2 and "2 programs" in second.problems[0].message
    saved = decode_program(edited(second, "PE.Cfg.OpMode=min").data)
    assert (saved.chain.data, as_program(saved, 1).value(0, "PE.Cfg.OpMode")) == (first.chain.data, 3)
    with pytest.raises(WorkbenchError, match="holds 2 programs"):
        as_program(first, 2)


def test_of_two_tensors_with_one_name_the_one_that_fills_the_buffer_is_taken():
    program = two_programs()
    own = next(c for c in macho.read_commands(program.data, "")[1] if c.flavor == macho.TENSOR)
    data = with_command(bytes(program.data), own.data[:0x88] + own.data[0xD38:])
    end = 32 + struct.unpack_from("<I", data, 20)[0]
    size = len(own.data) - 0xCB0
    struct.pack_into("<I", data, end - size + 4, size)
    struct.pack_into("<I", data, end - size + 0x7C, struct.unpack_from("<I", own.data, 0x7C)[0] - 0xCB0)
    struct.pack_into("<I", data, own.offset + 0x28, 9)  # the earlier record is another program's, with N = 9
    assert decode_program(data).tensors == program.tensors


def h14_anec(prefix=bytes(16)):
    text = prefix + link([later_task("H14")], generation_named("H14"))[0][16:]
    weights, rows = b"\7" * 128, [[0] * 6] * 4 + [[1, 64, 1, 1, 64, 64]] * 3
    tiles, payload = [1, 0, 0, 0, 1, 1, 1] + [0] * 25, text + bytes(-len(text) % 64) + weights
    sizes = {"size": len(payload), "td_size": len(text) - 16, "td_count": 1, "tsk_size": len(text)}
    counts = {"krn_size": len(weights), "src_count": 2, "dst_count": 1}
    return (
        HEADER.build({**sizes, **counts, "tiles": tiles, "nchw": rows + [[0] * 6] * 25}).ljust(0x1000, b"\0")
        + payload
    )


@pytest.mark.parametrize("prefix", [bytes(16), SIZED_PREFIX])
def test_the_m2s_anec_is_told_by_its_stream_and_keeps_its_form_through_an_edit(prefix):
    program = decode_program(h14_anec(prefix))
    assert (program.kind, program.generation, program.damaged) == ("anec", "H14", False)
    longer = decode_program(program.patched(InsertTask(0, program.chain[0].data)).data)
    assert (len(longer.chain), bytes(longer.weights), longer.chain.data[:16]) == (2, b"\7" * 128, prefix)


@pytest.mark.parametrize("size", [0x74, 0x20, 0x98, 0x140, 0x260])
def test_the_end_of_a_task_is_not_taken_for_a_whole_one(size):
    with pytest.raises(DecodeError, match=f"last {size} bytes of one"):
        decode_program(sample("add").chain.data[-size:])
