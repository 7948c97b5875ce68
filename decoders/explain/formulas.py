"""One formula for each task, over the names of tensors and of earlier tasks' results."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from enum import IntEnum
from itertools import count
from typing import NamedTuple, assert_never

from decoders.explain.views import AXES, DEPTH, Index, StridedView
from decoders.explain.wiring import Operand, Producer, Wiring
from decoders.meaning.description import Engine, Meaning
from decoders.meaning.functions import Fit, best_fit
from decoders.meaning.prose import axes_exchanged
from decoders.meaning.steps import (
    Apply,
    Combine,
    Compare,
    Convolution,
    Function,
    Lookup,
    Offset,
    Operator,
    Reduce,
    Scale,
    Step,
)
from decoders.meaning.streams import Place, Stream

_RELATIONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}
_MOST_LISTED = 4


@dataclass(frozen=True)
class Formula:
    task: int
    text: str  # such as `t3 = exp2(t2)  # a table, within 0.0007`
    shape: tuple[int, ...]  # of the result: N, C, H, W, with D before H where it is above 1
    doubts: tuple[str, ...]  # with any, the text may be wrong


class _Binding(IntEnum):
    """How tightly an expression holds together."""

    COMPARISON, SUM, PRODUCT, ATOM = range(4)


class _Text(NamedTuple):
    text: str
    binding: _Binding = _Binding.ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def _infix(left: _Text, sign: str, right: _Text, binding: _Binding) -> _Text:
    return _Text(f"{left.within(binding)} {sign} {right.within(binding + 1)}", binding)


def _call(name: str, *arguments: object) -> _Text:
    texts = (each.text if isinstance(each, _Text) else str(each) for each in arguments)
    return _Text(f"{name}({', '.join(texts)})")


def _number(value: float) -> _Text:
    return _Text(f"{value:.4g}")


def _negative(value: _Text) -> _Text:
    return _Text(f"-{value.within(_Binding.ATOM)}", _Binding.PRODUCT)


class Formulas:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring, self._program = wiring, wiring.program
        self._output_slots = {task: slot for slot, tasks in wiring.final_writers.items() for task in tasks}
        names = [tensor.name for tensor in self._program.tensors]
        prefixes = (letter * repeats for repeats in count(1) for letter in "tvr")
        self._prefix = next(p for p in prefixes if not any(re.fullmatch(rf"{p}\d+", name) for name in names))
        """What a task's number follows in the name of its result. GPT-2's tensors are t0, t1 and so on."""

    def of_task(self, task: int) -> Formula:
        meaning = self._wiring.meanings[task]
        table = self._wiring.table(task) if meaning.table else None
        fit = best_fit(table) if table else None
        text = f"{self._prefix}{task} = {self._expression(task, meaning, fit).text}"
        shape = _without_depth(self._reduced_dims(task, meaning) or meaning.result.dims)
        if (slot := self._output_slots.get(task)) is not None:
            text += f" → {self._program.slot_name(slot, 'output')}"
            tensor = self._wiring.output(slot)
            if tensor and math.prod(tensor.shape) == meaning.result.elements:
                shape = tensor.shape
            elif tensor:
                text += _place_in(StridedView.of_tensor(tensor), meaning.result)
        if fit:
            text += f"  # a table, within {fit.error:.2g}" if fit.error else "  # a table, exact"
        elif meaning.table:
            text += "  # it fits no known function" if table else "  # the capture holds no one table for it"
        return Formula(task, text, shape, tuple(map(str, meaning.doubts)))

    def _reduced_dims(self, task: int, meaning: Meaning) -> Index | None:
        """A reduction stores its result along whichever axes suit it. These are its operand's, reduced."""
        if meaning.result.transposed or not any(isinstance(step, Reduce) for step in meaning.steps):
            return None
        for origin, axes in self._wiring.folded(task).axes[:1]:
            if view := self._wiring.view(origin, Place.DRAM):
                dims = tuple(1 if name in axes else size for name, size in zip(AXES, view.dims, strict=True))
                return dims if math.prod(dims) == meaning.result.elements else None
        return None

    def _expression(self, task: int, meaning: Meaning, fit: Fit | None) -> _Text:
        operands = self._wiring.sources[task]
        if meaning.engine is Engine.UNKNOWN or not operands:
            return _call("unknown", *map(self._operand, operands))
        source, result = meaning.sources[0], meaning.result
        value = plain = self._operand(operands[0])
        if meaning.convolution:
            value = self._convolution(task, meaning.convolution, value)
        for step in meaning.steps:
            value = self._step(task, step, value, fit)
        alone = value == plain
        if alone and source.repeated:
            value = _call("broadcast", value, source.repeated)
        if result.transposed or (alone and axes_exchanged(source, result)):
            value = _call("transpose", value)
        if alone and result.interleave > 1:
            value = _call("interleave", value, result.interleave)
        return _call(result.dtype, value) if result.dtype != source.dtype else value

    def _operand(self, operand: Operand) -> _Text:
        value = self._joined(operand.origins)
        return _call("transpose", value) if operand.stream.transposed else value

    def _joined(self, origins: list[Producer]) -> _Text:
        names = [self._name(origin) for origin in origins]
        if len(names) > _MOST_LISTED:
            names[2:-1] = ["…"]
        return _Text(names[0]) if len(names) == 1 else _call("concat", *names)

    def _name(self, origin: Producer) -> str:
        if origin.writer is not None:
            return f"{self._prefix}{origin.writer}"
        if origin.slot is None:
            return "unwritten"
        return "constants" if origin.slot in self._program.sections else self._program.slot_name(origin.slot)

    def _convolution(self, task: int, c: Convolution, source: _Text) -> _Text:
        if stacked := self._wiring.stacked(task):
            first, step, second = stacked
            return _combination(self._operand(first), step, self._operand(second))
        window = f"{c.kernel[0]}x{c.kernel[1]}"
        if not c.weighted:
            if c.fold and c.kernel != (1, 1):
                return _call(c.fold, source, f"window {window}")
            return _call(c.fold, source, self._wiring.folded(task)) if c.fold and c.inputs > 1 else source
        origins = self._wiring.kernels[task] if c.weights_are_tensor else []
        weights = self._joined(origins) if origins else _Text(f"weights{task}")
        if origins and c.kernel == (1, 1):
            value = _infix(weights, "@", source, _Binding.PRODUCT)
        else:
            groups = c.groups * c.outputs if c.unicast else c.groups
            details = [
                *([f"stride {c.layer_stride[0]}x{c.layer_stride[1]}"] if c.layer_stride != (1, 1) else []),
                *([f"pad {c.padding[0]}x{c.padding[1]}"] if any(c.padding) else []),
                *([f"{groups} groups"] if groups > 1 else []),
            ]
            value = _call("conv", source, weights, window, *details)
        return _infix(value, "+", _Text(f"bias{task}"), _Binding.SUM) if c.bias else value

    def _step(self, task: int, step: Step, value: _Text, fit: Fit | None) -> _Text:
        match step:
            case Apply(Function.SQUARE):
                return _Text(f"{value.within(_Binding.ATOM)}^2", _Binding.PRODUCT)
            case Apply(function):
                return _call(function.lower(), value)
            case Scale(-1):
                return _negative(value)
            case Scale(factor):
                return _infix(value, "*", _number(factor), _Binding.PRODUCT)
            case Offset(amount):
                return _infix(value, "-" if amount < 0 else "+", _number(abs(amount)), _Binding.SUM)
            case Combine():
                return _combination(value, step, self._second_operand(task, step))
            case Reduce(fold):
                return _call(fold, value, self._wiring.folded(task))
            case Compare(relation):
                return _infix(value, _RELATIONS[relation], _number(0), _Binding.COMPARISON)
            case Lookup():
                return _looked_up(value, fit)
        assert_never(step)

    def _second_operand(self, task: int, step: Combine) -> _Text:
        operand = self._wiring.second_operand(task, step)
        if step.row is None:
            return self._operand(operand)
        name = self._joined(operand.origins)  # how its rows are stored is of no interest
        return _Text(f"{name.text}[{step.row}]") if operand is self._wiring.sources[task][1] else name


