from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captures.diff.programs.changes import NO_TASK
from captures.diff.programs.comparison import compare_programs
from captures.diff.programs.pairing import pair_tasks
from decoders.building import samples
from decoders.building.builder import build_hwx
from decoders.containers import decode_program
from decoders.meaning.registers import builtin_field
from decoders.patches import InsertTask, MoveTask, RemoveTask, SetBits
from decoders.progress import no_progress
from tests.programs import edited, sample

COUNT = 2000
PLACES = [
    (0, 0),
    (0, 1999),
    (2000, 0),
    (2000, 1999),
    (700, 699),
    (700, 700),
    (700, 701),
    (1500, 20),
    (20, 1500),
]


@cache
def chain(variety, count=COUNT):
    return decode_program(samples.long_chain(count, variety))


def told(left, right):
    changes = compare_programs(left, right).changes
    return [(change.name, change.left_task, change.right_task) for change in changes]


@pytest.mark.parametrize("variety", [1, 4, 300])
@pytest.mark.parametrize(("place", "task"), PLACES)
@pytest.mark.parametrize("edit", ["PE.Cfg.OpMode=4", "TileDMADst.BaseAddr.Addr=1"])
def test_one_insertion_and_one_edit_are_two_changes(variety, place, task, edit):
    left = chain(variety)
    right = edited(left, edit, task=task).patched(InsertTask(place, sample("relu").chain[0].data))
    name, moved_to = edit.split("=")[0], task + (place <= task)
    assert told(left, right) == [("task inserted", None, place), (name, task, moved_to)]
    assert told(right, left) == [("task removed", place, None), (name, moved_to, task)]


@pytest.mark.parametrize(("place", "task"), PLACES)
def test_so_are_a_copy_of_a_task_and_an_edit(place, task):
    left = chain(300)
    right = edited(left, "PE.Cfg.OpMode=4", task=task).patched(InsertTask(place, left.chain[50].data))
    assert len(told(left, right)) == len(told(right, left)) == 2


@pytest.mark.parametrize(("start", "end"), [(0, 1), (5, 6), (5, 7), (9, 5), (0, 199), (199, 0), (30, 150)])
@pytest.mark.parametrize("variety", [1, 200])
def test_a_move_is_one_change(variety, start, end):
    left = edited(chain(variety, 200), "PE.Cfg.OpMode=4", task=start)
    assert [name for name, _, _ in told(left, left.patched(MoveTask(start, end)))] == ["task moved"]


def test_many_near_moves_are_one_change_each():
    left = chain(200, 200)
    right = left.patched(*(MoveTask(task, task + 1) for task in range(0, 200, 10)))
    assert [name for name, _, _ in told(left, right)] == ["task moved"] * 20


def test_swapped_halves_are_moves_and_not_unrelated():
    left = chain(60, 60)
    right = left.patched(*[MoveTask(0, 59)] * 30)
    assert [name for name, _, _ in told(left, right)] == ["task moved"] * 30


def test_a_moved_task_of_its_own_shape_may_also_be_edited():
    left = chain(40, 40).patched(InsertTask(3, sample("relu").chain[0].data))
    right = edited(left, "ExeCycles=9", task=3).patched(MoveTask(3, 30))
    assert told(left, right) == [("task moved", 3, 30), ("Header.ExeCycles", 3, 30)]


def test_an_insertion_is_found_when_every_task_differs_too():
    left, cycles = chain(300, 300), builtin_field("ExeCycles")
    right = left.patched(*(SetBits.of_field(task, cycles, 7 + task) for task in range(300)), RemoveTask(123))
    comparison = compare_programs(left, right)
    assert (comparison.summary, len(comparison.changes)) == (
        "Task 123 (min, add 1.788e-06) is removed; no other behaviour change.",
        300,
    )


def test_unrelated_programs_say_so():
    other = decode_program(
        build_hwx([sample(name).chain[0].data for name in ("relu", "matvec", "edges")] * 100)
    )
    comparison = compare_programs(chain(300, 300), other)
    assert comparison.summary == "The programs look unrelated: of their 300 and 300 tasks, 0 could be paired."
    assert {change.kind for change in comparison.changes} == {"task"}


def test_a_resized_network_is_still_related():
    left, width = chain(4, 40), builtin_field("Win")
    right = left.patched(*(SetBits.of_field(task, width, 2 + task) for task in range(40)))
    assert (
        compare_programs(left, right).summary
        == "Common.InDim.Win differs in 40 tasks; no other behaviour change."
    )


rows = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), max_size=40)


@given(rows, rows)
def test_every_task_is_in_one_pair_or_none_and_in_one_row(left, right):
    a, b = (np.array(side, np.uint32).reshape(-1, 2) for side in (left, right))
    likeness = lambda: (a[:, 0].astype(np.uint64), b[:, 0].astype(np.uint64))  # noqa: E731
    pairing = pair_tasks(a, b, [likeness, likeness], no_progress)
    assert sorted([*pairing.left, *pairing.removed]) == list(range(len(a)))
    assert sorted([*pairing.right, *pairing.inserted]) == list(range(len(b)))
    i, j = pairing.rows()
    assert (i[i != NO_TASK].tolist(), j[j != NO_TASK].tolist()) == (list(range(len(a))), list(range(len(b))))
    opposite = (i != NO_TASK) & (j != NO_TASK)
    assert j[opposite].tolist() == pairing.right[~pairing.moved].tolist()
