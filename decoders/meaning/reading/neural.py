"""A task of the neural cores: activation(round16((convolution + bias) * scale))."""

from dataclasses import replace

from decoders.meaning import harmless
from decoders.meaning.description import CORE_COUNT, Engine, Meaning
from decoders.meaning.reading.bits import TaskBits
from decoders.meaning.reading.planar import offsetting, scaling
from decoders.meaning.reading.reader import Feature, TaskReader
from decoders.meaning.registers import CORE_FIELDS, UNIT_KERNEL_FOLDS, WEIGHT_TYPES, Activation, MacOp
from decoders.meaning.steps import Apply, Convolution, Fold, Function, Lookup, Step
from decoders.meaning.streams import RESULT, SOURCE, Dims, KernelStream, Stream
from decoders.weights.packing import Packing, Sparse, WeightType

_OPERATION, _UNIT_KERNEL, _BINARY_POINT = "NE.MACCfg.OpMode", "NE.MACCfg.KernelMode", "NE.MACCfg.BinaryPoint"
_ACTIVATION, _SPARSE = "NE.MACCfg.NonlinearMode", "NE.KernelCfg.SparseFmt"
_INPUTS = "Common.GroupConvCfg.UnicastCin"


def read_neural(
    reader: TaskReader,
    domain: Dims,
    output: Dims,
    kernels: tuple[KernelStream, ...],
    table: KernelStream | None,
) -> Meaning:
    """`table` is the one that the cores share, if there is one."""
    bits = reader.bits
    reader.excuses.append(harmless.PLANAR_IDLE)
    if domain[2] > 1 or output[2] > 1:
        bits.doubt(
            "Common.InDepth.Din" if domain[2] > 1 else "Common.OutDepth.Dout", "a depth above 1 on the cores"
        )
    c = _convolution(reader, domain, output, table)
    _check_window(reader, c, domain)
    if c.unicast:
        if c.outputs * c.inputs > domain[1]:
            bits.doubt("Common.Cout.Cout", "more outputs than its input channels can feed")
        reader.excuses.append(harmless.SPARE_CHANNELS)
        domain = (domain[0], min(domain[1], c.outputs * c.inputs), *domain[2:])
    steps = _steps(reader, c)
    packing = _packing(reader, c, own_table=Lookup() in steps and table is None)
    if packing:
        _check_kernels(bits, packing, kernels)
    source = reader.stream(SOURCE, domain)
    result = reader.stream(
        RESULT, (*output[:4], output[4] * c.phases), transposed=bool(bits["Common.Cfg.OutTrans"])
    )
    if c.weighted and c.groups > 1:
        source, result = _ungrouped(source), _ungrouped(result)
    return Meaning(Engine.NEURAL, "", (source,), result, kernels, c, tuple(steps), domain, packing, table)


