"""Which task on the left is which on the right, allowing for tasks that were inserted, removed or moved.

Identical tasks are aligned first. What lies between them is aligned by ever looser likenesses, and short
stretches by a search for the explanation with the fewest changes.
"""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from captures.diff.align import Alignment, Indices, Tokens, align, common_prefix, longest_ascending
from captures.diff.programs.changes import NO_TASK
from decoders.progress import Progress
from decoders.tasks.chain import Flags, Words

Pairs = tuple[Indices, Indices]
Likeness = Callable[[], tuple[Tokens, Tokens]]
"""A token for each task of each side. Tasks that are alike in some respect have equal tokens."""

_SEARCHED_TASKS = 24  # unmatched tasks, on both sides together, up to which a stretch is searched
_SEARCH_STEPS = 20_000  # for a whole comparison
_MOVES_TRIED_SINGLY = 6
_MOVE_ROUNDS = 4
_FEWEST_UNRELATED = 8


@dataclass(frozen=True, eq=False)
class Pairing:
    """`left[k]` and `right[k]` are one task. `left` ascends."""

    left: Indices
    right: Indices
    moved: Flags
    removed: Indices
    inserted: Indices
    related: bool = True  # False if the programs have too little in common to be versions of each other

    @classmethod
    def of_two(cls, left: int, right: int) -> Pairing:
        none = np.zeros(0, np.int64)
        return cls(np.array([left]), np.array([right]), np.array([False]), none, none)

    @property
    def renumbers(self) -> bool:
        """Whether ids and links are bound to differ."""
        return bool(len(self.removed) or len(self.inserted) or (self.left != self.right).any())

    def partner(self, side: int, task: int) -> int | None:
        """The other side's number for a task of one side."""
        return self._partners[side].get(task)

    def rows(self) -> Pairs:
        """Both sides' tasks in order, opposite their partners. A moved task is opposite a NO_TASK."""
        i, j = self.left[~self.moved], self.right[~self.moved]
        left_only = np.sort(np.append(self.removed, self.left[self.moved]))
        right_only = np.sort(np.append(self.inserted, self.right[self.moved]))
        # Each row sorts by the pairs before it; between two pairs the left's tasks come first.
        after = (np.searchsorted(i, left_only), np.searchsorted(j, right_only), np.arange(len(i)))
        order = np.argsort(np.concatenate(after), kind="stable")
        left = np.concatenate((left_only, np.full(len(right_only), NO_TASK), i))
        right = np.concatenate((np.full(len(left_only), NO_TASK), right_only, j))
        return left[order], right[order]

    @cached_property
    def _partners(self) -> tuple[dict[int, int], dict[int, int]]:
        left, right = self.left.tolist(), self.right.tolist()
        return dict(zip(left, right, strict=True)), dict(zip(right, left, strict=True))


def pair_tasks(left: Words, right: Words, likenesses: Sequence[Likeness], progress: Progress) -> Pairing:
    """Pair the rows of two tables whose columns mean the same.

    `likenesses` go from strict to loose. The last two are "same operation and shapes", "same operation".
    """
    return _Pairer(left, right, likenesses, progress).pairing()


