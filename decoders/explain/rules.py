"""Which operations together make a layer. Each rule looks at how a value was computed, never at tasks.

Values are offered in the order that they are computed, so a rule finds the smaller layers already named.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from decoders.explain.values import CONSTANT, NUMBER, Value
from decoders.explain.wiring import Along
from decoders.meaning.functions import fit_outputs

COMPARISONS = {
    "<": "less",
    "<=": "less_equal",
    "==": "equal",
    "!=": "not_equal",
    ">=": "greater_equal",
    ">": "greater",
}
_LARGEST_EPSILON = 1e-3


class LayerMatch(NamedTuple):
    op: str
    inputs: tuple[Value, ...]
    along: Along | None = None
    details: Hashable = None


def layer_ending_in(value: Value) -> LayerMatch | None:
    return next(filter(None, (rule(value) for rule in _RULES)), None)


def _near(number: float, wanted: float) -> bool:
    """As near as a constant that was rounded to fp16."""
    return math.isclose(number, wanted, rel_tol=2e-3)


def _either_order(value: Value, op: str) -> Iterator[tuple[Value, Value]]:
    if value.op == op:
        first, second = value.inputs
        yield from ((first, second), (second, first))


def _agree(*alongs: Along | None) -> bool:
    """An operand that an earlier task has broadcast says nothing."""
    known = [along for along in alongs if along]
    return all(one.agrees(other) for one in known for other in known)


def _less_its(value: Value, reduction: str) -> tuple[Value, Along | None] | None:
    """For `x - reduction(x)`: x, and what the reduction runs along."""
    match value:
        case Value("sub", (x, Value(op, (reduced,)) as folded)) if op == reduction and reduced is x:
            return (x, folded.along) if _agree(folded.along, value.along) else None
    return None


def _unary(value: Value) -> LayerMatch | None:
    match value:
        case Value("exp2", (Value("mul", (x, Value(op, _, factor))),)) if op == NUMBER:
            return LayerMatch("exp", (x,)) if _near(factor, math.log2(math.e)) else None
        case Value("mul", (Value("log2", (x,)), Value(op, _, factor))) if op == NUMBER:
            return LayerMatch("log", (x,)) if _near(factor, math.log(2)) else None
        case Value("mul", (Value("reduce_sum", (x,)) as total, Value(op, _, factor))) if op == NUMBER:
            is_mean = total.along and _near(factor * total.along.length, 1)
            return LayerMatch("reduce_mean", (x,), total.along) if is_mean else None
    return None


def _with_epsilon(value: Value) -> LayerMatch | None:
    """MIL's `inverse`, `rsqrt` and `log` add an epsilon of their own, in the task that has the table."""
    match value:
        case Value("inverse" | "rsqrt" | "log2", (Value("add", (x, Value(op, _, amount))) as total,)):
            is_its_own = op == NUMBER and amount <= _LARGEST_EPSILON and value.tasks <= total.tasks
            return LayerMatch(value.op, (x,)) if is_its_own and value.details is not None else None
    return None


def _one_function(value: Value) -> LayerMatch | None:
    """Older compilers make one function from several tables, none of which means much alone."""
    if value.curve and value.curve.steps > 1 and (fit := fit_outputs(value.curve.outputs)):
        return LayerMatch(fit.name, (value.curve.of.whole,)) if fit.name.isidentifier() else None
    return None


def _binary(value: Value) -> LayerMatch | None:
    for x, other in _either_order(value, "mul"):
        match other:
            case Value("inverse", (divisor,)):
                return LayerMatch("real_div", (x, divisor), value.along)
            case Value("sigmoid", (same,)) if same is x:
                return LayerMatch("silu", (x,))
    match value:
        case Value("exp2", (product,)):
            for exponent, other in _either_order(product, "mul"):
                if other.op == "log2":
                    return LayerMatch("pow", (*other.inputs, exponent))
        case Value(op, (Value("sub", (first, second)),)) if op in COMPARISONS.values():
            return LayerMatch(op, (first, second))
    return None


def _select(value: Value) -> LayerMatch | None:
    for one, other in _either_order(value, "add"):
        for chosen, is_set in _either_order(one, "mul"):
            for otherwise, is_clear in _either_order(other, "mul"):
                opposite = is_set.op == "not_equal" and is_clear.op in ("equal", "logical_not")
                if opposite and is_set.inputs == is_clear.inputs:
                    return LayerMatch("select", (*is_set.inputs, chosen, otherwise))
    return None


def _softmax(value: Value) -> LayerMatch | None:
    match value:
        case Value(
            "real_div", (Value("exp", (exponent,)) as powers, Value("reduce_sum", (summed,)) as total)
        ):
            if summed is powers and _agree(total.along, value.along):
                x, along = _less_its(exponent, "reduce_max") or (exponent, None)
                return LayerMatch("softmax", (x,), total.along) if _agree(along, total.along) else None
    return None


def _layer_norm(value: Value) -> LayerMatch | None:
    quotients = [(d, r.inputs[0]) for d, r in _either_order(value, "mul") if r.op == "rsqrt"]
    match value:
        case Value("real_div", (centred, Value("sqrt", (variance,)))):
            quotients.append((centred, variance))
    for centred, variance in quotients:
        match variance:
            case Value("add", (without_epsilon, Value(op))) if op in (NUMBER, CONSTANT):
                variance = without_epsilon
        if (found := _less_its(centred, "reduce_mean")) and _is_variance(variance, centred):
            x, along = found
            return (
                LayerMatch("layer_norm", (x,), along) if _agree(along, variance.along, value.along) else None
            )
    return None


def _is_variance(value: Value, centred: Value) -> bool:
    """The difference may be worked out a second time, and either way round."""
    match value:
        case Value("reduce_mean", (Value("square" | "mul", (Value("sub", pair) as difference, *others)),)):
            same = set(pair) == set(centred.inputs) and _agree(difference.along, value.along)
            return same and all(other is difference for other in others)
    return False


def _affine_layer_norm(value: Value) -> LayerMatch | None:
    """Its gamma and beta are constants. Tensors in their place are layers of their own."""
    for op, after in (("mul", (None,)), ("add", (None, "mul"))):
        for norm, constant in _either_order(value, op):
            if norm.op == "layer_norm" and norm.details in after and constant.op == CONSTANT:
                return LayerMatch("layer_norm", norm.inputs, norm.along, op)
    return None


def _padded_conv(value: Value) -> LayerMatch | None:
    match value:
        case Value("conv", (Value("pad", (x,)),)):
            return LayerMatch("conv", (x,), details=value.details)
    return None


_RULES: tuple[Callable[[Value], LayerMatch | None], ...] = (
    _unary,
    _with_epsilon,
    _one_function,
    _binary,
    _select,
    _softmax,
    _layer_norm,
    _affine_layer_norm,
    _padded_conv,
)
