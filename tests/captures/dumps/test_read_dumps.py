import gzip
import hashlib
import json
import random
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captures.dumps import AmbiguousByteOrder, ByteDump, dump_of
from captures.load import load
from decoders import limits
from decoders.building import samples as builders
from decoders.containers import decode_program
from decoders.errors import LimitError, WorkbenchError
from decoders.tasks.framing import SIZED_PREFIX
from tests.captures.dumps.printers import (
    TOOLS,
    WAYS_OF_SAVING,
    chexdump,
    chexdump32,
    gdb,
    libane,
    read,
    word_rows,
)

NOT_TASKS = bytes(range(1, 25)) + bytes(8)
SILENT_WORDS = bytes([1, 2, 3, 4, 0x81, 0, 0, 0]) * 3 + bytes(8)  # nothing for a text column to show


def tasks(program):
    return [task.data for task in program.chain]


def messages(capture, severity):
    return [problem.message for problem in capture.problems if problem.severity == severity]


@pytest.mark.parametrize("command", TOOLS)
def test_every_tool_gives_the_program(printed, chain, command):
    program = read(printed(command, chain))
    assert (program.kind, bytes(program.data), len(program.chain)) == ("text-dump", chain, 3)
    assert program.problems == ()
    assert dump_of(program).facts()["format"] == TOOLS[command]


@pytest.mark.parametrize("printer", [chexdump, chexdump32, gdb, libane, word_rows])
def test_other_printers_give_the_program(chain, printer):
    program = read(printer(chain))
    assert (bytes(program.data), program.problems) == (chain, ())


@pytest.mark.parametrize(
    "command", ["xxd", "xxd -e", "xxd -g4", "hexdump", "hexdump -C", "od", "od -A x -t x4z"]
)
@settings(max_examples=25)
@given(st.lists(st.binary(max_size=20) | st.sampled_from([bytes(70), b"abcd 1234 | 00 " * 2]), max_size=6))
def test_any_bytes_come_back(printed, command, pieces):
    data = b"Some text first." + b"".join(pieces)
    (region,) = read(printed(command, data)).regions
    assert region.data == data


@pytest.mark.parametrize("way", WAYS_OF_SAVING)
@pytest.mark.parametrize(
    "printer", ["xxd", "xxd -e", "xxd -p", "hexdump", "hexdump -C", "od", chexdump32, libane]
)
def test_every_way_of_saving_reads_alike(printed, chain, printer, way):
    text = printed(printer, chain) if isinstance(printer, str) else printer(chain)
    if printer == "xxd -p" and way in (
        "a long session first",
        "journal",
        "grep -n",
    ):  # it has no offsets to find
        with pytest.raises(WorkbenchError, match="none of its lines"):
            read(WAYS_OF_SAVING[way](text))
        return
    program = read(WAYS_OF_SAVING[way](text))
    assert (bytes(program.data), program.problems) == (chain, ())


@pytest.mark.parametrize(
    "command", ["xxd", "xxd -e", "xxd -g1 -c 8", "hexdump", "hexdump -C", "od -A x -t x1z"]
)
def test_a_long_dump_and_a_wider_one_after_it(printed, command):
    first = bytes(random.Random(1).choices(b"0123456789abcdef |\0\x80", k=5001))
    second = bytes(range(32, 96))
    dump = read(printed(command, first) + printed("hexdump -C", second) + printed("xxd -c 32", second))
    assert ([region.data for region in dump.regions], dump.problems) == ([first, second, second], ())


def test_a_compressed_dump(task):
    assert tasks(read(gzip.compress(chexdump(task).encode()))) == [task]


def test_other_lines_are_counted(task):
    assert dump_of(read(f"$ ./dump\n\n{chexdump(task)}done\n$ \n")).unparsed_lines == 3


