"""What the model does not cover: settings whose effect nobody has recorded. It refuses them."""

import math
from collections.abc import Iterator

from decoders import limits
from decoders.meaning.settings import Settings, builtin_field, builtin_register
from decoders.meaning.streams import Place, format_shape
from decoders.meaning.task import (
    BROADCAST_REGISTER,
    CORE_COUNT,
    FORMAT_FIELDS,
    FP16,
    INPUT_MODE_BITS,
    TRANSPOSED_OUTPUT,
    Activation,
    Convolution,
    Engine,
    MacOp,
    Meaning,
    SecondSource,
    TaskType,
    is_plain_fp16,
)
from decoders.weights.layout import FP16_BINARY_POINT, WEIGHT_BYTES, stream_bytes, unknown_packing
from workbench.replay.hangs import Fault
from workbench.replay.model.engines import PLANAR_OPERATIONS

_SIZES = ("Win", "Hin", "Cin.Cin", "Cout.Cout", "Wout", "Hout")


def gaps(s: Settings, meaning: Meaning) -> Iterator[Fault]:
    """Each setting of a task that is not modelled, with what it asks for. Take the first only."""
    if meaning.engine is Engine.UNKNOWN or s["TaskType"] == TaskType.REDUCTION:
        yield _field("TaskType", "a reduction" if meaning.engine is Engine.PLANAR else meaning.operation)
    yield from _general(s, meaning)
    yield from _memory(s, meaning)
    yield from _neural(s, meaning, meaning.convolution) if meaning.convolution else _planar(s, meaning)


def _field(name: str, what: str) -> Fault:
    return builtin_field(name).full_name, what


def _other_bits(s: Settings, register: str, modelled: tuple[str, ...]) -> Iterator[Fault]:
    if others := s.word(register, without=modelled):
        bit = (others & -others).bit_length() - 1
        field = builtin_register(register).field_at(bit)
        yield (field.full_name, "this setting") if field else (register, f"bit {bit}, which has no name")


def _general(s: Settings, meaning: Meaning) -> Iterator[Fault]:
    for name, what in (("TDE", "weights that an earlier task writes"), ("TDSkip", "skipping a task")):
        if s[name]:
            yield _field(name, what)
    yield from (_field(name, "a size of 0") for name in _SIZES if not s[name])
    yield from (_field(name, "a depth above 1") for name in ("Din", "Dout") if s[name] > 1)
    if s.task.value(TRANSPOSED_OUTPUT):
        yield "Common.Cfg", f"a transposed output ({TRANSPOSED_OUTPUT.name})"
    if s.task.value(INPUT_MODE_BITS):
        yield "L2.L2Cfg", f"an input ReLU or a padding mode ({INPUT_MODE_BITS.name})"


def _memory(s: Settings, meaning: Meaning) -> Iterator[Fault]:
    for stream in meaning.streams:
        element_format, format_word = FORMAT_FIELDS[stream.role]
        if s[element_format] != FP16:
            yield element_format, "a format other than fp16"
        if stream.place is Place.UNKNOWN:
            yield _field("ResultType" if stream is meaning.result else "SourceType", f"{stream.role} type 1")
        if stream.place is Place.DRAM and not is_plain_fp16(s, stream.role):
            yield format_word, "a layout other than planar fp16"
        yield from _too_large("Common.OutDim" if stream is meaning.result else "Common.InDim", stream.shape)
    if meaning.sources[0].place is not Place.DRAM and s["TileDMASrc.DMAConfig.En"]:
        yield _field("SourceType", "a source in L2 whose DMA is on")


def _too_large(register: str, shape: tuple[int, int, int, int]) -> Iterator[Fault]:
    if math.prod(shape) * WEIGHT_BYTES > limits.MAX_TENSOR_BYTES:
        yield register, f"a {format_shape(shape)} tensor, over the limit of {limits.MAX_TENSOR_BYTES:,} bytes"


