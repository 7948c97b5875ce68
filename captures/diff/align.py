"""Aligns two sequences of integer tokens: tasks, or millions of trace events.

The result has the fewest insertions, removals and replacements whenever that is cheap to find. Longer
inputs are cut at tokens that occur once on each side (as patience diff does) and walked in windows, so time
stays linear, and no single call into rapidfuzz, which holds the interpreter's lock, is long.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rapidfuzz.distance import Indel, Levenshtein

from decoders.progress import Progress, no_progress

Tokens = NDArray[np.uint64]
Indices = NDArray[np.int64]

_EXACT_CELLS = 1 << 29  # length times edit distance that one exact alignment may cost
_EXACT_LENGTH = 1 << 17
_WINDOWS = (1 << 9, 1 << 12)  # the smallest and the largest
_SMALL_GAP = 32  # a window cannot tell a longer replacement from an insertion
_RUN = 12  # equal tokens in a row that show the two sides to be in step again
_ANCHOR_SPACING = 1 << 12
_MIXER = np.uint64(0x9E37_79B9_7F4A_7C15)


@dataclass(frozen=True, eq=False)
class Alignment:
    """Which tokens are the same on both sides. `blocks` has a row (left start, right start, length) for
    each run of them; the runs ascend on both sides and never touch on both at once."""

    left_size: int
    right_size: int
    blocks: Indices

    @property
    def matched(self) -> int:
        return int(self.blocks[:, 2].sum())

    @cached_property
    def gaps(self) -> Indices:
        """A row (left start, left end, right start, right end) for each stretch between the blocks."""
        left, right, length = self.blocks.T
        gaps = np.column_stack(
            (
                np.append(0, left + length),
                np.append(left, self.left_size),
                np.append(0, right + length),
                np.append(right, self.right_size),
            )
        )
        return gaps[(gaps[:, 0] < gaps[:, 1]) | (gaps[:, 2] < gaps[:, 3])]

    def pairs(self) -> tuple[Indices, Indices]:
        """The index on the left and on the right of every matched token."""
        left, right, length = self.blocks.T
        return ranges(left, length), ranges(right, length)


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """`arange(start, start + length)` for each start and length, joined."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def combine(first: ArrayLike, *others: ArrayLike) -> Tokens:
    """One 64-bit hash for each row of some integer columns."""
    tokens = np.array(first).astype(np.uint64, copy=False)
    for column in others:
        tokens *= _MIXER
        tokens ^= tokens >> np.uint64(29)
        tokens *= _MIXER
        tokens += np.asarray(column).astype(np.uint64, copy=False)
    return tokens


def align(left: ArrayLike, right: ArrayLike, progress: Progress = no_progress) -> Alignment:
    """Align two sequences of integers of up to 64 bits.

    A token replaced in place stays opposite its replacement, even among identical neighbours. Long
    stretches with nothing in common are left as one gap.
    """
    aligner = _Aligner(_tokens(left), _tokens(right), progress)
    aligner.whole()
    return Alignment(len(aligner.left), len(aligner.right), _joined(aligner.blocks))


def align_between(
    left: Tokens, right: Tokens, blocks: Indices, progress: Progress = no_progress
) -> Alignment:
    """`align`, where some blocks are already known to match."""
    aligner = _Aligner(left, right, progress)
    aligner.around(blocks.tolist())
    return Alignment(len(left), len(right), _joined(aligner.blocks))


def _tokens(sequence: ArrayLike) -> Tokens:
    if isinstance(sequence, list | tuple):  # NumPy would turn a mix of small and huge integers into floats
        return np.array([int(token) % (1 << 64) for token in sequence], np.uint64)
    return np.asarray(sequence).astype(np.uint64, copy=False)


