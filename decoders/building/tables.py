"""Lookup tables: for any Python function, and for the activations that have a name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import erf, exp, inf, isfinite, log1p, log2

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decoders.errors import BuildError
from decoders.weights.curves import look_up
from decoders.weights.lookup import KNOT_COUNT, NO_KNOTS, LookupTable, Sign, TableKind

Function = Callable[[float], float]

LARGEST_HALF = float(np.finfo(np.float16).max)
_SMALLEST_HALF = float(np.finfo(np.float16).smallest_subnormal)
_STEPS = KNOT_COUNT - 1
_EXPONENTS = range(8, -9, -1)  # knots are 2 ** -exponent apart, finest first
_INDEX = np.arange(KNOT_COUNT)
_NO_LINES = (0, 0, 0, 0)


@dataclass(frozen=True)
class FittedTable:
    """A table for a function from `low` to `high`. Beyond those it keeps the value at the nearer end."""

    table: LookupTable
    low: float
    high: float
    max_error: float  # the largest |table(x) - function(x)| over every fp16 x in the range
    worst_input: float

    def __str__(self) -> str:
        return (
            f"from {self.low:g} to {self.high:g} the table is off by at most {self.max_error:.3g}, "
            f"at x = {self.worst_input:.4g}"
        )


def fit_table(function: Function, low: float = -8.0, high: float = 8.0) -> FittedTable:
    """The best table for a function of one number, which is called only from `low` to `high`."""
    reach = _STEPS * 2.0 ** -_EXPONENTS[-1]
    if not -reach <= low < high <= reach:
        raise BuildError(f"a table's range must rise, within ±{reach:g}; {low:g} to {high:g} does not")
    x = _halves_between(low, high)
    if len(x) < 2:
        raise BuildError(f"there are fewer than two fp16 numbers from {low:g} to {high:g}")
    y = np.array([_value(function, number) for number in x.tolist()])
    tables = [
        _evenly(x, y, kind) for kind in (TableKind.FROM_ZERO, TableKind.AROUND_ZERO, TableKind.UP_TO_ZERO)
    ]
    if low == -high:  # an odd function needs only its right half, which doubles the knots
        tables.append(_evenly(x[x >= 0], y[x >= 0], TableKind.FROM_ZERO, Sign.ODD))
    fits = []
    for table in filter(None, tables):
        errors = np.abs(look_up(table, x.astype(np.float16)) - y)
        fits.append(FittedTable(table, low, high, float(errors.max()), float(x[errors.argmax()])))
    if not fits:
        raise BuildError(f"a table on both sides of 0 reaches ±{reach / 2:g} at most")
    return min(fits, key=lambda fit: fit.max_error)


def _halves_between(low: float, high: float) -> NDArray[np.float64]:
    positive = np.arange(1, 0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
    every = np.concatenate((-positive[::-1], [0], positive))
    return every[(low <= every) & (every <= high)]


def _value(function: Function, x: float) -> float:
    try:
        y = float(function(x))
    except (ArithmeticError, TypeError, ValueError) as error:
        raise BuildError(f"the function fails at x = {x:g} ({error}): give a range without it") from error
    if not isfinite(y) or abs(y) > LARGEST_HALF:
        raise BuildError(f"the function is {y:g} at x = {x:g}, which fp16 cannot hold: give another range")
    return y


def _evenly(x: NDArray, y: NDArray, kind: TableKind, sign: Sign = Sign.PLAIN) -> LookupTable | None:
    """The finest table of this kind whose knots span `x`, if there is one."""
    for exponent in _EXPONENTS:
        at = np.ldexp(_INDEX - kind * _STEPS / 2, -exponent)
        if at[0] <= x[0] and x[-1] <= at[-1]:
            break
    else:
        return None
    # The knot just outside either end continues the line from the knot just inside it.
    through = np.array([x[0], *at[(x[0] < at) & (at < x[-1])], x[-1]])
    values = np.interp(through, x, y)
    slopes = np.diff(values) / np.diff(through)
    beyond = slopes[0] * np.minimum(at - x[0], 0) + slopes[-1] * np.maximum(at - x[-1], 0)
    knots = np.clip(np.interp(at, through, values) + beyond, -LARGEST_HALF, LARGEST_HALF)
    return _table((x[0], x[-1], y[0], y[-1]), knots, _NO_LINES, exponent, kind, sign)


def _table(
    limits: Sequence[float],
    knots: ArrayLike,
    lines: Sequence[float],
    exponent: int,
    kind: TableKind = TableKind.AROUND_ZERO,
    sign: Sign = Sign.PLAIN,
) -> LookupTable:
    entries = np.array([*limits, *np.broadcast_to(knots, KNOT_COUNT), *lines])
    return LookupTable.of(entries, exponent, kind, sign)


def clip_table(low: float, high: float) -> LookupTable:
    """Without knots, only an input of exactly 0 reads one."""
    return _table((low, high, low, high), min(max(0, low), high), (1, 0, 1, 0), NO_KNOTS)


def leaky_table(slope: float) -> LookupTable:
    return _table((-inf, inf, -inf, inf), 0, (slope, 0, 1, 0), NO_KNOTS)


def step_table(negative: float, zero: float, positive: float) -> LookupTable:
    """One output for each sign of the input."""
    limits = (-_SMALLEST_HALF, _SMALLEST_HALF, negative, positive)
    return _table(limits, [zero] * _STEPS + [0], (0, negative, 0, positive), NO_KNOTS)


def _over_a_root_period(function: Callable[[NDArray], NDArray]) -> NDArray:
    """The roots read their knots from 0.5 to 2 only."""
    at = _INDEX / 16
    return np.where(at < 0.5, 0, function(np.maximum(at, 0.5)))


# The limits, lines and spacing below are those of Apple's compiler. Its knots are the function's own values,
# except for GELU and SiLU, whose figures are as published in joshuaswarren/mil-hwx-compiler.
_GELU_KNOTS = """0 -0.000399 -0.0007553 -0.001792 -0.003876 -0.00794 -0.01513 -0.02704 -0.0449 -0.06964
    -0.10004 -0.1324 -0.1599 -0.1724 -0.1567 -0.1064 -0.000754 0.1436 0.3433 0.5776 0.84 1.117 1.4 1.681
    1.955 2.223 2.484 2.742 2.996 3.248 3.5 3.75 4"""
_SILU_KNOTS = """-0.002344 -0.004265 -0.006245 -0.009636 -0.01461 -0.02211 -0.03305 -0.04898 -0.07117
    -0.10187 -0.1416 -0.1895 -0.2394 -0.2773 -0.2734 -0.2036 -0.001704 0.2964 0.7266 1.223 1.761 2.31 2.857
    3.398 3.93 4.45 4.97 5.477 5.984 6.492 6.992 7.496 7.996"""
_MANTISSAS = (1 + _INDEX / _STEPS) / 2
_POSITIVE = Sign.NEGATIVE_IS_ZERO

EXP2 = _table((-25, 16, 0, inf), np.exp2(_INDEX / _STEPS), _NO_LINES, 5, TableKind.EXP2)
LOG2 = _table((0, inf, -inf, 0), np.log2(_MANTISSAS), _NO_LINES, 6, TableKind.LOG2, _POSITIVE)
LOG2_E = log2(exp(1))

NAMED_TABLES = {
    "relu6": clip_table(0, 6),
    "leaky_relu": leaky_table(0.01),
    "sign": step_table(-1, 0, 1),
    "sigmoid": _table(
        (-9.94, 8.32, 0, 1), 1 / (1 + np.exp(8 - _INDEX / 2)), (0.0001731, 0.00172, 0.001524, 0.9873), 1
    ),
    "tanh": _table((0, 4, 0, 1), np.tanh(_INDEX / 8), (0, 0, 0, 1), 3, TableKind.FROM_ZERO, Sign.ODD),
    "erf": _table((0, 4, 0, 1), [erf(i / 8) for i in _INDEX], (0, 0, 0, 1), 3, TableKind.FROM_ZERO, Sign.ODD),
    "gelu": _table((-4.4, inf, 0, inf), np.array(_GELU_KNOTS.split(), float), (0, 0, 1, 0), 2),
    "silu": _table(
        (-10.2, inf, 0, inf), np.array(_SILU_KNOTS.split(), float), (-0.001065, -0.01087, 1, -0.003906), 1
    ),
    "softplus": _table((-8, inf, 0, inf), [log1p(exp(i / 2 - 8)) for i in _INDEX], (0, 0, 1, 0), 1),
    "exp2": EXP2,
    "sqrt": _table(
        (0, inf, 0, inf), _over_a_root_period(np.sqrt), _NO_LINES, 4, TableKind.SQUARE_ROOT, _POSITIVE
    ),
    "rsqrt": _table(
        (0, inf, inf, 0),
        _over_a_root_period(lambda x: 1 / np.sqrt(x)),
        _NO_LINES,
        4,
        TableKind.RECIPROCAL_ROOT,
        _POSITIVE,
    ),
    "inverse": _table((0, inf, inf, 0), 1 / _MANTISSAS, _NO_LINES, 6, TableKind.RECIPROCAL, Sign.ODD),
}
"""The activations that are one table, by MIL's names."""
