"""Events as text, CSV, JSON Lines or Parquet."""

from __future__ import annotations

import csv
import io
import json
import math
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from captures.trace.columns import Indexes
from captures.trace.events import Event, Trace
from captures.trace.matching import Matches
from captures.trace.rows import MessageRow, Rows, note_at
from decoders.fields.values import format_raw
from decoders.progress import Progress, no_progress

_REMEMBERED = 1 << 16
_ROWS_AT_ONCE = 1 << 12
_PARQUET_ROWS = 1 << 16
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Record(NamedTuple):
    """An exported event."""

    event: int
    line: int
    time: float | None
    cpu: int | None
    op: str
    width: int
    address: int | None
    value: int
    register: str | None
    block: str
    fields: str
    pc: int | None
    caller: str | None
    task: int | None
    device: str | None
    context: bool  # it is no match itself, but near one

    def as_json(self) -> dict[str, Any]:
        """Addresses and words as `0x…` text."""
        record = self._asdict()
        for name in ("address", "value", "pc"):
            if record[name] is not None:
                record[name] = hex(record[name])
        return record

    def as_text(self) -> str:
        address = "" if self.address is None else f"{self.address:#07x}"
        time = "" if self.time is None else f"{self.time:.6f}  "
        access = f"{self.op[0].upper()}.{self.width}"
        name = self.register or (f"({self.device})" if self.device else "")
        parts = f"{access}  {address:>11}  {name:<22} {self.value:<#10x}  {self.fields}"
        return f"{self.event:>8}{'-' if self.context else ' '} {time}{parts}".rstrip()


def field_texts(event: Event, value: int) -> list[tuple[str, int]]:
    """`NAME=value` for each field of a word at the event's register, with its bits; then any unknown bits."""
    texts = []
    for field in event.fields:
        raw = field.extract(value)
        texts.append((f"{field.name}={dict(field.values).get(raw) or format_raw(field, raw)}", field.mask))
    if texts and event.register and value & (unknown := event.register.unknown_mask):
        texts.append((f"unknown={value & unknown:#x}", unknown))
    return texts


def records(
    trace: Trace, events: Indexes, matches: Matches | None = None, progress: Progress = no_progress
) -> Iterator[Record]:
    """The events that are not among `matches` are marked as context."""
    columns = trace.columns
    samples: dict[int, Event] = {}

    @lru_cache(_REMEMBERED)
    def decoded(site: int, value: int) -> str:
        return " ".join(text for text, _ in field_texts(samples[site], value))

    for start in range(0, len(events), _ROWS_AT_ONCE):
        progress(start, len(events))
        if len(samples) > _REMEMBERED:
            samples.clear()
        some = events[start : start + _ROWS_AT_ONCE]
        nothing = [None] * len(some)
        seconds = nothing if columns.time is None else columns.time[some].tolist()
        times = [None if time is None or math.isnan(time) else time for time in seconds]
        tasks = (trace.task_starts.searchsorted(some, "right") - 1).tolist() if trace.in_program else nothing
        taken = (some, columns.site[some], columns.value[some], columns.line[some] + 1)
        around = np.zeros(len(some), np.bool_) if matches is None else ~matches.events[some]
        for index, site, value, line, is_context, time, task in zip(
            *(c.tolist() for c in (*taken, around)), times, tasks, strict=True
        ):
            if (e := samples.get(site)) is None:
                e = samples[site] = trace[index]
            about = (e.name, e.block, decoded(site, value), e.pc, e.caller, task, e.device, is_context)
            yield Record(index, line, time, e.cpu, e.op, e.width, e.address, value, *about)


def registers_at(trace: Trace, event: int) -> Iterator[Record]:
    """Each register's last access, up to and including an event."""
    last = trace.state_at(event)
    return records(trace, last[last >= 0])


