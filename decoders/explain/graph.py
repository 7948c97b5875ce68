"""Reads the tasks in turn into a graph of values, naming each layer as soon as its last operation is in."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import count
from typing import NamedTuple, assert_never

import numpy as np

from decoders.explain.rules import COMPARISONS, layer_ending_in
from decoders.explain.values import CONSTANT, INPUT, NUMBER, UNKNOWN, Curve, Value, leading_to, unite
from decoders.explain.wiring import Along, Operand, Producer, Wiring, only_moves
from decoders.meaning.functions import SAMPLE_INPUTS, best_fit
from decoders.meaning.steps import (
    Apply,
    Combine,
    Compare,
    Convolution,
    Fold,
    Function,
    Lookup,
    Offset,
    Operator,
    Reduce,
    Scale,
    Step,
)
from decoders.weights.curves import evaluate

_OPERATORS = {Operator.ADD: "add", Operator.MULTIPLY: "mul", Operator.MAX: "maximum", Operator.MIN: "minimum"}
_REDUCTIONS = {
    Fold.SUM: "reduce_sum",
    Fold.PRODUCT: "reduce_prod",
    Fold.MAX: "reduce_max",
    Fold.MIN: "reduce_min",
}
_FUNCTIONS = {Function.RELU: "relu", Function.RECIPROCAL: "inverse"}
_TABLES = {"reciprocal": "inverse", "fraction": UNKNOWN, "trunc": UNKNOWN} | {
    f"x {sign} 0": op for sign, op in COMPARISONS.items()
}
"""MIL's names, where they are not the function's."""
_ARITHMETIC: dict[str, np.ufunc] = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
_LONGEST_CURVE = 6


class Held(NamedTuple):
    """A value as some memory holds it."""

    value: Value
    movers: frozenset[int] = frozenset()  # the tasks that last copied it there
    turned: bool = False  # its channels and its width have been exchanged


class ValueGraph:
    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self.results: list[Held] = []
        """By task."""
        self.earlier_movers: dict[int, frozenset[int]] = {}
        """For each task that only moves data, those that moved it just before."""
        self.used: set[int] = set()
        """The tasks whose result another reads."""
        self._leaves: dict[tuple[str, Hashable], Value] = {}
        self._likenesses: dict[Hashable, int] = {}
        self._positions = count()
        self._task = 0

    def add_task(self) -> None:
        task = self._task = len(self.results)
        meaning, operands = self.wiring.meanings[task], self.wiring.sources[task]
        if meaning.doubts or not operands:
            inputs = [
                *map(self._read, operands),
                *(self._held(o) for o in self.wiring.kernels[task] if o.writer),
            ]
            self.results.append(Held(self._compute(UNKNOWN, inputs, details=meaning.operation).value))
            return
        if only_moves(meaning):
            held = self._read(operands[0])
            self.earlier_movers[task] = held.movers
            held = held._replace(movers=frozenset({task}))
        else:
            convolution, steps = meaning.convolution, meaning.steps
            held = self._convolve(convolution) if convolution else self._read(operands[0])
            match steps:
                case Scale(-1), Combine(Operator.ADD, False, False, None) as step, *rest:
                    along = self.wiring.broadcast(task, step)
                    held, steps = self._compute("sub", [self._read(operands[1]), held], along), tuple(rest)
            for each in steps:
                held = self._step(each, held)
            if task not in held.value.tasks:  # every step turned out to change nothing
                self.earlier_movers[task] = held.movers
                held = held._replace(movers=frozenset({task}))
        self.results.append(held._replace(turned=held.turned != meaning.result.transposed))

    def joined(self, parts: Sequence[Held]) -> Held:
        """Parts that are computed alike are one layer that was split. Any others are concatenated."""
        first, movers = parts[0], frozenset().union(*(part.movers for part in parts))
        if any(part.value.likeness != first.value.likeness for part in parts):
            concat = self._new(Value("concat", tuple(part.value for part in parts), tasks=set(movers)))
            return Held(concat, turned=first.turned)
        for part in parts[1:]:
            unite(first.value, part.value)
        return Held(first.value.whole, movers, first.turned)

    def _read(self, operand: Operand) -> Held:
        held = self.joined([self._held(origin) for origin in operand.origins])
        return held._replace(turned=held.turned != operand.stream.transposed)

    def _held(self, origin: Producer) -> Held:
        if origin.writer is not None:
            self.used.add(origin.writer)
            return self.results[origin.writer]
        return self._leaf(CONSTANT if origin.slot in self.wiring.program.sections else INPUT, origin.slot)

    def _leaf(self, op: str, details: Hashable, number: float = 0) -> Held:
        if (op, details) not in self._leaves:
            self._leaves[op, details] = self._new(Value(op, number=number, details=details))
        return Held(self._leaves[op, details])

    def _number(self, number: float) -> Held:
        return self._leaf(NUMBER, repr(number), number)

    def _new(self, value: Value) -> Value:
        key = (
            value.op,
            value.details,
            value.along and value.along.length,
            *(v.likeness for v in value.operands),
        )
        value.likeness = self._likenesses.setdefault(key, len(self._likenesses))
        value.position = next(self._positions)
        return value

    def _compute(
        self,
        op: str,
        inputs: Sequence[Held],
        along: Along | None = None,
        details: Hashable = None,
        curve: Curve | None = None,
    ) -> Held:
        operands = tuple(held.value for held in inputs)
        tasks = {self._task}.union(*(held.movers for held in inputs))
        value = Value(op, operands, tasks=tasks, details=details, along=along)
        value.curve = curve or _arithmetic_curve(value)
        while found := layer_ending_in(value):
            tasks = set().union(*(inner.tasks for inner in leading_to([value], found.inputs)))
            value = Value(found.op, found.inputs, tasks=tasks, details=found.details, along=found.along)
        # A reduced or constant operand may lie either way, so the first that is neither decides.
        leading = (held for held in inputs if held.value.op != CONSTANT and "reduce" not in held.value.op)
        return Held(self._new(value), turned=next(leading, inputs[0]).turned if inputs else False)

    def _convolve(self, c: Convolution) -> Held:
        task, wiring = self._task, self.wiring
        if stacked := wiring.stacked(task):
            first, step, second = stacked
            return self._combine(self._read(first), step, second)
        source = self._read(wiring.sources[task][0])
        if not c.weighted:
            folds = c.fold and c.inputs > 1
            return (
                self._compute(_REDUCTIONS[c.fold], [source], wiring.folded(task))
                if c.fold and folds
                else source
            )
        if c.weights_are_tensor and wiring.kernels[task]:
            kernel = self.joined([self._held(origin) for origin in wiring.kernels[task]])
            product = self._compute(
                "matmul" if c.kernel == (1, 1) else "conv", [source, kernel], details=c.inputs
            )
            return product._replace(turned=False)
        # A matrix product by constants is a 1x1 convolution between two transposes.
        is_dense = (c.kernel, c.stride, c.groups, c.unicast) == ((1, 1), (1, 1), 1, False)
        if is_dense and (source.turned or wiring.meanings[task].result.transposed):
            product = self._compute("matmul", [source], details=c.inputs)._replace(turned=True)
            return self._compute("add", [product, self._leaf(CONSTANT, "bias")]) if c.bias else product
        details = c.inputs, c.kernel, c.layer_stride, c.padding[1], c.bias
        return self._compute("pad" if self._only_pads(c) else "conv", [source], details=details)

    def _only_pads(self, c: Convolution) -> bool:
        """A depthwise kernel whose one weight is a 1 in its first place only puts zeros before its input."""
        if c.bias or not c.unicast or c.inputs > 1 or not any(c.padding) or c.stride != (1, 1):
            return False
        weights = self.wiring.small_weights(self._task)
        ends_at_input = c.padding == (c.kernel[0] - 1, c.kernel[1] - 1)
        if weights is None or not ends_at_input:
            return False
        return bool((weights[..., 0, 0] == 1).all()) and np.count_nonzero(weights) == len(weights)

    def _step(self, step: Step, held: Held) -> Held:
        match step:
            case Apply(function):
                return self._compute(_FUNCTIONS.get(function, str(function)), [held])
            case Scale(factor):
                return self._compute("mul", [held, self._number(factor)])
            case Offset(amount):
                return self._compute("sub" if amount < 0 else "add", [held, self._number(abs(amount))])
            case Combine():
                operand = self.wiring.second_operand(self._task, step)
                return self._combine(held, step, operand, self.wiring.broadcast(self._task, step))
            case Reduce(fold):
                return self._compute(_REDUCTIONS[fold], [held], self.wiring.folded(self._task))
            case Compare():
                return self._compute(UNKNOWN, [held])
            case Lookup():
                return self._look_up(held)
        assert_never(step)

    def _combine(self, first: Held, step: Combine, operand: Operand, along: Along | None = None) -> Held:
        second, op = self._read(operand), _OPERATORS[step.operator]
        row = None if step.row is None else self.wiring.constant_row(operand, step.row)
        if row is not None and (row == (1 if op == "mul" else 0)).all():
            return first._replace(movers=first.movers | second.movers)
        if step.rectified:
            second = self._compute("relu", [second])
        if step.negated and op != "add":
            second = self._compute("mul", [second, self._number(-1)])
        op = "sub" if step.negated and op == "add" else op
        return self._compute(op, [first, second], along)

    def _look_up(self, held: Held) -> Held:
        table = self.wiring.table(self._task)
        if table is None or table.unknown:
            return self._compute(UNKNOWN, [held], details=table)
        fit = best_fit(table)
        op = _TABLES.get(fit.name, fit.name) if fit else UNKNOWN
        if op == "equal" and self.wiring.meanings[self._task].sources[0].element_bytes == 1:
            op = "logical_not"
        curve = held.value.curve
        if curve is None and op == UNKNOWN:
            curve = Curve(held.value, SAMPLE_INPUTS.astype(np.float64), 0)
        if curve is not None:
            with np.errstate(all="ignore"):
                outputs = evaluate(table, curve.outputs.astype(np.float16)).astype(np.float64)
            curve = Curve(curve.of, outputs, curve.steps + 1) if curve.steps < _LONGEST_CURVE else None
        return self._compute(op, [held], details=table, curve=curve)


def _arithmetic_curve(value: Value) -> Curve | None:
    """If it comes only from numbers and from curves of one value, at least one of them a table's."""
    curves = [operand.curve for operand in value.operands if operand.curve]
    if value.op not in _ARITHMETIC or value.along or not curves:
        return None
    of, steps, operands = curves[0].of, 1 + sum(curve.steps for curve in curves), []
    for operand in value.operands:
        if operand.curve and operand.curve.of is of:
            operands.append(operand.curve.outputs)
        elif operand is of or operand.op == NUMBER:
            operands.append(SAMPLE_INPUTS.astype(np.float64) if operand is of else np.array(operand.number))
        else:
            return None
    with np.errstate(all="ignore"):
        return Curve(of, _ARITHMETIC[value.op](*operands), steps) if steps <= _LONGEST_CURVE else None
