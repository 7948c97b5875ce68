"""Takes poll counts out of a comparison, and nothing else.

Unlike the loops that a view folds, these must not depend on the count: one round or a thousand, with or
without remarks between them, have to leave the same tokens.
"""

from dataclasses import replace

import numpy as np

from captures.diff.align import Indices, Tokens, ranges
from captures.diff.traces.tokens import ACCESS_SHIFT, TraceSide, are_writes
from captures.trace.folding import LONGEST_ROUND

RESTORED_WITHIN = 2 * LONGEST_ROUND
"""How many tokens from a gap a loop may be, to have its rounds restored."""

_PLACE_SHIFT = np.uint64(48)
_LONGEST_BREAK = 4 * LONGEST_ROUND


def without_repeated_polls(side: TraceSide) -> TraceSide:
    """Cuts every polling loop to its last round.

    A round must repeat exactly and be mostly reads: a write or a job that is done twice is no poll.
    """
    tokens, events = side.tokens, side.events
    if side.by_page_offset.any():  # registers that share an offset are not one register, polled
        tokens = tokens ^ side.places(slice(None)).astype(np.uint64) << _PLACE_SHIFT
    for period in range(1, min(LONGEST_ROUND, len(tokens)) + 1):
        repeats = np.flatnonzero(tokens[:-period] == tokens[period:])
        firsts = np.flatnonzero(np.diff(repeats, prepend=-2) != 1)
        starts, lengths = repeats[firsts], np.diff(firsts, append=len(repeats)) // period * period
        starts, lengths = starts[lengths > 0], lengths[lengths > 0]
        polls = 2 * are_writes(tokens[starts[:, None] + np.arange(period)]).sum(axis=1) < period
        if polls.any():
            keep = np.ones(len(tokens), np.bool_)
            keep[ranges(starts[polls], lengths[polls])] = False
            tokens, events = tokens[keep], events[keep]
    return _with_events(side, events)


def with_rounds_restored(side: TraceSide, other: TraceSide, gaps: Indices) -> TraceSide:
    """One odd access breaks a loop in two, and leaves up to three rounds where `side` has one.

    Giving `side` as many back leaves the odd access as the only difference. A row of `gaps` is the start
    and end of what does not match in `side`, then in `other`.
    """
    surplus = (gaps[:, 3] - gaps[:, 2]) - (gaps[:, 1] - gaps[:, 0])
    gaps = gaps[(surplus > 0) & (gaps[:, 3] - gaps[:, 2] <= _LONGEST_BREAK)]
    if not len(gaps) or len(side.events) == len(side.span):
        return side
    skipped = np.diff(side.events, prepend=side.span.start - 1) - 1
    cuts = np.flatnonzero(skipped)
    nearest = cuts[np.maximum(cuts.searchsorted(gaps[:, 1], "right") - 1, 0)]
    close = np.abs(nearest - gaps[:, 0]) <= RESTORED_WITHIN
    found: dict[int, int] = {}  # at each cut: how many more of the loop's accesses the other side has
    rounds: dict[int, list[int]] = {}
    for cut, (start, end, other_start, other_end) in zip(
        nearest[close].tolist(), gaps[close].tolist(), strict=True
    ):
        if cut not in rounds:
            rounds[cut] = _round_before(side.every_token, int(side.events[cut]) - side.span.start)
        theirs, own = _accesses(other.tokens[other_start:other_end]), _accesses(side.tokens[start:end])
        in_loop = sum(access in rounds[cut] for access in theirs)
        if 2 * in_loop >= len(theirs):
            found[cut] = found.get(cut, 0) + in_loop - sum(access in rounds[cut] for access in own)
    places: list[int] = []
    restored: list[int] = []
    for cut, count in found.items():
        period, event = len(rounds[cut]) or 1, int(side.events[cut])
        size = min(round(count / period) * period, int(skipped[cut]))
        places += [cut] * size
        restored += range(event - size, event)
    return _with_events(side, np.insert(side.events, places, restored)) if restored else side


def is_waiting_round(side: TraceSide, start: int, end: int) -> bool:
    """Whether events that the other trace lacks are a poll that failed, where its own first succeeded."""
    size = end - start
    if size > LONGEST_ROUND or end == len(side.tokens):
        return False
    before = max(start - size, 0)
    places = side.places(slice(before, end + 1)).tolist()
    accesses = list(zip(places, are_writes(side.tokens[before : end + 1]).tolist(), strict=True))
    earlier, own, following = accesses[: start - before], accesses[start - before : -1], accesses[-1]
    mostly_reads = 2 * sum(is_write for _, is_write in own) < size
    return mostly_reads and own[0] == following and following not in own[1:] and earlier != own


def _round_before(tokens: Tokens, at: int) -> list[int]:
    """The accesses of the round that was cut just before a token."""
    before, after = tokens[max(at - LONGEST_ROUND, 0) : at].tolist(), tokens[at : at + LONGEST_ROUND].tolist()
    period = next((size for size in range(1, len(after) + 1) if before[-size:] == after[:size]), 0)
    return _accesses(tokens[at : at + period])


def _accesses(tokens: Tokens) -> list[int]:
    return (tokens >> ACCESS_SHIFT).tolist()


def _with_events(side: TraceSide, events: Indices) -> TraceSide:
    return replace(side, events=events, tokens=side.every_token.take(events - side.span.start))
