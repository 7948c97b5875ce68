"""Compares two programs of any container, compiler or generation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from captures.diff.programs.buffers import Buffers
from captures.diff.programs.changes import LEFT, NO_TASK, RIGHT, Change, Changes, Group
from captures.diff.programs.fields import Tasks, field_groups
from captures.diff.programs.likeness import pair_sides
from captures.diff.programs.pairing import Pairing
from captures.diff.programs.parts import Numbers, Side
from captures.diff.programs.summary import caveats_on, remarks_on, summarise
from captures.diff.programs.weights import WeightsComparison
from decoders.meaning.liveness import Significance
from decoders.meaning.task import meaning_of_task
from decoders.meaning.tensors import Tensor
from decoders.program import Program
from decoders.progress import Progress, no_progress
from decoders.tasks.layout import Layout


@dataclass(frozen=True, eq=False)
class Comparison:
    """How `right` differs from `left`."""

    left: Program
    right: Program
    changes: Changes
    pairing: Pairing
    slots: dict[int, int]  # the right side's slot for each of the left's that has a counterpart
    tensors: tuple[tuple[Tensor | None, Tensor | None], ...]  # each beside its counterpart
    omissions: tuple[str, ...]

    @property
    def programs(self) -> tuple[Program, Program]:
        return self.left, self.right

    @cached_property
    def summary(self) -> str:
        """One sentence that names the likeliest cause."""
        return summarise(self)

    @cached_property
    def caveats(self) -> list[str]:
        """What limits the comparison: damage, missing weights, and generations that are little known."""
        return list(caveats_on(self))

    @cached_property
    def remarks(self) -> list[str]:
        """The caveats, and what else a reader should know, such as that the compilers differ."""
        return [*self.caveats, *remarks_on(self)]


def compare_programs(
    left: Program, right: Program, tasks: tuple[int, int] | None = None, progress: Progress = no_progress
) -> Comparison:
    """Compare whole programs, or with `tasks` one task of each. The two may be the same program."""
    for program, task in zip((left, right), tasks or (), strict=False):
        program.require_task(task)
    if left.generation == right.generation:
        keys = sorted({*left.chain.keys, *right.chain.keys})
        sides = Side(left, keys), Side(right, keys)
    else:
        sides = Side(left, left.chain.keys), Side(right, right.chain.keys)
    buffers = Buffers(left, right)
    pairing = Pairing.of_two(*tasks) if tasks else pair_sides(*sides, buffers, progress)
    if not (tasks and left.chain.data == right.chain.data):  # in one program, a slot is itself
        buffers.match_by_role(*sides, pairing)
    weights = WeightsComparison(*sides, pairing, whole=tasks is None, progress=progress)
    renumbered = bool(tasks) or pairing.renumbers
    groups = [
        *_task_groups(left, right, pairing),
        *field_groups(Tasks(sides, pairing, buffers, renumbered, weights.same), progress),
    ]
    if tasks is None and pairing.related:
        groups += buffers.tensor_groups(tasks_differ=bool(groups))
    groups += buffers.order_groups()
    changes, tensors = Changes(groups + weights.groups), tuple(buffers.tensor_pairs())
    return Comparison(left, right, changes, pairing, buffers.slots, tensors, tuple(weights.remarks))


def _task_groups(left: Program, right: Program, pairing: Pairing) -> Iterator[Group]:
    operations: dict[tuple[Layout, bytes], str] = {}

    def operation(program: Program, index: int | None) -> str | None:
        """Not from `program.meaning`, whose first answer costs a pass over every task."""
        if index is None:
            return None
        task = program.chain[index]
        content = task.layout, task.data[4 * task.layout.header_words :]
        if content not in operations:
            operations[content] = meaning_of_task(task, program.generation).operation
        return operations[content]

    def group(action: str, left_tasks: Numbers, right_tasks: Numbers) -> Group:
        def make(at: int) -> Change:
            tasks = [None if task == NO_TASK else int(task) for task in (left_tasks[at], right_tasks[at])]
            return _task_change(action, tasks, operation(left, tasks[LEFT]), operation(right, tasks[RIGHT]))

        return Group(Significance.BEHAVIOUR, -1, left_tasks, right_tasks, make, len(left_tasks) == 1)

    if len(pairing.inserted):
        yield group("inserted", np.full(len(pairing.inserted), NO_TASK), pairing.inserted)
    if len(pairing.removed):
        yield group("removed", pairing.removed, np.full(len(pairing.removed), NO_TASK))
    if pairing.moved.any():
        yield group("moved", pairing.left[pairing.moved], pairing.right[pairing.moved])


def _task_change(action: str, tasks: list[int | None], left: str | None, right: str | None) -> Change:
    number = tasks[RIGHT] if tasks[LEFT] is None else tasks[LEFT]
    destination = f" to {tasks[RIGHT]}" if action == "moved" else ""
    return Change(
        "task",
        Significance.BEHAVIOUR,
        f"task {action}",
        left,
        right,
        left or "absent",
        right or "absent",
        tasks[LEFT],
        tasks[RIGHT],
        sentence=f"task {number} ({left or right}) is {action}{destination}",
        details={"action": action},
    )
