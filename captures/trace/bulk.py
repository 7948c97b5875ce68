"""Reading the many lines of a log that differ only in their digits, with NumPy.

Lines whose hex digits stand in the same places have one *shape*, and one of them shows where its numbers are.
Lines that are equal but for those numbers are of one *kind*, and one of them is read by `read_line`.
Whatever does not fit is left for `read_line` too, so this knows no format and changes no result.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from captures.trace.columns import Flags, Indexes
from captures.trace.grammars import Site
from captures.trace.one_line import read_line

_GROUPS = ("value", "address", "ticks", "seconds", "fraction", "ignored")
_VALUE, _ADDRESS, _TICKS, _SECONDS, _FRACTION, _IGNORED, _WHOLE = range(7)
_TELLING_AFTER = bytes(0 if byte in b"0123456789abcdef" else 0xFF for byte in range(256))
_LONGEST_LINE = 512
_DIGITS = 16
_BYTES_AT_ONCE = 1 << 19  # temporaries of this size stay in the processor's cache
_MOST_REMEMBERED = 1 << 16
_MIXERS = np.random.default_rng(0).integers(0, 1 << 64, _LONGEST_LINE // 8, np.uint64) | np.uint64(1)

_Words = NDArray[np.uint64]
_Bytes = NDArray[np.uint8]


class _Kind(NamedTuple):
    site: Site  # without the line's own `address` digits
    spans: tuple[int, ...]  # the start and end of each of _GROUPS, and of the whole access
    ticks_per_second: int
    mask: bytes


_NO_KIND = _Kind(Site("", write=False, width=0), (0,) * 14, 1, b"")


class Bulk(NamedTuple):
    """`line`, `site`, `value` and `time` have one entry an access; `kind` and `address` have one a site."""

    line: Indexes
    site: Indexes
    value: _Words
    time: NDArray[np.float64]
    kind: Indexes  # in `kinds`
    address: _Words  # to add to that of its kind
    kinds: list[Site]


class BulkReader:
    """It remembers the shapes and kinds that it has met. Several threads may use one."""

    def __init__(self) -> None:
        self._shapes: dict[int, _Kind] = {}
        self._kinds: dict[int, _Kind] = {}

    def read(self, text: bytes, starts: Indexes, ends: Indexes) -> Bulk:
        """The lines that could be read, of those that lie between `starts` and `ends`."""
        line = np.flatnonzero(ends - starts <= _LONGEST_LINE)
        lines = _Lines(text, starts[line], ends[line])
        keys, samples, shape = _groups(lines.hashes(_shapes))
        alone = np.bincount(shape) == 1  # free text has a shape for each line, and is not worth a look
        layouts = _looked_up(self._shapes, keys, lambda at: lines.kind(samples[at]), skipped=alone)
        spans = np.array([each.spans for each in layouts], np.int64).reshape(-1, _WHOLE + 1, 2)
        masks = b"".join(each.mask.ljust(lines.width, b"\0") for each in layouts)
        kept = np.frombuffer(masks, np.uint8).reshape(-1, lines.width)
        if not (usable := spans[:, _WHOLE, 1] > 0).all():
            chosen = np.flatnonzero(usable[shape])
            line, shape, lines = line[chosen], shape[chosen], lines.only(chosen)

        def number(group: int, base: int = 16) -> tuple[_Words, Flags]:
            return lines.numbers(spans[:, group], shape, base)

        kind_keys = lines.hashes(lambda rows, part: rows & kept.take(shape[part], axis=0))
        kind_keys += keys[shape]
        address, value = number(_ADDRESS)[0], number(_VALUE)[0]
        _, first, site = _groups(kind_keys + _folded(address.copy()) * _MIXERS[0])
        distinct, met, kind = _groups(kind_keys[first])
        kinds = _looked_up(self._kinds, distinct, lambda at: lines.kind(first[met[at]]))
        as_expected = [
            each.spans == layouts[own].spans
            for each, own in zip(kinds, shape[first[met]].tolist(), strict=True)
        ]
        largest = np.array([(1 << 8 * each.site.width) - 1 for each in kinds], np.uint64)
        added = np.array([each.site.address for each in kinds], np.uint64)
        right = (np.array(as_expected, np.bool_)[kind] & (address[first] <= ~added[kind]))[site]
        right &= value <= largest[kind][site]

        time = np.full(len(line), np.nan)
        lengths = spans[:, :, 1] - spans[:, :, 0]
        if lengths[:, _TICKS].any():
            rates = np.array([each.ticks_per_second for each in kinds], np.float64)[kind][site]
            time = np.where(lengths[shape, _TICKS] > 0, number(_TICKS)[0] / rates, time)
        if lengths[:, _SECONDS].any():
            (seconds, is_decimal), (fraction, is_too) = number(_SECONDS, 10), number(_FRACTION, 10)
            scale = (10 ** lengths[:, _FRACTION]).astype(np.uint64)[shape]
            time = np.where(lengths[shape, _SECONDS] > 0, (seconds * scale + fraction) / scale, time)
            right &= is_decimal & is_too
        if not right.all():
            line, site, value, time = line[right], site[right], value[right], time[right]
        return Bulk(line, site, value, time, kind, address[first], [each.site for each in kinds])


class _Lines:
    def __init__(self, text: bytes, starts: Indexes, ends: Indexes, width: int = 0) -> None:
        """With `width`, the text has been padded already."""
        self._starts, self._ends = starts, ends
        self.width = width or -(-int((ends - starts).max(initial=1)) // 8) * 8
        self._text = text if width else b"".join([bytes(_DIGITS), text, bytes(self.width)])

    def only(self, chosen: Indexes) -> _Lines:
        return _Lines(self._text, self._starts[chosen], self._ends[chosen], self.width)

    def _rows(self, chosen: slice) -> _Bytes:
        """Lines as the rows of a matrix, each with the text that follows it."""
        return self._windows(self._starts[chosen] + _DIGITS, self.width)

    def hashes(self, change: Callable[[_Bytes, slice], _Bytes]) -> _Words:
        """A hash of each line, as `change` leaves its row. What follows the line is cleared first."""
        hashes, step = np.empty(len(self._starts), np.uint64), _BYTES_AT_ONCE // self.width
        lengths = self._ends - self._starts
        for start in range(0, len(hashes), step):
            part = slice(start, start + step)
            rows = self._rows(part)
            rows &= _first_bytes(self.width).take(lengths[part], axis=0)
            words = _folded(change(rows, part).view(np.uint64))
            hashes[part] = words @ _MIXERS[: words.shape[1]]
        return hashes + lengths.astype(np.uint64)

    def numbers(self, spans: Indexes, shape: Indexes, base: int) -> tuple[_Words, Flags]:
        """The number that each line has at its shape's span, and whether its digits are of that base."""
        digits = self._windows(self._starts + spans[:, 1].take(shape), _DIGITS)
        digits &= ~_first_bytes(_DIGITS)[_DIGITS - (spans[:, 1] - spans[:, 0])].take(shape, axis=0)
        pairs = _pair_values(base).take(digits.view(np.uint16))
        packed = pairs.view(">u8").ravel().astype(np.uint64)
        if base == 16:
            return packed, np.ones(len(packed), np.bool_)
        powers = np.uint64(100) ** np.arange(7, -1, -1, dtype=np.uint64)
        return pairs @ powers, packed & np.uint64(0x8080_8080_8080_8080) == 0

    def kind(self, index: int) -> _Kind:
        """_NO_KIND, unless the line is exactly one access."""
        line = self._text[self._starts[index] + _DIGITS : self._ends[index] + _DIGITS]
        if not line.isascii():
            return _NO_KIND
        accesses, rest, matches = read_line(line.decode())
        if len(accesses) != 1 or rest is not None:
            return _NO_KIND
        (grammar, match), site = matches[0], accesses[0].site
        groups = match.groupdict()
        spans = [match.span(name) if groups.get(name) else (0, 0) for name in _GROUPS]
        site = site._replace(address=site.address - int(groups.get("address") or "0", 16))
        mask = _telling_bits(line, spans, match.span())
        return _Kind(site, tuple(chain(*spans, match.span())), grammar.ticks_per_second, mask)

    def _windows(self, offsets: Indexes, width: int) -> _Bytes:
        windows = np.ndarray(len(self._text) - width + 1, f"V{width}", self._text, strides=(1,))
        return windows[offsets].view(np.uint8).reshape(-1, width)


