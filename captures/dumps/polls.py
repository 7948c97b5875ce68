"""Groups the rows that m1n1's RegMonitor and `dump_regs` print into polls."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from captures.dumps.blocks import Block, MonitorHeading
from captures.dumps.naming import find_base
from captures.dumps.scan import LostRange, RegisterLine, Scanned
from captures.dumps.snapshots import ChangedWords, Poll, Snapshots, Words, WordSpace
from captures.reader import LoadOptions
from decoders import limits
from decoders.errors import DecodeError, Problem
from decoders.progress import Progress

_ADDRESS_END = 1 << 64


class _Run(NamedTuple):
    address: int
    values: Words

    @property
    def end(self) -> int:
        return self.address + 4 * len(self.values)


@dataclass
class _Printed:
    """What one poll printed."""

    line: int
    runs: list[_Run] = field(default_factory=list)
    ranges: list[MonitorHeading] = field(default_factory=list)
    lost: list[MonitorHeading] = field(default_factory=list)


def read_polls(name: str, scanned: Scanned, options: LoadOptions, progress: Progress) -> Snapshots:
    grouper, items = _Grouper(name), scanned.polled
    for done, item in enumerate(items):
        progress(done, len(items))
        grouper.take(item)
    printed = grouper.polls
    space = _space([run for poll in printed for run in poll.runs], name)
    values, first_values = np.zeros(len(space), np.uint32), np.zeros(len(space), np.uint32)
    first_polls = np.full(len(space), len(printed), np.min_scalar_type(len(printed)))
    polls, changes, lost = [], [], set[MonitorHeading]()
    for index, poll in enumerate(printed):
        progress(index, len(printed))
        parts = [ChangedWords(np.empty(0, np.int64), values[:0], values[:0])]
        for run in poll.runs:
            first = space.word_from(run.address)
            place = slice(first, first + len(run.values))
            new = first_polls[place] > index
            first_values[place][new], first_polls[place][new] = run.values[new], index
            differs = np.flatnonzero(~new & (values[place] != run.values))
            parts.append(ChangedWords(first + differs, values[place][differs], run.values[differs]))
            values[place] = run.values
        changes.append(ChangedWords(*map(np.concatenate, zip(*parts, strict=True))))
        lost = lost.difference(poll.ranges).union(poll.lost)
        polls.append(Poll(poll.line, tuple(poll.ranges), tuple(sorted(lost, key=lambda lost: lost.start))))
    other_lines = sum(block.line_count for block in scanned.blocks if not block.is_polled)
    edges = space.addresses(np.append(space.firsts[:-1], space.firsts[1:] - 1))
    return Snapshots(
        name=name,
        polls=tuple(polls),
        space=space,
        first_values=first_values,
        first_polls=first_polls,
        changes=tuple(changes),
        problems=tuple(grouper.problems),
        unparsed_lines=scanned.unparsed_lines + other_lines,
        base=find_base(edges) if options.base is None else options.base,
        table=options.table,
    )


class _Grouper:
    """Nothing marks the end of a poll. But each goes through the ranges in the order that they were added."""

    def __init__(self, name: str) -> None:
        self.polls: list[_Printed] = []
        self.problems: list[Problem] = []
        self._name, self._room = name, limits.MAX_DUMP_BYTES
        self._ranks: dict[object, int] = {}
        self._unnamed: list[tuple[int, int]] = []  # the ranges of rows that have no heading
        self._rank = -1

    def take(self, item: Block | LostRange | RegisterLine) -> None:
        if isinstance(item, LostRange):
            self._poll_of(item.heading, item.line).lost.append(item.heading)
            message = f"line {item.line}: {item.heading} could no longer be read"
            self.problems.append(Problem(item.heading.start, message, "warning"))
        elif isinstance(item, RegisterLine):
            halves = [item.value & 0xFFFF_FFFF, item.value >> 32][: 2 if item.value >> 32 else 1]
            self._poll_of(item.address, item.line).runs.append(
                _Run(item.address, np.array(halves, np.uint32))
            )
        else:
            self._take_rows(item)

    def _take_rows(self, block: Block) -> None:
        heading = block.heading if isinstance(block.heading, MonitorHeading) else None
        runs = []
        for start, data in block.runs(self._name, self._room, self.problems):
            runs.append(_Run(start, np.frombuffer(data, ">u4", len(data) // 4).astype(np.uint32)))
            self._room -= len(data)
        if heading is None and block.ends_in_repeat:
            message = f"the rows end in `*` on line {block.last_line} with no heading, so they may go further"
            self.problems.append(Problem(runs[-1].end, message, "warning"))
        poll = self._poll_of(
            heading or self._unnamed_range(runs[0].address, runs[-1].end), block.line_numbers[0]
        )
        poll.runs += runs
        poll.ranges += [heading] if heading else []

    def _unnamed_range(self, start: int, end: int) -> tuple[int, int]:
        for known in self._unnamed:
            if start < known[1] and known[0] < end:
                return known
        self._unnamed.append((start, end))
        return start, end

    def _poll_of(self, monitored: object, line: int) -> _Printed:
        rank = self._ranks.setdefault(monitored, len(self._ranks))
        if not self.polls or rank <= self._rank:
            self.polls.append(_Printed(line))
        self._rank = rank
        return self.polls[-1]


def _space(runs: list[_Run], name: str) -> WordSpace:
    spans: list[list[int]] = []
    for start, end in sorted({(run.address, run.end) for run in runs if len(run.values)}):
        overlaps = bool(spans) and start < spans[-1][1]
        if end > _ADDRESS_END or (overlaps and (start - spans[-1][0]) % 4):
            raise DecodeError(
                f"{name}: the words at {start:#x} do not line up with the others, or lie past 2^64"
            )
        if overlaps:
            spans[-1][1] = max(spans[-1][1], end)
        else:
            spans.append([start, end])
    starts = np.array([start for start, _ in spans], np.uint64)
    return WordSpace(starts, np.cumsum([0, *((end - start) // 4 for start, end in spans)]))
