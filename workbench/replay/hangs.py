"""Register values that are recorded as hanging an M1.

The records are allbilly/ane's, all made on one ReLU task. Each rule is the general form fitted to them, so
a match is a strong warning, and no match is no proof of safety.
"""

from collections.abc import Iterator

from decoders.meaning.settings import Settings
from decoders.meaning.streams import Place
from decoders.meaning.task import (
    CORE_COUNT,
    FORMAT_FIELDS,
    Activation,
    Convolution,
    Engine,
    Meaning,
    SecondSource,
    TaskType,
)

Fault = tuple[str, str]
"""The full name of the field or register to blame, and what is wrong with it."""

_NEVER_ZERO = {
    "Common.InDepth.Din": "the input depth",
    "Common.OutDepth.Dout": "the output depth",
    "Common.GroupConvCfg.NumGroups": "the group count",
    "Common.TileCfg.TileHeight": "the tile height",
}
_WIDEST_TILE = 128


def recorded_hangs(s: Settings, meaning: Meaning) -> Iterator[Fault]:
    for name, what in _NEVER_ZERO.items():
        if not s[name]:
            yield name, f"{what} is 0"
    if not s.word("Common.ConvCfg"):
        yield "Common.ConvCfg", "the kernel size and strides are all 0"
    yield from _stream_hangs(s, meaning)
    if s["TaskType"] == TaskType.BINARY and s["SecSrc"] == SecondSource.NONE:
        yield "PE.Cfg.SecSrc", "Common.Cfg.TaskType asks for two operands, but no second source is selected"
    if meaning.engine is Engine.NEURAL and meaning.convolution:
        yield from _neural_hangs(s, meaning, meaning.convolution)


def _stream_hangs(s: Settings, meaning: Meaning) -> Iterator[Fault]:
    source, result = meaning.sources[0], meaning.result
    for stream in (source, result):
        register = FORMAT_FIELDS[stream.role][1]
        if stream.place is Place.DRAM and not s.word(register):
            yield register, f"the {stream.role}'s format word is 0"
    if source.place is Place.DRAM and not s["TileDMASrc.DMAConfig.En"]:
        yield "TileDMASrc.DMAConfig.En", "the source comes from DRAM, but its DMA is off"
    writes_dram = bool(s["TileDMADst.DMAConfig.En"])
    if result.place is Place.DRAM and not writes_dram:
        yield "TileDMADst.DMAConfig.En", "the result goes to DRAM, but its DMA is off"
    if result.place in (Place.L2, Place.CHAINED) and writes_dram:
        yield "L2.ResultCfg.ResultType", "the destination's DMA is on, but the result does not go to DRAM"


def _neural_hangs(s: Settings, meaning: Meaning, c: Convolution) -> Iterator[Fault]:
    if c.unicast and c.outputs * c.inputs > s["Cin.Cin"]:
        yield (
            "Common.Cout.Cout",
            f"its outputs need {c.outputs * c.inputs} input channels, but Cin is {s['Cin.Cin']}",
        )
    fetching = {kernel.core for kernel in meaning.kernels}
    idle = next((core for core in range(min(c.busy_cores, CORE_COUNT)) if core not in fetching), None)
    if idle is not None and (c.weighted or c.activation == Activation.TABLE):
        what = (
            "NE.MACCfg.OpMode asks for weights" if c.weighted else "NE.MACCfg.NonlinearMode asks for a table"
        )
        yield f"KernelDMASrc.CoeffDMAConfig[{idle}].En", f"{what}, but core {idle}'s kernel DMA is off"
    if s.word("Common.PatchCfg"):
        yield "Common.PatchCfg", "the planar engine's patch size is set in a task for the neural cores"
    source, stride = meaning.sources[0], s.size("L2.SourceChannelStride.Stride")
    height, width = source.shape[2:]
    row_bytes = width * source.strides[3]
    if source.place is Place.DRAM and height == 1 and width <= _WIDEST_TILE and stride < row_bytes:
        yield "L2.SourceChannelStride.Stride", f"a row takes {row_bytes} bytes, but the L2 stride is {stride}"
