"""Compares two register traces: aligns their events, and decodes what differs."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from captures.diff.align import Alignment, Indices, align, align_between, ranges
from captures.diff.traces.changes import (
    USUALLY_IGNORED,
    Noise,
)
from captures.diff.traces.polls import (
    RESTORED_WITHIN,
    is_waiting_round,
    with_rounds_restored,
    without_repeated_polls,
)
from captures.diff.traces.rows import (
    ABSENT,
    ADDRESS_DIFFERS,
    CPU_DIFFERS,
    TIME_DIFFERS,
    RowKind,
    TraceDiff,
    runs_of,
    waits,
)
from captures.diff.traces.tokens import ACCESS_SHIFT, TraceSide, tokenize
from captures.dumps import ByteDump, Snapshots
from captures.reader import Capture
from captures.trace import Trace
from captures.trace.columns import NONE, Flags
from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress

_MOST_GAPS_REFINED = 20_000  # among more, a few rounds too many are not worth aligning twice


def compares_as_traces(left: Capture, right: Capture) -> bool:
    """Whether either capture has registers but no tasks."""
    return any(isinstance(capture, Trace | Snapshots | ByteDump) for capture in (left, right))


def diff_traces(
    left: Trace,
    right: Trace,
    ignore: Collection[Noise] = USUALLY_IGNORED,
    spans: tuple[range, range] | None = None,
    progress: Progress = no_progress,
) -> TraceDiff:
    """Compare two traces, or the `spans` of their events."""
    if not (len(left) or len(right)):
        raise WorkbenchError(f"neither {left.name} nor {right.name} has a register access to compare")
    ignored = frozenset(ignore)
    sides = tokenize((left, right), spans or (range(len(left)), range(len(right))), ignored)
    sides, alignment = _aligned(sides, Noise.POLLS in ignored, progress)
    partners = np.full(len(sides[0].tokens), ABSENT)
    i, j = alignment.pairs()
    partners[i] = j
    _pair_changed_values(sides, alignment.gaps, partners, progress)
    i = np.flatnonzero(partners != ABSENT)
    j = partners[i]
    other = _other_differences(sides, i, j, ignored)
    changed = (sides[0].tokens[i] != sides[1].tokens[j]) | (other != 0)
    at, paired_rows = _rows(i, j, len(sides[0].tokens), len(sides[1].tokens))
    kinds = np.where(at[0] == ABSENT, np.uint8(RowKind.RIGHT_ONLY), np.uint8(RowKind.LEFT_ONLY))
    kinds[paired_rows] = changed * np.uint8(RowKind.CHANGED)
    other_differences = np.zeros(len(kinds), np.uint8)
    other_differences[paired_rows] = other
    if Noise.POLLS in ignored:
        _mark_polls(sides, at, kinds, progress)
    diff = TraceDiff(sides, ignored, at, kinds, other_differences)
    _ = diff.summary, diff.notes, diff.hunk_rows, diff.rows_of  # now, so that showing the result is quick
    return diff


def _aligned(
    sides: tuple[TraceSide, TraceSide], ignore_polls: bool, progress: Progress
) -> tuple[tuple[TraceSide, TraceSide], Alignment]:
    left, right = map(without_repeated_polls, sides) if ignore_polls else sides
    alignment = align(left.tokens, right.tokens, progress)
    gaps = alignment.gaps
    if len(gaps) > _MOST_GAPS_REFINED:
        return (left, right), alignment
    sides = with_rounds_restored(left, right, gaps), with_rounds_restored(right, left, gaps[:, [2, 3, 0, 1]])
    if sides == (left, right):
        return sides, alignment
    # Rounds come back only near the gaps, so the middle of every long block still stands.
    blocks = alignment.blocks + np.array([1, 1, -2]) * RESTORED_WITHIN
    blocks = blocks[blocks[:, 2] > 0]
    for column, (new, old) in enumerate(zip(sides, (left, right), strict=True)):
        blocks[:, column] = new.events.searchsorted(old.events[blocks[:, column]])
    return sides, align_between(sides[0].tokens, sides[1].tokens, blocks, progress)


def _pair_changed_values(
    sides: tuple[TraceSide, TraceSide], gaps: Indices, partners: Indices, progress: Progress
) -> None:
    """Between the events that match, pair those that are the same access with another value."""
    left, right = sides[0].tokens, sides[1].tokens
    gaps = gaps[(gaps[:, 0] < gaps[:, 1]) & (gaps[:, 2] < gaps[:, 3])]
    lengths = gaps[:, 1] - gaps[:, 0]
    even = np.flatnonzero(lengths == gaps[:, 3] - gaps[:, 2])
    i, j = ranges(gaps[even, 0], lengths[even]), ranges(gaps[even, 2], lengths[even])
    gap_of, alike = np.repeat(even, lengths[even]), (left[i] ^ right[j]) >> ACCESS_SHIFT == 0
    in_step = np.zeros(len(gaps), np.bool_)
    in_step[even] = True
    in_step[gap_of[~alike]] = False
    partners[i[in_step[gap_of]]] = j[in_step[gap_of]]
    rest = gaps[~in_step & (lengths + gaps[:, 3] - gaps[:, 2] > 2)].tolist()
    for left_start, left_end, right_start, right_end in rest:

        def report(*_: int, done: int = left_start) -> None:
            progress(done, len(left))

        accesses = left[left_start:left_end] >> ACCESS_SHIFT, right[right_start:right_end] >> ACCESS_SHIFT
        i, j = align(*accesses, report).pairs()
        partners[left_start + i] = right_start + j


def _other_differences(
    sides: tuple[TraceSide, TraceSide], i: Indices, j: Indices, ignored: frozenset[Noise]
) -> NDArray:
    """For paired events, which of the address, the CPU and the time differ, where both logs give them."""
    found = np.zeros(len(i), np.uint8)
    if sides[0].by_page_offset.any():
        loose = np.flatnonzero(sides[0].by_page_offset[sides[0].places(i)])
        found[loose[_off_the_mapping(sides[0].places(i[loose]), sides[1].places(j[loose]))]] |= (
            ADDRESS_DIFFERS
        )
    traces = [(side.trace, side.events, at) for side, at in zip(sides, (i, j), strict=True)]
    if Noise.CPUS not in ignored:
        left, right = (trace.by_site(trace.columns.sites["cpu"])[events[at]] for trace, events, at in traces)
        found[(left != right) & (left != NONE) & (right != NONE)] |= CPU_DIFFERS
    if Noise.TIMES not in ignored:
        left, right = (waits(trace, events[at]) for trace, events, at in traces)
        found[np.abs(left - right) > 0] |= TIME_DIFFERS
    return found


def _off_the_mapping(left: NDArray, right: NDArray) -> Flags:
    """One address always stands for the same one of the other trace: the one that it most often faces."""
    pairs, of_event, counts = np.unique(
        left.astype(np.int64) << 32 | right, return_inverse=True, return_counts=True
    )
    usual = np.zeros(len(pairs), np.bool_)
    left_taken, right_taken = set(), set()
    for index in np.argsort(-counts, kind="stable").tolist():
        left_place, right_place = divmod(int(pairs[index]), 1 << 32)
        if left_place not in left_taken and right_place not in right_taken:
            usual[index] = True
            left_taken.add(left_place)
            right_taken.add(right_place)
    return ~usual[of_event]


def _rows(i: Indices, j: Indices, left_size: int, right_size: int) -> tuple[tuple[Indices, Indices], Indices]:
    """Lay out the pairs (i, j) and the events between them, the left's first. Also gives the pairs' rows."""
    paired_rows = i + j - np.arange(len(i))
    left, right = np.full((2, left_size + right_size - len(i)), ABSENT)
    alone = np.ones(left_size, np.bool_)
    alone[i] = False
    left_only = np.flatnonzero(alone)
    pairs_above = i.searchsorted(left_only)
    left[paired_rows] = i
    left[left_only + np.append(0, j + 1)[pairs_above] - pairs_above] = left_only
    on_right = left == ABSENT
    on_right[paired_rows] = True
    right[on_right] = np.arange(right_size)
    return (left, right), paired_rows


def _mark_polls(
    sides: tuple[TraceSide, TraceSide], at: tuple[Indices, Indices], kinds: NDArray, progress: Progress
) -> None:
    for start, end in zip(*(edges.tolist() for edges in runs_of(kinds > RowKind.CHANGED)), strict=True):
        progress(start, len(kinds))
        if kinds[start] == kinds[end - 1]:
            side = int(kinds[start] == RowKind.RIGHT_ONLY)
            first = int(at[side][start])
            if is_waiting_round(sides[side], first, first + end - start):
                kinds[start:end] = RowKind.POLL
