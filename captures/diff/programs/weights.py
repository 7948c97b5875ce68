"""How weights and lookup tables differ. Each task's own are compared, wherever in the file they lie."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import zip_longest

import numpy as np

from captures.diff.align import combine
from captures.diff.programs.changes import LEFT, RIGHT, Change, Group
from captures.diff.programs.pairing import Pairing
from captures.diff.programs.parts import STREAM_SLOTS, Numbers, Side
from captures.diff.programs.values import (
    TABLE,
    UNUSED,
    WEIGHTS,
    Spans,
    StoredValues,
    TaskValues,
    WeightsDifference,
    counted_difference,
    matrix_of,
    same_bytes,
    stored_difference,
)
from decoders.blob import Blob
from decoders.errors import WeightsError
from decoders.layer_weights.reading import table_streams
from decoders.meaning.description import CORE_COUNT
from decoders.meaning.liveness import Significance, role_of
from decoders.meaning.registers import CORE_FIELDS, builtin_field
from decoders.meaning.streams import LINE_BYTES, WEIGHTS_SLOT
from decoders.program import Program
from decoders.progress import Progress
from decoders.weights.lookup import TABLE_BYTES
from decoders.weights.sparse import Halves

_RANK = role_of(builtin_field("NE.PostScale.PostScale")).rank + 0.5  # before the DMA that fetches them
_RELEASE_BYTES = 1 << 24  # after reading this much of a mapped file, its pages are handed back


class WeightsComparison:
    """`groups` are the changes, `remarks` what was not compared, and `same` the pairs that fetch alike."""

    def __init__(self, left: Side, right: Side, pairing: Pairing, *, whole: bool, progress: Progress) -> None:
        self.sides, self.pairing, self.progress = (left, right), pairing, progress
        self.programs = left.program, right.program
        self.groups: list[Group] = []
        self.remarks = [
            f"{side.program.name} holds no weights, so weights and lookup tables were not compared."
            for side in self.sides
            if lacks_weights(side)
        ]
        self.same = np.zeros(len(pairing.left), np.bool_)
        if self.remarks:
            return
        sections = list(zip_longest(*map(_sections, self.programs)))
        if whole and all(a and b and same_bytes(a[1].section, b[1].section, progress) for a, b in sections):
            return  # whatever the tasks now fetch, their fields say so
        self._compare_tasks()
        for pair in sections if whole else ():
            self._compare_the_rest(*pair)

    def _compare_tasks(self) -> None:
        i, j = self.pairing.left, self.pairing.right
        a, b = self._streams[LEFT][i], self._streams[RIGHT][j]
        fetching = np.flatnonzero(a.any(axis=(1, 2)) | b.any(axis=(1, 2)))
        if not len(fetching):
            return
        tokens = combine(*np.hstack((a[fetching], b[fetching])).reshape(len(fetching), -1).T)
        _, firsts, kinds = np.unique(tokens, return_index=True, return_inverse=True)
        same, found, unreleased = np.zeros(len(firsts), np.bool_), defaultdict(list), 0
        for done, kind in enumerate(np.argsort(firsts).tolist()):
            self.progress(done, len(firsts))
            pair = fetching[firsts[kind]]
            left, right = map(_fetched, self.programs, (a[pair], b[pair]))
            same[kind] = len(left) == len(right) and same_bytes(left, right)
            if not same[kind]:
                for change in self._task_changes((int(i[pair]), int(j[pair]))):
                    found[change.name, change.significance].append(change)
            if (unreleased := unreleased + len(left) + len(right)) > _RELEASE_BYTES:
                unreleased = 0
                for program in self.programs:
                    program.data.release()
        self.same[fetching] = same[kinds]
        self.groups += [Group.of(changes, _RANK) for changes in found.values()]

    def _task_changes(self, tasks: tuple[int, int]) -> Iterator[Change]:
        for program, task in zip(self.programs, tasks, strict=True):
            if (slot := _missing_slot(program, task)) is not None:
                remark = f"{program.name} holds nothing for slot {slot}, so what lies there was not compared."
                self.remarks = list(dict.fromkeys([*self.remarks, remark]))
                return
        left_table, right_table = map(_table_values, self.programs, tasks)
        if table := stored_difference(TABLE, left_table, right_table):
            yield _change(table, Significance.BEHAVIOUR, tasks)
        stored = left, right = list(map(_stored_weights, self.programs, tasks))
        matrices = list(map(_matrix, self.programs, tasks))
        if any(values and matrix is None for values, matrix in zip(stored, matrices, strict=True)):
            if difference := stored_difference(WEIGHTS, left, right):
                yield _change(difference, self._if_used, tasks)
        elif difference := self._logical_difference(tasks, *matrices):
            yield _change(difference, Significance.BEHAVIOUR, tasks)
        elif (
            not table and len({p.meaning(t).packing for p, t in zip(self.programs, tasks, strict=True)}) == 1
        ):
            padding = stored_difference(UNUSED, left, right, padded=True)
            yield from [_change(padding, Significance.IDLE, tasks)] if padding else ()

    def _logical_difference(
        self, tasks: tuple[int, int], a: Halves | None, b: Halves | None
    ) -> WeightsDifference | None:
        left, right = (
            None if matrix is None else TaskValues(program, task, matrix.shape)
            for program, task, matrix in zip(self.programs, tasks, (a, b), strict=True)
        )
        if left and right and a is not None and b is not None and a.shape == b.shape:
            return counted_difference(WEIGHTS, (left, right), [(a.ravel(), b.ravel())], a.size)
        return WeightsDifference(WEIGHTS, (left, right)) if left or right else None

    def _compare_the_rest(self, *sections: tuple[str, StoredValues] | None) -> None:
        """The bytes that no kernel stream is known to fetch. They matter if a task reads them as a source."""
        present = [(side, *section) for side, section in enumerate(sections) if section]
        where, first = present[0][1], present[0][2]
        if first.slot == WEIGHTS_SLOT and not all(len(values.section) for _, _, values in present):
            return
        fetched = [
            self._streams[side][self._streams[side][..., 0] == values.slot] for side, _, values in present
        ]
        spans = _gaps(np.concatenate(fetched)[:, 1:], max(len(values.section) for _, _, values in present))
        left, right = (
            section and StoredValues(section[1].section, section[1].slot, spans) for section in sections
        )
        if len(present) == 1 and len(fetched[0]) and same_bytes((left or right or first).data, Blob()):
            return  # the other side has these weights in another slot
        used = any(_may_read(self.sides[side], values.slot) for side, _, values in present)
        if len(present) == 1 or first.slot is None:
            name, significance = WEIGHTS, Significance.UNKNOWN
        else:
            name, significance = (WEIGHTS, self._if_used) if used else (UNUSED, Significance.IDLE)
        if difference := stored_difference(name + where, left, right, self.progress, padded=True):
            self.groups.append(Group.of([_change(difference, significance)], _RANK))

    @property
    def _if_used(self) -> Significance:
        """Each chip may pack the same values its own way."""
        alike = self.programs[LEFT].generation == self.programs[RIGHT].generation
        return Significance.BEHAVIOUR if alike else Significance.UNKNOWN

    @cached_property
    def _streams(self) -> list[Numbers]:
        return [kernel_streams(side) for side in self.sides]


def kernel_streams(side: Side, cores: int = CORE_COUNT) -> Numbers:
    """By task and stream, the slot, start and end of what it fetches from the file; all 0 for nothing."""
    program, streams = side.program, np.zeros((len(side), cores + 1, 3), np.int64)
    if program.generation == "H13":  # from columns, which is far quicker than reading every task's meaning
        slots = side.live_column("Header.KBase0")
        held = np.isin(slots, list(program.sections))
        for core, fields in enumerate(CORE_FIELDS[:cores] if held.any() else ()):
            start, size = (side.live_column(name) * LINE_BYTES for name in (fields.base, fields.size))
            on = held & (start >= 0) & (size > 0)
            streams[on, core] = np.column_stack((slots, start, start + size))[on]
        return streams
    sections = program.sections
    for task in np.flatnonzero(side.liveness.block_is_on("KernelDMASrc")).tolist():
        fetches = (stream for stream in program.meaning(task).fetches if stream.slot in sections)
        for at, stream in zip(range(cores + 1), fetches, strict=False):
            streams[task, at] = stream.slot or 0, stream.base, stream.base + stream.size
    return streams


def lacks_weights(side: Side) -> bool:
    """Whether it is a dump of tasks whose weights were not dumped."""
    return not any(map(len, side.program.sections.values())) and bool(kernel_streams(side, 1).any())


def _may_read(side: Side, slot: int | None) -> bool:
    """Whether a task reads a section other than through the streams that are known."""
    if any((side.live_column(name) == slot).any() for name in STREAM_SLOTS):
        return True
    fetching = np.flatnonzero(side.liveness.block_is_on("KernelDMASrc")).tolist()
    return side.program.generation != "H13" and any(side.program.meaning(task).doubts for task in fetching)


def _change(
    difference: WeightsDifference, significance: Significance, tasks: tuple[int, int] | None = None
) -> Change:
    values: list[object] = [None, None]
    if difference.first is not None:  # JSON has no NaN or infinity
        values = [value if math.isfinite(value) else str(value) for value in difference.first]
    counts = {"differing": difference.differing, "total": difference.total}
    return Change(
        "weights",
        significance,
        difference.name,
        values[LEFT],
        values[RIGHT],
        difference.text(LEFT),
        difference.text(RIGHT),
        tasks[LEFT] if tasks else None,
        tasks[RIGHT] if tasks else None,
        remark=difference.amount(),
        sentence=str(difference),
        weights=difference,
        details={**counts, "largest_difference": difference.largest},
    )


def _sections(program: Program) -> list[tuple[str, StoredValues]]:
    """Each with what to call it after "weights". Their slots follow the tensors', so they pair by order."""
    twice = program.weights_offset in program.constant_offsets.values()  # a further slot has the same bytes
    found = [("", WEIGHTS_SLOT, Blob() if twice else program.weights)]
    found += [(f" in slot {slot}", slot, data) for slot, data in sorted(program.constants.items())]
    unbound = [
        (f" in {name}", StoredValues(data, None, ())) for name, data in program.unbound_weights.items()
    ]
    return [(where, StoredValues(data, slot, ())) for where, slot, data in found] + unbound


