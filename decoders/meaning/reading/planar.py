"""A task of the planar engine: (op(pre * a, ±b) + bias) * scale, and in a reduction f(fold * final + eps)."""

import math

from decoders.fields.values import meaning_of
from decoders.meaning import harmless
from decoders.meaning.description import Engine, Meaning
from decoders.meaning.reading.bits import TaskBits
from decoders.meaning.reading.reader import Feature, TaskReader
from decoders.meaning.registers import (
    OPERATORS,
    OUTPUT_SIZES,
    PLANAR_FOLDS,
    REDUCED_FUNCTIONS,
    SQUARE_OF_SUM,
    STREAM_FIELDS,
    SecondSource,
    TaskType,
)
from decoders.meaning.steps import Apply, Combine, Compare, Function, Offset, Operator, Reduce, Scale, Step
from decoders.meaning.streams import RESULT, SECOND_SOURCE, SOURCE, Dims, Stream, format_shape

_TWO_SOURCES = (TaskType.BINARY, TaskType.SHIFT_AND_SCALE, TaskType.BINARY_REDUCTION)
_REDUCING = (TaskType.REDUCTION, TaskType.BINARY_REDUCTION)
_NO_WINDOW = {
    f"Common.ConvCfg.{name}": value
    for name, value in {"Kw": 1, "Kh": 1, "Sx": 1, "Sy": 1, "Ox": 1, "Oy": 1, "Px": 0, "Py": 0}.items()
}
_OPERATION, _CONDITION, _RELU = "PE.Cfg.OpMode", "PE.Cfg.Cond", "PE.Cfg.ReluEn"
_PRE, _BIAS, _SCALE = "PE.PreScale.SrcScale", "PE.BiasScale.Bias", "PE.BiasScale.Scale"
_FINAL_SCALE = "PE.FinalScale.FinalScale"


def read_planar(reader: TaskReader, kind: int, domain: Dims, output: Dims) -> Meaning:
    bits = reader.bits
    reader.excuses += [harmless.NEURAL_IDLE, harmless.NO_CORES, harmless.NOT_SPARSE, harmless.NO_PADDING]
    for name, value in _NO_WINDOW.items():
        bits.expect(name, value, "a window in the planar engine")
    if output != domain:
        name = next(name for name, a, b in zip(OUTPUT_SIZES, domain, output, strict=True) if a != b)
        bits.doubt(name, f"differing sizes, {format_shape(domain)} and {format_shape(output)}")
    sources = [_source(reader, SOURCE, domain)]
    if kind == TaskType.SHIFT_AND_SCALE:
        sources.append(_source(reader, SECOND_SOURCE, (*domain[:2], 1, 2, 1)))
        if "H" in sources[1].repeated:
            bits.doubt(STREAM_FIELDS[SECOND_SOURCE].broadcast, "one row as both the shift and the scale")
    elif kind in _TWO_SOURCES:
        sources.append(_source(reader, SECOND_SOURCE, domain))
    steps = _element_steps(reader, kind)
    if kind in _REDUCING:
        reader.uses(Feature.REDUCTION, "Common.Cfg.TaskType")
        steps += _reduction_steps(bits)
        output = (*output[:2], 1, 1, 1)
    elif bits.number(_FINAL_SCALE) != 1:
        bits.doubt(_FINAL_SCALE, "a final scale outside a reduction")
    result = reader.stream(RESULT, output, transposed=bool(bits[STREAM_FIELDS[RESULT].transposed]))
    return Meaning(
        Engine.PLANAR,
        "",
        tuple(sources),
        result,
        steps=tuple(steps),
        domain=domain,
        ties_away=reader.planar_ties_away,
    )


def _source(reader: TaskReader, role: str, dims: Dims) -> Stream:
    bits, fields = reader.bits, STREAM_FIELDS[role]
    return reader.stream(
        role, dims, transposed=bool(bits[fields.transposed]), broadcast=bits[fields.broadcast]
    )


