"""Register values that are recorded as hanging an M1.

The records are allbilly/ane's, all made on one ReLU task. Each rule is the general form fitted to them, so
a match is a strong warning, and no match is no proof of safety.
"""

from collections.abc import Iterator

from decoders.meaning.description import CORE_COUNT, Meaning, Remark
from decoders.meaning.reading.bits import TaskBits
from decoders.meaning.registers import CORE_FIELDS, STREAM_FIELDS, WIDEST_TILE, SecondSource, TaskType
from decoders.meaning.steps import Convolution
from decoders.meaning.streams import L2_LINE_BYTES, Place

_NEVER_ZERO = {
    "Common.InDepth.Din": "the input depth",
    "Common.OutDepth.Dout": "the output depth",
    "Common.GroupConvCfg.NumGroups": "the group count",
    "Common.TileCfg.TileHeight": "the tile height",
}


def recorded_hangs(bits: TaskBits, meaning: Meaning) -> Iterator[Remark]:
    for name, what in _NEVER_ZERO.items():
        if not bits.peek(name):
            yield Remark(name, f"{what} is 0")
    if not bits.word("Common.ConvCfg.Kw"):
        yield Remark("Common.ConvCfg", "the kernel size and strides are all 0")
    yield from _stream_hangs(bits, meaning)
    binary = bits.peek("Common.Cfg.TaskType") == TaskType.BINARY
    if binary and bits.peek("PE.Cfg.SecSrc") == SecondSource.NONE:
        text = "Common.Cfg.TaskType asks for two operands, but no second source is selected"
        yield Remark("PE.Cfg.SecSrc", text)
    if meaning.convolution:
        yield from _neural_hangs(bits, meaning, meaning.convolution)


def _stream_hangs(bits: TaskBits, meaning: Meaning) -> Iterator[Remark]:
    source, result = meaning.sources[0], meaning.result
    for stream in (source, result):
        register = STREAM_FIELDS[stream.role].dram_format
        if stream.place is Place.DRAM and not bits.word(f"{register}.MemFmt"):
            yield Remark(register, f"the {stream.role}'s format word is 0")
    if source.place is Place.DRAM and not bits.peek("TileDMASrc.DMAConfig.En"):
        yield Remark("TileDMASrc.DMAConfig.En", "the source comes from DRAM, but its DMA is off")
    writes_dram = bits.peek("TileDMADst.DMAConfig.En")
    if result.place is Place.DRAM and not writes_dram:
        yield Remark("TileDMADst.DMAConfig.En", "the result goes to DRAM, but its DMA is off")
    if result.place is not Place.DRAM and writes_dram:
        text = "the destination's DMA is on, but the result does not go to DRAM"
        yield Remark("L2.ResultCfg.ResultType", text)


def _neural_hangs(bits: TaskBits, meaning: Meaning, c: Convolution) -> Iterator[Remark]:
    channels = bits.peek("Common.Cin.Cin")
    if c.unicast and c.outputs * c.inputs > channels:
        text = f"its outputs need {c.outputs * c.inputs} input channels, but Cin is {channels}"
        yield Remark("Common.Cout.Cout", text)
    if meaning.packing:
        idle = set(range(min(c.busy_cores, CORE_COUNT))).difference(kernel.core for kernel in meaning.kernels)
        for core in sorted(idle)[:1]:
            asking = "OpMode asks for weights" if c.weighted else "NonlinearMode asks for a table"
            yield Remark(CORE_FIELDS[core].enable, f"NE.MACCfg.{asking}, but core {core}'s kernel DMA is off")
    if bits.word("Common.PatchCfg.PatchWidth"):
        yield Remark(
            "Common.PatchCfg", "the planar engine's patch size is set in a task for the neural cores"
        )
    source, name = meaning.sources[0], "L2.SourceChannelStride.Stride"
    height, width = source.shape[2:]
    row_bytes, stride = width * source.element_bytes, bits.peek(name) * L2_LINE_BYTES
    if source.place is Place.DRAM and height == 1 and width <= WIDEST_TILE and stride < row_bytes:
        yield Remark(name, f"a row takes {row_bytes} bytes, but the L2 stride is {stride}")