@pytest.mark.parametrize("printer", ["xxd", "xxd -e", "hexdump", "hexdump -C", "od", chexdump32, libane])
def test_a_cut_last_line_never_gives_wrong_bytes(printed, chain, printer):
    text = printed(printer, chain) if isinstance(printer, str) else printer(chain)
    for cut in range(1, 130):
        program = read(text[:-cut])
        assert chain.startswith(bytes(program.data)), text[:-cut][-100:]
        assert program.damaged == (bytes(program.data) != chain)
        assert len(program.chain) == (2 if program.damaged else 3)


@pytest.mark.parametrize(
    "damage",
    [lambda row: row[:30], lambda row: row[:20] + "zz" + row[22:], lambda row: row[:10] + "?" + row[11:]],
)
def test_a_damaged_row_is_an_error_that_names_its_line(task, damage):
    rows = libane(task).splitlines()
    rows[3] = damage(rows[3])
    assert any("line 4" in message for message in messages(read("\n".join(rows)), "error"))


def test_rows_left_out_are_zeros_with_a_warning(task):
    rows = [row for row in word_rows(task).splitlines() if not row.endswith(" 00000000" * 4)]
    program = read("\n".join(rows))
    assert tasks(program) == [task] and not program.damaged
    assert "left out" in messages(program, "warning")[0]


def test_a_repeat_marker_repeats_the_row_before_it():
    data = b"\x11" * 64 + b"\x22" * 16
    assert read(chexdump(data, 0x4000)).regions[0].data == data


def test_a_dump_that_ends_in_a_repeat_says_that_its_length_is_unknown():
    dump = read(chexdump(NOT_TASKS + bytes(256)))
    assert dump.regions[0].data == NOT_TASKS + bytes(32)
    assert "may be longer" in messages(dump, "warning")[0]


def test_a_dumped_container_opens_as_its_program(printed):
    original = decode_program(builders.sigmoid())
    program = read(printed("hexdump -C", builders.sigmoid()))
    assert (program.kind, program.tensors, tasks(program)) == ("text-dump", original.tensors, tasks(original))
    assert bytes(program.weights) == bytes(original.weights)