def _planar(s: Settings, meaning: Meaning) -> Iterator[Fault]:
    yield from _other_bits(s, "PE.Cfg", ("OpMode", "Cond", "SecSrc"))
    operation, second, binary = s["PE.Cfg.OpMode"], s["SecSrc"], s["TaskType"] == TaskType.BINARY
    pre, scale, bias = s.number("SrcScale"), s.number("BiasScale.Scale"), s.number("BiasScale.Bias")
    if operation >= len(PLANAR_OPERATIONS) or (operation and not binary):
        yield _field("PE.Cfg.OpMode", f"operation {operation}" + " with one operand" * (not binary))
    if second not in ((SecondSource.PLUS, SecondSource.MINUS) if binary else (SecondSource.NONE,)):
        yield _field("SecSrc", f"selector {second} with {'two operands' if binary else 'one operand'}")
    if second == SecondSource.MINUS and operation:
        yield _field("SecSrc", "a negated second source outside an add")
    if s["Cond"] and (binary or (pre, scale, bias) != (1, 1, 0)):
        yield _field("Cond", "an absolute value together with another step")
    if bias != 0 and scale != 1:
        yield _field("BiasScale.Bias", "a bias together with a scale, whose order is unknown")
    if s["PreScale.PreScale"]:
        yield _field("PreScale.PreScale", "a value other than 0")
    if s.number("FinalScale") != 1:
        yield _field("FinalScale", "a final scale other than 1")
    if s.word(BROADCAST_REGISTER):
        yield builtin_register(BROADCAST_REGISTER).full_name, "a broadcast"
    if meaning.sources[0].shape != meaning.result.shape:
        shapes = " and ".join(format_shape(stream.shape) for stream in (meaning.sources[0], meaning.result))
        same_channels = meaning.sources[0].shape[1] == meaning.result.shape[1]
        yield "Common.OutDim" if same_channels else "Common.Cout.Cout", f"differing shapes, {shapes}"


def _neural(s: Settings, meaning: Meaning, c: Convolution) -> Iterator[Fault]:
    modelled = ("OpMode", "KernelMode", "BiasMode", "BinaryPoint", "NonlinearMode", "Unknown20")
    yield from _other_bits(s, "NE.MACCfg", modelled)
    operation = s["MACCfg.OpMode"]
    if operation != MacOp.CONVOLUTION and not (operation == MacOp.BYPASS and s["KernelMode"]):
        yield _field("MACCfg.OpMode", f"operation {operation} with KernelMode {s['KernelMode']}")
    if c.activation not in set(Activation):
        yield _field("NonlinearMode", f"activation {c.activation}")
    if c.activation == Activation.TABLE and not s["Unknown20"]:
        yield _field("Unknown20", "a lookup table with this bit clear")
    if c.cores > CORE_COUNT:
        yield _field("ActiveNE", f"more than {CORE_COUNT} cores")
    yield from (_field(name, "a stride other than 1") for name in ("Sx", "Sy", "Ox", "Oy") if s[name] != 1)
    yield from _other_bits(s, "NE.PostScale", ("PostScale",))
    if operation == MacOp.CONVOLUTION:
        yield from _other_bits(s, "NE.AccBias", () if c.weighted else ("AccBias",))
    if not c.inputs:
        yield _field("UnicastCin", "a size of 0")
    yield from _too_large("Common.OutDim", (*meaning.sources[0].shape[:2], *meaning.result.shape[2:]))
    if c.weighted:
        yield from filter(None, [unknown_packing(s, c)])
        if s["BinaryPoint"] != FP16_BINARY_POINT:
            yield _field("BinaryPoint", f"a binary point other than {FP16_BINARY_POINT}")
        yield from _too_large("Common.Cout.Cout", (c.groups, c.outputs, c.inputs, math.prod(c.kernel)))
    elif (c.kernel, c.unicast, c.inputs, c.bias) != ((1, 1), True, 1, False):
        yield _field("KernelMode", "a unit kernel other than 1x1, unicast, of one input and with no bias")
    for kernel in meaning.kernels:
        if kernel.core < c.busy_cores and kernel.size < (needed := stream_bytes(c, kernel.core)):
            name = f"CoeffBfrSize[{kernel.core}].MemBfrSize"
            yield _field(
                name, f"reading past a kernel stream: it has {kernel.size} bytes, and needs {needed}"
            )
