"""Joining the parsed pieces of a log into columns: pairs count once, and wide accesses are split."""

from __future__ import annotations

import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captures.source import CaptureBytes
from captures.trace.columns import HIGH, NONE, NOTE, SITE, WIDE, Columns, Flags, Indexes, NoteKind, batches
from captures.trace.grammars import M1N1, NAMED_FORMAT
from captures.trace.lines import BLOCK, Log, StoredLines
from captures.trace.messages import SYNTHETIC_MARK
from captures.trace.parsing import REPLAY, Accesses, Piece, Role, parse_piece
from decoders import limits
from decoders.errors import DecodeError, LimitError
from decoders.progress import Progress

PIECE_BYTES = 4 << 20
LINES_PER_EVENT = 4
"""A log may have this many times `limits.MAX_EVENTS` lines: ftrace alone takes two for each access."""

_MOST_WORKERS = 4
_MERGED_FROM_SITES = 1 << 19
_MIX = np.uint64(0x9E37_79B9_7F4A_7C15)
_SMALL_BYTES = 1 << 18
_MOST_LOSS_WARNINGS = 10


def import_log(
    source: CaptureBytes,
    progress: Progress,
    on_damage: Callable[[DecodeError], None],
    on_start: Callable[[Log], None] | None = None,
) -> Log:
    """`on_start` is given the first events of a log that takes more than one piece."""
    builder = _Builder(source.name, SYNTHETIC_MARK in source.text_head)
    for piece in _parsed(source.text_chunks(progress, size=PIECE_BYTES, on_damage=on_damage)):
        if on_start and builder.event_count and sum(count for count, _ in piece.blocks) > 1:
            on_start(builder.finish(complete=False))
            on_start = None
        builder.add(piece)
    return builder.finish(complete=True)