@pytest.mark.parametrize("prefix", [SIZED_PREFIX, b""])
def test_a_later_generation_is_read_when_it_is_named(prefix):
    task = struct.pack("<11I", 11 << 16, *[0] * 8, 0x4500 // 4, 0x1234)
    program = read(word_rows(prefix + task), generation="H17")
    assert (program.generation, program.chain[0].registers) == ("H17", {0x4500: 0x1234})
    assert ("give its generation" in read(chexdump(prefix + task)).verdict) == bool(prefix)


def test_tasks_are_found_further_on(chain):
    program = read(chexdump32(b"\x55" * 0x40 + chain, 0x3FC0))
    assert len(program.chain) == 3
    assert "start at 0x4000" in messages(program, "warning")[0]


def test_pointers_are_not_followed_from_the_middle_of_a_chain():
    whole = decode_program(builders.long_chain(5)).chain
    program = read(chexdump(whole.data[whole[1].offset : whole.end]))
    assert tasks(program) == [whole[1].data]
    assert "starts inside a chain" in messages(program, "error")[0]


def test_one_of_several_dumps_is_chosen(task, chain):
    text = (
        libane(task)
        + libane(bytes(64), "SRC_BUF (handle[5])")
        + libane(task, "BTSP (handle[7])")
        + libane(chain)
    )
    assert tasks(read(text)) == [task]
    assert "2 dumps hold tasks" in messages(read(text), "warning")[0]
    assert len(read(text, submit=1).chain) == 3
    with pytest.raises(WorkbenchError, match="has no dump 2"):
        read(text, submit=2)


def test_dumps_of_two_buffers_stay_apart(task):
    program = read(chexdump(task, 0x4000) + ">>> chexdump(output)\n" + chexdump(NOT_TASKS, 0x18000))
    assert bytes(program.data) == task


def test_libane_sizes_are_checked(task):
    assert "2 are declared" in messages(read(libane(task, td_size=len(task), td_count=2)), "error")[0]
    short = libane(NOT_TASKS, "SRC_BUF (handle[5])").replace("size=32", "size=64")
    assert "declares 64" in messages(read(short), "error")[0]


def test_libane_gives_the_sizes_of_the_buffers(task):
    slots = "".join(
        f"    {slot:02}: {{map=0xfffe0000 size={size} handle=1 offset=0}},\n"
        for slot, size in ((0, 32768), (3, 0), (4, 49152))
    )
    anec = f"anec={{size=17024 td_size={len(task)} td_count=1}}"
    heading = f"ANE NN {{\n  fd=3\n  {anec}\n  chans=[\n{slots}  ]\n}}\n"
    program = read(heading + libane(task))
    assert (program.slot_sizes, dump_of(program).unparsed_lines) == ({4: 49152}, 0)


@pytest.mark.parametrize("most", [31, 32])
def test_json_holds_a_bounded_part_of_the_bytes(monkeypatch, most):
    monkeypatch.setattr("captures.dumps.byte_dump.MOST_BYTES_IN_JSON", most)
    (listed,) = read(chexdump(NOT_TASKS)).summary()["dumps"]
    assert (listed["dumped_bytes"], listed["hex"]) == (32, NOT_TASKS[:most].hex())


class TestByteOrder:
    @pytest.mark.parametrize("command, order", [("xxd -e", "little"), ("xxd -g4", "big")])
    def test_the_text_column_settles_it(self, printed, command, order):
        dump = read(printed(command, b"no tasks in here"))
        assert dump.regions[0].data == b"no tasks in here"
        assert (dump.facts()["byte_order"], dump.facts()["byte_order_reason"]) == (
            order,
            "the text column shows it",
        )

    @pytest.mark.parametrize("command", ["xxd -e", "xxd -g4"])
    def test_tasks_settle_it(self, printed, task, command):
        program = read("".join(row[:45] + "\n" for row in printed(command, task).splitlines()))
        assert tasks(program) == [task]
        assert dump_of(program).facts()["byte_order_reason"] == "only that order gives tasks"

    @pytest.mark.parametrize("command", ["xxd -e", "xxd -g4", "od -v -A n -t x4"])
    def test_it_is_refused_by_name_when_nothing_settles_it(self, printed, command):
        with pytest.raises(
            AmbiguousByteOrder, match=r"dump\.txt: the byte order .* line 1 is ambiguous.*--byte-order"
        ):
            read(printed(command, SILENT_WORDS))

    def test_the_user_settles_it(self):
        text = word_rows(SILENT_WORDS)
        assert read(text, byte_order="little").regions[0].data == SILENT_WORDS
        assert read(text, byte_order="big").regions[0].data[:4] == bytes([4, 3, 2, 1])

    def test_a_choice_against_the_text_column_is_warned_of(self, printed):
        dump = read(printed("xxd -e", b"no tasks in here"), byte_order="big")
        assert "text column shows little-endian" in messages(dump, "warning")[0]

    def test_it_is_not_asked_for_where_it_cannot_matter(self):
        assert read(word_rows(b"\x01" * 32)).facts()["byte_order"] is None


class TestExpansion:
    @pytest.mark.parametrize("heading", ["", "# engine (0x0..0xfff)\n"])
    def test_just_below_and_above_the_limit(self, monkeypatch, heading):
        text = (
            heading + f"{0:016x}{' 00000001' * 8}\n{32:016x} *\n"
            if heading
            else chexdump(bytes(4080) + b"\1" * 16)
        )
        monkeypatch.setattr(limits, "MAX_DUMP_BYTES", 4096)
        assert read(text).facts()["dumped_bytes"] == 4096
        monkeypatch.setattr(limits, "MAX_DUMP_BYTES", 4095)
        with pytest.raises(LimitError, match="limit of 4,095 bytes"):
            read(text)

    def test_dumps_count_together(self, monkeypatch):
        monkeypatch.setattr(limits, "MAX_DUMP_BYTES", 5000)
        with pytest.raises(LimitError):
            read(chexdump(bytes(4080) + b"\1" * 16) * 2)

    def test_a_few_lines_cannot_ask_for_terabytes(self, printed):
        with pytest.raises(LimitError):
            read(printed("hexdump -C", bytes(64)).replace("00000040", "ffffffffff0"))


@pytest.mark.parametrize(
    "text",
    [
        "20240101 12 13 notes\n",
        "1234: 10 20 apples\nand pears\n",
        "deadbeef\n",
        "commit " + "a1" * 20 + "\n",
        "1 2 3\n4 5 6\n",
    ],
)
def test_other_text_is_no_dump(text):
    with pytest.raises(WorkbenchError, match=r"dump\.txt"):
        read(text)


def test_bytes_without_tasks_are_listed():
    dump = read(chexdump(NOT_TASKS, 0x4000) + chexdump(b"second dump here"))
    assert isinstance(dump, ByteDump)
    assert [(part["start"], part["hex"]) for part in dump.summary()["dumps"]] == [
        ("0x4000", NOT_TASKS.hex()),
        ("0x0", b"second dump here".hex()),
    ]
    assert [region.data for region in read("\n".join(dump.lines())).regions] == [
        NOT_TASKS,
        b"second dump here",
    ]


def test_corpus_dumps_give_their_bytes(corpus):
    entries = [
        e for e in json.loads((corpus / "traces/index.json").read_text())["files"] if "decoded_sha256" in e
    ]
    assert len(entries) == 9
    for entry in entries:
        program = load(corpus / "traces" / entry["file"])
        assert hashlib.sha256(bytes(program.data)).hexdigest() == entry["decoded_sha256"]
        assert (dump_of(program).facts()["format"], program.problems) == (entry["format"], ())


def test_corpus_libane_dumps_give_their_tasks(corpus):
    files = json.loads((corpus / "expected.json").read_text())["files"]
    for name in ("dumps/add_dump1", "dumps/mul.cmd", "dumps/sum.cmd"):
        program, expected = load(corpus / name), files[name]
        assert (program.kind, len(program.data)) == (expected["kind"], expected["dumped_bytes"])
        assert [task.registers for task in program.chain] == [
            {int(address, 16): int(word, 16) for address, word in task["registers"].items()}
            for task in expected["tasks"]
        ]
        assert tasks(program) == tasks(load(corpus / expected["same_task_as"][0]))


def test_corpus_excerpt_keeps_its_whole_task(corpus):
    program = load(corpus / "traces/real-ane-td-xxd-e.txt")
    assert [task.header[8] for task in program.chain] == [0x02824026]
    assert "task 1 needs 628 bytes" in messages(program, "error")[0]


@pytest.mark.parametrize(
    ("offset", "start", "count"),
    [
        ("{:016x}\t", 0x3000_0000, 4),
        ("{:08x}\t", 0, 4),
        ("0x{:03x}: ", 0, 1),
        ("{:#x}:\t", 0, 4),
        ("{:03x}: ", 0, 8),
    ],
)
def test_short_offsets_and_those_before_a_tab_as_from_otool(task, offset, start, count):
    words = [f"{word:08x}" for (word,) in struct.iter_unpack("<I", task)]
    rows = (
        offset.format(start + 4 * at) + " ".join(words[at : at + count]) for at in range(0, len(words), count)
    )
    program = read("Contents of (__TEXT,__text) section\n" + "\n".join(rows) + "\n")
    assert (bytes(program.data), program.problems) == (task, ())


def test_rows_of_a_short_offset_and_one_word_are_a_dump(chain):
    words = enumerate(struct.unpack(f"<{len(chain) // 4}I", chain))
    rows = [f"{4 * index:#06x}  {word:08x}\n" for index, word in words]
    assert bytes(read("".join(rows)).data) == chain
    assert "cut short" in messages(read("".join(rows[:-3])), "error")[0]
