"""A program as a graph of MIL's operations. Copies and transposes are no part of it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from decoders.explain.wiring import Along
from decoders.weights.numerics import Wide

INPUT, CONSTANT, NUMBER, UNKNOWN = "input", "constant", "number", "unknown"


class Curve(NamedTuple):
    """A value that is a function of one other, at `functions.SAMPLE_INPUTS`."""

    of: Value
    outputs: Wide
    steps: int


@dataclass(eq=False)
class Value:
    """The result of one operation. Rules match it as `Value(op, inputs, number)`."""

    __match_args__ = ("op", "inputs", "number")

    op: str
    operands: tuple[Value, ...] = ()
    number: float = 0  # of a NUMBER
    tasks: set[int] = field(default_factory=set)  # that compute it, or bring its operands to them
    details: Hashable = None  # whatever else two parts of one layer would have in common
    along: Along | None = None  # of a reduction, or of an operation that broadcasts
    curve: Curve | None = None
    likeness: int = 0  # the same for values that are computed alike from the same inputs
    position: int = 0  # operands come before the values that use them
    part_of: Value | None = None  # once it is known to be a part of that value's layer

    @property
    def whole(self) -> Value:
        value = self
        while value.part_of:
            value = value.part_of
        return value

    @property
    def inputs(self) -> tuple[Value, ...]:
        return tuple(operand.whole for operand in self.operands)


def unite(first: Value, second: Value) -> None:
    """Make two alike values, and all that lead to them, the parts of one."""
    pairs = [(first, second)]
    while pairs:
        kept, other = (value.whole for value in pairs.pop())
        if kept is not other:
            other.part_of = kept
            kept.tasks |= other.tasks
            pairs += zip(kept.operands, other.operands, strict=True)


def leading_to(results: Iterable[Value], stop_at: Iterable[Value] = ()) -> Iterator[Value]:
    """The results and all that they are computed from, each once."""
    seen, waiting = set(stop_at), [value.whole for value in results]
    while waiting:
        if (value := waiting.pop()) not in seen:
            seen.add(value)
            waiting += value.inputs
            yield value
