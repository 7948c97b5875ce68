"""Which task feeds which: the last writer of each byte that a task reads, in DRAM and in L2.

Each memory is cut wherever some access starts or ends, so the cost follows the number of accesses and not
the size of the tensors.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decoders import limits
from decoders.errors import LimitError
from decoders.meaning.description import Meaning
from decoders.meaning.streams import FIRST_TENSOR_SLOT, SCRATCH_SLOT, ByteRuns, Place, Region, StreamAccess
from decoders.meaning.streams import KERNEL as KERNEL
from decoders.meaning.task import Meanings
from decoders.progress import Progress, no_progress

Edge = tuple[int, int]
_Numbers = NDArray[np.int64]
_Memory = tuple[Place, int | None]
_Span = tuple[int, int, int]  # the first byte, the end, and the bytes that are touched between them
_Cover = tuple[slice | _Numbers, _Span]

_NOBODY = -1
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


def _memory(region: Region) -> _Memory | None:
    addressed = region.place is Place.L2 or (region.place is Place.DRAM and region.slot is not None)
    return (region.place, region.slot) if addressed else None


def _ranges(region: Region) -> _Numbers:
    """One row of start and end for each range, ascending."""
    return _pattern_ranges(region.pattern, region.place) + region.base


def _whole_read(task: int, access: StreamAccess, writer: int | None) -> Read:
    place, slot, base, _ = access.region
    return Read(task, access.role, writer, place, slot, *_span(_ranges(access.region), base), access.exact)


def _whole_reads(meaning: Meaning) -> dict[int, Read]:
    """By the number of the access: what each read finds in a memory that no task writes, as for task 0."""
    return {
        at: _whole_read(0, access, None) for at, access in enumerate(meaning.accesses) if not access.writes
    }


def _span(ranges: _Numbers, base: int) -> _Span:
    if not len(ranges):
        return base, base, 0
    start, end = ranges.item(0), ranges.item(-1)
    return start, end, int(np.diff(ranges).sum()) if len(ranges) > 1 else end - start


@lru_cache(maxsize=512)
def _pattern_ranges(pattern: ByteRuns | tuple[tuple[int, int], ...], place: Place) -> _Numbers:
    ranges = pattern.ranges(place) if isinstance(pattern, ByteRuns) else pattern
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
    """One memory, cut into pieces that every region covers whole or not at all."""

    def __init__(self, regions: Iterable[Region]) -> None:
        regions = list(regions)
        self.coarse = False
        parts, count = [np.zeros((1, 2), np.int64)], 0
        for region in regions:
            parts.append(_ranges(region))
            count += len(parts[-1])
            if count > _MOST_RANGES:
                self.coarse = True
                parts[1:] = map(self._followed, regions)
                break
        self.cuts = np.unique(np.concatenate(parts))
        self._covers: dict[Region, _Cover] = {}
        self._room = _MOST_RANGES  # for the lists of pieces that are kept

    def _followed(self, region: Region) -> _Numbers:
        ranges = _ranges(region)
        return np.array([[ranges[0, 0], ranges[-1, 1]]]) if self.coarse and len(ranges) else ranges

    def under(self, region: Region) -> slice | _Numbers:
        """The pieces that a region covers."""
        return self._cover(region)[0]

    def _cover(self, region: Region) -> _Cover:
        if cover := self._covers.get(region):
            return cover
        ranges = self._followed(region)
        bounds = self.cuts.searchsorted(ranges)
        if len(bounds) == 1:
            cover = slice(*bounds[0].tolist()), _span(ranges, region.base)
        else:
            counts = bounds[:, 1] - bounds[:, 0]
            pieces = np.repeat(bounds[:, 1] - counts.cumsum(), counts) + np.arange(counts.sum())
            cover = pieces, _span(ranges, region.base)
            if len(pieces) > self._room:
                return cover
            self._room -= len(pieces)
        self._covers[region] = cover
        return cover

    def blank(self) -> NDArray[np.int32]:
        """A task for each piece: none, so far."""
        return np.full(len(self.cuts) - 1, _NOBODY, np.int32)

    def spans(self, region: Region, tasks: NDArray[np.int32]) -> Iterable[tuple[int, int, int, int]]:
        """For each of `tasks` under the region: the task, its first byte, its end, and its bytes."""
        under, whole = self._cover(region)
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


class _Memories:
    """Every memory that some accesses touch, cut to suit them, with a task for each piece."""

    def __init__(self, accesses: Iterable[StreamAccess]) -> None:
        regions: dict[_Memory, list[Region]] = defaultdict(list)
        for region in dict.fromkeys(access.region for access in accesses):
            if memory := _memory(region):
                regions[memory].append(region)
        self.pieces = {memory: _Pieces(inside) for memory, inside in regions.items()}
        self.clear()

    def clear(self) -> None:
        self.tasks = {memory: pieces.blank() for memory, pieces in self.pieces.items()}

    def mark(self, region: Region, task: int) -> None:
        if memory := _memory(region):
            self.tasks[memory][self.pieces[memory].under(region)] = task

    def spans(self, region: Region) -> Iterable[tuple[int, int, int, int]]:
        memory = _memory(region)
        if memory is None or memory not in self.pieces:
            return ()
        return self.pieces[memory].spans(region, self.tasks[memory])

    def reads(self, task: int, access: StreamAccess) -> Iterator[Read]:
        """One for each task that is marked under the access. What the task itself kept in L2 is no read."""
        place, slot, _, _ = region = access.region
        if _memory(region) is None:
            yield _whole_read(task, access, None)
        for writer, start, end, size in self.spans(region):
            exact = access.exact and not self.pieces[place, slot].coarse
            if writer != task:
                known = None if writer == _NOBODY else writer
                yield Read(task, access.role, known, place, slot, start, end, size, exact)


def _handed_over(meanings: Meanings, task: int, access: StreamAccess) -> Read:
    handed = task > 0 and meanings[task - 1].result.place is Place.CHAINED
    return _whole_read(task, access, task - 1 if handed else None)


def _walk(
    meanings: Meanings, order: range, progress: Progress
) -> Iterator[tuple[int, tuple[StreamAccess, ...]]]:
    for done, task in enumerate(order):
        if done % _TASKS_PER_REPORT == 0:
            progress(done, len(order))
        yield task, meanings[task].accesses


def _of_undefined_memory(meaning: Meaning) -> tuple[StreamAccess, ...]:
    """A task's accesses to the memories that start out undefined."""
    return tuple(
        access
        for access in meaning.accesses
        if access.region.place in (Place.L2, Place.CHAINED) or access.region.slot == SCRATCH_SLOT
    )


