import itertools
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given

from decoders import limits
from decoders.building.network import Network
from decoders.containers import decode_program
from decoders.errors import Cancelled, LimitError
from decoders.meaning import dataflow
from decoders.meaning.dataflow import Dataflow, unwritten_reads
from decoders.meaning.streams import Place
from tests.dataflow_programs import ROW, copy, program_of, random_programs, repeated_blocks, scratch

IN_L2, CHAINED = 0, 3
ATAN2 = [(0, 3), (1, 3), (2, 3), (3, 4), (4, 5), (5, 6), (6, 7)]


def lines_of(stream):
    """Worked out element by element, with no ranges."""
    places = itertools.product(*map(range, stream.shape))
    return {(stream.slot, (stream.base + int(np.dot(place, stream.strides))) // 64) for place in places}


@given(random_programs())
def test_it_agrees_with_following_every_line(program):
    writers, readers = {}, defaultdict(set)
    sizes, ordering = Counter(), set()
    for task, meaning in enumerate(program.meanings):
        for source in meaning.sources:
            for line in lines_of(source):
                sizes[task, source.role, writers.get(line)] += 64
                readers[line].add(task)
        for line in lines_of(meaning.result):
            ordering |= {
                (other, task) for other in {*readers.pop(line, ()), writers.get(line)} - {None, task}
            }
            writers[line] = task
    edges = {(writer, task) for task, _, writer in sizes if writer is not None}

    flow = Dataflow(program.meanings)
    assert {(read.task, read.role, read.writer): read.size for read in flow.reads} == sizes
    assert flow.edges == sorted(edges)
    assert flow.ordering == sorted(ordering - edges)
    assert flow.final_writers.get(4, []) == sorted({task for (slot, _), task in writers.items() if slot == 4})
    assert unwritten_reads(program.meanings) == [r for r in flow.reads if r.writer is None and r.slot == 3]


@pytest.mark.parametrize(
    ("name", "edges"),
    [
        ("programs/atan2_macos14.hwx", ATAN2),
        ("programs/atan2_macos14.ane", ATAN2),
        ("programs/concat.hwx", []),
        ("streams/sigmoid.bin", [(0, 1)]),  # chained
        ("streams/softmax.bin", [(0, 1), (1, 2), (2, 3), (2, 4), (3, 4)]),  # reductions stay in L2
        ("streams/ceil.bin", [(0, 1), (1, 3), (2, 3)]),  # task 2 reuses task 0's scratch
        # Task 0 writes the weights of 2 and 3, whose results lie side by side in L2 and are read as one.
        ("streams/matmul.bin", [(0, 2), (0, 3), (1, 2), (1, 3), (2, 4), (3, 4)]),
    ],
)
def test_real_programs(corpus, name, edges):
    assert Dataflow(decode_program((corpus / name).read_bytes()).meanings).edges == edges


def test_no_real_program_reads_what_nothing_wrote(corpus):
    paths = [*corpus.glob("programs/*"), *corpus.glob("streams/*")]
    assert len(paths) > 40
    assert not [path for path in paths if unwritten_reads(decode_program(path.read_bytes()).meanings)]


def test_a_read_is_split_among_its_writers_and_what_is_left():
    net = Network()
    out, x = net.output("out", (1, 1, 1, 128)), net.input("x", ROW)
    copy(net, x, scratch(2))
    copy(net, x, scratch(0))
    copy(net, scratch(0, lines=4), out)
    parts = [
        (r.writer, r.start, r.end, r.size, r.unwritten) for r in Dataflow(program_of(net).meanings).reads[2:]
    ]
    assert parts == [(None, 64, 256, 128, True), (0, 128, 192, 64, False), (1, 0, 64, 64, False)]


def test_l2_goes_by_the_last_result_at_the_base():
    net = Network()
    out, x = net.output("out", ROW), net.input("x", ROW)
    for base in (0x10, 0x40, 0x10):
        copy(net, x, out, ResultType=IN_L2, ResultBase__Addr=base)
    net.combine(
        "add",
        x,
        x,
        out,
        {"SourceType": IN_L2, "SourceBase.Addr": 0x10, "Source2DMA": 0, "Source2Base.Addr": 0x40},
    )
    copy(net, x, out, SourceType=IN_L2, SourceBase__Addr=0x800)
    meanings = program_of(net).meanings
    assert Dataflow(meanings).edges == [(1, 3), (2, 3)]
    assert (0, 2) in Dataflow(meanings).ordering
    assert [(r.task, r.place, r.start) for r in unwritten_reads(meanings)] == [(4, Place.L2, 0x8000)]


def test_a_chained_source_needs_a_chained_result_just_before_it():
    net = Network()
    out, x = net.output("out", ROW), net.input("x", ROW)
    copy(net, x, out, SourceType=CHAINED, ResultType=CHAINED)
    copy(net, x, out, SourceType=CHAINED)
    copy(net, x, out, SourceType=CHAINED)
    meanings = program_of(net).meanings
    assert Dataflow(meanings).edges == [(0, 1)]
    assert [read.task for read in unwritten_reads(meanings)] == [0, 2]


def test_weights_that_an_earlier_task_wrote_are_an_edge():
    net = Network()
    out, x = net.output("out", ROW), net.input("x", ROW)
    copy(net, x, scratch(0))
    net.convolve(x, np.ones((1, 1, 1, 1)), out, fields={"KBase0": 3})
    assert [(r.role, r.writer) for r in Dataflow(program_of(net).meanings).reads[1:]] == [
        ("source", None),
        ("kernel", 0),
    ]


def test_an_empty_tensor_reads_and_writes_nothing():
    net = Network()
    out, x = net.output("out", ROW), net.input("x", ROW)
    copy(net, x, scratch(0), Wout=0)
    copy(net, scratch(0), out, Win=0)
    flow = Dataflow(program_of(net).meanings)
    assert (flow.edges, flow.ordering, [read.task for read in flow.reads]) == ([], [], [0])


def test_with_too_many_gaps_it_follows_whole_extents_and_says_so(monkeypatch):
    net = Network()
    out, x = net.output("out", (1, 1, 4, 32)), net.input("x", (1, 1, 4, 32))
    copy(net, x, scratch(0, rows=4, row_lines=2))
    copy(net, x, scratch(1, rows=4, row_lines=2))
    copy(net, scratch(0, rows=4, row_lines=2), out)
    meanings = program_of(net).meanings
    assert [(r.writer, r.exact) for r in Dataflow(meanings).reads[2:]] == [(0, True)]
    monkeypatch.setattr(dataflow, "_MOST_RANGES", 6)
    assert [(r.writer, r.exact) for r in Dataflow(meanings).reads[2:]] == [(0, False), (1, False)]


def test_the_edge_limit(monkeypatch):
    meanings = repeated_blocks(5).meanings  # seven reads
    monkeypatch.setattr(limits, "MAX_DATAFLOW_EDGES", 7)
    assert len(Dataflow(meanings).reads) == 7
    monkeypatch.setattr(limits, "MAX_DATAFLOW_EDGES", 6)
    with pytest.raises(LimitError, match="more than 6 edges"):
        Dataflow(meanings)
    assert unwritten_reads(meanings) == []  # pre-flight is not held to it


def test_it_can_be_cancelled_midway():
    def progress(done, total):
        if done > 0.6 * total:
            raise Cancelled()

    with pytest.raises(Cancelled):
        Dataflow(repeated_blocks(1000).meanings, progress)
