"""Parsing one piece of a log with polars. Pieces are independent, so several are parsed at once."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

from captures.trace import grammars
from captures.trace.bases import LINUX_WINDOW, offset_of
from captures.trace.columns import NONE, RELATIVE, SITE, VIRTUAL, WRITE, Indexes, NoteKind
from captures.trace.grammars import Grammar
from captures.trace.lines import compress_lines
from captures.trace.messages import ANY_MESSAGE, LONGEST_MESSAGE, MESSAGES

REPLAY = 255
"""Beside the NoteKinds in `Piece.other_kind`: a statement that repeats the access before it."""

_SAMPLE_BYTES = 1 << 13
_CUT_ADDRESS = re.compile(rb"addr=(?:0|0xf[0-9a-f]{0,14})\Z")  # a kernel address has 16 digits
_ENDS_IN_VALUE = re.compile(rb"(?:= |<- |-> )0x[0-9a-fA-F]{1,16}\n")
_KERNEL_DEVICE = re.compile(rb" ([1-9a-f][0-9a-f]{8,9})\.ane: ")
_Plan = tuple[dict[str, pl.Expr], ...]
"""Steps that each add columns to `line`. The last step's are the result."""

_NO_TIME = pl.lit(None, pl.Float64)
_UNCUT: _Plan = (
    {
        "key": pl.col("line").hash(),
        "time": _NO_TIME,
        "value": pl.lit(0, pl.UInt64),
        "has_value": pl.lit(False),
    },
)


class Role(IntEnum):
    """ftrace can log an access twice: before it is made, and after."""

    INVALID = 0
    ACCESS = 1
    BEFORE_READ = 2
    AFTER_READ = 3
    BEFORE_WRITE = 4
    AFTER_WRITE = 5


_ROLES = {
    "read": Role.BEFORE_READ.value,
    "post_read": Role.AFTER_READ.value,
    "write": Role.BEFORE_WRITE.value,
    "post_write": Role.AFTER_WRITE.value,
}


@dataclass
class Accesses:
    """Access lines of one grammar. `site` indexes `sites` and `roles`; their strings index `strings`."""

    format: str
    line: Indexes
    site: Indexes
    value: NDArray[np.uint64]
    time: NDArray[np.float64]
    sites: NDArray[np.void]
    roles: NDArray[np.uint8]
    strings: list[str]


@dataclass
class Piece:
    """Lines are counted from the piece's first. Blank ones are neither accesses nor others."""

    blocks: list[tuple[int, bytes]]
    accesses: list[Accesses] = field(default_factory=list)
    other_line: Indexes = field(default_factory=lambda: np.empty(0, np.int64))
    other_kind: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))
    message_formats: dict[str, int] = field(default_factory=dict)
    device_base: int | None = None
    may_be_cut: bool = False


def parse_piece(text: bytes) -> Piece:
    """`text` is clean UTF-8: whole lines, or the log's last line alone if it has no end."""
    ended = text.endswith(b"\n")
    is_cut = not ended and _CUT_ADDRESS.search(text)
    text += b"" if ended else b"\n"
    piece = Piece(compress_lines(text), may_be_cut=not ended and bool(_ENDS_IN_VALUE.search(text)))
    lines = pl.Series("line", [text]).cast(pl.String).str.split("\n")[0][:-1]
    numbers, sample = np.arange(len(lines)), text[:_SAMPLE_BYTES].decode(errors="ignore")
    for grammar in () if is_cut else grammars.GRAMMARS:
        for cuts, pattern in _attempts(grammar, sample):
            marked = np.flatnonzero(lines.str.contains(grammar.marker).to_numpy()) if len(lines) else numbers
            if not len(marked):
                break
            chosen = lines if len(marked) == len(lines) else lines.gather(marked)
            found = _accesses(grammar, chosen, cuts, _matching(grammar, pattern))
            left = np.ones(len(lines), np.bool_)
            left[marked[found.line]] = False
            found.line = numbers[marked[found.line]]
            piece.accesses.append(found)
            lines, numbers = lines.gather(np.flatnonzero(left)), numbers[left]
    if len(lines):
        _sort_others(piece, lines, numbers)
    from_kernel = grammars.KERNEL.format in (
        *piece.message_formats,
        *(each.format for each in piece.accesses),
    )
    if from_kernel and (device := _KERNEL_DEVICE.search(text)):
        piece.device_base = int(device[1], 16) - LINUX_WINDOW.start
    return piece


