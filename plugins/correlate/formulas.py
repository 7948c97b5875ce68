"""Formulas that give a column of values from numeric labels.

Each is `scale * term + offset`, where the term is a parameter, perhaps rounded, or a product. Two columns
are related like that exactly when they have the same `pattern`, so fitting is a dictionary look-up.
"""

from __future__ import annotations

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain, permutations, starmap

import numpy as np
from numpy.typing import NDArray

from plugins.correlate.labels import show

Numbers = Sequence[Fraction | int]

_POWERS_OF_TWO = tuple(1 << shift for shift in range(1, 17))
_ALIGNMENTS = (*_POWERS_OF_TWO, *(size for size in range(3, 65) if size & (size - 1)))
_LARGEST_DENOMINATOR = 1 << 16


@dataclass(frozen=True)
class FormulaTerm:
    relation: str  # "equal", "aligned", "log2" or "product"
    parameters: tuple[str, ...]
    text: str
    values: tuple[Fraction | int, ...]
    cost: float  # how far-fetched it is: of formulas that fit alike, the cheapest is shown
    alignment: int = 1


@dataclass(frozen=True)
class FieldFormula:
    relation: str
    parameters: tuple[str, ...]
    text: str
    cost: float
    constants: int = 0  # fitted to the data: each uses up one distinct value
    usual: bool = True  # False if it is so adaptable that only plenty of samples can support it


def patterns(rows: NDArray[np.int64]) -> list[bytes]:
    """A digest of what is left of each row once any scale and offset are gone. No row may be constant."""
    steps = rows - rows[:, :1]
    first = steps[np.arange(len(steps)), (steps != 0).argmax(axis=1)]
    reduced = steps // (np.gcd.reduce(steps, axis=1) * np.sign(first))[:, None]
    return [hashlib.blake2b(row.tobytes(), digest_size=16).digest() for row in reduced]


class Terms:
    """The terms that can be made from some parameters, on samples where all of them have labels."""

    def __init__(
        self, singles: dict[str, Numbers], pairs: list[dict[str, Numbers]], pause: Callable[[], None]
    ) -> None:
        self._by_pattern: dict[bytes, list[FormulaTerm]] = defaultdict(list)
        for term in chain(*starmap(_single_terms, singles.items()), *map(_product_terms, pairs)):
            pause()
            first, common = term.values[0], math.lcm(*(value.denominator for value in term.values))
            whole = [int((value - first) * common) for value in term.values]
            if any(whole) and max(map(abs, whole)) < 1 << 62:
                two_values = (
                    first,
                    next(value for value in term.values if value != first),
                )  # they fix the line
                self._by_pattern[patterns(np.array([whole], np.int64))[0]].append(
                    replace(term, values=two_values)
                )
        self.floats = [each for name, values in singles.items() for each in _float_forms(name, values)]
        self.signed = any(value < 0 for values in singles.values() for value in values)

    def __contains__(self, pattern: bytes) -> bool:
        return pattern in self._by_pattern

    def fit(self, pattern: bytes, values: list[int]) -> list[FieldFormula]:
        """The formulas that give `values`, and that the values put to a test."""
        other, distinct = next(value for value in values if value != values[0]), len(set(values))
        formulas = []
        for term in self._by_pattern.get(pattern, ()):
            scale = Fraction(other - values[0]) / (term.values[1] - term.values[0])
            formula = _formula(term, scale, values[0] - scale * term.values[0])
            if formula and distinct > formula.constants:
                formulas.append(formula)
        return formulas