def _convolution(reader: TaskReader, domain: Dims, output: Dims, table: KernelStream | None) -> Convolution:
    bits = reader.bits
    operation, unit_kernel = bits[_OPERATION], bits[_UNIT_KERNEL]
    weighted = operation == MacOp.CONVOLUTION and not unit_kernel
    if not weighted and not (unit_kernel and operation in UNIT_KERNEL_FOLDS):
        bits.doubt(_OPERATION, f"operation {operation} with KernelMode {unit_kernel}")
    fold = UNIT_KERNEL_FOLDS.get(operation)
    if operation == MacOp.BYPASS:
        reader.excuses.append(harmless.BYPASSED)
    unicast, lanes = bool(bits["Common.GroupConvCfg.UnicastEn"]), 1 << bits["Common.ConvCfg.OCGSize"]
    if not unicast:
        reader.excuses.append(harmless.NO_UNICAST)
    inputs = bits[_INPUTS] if unicast else domain[1]
    if fold is None and unicast and inputs == lanes:  # each lane still copies one channel
        inputs = 1
    # From H14 on, the bit that marks weights as a tensor also comes with a shared table.
    tensor = weighted and bool(bits["NE.KernelCfg.RuntimeKernel"]) and table is None
    c = Convolution(
        groups=domain[0],
        outputs=output[1],
        inputs=inputs,
        unicast=unicast,
        kernel=(bits["Common.ConvCfg.Kh"], bits["Common.ConvCfg.Kw"]),
        padding=(bits["Common.ConvCfg.Py"], bits["Common.ConvCfg.Px"]),
        cores=1 << bits["Common.Cfg.ActiveNE"],
        lanes=lanes,
        weighted=weighted,
        bias=bool(bits["NE.MACCfg.BiasMode"]),
        activation=bits.peek(_ACTIVATION),
        size=output[3:],
        stride=(bits["Common.ConvCfg.Sy"], bits["Common.ConvCfg.Sx"]),
        phases=bits["Common.ConvCfg.Ox"],
        fold=fold,
        weights_are_tensor=tensor,
    )
    if not inputs and unicast:
        bits.doubt(_INPUTS, "a size of 0")
    if c.cores > CORE_COUNT:
        bits.doubt("Common.Cfg.ActiveNE", f"more than {CORE_COUNT} cores")
    if not weighted:
        _check_unit_kernel(reader, c)
    return c


def _check_unit_kernel(reader: TaskReader, c: Convolution) -> None:
    bits = reader.bits
    reader.excuses += [harmless.NO_WEIGHTS, harmless.NOT_SPARSE]
    for name in ("Sx", "Sy", "Ox"):
        bits.expect(f"Common.ConvCfg.{name}", 1, "a stride without weights")
    if c.kernel != (1, 1) or c.bias:
        bits.doubt(_UNIT_KERNEL, "pooling, or a bias, without weights")
    if c.fold is not Fold.SUM and not c.unicast:
        bits.doubt("Common.GroupConvCfg.UnicastEn", "this operation without unicast")
    elif c.fold in (None, Fold.PRODUCT) and c.inputs != (2 if c.fold else 1):
        bits.doubt(_INPUTS, f"this operation on {c.inputs} inputs")
    if c.fold is Fold.PRODUCT:
        bits.expect("Common.GroupConvCfg.ElemMultMode", 1, "a product with this bit clear")
    if c.fold is not None:
        bits.expect(_BINARY_POINT, reader.fp16_binary_point, "this binary point")


def _check_window(reader: TaskReader, c: Convolution, domain: Dims) -> None:
    reader.bits.expect("Common.ConvCfg.Oy", 1, "several output rows a step")
    if c.phases > 1:
        reader.uses(Feature.WIDE_KERNEL, "Common.ConvCfg.Ox")
    if not any(c.padding) and c.span[0] <= domain[3] and c.span[1] <= domain[4]:
        reader.excuses.append(harmless.NO_PADDING)
    elif c.fold in (Fold.MAX, Fold.PRODUCT):
        reader.bits.doubt("L2.L2Cfg.PaddingMode", f"padding in a {c.fold}, whose fill is unknown")


def _steps(reader: TaskReader, c: Convolution) -> list[Step]:
    bits = reader.bits
    summed = not c.weighted and c.fold is Fold.SUM
    steps = offsetting(bits.number("NE.AccBias.AccBias")) if summed else []
    steps += scaling(bits.number("NE.PostScale.PostScale"))
    activation = bits[_ACTIVATION]
    if activation == Activation.TABLE:
        bits.expect("NE.MACCfg.Unknown20", 1, "a lookup table without this bit")
        return [*steps, Lookup()]
    if bits.peek("NE.MACCfg.Unknown20") <= 1:
        reader.excuses.append(harmless.NO_TABLE)
    if activation == Activation.RELU:
        steps.append(Apply(Function.RELU))
    elif activation:
        bits.doubt(_ACTIVATION, f"activation {activation}")
    return steps