def _attempts(grammar: Grammar, sample: str) -> Iterator[tuple[_Plan, str]]:
    """From the quickest way to read a line to the surest. Each gets what the last could not read."""
    cuts = _cuts(grammar, bool(re.search(grammar.time_before, sample)))
    if grammar.usual and re.search(grammar.usual, sample, re.MULTILINE):
        yield cuts, grammar.usual
    yield cuts, grammar.pattern
    yield _UNCUT, grammar.pattern


def _run(plan: _Plan, lines: pl.Series) -> pl.DataFrame:
    """One query: each call into polars costs as much as parsing a thousand lines."""
    frame = lines.alias("line").to_frame().lazy()
    for step in plan:
        frame = frame.with_columns_seq(**step)
    return frame.select_seq(*plan[-1]).collect(engine="in-memory")


def _accesses(grammar: Grammar, lines: pl.Series, cuts: _Plan, matching: _Plan) -> Accesses:
    key, time, value, has_value = (column.to_numpy() for column in _run(cuts, lines))
    distinct, site = np.unique(key, return_inverse=True)
    sample = np.empty(len(distinct), np.int64)
    sample[site] = np.arange(len(site))
    kinds = _run(matching, lines.gather(sample))
    sites, roles, strings = _sites(grammar, kinds)
    matched_value, matched_time = kinds["value"].to_numpy(), kinds["time"].to_numpy()
    value = np.where(has_value, value, matched_value[site])
    time = np.where(np.isnan(time), matched_time[site], time)
    agreed = (value[sample] == matched_value) & ((time[sample] == matched_time) | np.isnan(time[sample]))
    roles[~agreed] = Role.INVALID
    largest = np.uint64((1 << 64) - 1) >> (64 - 8 * sites["width"].astype(np.uint64)) % np.uint64(64)
    line = np.flatnonzero((roles != Role.INVALID)[site] & (value <= largest[site]))
    site, value, time = site[line], value[line], time[line]
    if (unsized := sites["width"] == 0).any():  # the earliest m1n1 printed no width
        wider = sites.copy()
        sites["width"][unsized], wider["width"] = 4, 8
        site = site + len(sites) * (unsized[site] & (value >> np.uint64(32) != 0))
        sites, roles = np.concatenate([sites, wider]), np.tile(roles, 2)
    format = grammars.NAMED_FORMAT if kinds["traced"].any() else grammar.format
    return Accesses(format, line, site, value, time, sites, roles, strings)


def _hex(digits: pl.Expr) -> pl.Expr:
    return digits.str.to_integer(base=16, dtype=pl.UInt64, strict=False)


def _seconds(grammar: Grammar, digits: pl.Expr) -> pl.Expr:
    if grammar is grammars.M1N1:
        return _hex(digits).cast(pl.Float64) / grammars.TICKS_PER_SECOND
    return digits.cast(pl.Float64, strict=False)


@cache
def _cuts(grammar: Grammar, timed: bool) -> _Plan:
    """Gives a hash of each line without its time and value, and then those two."""
    line, start, end, rest, head, time, value = map(
        pl.col, ("line", "start", "end", "rest", "head", "time", "value")
    )
    steps: list[dict[str, pl.Expr]] = [{"time": _NO_TIME, "value": pl.lit(None, pl.UInt64)}]
    kept = []
    if timed:
        digits = grammars.HEX_DIGITS if grammar is grammars.M1N1 else grammars.DECIMAL_DIGITS
        steps += [
            {"end": line.str.find(grammar.time_before).fill_null(0)},
            {"start": line.str.slice(0, end).str.find(f"[{digits}]*$")},
            {"head": line.str.slice(0, start)},
            {"time": _seconds(grammar, line.str.slice(start, end - start))},
            {"line": line.str.slice(end * time.is_not_null())},
        ]
        kept += [head.hash(1) * time.is_not_null()]
    if marker := grammar.value_after:
        steps += [
            {"start": line.str.find(marker, literal=True) + len(marker)},
            {"rest": line.str.slice(start).fill_null("")},
            {"end": rest.str.find(" ", literal=True).fill_null(rest.str.len_bytes())},
            {"value": pl.when((end <= 16) & ~rest.str.starts_with("+")).then(_hex(rest.str.slice(0, end)))},
            {"line": line.str.slice(0, pl.when(value.is_null()).then(line.str.len_bytes()).otherwise(start))},
        ]
        kept += [
            (pl.lit(1, pl.UInt64) if grammar.ends_with_value else rest.str.slice(end).hash(2))
            * value.is_not_null()
        ]
    key = reduce(pl.Expr.xor, kept, line.hash())
    return (*steps, {"key": key, "time": time, "value": value.fill_null(0), "has_value": value.is_not_null()})


