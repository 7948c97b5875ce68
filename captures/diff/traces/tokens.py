"""Turns two traces into the integers that are aligned: an access in the high half, its value in the low."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from captures.diff.align import Indices, Tokens, combine
from captures.diff.traces.changes import Masks, Noise
from captures.trace import Trace
from captures.trace.bases import LINUX_WINDOW
from captures.trace.columns import NONE, VIRTUAL, WRITE, Flags
from captures.trace.places import TASK_MIRROR, Places

ACCESS_SHIFT = np.uint64(32)
_IS_WRITE = np.uint64(1) << ACCESS_SHIFT
_PAGE_MASK = np.uint64(0x3FFF)  # a kernel mapping keeps these bits of the physical address


@dataclass(frozen=True, eq=False)
class TraceSide:
    """What is compared of one trace. `events` and `tokens` go together."""

    trace: Trace
    span: range  # the events that were asked for
    every_token: Tokens  # one for each of them
    events: Indices  # those of them that are not ignored as repeated polls
    tokens: Tokens
    masks: Masks
    by_page_offset: Flags  # for each place: it is known only by its offset in a page

    def places(self, at: Indices | slice) -> NDArray:
        return self.trace.place[self.events[at]]


def identities(places: Places) -> Tokens:
    """A number for each register that is the same in a program, a log and a snapshot."""
    return places.identity + np.uint64(TASK_MIRROR.start * places.in_program)


def tokenize(
    traces: tuple[Trace, Trace], spans: tuple[range, range], ignored: frozenset[Noise]
) -> tuple[TraceSide, TraceSide]:
    loose = _by_page_offset(traces)
    accesses = []
    for trace, by_offset in zip(traces, loose, strict=True):
        places = trace.places
        register = np.where(by_offset, places.address & _PAGE_MASK, identities(places))
        accesses.append(combine(register[places.of_site], trace.columns.sites["width"]))
    numbers = np.unique(np.concatenate(accesses), return_inverse=True)[1].astype(np.uint64)
    left, right = (
        _side(*parts, ignored)
        for parts in zip(traces, spans, np.split(numbers, [len(accesses[0])]), loose, strict=True)
    )
    return left, right


def _side(
    trace: Trace, span: range, numbers: Tokens, by_offset: Flags, ignored: frozenset[Noise]
) -> TraceSide:
    part, masks = slice(span.start, span.stop), Masks(trace.places, ignored)
    access = (numbers << np.uint64(1) | (trace.columns.sites["flags"] & WRITE != 0)) << ACCESS_SHIFT
    tokens = access.take(trace.columns.site[part])
    tokens |= masks.compared(trace.place[part], trace.value[part])
    return TraceSide(trace, span, tokens, np.arange(span.start, span.stop), tokens, masks, by_offset)


def _by_page_offset(traces: tuple[Trace, Trace]) -> list[Flags]:
    """Kernel addresses outside the ANE's mapping, and the registers of the other trace that they may be."""
    unresolved = []
    for trace in traces:
        virtual = np.zeros(len(trace.places), np.bool_)
        virtual[trace.places.of_site[trace.columns.sites["flags"] & VIRTUAL != 0]] = True
        unresolved.append(virtual & ~trace.places.inside)
    found = []
    for trace, own, other, others in zip(traces, unresolved, traces[::-1], unresolved[::-1], strict=True):
        places = trace.places
        may_be = np.isin(places.address & _PAGE_MASK, other.places.address[others] & _PAGE_MASK)
        may_be &= (places.logged_name == NONE) & (not trace.in_program)
        if other.bases and other.bases.virtual:  # then it would have named these itself
            may_be &= ~(
                places.inside & (places.offset >= LINUX_WINDOW.start) & (places.offset < LINUX_WINDOW.stop)
            )
        found.append(own | may_be)
    return found


def are_writes(tokens: Tokens) -> Flags:
    return tokens & _IS_WRITE != 0
