"""Parsing one piece of a log with polars. Pieces are independent, so several are parsed at once."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray

from captures.trace import grammars
from captures.trace.bases import LINUX_WINDOW, offset_of
from captures.trace.columns import NONE, RELATIVE, SITE, VIRTUAL, WRITE, Flags, Indexes, NoteKind
from captures.trace.grammars import Grammar
from captures.trace.lines import compress_lines
from captures.trace.messages import ANY_MESSAGE, KERNEL_DEVICE, LONGEST_MESSAGE, MESSAGES

REPLAY = 255
"""Beside the NoteKinds in `Piece.other_kind`: a statement that repeats the access before it."""

_MIX = np.uint64(0x9E37_79B9_7F4A_7C15)


class Role(IntEnum):
    """ftrace can log an access twice: before it is made, and after."""

    INVALID = 0
    ACCESS = 1
    BEFORE_READ = 2
    AFTER_READ = 3
    BEFORE_WRITE = 4
    AFTER_WRITE = 5


_ROLES = {"read": Role.BEFORE_READ, "post_read": Role.AFTER_READ, "write": Role.BEFORE_WRITE}
_ROLES["post_write"] = Role.AFTER_WRITE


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


def parse_piece(text: bytes) -> Piece:
    """`text` is clean UTF-8 that ends in LF."""
    piece = Piece(compress_lines(text))
    lines = pl.Series([text[:-1].decode()]).str.split("\n")[0]
    numbers = np.arange(len(lines))
    for grammar in grammars.GRAMMARS:
        for cut in (True, False):  # a line that the quick way cannot vouch for is matched whole
            marked = np.flatnonzero(lines.str.contains(grammar.marker).to_numpy()) if len(lines) else []
            if not len(marked):
                break
            found = _accesses(grammar, lines if len(marked) == len(lines) else lines.gather(marked), cut)
            taken = marked[found.line]
            found.line = numbers[taken]
            piece.accesses.append(found)
            left = np.ones(len(lines), np.bool_)
            left[taken] = False
            lines, numbers = lines.filter(left), numbers[left]
    if len(lines):
        _sort_others(piece, lines, numbers)
    return piece


def _accesses(grammar: Grammar, lines: pl.Series, cut: bool) -> Accesses:
    nothing = np.zeros(len(lines), np.bool_)
    key, time, value, has_value = (
        _cut(grammar, lines) if cut else (lines.hash().to_numpy(), np.full(len(lines), np.nan), 0, nothing)
    )
    _, first, site = np.unique(key, return_index=True, return_inverse=True)
    groups = lines.gather(first).str.extract_groups(grammar.pattern).struct.unnest()
    sites, roles, strings, matched_value, matched_time = _sites(grammar, groups)
    value = np.where(has_value, value, matched_value[site])
    time = np.where(np.isnan(time), matched_time[site], time)
    agreed = (value[first] == matched_value) & ((time[first] == matched_time) | np.isnan(time[first]))
    roles[~agreed] = Role.INVALID
    largest = np.uint64(0xFFFF_FFFF_FFFF_FFFF) >> (64 - 8 * sites["width"].astype(np.uint64)) % np.uint64(64)
    line = np.flatnonzero((roles != Role.INVALID)[site] & (value <= largest[site]))
    site, value, time = site[line], value[line], time[line]
    if (unsized := sites["width"] == 0).any():  # the earliest m1n1 printed no width
        wider = sites.copy()
        sites["width"][unsized], wider["width"] = 4, 8
        site = site + len(sites) * (unsized[site] & (value >> np.uint64(32) != 0))
        sites, roles = np.concatenate([sites, wider]), np.tile(roles, 2)
    named = grammar is grammars.M1N1 and groups["tracer"].is_not_null().any()
    return Accesses(
        grammars.NAMED_FORMAT if named else grammar.format, line, site, value, time, sites, roles, strings
    )


def _cut(
    grammar: Grammar, lines: pl.Series
) -> tuple[NDArray[np.uint64], NDArray[np.float64], NDArray[np.uint64], Flags]:
    """A hash of each line without its time and value; the time or NaN; the value, and whether it was cut."""
    parts, time = [], np.full(len(lines), np.nan)
    value, has_value = np.zeros(len(lines), np.uint64), np.zeros(len(lines), np.bool_)
    end = lines.str.find(grammar.time_before)
    if end.null_count() < len(end):
        in_ticks = grammar is grammars.M1N1
        head = lines.str.slice(0, end.fill_null(0))
        before = head.str.strip_chars_end(grammars.HEX_DIGITS if in_ticks else grammars.DECIMAL_DIGITS)
        digits = head.str.slice(before.str.len_chars())
        times = _ticks(digits) if in_ticks else digits.cast(pl.Float64, strict=False)
        time = times.to_numpy()
        parts += [before.hash().to_numpy() * ~np.isnan(time), np.isnan(time)]
        lines = lines.str.slice(end.fill_null(0) * times.is_not_null())
    if grammar.value_after:
        start = lines.str.find(grammar.value_after, literal=True) + len(grammar.value_after)
        rest = lines.str.slice(start)
        end = rest.str.find(" ", literal=True)
        digits = (
            rest if end.null_count() == len(end) else rest.str.slice(0, end.fill_null(rest.str.len_bytes()))
        )
        values = _hex(digits)
        has_value = (
            values.is_not_null() & (digits.str.len_bytes() <= 16) & ~digits.str.starts_with("+")
        ).to_numpy()
        value = values.fill_null(0).to_numpy()
        if not grammar.ends_with_value:
            parts.append(rest.str.slice(end.fill_null(rest.str.len_bytes())).hash().to_numpy() * has_value)
        parts.append(has_value)
        lines = lines.str.slice(0, start.zip_with(pl.Series(has_value), lines.str.len_bytes()))
    key = lines.hash().to_numpy()
    for part in parts:
        key = key * _MIX + part
    return key, time, value, has_value


def _hex(digits: pl.Series) -> pl.Series:
    return digits.str.to_integer(base=16, dtype=pl.UInt64, strict=False)


def _ticks(digits: pl.Series) -> pl.Series:
    return pl.Series(_hex(digits).cast(pl.Float64).to_numpy() / grammars.TICKS_PER_SECOND, nan_to_null=True)


def _sites(
    grammar: Grammar, groups: pl.DataFrame
) -> tuple[NDArray[np.void], NDArray[np.uint8], list[str], NDArray[np.uint64], NDArray[np.float64]]:
    """From the groups of each kind of line: its site, role, strings, value and time."""

    def group(name: str) -> pl.Series:
        return groups[name] if name in groups.columns else pl.Series([], dtype=pl.String).clear(len(groups))

    def number(digits: pl.Series, absent: int) -> Indexes:
        return digits.cast(pl.Int32).fill_null(absent).to_numpy()

    op = group("op")
    roles = op.is_not_null().to_numpy().astype(np.uint8)
    sites = np.zeros(len(groups), SITE)
    sites["address"] = _hex(group("address")).fill_null(0).to_numpy()
    sites["pc"] = _hex(group("pc")).fill_null(0).to_numpy()
    sites["cpu"] = number(group("cpu").fill_null(group("joined_cpu")), NONE)
    sites["width"] = number(group("bytes"), 0) + number(group("bits"), 0) // 8
    sites["flags"] = WRITE * op.str.contains("W|write").fill_null(False).to_numpy()
    sites["name"] = sites["caller"] = NONE
    strings: list[str] = []
    if grammar is grammars.M1N1:
        names = group("tracer").fill_null("") + "\t" + group("name").str.replace_all("[ ()]", "")
        sites["name"], strings = _numbered(names)
    elif grammar is grammars.FTRACE:
        sites["flags"] |= VIRTUAL
        sites["caller"], strings = _numbered(group("caller").replace("", None))
        sites["pc"] = (
            _hex(group("caller").str.extract("(?:^|-> )0x([0-9a-f]{1,16})$")).fill_null(0).to_numpy()
        )
        for name, role in _ROLES.items():
            roles[(op == name).fill_null(False).to_numpy()] = role
        roles[group("value").is_null().to_numpy() & (roles != Role.BEFORE_READ)] = Role.INVALID
    elif grammar is grammars.KERNEL:
        in_queues = (group("block") == "tq").fill_null(False).to_numpy()
        sites["address"] += np.where(in_queues, offset_of("STATUS[0]"), offset_of("REQ_ADDR")).astype(
            np.uint64
        )
        sites["flags"] |= RELATIVE
        sites["width"] = 4
    time = _ticks(group("ticks")) if grammar is grammars.M1N1 else group("seconds").cast(pl.Float64)
    return sites, roles, strings, _hex(group("value")).fill_null(0).to_numpy(), time.to_numpy()


def _numbered(texts: pl.Series) -> tuple[Indexes, list[str]]:
    """Each text's index among the distinct ones, and those."""
    ranks = texts.rank("dense").cast(pl.Int32) - 1
    return ranks.fill_null(NONE).to_numpy(), texts.drop_nulls().unique().sort().to_list()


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
    if len(lines) and len(devices := lines.str.extract(KERNEL_DEVICE).drop_nulls()):
        base = int(devices[0], 16) - LINUX_WINDOW.start
        piece.device_base = base if base > 0 else None
    for message in MESSAGES:
        if len(lines) and (matching := lines.str.contains(message.pattern).to_numpy()).any():
            piece.other_kind[left[matching]] = message.kind
            if message.format:
                piece.message_formats[message.format] = piece.message_formats.get(message.format, 0) + int(
                    matching.sum()
                )
            lines, left = lines.filter(~matching), left[~matching]