class _Pairer:
    def __init__(self, left: Words, right: Words, likenesses: Sequence[Likeness], progress: Progress) -> None:
        # A column that is constant on each side, such as a compiler's habit, says nothing of which is which.
        telling = (left != left[:1]).any(axis=0) | (right != right[:1]).any(axis=0)
        self.left, self.right = left.compress(telling, axis=1), right.compress(telling, axis=1)
        weights = np.random.default_rng(0).integers(1 << 63, size=telling.sum(), dtype=np.uint64) | np.uint64(
            1
        )
        self.exact = (self.left @ weights, self.right @ weights)
        self.likenesses: list[Likeness] = [lambda: self.exact, *map(cache, likenesses)]
        self.progress = progress
        self.steps_left = _SEARCH_STEPS

    def pairing(self) -> Pairing:
        everything = np.arange(len(self.left)), np.arange(len(self.right))
        if (by_chance := self._chance_pairs()) is None:
            i, j = self._with_strays(*self._with_near_moves(*self._refined(*everything, self._identical, 0)))
        else:
            i, j = by_chance
        lone = _others(i, len(self.left)), _others(j, len(self.right))
        return Pairing(i, j, _moved(j), *lone, related=by_chance is None)

    @cached_property
    def _identical(self) -> Alignment:
        return align(*self.exact, self.progress)

    def _chance_pairs(self) -> Pairs | None:
        """The few tasks that unrelated programs have in common; None if the programs are related.

        Versions of one network share many tasks or shapes or, if its input was resized, most operations.
        """
        shorter = min(len(self.left), len(self.right))
        if shorter < _FEWEST_UNRELATED:
            return None
        if np.isin(*self.exact).sum() >= shorter / 4 and self._identical.matched >= shorter / 4:
            return None
        if len(np.intersect1d(*self.exact)) >= shorter / 2:  # the same tasks in another order
            return None
        shapes = align(*self.likenesses[-2](), self.progress)
        if (
            shapes.matched >= shorter / 4
            or align(*self.likenesses[-1](), self.progress).matched >= 0.9 * shorter
        ):
            return None
        return shapes.pairs()

    def _in_order(self, a: Indices, b: Indices, level: int) -> Pairs:
        """Pair some of the tasks `a` with some of the tasks `b`, keeping their order."""
        shorter = min(len(a), len(b))
        if level == len(self.likenesses) or not shorter or len(a) == len(b) == 1:
            return a[:shorter], b[:shorter]
        self.progress(int(a[0]), len(self.left))
        left, right = self.likenesses[level]()
        return self._refined(a, b, align(left[a], right[b]), level)

    def _refined(self, a: Indices, b: Indices, alignment: Alignment, level: int) -> Pairs:
        unmatched = len(a) + len(b) - 2 * alignment.matched
        # Among identical neighbours, an alignment cannot tell which odd task is new and which was edited.
        if level == 0 and 0 < unmatched <= _SEARCHED_TASKS and (found := self._search(a, b)):
            return found
        i, j = alignment.pairs()
        pairs = [(a[i], b[j])]
        for i_start, i_end, j_start, j_end in alignment.gaps.tolist():
            gap = a[i_start:i_end], b[j_start:j_end]
            short = 2 < len(gap[0]) + len(gap[1]) <= _SEARCHED_TASKS
            if short and not self.steps_left and len(gap[0]) == len(gap[1]):
                pairs.append(gap)
            else:
                pairs.append((short and self._search(*gap)) or self._in_order(*gap, level + 1))
        return _joined(pairs)

    def _search(self, a: Indices, b: Indices) -> Pairs | None:
        """The cheapest pairing, by A* over the diagonals of the edit graph. None once the steps have run out.

        A task that comes or goes costs 1. An edited one costs between 0.6 and 1.9, by the words that differ.
        """
        left, right = self.exact[0][a], self.exact[1][b]
        surplus = len(a) - len(b)
        runs: list[tuple[int, int, int, int]] = []  # start on each side, length, and the run before
        queue = [(0.0, 0, 0.0, 0, 0, -1, False)]
        reached: dict[int, int] = {}
        while self.steps_left:
            _, _, cost, i, j, before, edited = heapq.heappop(queue)
            if i <= reached.get(i - j, -1):
                continue
            self.steps_left -= 1
            same = common_prefix(left[i:], right[j:])
            runs.append((i - edited, j - edited, same + edited, before))
            reached[i - j] = i + same
            i, j = i + same, j + same
            if (i, j) == (len(a), len(b)):
                return _traced(runs, a, b)
            steps = [(1.0, i + 1, j, False)] if i < len(a) else []
            if j < len(b):
                steps.append((1.0, i, j + 1, False))
            if len(steps) == 2:
                words = int(np.count_nonzero(self.left[a[i]] != self.right[b[j]]))
                steps.append((0.6 + 1.3 * words / (words + 16), i + 1, j + 1, True))
            for price, to_i, to_j, is_edit in steps:
                estimate = cost + price + abs(surplus - (to_i - to_j))
                heapq.heappush(
                    queue, (estimate, -to_i - to_j, cost + price, to_i, to_j, len(runs) - 1, is_edit)
                )
        return None

    def _with_near_moves(self, i: Indices, j: Indices) -> Pairs:
        """A task that moved a short way looks like several edits. Take the move where it explains more."""
        moves: list[tuple[int, int]] = []
        best, fewest = (i, j), self._change_count(i, j)
        for _ in range(_MOVE_ROUNDS):
            same = self.exact[0][best[0]] == self.exact[1][best[1]]
            found = [] if same.all() else self._twins(self.exact, best[0][same], best[1][same])
            trials = [[move] for move in found] if 1 < len(found) <= _MOVES_TRIED_SINGLY else []
            settled = fewest
            for trial in [moves + added for added in (*trials, found) if added]:
                i, j = np.array(trial).T
                rest = self._in_order(_others(i, len(self.left)), _others(j, len(self.right)), 0)
                pairs = _joined([(i, j), rest])
                if (count := self._change_count(*pairs)) < fewest:
                    best, fewest, moves = pairs, count, trial
            if fewest == settled:
                break
        return best

    def _with_strays(self, i: Indices, j: Indices) -> Pairs:
        """Pair tasks left over on both sides: identical ones, then those whose shapes no other task has."""
        if len(i) < min(len(self.left), len(self.right)):
            i, j = _joined([(i, j), *_as_pairs(self._twins(self.exact, i, j))])
        if len(i) < min(len(self.left), len(self.right)):
            shapes = self.likenesses[-2]()
            counts = Counter(np.concatenate(shapes).tolist())
            rare = [pair for pair in self._twins(shapes, i, j) if counts[int(shapes[0][pair[0]])] == 2]
            i, j = _joined([(i, j), *_as_pairs(rare)])
        return i, j

    def _twins(self, tokens: tuple[Tokens, Tokens], i: Indices, j: Indices) -> list[tuple[int, int]]:
        """Pairs with equal tokens, among the tasks that are not in `i` or `j`."""
        waiting = defaultdict(list)
        a, b = _others(i, len(self.left)), _others(j, len(self.right))[::-1]
        for task, token in zip(b.tolist(), tokens[1][b].tolist(), strict=True):
            waiting[token].append(task)
        candidates = zip(a.tolist(), tokens[0][a].tolist(), strict=True)
        return [(task, waiting[token].pop()) for task, token in candidates if waiting[token]]

    def _change_count(self, i: Indices, j: Indices) -> int:
        edited = self.exact[0][i] != self.exact[1][j]
        words = np.count_nonzero(self.left[i[edited]] != self.right[j[edited]])
        return int(len(self.left) + len(self.right) - 2 * len(i) + _moved(j).sum() + words)


def _traced(runs: list[tuple[int, int, int, int]], a: Indices, b: Indices) -> Pairs:
    pairs, at = [], len(runs) - 1
    while at >= 0:
        i, j, length, at = runs[at]
        pairs.append((a[i : i + length], b[j : j + length]))
    return _joined(pairs)


def _as_pairs(found: list[tuple[int, int]]) -> list[Pairs]:
    return [(np.array([i for i, _ in found]), np.array([j for _, j in found]))] if found else []


def _joined(pairs: list[Pairs]) -> Pairs:
    i, j = (np.concatenate(column) for column in zip(*pairs, strict=True))
    order = np.argsort(i, kind="stable")
    return i[order], j[order]


def _others(tasks: Indices, count: int) -> Indices:
    unused = np.ones(count, np.bool_)
    unused[tasks] = False
    return np.flatnonzero(unused)


def _moved(right: Indices) -> Flags:
    """The fewest pairs without which the rest are in order."""
    moved = np.zeros(len(right), np.bool_)
    if (np.diff(right) < 0).any():
        moved[_others(np.array(longest_ascending(right.tolist())), len(right))] = True
    return moved