def _packing(reader: TaskReader, c: Convolution, *, own_table: bool) -> Packing | None:
    bits = reader.bits
    if not bits.peek("NE.KernelCfg.PalettizedEn"):
        reader.excuses.append(harmless.NO_PALETTE)
    if not c.weighted:
        return (
            Packing(c.groups, c.outputs, 0, cores=c.cores, lanes=c.lanes, table=True) if own_table else None
        )
    weight_type = WEIGHT_TYPES.get(bits["NE.KernelCfg.KernelFmt"])
    if weight_type is None:
        bits.doubt("NE.KernelCfg.KernelFmt", "weights other than fp16 and int8")
    elif weight_type is WeightType.INT8:
        reader.uses(Feature.INT8_WEIGHTS, "NE.KernelCfg.KernelFmt")
    point = reader.fp16_binary_point if weight_type is WeightType.FP16 else 0
    bits.expect(_BINARY_POINT, point, f"a binary point other than {point}")
    if c.bias:
        reader.uses(Feature.BIAS, "NE.MACCfg.BiasMode")
    return Packing(
        *(c.groups, c.outputs, c.inputs, c.kernel, c.stride, c.phases, c.cores, c.lanes, c.bias),
        table=own_table,
        weight_type=weight_type or WeightType.UINT8,
        sparse=_sparse(reader),
    )


def _sparse(reader: TaskReader) -> Sparse | None:
    """Of palettes, only the one of one bit, with masks and no values, is understood."""
    bits = reader.bits
    if bits.peek(_SPARSE) != 1:
        reader.excuses.append(harmless.NOT_SPARSE)
        return None
    reader.uses(Feature.SPARSE, _SPARSE)
    bits.expect("KernelDMASrc.MasterConfig.KernelSparseFmt", bits[_SPARSE], "sparse weights fetched as dense")
    palette = bits.peek("NE.KernelCfg.PalettizedEn") == 1
    if palette:
        reader.uses(Feature.PALETTE, "NE.KernelCfg.PalettizedEn")
        for name in ("PalettizedEn", "PalettizedBits", "SparseBinary"):
            bits.expect(f"NE.KernelCfg.{name}", 1, "a palette with indices")
    small = bits.peek("Common.Cfg.SmallSourceMode") == 1 and bits["Common.Cfg.SmallSourceMode"]
    return Sparse(reader.sparse_mask_bits, 4 if small else 2, palette)


def _check_kernels(bits: TaskBits, packing: Packing, kernels: tuple[KernelStream, ...]) -> None:
    if unknown := packing.unknown:
        plain_window = packing.stride == (1, 1) and packing.phases == 1 and 0 not in packing.kernel
        bits.doubt("Common.Cout.Cout" if plain_window else "Common.ConvCfg", unknown)
        return
    sizes = {kernel.core: kernel.size for kernel in kernels}
    most = packing.least_bytes(0)  # no core needs more than the first
    for core in range(min(packing.busy_cores, CORE_COUNT)):
        if core not in sizes:
            bits.doubt(CORE_FIELDS[core].enable, "a core that has work, but fetches nothing")
            return
        if sizes[core] < most and sizes[core] < (needed := packing.least_bytes(core)):
            what = f"reading past a kernel stream: it has {sizes[core]} bytes, and needs {needed}"
            bits.doubt(CORE_FIELDS[core].size, what)
            return


def _ungrouped(stream: Stream) -> Stream:
    """The groups of a convolution are channels of one tensor, and are given so where they lie so."""
    (groups, channels, height, width), (group, plane, row, element) = stream.shape, stream.strides
    if group != channels * plane or not group or stream.transposed or stream.interleave > 1:
        return stream
    return replace(
        stream,
        shape=(1, groups * channels, height, width),
        strides=(groups * group, plane, row, element),
        kept=stream.kept and _ungrouped(stream.kept),
    )