@cache
def _matching(grammar: Grammar, pattern: str) -> _Plan:
    """Gives what one of the grammar's patterns finds in each line."""
    names = re.compile(pattern).groupindex

    def group(name: str) -> pl.Expr:
        return pl.col("groups").struct.field(name) if name in names else pl.lit(None, pl.String)

    def number(digits: pl.Expr, absent: int) -> pl.Expr:
        return digits.cast(pl.Int32).fill_null(absent)

    op, caller = group("op"), group("caller")
    address, pc, role = _hex(group("address")).fill_null(0), group("pc"), op.is_not_null().cast(pl.UInt8)
    text = group("name")
    if "name" in names:
        text = group("tracer").fill_null("") + "\t" + text.str.replace_all("[ ()]", "")
    width, flags = number(group("bytes"), 0) + number(group("bits"), 0) // 8, 0
    if grammar is grammars.FTRACE:
        pc = caller.str.extract("(?:^|-> )0x([0-9a-f]{1,16})$")
        text, flags = pl.when(caller != "").then(caller), VIRTUAL
        whole = group("value").is_not_null() | (op == "read")
        role = pl.when(whole).then(op.replace_strict(_ROLES, default=0, return_dtype=pl.UInt8)).fill_null(0)
    elif grammar is grammars.KERNEL:
        start = pl.when(group("block") == "tq").then(offset_of("STATUS[0]")).otherwise(offset_of("REQ_ADDR"))
        address, width, flags = address + start.cast(pl.UInt64), pl.lit(4), RELATIVE
    found = {
        "address": address,
        "pc": _hex(pc).fill_null(0),
        "cpu": number(pl.coalesce(group("cpu"), group("joined_cpu")), NONE),
        "width": width,
        "flags": op.str.contains("W|write").fill_null(False).cast(pl.UInt8) * WRITE + flags,
        "role": role,
        "text": text,
        "value": _hex(group("value")).fill_null(0),
        "time": _seconds(grammar, group("ticks" if grammar is grammars.M1N1 else "seconds")),
        "traced": group("tracer").is_not_null(),
    }
    return {"groups": pl.col("line").str.extract_groups(pattern)}, found


def _sites(grammar: Grammar, kinds: pl.DataFrame) -> tuple[NDArray[np.void], NDArray[np.uint8], list[str]]:
    """Each kind of line's site and role, and the strings that the sites name."""
    sites = np.zeros(len(kinds), SITE)
    for name in ("address", "pc", "cpu", "width", "flags"):
        sites[name] = kinds[name].to_numpy()
    sites["name"] = sites["caller"] = NONE
    strings: dict[str, int] = {}
    if kinds["text"].null_count() < len(kinds):
        texts = kinds["text"].to_list()
        numbers = [NONE if text is None else strings.setdefault(text, len(strings)) for text in texts]
        sites["caller" if grammar is grammars.FTRACE else "name"] = numbers
    return sites, kinds["role"].to_numpy().astype(np.uint8), list(strings)


def _sort_others(piece: Piece, lines: pl.Series, numbers: Indexes) -> None:
    filled = lines.str.contains(r"[^ \t\x0b\x0c]").to_numpy()
    lines, piece.other_line = lines.filter(filled), numbers[filled]
    piece.other_kind = np.where(lines.str.contains(grammars.REPLAY_STATEMENT), REPLAY, NoteKind.TEXT).astype(
        np.uint8
    )
    left = np.flatnonzero(piece.other_kind == NoteKind.TEXT)
    lines = lines.gather(left).str.head(LONGEST_MESSAGE).str.strip_chars_end()
    known = lines.str.contains(ANY_MESSAGE).to_numpy()
    lines, left = lines.filter(known), left[known]
    for message in MESSAGES:
        if len(lines) and (matching := lines.str.contains(message.pattern).to_numpy()).any():
            piece.other_kind[left[matching]] = message.kind
            if message.format:
                piece.message_formats[message.format] = piece.message_formats.get(message.format, 0) + int(
                    matching.sum()
                )
            lines, left = lines.filter(~matching), left[~matching]