def _looked_up(
    known: dict[int, _Kind], keys: _Words, find: Callable[[int], _Kind], skipped: Flags | None = None
) -> list[_Kind]:
    if len(known) > _MOST_REMEMBERED:
        known.clear()
    answers = []
    for at, key in enumerate(keys.tolist()):
        if (answer := known.get(key)) is None and (skipped is None or not skipped[at]):
            answer = known[key] = find(at)
        answers.append(answer or _NO_KIND)
    return answers


def _groups(keys: _Words) -> tuple[_Words, Indexes, Indexes]:
    """The distinct keys, an index at which each is found, and each key's number among them."""
    distinct, group = np.unique(keys, return_inverse=True)
    samples = np.empty(len(distinct), np.int64)
    samples[group] = np.arange(len(keys))
    return distinct, samples, group


def _folded(words: _Words) -> _Words:
    """In place. A product keeps little of a word's top bits, so they are copied down."""
    words ^= words >> np.uint64(32)
    return words


def _shapes(rows: _Bytes, part: slice) -> _Bytes:
    """Upper-case digits are rare, and count as letters here: they only make more shapes."""
    rows *= ((rows - np.uint8(ord("0")) > 9) & (rows - np.uint8(ord("a")) > 5)).view(np.uint8)
    return rows


def _telling_bits(line: bytes, spans: list[tuple[int, int]], whole: tuple[int, int]) -> bytes:
    """A mask of what tells the kinds of a line's shape apart.

    No digit after the access does. Before it, a number such as a clock's counts only as being decimal: one
    that is not may be what kept the start of this very line from being read.
    """
    mask = bytearray(b"\xff" * whole[1] + line[whole[1] :].translate(_TELLING_AFTER))
    for number in re.finditer(rb"\b[0-9]+\b", line[: whole[0]]):
        mask[number.start() : number.end()] = b"\xf0" * len(number[0])
    for start, end in spans:
        mask[start:end] = bytes(end - start)
    return bytes(mask)


@cache
def _first_bytes(width: int) -> _Bytes:
    """Row N is a mask of the first N bytes."""
    return np.tri(width + 1, width, -1, np.uint8) * np.uint8(0xFF)


@cache
def _pair_values(base: int) -> NDArray[Any]:
    """The value of two digits, by their bytes. A cleared byte counts as 0, and a wrong digit gives 255."""
    digit = np.full(256, 255, np.int64)
    digit[0] = 0
    for value, character in enumerate("0123456789abcdef"[:base]):
        digit[[ord(character), ord(character.upper())]] = value
    pairs = np.arange(1 << 16, dtype=np.uint16).view(np.uint8).reshape(-1, 2)
    return np.minimum(digit[pairs[:, 0]] * base + digit[pairs[:, 1]], 255).astype(np.uint8)