def _fetched(program: Program, streams: Numbers) -> Blob:
    sections, runs = program.sections, list[list[int]]()
    for slot, start, end in streams.tolist():
        if runs and runs[-1][0] == slot and runs[-1][2] == start:
            runs[-1][2] = end
        elif start < end:
            runs.append([slot, start, end])
    return Blob(*(sections[slot].slice(start, end - start) for slot, start, end in runs))


def _gaps(spans: Numbers, size: int) -> Spans:
    """What none of the spans covers, from 0 to `size`."""
    spans = spans[np.argsort(spans[:, 0])].clip(max=size)
    starts, ends = np.append(0, np.maximum.accumulate(spans[:, 1])), np.append(spans[:, 0], size)
    return tuple(zip(starts[starts < ends].tolist(), ends[starts < ends].tolist(), strict=True))


def _missing_slot(program: Program, task: int) -> int | None:
    """A slot of constants that the task fetches from, and that a bare chain has left out."""
    meaning = program.meaning(task)
    if meaning.convolution and meaning.convolution.weights_are_tensor:
        return None
    held = {*program.sections, *(tensor.slot for tensor in program.tensors)}
    return next((stream.slot for stream in meaning.fetches if stream.slot not in held), None)


def _table_values(program: Program, task: int) -> StoredValues | None:
    streams = [stream for stream in table_streams(program.meaning(task)) if stream.slot in program.sections]
    if not streams:
        return None
    slot, starts = streams[0].slot, tuple(stream.base for stream in streams)
    section = program.sections[slot or 0]
    copies = starts if len({section.read(start, TABLE_BYTES) for start in starts}) == 1 else ()
    return StoredValues(section, slot, tuple((at, at + TABLE_BYTES) for at in copies[:1] or starts), copies)


def _stored_weights(program: Program, task: int) -> StoredValues | None:
    """The cores' streams without their tables."""
    meaning = program.meaning(task)
    skipped = meaning.packing.table_bytes if meaning.packing else 0
    kernels = [kernel for kernel in meaning.kernels if kernel.size > skipped]
    if not kernels or (slot := kernels[0].slot) not in program.sections or slot is None:
        return None
    return StoredValues(
        program.sections[slot], slot, tuple((k.base + skipped, k.base + k.size) for k in kernels)
    )


def _matrix(program: Program, task: int) -> Halves | None:
    """None where the weights' order is not known."""
    packing = program.meaning(task).packing
    with suppress(WeightsError):
        return matrix_of(program, task) if packing and math.prod(packing.shape) else None
    return None
