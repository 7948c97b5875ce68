"""A meaning in a few words, as the task table and `show` give it."""

from collections.abc import Iterator, Sequence
from typing import assert_never

from decoders.meaning.description import Engine, Meaning, Remark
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

_RELATIONS = {
    "lt": "less than",
    "le": "less than or equal to",
    "eq": "equal to",
    "ne": "not equal to",
    "ge": "greater than or equal to",
    "gt": "greater than",
}


def describe(meaning: Meaning, doubts: Sequence[Remark], table_function: str = "") -> str:
    """`table_function` is the name of what its lookup table computes, where that is known."""
    if meaning.engine is Engine.UNKNOWN:
        return f"unknown {doubts[0].text}"
    words = [*_convolution_words(meaning.convolution)] if meaning.convolution else []
    words += _step_words(meaning.steps, table_function)
    words += _movement_words(meaning, alone=not words)
    text = ", ".join(words) or "copy"
    if doubts:
        more = f" and {len(doubts) - 1} more" if len(doubts) > 1 else ""
        return f"{text} (in doubt: {doubts[0].field}{more})"
    return text


def _convolution_words(c: Convolution) -> Iterator[str]:
    if not c.weighted:
        if c.fold and c.kernel != (1, 1):
            yield f"unit kernel {c.kernel[0]}x{c.kernel[1]}"
        elif c.fold and c.inputs > 1:
            yield f"{c.fold} of {c.inputs} channels"
        return
    channels = c.inputs * c.outputs if c.unicast else c.inputs
    if c.weights_are_tensor and c.kernel == (1, 1):
        text = "matmul"
    else:
        name = "depthwise conv" if c.unicast and c.inputs == 1 and c.outputs > 1 else "conv"
        text = f"{name} {c.kernel[0]}x{c.kernel[1]}"
    text += f", {c.groups * channels}→{c.groups * c.outputs}"
    if c.groups > 1:
        text += f" in {c.groups} groups"
    if c.layer_stride != (1, 1):
        text += f", stride {c.layer_stride[0]}x{c.layer_stride[1]}"
    yield f"{text} + bias" if c.bias else text


def _step_words(steps: tuple[Step, ...], table_function: str) -> list[str]:
    """A few pairs of steps have one name."""
    match steps:
        case Scale(-1), Combine(Operator.ADD, False, False, None), *rest:
            return ["subtract", *_step_words(tuple(rest), table_function)]
        case Scale(factor), Combine() as combine, *rest:
            first = [_step_text(combine, ""), f"source scaled by {factor:.4g}"]
            return [*first, *_step_words(tuple(rest), table_function)]
        case Combine(Operator.ADD, False, False, None), Apply(Function.SQUARE), *rest:
            return ["square of sum", *_step_words(tuple(rest), table_function)]
        case Combine(Operator.ADD, negated, _, 0), Combine(Operator.MULTIPLY), *rest:
            name = f"{'subtract' if negated else 'add'} and multiply by channel"
            return [name, *_step_words(tuple(rest), table_function)]
        case step, *rest:
            return [_step_text(step, table_function), *_step_words(tuple(rest), table_function)]
    return []


def _step_text(step: Step, table_function: str) -> str:
    match step:
        case Apply(function):
            return str(function)
        case Scale(factor):
            return f"scale by {factor:.4g}"
        case Offset(amount):
            return f"add {amount:.4g}"
        case Combine(operator, negated, rectified):
            text = "subtract" if negated and operator is Operator.ADD else str(operator)
            if negated and operator is not Operator.ADD:
                text += " with source 2 negated"
            return f"{text}, ReLU on source 2 first" if rectified else text
        case Reduce(fold):
            return f"reduce ({fold})"
        case Compare(relation):
            return f"{_RELATIONS[relation]} 0 ({relation})"
        case Lookup():
            return f"lookup table ({table_function})" if table_function else "lookup table"
    assert_never(step)


def _movement_words(meaning: Meaning, *, alone: bool) -> Iterator[str]:
    """How the data is rearranged. Some of that is worth saying only of a task that does nothing else."""
    source, result = meaning.sources[0], meaning.result
    if source.transposed != result.transposed or (alone and axes_exchanged(source, result)):
        yield "transpose"
    if source.element_bytes != result.element_bytes:
        yield f"to {result.dtype}"
    if alone and source.repeated:
        yield "broadcast"
    if alone and source.interleave != result.interleave:
        yield f"interleave by {result.interleave}" if result.interleave > 1 else "deinterleave"


def axes_exchanged(source: Stream, result: Stream) -> bool:
    """Whether strides alone put two axes in another order. L2 has an order of its own, so DRAM decides."""

    def order(stream: Stream) -> list[int]:
        axes = (axis for axis in range(4) if source.dims[axis] > 1)
        return sorted(axes, key=stream.dim_strides.__getitem__)

    in_dram = source.place is result.place is Place.DRAM
    return in_dram and not source.transposed and source.dims == result.dims and order(source) != order(result)
