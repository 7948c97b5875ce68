"""Which task feeds which: the last writer of each byte that a task reads, in DRAM and in L2.

Each memory is cut wherever some access starts or ends, so the cost follows the number of accesses and not
the size of the tensors.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decoders import limits
from decoders.blob import round_up
from decoders.errors import LimitError
from decoders.meaning.settings import Settings
from decoders.meaning.streams import FIRST_TENSOR_SLOT, SCRATCH_SLOT, Place, Shape, Stream, extent
from decoders.meaning.task import Meaning, Meanings
from decoders.progress import Progress, no_progress

Edge = tuple[int, int]
_Numbers = NDArray[np.int64]
_Memory = tuple[Place, int | None]
_Span = tuple[int, int, int]  # the first byte, the end, and the bytes that are touched between them
_Cover = tuple[slice | _Numbers, _Span]

KERNEL = "kernel"
"""The role of a read of weights or of a lookup table."""

_NOBODY = -1
_L2_LINE_BYTES = 16
_L2_STRIDE_PREFIXES = {"source": "L2.Source", "source 2": "L2.Source2", "result": "L2.ConvResult"}
_MOST_RANGES = 2_000_000  # in one memory; past this, the gaps in its tensors are no longer followed
_TASKS_PER_REPORT = 256


class Read(NamedTuple):
    """The part of one of a task's reads that one earlier task wrote, or that none did."""

    task: int
    role: str  # "source", "source 2" or "kernel"
    writer: int | None  # None: what the slot held before the first task
    place: Place
    slot: int | None
    start: int  # the first byte, in the slot or in L2
    end: int
    size: int  # less than end - start where tensors interleave
    exact: bool  # False where the layout in memory is only partly understood

    @property
    def unwritten(self) -> bool:
        """Whether it finds nothing: scratch, L2 and the hand-over between tasks all start out undefined."""
        return self.writer is None and (self.place in (Place.L2, Place.CHAINED) or self.slot == SCRATCH_SLOT)


@dataclass(frozen=True)
class _Access:
    role: str
    place: Place
    slot: int | None
    base: int
    pattern: tuple[Shape, Shape] | tuple[tuple[int, int], ...]  # shape and strides, or ranges from `base`
    strided: bool
    elements: int
    exact: bool

    @property
    def memory(self) -> _Memory | None:
        addressed = self.place is Place.L2 or (self.place is Place.DRAM and self.slot is not None)
        return (self.place, self.slot) if addressed else None

    def ranges(self) -> _Numbers:
        """One row of start and end for each range, ascending."""
        return _pattern_ranges(self.pattern, self.strided) + self.base

    def read(self, task: int, writer: int | None) -> Read:
        """All of it, from one writer."""
        span = _span(self.ranges(), self.base)
        return Read(task, self.role, writer, self.place, self.slot, *span, self.exact)


def _span(ranges: _Numbers, base: int) -> _Span:
    if not len(ranges):
        return base, base, 0
    start, end = ranges.item(0), ranges.item(-1)
    return start, end, int(np.diff(ranges).sum()) if len(ranges) > 1 else end - start


@lru_cache(maxsize=512)
def _pattern_ranges(pattern: tuple, strided: bool) -> _Numbers:
    ranges = Stream("", Place.DRAM, pattern[0], 0, pattern[1]).ranges() if strided else pattern
    return np.array(_merged(ranges), np.int64).reshape(-1, 2)


