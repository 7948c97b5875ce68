"""The values that a filter computes with. What depends only on the site is computed once a site."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from captures.trace.columns import Flags
from captures.trace.events import Trace
from decoders.fields.field import Field, Register

Values = Any  # an array, or one number for all
Known = Any  # a mask of the values that exist, or True

OPERATORS: dict[str, Callable[[Values, Values], Values]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "+": operator.add,
    "-": operator.sub,
    "%": operator.mod,
}


@dataclass(frozen=True, eq=False)
class Term:
    """`values` and `known` hold a constant or one entry a site; or else `read` gives them by event."""

    values: Values = None
    known: Known = True
    read: Callable[[slice], tuple[Values, Known]] | None = None
    fractional: bool = False
    fields: tuple[Field, ...] = ()  # where the values are those of fields

    def at(self, trace: Trace, part: slice) -> tuple[Values, Known]:
        if self.read:
            return self.read(part)
        site = trace.columns.site[part]
        values, known = (x.take(site, mode="clip") if np.ndim(x) else x for x in (self.values, self.known))
        return values, known


def combine(
    trace: Trace, function: Callable[..., tuple[Values, Known]], *terms: Term, fractional: bool = False
) -> Term:
    """`function` is given each term's (values, known)."""
    if any(term.read for term in terms):
        return Term(
            read=lambda part: function(*(term.at(trace, part) for term in terms)), fractional=fractional
        )
    return Term(*function(*((term.values, term.known) for term in terms)), fractional=fractional)


def register_sites(trace: Trace, registers: Sequence[Register]) -> Flags:
    chosen = np.zeros(len(trace.places), np.bool_)
    chosen[[at for register in registers if (at := trace.places.find(register.key)) is not None]] = True
    return chosen[trace.places.of_site]


def both(left: Known, right: Known) -> Known:
    return right if left is True else left if right is True else left & right


def compared(symbol: str, left: Values, right: Values) -> Values:
    """NumPy compares any integers with each other, but not booleans with large ones."""
    return OPERATORS[symbol](_without_booleans(left), _without_booleans(right))


def _without_booleans(side: Values) -> Values:
    is_boolean = isinstance(side, np.ndarray | np.generic) and side.dtype == np.bool_
    return side.astype(np.uint8) if is_boolean else side


def arithmetic(symbol: str, left: Values, right: Values) -> Values:
    """In 64 bits that wrap, signed if either side is."""
    operands = [np.asarray(side) for side in (left, right)]
    if any(side.dtype.kind == "f" for side in operands):
        dtype: type = np.float64
    elif any(side.dtype.kind == "i" and (side.ndim or side < 0) for side in operands):
        dtype = np.int64
    elif symbol in ("&", "|", "^", ">>") and all(_fits_32_bits(side) for side in operands):
        dtype = np.uint32
    elif symbol == "-" and all(_fits_32_bits(side) for side in operands):
        dtype = np.int64
    else:
        dtype = np.uint64
    with np.errstate(all="ignore"):
        result = OPERATORS[symbol](*(side.astype(dtype, copy=False) for side in operands))
    return result if np.ndim(result) else result.item()


def _fits_32_bits(side: Any) -> bool:
    return bool(side.itemsize <= 4 if side.ndim else side < 1 << 32)
