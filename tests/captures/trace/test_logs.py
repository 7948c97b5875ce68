import bz2
import gzip
import json
import lzma
import re
from itertools import islice

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from captures.load import load, load_bytes
from captures.reader import LoadOptions
from captures.trace import Trace, importer, joining, synthetic
from captures.trace.bases import M1_BASE
from captures.trace.rows import note_at
from decoders import limits
from decoders.errors import Cancelled, DecodeError, LimitError

PUSH = 0x26BC24008
PC = 0xFFFFFE001387B1C0
SUBMIT = synthetic.enable() + synthetic.submit()
LOGS = {
    "m1n1": "".join(synthetic.m1n1_lines(SUBMIT)),
    "regmap": "[ANETracer@/arm-io/ane] MMIO: W.4   BAR1[(4, 0)] = 0x4000 ()\n"
    "[0x10][cpu1] [ANETracer] MMIO: R.4   TM_STATUS = 0x1 (IDLE=1)\n",
    "ftrace": "".join(synthetic.ftrace_lines(SUBMIT)),
    "mmiotrace": "W 4 1279.247106 2 0xb0600228 0x1f932000 0x0 0\nR 4 1279.247112 2 0xb0600220 0x40 0x0 0\n",
    "kernel": "[1.5] ane 26bc04000.ane: tm execution failed w/ -110\n"
    "[1.6] ANERD TM_STATUS tm+0x54 -> 0x1 (ps act 0xf)\n",
    "strace": "ioctl(3, 0xc0186441, 0x7ffe77ea6d90) = 0\nioctl(3, 0xc0986443, 0x7ffe77ea6d90) = 0\n",
}


def accesses(trace):
    return [(event.op, event.width, event.address, event.value) for event in trace]


def result(trace):
    events = [(e.op, e.width, e.address, e.value, e.name, e.cpu, e.pc, e.time, e.caller) for e in trace]
    submits = [(s.event, s.queue, s.td_count, s.td_size, s.outcome, s.slots) for s in trace.submits]
    return trace.format, trace.reads, trace.writes, events, submits


@pytest.mark.parametrize(
    ("line", "cpu", "pc", "time"),
    [
        (f"[cpu2] [{PC:#x}] MMIO: W.4   0x26bc24008 (ane[0], offset 0x1c24008) = 0x405", 2, PC, None),
        (f"[cpu12][{PC:#x}] MMIO: W.4   0x26bc24008 (task manager (tm), offset 0x08) = 0x405", 12, PC, None),
        (f"[{PC:#x}] MMIO: W.4   0x26bc24008 (unknown, offset 0x26bc24008) = 0x405", None, PC, None),
        (f"[{PC:#x}] MMIO: W 0x26bc24008 = 0x405", None, PC, None),
        (
            "  // [cpu1] MMIO: W.4   0x26bc24008 (ane[0], offset 0x1c24008) = 0x405 // was = 0x7",
            1,
            None,
            None,
        ),
        (
            "a = 0x9 → [cpu1] MMIO: W.4   0x26BC24008 (ane[0], offset 0x1c24008) = 0x405, a push",
            1,
            None,
            None,
        ),
        (
            "[0x16e3600][cpu2] [ANETracer@/arm-io/ane] MMIO: W.4   REQ_PUSH = 0x405 (QID=4(Q4), X=0x5)",
            2,
            None,
            1,
        ),
        ("[Mine] MMIO: W.4   REQ_PUSH = 0x405 ()", None, None, None),
        ("[ANETracer@/arm-io/ane] MMIO: W.4   0x26bc24008 = 0x405", None, None, None),
        (f"W 4 12.500000 2 0x26bc24008 0x405 {PC:#x} 0", None, PC, 12.5),
        (
            "[   12.500000] ane 26bc04000.ane: ANEWR TM_PUSH tm+0x08 <- 0x405 (ps act 0xffffff)",
            None,
            None,
            12.5,
        ),
        (
            "Sep 20 14:37:17 host kernel: ane 26bc04000.ane: ANEWR TM_PUSH tm+0x08 <- 0x405 (ps act 0xf)",
            None,
            None,
            None,
        ),
    ],
)
def test_each_form_of_a_line_is_the_same_access(read, line, cpu, pc, time):
    (event,) = read(line + "\n")
    assert (event.op, event.width, event.address, event.value, event.name) == (
        "write",
        4,
        PUSH,
        0x405,
        "REQ_PUSH",
    )
    assert (event.cpu, event.pc, event.time) == (cpu, pc, time)