def _merged(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif start < end:
            merged.append((start, end))
    return merged


class _Pieces:
    """One memory, cut into pieces that every access covers whole or not at all."""

    def __init__(self, accesses: Iterable[_Access]) -> None:
        accesses = list(accesses)
        self.coarse = False
        parts, count = [np.zeros((1, 2), np.int64)], 0
        for access in accesses:
            parts.append(access.ranges())
            count += len(parts[-1])
            if count > _MOST_RANGES:
                self.coarse = True
                parts[1:] = map(self._ranges, accesses)
                break
        self.cuts = np.unique(np.concatenate(parts))
        self._covers: dict[_Access, _Cover] = {}
        self._room = _MOST_RANGES  # for the lists of pieces that are kept

    def _ranges(self, access: _Access) -> _Numbers:
        ranges = access.ranges()
        return np.array([[ranges[0, 0], ranges[-1, 1]]]) if self.coarse and len(ranges) else ranges

    def under(self, access: _Access) -> slice | _Numbers:
        """The pieces that an access covers."""
        return self._cover(access)[0]

    def _cover(self, access: _Access) -> _Cover:
        if cover := self._covers.get(access):
            return cover
        ranges = self._ranges(access)
        bounds = self.cuts.searchsorted(ranges)
        if len(bounds) == 1:
            cover = slice(*bounds[0].tolist()), _span(ranges, access.base)
        else:
            counts = bounds[:, 1] - bounds[:, 0]
            pieces = np.repeat(bounds[:, 1] - counts.cumsum(), counts) + np.arange(counts.sum())
            cover = pieces, _span(ranges, access.base)
            if len(pieces) > self._room:
                return cover
            self._room -= len(pieces)
        self._covers[access] = cover
        return cover

    def blank(self) -> NDArray[np.int32]:
        """A task for each piece: none, so far."""
        return np.full(len(self.cuts) - 1, _NOBODY, np.int32)

    def spans(self, access: _Access, tasks: NDArray[np.int32]) -> Iterable[tuple[int, int, int, int]]:
        """For each of `tasks` under the access: the task, its first byte, its end, and its bytes."""
        under, whole = self._cover(access)
        found = tasks[under]
        if not len(found):
            return ()
        if len(found) == 1 or found.min() == found.max():
            return ((found.item(0), *whole),)
        order = found.argsort(kind="stable")
        found, starts, ends = found[order], self.cuts[:-1][under][order], self.cuts[1:][under][order]
        firsts = np.flatnonzero(np.diff(found, prepend=_NOBODY - 1))
        lasts = np.append(firsts[1:], len(found)) - 1
        columns = found[firsts], starts[firsts], ends[lasts], np.add.reduceat(ends - starts, firsts)
        return zip(*(column.tolist() for column in columns), strict=True)


class _Accesses:
    """What each task reads and writes, with each memory cut to suit."""

    def __init__(self, meanings: Meanings, progress: Progress) -> None:
        distinct: dict[int, tuple[list[_Access], _Access]] = {}
        memories: dict[_Memory, dict[_Access, None]] = defaultdict(dict)
        for task, meaning in meanings.distinct():
            if len(distinct) % _TASKS_PER_REPORT == 0:
                progress(task, 2 * len(meanings))
            *reads, write = (_stream_access(stream, meanings, task) for stream in meaning.streams)
            reads += _kernel_accesses(meaning)
            distinct[task] = reads, write
            for access in (*reads, write):
                if memory := access.memory:
                    memories[memory][access] = None
        self.tasks = [distinct[first] for first in meanings.first_alike]
        self.pieces = {memory: _Pieces(accesses) for memory, accesses in memories.items()}
        self._progress = progress

    def blanks(self) -> dict[_Memory, NDArray[np.int32]]:
        return {memory: pieces.blank() for memory, pieces in self.pieces.items()}

    def walk(self, order: range) -> Iterator[tuple[int, list[_Access], _Access]]:
        for done, task in enumerate(order):
            if done % _TASKS_PER_REPORT == 0:
                self._progress(len(order) + done, 2 * len(order))
            yield task, *self.tasks[task]

    def follow(self, writers: dict[_Memory, NDArray[np.int32]], *, named: bool = True) -> Iterator[Read]:
        """Every read in chain order, keeping `writers` up to date. Unless `named`, all writers are task 0."""
        resident: dict[int, int] = {}  # by L2 base, the last task to leave its result there
        for task, reads, write in self.walk(range(len(self.tasks))):
            for access in reads:
                if access.place is Place.CHAINED:
                    handed_over = task and self.tasks[task - 1][1].place is Place.CHAINED
                    yield access.read(task, task - 1 if handed_over else None)
                elif access.place is Place.L2 and self._holds_whole(resident.get(access.base), access):
                    yield access.read(task, resident[access.base])
                elif access.memory:
                    yield from self._read_by_range(task, access, writers[access.memory])
                else:
                    yield access.read(task, None)
            if memory := write.memory:
                writers[memory][self.pieces[memory].under(write)] = task if named else 0
                if write.place is Place.L2:
                    resident[write.base] = task

    def _holds_whole(self, writer: int | None, access: _Access) -> bool:
        """L2's layout is less sure than its bases, so ranges count only if the result there is too small."""
        if writer is None:
            return False
        result = self.tasks[writer][1]
        return not (result.exact and access.exact) or result.elements >= access.elements

    def _read_by_range(self, task: int, access: _Access, writers: NDArray[np.int32]) -> Iterator[Read]:
        pieces = self.pieces[access.place, access.slot]
        spans = list(pieces.spans(access, writers))
        for writer, start, end, size in spans:
            if writer == _NOBODY and access.place is Place.L2 and len(spans) > 1:
                continue  # padding between the results that make up the tensor
            known = None if writer == _NOBODY else writer
            exact = access.exact and not pieces.coarse
            yield Read(task, access.role, known, access.place, access.slot, start, end, size, exact)


def _stream_access(stream: Stream, meanings: Meanings, task: int) -> _Access:
    pattern = (stream.shape, stream.strides)
    access = _Access(
        stream.role, stream.place, stream.slot, stream.base, pattern, True, stream.elements, stream.exact
    )
    if stream.place is Place.DRAM:
        return access
    size = 2 * stream.elements
    if stream.place is Place.L2:
        settings, prefix = Settings(meanings.chain[task]), _L2_STRIDE_PREFIXES[stream.role]
        group, plane, row = (
            settings.size(f"{prefix}{axis}Stride.Stride") for axis in ("Group", "Channel", "Row")
        )
        size = round_up(extent(stream.shape, (group, plane, row, 2)) if stream.exact else 1, _L2_LINE_BYTES)
    return replace(access, pattern=((0, size),), strided=False)


def _kernel_accesses(meaning: Meaning) -> list[_Access]:
    if not meaning.kernels:
        return []
    ranges = tuple((kernel.base, kernel.base + kernel.size) for kernel in meaning.kernels)
    return [_Access(KERNEL, Place.DRAM, meaning.kernels[0].slot, 0, ranges, False, 0, True)]


def unwritten_reads(meanings: Meanings, progress: Progress = no_progress) -> list[Read]:
    """The reads of scratch, of L2 and of a previous task's result that no task wrote, in chain order."""
    accesses = _Accesses(meanings, progress)
    return [read for read in accesses.follow(accesses.blanks(), named=False) if read.unwritten]


class Dataflow:
    """Where every task's data comes from. `reads` is in chain order; each list of edges is sorted."""

    def __init__(self, meanings: Meanings, progress: Progress = no_progress) -> None:
        self._accesses = _Accesses(meanings, progress)
        writers = self._accesses.blanks()
        self.reads: list[Read] = []
        for read in self._accesses.follow(writers):
            self.reads.append(read)
            _check_count(len(self.reads))
        self.final_writers: dict[int, list[int]] = {
            slot: tasks
            for (_, slot), last in writers.items()
            if slot is not None and slot >= FIRST_TENSOR_SLOT
            if (tasks := np.unique(last[last != _NOBODY]).tolist())
        }
        """For each output slot, the tasks whose bytes it holds when the chain ends."""

    @cached_property
    def edges(self) -> list[Edge]:
        """From a task to each later one that reads what it wrote."""
        return sorted({(read.writer, read.task) for read in self.reads if read.writer is not None})

    @cached_property
    def ordering(self) -> list[Edge]:
        """From a task to the next to overwrite what it read or wrote, unless a data edge joins them."""
        accesses, found = self._accesses, set[Edge]()
        next_writers = accesses.blanks()
        for task, reads, write in accesses.walk(range(len(accesses.tasks))[::-1]):
            # A task reads before it writes, so its own write comes between its reads and any later one.
            for access in (write, *reads):
                if memory := access.memory:
                    pieces = accesses.pieces[memory]
                    spans = pieces.spans(access, next_writers[memory])
                    found.update((task, span[0]) for span in spans if span[0] > task)
                    if access is write:
                        next_writers[memory][pieces.under(write)] = task
            _check_count(len(found))
        return sorted(found.difference(self.edges))


def _check_count(edges: int) -> None:
    if edges > limits.MAX_DATAFLOW_EDGES:
        raise LimitError(
            f"the dataflow graph has more than {limits.MAX_DATAFLOW_EDGES:,} edges, which is the limit"
        )
