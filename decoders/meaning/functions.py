"""Names a lookup table by the function that it fits."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from decoders.weights.curves import evaluate
from decoders.weights.lookup import LookupTable
from decoders.weights.numerics import Wide

_WORST_FIT = 0.03  # Apple's coarsest table for a whole function is within 0.013
_WORST_STRAIGHT_FIT = 0.002  # a table holds straight lines exactly, but for rounding
_TELLING_INPUTS = np.array([-60000, -1, 0, 1, 60000], np.float16)
SAMPLE_INPUTS = np.concatenate([np.arange(-8, 8.01, 1 / 16), np.linspace(-7.9, 7.9, 77)]).astype(np.float16)


def _erf(x: Wide) -> Wide:
    return np.vectorize(math.erf)(x)


def _sigmoid(x: Wide) -> Wide:
    return 1 / (1 + np.exp(-x))


FUNCTIONS: dict[str, Callable[[Wide], np.ndarray]] = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "abs": np.abs,
    "sign": np.sign,
    "x < 0": lambda x: x < 0,
    "x <= 0": lambda x: x <= 0,
    "x == 0": lambda x: x == 0,
    "x != 0": lambda x: x != 0,
    "x >= 0": lambda x: x >= 0,
    "x > 0": lambda x: x > 0,
    "fraction": lambda x: x - np.trunc(x),
    "trunc": np.trunc,
    "ceil": np.ceil,
    "floor": np.floor,
    "square": np.square,
    "sin": np.sin,
    "cos": np.cos,
    "exp2": np.exp2,
    "exp": np.exp,
    "log2": np.log2,
    "log": np.log,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: x**-0.5,
    "reciprocal": np.reciprocal,
    "sigmoid": _sigmoid,
    "tanh": np.tanh,
    "erf": _erf,
    "atan": np.arctan,
    "gelu": lambda x: x * (1 + _erf(x / math.sqrt(2))) / 2,
    "silu": lambda x: x * _sigmoid(x),
    "softplus": lambda x: np.logaddexp(x, 0),
    "softsign": lambda x: x / (1 + np.abs(x)),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "selu": lambda x: 1.0507 * np.where(x > 0, x, 1.67326 * np.expm1(x)),
}
"""Each is compared where it is finite, so a logarithm only for positive inputs."""


class Fit(NamedTuple):
    name: str
    error: float  # the largest |table - function| / max(1, |function|), for inputs from -8 to 8
    parameters: tuple[float, ...] = ()  # such as the limits of a clip


@lru_cache(maxsize=4096)
def best_fit(table: LookupTable) -> Fit | None:
    """The function that a table computes, or None if it is close to none that is known."""
    if table.unknown:
        return None
    outputs = evaluate(table, SAMPLE_INPUTS).astype(np.float64)
    fixed, straight = fit_outputs(outputs), _straight_fit(table, outputs)
    return straight if straight and (fixed is None or 2 * straight.error < fixed.error) else fixed


def fit_outputs(outputs: Wide) -> Fit | None:
    """The one of FUNCTIONS that gives these outputs for SAMPLE_INPUTS."""
    wanted, defined = _wanted()
    worst = np.where(defined, _errors(outputs, wanted), 0).max(axis=1)
    best = int(worst.argmin())
    return Fit(list(FUNCTIONS)[best], float(worst[best])) if worst[best] <= _WORST_FIT else None


def _straight_fit(table: LookupTable, outputs: Wide) -> Fit | None:
    """Functions made of straight lines, with the parameters that the table itself suggests."""
    low, left, middle, right, high = evaluate(table, _TELLING_INPUTS).astype(np.float64).tolist()
    x, slope = SAMPLE_INPUTS.astype(np.float64), right - middle
    with np.errstate(invalid="ignore"):
        candidates = (
            ("maximum", (low,), np.maximum(x, low)),
            ("minimum", (high,), np.minimum(x, high)),
            ("clip", (low, high), np.minimum(np.maximum(x, low), high)),
            ("leaky_relu", (-left,), np.where(x < 0, -left * x, x)),
            ("sigmoid_hard", (slope, middle), np.clip(slope * x + middle, 0, 1)),
        )
    fits = (Fit(name, float(_errors(outputs, wanted).max()), numbers) for name, numbers, wanted in candidates)
    return next((fit for fit in fits if fit.error <= _WORST_STRAIGHT_FIT and low != high), None)


def _errors(outputs: Wide, wanted: Wide) -> Wide:
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.abs(outputs - wanted) / np.maximum(1, np.abs(wanted)), nan=np.inf)


@cache
def _wanted() -> tuple[Wide, np.ndarray]:
    with np.errstate(all="ignore"):
        wanted = np.array(
            [function(SAMPLE_INPUTS.astype(np.float64)) for function in FUNCTIONS.values()], np.float64
        )
    return wanted, np.isfinite(wanted)
