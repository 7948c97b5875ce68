"""Parsing one piece of a log. Pieces are independent, so several are parsed at once."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from captures.trace.bulk import Bulk, BulkReader
from captures.trace.columns import Flags, Indexes, NoteKind
from captures.trace.grammars import ANY_MARKER, Site
from captures.trace.lines import compress_lines
from captures.trace.messages import ANY_CLUE, ANY_MESSAGE, ANY_REPORT, LONGEST_MESSAGE, MESSAGES
from captures.trace.one_line import LoggedAccess, read_line

FEWEST_IN_BULK = 64
"""Fewer lines than this are read more quickly one by one."""


@dataclass
class Piece:
    """Lines are counted from the piece's first. Blank ones are neither accesses nor notes."""

    line_count: int
    accesses: Bulk
    blocks: list[tuple[int, bytes]] = field(default_factory=list)  # its text, compressed
    notes: dict[NoteKind, list[Indexes]] = field(default_factory=dict)  # the lines of each kind
    message_formats: dict[str, int] = field(default_factory=dict)
    clues: set[str] = field(default_factory=set)  # the matches of ANY_CLUE in its messages
    may_be_cut: bool = False

    def note(self, kind: NoteKind, lines: Indexes) -> None:
        self.notes.setdefault(kind, []).append(lines)


def parse_piece(text: bytes, reader: BulkReader) -> Piece:
    """`text` is clean UTF-8: whole lines, or the log's last line alone if it has no end."""
    ended = text.endswith(b"\n")
    text += b"" if ended else b"\n"
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)
    bulk = reader.read(text, starts, ends) if len(ends) >= FEWEST_IN_BULK else as_bulk([], [])
    piece = Piece(len(ends), bulk, compress_lines(text, ends))
    left = starts < ends
    left[bulk.line] = False
    if len(numbers := np.flatnonzero(left)):
        lines = [
            text[start:end].decode()
            for start, end in zip(starts[numbers].tolist(), ends[numbers].tolist(), strict=True)
        ]
        _read_singly(piece, _Texts(lines, numbers), ended)
    return piece


def as_bulk(lines: Sequence[int], accesses: Sequence[LoggedAccess]) -> Bulk:
    """Accesses that were read one by one, as columns."""
    kinds: dict[Site, int] = {}
    sites: dict[tuple[int, int], int] = {}
    site = [
        sites.setdefault((kinds.setdefault(own._replace(address=0), len(kinds)), own.address), len(sites))
        for own, _, _ in accesses
    ]
    return Bulk(
        np.array(lines, np.int64),
        np.array(site, np.int64),
        np.array([found.value for found in accesses], np.uint64),
        np.array([found.time for found in accesses], np.float64),
        np.array([kind for kind, _ in sites], np.int64),
        np.array([address for _, address in sites], np.uint64),
        list(kinds),
    )


class _Texts:
    """Lines to search. polars takes a millisecond to start a search, and is then ten times as quick."""

    def __init__(self, lines: list[str], numbers: Indexes) -> None:
        self.lines, self.numbers = lines, numbers
        self._series = None
        if len(lines) >= FEWEST_IN_BULK:
            import polars as pl

            self._series = pl.Series(lines, dtype=pl.String)

    def holding(self, pattern: str) -> Flags:
        if self._series is not None:
            return self._series.str.contains(pattern).to_numpy()
        return np.array([bool(re.search(pattern, line)) for line in self.lines], np.bool_)

    def only(self, chosen: Flags) -> _Texts:
        if chosen.all():
            return self
        return _Texts([self.lines[at] for at in np.flatnonzero(chosen).tolist()], self.numbers[chosen])


def _read_singly(piece: Piece, texts: _Texts, ended: bool) -> None:
    lines: list[int] = []
    accesses: list[LoggedAccess] = []
    others = np.ones(len(texts.lines), np.bool_)
    for at in np.flatnonzero(texts.holding(ANY_MARKER)).tolist():
        line, number = texts.lines[at], texts.numbers[at : at + 1]
        found, rest, matches = read_line(line)
        if found and not ended:
            grammar, match = matches[-1]
            if grammar.cut_short and re.search(grammar.cut_short, line):
                found, rest = found[:-1], NoteKind.PARTLY_READ
            piece.may_be_cut = "value" in match.groupdict() and match.end("value") == len(line)
        if found:
            others[at] = False
            lines += number.tolist() * len(found)
            accesses += found
            if rest is not None:
                piece.note(rest, number)
    if accesses:
        piece.accesses = _joined(piece.accesses, as_bulk(lines, accesses))
    _sort_others(piece, texts.only(others))


def _joined(first: Bulk, second: Bulk) -> Bulk:
    order = np.argsort(np.append(first.line, second.line), kind="stable")
    return Bulk(
        np.append(first.line, second.line)[order],
        np.append(first.site, second.site + len(first.kind))[order],
        np.append(first.value, second.value)[order],
        np.append(first.time, second.time)[order],
        np.append(first.kind, second.kind + len(first.kinds)),
        np.append(first.address, second.address),
        first.kinds + second.kinds,
    )


def _sort_others(piece: Piece, texts: _Texts) -> None:
    known = texts.holding(f"{ANY_MESSAGE}|{ANY_CLUE}")
    piece.note(NoteKind.TEXT, texts.numbers[~known & texts.holding(r"[^ \t\x0b\x0c]")])
    lines = [texts.lines[at][:LONGEST_MESSAGE].rstrip() for at in np.flatnonzero(known).tolist()]
    texts = _Texts(lines, texts.numbers[known])
    for line in set(texts.only(texts.holding(ANY_CLUE)).lines):
        piece.clues.update(re.findall(ANY_CLUE, line))
    left = ~texts.holding(f"(?:{ANY_REPORT}).*(?:{ANY_REPORT})")
    piece.note(NoteKind.PARTLY_READ, texts.numbers[~left])
    for message in MESSAGES:
        if left.any() and (matching := left & texts.holding(message.pattern)).any():
            piece.note(message.kind, texts.numbers[matching])
            left &= ~matching
            if message.format:
                counted = piece.message_formats.get(message.format, 0)
                piece.message_formats[message.format] = counted + int(matching.sum())
    piece.note(NoteKind.TEXT, texts.numbers[left])
