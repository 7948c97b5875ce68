import gc
from itertools import combinations

import pytest
from hypothesis import given

from decoders.building import samples
from decoders.building.network import Network
from decoders.containers import decode_program
from plugins.dataflow.drawing import box_of
from plugins.dataflow.flow import Flow, named_tasks
from plugins.dataflow.layout import NodeKind, lay_out
from tests.dataflow_programs import ROW, copy, program_of, random_programs, repeated_blocks, scratch


def assert_faithful_and_tidy(program):
    flow = Flow(program)
    picture = lay_out(flow)
    drawn = set()
    for link in picture.links:
        source, target = link.path[0], link.path[-1]
        assert source.x + source.width < target.x
        if target.kind is NodeKind.TASK and source.kind is NodeKind.TASK:
            drawn.add((source.task, target.task))
        elif source.kind is NodeKind.FAR:
            drawn |= {(read.writer, target.task) for read in source.reads if read.task == target.task}
    assert sorted(drawn) == flow.dataflow.edges
    boxes = list(map(box_of, {*picture.nodes, *(node for link in picture.links for node in link.path)}))
    for box in boxes:
        assert 0 < box.x < box.x + box.width < picture.width
        assert 0 < box.y < box.y + box.height < picture.height
    for a, b in combinations(boxes, 2):
        assert a.x + a.width < b.x or b.x + b.width < a.x or a.y + a.height < b.y or b.y + b.height < a.y
    return picture


@given(random_programs(most_tasks=30))
def test_every_edge_is_drawn_forwards_and_nothing_overlaps(program):
    assert_faithful_and_tidy(program)


def test_real_programs(corpus):
    for path in corpus.glob("streams/*"):
        assert_faithful_and_tidy(decode_program(path.read_bytes()))


def test_atan2_is_three_copies_and_then_a_straight_line(corpus):
    tasks = assert_faithful_and_tidy(
        decode_program((corpus / "programs/atan2_macos14.hwx").read_bytes())
    ).tasks
    assert tasks[0].x == tasks[1].x == tasks[2].x
    assert tasks[0].y < tasks[1].y < tasks[2].y
    assert [task.y for task in tasks[3:]] == pytest.approx([tasks[1].y] * 5, abs=0.5)


@pytest.mark.parametrize(
    "program", [lambda: repeated_blocks(200), lambda: decode_program(samples.long_chain(150))]
)
def test_a_long_program_wraps_into_a_page(program):
    picture = assert_faithful_and_tidy(program())
    assert 1 < picture.width / picture.height < 8


def test_a_wide_fan_spills_into_more_columns():
    net = Network()
    out, x = net.output("out", (1, 1, 1, 32 * 150)), net.input("x", ROW)
    for line in range(150):
        copy(net, x, scratch(line))
    copy(net, scratch(0, lines=150), out)
    picture = assert_faithful_and_tidy(program_of(net))
    assert picture.height < picture.width
    assert [node.label for node in picture.nodes if node.kind is NodeKind.FAR] == ["from 134 tasks"]


def test_task_lists():
    assert named_tasks([0, 1, 2, 5, 7, 8, 9, 10]) == "tasks 0, 1, 2, 5, 7-10"


def test_an_old_graph_is_freed_without_the_collector_which_the_window_holds_back():
    flow = Flow(decode_program(samples.long_chain(50)))
    gc.collect()
    assert len(lay_out(flow).links) >= 50
    assert gc.collect() < 10