class _Aligner:
    """Collects matching blocks from left to right. `i` and `j` are how far each side has come."""

    def __init__(self, left: Tokens, right: Tokens, progress: Progress) -> None:
        self.left, self.right, self.progress = left, right, progress
        self.blocks: list[tuple[int, int, int]] = []
        self.i = self.j = 0

    def whole(self) -> None:
        self._skip_equal(len(self.left), len(self.right))
        tail = common_prefix(self.left[self.i :][::-1], self.right[self.j :][::-1])
        left_end, right_end = len(self.left) - tail, len(self.right) - tail
        if not self._exactly(left_end, right_end):
            start_i, start_j = self.i, self.j
            for i, j in _anchors(self.left[start_i:left_end], self.right[start_j:right_end]):
                self._stretch(start_i + i, start_j + j)
            self._stretch(left_end, right_end)
        self.blocks.append((left_end, right_end, tail))

    def around(self, blocks: list[list[int]]) -> None:
        for i, j, length in [*blocks, (len(self.left), len(self.right), 0)]:
            self._stretch(i, j)
            self._take([(0, 0, length)])

    def _stretch(self, left_end: int, right_end: int) -> None:
        if not self._exactly(left_end, right_end):
            self._walk(left_end, right_end)
        self.i, self.j = left_end, right_end

    def _skip_equal(self, left_end: int, right_end: int) -> None:
        length = common_prefix(self.left[self.i : left_end], self.right[self.j : right_end])
        self._take([(0, 0, length)])

    def _take(self, blocks: list[tuple[int, int, int]]) -> None:
        """Keep blocks that count from the current place, and move past the last."""
        self.blocks += [(self.i + i, self.j + j, length) for i, j, length in blocks]
        if blocks:
            i, j, length = self.blocks[-1]
            self.i, self.j = i + length, j + length
        self.progress(self.i + self.j, len(self.left) + len(self.right))

    def _exactly(self, left_end: int, right_end: int) -> bool:
        """Align up to these ends with the fewest edits, unless that would take long."""
        left, right = self.left[self.i : left_end], self.right[self.j : right_end]
        if len(left) and len(right):
            longest = max(len(left), len(right))
            blocks = _fewest_edits(left, right, _EXACT_CELLS // longest) if longest <= _EXACT_LENGTH else None
            if blocks is None:
                return False
            self._take(blocks)
        self.i, self.j = left_end, right_end
        return True

    def _walk(self, left_end: int, right_end: int) -> None:
        smallest, largest = _WINDOWS
        window = largest
        while True:
            self._skip_equal(left_end, right_end)
            left, right = self.left[self.i : left_end], self.right[self.j : right_end]
            if not (len(left) and len(right)):
                return
            if max(len(left), len(right)) <= 2 * window and self._exactly(left_end, right_end):
                return
            blocks = _fewest_edits(left[:window], right[:window], window // 3)
            if trusted := _trusted(blocks or [], window):
                self._take(trusted)
                window = min(2 * window, largest)
            elif window > smallest:
                window = max(window // 8, smallest)
            elif (place := _back_in_step(left, right)) is not None:
                i, j = self.i + place[0], self.j + place[1]
                if min(place) > _SMALL_GAP:
                    self._exactly(i, j)
                self.i, self.j = i, j
            else:
                self._exactly(left_end, right_end)
                return


def common_prefix(left: Tokens, right: Tokens) -> int:
    size, start, step = min(len(left), len(right)), 0, 256
    while start < size:
        end = min(start + step, size)
        differs = left[start:end] != right[start:end]
        first = int(differs.argmax())
        if differs[first]:
            return start + first
        start, step = end, 4 * step
    return size


def _fewest_edits(left: Tokens, right: Tokens, most: int) -> list[tuple[int, int, int]] | None:
    """The matching blocks of a shortest edit script, or None if it has more than `most` edits."""
    if min(len(left), len(right)) > _WINDOWS[1] and not len(_shared(np.sort(left), np.sort(right))):
        return [] if max(len(left), len(right)) <= most else None  # the slowest case for rapidfuzz
    a, b = array("Q", left.tobytes()), array("Q", right.tobytes())
    hint = 64
    if max(len(a), len(b)) > max(most, _WINDOWS[1]):  # up to a window, aligning is as cheap as asking first
        hint = Levenshtein.distance(a, b, score_cutoff=most, score_hint=hint)
        if hint > most:
            return None
    edits = Levenshtein.editops(a, b, score_hint=hint)
    if len(edits) > most:
        return None
    blocks = []
    for tag, i, i_end, j, j_end in edits.as_opcodes().as_list():
        if tag == "equal":
            blocks.append((i, j, i_end - i))
        elif tag == "replace" and 1 < i_end - i <= _SMALL_GAP:
            # Two neighbours that swapped places cost two replacements, yet one of them is still there.
            kept = Indel.editops(a[i:i_end], b[j:j_end]).as_matching_blocks()
            blocks += [(i + block.a, j + block.b, block.size) for block in kept if block.size]
    return blocks


def _trusted(blocks: list[tuple[int, int, int]], window: int) -> list[tuple[int, int, int]]:
    """The leading blocks of a window's alignment: those before a long gap and clear of its arbitrary end."""
    i_end = j_end = 0
    for count, (i, j, length) in enumerate(blocks):
        if max(i - i_end, j - j_end) > _SMALL_GAP or max(i, j) > window * 7 // 8:
            return blocks[:count]
        i_end, j_end = i + length, j + length
    return blocks


def _run_hashes(tokens: Tokens) -> Tokens:
    count = max(len(tokens) - _RUN + 1, 0)
    hashes = np.zeros(count, np.uint64)
    for offset in range(_RUN):
        hashes *= _MIXER
        hashes += tokens[offset : offset + count]
    return hashes


def _back_in_step(left: Tokens, right: Tokens) -> tuple[int, int] | None:
    """The nearest place from which a run of tokens is the same on both sides."""
    reach = _WINDOWS[0]
    while True:
        a, b = _run_hashes(left[:reach]), _run_hashes(right[:reach])
        if not (len(a) and len(b)):
            return None
        if len(shared := _shared(np.sort(a), np.sort(b))):
            i, j = _first_places(a, shared), _first_places(b, shared)
            # In a loop several places fit. Prefer one that leaves the two sides equally long.
            cost = i + j + np.abs((len(left) - i) - (len(right) - j))
            for best in np.lexsort((i + j, cost))[:4]:
                if left[i[best]] == right[j[best]]:  # else two hashes collided
                    return int(i[best]), int(j[best])
        if reach >= max(len(left), len(right)):
            return None
        reach *= 8


def _shared(a: Tokens, b: Tokens) -> Tokens:
    """The distinct values of two sorted arrays that are in both."""
    a = a[np.append(True, a[1:] != a[:-1])]
    return a[b[np.minimum(np.searchsorted(b, a), len(b) - 1)] == a]


def _first_places(tokens: Tokens, wanted: Tokens) -> Indices:
    """Where each of the sorted values `wanted` first occurs."""
    slots = np.minimum(np.searchsorted(wanted, tokens), len(wanted) - 1)
    found = np.flatnonzero(wanted[slots] == tokens)
    places = np.full(len(wanted), len(tokens))
    np.minimum.at(places, slots[found], found)
    return places


def _singles(tokens: Tokens, sample_bits: int) -> tuple[Tokens, Indices]:
    """The tokens that occur once, and their places, among a sample of values that both sides share."""
    places = np.flatnonzero(tokens * _MIXER <= np.uint64((1 << (64 - sample_bits)) - 1))
    values, first, counts = np.unique(tokens[places], return_index=True, return_counts=True)
    return values[counts == 1], places[first[counts == 1]]


def _anchors(left: Tokens, right: Tokens) -> list[tuple[int, int]]:
    """Well spaced places, ascending on both sides, of tokens that occur once on each."""
    sample_bits = min((max(len(left), len(right)) >> 16).bit_length(), 4)
    (a, a_places), (b, b_places) = _singles(left, sample_bits), _singles(right, sample_bits)
    _, in_a, in_b = np.intersect1d(a, b, assume_unique=True, return_indices=True)
    order = np.argsort(a_places[in_a])[:: 1 + len(in_a) // 20_000]
    i, j = a_places[in_a][order], b_places[in_b][order]
    chain = longest_ascending(j.tolist())
    i, j = i[chain], j[chain]
    # One that is out of line with both its neighbours was moved, or is a coincidence.
    shift = np.abs(np.diff(np.concatenate(([0], j - i, [len(right) - len(left)]))))
    in_line = np.minimum(shift[:-1], shift[1:]) <= _SMALL_GAP
    at_jump = np.maximum(shift[:-1], shift[1:]) > _SMALL_GAP
    spaced = np.diff(i // _ANCHOR_SPACING, prepend=0) > 0
    keep = in_line & (spaced | at_jump)
    return list(zip(i[keep].tolist(), j[keep].tolist(), strict=True))


def longest_ascending(values: list[int]) -> list[int]:
    """The indices of a longest ascending subsequence."""
    tops: list[int] = []
    top_indices: list[int] = []
    before = []
    for index, value in enumerate(values):
        pile = bisect_left(tops, value)
        before.append(top_indices[pile - 1] if pile else -1)
        tops[pile : pile + 1] = [value]
        top_indices[pile : pile + 1] = [index]
    chain = []
    index = top_indices[-1] if values else -1
    while index >= 0:
        chain.append(index)
        index = before[index]
    return chain[::-1]


def _joined(found: list[tuple[int, int, int]]) -> Indices:
    """The blocks as an array, without empty ones, and with those that touch made one."""
    blocks = np.array(found, np.int64).reshape(-1, 3)
    blocks = blocks[blocks[:, 2] > 0]
    if len(blocks) < 2:
        return blocks
    touches = (blocks[1:, :2] == blocks[:-1, :2] + blocks[:-1, 2:]).all(axis=1)
    firsts = np.flatnonzero(np.append(True, ~touches))
    return np.column_stack((blocks[firsts, :2], np.add.reduceat(blocks[:, 2], firsts)))