def unwritten_reads(meanings: Meanings, progress: Progress = no_progress) -> list[Read]:
    """The reads of scratch, of L2 and of a previous task's result that no task wrote, in chain order.

    Most reads are of just what one task wrote, and only the others need their bytes followed.
    """
    written: set[Region] = set()
    found: list[Read] = []
    unsettled: list[tuple[int, StreamAccess]] = []  # the first write of each region, and those other reads
    undefined = meanings.answers(_of_undefined_memory, progress=progress)
    for task, first in enumerate(meanings.first_alike):
        for access in undefined.get(first, ()):
            region = access.region
            if region.place is Place.CHAINED:
                if not access.writes:
                    found.append(_handed_over(meanings, task, access))
            elif region not in written:
                unsettled.append((task, access))
                if access.writes:
                    written.add(region)
    while unsettled and unsettled[-1][1].writes:
        unsettled.pop()
    memories = _Memories(access for _, access in unsettled)
    for task, access in unsettled:
        if access.writes:
            memories.mark(access.region, len(meanings))  # by whom is of no interest
        else:
            found += memories.reads(task, access)
    return sorted((read for read in found if read.unwritten), key=lambda read: read.task)


class Dataflow:
    """Where every task's data comes from. `reads` is in chain order; each list of edges is sorted."""

    def __init__(self, meanings: Meanings, progress: Progress = no_progress) -> None:
        self._meanings, self._progress = meanings, progress
        distinct = (meaning for _, meaning in meanings.distinct(progress))
        every = [access for meaning in distinct for access in meaning.accesses]
        written = {_memory(access.region) for access in every if access.writes}
        self._memories = memories = _Memories(access for access in every if _memory(access.region) in written)
        whole_reads, first_alike = meanings.answers(_whole_reads, progress=progress), meanings.first_alike
        self.reads: list[Read] = []
        for task, accesses in _walk(meanings, range(len(meanings)), progress):
            for number, access in enumerate(accesses):
                memory = _memory(access.region)
                if access.writes:
                    memories.mark(access.region, task)
                elif access.region.place is Place.CHAINED:
                    self.reads.append(_handed_over(meanings, task, access))
                elif memory in memories.pieces:
                    self.reads += memories.reads(task, access)
                elif (read := whole_reads[first_alike[task]][number]).size or memory is None:
                    self.reads.append(Read(task, *read[1:]))
            _check_count(len(self.reads))
        self.final_writers: dict[int, list[int]] = {
            slot: tasks
            for (_, slot), last in memories.tasks.items()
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
        next_writers, found = self._memories, set[Edge]()
        next_writers.clear()
        for task, accesses in _walk(self._meanings, range(len(self._meanings))[::-1], self._progress):
            for access in reversed(accesses):
                found.update((task, span[0]) for span in next_writers.spans(access.region) if span[0] > task)
                if access.writes:
                    next_writers.mark(access.region, task)
            _check_count(len(found))
        return sorted(found.difference(self.edges))


def _check_count(edges: int) -> None:
    if edges > limits.MAX_DATAFLOW_EDGES:
        raise LimitError(
            f"the dataflow graph has more than {limits.MAX_DATAFLOW_EDGES:,} edges, which is the limit"
        )
