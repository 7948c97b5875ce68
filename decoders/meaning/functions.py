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
_INPUTS = np.concatenate([np.arange(-8, 8.01, 1 / 16), np.linspace(-7.9, 7.9, 77)]).astype(np.float16)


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


@lru_cache(maxsize=4096)
def best_fit(table: LookupTable) -> Fit | None:
    """The function that a table computes, or None if it is close to none of FUNCTIONS."""
    if table.unknown:
        return None
    wanted, defined = _wanted()
    with np.errstate(invalid="ignore"):
        errors = np.abs(evaluate(table, _INPUTS) - wanted) / np.maximum(1, np.abs(wanted))
    worst = np.where(defined, errors, 0).max(axis=1)
    best = int(worst.argmin())
    return Fit(list(FUNCTIONS)[best], float(worst[best])) if worst[best] <= _WORST_FIT else None


@cache
def _wanted() -> tuple[Wide, np.ndarray]:
    with np.errstate(all="ignore"):
        wanted = np.array(
            [function(_INPUTS.astype(np.float64)) for function in FUNCTIONS.values()], np.float64
        )
    return wanted, np.isfinite(wanted)
