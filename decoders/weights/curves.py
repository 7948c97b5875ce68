"""Evaluates a lookup table. The rounding of the evenly spread kinds is from joshuaswarren/mlx-omarchy."""

from functools import lru_cache

import numpy as np

from decoders.weights.lookup import FIRST_KNOT, KNOT_COUNT, NO_KNOTS, LookupTable, Sign, TableKind
from decoders.weights.numerics import Halves, Wide, away16, round16, widen

_LAST_KNOT = KNOT_COUNT - 1


def look_up(table: LookupTable, x: Halves) -> Halves:
    """`table.unknown` must be empty."""
    return _every_output(table)[x.view(np.uint16)]


def knot_inputs(table: LookupTable) -> Wide:
    """The x at which each knot is the output. For a kind that is not understood, the knot's index."""
    index = np.arange(KNOT_COUNT, dtype=np.float64)
    if table.unknown:
        return index
    if table.zero_knot is not None:
        return index[:0] if table.exponent == NO_KNOTS else np.ldexp(index - table.zero_knot, -table.exponent)
    if table.kind in (TableKind.FRACTION, TableKind.WHOLE_PART):
        return index[:0]
    fraction = index / _LAST_KNOT
    if table.kind in (TableKind.SQUARE_ROOT, TableKind.RECIPROCAL_ROOT):
        return 2 * fraction
    return fraction if table.kind == TableKind.EXP2 else (1 + fraction) / 2


@lru_cache(maxsize=64)
def _every_output(table: LookupTable) -> Halves:
    """The output for each of the 65,536 inputs, by its bits."""
    return evaluate(table, np.arange(1 << 16, dtype=np.uint16).view(np.float16))


def evaluate(table: LookupTable, inputs: Halves) -> Halves:
    """`look_up`, worked out for each input: quicker for a table that is used once on a few."""
    x = widen(inputs)
    entries = widen(table.entries)
    low, high, at_low, at_high = entries[:FIRST_KNOT]
    knots, lines = np.split(entries[FIRST_KNOT:], [KNOT_COUNT])
    v = np.abs(x) if table.sign == Sign.ODD else x
    zero_knot = table.zero_knot
    y = _by_range(table.kind, knots, v) if zero_knot is None else _evenly(table, zero_knot, knots, lines, v)
    y = np.where(v <= low, at_low, np.where(v >= high, at_high, y))
    if table.sign != Sign.PLAIN:
        y = np.where(x < 0, -y if table.sign == Sign.ODD else 0, y)
    return round16(y)


def _evenly(table: LookupTable, zero_knot: int, knots: Wide, lines: Wide, x: Wide) -> Wide:
    """Knots at even steps from x = 0, and past the last on either side, a line."""
    left_slope, left_intercept, right_slope, right_intercept = lines
    right = x > 0
    slope, intercept = (
        np.where(right, right_slope, left_slope),
        np.where(right, right_intercept, left_intercept),
    )
    line = away16(away16(slope * x) + intercept)
    if table.exponent == NO_KNOTS:
        return np.where(x == 0, knots[zero_knot], line)
    steps = np.ldexp(np.abs(x), table.exponent)
    inside = (steps < np.where(right, _LAST_KNOT - zero_knot, zero_knot)) | (x == 0)
    return np.where(inside, _walk(knots, steps, zero_knot, np.where(right, 1, -1)), line)


def _by_range(kind: int, knots: Wide, x: Wide) -> Wide:
    """Knots over one period of the function, with the rest carried by the exponent."""
    if kind in (TableKind.FRACTION, TableKind.WHOLE_PART):
        return np.floor(x) if kind == TableKind.WHOLE_PART else x - np.floor(x)
    if kind == TableKind.EXP2:
        whole = np.floor(x)
        return np.ldexp(_walk(knots, _LAST_KNOT * (x - whole)), np.clip(whole, -64, 64).astype(np.int32))
    mantissa, exponent = np.frexp(np.abs(x))
    if kind in (TableKind.SQUARE_ROOT, TableKind.RECIPROCAL_ROOT):
        half, odd = np.divmod(exponent, 2)
        root = _walk(knots, _LAST_KNOT / 2 * np.ldexp(mantissa, odd))
        return np.ldexp(root, half if kind == TableKind.SQUARE_ROOT else -half)
    value = _walk(knots, np.maximum(_LAST_KNOT * (2 * mantissa - 1), 0))
    return np.ldexp(value, -exponent) if kind == TableKind.RECIPROCAL else value + exponent


def _walk(knots: Wide, steps: Wide, start: int = 0, direction: np.ndarray | int = 1) -> Wide:
    """Interpolate `steps` knots away from knot `start`, beginning at the nearer one."""
    whole = np.floor(steps)
    near = start + direction * whole.astype(np.int64)
    a, b = knots.take(near, mode="clip"), knots.take(near + direction, mode="clip")
    return away16(a + away16((steps - whole) * (b - a)))
