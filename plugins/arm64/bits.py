"""Bits whose values are not known, and exact algebra on them.

A bit is a polynomial over GF(2), held as an int: each of its set bits stands for one term, and the lowest
for the constant 1. So 0 and 1 are themselves, XOR is `^`, and bits that are equal compare equal whichever
way a compiler computed them. What grows too large becomes a new unknown, which matches nothing.
"""

from __future__ import annotations

import bisect
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

Word = tuple[int, ...]
"""Bits, least significant first."""

_MOST_TERMS = 16


def constant(value: int, width: int) -> Word:
    return tuple(value >> index & 1 for index in range(width))


def as_integer(word: Word) -> int | None:
    """The word's value, if all of it is known."""
    return None if max(word) > 1 else sum(bit << index for index, bit in enumerate(word))


def resized(word: Word, width: int, *, signed: bool = False) -> Word:
    return word[:width] + (word[-1] if signed else 0,) * (width - len(word))


def inverted(word: Word) -> Word:
    return tuple(bit ^ 1 for bit in word)


def shifted(word: Word, kind: str, amount: int) -> Word:
    amount %= len(word)
    if kind == "lsl":
        return ((0,) * amount + word)[: len(word)]
    if kind == "ror":
        return word[amount:] + word[:amount]
    return resized(word[amount:], len(word), signed=kind == "asr")


class Algebra:
    """Hands out the unknowns of one function, and remembers what each stands for."""

    def __init__(self) -> None:
        self._next_term = 1
        self._named: dict[Hashable, Word] = {}
        self._starts: list[int] = []
        self._labels: list[tuple[Any, ...] | None] = []
        self._factors: dict[int, frozenset[int]] = {0: frozenset()}
        self._products: dict[frozenset[int], int] = {}

    def unknown(self, width: int, label: tuple[Any, ...] | None = None) -> Word:
        """New unknown bits. Asking again with the same label gives the same ones."""
        if label in self._named:
            return self._named[label]
        word = tuple(1 << term for term in range(self._next_term, self._next_term + width))
        self._starts.append(self._next_term)
        self._labels.append(label)
        self._next_term += width
        if label is not None:
            self._named[label] = word
        return word

    def origin(self, bit: int) -> tuple[tuple[Any, ...], int] | None:
        """The label and index of `bit`, if it is exactly one labelled unknown."""
        if bit < 2 or bit & (bit - 1):
            return None
        term = bit.bit_length() - 1
        block = bisect.bisect_right(self._starts, term) - 1
        label = self._labels[block]
        return None if label is None else (label, term - self._starts[block])

    def both(self, a: int, b: int) -> int:
        if a < 2 or b < 2:
            return a * b
        if a == b:
            return a
        if a.bit_count() * b.bit_count() > _MOST_TERMS:
            return self.unknown(1)[0]
        result = 0
        for left in _terms(a):
            for right in _terms(b):
                result ^= self._product(left, right)
        return result

    def either(self, a: int, b: int) -> int:
        return a ^ b ^ self.both(a, b)

    def choose(self, condition: int, if_set: Word, if_clear: Word) -> Word:
        return tuple(b ^ self.both(condition, a ^ b) for a, b in zip(if_set, if_clear, strict=True))

    def any_set(self, bits: Iterable[int]) -> int:
        distinct = frozenset(bits) - {0}
        if len(distinct) < 2 or 1 in distinct:
            return min(distinct, default=0)
        return self.unknown(1, ("any", distinct))[0]

    def add(self, a: Word, b: Word, carry: int = 0) -> Word:
        total: list[int] = []
        for left, right in zip(a, b, strict=True):
            if carry.bit_count() > _MOST_TERMS // 2:
                return (*total, *self.unknown(len(a) - len(total)))
            total.append(left ^ right ^ carry)
            carry = self.both(left, right) ^ self.both(carry, left ^ right)
        return tuple(total)

    def _product(self, left: int, right: int) -> int:
        factors = self._factors.get(left, frozenset((left,))) | self._factors.get(right, frozenset((right,)))
        if len(factors) < 2:
            return 1 << min(factors, default=0)
        if factors not in self._products:
            self._products[factors] = self.unknown(1)[0]
            self._factors[self._next_term - 1] = factors
        return self._products[factors]


def _terms(bit: int) -> Iterator[int]:
    while bit:
        term = bit.bit_length() - 1
        yield term
        bit ^= 1 << term