def _single_terms(name: str, labels: Numbers) -> Iterator[FormulaTerm]:
    yield FormulaTerm("equal", (name,), name, tuple(labels), 0)
    whole = _whole(labels)
    if whole and min(whole) >= 0:
        for size in _ALIGNMENTS:
            odd = bool(size & (size - 1))
            if any(value % size for value in whole):
                up, down = _rounded_up(whole, size), tuple(value // size for value in whole)
                yield FormulaTerm("aligned", (name,), f"ceil({name} / {size})", up, 2 + 2 * odd, size)
                if not odd:
                    yield FormulaTerm("scaled", (name,), f"floor({name} / {size})", down, 3.5, size)
    if min(labels) > 0:
        floors = tuple(map(_floor_log2, labels))
        ceilings = tuple(-_floor_log2(1 / Fraction(label)) for label in labels)
        if floors == ceilings:
            yield FormulaTerm("log2", (name,), f"log2({name})", floors, 1.5)
        else:
            yield FormulaTerm("log2", (name,), f"ceil(log2({name}))", ceilings, 2.5)
            yield FormulaTerm("log2", (name,), f"floor(log2({name}))", floors, 2.5)


def _product_terms(pair: dict[str, Numbers]) -> Iterator[FormulaTerm]:
    (left, right), names = pair.values(), tuple(pair)
    text, product = " * ".join(names), tuple(a * b for a, b in zip(left, right, strict=True))
    yield FormulaTerm("product", names, text, product, 2)
    whole = _whole(product)
    for size in _POWERS_OF_TWO[:8]:
        if whole and any(value % size for value in whole):
            yield FormulaTerm("product", names, f"ceil({text} / {size})", _rounded_up(whole, size), 4.5, size)
        for (name, labels), (padded, sizes) in permutations(pair.items()):  # rows, each rounded up
            if (counts := _whole(sizes)) and any(count % size for count in counts):
                values = tuple(a * b for a, b in zip(labels, _rounded_up(counts, size), strict=True))
                yield FormulaTerm("product", names, f"{name} * ceil({padded} / {size})", values, 4.5, size)


def _float_forms(name: str, labels: Numbers) -> Iterator[tuple[FieldFormula, int, NDArray[np.int64]]]:
    """Each float that could hold the parameter or its reciprocal, with its width and its bits."""
    forms = [(name, labels, 0.5)]
    if 0 not in labels:
        forms.append((f"1 / {name}", [1 / Fraction(label) for label in labels], 2))
    for text, numbers, cost in forms:
        exact = np.array([float(number) for number in numbers])
        with np.errstate(over="ignore"):
            half, single = exact.astype(np.float16), exact.astype(np.float32)
        for kind, width, rounded, bits in (
            ("fp16", 16, half, half.view(np.uint16)),
            ("fp32", 32, single, single.view(np.uint32)),
            ("fp19", 19, single, single.view(np.uint32) >> 13),
        ):
            if np.isfinite(rounded).all() and len(set(bits.tolist())) > 1:
                formula = FieldFormula(kind, (name,), f"{kind}({text})", cost + (kind == "fp19") / 4)
                yield formula, width, bits.astype(np.int64)


def _formula(term: FormulaTerm, scale: Fraction, offset: Fraction) -> FieldFormula | None:
    if max(scale.denominator, offset.denominator) > _LARGEST_DENOMINATOR:
        return None
    scaled = scale not in (1, term.alignment)
    shift = scale > 0 and (scale.numerator * scale.denominator).bit_count() == 1
    cost = term.cost
    if scaled:
        cost += 1 if shift else 2.5
    if scale < 0:
        cost += 2
    if scale.denominator > 1:
        cost += 0.25
    if offset:
        cost += 1 + math.log2(1 + abs(offset)) / 8
    constants = scaled + bool(offset)
    relation = term.relation
    if relation == "equal":
        relation = "scaled" if scaled else "offset" if offset else "equal"
    elif constants:  # choosing the term has used up a value too
        constants += 1
    text = term.text + (f" * {abs(scale.numerator)}" if abs(scale.numerator) != 1 else "")
    text += f" / {scale.denominator}" if scale.denominator != 1 else ""
    if scale < 0:
        text = f"{show(offset)} - {text}" if offset else f"-{text}"
    elif offset:
        text += f" {'+' if offset > 0 else '-'} {show(abs(offset))}"
    return FieldFormula(relation, term.parameters, text, cost, constants, usual=scale > 0 and cost < 4)


def _whole(numbers: Numbers) -> list[int]:
    """The numbers as integers; none, unless all are."""
    return [int(number) for number in numbers] if all(number.denominator == 1 for number in numbers) else []


def _rounded_up(numbers: list[int], size: int) -> tuple[int, ...]:
    return tuple(-(-number // size) for number in numbers)


def _floor_log2(number: Fraction | int) -> int:
    guess = number.numerator.bit_length() - number.denominator.bit_length()
    return guess - (Fraction(2) ** guess > number)
