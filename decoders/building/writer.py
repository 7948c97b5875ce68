"""Turns a meaning into H13 field values: the inverse of `decoders.meaning.reading`.

It gives the fields that say what a task computes and where its data lies, and every field that it leaves out
is 0. `layout` chooses the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from decoders.errors import BuildError
from decoders.meaning.description import Meaning
from decoders.meaning.registers import (
    BROADCAST_AXES,
    CORE_FIELDS,
    DRAM_FORMATS,
    ELEMENT_BYTES,
    FP16_BINARY_POINT,
    OPERATORS,
    PLANAR_FOLDS,
    REDUCED_FUNCTIONS,
    SQUARE_OF_SUM,
    STREAM_FIELDS,
    UNIT_KERNEL_FOLDS,
    WEIGHT_TYPES,
    Activation,
    Addressing,
    MacOp,
    SecondSource,
    StreamType,
    TaskType,
    builtin_field,
)
from decoders.meaning.steps import (
    Apply,
    Combine,
    Convolution,
    Fold,
    Function,
    Lookup,
    Offset,
    Reduce,
    Scale,
    Step,
)
from decoders.meaning.streams import RESULT, SECOND_SOURCE, SOURCE, Place, Stream
from decoders.weights.packing import Packing, WeightType

Values = dict[str, int]
"""Raw numbers by the full names of their fields."""

_Step = TypeVar("_Step", bound=Step)
_Named = TypeVar("_Named")


def field_values(meaning: Meaning) -> Values:
    """Raises BuildError for a meaning that no H13 task has."""
    steps, c = _Steps(meaning.steps), meaning.convolution
    values = _sizes(meaning) | (_neural(meaning, c, steps) if c else _planar(meaning, steps))
    if steps.left:
        raise BuildError(f"no task can do {steps.left[0]} after the steps before it")
    for stream in meaning.streams:
        values |= stream_values(stream, meaning.domain[0])
    return values | _transfers(meaning) | _kernels(meaning)


def each(register: str, **values: int) -> Values:
    return {f"{register}.{name}": value for name, value in values.items()}


def addressing(fields: Addressing, stream: Stream) -> Values:
    """A stream's base and strides, in the units of these fields."""
    sizes = zip(fields, (stream.base, *stream.dim_strides[:4]), strict=True)
    return {name: _in_units(name, size) for name, size in sizes}


def _in_units(name: str, size: int) -> int:
    unit = builtin_field(name).unit or 1
    if size % unit:
        raise BuildError(f"{name} counts in {unit} bytes, and cannot be {size}")
    return size // unit


def _code(codes: Mapping[int, _Named], meaning: _Named) -> int:
    for code, named in codes.items():
        if named == meaning:
            return int(code)
    raise BuildError(f"this engine has no code for {meaning}")


def _half(number: float) -> int:
    with np.errstate(over="ignore"):
        half = np.float16(number)
    if np.isinf(half) and np.isfinite(number):
        raise BuildError(f"fp16 cannot hold {number:g}")
    return int(half.view(np.uint16))