def _element_steps(reader: TaskReader, kind: int) -> list[Step]:
    bits = reader.bits
    pre, bias, scale = map(bits.number, (_PRE, _BIAS, _SCALE))
    constants = [
        name for name, plain in ((_PRE, pre == 1), (_BIAS, bias == 0), (_SCALE, scale == 1)) if not plain
    ]
    for name in constants[:1]:
        reader.uses(Feature.PLANAR_CONSTANTS, name)
        if kind not in (TaskType.UNARY, TaskType.BINARY):
            bits.doubt(name, f"a bias or a scale in a task of type {kind}")
    steps = [*scaling(-pre if bits["PE.Cfg.FirstSrc"] else pre), *_operation(reader, kind), *offsetting(bias)]
    steps += scaling(scale)
    if bits[_CONDITION]:
        steps += _condition(bits, alone=not steps and kind == TaskType.UNARY)
    if bits[_RELU]:
        reader.uses(Feature.PLANAR_RELU, _RELU)
        if bias != 0 or scale < 0 or kind in _REDUCING:
            bits.doubt(
                _RELU, "a ReLU together with a bias, a negative scale or a reduction, whose order is unknown"
            )
        steps.append(Apply(Function.RELU))
    return steps


def _operation(reader: TaskReader, kind: int) -> list[Step]:
    bits = reader.bits
    code = bits[_OPERATION]
    squared: list[Step] = [Apply(Function.SQUARE)] if code == SQUARE_OF_SUM else []
    if kind not in _TWO_SOURCES:
        if code and not squared:
            bits.doubt(_OPERATION, f"operation {code} with one operand")
        return squared
    selector, rectified = bits["PE.Cfg.SecSrc"], bool(bits["L2.L2Cfg.Src2ReLU"])
    if selector not in (SecondSource.PLUS, SecondSource.MINUS):
        bits.doubt("PE.Cfg.SecSrc", f"selector {selector} with two operands")
    if rectified:
        reader.uses(Feature.PLANAR_RELU, "L2.L2Cfg.Src2ReLU")
    negated = selector == SecondSource.MINUS
    if kind == TaskType.SHIFT_AND_SCALE:
        if code or rectified:
            bits.doubt(_OPERATION if code else "L2.L2Cfg.Src2ReLU", "another step in a shift and scale")
        return [Combine(Operator.ADD, negated, row=0), Combine(Operator.MULTIPLY, row=1)]
    if code not in OPERATORS and not squared:
        bits.doubt(_OPERATION, f"operation {code}")
        return []
    return [Combine(OPERATORS.get(code, Operator.ADD), negated, rectified), *squared]


def _condition(bits: TaskBits, *, alone: bool) -> list[Step]:
    """H13 has one bit, for abs. Later chips have a code for it among comparisons, which H15 changed."""
    field, code = bits.field(_CONDITION), bits[_CONDITION]
    assert field
    name = meaning_of(field, code) if field.values else "abs"
    if name == "abs":
        if not alone:
            bits.doubt(_CONDITION, "an absolute value together with another step")
        return [Apply(Function.ABS)]
    bits.doubt(_CONDITION, f"condition {code}" if name == "unknown" else "a comparison")
    return [] if name == "unknown" else [Compare(name)]


def _reduction_steps(bits: TaskBits) -> list[Step]:
    fold, function = bits["PE.Cfg.PoolMode"], bits["PE.Cfg.NLMode"]
    steps: list[Step] = [Reduce(PLANAR_FOLDS[fold])] if fold in PLANAR_FOLDS else []
    if not steps:
        bits.doubt("PE.Cfg.PoolMode", f"fold {fold}")
    steps += [*scaling(bits.number(_FINAL_SCALE)), *offsetting(bits.number("PE.PreScale.Epsilon"))]
    if function in REDUCED_FUNCTIONS:
        steps.append(Apply(REDUCED_FUNCTIONS[function]))
    elif function:
        bits.doubt("PE.Cfg.NLMode", f"function {function}")
    return steps


def scaling(factor: float) -> list[Step]:
    return [] if factor == 1 else [Scale(factor)]


def offsetting(amount: float) -> list[Step]:
    """Adding -0 is kept as a step, so that each of the field's bits shows in the meaning."""
    return [Offset(amount)] if amount or math.copysign(1, amount) < 0 else []