def listing(
    rows: Rows, chosen: range | None = None, progress: Progress = no_progress, follows: int | None = None
) -> Iterator[str]:
    """Rows as lines of text, as the table shows them.

    With context, `--` marks where events are left out. `follows` is where an earlier listing stopped.
    """
    chosen = range(len(rows)) if chosen is None else chosen
    marks_gaps = rows.matches is not None and rows.matches.query.has_context
    for start in range(0, len(chosen), _ROWS_AT_ONCE):
        progress(start, len(chosen))
        some = rows.between(chosen[start], min(chosen[start] + _ROWS_AT_ONCE, chosen.stop))
        listed = np.array([row.event for row in some if row.event is not None], np.int64)
        events = records(rows.trace, listed, rows.matches)
        for row in some:
            span = rows.span_of(row)
            if marks_gaps and follows is not None and span.start > follows:
                yield "--"
            follows = span.stop
            if row.note is not None:
                yield _note_text(note_at(rows.trace, row.note))
            elif row.loop is not None and row.loop.start not in rows.opened:
                yield f"{next(events).as_text()}  ({row.loop})"
            else:
                yield next(events).as_text()


def _note_text(note: MessageRow) -> str:
    text = f"{'':8}  | {note.text.strip()}"
    return f"{text}  <- {note.meaning}" if note.meaning else text


def format_of(path: Path) -> str | None:
    return next((name for name, form in FORMATS.items() if path.suffix.lower() in form.endings), None)


def export(rows: Rows, format: str, stream: IO[bytes], progress: Progress = no_progress) -> None:
    """Text has the rows as they are listed. The others have every listed event, and no other line."""
    FORMATS[format].write(rows, stream, progress)


def _listed(rows: Rows, progress: Progress) -> Iterator[Record]:
    return records(rows.trace, rows.listed_events(), rows.matches, progress)


def _write_text(rows: Rows, stream: IO[bytes], progress: Progress) -> None:
    _write_lines(stream, (f"{line}\n" for line in listing(rows, progress=progress)))


def _write_json_lines(rows: Rows, stream: IO[bytes], progress: Progress) -> None:
    _write_lines(stream, (json.dumps(record.as_json()) + "\n" for record in _listed(rows, progress)))


def _write_lines(stream: IO[bytes], lines: Iterator[str]) -> None:
    while text := "".join(islice(lines, _ROWS_AT_ONCE)):
        stream.write(text.encode())


def _write_csv(rows: Rows, stream: IO[bytes], progress: Progress) -> None:
    def cells(record: Record) -> Iterable[object]:
        """A spreadsheet would run text that starts like a formula."""
        values = record.as_json().values()
        return [f"'{v}" if isinstance(v, str) and v.startswith(_FORMULA_STARTS) else v for v in values]

    found = _listed(rows, progress)
    some: list[Iterable[object]] = [Record._fields]
    while some:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(some)
        stream.write(text.getvalue().encode())
        some = list(map(cells, islice(found, _ROWS_AT_ONCE)))


def _write_parquet(rows: Rows, stream: IO[bytes], progress: Progress) -> None:
    """polars cannot append to a file, so parts go to disk and are joined there: memory stays small."""
    import polars as pl

    types: dict[str, Any] = {
        "time": pl.Float64,
        "context": pl.Boolean,
        "cpu": pl.Int16,
        "width": pl.UInt8,
        "address": pl.UInt64,
        "pc": pl.UInt64,
    }
    texts = ("op", "register", "block", "fields", "caller", "device")
    schema = {name: pl.String if name in texts else types.get(name, pl.UInt32) for name in Record._fields}
    found = _listed(rows, progress)
    with tempfile.TemporaryDirectory() as folder:
        parts: list[Path] = []
        while (some := list(islice(found, _PARQUET_ROWS))) or not parts:
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            pl.DataFrame(dict(zip(schema, zip(*some, strict=True), strict=False)), schema).write_parquet(
                parts[-1]
            )
        whole = Path(folder, "whole.parquet")
        pl.scan_parquet(parts, glob=False).sink_parquet(whole)
        with whole.open("rb") as file:
            shutil.copyfileobj(file, stream)


class Format(NamedTuple):
    endings: tuple[str, ...]  # of the file names that choose it
    write: Callable[[Rows, IO[bytes], Progress], None]


FORMATS = {
    "text": Format((".txt", ".log"), _write_text),
    "csv": Format((".csv",), _write_csv),
    "jsonl": Format((".jsonl", ".ndjson"), _write_json_lines),
    "parquet": Format((".parquet",), _write_parquet),
}
