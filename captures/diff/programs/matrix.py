"""Many programs at once: a row for each thing that varies among them, and a column for each program."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from captures.diff.programs.changes import LEFT, NO_TASK, RIGHT, Change, Group, Kind
from captures.diff.programs.comparison import Comparison, compare_programs
from captures.diff.programs.parts import Numbers, RegisterPart, part_named
from captures.diff.programs.summary import tally
from decoders.errors import WorkbenchError
from decoders.fields.field import Field
from decoders.meaning.liveness import Significance
from decoders.program import Program
from decoders.progress import Progress, no_progress

_ORDER = list(Significance)
_TASK_SUBJECTS = {
    "task inserted": "An inserted task",
    "task removed": "A removed task",
    "task moved": "A moved task",
}


class Cell(NamedTuple):
    value: Any  # as in a change: a field's raw number, or None for what is not there
    text: str
    task: int | None = None  # its number in this program
    part: RegisterPart | None = None
    differs: bool = False  # from the first program


@dataclass(frozen=True)
class MatrixRow:
    kind: Kind
    significance: Significance
    name: str
    task: int | None  # its number in the first program
    cells: tuple[Cell, ...]

    @property
    def field(self) -> Field | None:
        return next((cell.part.field for cell in self.cells if cell.part), None)

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "significance": self.significance.value,
            "task": self.task,
            "field": self.name,
            "values": [cell.part.to_json(cell.value) if cell.part else cell.value for cell in self.cells],
            "texts": [cell.text for cell in self.cells],
        }


class Matrix:
    """Each program is aligned with the first. Rows come most significant first, made as needed."""

    def __init__(
        self, programs: Sequence[Program], task: int | None = None, progress: Progress = no_progress
    ) -> None:
        """With `task`, only that task of each program is compared."""
        if len(programs) < 2:
            raise WorkbenchError("a matrix needs at least two programs")
        self.programs = tuple(programs)
        self.comparisons: list[Comparison] = []
        for done, other in enumerate(programs[1:]):
            report = partial(_report, progress, done, len(programs) - 1)
            self.comparisons.append(
                compare_programs(programs[0], other, None if task is None else (task, task), report)
            )
        # For each subject, the groups that concern it, with the column of each.
        self._subjects: list[list[tuple[int, Group]]] = list(self._by_subject().values())
        # Rows come a subject at a time, so only one subject's groups need an index at once.
        self._positions = lru_cache(max(map(len, self._subjects), default=1))(_positions)
        rows = [self._rows_of(number) for number in range(len(self._subjects))]
        table = np.concatenate([np.zeros((0, 4)), *rows])
        self._rows = table[np.lexsort(table.T[::-1])][:, [0, 2, 3]].astype(np.int64)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[MatrixRow]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> MatrixRow:
        level, subject, place = self._rows[index].tolist()
        changes: dict[int, Change] = {}
        for column, group in self._subjects[subject]:
            if (at := self._positions(group).get(place)) is not None:
                changes[column] = group.make(at)
        model = next(iter(changes.values()))
        first = Cell(model.left, model.left_text, model.left_task, model.parts[LEFT])
        if model.weights is not None:
            first = Cell(None, model.weights.size_text(LEFT), model.left_task)
        others = (
            _differing(changes[column]) if column in changes else self._agreeing(column, first, model)
            for column in range(1, len(self.programs))
        )
        return MatrixRow(model.kind, _ORDER[level], model.name, model.left_task, (first, *others))

    @property
    def counts(self) -> dict[Significance, int]:
        return dict(zip(_ORDER, np.bincount(self._rows[:, 0], minlength=len(_ORDER)).tolist(), strict=True))

    @property
    def summary(self) -> str:
        across = f"across {len(self.programs)} programs"
        if not len(self):
            return f"Nothing varies {across}."
        lead = self[0]
        subject = _TASK_SUBJECTS.get(lead.name) or (
            f"A change in the {lead.name}" if lead.kind == "weights" else lead.name
        )
        return f"{subject} leads what varies {across}: {tally(self.counts)}."

    @property
    def remarks(self) -> list[str]:
        strangers = (c for c in self.comparisons if not c.pairing.related)
        found = [f"{c.right.name} looks unrelated to {c.left.name}." for c in strangers]
        return list(dict.fromkeys(found + [remark for c in self.comparisons for remark in c.caveats]))

    def _by_subject(self) -> dict[tuple[Kind, str], list[tuple[int, Group]]]:
        subjects = defaultdict(list)
        for column, comparison in enumerate(self.comparisons, 1):
            for whole in comparison.changes.groups:
                for group in _each_tensor(whole):
                    change = group.change
                    subjects[change.kind, change.part.common_name if change.part else change.name].append(
                        (column, group)
                    )
        return subjects

    def _rows_of(self, subject: int) -> Numbers:
        """Significance, rank, subject and place of each of a subject's rows."""
        groups = sorted(
            (group for _, group in self._subjects[subject]), key=lambda g: _ORDER.index(g.significance)
        )
        levels = np.repeat([_ORDER.index(group.significance) for group in groups], list(map(len, groups)))
        places, firsts = np.unique(np.concatenate([_places(group) for group in groups]), return_index=True)
        return np.column_stack(
            np.broadcast_arrays(levels[firsts], min(g.rank for g in groups), subject, places)
        )

    def _agreeing(self, column: int, first: Cell, model: Change) -> Cell:
        """The cell of a program whose comparison has no change in this row."""
        comparison = self.comparisons[column - 1]
        task = None if first.task is None else comparison.pairing.partner(LEFT, first.task)
        if first.task is not None and task is None:
            return Cell(None, "no such task", differs=True)
        if model.weights is not None:
            return Cell(
                None,
                "not compared"
                if comparison.omissions
                else f"the same {first.text}"
                if model.weights.values[LEFT]
                else "none",
                task,
            )
        program, part = comparison.right, model.part
        if part is not None and part.register.generation != program.generation:
            part = part_named(program, part.common_name)
        if part is None or task is None:
            return first._replace(task=task, part=None)
        raw = part.value(program.chain[task])
        names_buffer = first.part is not None and first.text != first.part.text(first.value)
        return Cell(
            raw,
            part.buffer_text(program, raw) if names_buffer and raw is not None else part.text(raw),
            task,
            part,
        )


def _places(group: Group) -> Numbers:
    """What tells a subject's rows apart: the first program's task, or for an inserted one its own number."""
    return np.where(group.left_tasks == NO_TASK, group.right_tasks, group.left_tasks)


def _positions(group: Group) -> dict[int, int]:
    """Where in the group each place is."""
    return {place: at for at, place in enumerate(_places(group).tolist())}


def _each_tensor(group: Group) -> list[Group]:
    """A change of slot order as one row for each tensor."""
    moves = group.change.details.get("slots")
    if not moves:
        return [group]
    changes = (
        Change(
            "tensor",
            group.significance,
            f"{m['name']}.slot",
            m["left"],
            m["right"],
            f"slot {m['left']}",
            f"slot {m['right']}",
        )
        for m in moves
    )
    return [Group.of([change], group.rank) for change in changes]


def _differing(change: Change) -> Cell:
    if change.weights is not None:
        return Cell(
            change.weights.differing, change.remark or change.right_text, change.right_task, differs=True
        )
    text = f"now task {change.right_task}" if change.details.get("action") == "moved" else change.right_text
    return Cell(change.right, text, change.right_task, change.parts[RIGHT], differs=True)


def _report(progress: Progress, column: int, columns: int, done: int, total: int) -> None:
    progress(column, columns)
