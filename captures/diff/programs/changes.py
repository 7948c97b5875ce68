"""The changes between two programs. They are kept as columns, and become objects one at a time."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from captures.diff.programs.parts import Numbers, RegisterPart
from captures.diff.programs.values import WeightsDifference
from decoders.fields.field import Field
from decoders.meaning.liveness import Significance
from decoders.wording import counted

Kind = Literal["field", "task", "tensor", "weights"]
LEFT, RIGHT = 0, 1
SIDE_NAMES = ("left", "right")
NO_TASK = -1
_ORDER = list(Significance)


@dataclass(frozen=True, slots=True)
class Change:
    """One difference. `left` and `right` are raw numbers for a field, and None for what is not there."""

    kind: Kind
    significance: Significance
    name: str
    left: Any
    right: Any
    left_text: str
    right_text: str
    left_task: int | None = None
    right_task: int | None = None
    remark: str = ""
    sentence: str = ""  # the change in words, where `name: left → right` would not do
    parts: tuple[RegisterPart | None, RegisterPart | None] = (
        None,
        None,
    )  # None where a generation has no such field
    weights: WeightsDifference | None = None
    details: Mapping[str, Any] = field(default_factory=dict)  # further JSON keys

    @property
    def part(self) -> RegisterPart | None:
        return self.parts[LEFT] or self.parts[RIGHT]

    @property
    def field(self) -> Field | None:
        return self.part.field if self.part else None

    @property
    def title(self) -> str:
        """What a list calls it."""
        return "slot order" if "slots" in self.details else self.name

    @property
    def tasks(self) -> tuple[int | None, int | None]:
        return self.left_task, self.right_task

    @property
    def where(self) -> str:
        """`task 3`, or `task 3 → 4` if its number differs."""
        numbers = dict.fromkeys(str(task) for task in self.tasks if task is not None)
        return f"task {' → '.join(numbers)}" if numbers else ""

    def __str__(self) -> str:
        return self.sentence or f"{self.name} {self.left_text} → {self.right_text}"

    def to_json(self) -> dict[str, Any]:
        left, right, part = self.left, self.right, self.part
        if part is not None:
            left, right = part.to_json(left), part.to_json(right)
        return {
            "kind": self.kind,
            "significance": self.significance.value,
            "left_task": self.left_task,
            "right_task": self.right_task,
            "field": None if self.kind == "task" else self.name,
            "left": left,
            "right": right,
            "left_text": self.left_text,
            "right_text": self.right_text,
            "remark": self.remark,
            **self.details,
        }


@dataclass(frozen=True, eq=False)
class Group:
    """Changes to one thing, of one significance, in any number of tasks."""

    significance: Significance
    rank: float  # lower comes first among groups of one significance
    left_tasks: Numbers  # NO_TASK where the change has none
    right_tasks: Numbers
    make: Callable[[int], Change]
    uniform: bool = True  # the two values are the same in every task
    one_sided: int | None = None  # LEFT or RIGHT: the register is written on that side only
    likeness: Callable[[], NDArray] | None = None  # equal for changes that differ only in their two tasks

    @classmethod
    def of(cls, changes: Sequence[Change], rank: float) -> Group:
        tasks = np.array([[NO_TASK if task is None else task for task in c.tasks] for c in changes])
        uniform = len({str(change) for change in changes}) == 1
        return cls(changes[0].significance, rank, tasks[:, 0], tasks[:, 1], changes.__getitem__, uniform)

    def __len__(self) -> int:
        return len(self.left_tasks)

    def __iter__(self) -> Iterator[Change]:
        return map(self.make, range(len(self)))

    def find(self, tasks: tuple[int | None, int | None]) -> list[int]:
        """The places of its changes between these two tasks."""
        left, right = (NO_TASK if task is None else task for task in tasks)
        return np.flatnonzero((self.left_tasks == left) & (self.right_tasks == right)).tolist()

    @cached_property
    def change(self) -> Change:
        """The first."""
        return self.make(0)

    @property
    def where(self) -> str:
        return self.change.where if len(self) == 1 else counted(len(self), "task")


class Changes(Sequence[Change]):
    """Every change, most significant first."""

    def __init__(self, groups: Iterable[Group]) -> None:
        self.groups = sorted(groups, key=lambda group: (_ORDER.index(group.significance), group.rank))
        self._starts = [0, *accumulate(map(len, self.groups))]

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Change]:
        return (change for group in self.groups for change in group)

    @overload
    def __getitem__(self, index: int) -> Change: ...

    @overload
    def __getitem__(self, index: slice) -> list[Change]: ...

    def __getitem__(self, index: int | slice) -> Change | list[Change]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        number = bisect_right(self._starts, chosen) - 1
        return self.groups[number].make(chosen - self._starts[number])

    def of_significance(self, significance: Significance) -> list[Group]:
        return [group for group in self.groups if group.significance is significance]

    @cached_property
    def counts(self) -> dict[Significance, int]:
        return {each: sum(map(len, self.of_significance(each))) for each in Significance}

    def in_task(self, side: int, task: int) -> list[Change]:
        """The changes of one task of one side."""
        tasks = ((group, (group.left_tasks, group.right_tasks)[side]) for group in self.groups)
        return [group.make(at) for group, column in tasks for at in np.flatnonzero(column == task).tolist()]

    def worst_by_task(self, side: int, task_count: int) -> Numbers:
        """For each task of a side, the place in `Significance` of its first change, or past the end."""
        worst = np.full(task_count, len(_ORDER))
        for group in reversed(self.groups):
            tasks = (group.left_tasks, group.right_tasks)[side]
            worst[tasks[tasks != NO_TASK]] = _ORDER.index(group.significance)
        return worst
