"""RegMonitor polls: the state of some address ranges, one snapshot after another."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from captures.dumps.blocks import MonitorHeading
from captures.dumps.byte_dump import taskless_summary
from captures.dumps.naming import Word, words_at
from captures.trace.places import TASK_MIRROR
from decoders.errors import Problem, WorkbenchError
from decoders.fields.field import RegisterKey, Space
from decoders.fields.table import FieldTable
from decoders.fields.values import parse_integer
from decoders.wording import counted

Words = NDArray[np.uint32]
Indices = NDArray[np.int64]
FORMAT = "m1n1-regmonitor"
MOST_WORDS_LISTED = 100_000
"""Of one poll, in text and JSON: a single `*` can stand for millions."""
_NO_WORDS = np.empty(0, np.int64)


class Poll(NamedTuple):
    line: int
    ranges: tuple[MonitorHeading, ...]  # those that it printed a heading for
    lost: tuple[MonitorHeading, ...]  # those that cannot be read at this time


class ChangedWords(NamedTuple):
    """Words that differ from when they were last seen."""

    words: Indices
    before: Words
    after: Words


@dataclass(frozen=True, eq=False)
class WordSpace:
    """Numbers the words of some address ranges from 0, in the order of their addresses."""

    starts: NDArray[np.uint64]
    firsts: Indices  # the number of each range's first word, then the count of all

    def __len__(self) -> int:
        return int(self.firsts[-1])

    def addresses(self, words: Indices) -> NDArray[np.uint64]:
        span = np.searchsorted(self.firsts, words, "right") - 1
        return self.starts[span] + (4 * (words - self.firsts[span])).astype(np.uint64)

    def word_at(self, address: int) -> int | None:
        """The word that holds an address."""
        word = self.word_from(max(address - 3, 0))
        return (
            word if word < len(self) and 0 <= address - int(self.addresses(np.array([word]))[0]) < 4 else None
        )

    def word_from(self, address: int) -> int:
        """The first word at or after an address."""
        span = int(np.searchsorted(self.starts, np.uint64(min(address, (1 << 64) - 1)), "right")) - 1
        if span < 0:
            return 0
        return min(
            int(self.firsts[span]) + (address - int(self.starts[span]) + 3) // 4, int(self.firsts[span + 1])
        )


@dataclass(frozen=True, eq=False)
class Snapshots:
    """A word that no poll has printed yet is unknown, never zero."""

    name: str
    polls: tuple[Poll, ...]
    space: WordSpace = field(repr=False)
    first_values: Words = field(repr=False)
    first_polls: NDArray = field(repr=False)  # for each word, the poll that first printed it
    changes: tuple[ChangedWords, ...] = field(repr=False)  # for each poll
    problems: tuple[Problem, ...]  # at addresses
    unparsed_lines: int
    base: int | None  # of the ANE, if it was given or any word lies in one
    table: FieldTable = field(repr=False)
    kind = "snapshots"

    @property
    def size(self) -> int:
        """The bytes that some poll has shown."""
        return 4 * len(self.space)

    def with_table(self, table: FieldTable) -> Snapshots:
        return replace(self, table=table)

    def state(self, poll: int) -> tuple[Words, NDArray[np.bool_]]:
        """Every word's value after a poll, and which of them are known."""
        if not 0 <= poll < len(self.polls):
            raise WorkbenchError(f"{self.name} has no poll {poll}: it has {len(self.polls)}, counted from 0")
        values, known = self.first_values.copy(), self.first_polls <= poll
        for changes in self.changes[: poll + 1]:
            values[changes.words] = changes.after
        for lost in self.polls[poll].lost:
            known[self.space.word_from(lost.start) : self.space.word_from(lost.end)] = False
        return values, known

    def address_of(self, key: RegisterKey) -> int | None:
        """Where a register can be read, if the ANE's base is known."""
        if self.base is None or key.space is Space.HEADER:
            return None
        return self.base + key.address + TASK_MIRROR.start * (key.space is Space.TASK)

    def find(self, text: str) -> int | None:
        """The word that an address or a register's name stands for; None if it is not monitored."""
        address = parse_integer(text)
        if address is None:
            address = self.address_of(self.table.find_register(text, spaces=(Space.TASK, Space.MMIO)).key)
        return None if address is None else self.space.word_at(address)

    def named(self, words: Indices) -> Iterator[Word]:
        return words_at(self.space.addresses(words), self.base, self.table)

    def news(self, poll: int) -> Iterator[tuple[Word, int | None, int]]:
        """(word, value before, value) of what a poll changed, or first showed to be other than zero."""
        changes = ChangedWords._make(column[:MOST_WORDS_LISTED] for column in self.changes[poll])
        first_seen = self._first_seen.get(poll, _NO_WORDS)[: MOST_WORDS_LISTED - len(changes.words)]
        words = np.append(changes.words, first_seen)
        before = changes.before.tolist() + [None] * len(first_seen)
        after = np.append(changes.after, self.first_values[first_seen]).tolist()
        order = np.argsort(words)
        for at, word in zip(order.tolist(), self.named(words[order]), strict=True):
            yield word, before[at], after[at]

    def news_count(self, poll: int) -> int:
        """How many there are, listed or not."""
        return len(self.changes[poll].words) + len(self._first_seen.get(poll, _NO_WORDS))

    @cached_property
    def _first_seen(self) -> dict[int, Indices]:
        words = np.flatnonzero(self.first_values)
        words = words[np.argsort(self.first_polls[words], kind="stable")]
        polls, starts = np.unique(self.first_polls[words], return_index=True)
        return dict(zip(polls.tolist(), np.split(words, starts[1:]), strict=False))

    def headline(self) -> str:
        return f"RegMonitor, {counted(len(self.polls), 'poll')} of {counted(len(self.space), 'word')}"

    def facts(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "snapshot_count": len(self.polls),
            "dumped_bytes": self.size,
            "unparsed_lines": self.unparsed_lines,
        }

    def trace_summary(self) -> dict[str, Any]:
        """What `anewb trace` says of it: polls are not accesses of the software under study."""
        return {**self.facts(), "reads": 0, "writes": 0}

    def summary(self) -> dict[str, Any]:
        snapshots = [
            {
                "line": poll.line,
                "ranges": [_range_json(heading) for heading in poll.ranges],
                "lost": [_range_json(heading) for heading in poll.lost],
                "word_count": self.news_count(index),
                "words": [_word_json(*news) for news in self.news(index)],
            }
            for index, poll in enumerate(self.polls)
        ]
        return {**taskless_summary(self.kind, self.problems), **self.facts(), "snapshots": snapshots}

    def lines(self) -> Iterator[str]:
        yield f"{self.name}: {self.headline()}"
        for index, poll in enumerate(self.polls):
            yield ""
            yield f"poll {index}, line {poll.line}: {len(self.changes[index].words):,} changed"
            yield from (f"  {heading}" for heading in poll.ranges)
            yield from (f"  lost: {heading}" for heading in poll.lost)
            for word, before, after in self.news(index):
                change = "" if before is None else f"{before:#x} → "
                yield f"  {word.address:#x}  {word.name or '':24}  {change}{word.decoded(after)}"
            if (more := self.news_count(index) - MOST_WORDS_LISTED) > 0:
                yield f"  … and {more:,} more"


def _word_json(word: Word, before: int | None, after: int) -> dict[str, Any]:
    return {
        "address": f"{word.address:#x}",
        "register": word.name,
        "before": None if before is None else f"{before:#x}",
        "value": f"{after:#x}",
    }


def _range_json(heading: MonitorHeading) -> dict[str, Any]:
    return {"name": heading.name, "address": f"{heading.start:#x}", "size": heading.end - heading.start}