class _Steps:
    """Hands out a task's steps to the stages of an engine, which ask in the order that they work."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.left = list(steps)

    def take(self, kind: type[_Step]) -> _Step | None:
        first = self.left[0] if self.left else None
        if not isinstance(first, kind):
            return None
        del self.left[0]
        return first

    def applies(self, function: Function) -> bool:
        return self.left[:1] == [Apply(function)] and bool(self.take(Apply))

    def factor(self) -> float:
        return step.factor if (step := self.take(Scale)) else 1.0

    def amount(self) -> float:
        return step.amount if (step := self.take(Offset)) else 0.0


def _sizes(meaning: Meaning) -> Values:
    groups, channels, depth, height, width = meaning.domain
    c = meaning.convolution
    outputs, rows, columns = (c.outputs, *c.size) if c else (channels, height, width)
    (kh, kw), (sy, sx), (py, px) = (c.kernel, c.stride, c.padding) if c else ((1, 1), (1, 1), (0, 0))
    return {
        "Common.GroupConvCfg.NumGroups": groups,
        "Common.Cin.Cin": channels,
        "Common.Cout.Cout": outputs,
        "Common.InDepth.Din": depth,
        "Common.OutDepth.Dout": depth,
        **each("Common.InDim", Hin=height, Win=width),
        **each("Common.OutDim", Hout=rows, Wout=columns),
        **each("Common.ConvCfg", Kh=kh, Kw=kw, Sy=sy, Sx=sx, Py=py, Px=px, Oy=1, Ox=c.phases if c else 1),
    }


def _planar(meaning: Meaning, steps: _Steps) -> Values:
    scaled_first = len(meaning.sources) == 2 or len(steps.left) > 1
    pre = steps.factor() if scaled_first else 1.0
    second = steps.take(Combine)
    shifts = bool(second and second.row is not None and steps.take(Combine))
    squares = steps.applies(Function.SQUARE)
    values = each("PE.BiasScale", Bias=_half(steps.amount()), Scale=_half(steps.factor()))
    values |= each("PE.Cfg", Cond=steps.applies(Function.ABS), ReluEn=steps.applies(Function.RELU))
    reduction = steps.take(Reduce)
    if second:
        kind = (
            TaskType.BINARY_REDUCTION
            if reduction
            else TaskType.SHIFT_AND_SCALE
            if shifts
            else TaskType.BINARY
        )
        values["PE.Cfg.SecSrc"] = SecondSource.MINUS if second.negated else SecondSource.PLUS
        values["PE.Cfg.OpMode"] = _code(OPERATORS, second.operator)
        values["L2.L2Cfg.Src2ReLU"] = second.rectified
    else:
        kind = TaskType.REDUCTION if reduction else TaskType.UNARY
    if squares:
        values["PE.Cfg.OpMode"] = SQUARE_OF_SUM
    final = 1.0
    if reduction:
        final = steps.factor()
        values["PE.Cfg.PoolMode"] = _code(PLANAR_FOLDS, reduction.fold)
        values["PE.PreScale.Epsilon"] = _half(steps.amount())
        if last := steps.take(Apply):
            values["PE.Cfg.NLMode"] = _code(REDUCED_FUNCTIONS, last.function)
    negates = pre == -1 and (shifts or reduction is not None)  # these task types have no scale for source 1
    for stream in meaning.streams:
        fields = STREAM_FIELDS[stream.role]
        values[fields.transposed] = stream.transposed
        if stream.repeated:
            values[fields.broadcast] = sum(1 << BROADCAST_AXES.index(axis) for axis in stream.repeated)
    return values | {
        "Common.Cfg.TaskType": kind,
        "PE.Cfg.FirstSrc": negates,
        "PE.PreScale.SrcScale": _half(1 if negates else pre),
        "PE.FinalScale.FinalScale": int(np.float32(final).view(np.uint32)),
    }


def _neural(meaning: Meaning, c: Convolution, steps: _Steps) -> Values:
    if meaning.sources[0].transposed or meaning.sources[0].repeated:
        raise BuildError("the neural cores cannot transpose or repeat their source")
    added = steps.amount() if c.fold is Fold.SUM and not c.weighted else 0.0
    values = {"NE.AccBias.AccBias": _half(added), "NE.PostScale.PostScale": _half(steps.factor())}
    activation = Activation.RELU if steps.applies(Function.RELU) else Activation.NONE
    if not activation and steps.take(Lookup):
        activation = Activation.TABLE
    values |= each(
        "NE.MACCfg",
        OpMode=MacOp.CONVOLUTION if c.weighted else _code(UNIT_KERNEL_FOLDS, c.fold),
        KernelMode=not c.weighted,
        BiasMode=c.bias,
        NonlinearMode=activation,
        Unknown20=1,
    )
    if c.weighted and meaning.packing:
        values |= _weight_format(meaning.packing) | {"NE.KernelCfg.RuntimeKernel": c.weights_are_tensor}
    elif c.fold is not None:
        values["NE.MACCfg.BinaryPoint"] = FP16_BINARY_POINT
    if c.unicast:
        values |= each(
            "Common.GroupConvCfg", UnicastEn=1, UnicastCin=c.inputs, ElemMultMode=c.fold is Fold.PRODUCT
        )
    return values | {
        "Common.ConvCfg.OCGSize": c.lanes.bit_length() - 1,
        "Common.Cfg.ActiveNE": c.cores.bit_length() - 1,
        "Header.ENE": c.cores.bit_length(),
        "Common.Cfg.OutTrans": meaning.result.transposed,
    }


def _weight_format(packing: Packing) -> Values:
    values = {
        "NE.KernelCfg.KernelFmt": _code(WEIGHT_TYPES, packing.weight_type),
        "NE.MACCfg.BinaryPoint": FP16_BINARY_POINT if packing.weight_type is WeightType.FP16 else 0,
    }
    if sparse := packing.sparse:
        values |= {"NE.KernelCfg.SparseFmt": 1, "KernelDMASrc.MasterConfig.KernelSparseFmt": 1}
        values["Common.Cfg.SmallSourceMode"] = sparse.least_slots == 4
        if sparse.palette:
            values |= each("NE.KernelCfg", PalettizedEn=1, PalettizedBits=1, SparseBinary=1)
    return values


def _in_groups(stream: Stream, groups: int) -> Stream:
    """The streams of a grouped convolution may be given as the channels of one group."""
    (given, channels, height, width), (_, plane, row, element) = stream.shape, stream.strides
    if given == groups:
        return stream
    channels //= groups
    return replace(
        stream,
        shape=(groups, channels, height, width),
        strides=(channels * plane, plane, row, element),
        kept=stream.kept and _in_groups(stream.kept, groups),
    )


def stream_values(stream: Stream, groups: int) -> Values:
    """Where a stream of a task with so many groups lies, and in what format."""
    stream, fields = _in_groups(stream, groups), STREAM_FIELDS[stream.role]
    values = {fields.element_format: _code(ELEMENT_BYTES, stream.element_bytes)}
    if resident := stream if stream.place is Place.L2 else stream.kept:
        values |= addressing(fields.l2, resident)
    if stream.place is not Place.DRAM:
        return values
    values |= addressing(fields.dram, stream) | {fields.slot: stream.slot or 0, fields.slot_enable: 1}
    formats = DRAM_FORMATS[stream.element_bytes]
    if stream.role == SECOND_SOURCE:
        return values | each(fields.dram_format, Truncate=formats["Truncate"], MemFmt=formats["MemFmt"])
    values |= each(fields.dram_format, **formats, Interleave=stream.interleave)
    return values | each(fields.l2_config, DMAFmt=stream.element_bytes - 1, DMAInterleave=stream.interleave)


def _stream_type(stream: Stream) -> StreamType:
    if stream.place is Place.DRAM:
        return StreamType.DRAM_AND_KEPT if stream.kept else StreamType.DRAM
    return StreamType.CHAINED if stream.place is Place.CHAINED else StreamType.RESIDENT


def _transfers(meaning: Meaning) -> Values:
    in_dram = {stream.role for stream in meaning.streams if stream.place is Place.DRAM}
    return {
        "L2.SourceCfg.SourceType": _stream_type(meaning.sources[0]),
        "L2.SourceCfg.Source2DMA": SECOND_SOURCE in in_dram,
        "L2.ResultCfg.ResultType": _stream_type(meaning.result),
        "TileDMASrc.DMAConfig.En": SOURCE in in_dram or SECOND_SOURCE in in_dram,
        "TileDMADst.DMAConfig.En": RESULT in in_dram,
    }


def _kernels(meaning: Meaning) -> Values:
    values = Values()
    for core, slot, base, size in meaning.kernels:
        fields = CORE_FIELDS[core]
        values |= {fields.enable: 1, fields.base: _in_units(fields.base, base)}
        values |= {fields.size: _in_units(fields.size, size), "KernelDMASrc.MasterConfig.MasterEnable": 1}
        values |= each("Header", KBase0=slot or 0, KBE0=1)
    return values