@pytest.mark.parametrize(
    ("prefix", "cpu", "time"),
    [
        ("   kworker/u16:2 x-y-77  (     77) [003] d..1.  812.345001: ", 3, 812.345001),
        ("      ane-replay-4242  [000]   812.345001123: ", 0, 812.345001123),
        ("ane-repl-4242    5.....  812.345001: ", 5, 812.345001),
        ("", None, None),
    ],
)
def test_ftrace_prefixes(read, prefix, cpu, time):
    (event,) = read(
        f"{prefix}rwmmio_write:    f+0x4/0x8 [ane] -> {PC:#x} width=16 val=0 addr=0xffff800085a60008\n"
    )
    assert (event.cpu, event.time, event.width, event.value, event.pc) == (cpu, time, 2, 0, PC)
    assert event.caller == f"f+0x4/0x8 [ane] -> {PC:#x}"


def test_wide_accesses_split_low_half_first_and_count_once(read):
    trace = read(
        "MMIO: W.8 + 0x26bc25540 (ane[0], offset 0x1c25540) = 0x428000004000\n"
        "MMIO: R.1   0x26b90c000 (ane[0], offset 0x190c000) = 0x7f\n"
        "MMIO: R 0x100 = 0x100000002\n"
        "[Handoff] MMIO: R.8   MAGIC = 0x4b1d000000000002 ()\n"
    )
    assert (trace.reads, trace.writes) == (3, 1)
    assert [(e.label, e.width, e.value, e.line) for e in trace] == [
        ("BAR1[4,0]", 4, 0x4000, 1),
        ("BAR1[4,1]", 4, 0x4280, 1),
        ("0x26b90c000", 1, 0x7F, 2),
        ("0x100", 4, 2, 3),
        ("0x104", 4, 1, 3),
        ("MAGIC", 4, 2, 4),
        ("MAGIC+4", 4, 0x4B1D0000, 4),
    ]


@pytest.mark.parametrize("value", ["0x100000000", "0x", "0x+5", "0x5g", "0x" + "0" * 16 + "1"])
def test_a_value_that_cannot_be_right_leaves_its_line_unparsed(read, value):
    start = "MMIO: W.4   0x26bc24008 (ane[0], offset 0x1c24008) = "
    trace = read(f"{start}0x1\n{start}{value}\n{start}0x2\n")
    assert ([event.value for event in trace], trace.unparsed_lines) == ([1, 2], 1)


def test_a_log_file_counts_each_pair_once(read, small_pieces):
    pairs = zip(synthetic.m1n1_lines(SUBMIT), SUBMIT, strict=True)
    text = "".join(f"# {line}p.write32({M1_BASE:#x} + {a.offset:#x}, {a.value:#x})\n" for line, a in pairs)
    trace = read(text + "p.read32(0x200000000)\n")
    assert accesses(trace) == accesses(read(SUBMIT))
    assert [note_at(trace, index).text for index in range(len(trace.columns.notes))] == [
        "p.read32(0x200000000)"
    ]


@pytest.mark.parametrize("left_out", ["", "rwmmio_write", "rwmmio_post_write", "rwmmio_read"])
def test_ftrace_gives_each_access_once_whichever_events_are_on(read, small_pieces, left_out):
    text = "".join(line for line in synthetic.ftrace_lines(SUBMIT) if f" {left_out}:" not in line)
    trace = read(text)
    assert accesses(trace) == accesses(read(SUBMIT))
    assert (trace.unparsed_lines, trace.warnings) == (0, ())


def test_reads_without_their_values_are_not_made_up(read):
    trace = read("".join(line for line in synthetic.ftrace_lines(SUBMIT) if "post_read" not in line))
    assert trace.reads == 0
    assert "rwmmio_post_read" in trace.warnings[0]


def test_a_read_that_never_returned_is_named(read):
    lines = list(synthetic.ftrace_lines(synthetic.submit()[:42]))[:-1]
    other_cpu = lines[0].replace("[002]", "[005]").replace("addr=0xffff8", "addr=0xffff9")
    trace = read("".join(lines) + other_cpu)
    assert f"line 83: the read of {synthetic.VIRTUAL_BASE + 0x1C24054:#x} never returned" in trace.warnings[0]
    assert (trace.submits[0].outcome, trace.submits[0].reason) == ("hang", "a read never returned")


def test_a_read_may_return_on_another_cpu(read):
    before, after = synthetic.ftrace_lines([synthetic.read("TM_STATUS")])
    assert not any("never" in warning for warning in read(before + after.replace("[002]", "[003]")).warnings)


@pytest.mark.parametrize(
    "marker",
    [
        "CPU:2 [LOST 15 EVENTS]",
        "CPU:2 [15 EVENTS DROPPED]",
        "MARK 1.000000 Lost 15 events.",
        "# entries-in-buffer/entries-written: 85/100   #P:8",
    ],
)
def test_lost_events_are_warnings(read, marker):
    (warning,) = read(f"{marker}\n{LOGS['ftrace']}").warnings
    assert re.match("line 1: .*lost", warning)
    assert "15" in warning


