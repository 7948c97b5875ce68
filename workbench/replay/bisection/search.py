"""The searches, over plain numbers. Each asks from the likeliest end, so that few answers are bad ones."""

from collections.abc import Callable, Sequence
from itertools import combinations

HALVES = 2
"""Where a bad answer costs no more than a good one."""

SEVENTHS = 7
"""Where it is a hang: each narrowing to a seventh takes at most six questions, and at most one hang."""

_MOST_FOR_EVERY_SUBSET = 4

IsBad = Callable[[Sequence[int]], bool]


def first_bad(good: int, bad: int, is_bad: Callable[[int], bool], parts: int) -> int:
    """The lowest number above `good` that is bad, if all from there to `bad` are. Neither end is asked."""
    while bad - good > 1:
        step = -(-(bad - good) // parts)
        for number in range(good + step, bad, step):
            if is_bad(number):
                bad = number
                break
            good = number
    return bad


def minimal_set(suspects: Sequence[int], is_bad: IsBad, parts: int) -> list[int] | None:
    """A bad set of the suspects that needs all its members; None if not even all of them together are bad.

    The suspects come likeliest first. `is_bad` is given sorted numbers, and should remember its answers.
    """
    found: list[int] = []
    while suspects and not (found and is_bad(found)):
        if (needed := _last_needed(found, suspects, is_bad, parts)) is None:
            return None
        found, suspects = sorted([*found, suspects[needed]]), suspects[:needed]
    return _without_bystanders(found, is_bad) if found else None


def largest_set(numbers: Sequence[int], passes: IsBad, kept: Sequence[int] = ()) -> list[int]:
    """`kept`, with as many of `numbers` as can join it in their order while the whole still passes."""
    if not numbers or passes([*kept, *numbers]):
        return [*kept, *numbers]
    if len(numbers) == 1:
        return list(kept)
    half = len(numbers) // 2
    return largest_set(numbers[half:], passes, largest_set(numbers[:half], passes, kept))


def _last_needed(found: list[int], suspects: Sequence[int], is_bad: IsBad, parts: int) -> int | None:
    """The place of the suspect that ends the shortest run of them which, with `found`, is bad."""

    def is_bad_with(count: int) -> bool:
        return is_bad(sorted([*found, *suspects[:count]]))

    count = 1 if is_bad_with(1) else first_bad(1, len(suspects), is_bad_with, parts)
    return count - 1 if is_bad_with(count) else None


def _without_bystanders(found: list[int], is_bad: IsBad) -> list[int]:
    """A member may have been taken in only because the mixtures without it could not be run."""
    if len(found) <= _MOST_FOR_EVERY_SUBSET:
        subsets = (list(subset) for size in range(1, len(found)) for subset in combinations(found, size))
        return next(filter(is_bad, subsets), found)
    for member in found[::-1]:
        if (rest := [other for other in found if other != member]) and is_bad(rest):
            found = rest
    return found