def _parsed(texts: Iterator[bytes]) -> Iterator[Piece]:
    """In order. polars and zstandard release the interpreter's lock, so threads run side by side."""
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    waiting: deque[Future[Piece]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for text in texts:
            if len(text) < _SMALL_BYTES and not waiting:  # a new thread would first compile every pattern
                yield parse_piece(text)
                continue
            waiting.append(pool.submit(parse_piece, text))
            if len(waiting) > workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


class _Growing:
    """A column of unknown length. A bytearray grows in place; joining arrays takes twice the memory."""

    def __init__(self, dtype: Any) -> None:
        self._dtype, self._data = np.dtype(dtype), bytearray()

    def __len__(self) -> int:
        return len(self._data) // self._dtype.itemsize

    def add(self, values: Any) -> None:
        self._data += np.ascontiguousarray(values, self._dtype).view(np.uint8).data

    def array(self, shared: bool) -> NDArray[Any]:
        """While a shared array lives, nothing can be added."""
        return np.frombuffer(self._data if shared else bytes(self._data), self._dtype)


class _Builder:
    def __init__(self, name: str, synthetic: bool) -> None:
        self._name, self._synthetic = name, synthetic
        self._site, self._value, self._line = (_Growing(np.uint32) for _ in range(3))
        self._time, self._sites, self._notes = _Growing(np.float64), _Growing(SITE), _Growing(NOTE)
        self._blocks, self._text = _Growing(BLOCK), _Growing(np.uint8)
        self._strings: dict[str, int] = {}
        self._formats: Counter[str] = Counter()
        self._message_formats: Counter[str] = Counter()
        self._roles_seen: set[int] = set()
        self._unanswered: dict[int, tuple[int, int]] = {}  # by CPU: the line and address of a read in flight
        self._after_access = False
        self._line_count = 0
        self._device_base: int | None = None
        self._may_be_cut = False
        self._merge_at: int | None = _MERGED_FROM_SITES

    @property
    def event_count(self) -> int:
        return len(self._site)

    def add(self, piece: Piece) -> None:
        lines = sum(count for count, _ in piece.blocks)
        if self._line_count + lines > (most := LINES_PER_EVENT * limits.MAX_EVENTS):
            raise LimitError(f"{self._name} has more than {most:,} lines, the limit for a log: split it")
        self._device_base = self._device_base or piece.device_base
        self._may_be_cut = piece.may_be_cut
        self._message_formats.update(piece.message_formats)
        notes = np.full(lines, NONE, np.int16)  # each line's kind, if it is a note
        notes[piece.other_line] = piece.other_kind
        for found in piece.accesses:
            self._roles_seen.update(np.flatnonzero(np.bincount(found.roles[found.site])).tolist())
        parts = [self._events(found, notes) for found in piece.accesses if len(found.line)]
        events = [np.concatenate(columns) for columns in zip(*parts, strict=True)] or [
            np.empty(0, np.int64)
        ] * 4
        if len(parts) > 1:
            order = np.argsort(events[0], kind="stable")
            events = [column[order] for column in events]
        line, site, value, time = events
        if self.event_count + len(line) > limits.MAX_EVENTS:
            raise LimitError(
                f"{self._name} has more than {limits.MAX_EVENTS:,} events, the limit for a trace: split it"
            )
        self._pair_statements(notes, line)
        noted = np.flatnonzero(notes != NONE)
        self._notes.add(
            _notes(noted + self._line_count, line.searchsorted(noted) + self.event_count, notes[noted])
        )
        if len(self._time) or not np.isnan(time).all():
            self._time.add(np.full(self.event_count - len(self._time), np.nan))
            self._time.add(time)
        self._line.add(line + self._line_count)
        self._site.add(site)
        self._value.add(value)
        for count, data in piece.blocks:
            self._line_count += count
            self._text.add(np.frombuffer(data, np.uint8))
            self._blocks.add([(self._line_count, len(self._text))])
        if self._merge_at and len(self._sites) > self._merge_at:
            self._merge_sites()

    def _merge_sites(self) -> None:
        """Each piece finds its own sites; this makes equal ones one, unless a sweep of memory has none."""
        mixed = _mixed(self._sites.array(True))
        repeats = np.count_nonzero(np.diff(np.sort(mixed)) == 0)
        if len(mixed) > _MERGED_FROM_SITES and repeats < 0.05 * len(mixed):
            self._merge_at = None
            return
        merged, renumbered = _merged(self._sites.array(True), np.argsort(mixed))
        site = self._site.array(True)
        for part in batches(len(site)):
            site[part] = renumbered[site[part]]
        self._sites = _Growing(SITE)
        self._sites.add(merged)
        self._merge_at = 2 * len(merged) + _MERGED_FROM_SITES

    def _events(self, found: Accesses, notes: NDArray[np.int16]) -> tuple[NDArray[Any], ...]:
        """Lines, sites, values and times. Access lines that give no event are marked in `notes`."""
        self._formats[found.format] += len(found.line)
        line, site, value, time, sites = found.line, found.site, found.value, found.time, found.sites
        if (found.roles > Role.ACCESS).any():
            kept = self._once_each(found, notes)
            line, site, value, time = line[kept], site[kept], value[kept], time[kept]
        numbers = [self._strings.setdefault(text, len(self._strings)) for text in found.strings]
        for name in ("name", "caller"):
            sites[name] = np.array([*numbers, NONE])[sites[name]]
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
        sites["count"] = np.bincount(site, minlength=len(sites))
        used = sites["count"] > 0
        site = (np.cumsum(used) + (len(self._sites) - 1))[site]
        self._sites.add(sites[used])
        return line, site, value.astype(np.uint32), time

    def _once_each(self, found: Accesses, notes: NDArray[np.int16]) -> Flags:
        """Which ftrace lines are events. It also follows the reads that have begun and not returned."""
        roles = found.roles[found.site]
        kept = roles != Role.BEFORE_READ
        if Role.BEFORE_WRITE in self._roles_seen:
            kept &= roles != Role.AFTER_WRITE
        if Role.AFTER_READ not in self._roles_seen:
            notes[found.line[roles == Role.BEFORE_READ]] = NoteKind.MESSAGE
        cpus, addresses = (found.sites[name][found.site] for name in ("cpu", "address"))
        for cpu in np.unique(found.sites["cpu"]).tolist():
            if len(own := np.flatnonzero(cpus == cpu)):
                self._unanswered.pop(cpu, None)
                if roles[own[-1]] == Role.BEFORE_READ:
                    self._unanswered[cpu] = (
                        self._line_count + int(found.line[own[-1]]),
                        int(addresses[own[-1]]),
                    )
        answers = roles == Role.AFTER_READ
        for cpu, (line, address) in list(self._unanswered.items()):  # its task may have moved to another CPU
            if (answers & (addresses == address) & (found.line > line - self._line_count)).any():
                del self._unanswered[cpu]
        return kept

    def _pair_statements(self, notes: NDArray[np.int16], event_lines: Indexes) -> None:
        """A replay statement belongs to the access before it. One with no access of its own is other text."""
        statements = np.flatnonzero(notes == REPLAY)
        accesses = event_lines.searchsorted(statements)
        paired = np.diff(accesses, prepend=-int(self._after_access)) > 0
        notes[statements] = np.where(paired, NONE, NoteKind.TEXT)
        if len(statements):
            self._after_access = bool(accesses[-1] < len(event_lines))
        elif len(event_lines):
            self._after_access = True

    def finish(self, complete: bool) -> Log:
        lines = StoredLines(self._blocks.array(complete), self._text.array(complete))
        line, notes = self._line.array(complete), self._notes.array(complete)
        if complete and self._merge_at:
            self._merge_sites()
        sites = self._sites.array(complete)
        site = self._site.array(complete).astype(np.min_scalar_type(len(sites)), copy=False)
        warnings = _loss_warnings(notes, lines)
        if Role.BEFORE_READ in self._roles_seen and Role.AFTER_READ not in self._roles_seen:
            warnings.append("reads are logged without their values: record rwmmio_post_read too")
        elif complete and self._unanswered:
            stuck = np.array(sorted(number for number, _ in self._unanswered.values()))
            notes = np.concatenate(
                [
                    notes[~np.isin(notes["line"], stuck)],
                    _notes(stuck, line.searchsorted(stuck), NoteKind.UNANSWERED),
                ]
            )
            notes = notes[np.argsort(notes["line"])]
            warnings += [
                f"line {number + 1:,}: the read of {address:#x} never returned; did the machine hang?"
                for number, address in sorted(self._unanswered.values())[:_MOST_LOSS_WARNINGS]
            ]
        if self._may_be_cut and len(line) and line[-1] == self._line_count - 1:
            warnings.append(
                f"line {self._line_count:,} has no line end: if the log was cut there, so was its value"
            )
        if self._formats[NAMED_FORMAT]:
            self._formats[NAMED_FORMAT] += self._formats.pop(M1N1.format, 0)
        formats = (+self._formats or self._message_formats).most_common(1)
        columns = Columns(
            format=formats[0][0] if formats else "",
            site=site,
            value=self._value.array(complete),
            line=line,
            time=self._time.array(complete) if len(self._time) else None,
            sites=sites,
            notes=notes,
            strings=tuple(self._strings),
            device_base=self._device_base,
            synthetic=self._synthetic,
            warnings=tuple(warnings),
        )
        return columns, lines


def _notes(line: Indexes, event: Indexes, kind: Any) -> NDArray[np.void]:
    notes = np.empty(len(line), NOTE)
    notes["line"], notes["event"], notes["kind"] = line, event, kind
    return notes


def _mixed(sites: NDArray[np.void]) -> NDArray[np.uint64]:
    """A hash of each site."""
    hashes = np.zeros(len(sites), np.uint64)
    for part in batches(len(sites)):
        mixed = hashes[part]
        for name in SITE.names or ():
            if name != "count":
                mixed ^= mixed >> np.uint64(29)
                mixed *= _MIX
                mixed += sites[name][part].astype(np.uint64)
    return hashes


def _merged(sites: NDArray[np.void], order: Indexes) -> tuple[NDArray[np.void], Indexes]:
    """The distinct sites, and each one's index among them. `order` brings equal ones together."""
    ordered, first = sites.take(order), np.arange(len(sites)) == 0
    counts, ordered["count"] = ordered["count"].copy(), 0
    words = ordered.view(np.uint64).reshape(-1, SITE.itemsize // 8)
    for column in words.T:
        first[1:] |= column[1:] != column[:-1]
    merged = ordered[first]
    merged["count"] = np.add.reduceat(counts, np.flatnonzero(first)) if len(order) else 0
    renumbered = np.empty(len(order), np.uint32)
    renumbered[order] = np.cumsum(first) - 1
    return merged, renumbered


def _loss_warnings(notes: NDArray[np.void], lines: StoredLines) -> list[str]:
    warnings = []
    for number in notes["line"][notes["kind"] == NoteKind.MESSAGE][:4].tolist():
        header = re.search(r"entries-written: (\d{1,18})/(\d{1,18})", lines.line(number))
        if header and (lost := int(header[2]) - int(header[1])) > 0:
            warnings.append(
                f"line {number + 1:,}: the first {lost:,} events were lost, as the buffer was full"
            )
    marked = notes["line"][notes["kind"] == NoteKind.LOST]
    for number in marked[:_MOST_LOSS_WARNINGS].tolist():
        warnings.append(f"line {number + 1:,}: events were lost here ({lines.line(number).strip()[:80]})")
    if len(marked) > _MOST_LOSS_WARNINGS:
        warnings.append(f"events were lost in {len(marked) - _MOST_LOSS_WARNINGS:,} more places")
    return warnings