def _combination(first: _Text, step: Combine, second: _Text) -> _Text:
    if step.rectified:
        second = _call("relu", second)
    if step.operator is Operator.ADD:
        return _infix(first, "-" if step.negated else "+", second, _Binding.SUM)
    second = _negative(second) if step.negated else second
    if step.operator is Operator.MULTIPLY:
        return _infix(first, "*", second, _Binding.PRODUCT)
    return _call("maximum" if step.operator is Operator.MAX else "minimum", first, second)


def _looked_up(value: _Text, fit: Fit | None) -> _Text:
    if fit is None:
        return _call("table", value)
    if fit.name.startswith("x "):
        return _infix(value, fit.name.split()[1], _number(0), _Binding.COMPARISON)
    return _call(fit.name, value, *map(_number, fit.parameters))


def _without_depth(dims: Index) -> Index:
    return dims if dims[DEPTH] > 1 else dims[:DEPTH] + dims[DEPTH + 1 :]


def _place_in(tensor: StridedView, result: Stream) -> str:
    """Such as `[:, 224:256, :, :]`."""
    view = StridedView.of_stream(result)
    first, last = (
        tensor.index(view.address(index)) for index in ((0,) * 5, tuple(count - 1 for count in result.dims))
    )
    if first is None or last is None:
        return f"+{result.base:#x}"
    counts = [end + 1 - start for start, end in zip(first, last, strict=True)]
    if math.prod(counts) != result.elements:
        return f"+{result.base:#x}"
    spans = [
        ":" if count == whole else f"{start}:{start + count}"
        for start, count, whole in zip(first, counts, tensor.dims, strict=True)
    ]
    return f"[{', '.join(spans[:2] + spans[3:])}]"