def test_other_lines_keep_their_places(read, small_pieces):
    lines = LOGS["m1n1"].splitlines()
    lines[30:30] = ["TTY> hello", "", "IRQ: ane: 5"]
    trace = read("\n".join(["$ cat log", *lines, "bye\n"]))
    notes = [note_at(trace, index) for index in range(len(trace.columns.notes))]
    assert [(n.line, n.event, n.text) for n in notes] == [
        (1, 0, "$ cat log"),
        (32, 30, "TTY> hello"),
        (34, 30, "IRQ: ane: 5"),
        (len(lines) + 2, len(trace), "bye"),
    ]
    assert trace.unparsed_lines == 4
    assert [trace.original_line(index) for index in range(len(trace))] == LOGS["m1n1"].splitlines()


def test_formats_mix_in_order(read):
    trace = read(LOGS["kernel"] + LOGS["regmap"] + LOGS["mmiotrace"] + LOGS["kernel"])
    assert [event.line for event in trace] == [2, 3, 4, 5, 6, 8]


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines()).encode()


SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "doubled cr": lambda text: text.replace("\n", "\r\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "colours": each_line(lambda line: re.sub("(0x.)", "\x1b[1;32m\\1\x1b[m", line) + "\x1b[K"),
    "hashes": each_line(lambda line: f"# {line}"),
    "slashes": each_line(lambda line: f"\t//{line}  "),
    "quoted": each_line(lambda line: f"> {line}"),
    "numbered": each_line(lambda line: f"trace.log:12:{line}"),
    "tabs": each_line(lambda line: re.sub("  +", "\t", line)),
    "no-break spaces": each_line(lambda line: line.replace(" ", "\xa0")),
    "prompts": lambda text: f"me@m1 ~ % cat trace.log\n{text}me@m1 ~ % ".encode(),
    "text between": each_line(lambda line: f"{line}\n\nTTY> caf\xe9 = 0x5"),
    "windows text": lambda text: f"caf\xe9\n{text}".encode("cp1252"),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "a cut last line": lambda text: (text + text[:25]).encode(),
    "zeros after a crash": lambda text: text.encode() + bytes(5000),
    "zeros before": lambda text: bytes(5000) + text.encode(),
    "a long preamble": lambda text: b"booting\n" * 20_000 + text.encode(),
    "gzip": lambda text: gzip.compress(text[:20].encode()) + gzip.compress(text[20:].encode()),
    "xz": lambda text: lzma.compress(text.encode("utf-16")),
    "bz2": lambda text: bz2.compress(text.encode()),
    "zstd": lambda text: zstandard.compress(text[:20].encode()) + zstandard.compress(text[20:].encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_reads_alike(read, saving):
    for text in LOGS.values():
        assert result(read(SAVINGS[saving](text))) == result(read(text))


def test_a_last_line_that_may_be_cut_is_not_trusted_in_silence(read):
    assert "no line end" in read("MMIO: W.4 0x26bc24008 = 0x40").warnings[0]
    whole = "".join(islice(synthetic.ftrace_lines(SUBMIT), 101))
    trace = read(whole[:-4])
    assert (len(trace), trace.unparsed_lines) == (50, 1)


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, zstandard.compress])
def test_a_cut_archive_gives_its_start_and_says_so(read, compress):
    made = list(islice(synthetic.busy_driver(), 6000))
    data = compress("".join(synthetic.m1n1_lines(made)).encode())
    trace = read(data[: len(data) * 2 // 3])
    assert 1000 < len(trace) < 6000
    assert trace.value[:-1].tolist() == [access.value for access in made[: len(trace) - 1]]
    assert "cut short" in trace.damage[0]


_ORACLE = re.compile(r"(?:\[0x(\w+)\])?\[cpu(\d+)\] MMIO: ([RW])\.4 0x(\w+) = 0x(\w+)")
_LINES = st.builds(
    "{}{}[cpu{}] MMIO: {}.4 {:#x} = {:#x}{}\n".format,
    st.sampled_from(["", "# ", "é ", "x = 0x1 ", "][cpu "]),
    st.one_of(st.just(""), st.integers(0, 1 << 48).map("[{:#x}]".format)),
    st.integers(0, 1),
    st.sampled_from("RW"),
    st.sampled_from([0, PUSH, (1 << 64) - 4]),
    st.integers(0, (1 << 32) - 1),
    st.sampled_from(["", " ()", " // = 0x5", "; ü"]),
)


@given(st.lists(_LINES, min_size=1, max_size=40))
def test_the_quick_import_agrees_with_a_regex_for_each_line(lines):
    trace = load_bytes("".join(lines).encode(), "log")
    found = [_ORACLE.search(line).groups() for line in lines]
    assert [(e.cpu, e.op[0].upper(), e.address, e.value) for e in trace] == [
        (int(cpu), op, int(address, 16), int(value, 16)) for _, cpu, op, address, value in found
    ]
    assert [e.time and round(e.time * 24e6) for e in trace] == [t and int(t, 16) for t, *_ in found]


def test_the_usual_line_means_the_same_with_a_remark(read):
    text = LOGS["m1n1"] + f"# [cpu10] [{PC:#x}] MMIO: R.8 + 0x26bc25540 (a (b, offset 0x0) = 0x428000004000\n"
    assert result(read(text.replace("\n", " // remark\n"))) == result(read(text))


def test_pieces_do_not_change_the_result(read, monkeypatch):
    text = LOGS["m1n1"] * 2 + LOGS["ftrace"] + LOGS["regmap"]
    whole = result(read(text))
    monkeypatch.setattr(importer, "PIECE_BYTES", 2500)
    for sites in (5, 100):  # pieces share no sites, and all
        monkeypatch.setattr(joining, "_SITES_OF_A_SWEEP", sites)
        assert result(read(text)) == whole


def test_the_start_shows_first_and_progress_can_cancel(small_pieces):
    starts, steps = [], []
    data = LOGS["m1n1"].encode() * 4
    trace = load_bytes(
        data, "log", LoadOptions(on_partial=starts.append), progress=lambda *step: steps.append(step)
    )
    (start,) = starts
    assert start.partial
    assert not trace.partial
    assert 0 < len(start) < len(trace)
    assert accesses(start) == accesses(trace)[: len(start)]
    assert steps == sorted(steps)
    assert steps[-1][1] == len(data)

    def cancel(done, total):
        if done > total // 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        load_bytes(data, "log", progress=cancel)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_EVENTS", 3)
    line = "MMIO: W.4 0x0 = 0x0\n"
    assert len(read(line * 3 + "\n" * 9)) == 3
    with pytest.raises(LimitError, match="more than 3 events"):
        read(line * 4)
    with pytest.raises(LimitError, match="more than 12 lines"):
        read(line * 3 + "\n" * 10)


def test_text_that_is_no_capture_is_refused(read):
    with pytest.raises(DecodeError, match="starts '# notes', but none of its lines"):
        read("# notes\nTTY> hello\nMMIO: is a way to reach registers\ncpus=1\n")


def test_the_corpus_gives_its_counts(corpus):
    entries = [
        e
        for e in json.loads((corpus / "traces/index.json").read_text())["files"]
        if e["file"].endswith(".log")
    ]
    assert len(entries) >= 19
    for entry in entries:
        trace = load(corpus / "traces" / entry["file"])
        assert isinstance(trace, Trace)
        assert (trace.reads, trace.writes) == (entry["reads"], entry["writes"]), entry["file"]
        if entry["first_event"]:
            assert trace.original_line(0) == entry["first_event"]
            assert trace.original_line(len(trace) - 1) == entry["last_event"]


def test_one_submit_in_three_formats_gives_the_same_events(corpus):
    def engine_events(name):
        trace = load(corpus / "traces" / f"synthetic-{name}-submit-abi1.log")
        (submit,) = trace.submits
        assert (submit.queue, submit.td_count, submit.td_size, submit.outcome) == (4, 1, 0x274, "ok")
        assert submit.slots == {0: 0x4000, 1: 0x4280, 4: 0xC000, 5: 0x10000, 6: 0x14000}
        return [(e.op, e.address, e.value, e.name) for e in trace if e.block in ("tm", "tq")]

    printed = engine_events("m1n1-print")
    assert len(printed) == 77
    assert engine_events("m1n1-logfile") == engine_events("trace-cmd") == printed


def test_named_and_printed_logs_of_the_corpus_agree(corpus):
    printed, named = (
        load(corpus / f"traces/synthetic-m1n1-{n}.log")
        for n in ("print-submit-original", "regmap-submit-async")
    )
    assert accesses(named)[:-1] == accesses(printed)
    assert np.array_equal(named.places.identity[named.place][:-1], printed.places.identity[printed.place])


@pytest.mark.parametrize("header", ["# tracer: nop\n#\n", "cpus=8\n", "VERSION 20070824\n"])
def test_a_tracer_that_recorded_nothing_is_named(read, header):
    with pytest.raises(DecodeError, match="header but no register accesses"):
        read(header)
