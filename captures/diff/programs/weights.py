"""How weights and lookup tables differ. Each task's own are compared, wherever in the file they lie."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from captures.diff.align import combine
from captures.diff.programs.changes import LEFT, RIGHT, SIDE_NAMES, Change, Group
from captures.diff.programs.pairing import Pairing
from captures.diff.programs.parts import STREAM_SLOTS, Numbers, Side
from decoders.blob import Blob
from decoders.meaning.liveness import Significance, role_of
from decoders.meaning.settings import Settings, builtin_field
from decoders.meaning.streams import LINE_BYTES, WEIGHTS_SLOT
from decoders.meaning.task import CORE_COUNT
from decoders.program import Program
from decoders.progress import Progress, no_progress
from decoders.weights.layout import (
    WEIGHT_BYTES,
    KernelLayout,
    read_halves,
    stream_bytes,
    table_bytes,
    unknown_packing,
)
from decoders.weights.lookup import TABLE_BYTES

Halves = NDArray[np.float16]
Spans = tuple[tuple[int, int], ...]  # start and end, in bytes
TABLE, WEIGHTS, UNUSED = "lookup table", "weights", "unused weights"
_CHUNK_BYTES = 1 << 22


@dataclass(frozen=True)
class Values:
    """Some of a program's weights, read as fp16."""

    slot: Blob
    spans: Spans
    layout: KernelLayout | None = None  # where the packing is understood
    copies: tuple[int, ...] = ()  # where each core's copy of a lookup table starts, if they are all alike

    @cached_property
    def data(self) -> Blob:
        return Blob(*(self.slot.slice(start, end - start) for start, end in self.spans))

    @property
    def shape(self) -> tuple[int, ...]:
        """With a layout, a row for each output channel: its bias if it has one, then its weights."""
        if self.layout is None:
            return (len(self.data) // WEIGHT_BYTES,)
        groups, outputs, *taps = self.layout.shape
        return groups * outputs, math.prod(taps) + self.layout.convolution.bias

    def offsets(self) -> Numbers:
        """Where each value of `shape` lies in the slot. Only with a layout."""
        assert self.layout is not None
        rows = self.shape[0]
        biases = [self.layout.bias_offsets().reshape(rows, 1)] * self.layout.convolution.bias
        return np.hstack([*biases, self.layout.weight_offsets().reshape(rows, -1)])

    def chunks(self, count: int) -> Iterator[Halves]:
        """`count` values in order, a part at a time. Past the end they are 0."""
        if self.layout is not None:
            yield read_halves(self.slot, self.offsets()).ravel()
            return
        for start in range(0, count * WEIGHT_BYTES, _CHUNK_BYTES):
            size = min(_CHUNK_BYTES, count * WEIGHT_BYTES - start)
            yield np.frombuffer(self.data.read(start, size).ljust(size, b"\0"), "<f2")


@dataclass(frozen=True)
class WeightsDifference:
    """`differing` is None where one side has no such values, or the shapes differ."""

    name: str
    values: tuple[Values | None, Values | None]
    differing: int | None = None
    total: int = 0
    largest: float = 0.0  # of the differences between finite values
    first: tuple[float, float] | None = None  # the first two values that differ
    first_index: int = 0

    def amount(self, things: str = "values") -> str:
        """`3 of 9 values differ by up to 0.5`, or "" if they could not be counted."""
        if self.differing is None:
            return ""
        size = f" by {'up to ' * (self.differing > 1)}{self.largest:.4g}" if self.largest else ""
        return f"{self.differing:,} of {self.total:,} {things} differ{'s' * (self.differing == 1)}{size}"

    def __str__(self) -> str:
        if self.differing is not None:
            return self.amount(f"{TABLE} entries" if self.name == TABLE else self.name)
        if all(self.values):
            return f"{self.name}: {self.text(LEFT)} against {self.text(RIGHT)}"
        return f"{self.name} on the {SIDE_NAMES[self.values[LEFT] is None]} only"

    def text(self, side: int) -> str:
        if self.first is not None:
            return f"{self.first[side]:.5g}" + ", …" * (self.differing != 1)
        return self.size_text(side)

    def size_text(self, side: int) -> str:
        values = self.values[side]
        return f"{'x'.join(map(str, values.shape))} values" if values else "none"

    def change(self, significance: Significance, tasks: tuple[int, int] | None = None) -> Change:
        values: list[object] = [None, None]
        if self.first is not None:  # JSON has no NaN or infinity
            values = [value if math.isfinite(value) else str(value) for value in self.first]
        return Change(
            "weights",
            significance,
            self.name,
            values[LEFT],
            values[RIGHT],
            self.text(LEFT),
            self.text(RIGHT),
            tasks[LEFT] if tasks else None,
            tasks[RIGHT] if tasks else None,
            remark=self.amount(),
            sentence=str(self),
            weights=self,
            details={"differing": self.differing, "total": self.total, "largest_difference": self.largest},
        )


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
        if whole:
            self._compare_constants()
            if same_bytes(left.program.weights, right.program.weights, progress):
                return  # whatever the tasks now fetch, their fields say so
        by_task = all(program.generation == "H13" for program in self.programs)
        if by_task:
            self._compare_tasks()
        if whole and all(len(program.weights) for program in self.programs):
            self._compare_the_rest(by_task)
        elif not by_task and any(map(_fetches_weights, self.sides)):
            self.remarks.append("Weights were not compared: which are a task's own is known only for H13.")

    def _compare_tasks(self) -> None:
        i, j = self.pairing.left, self.pairing.right
        a, b = self._streams[LEFT][i], self._streams[RIGHT][j]
        fetching = np.flatnonzero(a.any(axis=(1, 2)) | b.any(axis=(1, 2)))
        tokens = combine(*np.hstack((a[fetching], b[fetching])).reshape(len(fetching), 4 * CORE_COUNT).T)
        _, firsts, kinds = np.unique(tokens, return_index=True, return_inverse=True)
        same = np.zeros(len(firsts), np.bool_)
        found = defaultdict(list)
        for done, kind in enumerate(np.argsort(firsts).tolist()):
            self.progress(done, len(firsts))
            pair = fetching[firsts[kind]]
            left, right = (
                Values(program.weights, _spans(streams[pair])).data
                for program, streams in zip(self.programs, (a, b), strict=True)
            )
            same[kind] = len(left) == len(right) and same_bytes(left, right)
            if not same[kind]:
                for change in self._task_changes((int(i[pair]), int(j[pair]))):
                    found[change.name, change.significance].append(change)
        self.same[fetching] = same[kinds]
        self.groups += [Group.of(changes, _RANK) for changes in found.values()]

    def _task_changes(self, tasks: tuple[int, int]) -> list[Change]:
        (left_table, left), (right_table, right) = map(_task_values, self.programs, tasks)
        if left and right and not (left.layout and right.layout):
            left, right = Values(left.slot, left.spans), Values(right.slot, right.spans)
        differences = _measure(TABLE, left_table, right_table), _measure(WEIGHTS, left, right)
        changes = [
            difference.change(Significance.BEHAVIOUR, tasks) for difference in differences if difference
        ]
        if not changes and left and right and left.layout == right.layout:
            padding = _measure(UNUSED, Values(left.slot, left.spans), Values(right.slot, right.spans))
            changes += [padding.change(Significance.IDLE, tasks)] if padding else []
        return changes

    def _compare_the_rest(self, by_task: bool) -> None:
        """The bytes that no kernel stream is known to fetch. They matter if a task reads them as a source."""
        size = max(len(program.weights) for program in self.programs)
        fetched = np.concatenate(self._streams).reshape(-1, 2) if by_task else np.zeros((0, 2), np.int64)
        spans = _gaps(fetched, size)
        left, right = (Values(program.weights, spans) for program in self.programs)
        as_source = any(
            (s.live_column(name) == WEIGHTS_SLOT).any() for s in self.sides for name in STREAM_SLOTS
        )
        used = as_source or (not by_task and any(map(_fetches_weights, self.sides)))
        significance = self._if_used if used else Significance.IDLE
        if difference := _measure(WEIGHTS if used else UNUSED, left, right, self.progress, padded=True):
            self.groups.append(Group.of([difference.change(significance)], _RANK))

    def _compare_constants(self) -> None:
        """Further sections, such as `__KERN_0`. Their slots follow the tensors', so they pair by order."""
        for left, right in zip_longest(*map(_further_weights, self.programs)):
            name, bound, _ = left or right
            a, b = (Values(side[2], ((0, len(side[2])),)) if side else None for side in (left, right))
            if difference := _measure(f"{WEIGHTS} in {name}", a, b, self.progress, padded=True):
                significance = self._if_used if bound and a and b else Significance.UNKNOWN
                self.groups.append(Group.of([difference.change(significance)], _RANK))

    @property
    def _if_used(self) -> Significance:
        """Each chip may pack the same values its own way."""
        alike = self.programs[LEFT].generation == self.programs[RIGHT].generation
        return Significance.BEHAVIOUR if alike else Significance.UNKNOWN

    @cached_property
    def _streams(self) -> list[Numbers]:
        return [kernel_streams(side, range(CORE_COUNT)) for side in self.sides]


_RANK = role_of(builtin_field("NE.PostScale.PostScale")).rank + 0.5  # before the DMA that fetches them


def kernel_streams(side: Side, cores: range) -> Numbers:
    """By H13 task and core, the start and end of what it fetches from the weights; both 0 for nothing."""
    streams = np.zeros((len(side), len(cores), 2), np.int64)
    from_weights = side.live_column("Header.KBase0") == WEIGHTS_SLOT
    if from_weights.any():
        for at, core in enumerate(cores):
            start = side.live_column(f"KernelDMASrc.CoeffBaseAddr[{core}].Addr")
            size = side.live_column(f"KernelDMASrc.CoeffBfrSize[{core}].MemBfrSize")
            on = from_weights & (start >= 0) & (size > 0)
            streams[on, at] = np.column_stack((start[on], start[on] + size[on])) * LINE_BYTES
    return streams


def lacks_weights(side: Side) -> bool:
    """Whether it is a dump of tasks whose weights were not dumped."""
    return not len(side.program.weights) and _fetches_weights(side)


def same_bytes(left: Blob, right: Blob, progress: Progress = no_progress) -> bool:
    """Whether two blobs are equal but for zeros at the end of the longer."""
    size = max(len(left), len(right))
    for start in range(0, size, _CHUNK_BYTES):
        progress(start, size)
        a, b = left.read(start, _CHUNK_BYTES), right.read(start, _CHUNK_BYTES)
        if a.ljust(len(b), b"\0") != b.ljust(len(a), b"\0"):
            return False
    return True


def _further_weights(program: Program) -> list[tuple[str, bool, Blob]]:
    """Each section's name, whether a slot points at it, and its bytes."""
    bound = [(f"slot {slot}", True, data) for slot, data in sorted(program.constants.items())]
    return bound + [(name, False, data) for name, data in program.unbound_weights.items()]


def _fetches_weights(side: Side) -> bool:
    if side.program.generation == "H13":
        return bool(kernel_streams(side, range(1)).any())
    return bool(side.liveness.block_is_on("KernelDMASrc").any())


def _spans(streams: Numbers) -> Spans:
    spans: list[tuple[int, int]] = []
    for start, end in streams.tolist():
        if spans and spans[-1][1] == start:
            spans[-1] = (spans[-1][0], end)
        elif start < end:
            spans.append((start, end))
    return tuple(spans)


def _gaps(spans: Numbers, size: int) -> Spans:
    """What none of the spans covers, from 0 to `size`."""
    spans = spans[spans[:, 0] < spans[:, 1]]
    spans = spans[np.argsort(spans[:, 0])].clip(max=size)
    starts, ends = np.append(0, np.maximum.accumulate(spans[:, 1])), np.append(spans[:, 0], size)
    return tuple(zip(starts[starts < ends].tolist(), ends[starts < ends].tolist(), strict=True))


def _task_values(program: Program, task: int) -> tuple[Values | None, Values | None]:
    """A task's lookup table and its weights."""
    meaning = program.meaning(task)
    kernels = [kernel for kernel in meaning.kernels if kernel.slot == WEIGHTS_SLOT]
    convolution, slot = meaning.convolution, program.weights
    skipped = table_bytes(convolution) if convolution else 0
    starts = tuple(k.base for k in kernels if skipped)
    copies = starts if len({slot.read(start, TABLE_BYTES) for start in starts}) == 1 else ()
    tables = tuple((start, start + TABLE_BYTES) for start in copies[:1] or starts)
    spans = tuple((k.base + skipped, k.base + k.size) for k in kernels if k.size > skipped)
    layout = None
    if (
        convolution
        and convolution.weighted
        and not unknown_packing(Settings(program.chain[task]), convolution)
    ):
        cores = range(convolution.busy_cores)
        bases = {k.core: k.base for k in kernels if k.core in cores}
        fits = (bases.get(core, len(slot)) + stream_bytes(convolution, core) <= len(slot) for core in cores)
        layout = KernelLayout(convolution, bases) if all(fits) else None
    if layout and not math.prod(layout.shape):
        layout = None
    return Values(slot, tables, copies=copies) if tables else None, Values(
        slot, spans, layout
    ) if spans else None


def _measure(
    name: str,
    left: Values | None,
    right: Values | None,
    progress: Progress = no_progress,
    *,
    padded: bool = False,
) -> WeightsDifference | None:
    """None if they are equal. If `padded`, the shorter counts as going on in zeros."""
    if left is None or right is None or (left.shape != right.shape and not padded):
        return WeightsDifference(name, (left, right)) if left or right else None
    total = -(-max(len(left.data), len(right.data)) // WEIGHT_BYTES) if padded else math.prod(left.shape)
    differing, largest, first, first_index, done = 0, 0.0, None, 0, 0
    for a, b in zip(left.chunks(total), right.chunks(total), strict=True):
        progress(done, total)
        differs = a.view("<u2") != b.view("<u2")
        if differs.any():
            first_index = first_index if first else done + int(differs.argmax())
            a, b = a[differs].astype(np.float64), b[differs].astype(np.float64)
            finite = np.isfinite(a) & np.isfinite(b)
            largest = max(largest, float(np.abs(a[finite] - b[finite]).max(initial=0)))
            differing, first = differing + len(a), first or (float(a[0]), float(b[0]))
        done += len(differs)
    if not differing:
        return None
    return WeightsDifference(name, (left, right), differing, total, largest, first, first_index)
