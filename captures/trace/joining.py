"""Joining the parsed pieces of a log into columns. Where the pieces were cut makes no difference."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captures.trace.bases import ANE_BYTES
from captures.trace.bulk import Bulk
from captures.trace.columns import HIGH, NONE, NOTE, SITE, WIDE, WRITE, Columns, Indexes, NoteKind, extended
from captures.trace.grammars import SUPERSEDED_FORMATS, LineRole
from captures.trace.lines import BLOCK, Log, StoredLines
from captures.trace.messages import ANY_CLUE, DEVICE_CLUE, SYNTHETIC_MARK
from captures.trace.pairing import ReadPairing
from captures.trace.parsing import Piece
from decoders import limits
from decoders.errors import LimitError

LINES_PER_EVENT = 4
"""A log may have this many times `limits.MAX_EVENTS` lines: ftrace alone takes two for each access."""

_SITES_OF_A_SWEEP = 1 << 14  # a piece with more has nothing to share with the others
_MOST_SHARED_SITES = 1 << 18
_MOST_OF_A_WARNING = 10
_HEADER_MESSAGES = 8
_MOST_READS_IN_FLIGHT = 64
_WARNINGS = {  # about one line, and about those past the first few
    NoteKind.LOST: ("events were lost here", "events were lost in {:,} more places"),
    NoteKind.CRASH: ("the machine crashed", "{:,} more lines report a crash"),
    NoteKind.PARTLY_READ: ("only part of it could be read", "{:,} more lines could be read only in part"),
}


class _Growing:
    """A column of unknown length. A bytearray grows in place, but only until an array looks at it."""

    def __init__(self, dtype: Any) -> None:
        self._dtype, self._data = np.dtype(dtype), bytearray()
        self._shared: NDArray[Any] | None = None

    def __len__(self) -> int:
        return len(self._data) // self._dtype.itemsize if self._shared is None else len(self._shared)

    def add(self, values: Any) -> None:
        values = np.ascontiguousarray(values, self._dtype)
        if self._shared is None:
            self._data += values.view(np.uint8).data
        else:
            self._shared = extended(self._shared, values)

    def share(self) -> NDArray[Any]:
        if self._shared is None:
            self._shared, self._data = np.frombuffer(self._data, self._dtype), bytearray()
        return self._shared

    def copy(self) -> NDArray[Any]:
        return np.frombuffer(bytes(self._data), self._dtype) if self._shared is None else self._shared


class Joiner:
    def __init__(self, name: str) -> None:
        self._name = name
        self._site, self._value, self._line = (_Growing(np.uint32) for _ in range(3))
        self._time, self._sites, self._notes = _Growing(np.float64), _Growing(SITE), _Growing(NOTE)
        self._blocks, self._text = _Growing(BLOCK), _Growing(np.uint8)
        self._site_numbers: dict[bytes, int] = {}
        self._strings: dict[str, int] = {}
        self._pairing = ReadPairing()
        self._bare_reads = _Growing(np.uint32)  # their lines, for as long as no read has had a value
        self._formats: Counter[str] = Counter()
        self._message_formats: Counter[str] = Counter()
        self._note_counts: Counter[NoteKind] = Counter()
        self._first_notes: dict[NoteKind, list[int]] = {kind: [] for kind in NoteKind}
        self._clues: set[str] = set()
        self._line_count = self._reads = self._writes = 0
        self._may_be_cut = False

    @property
    def event_count(self) -> int:
        return len(self._site)

    def add(self, piece: Piece) -> None:
        if self._line_count + piece.line_count > (most := LINES_PER_EVENT * limits.MAX_EVENTS):
            raise LimitError(f"{self._name} has more than {most:,} lines, the limit for a log: split it")
        kinds = np.full(piece.line_count, NONE, np.int16)  # of the lines that are notes
        earlier = self.event_count
        lines = self._add_events(piece.accesses, kinds) if len(piece.accesses.line) else piece.accesses.line
        for kind, groups in piece.notes.items():
            kinds[np.concatenate(groups)] = kind
        noted = np.flatnonzero(kinds != NONE)
        self._notes.add(_notes(noted + self._line_count, lines.searchsorted(noted) + earlier, kinds[noted]))
        for kind in map(NoteKind, np.unique(kinds[noted]).tolist()):
            own, first = noted[kinds[noted] == kind], self._first_notes[kind]
            self._note_counts[kind] += len(own)
            first += (own[: _MOST_OF_A_WARNING - len(first)] + self._line_count).tolist()
        self._message_formats.update(piece.message_formats)
        self._clues |= piece.clues
        self._may_be_cut = piece.may_be_cut
        ends = self._line_count
        for count, data in piece.blocks:
            ends += count
            self._text.add(np.frombuffer(data, np.uint8))
            self._blocks.add([(ends, len(self._text))])
        self._line_count += piece.line_count

    def so_far(self) -> Log:
        """The log as it stands, at no cost. Adding to it afterwards takes more memory than before."""
        return self._log(_Growing.share, _MOST_READS_IN_FLIGHT)

    def copy(self) -> Log:
        return self._log(_Growing.copy, _MOST_READS_IN_FLIGHT)

    def finish(self) -> Log:
        """The whole log, with what only its end can show."""
        columns, lines = self._log(_Growing.share, 0)
        warnings, stuck = list(columns.warnings), sorted(self._pairing.unanswered.values())
        if self._pairing.reads_have_values:
            marked, kind = np.array([line for line, _ in stuck], np.int64), NoteKind.UNANSWERED
            warnings += [
                f"line {line + 1:,}: the read of {address:#x} never returned; did the machine hang?"
                for line, address in stuck[:_MOST_OF_A_WARNING]
            ]
        else:
            marked, kind = self._bare_reads.share(), NoteKind.MESSAGE
        notes = columns.notes
        if len(marked := np.setdiff1d(marked, notes["line"]) if len(marked) else marked):
            notes = np.append(notes, _notes(marked, columns.line.searchsorted(marked), kind))
            notes = notes[np.argsort(notes["line"])]
        if self._may_be_cut:
            warnings.append(
                f"line {self._line_count:,} has no line end: if the log was cut there, so was its value"
            )
        site = columns.site.astype(np.min_scalar_type(len(columns.sites)), copy=False)
        return replace(columns, site=site, notes=notes, warnings=tuple(warnings)), lines

    def _add_events(self, found: Bulk, note_kinds: NDArray[np.int16]) -> Indexes:
        """Returns the line of each new event."""
        line, site, value, time = found.line, found.site, found.value, found.time
        sites = self._sites_of(found)
        kind_counts = np.bincount(found.kind[site], minlength=len(found.kinds))
        for kind, count in zip(found.kinds, kind_counts.tolist(), strict=True):
            self._formats[kind.format] += count if kind.role is not LineRole.REPETITION else 0
        roles = np.array([kind.role for kind in found.kinds], np.uint8)[found.kind][site]
        is_event, strays = self._pairing.events(roles)
        note_kinds[line[strays]] = NoteKind.TEXT
        if roles.any():
            lines = line + self._line_count
            self._pairing.follow_reads(roles, lines, sites["cpu"][site], sites["address"][site])
            if not self._pairing.reads_have_values:
                self._bare_reads.add(lines[roles == LineRole.BEFORE_READ])
            line, site, value, time = line[is_event], site[is_event], value[is_event], time[is_event]
        writes = int(np.count_nonzero((sites["flags"] & WRITE)[site]))
        self._reads, self._writes = self._reads + len(site) - writes, self._writes + writes
        if (wide := sites["width"] == 8).any():
            sites["width"][wide] = 4
            sites["flags"][wide] |= WIDE
            upper = sites.copy()
            upper["address"] += np.uint64(4)
            upper["flags"] |= HIGH
            access = np.repeat(np.arange(len(site)), 1 + wide[site])
            high = np.diff(access, prepend=-1) == 0
            line, time, site = line[access], time[access], site[access] + len(sites) * high
            value, sites = value[access] >> (32 * high).astype(np.uint64), np.concatenate([sites, upper])
        if self.event_count + len(line) > limits.MAX_EVENTS:
            raise LimitError(
                f"{self._name} has more than {limits.MAX_EVENTS:,} events, the limit for a trace: split it"
            )
        if len(self._time) or not np.isnan(time).all():
            self._time.add(np.full(self.event_count - len(self._time), np.nan))
            self._time.add(time)
        used = np.zeros(len(sites), np.bool_)
        used[site] = True
        numbers = self._numbered(sites if used.all() else sites[used])
        self._site.add(numbers[(np.cumsum(used) - 1)[site]])
        self._line.add(line + self._line_count)
        self._value.add(value)
        return line

    def _sites_of(self, found: Bulk) -> NDArray[np.void]:
        def number(text: str | None) -> int:
            if text is not None and text not in self._strings:
                self._strings[text] = len(self._strings)
                self._clues.update(re.findall(ANY_CLUE, text))
            return NONE if text is None else self._strings[text]

        rows = [
            (
                *(kind.address, kind.pc, number(kind.name), number(kind.caller), number(kind.device)),
                *(kind.cpu, kind.width, kind.flags | (WRITE if kind.write else 0)),
            )
            for kind in found.kinds
        ]
        sites = np.array(rows, SITE).take(found.kind)
        sites["address"] += found.address
        return sites

    def _numbered(self, sites: NDArray[np.void]) -> Indexes:
        """Each site's number in the whole log. Those that are new are added."""
        known, count = self._site_numbers, len(self._sites)
        if len(sites) > _SITES_OF_A_SWEEP:
            self._sites.add(sites)
            return np.arange(count, count + len(sites))
        numbers: list[int] = []
        new: list[int] = []
        for at, key in enumerate(sites.view(f"V{SITE.itemsize}").tolist()):
            if (number := known.get(key)) is None:
                number = count + len(new)
                new.append(at)
                if len(known) < _MOST_SHARED_SITES:
                    known[key] = number
            numbers.append(number)
        self._sites.add(sites[new])
        return np.array(numbers, np.int64)

    def _log(self, take: Callable[[_Growing], NDArray[Any]], reads_in_flight: int) -> Log:
        lines = StoredLines(take(self._blocks), take(self._text))
        header = {
            number: lines.line(number) for number in self._first_notes[NoteKind.MESSAGE][:_HEADER_MESSAGES]
        }
        warnings = [*_overrun_warnings(header), *self._line_warnings(lines)]
        if not self._pairing.reads_have_values and len(self._bare_reads) > reads_in_flight:
            warnings.append("reads are logged without their values: record rwmmio_post_read too")
        devices = sorted(clue for clue in self._clues if re.fullmatch(DEVICE_CLUE, clue))
        address = int(devices[0].removesuffix(".ane"), 16) if devices else None
        columns = Columns(
            format=self._format(),
            site=take(self._site),
            value=take(self._value),
            line=take(self._line),
            time=take(self._time) if len(self._time) else None,
            sites=take(self._sites),
            notes=take(self._notes),
            strings=tuple(self._strings),
            reads=self._reads,
            writes=self._writes,
            unparsed_lines=self._note_counts[NoteKind.TEXT],
            device_base=None if address is None else address - address % ANE_BYTES,
            m2_clue=min(self._clues.difference(devices), default=None),
            synthetic=any(SYNTHETIC_MARK in line for line in header.values()),
            warnings=tuple(warnings),
        )
        return columns, lines

    def _format(self) -> str:
        formats = +self._formats or self._message_formats
        for lesser, greater in SUPERSEDED_FORMATS.items():
            if greater in formats:
                formats[greater] += formats.pop(lesser, 0)
        return max(sorted(formats), key=formats.__getitem__, default="")

    def _line_warnings(self, lines: StoredLines) -> list[str]:
        warnings = []
        for kind, (about_one, about_more) in _WARNINGS.items():
            for number in self._first_notes[kind]:
                warnings.append(f"line {number + 1:,}: {about_one} ({_excerpt(lines.line(number))})")
            if (more := self._note_counts[kind] - _MOST_OF_A_WARNING) > 0:
                warnings.append(about_more.format(more))
        return warnings


def _excerpt(line: str) -> str:
    line = line.strip()
    return line if len(line) <= 80 else f"…{line[-79:]}"


def _notes(line: Indexes, event: Indexes, kind: Any) -> NDArray[np.void]:
    notes = np.empty(len(line), NOTE)
    notes["line"], notes["event"], notes["kind"] = line, event, kind
    return notes


def _overrun_warnings(header: dict[int, str]) -> list[str]:
    warnings = []
    for number, line in header.items():
        counts = re.search(r"entries-written: (\d{1,18})/(\d{1,18})", line)
        if counts and (lost := int(counts[2]) - int(counts[1])) > 0:
            warnings.append(
                f"line {number + 1:,}: the first {lost:,} events were lost, as the buffer was full"
            )
    return warnings
