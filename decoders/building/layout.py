"""The choices that a meaning leaves open, made as Apple's compiler is seen to make them on macOS 26.

The rules are fitted to the task words published in joshuaswarren/mil-hwx-compiler and allbilly/ane.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from decoders.blob import round_up
from decoders.building.writer import Values, addressing, each
from decoders.errors import BuildError
from decoders.meaning.description import CORE_COUNT, Meaning
from decoders.meaning.registers import CORE_FIELDS, FP16, FP16_BINARY_POINT, STREAM_FIELDS
from decoders.meaning.steps import Convolution, Fold, Reduce
from decoders.meaning.streams import (
    L2_BYTES,
    L2_LINE_BYTES,
    RESULT,
    SCRATCH_SLOT,
    SECOND_SOURCE,
    SOURCE,
    Place,
    Stream,
    format_bytes,
    format_shape,
)
from decoders.tasks.finish_event import EVENT_BITS
from decoders.weights.packing import HALF_BYTES, Packing, Sparse, WeightType

KERNEL_BYTES = 64 << 10  # what a core holds of its weights
_PATCH_PIXELS = 128  # what the cores compute at once. Weights for more than that are used again, so must stay
_SMALL_SIDE, _WIDE_KERNEL = 8, 9
_RESULT_ROOM = 64 << 10  # left free in L2 for a result on its way out
_PADDING_MODES = {Fold.MAX: 1, Fold.MIN: 3}


def _log2(count: int) -> int:
    """Rounded up."""
    return (count - 1).bit_length()


def phases_for(kernel: tuple[int, int], stride: int) -> int:
    """Wide kernels compute two output columns a step."""
    return 2 if kernel[1] >= _WIDE_KERNEL and stride == 1 else 1


def _is_small(c: Convolution) -> bool:
    return c.weighted and max(c.size) <= _SMALL_SIDE and c.phases == 1


def _reuses_weights(c: Convolution) -> bool:
    return c.size[0] * c.size[1] * c.phases > _PATCH_PIXELS


def _channel_bytes(c: Convolution) -> int:
    return HALF_BYTES * c.phases * (c.inputs * c.kernel[0] * (c.kernel[1] + c.phases - 1) + c.bias)


def most_outputs(c: Convolution) -> int:
    """The output channels of one task. A layer with more is split."""
    if not c.weighted or c.groups > 1 or c.unicast or not _reuses_weights(c):
        return c.outputs
    return CORE_COUNT * max(1, KERNEL_BYTES // _channel_bytes(c))


def shared_out(c: Convolution, *, transposed: bool = False) -> Convolution:
    """With its cores and lanes chosen. Channels that do not share out evenly get one lane."""
    cores = min(CORE_COUNT, 1 << _log2(c.outputs))
    if not c.weighted or c.unicast or c.phases > 1 or c.outputs % cores:
        return replace(c, cores=cores, lanes=1)
    most = 32 if _is_small(c) and not transposed else 16
    return replace(c, cores=cores, lanes=min(most, 1 << _log2(c.outputs // cores)))


def packing_for(
    c: Convolution, *, table: bool, weight_type: WeightType = WeightType.FP16, sparse: Sparse | None = None
) -> Packing | None:
    """Weights are sparse if they were, and where a stride or a wide square fills the kernel up with zeros."""
    if not c.weighted:
        return Packing(c.groups, c.outputs, 0, cores=c.cores, lanes=c.lanes, table=True) if table else None
    if sparse or max(c.layer_stride) > 1 or (c.phases > 1 and c.kernel[0] > 1):
        sparse = Sparse(8, 4 if _is_small(c) else 2, bool(sparse and sparse.palette))
    geometry = c.groups, c.outputs, c.inputs, c.kernel, c.stride, c.phases, c.cores, c.lanes
    return Packing(*geometry, c.bias, table, weight_type, sparse)


class _Staging(NamedTuple):
    """A stream's tile in L2, on its way from or to DRAM."""

    stream: Stream
    channel: int  # bytes, as are the next two
    dense_row: int
    row: int

    def placed(self, base: int) -> Stream:
        strides = self.dense_row, self.channel, self.row, self.stream.element_bytes
        return replace(self.stream, base=base, strides=strides, depth_stride=self.dense_row)

    def size(self, rows: int) -> int:
        return self.row * self.stream.depth * min(rows, self.stream.shape[2])


def _staging(meaning: Meaning, stream: Stream, tile_width: int) -> _Staging:
    c, (given, channels, height, width) = meaning.convolution, stream.shape
    channels = channels * given // meaning.domain[0]
    width = width if stream.transposed else min(width, tile_width)
    channel = round_up(width * stream.element_bytes, L2_LINE_BYTES)
    lines = channels * channel // L2_LINE_BYTES
    # Rows that would all start in the same bank of L2 are moved apart.
    extra = 0
    if lines % 32 == 0 and lines < 2048 and channels > 1 and (not c or height > 1 or _is_small(c)):
        extra = 3 if c and c.stride == (1, 1) and lines > 32 else 2 if c or lines > 32 else 1
    return _Staging(stream, channel, lines * L2_LINE_BYTES, (lines + extra) * L2_LINE_BYTES)


def _tile_widths(meaning: Meaning) -> range:
    """As powers of 2, best first. The cores are recorded as hanging if one short row is not staged whole."""
    _, channels, _, height, width = meaning.domain
    if meaning.convolution:
        widest = _log2(_PATCH_PIXELS)
        return range(widest, widest - 1 if height == 1 and width <= _PATCH_PIXELS else 3, -1)
    return range(min(max(_log2(width), 4), _planar_patch(channels)), 3, -1)


def _planar_patch(channels: int) -> int:
    """The pixels that the planar engine works on at once, as a power of 2."""
    return 9 if channels == 1 else 8


def _tile_heights(meaning: Meaning) -> list[int]:
    """Best first: the whole height, then the fewest tiles."""
    height = meaning.convolution.size[0] if meaning.convolution else meaning.domain[3]
    tall = {round_up(-(-height // count), 8) for count in range(2, height // 8 + 1)}
    lower = (*(tall if meaning.convolution else (32, 16)), 8, 4, 2, 1)
    return [height, *sorted({rows for rows in lower if rows < height}, reverse=True)]


def tiling(meaning: Meaning, l2_start: int = 0, *, buffered: bool = True) -> Values:
    """How a task walks its data, and where that passes through L2, which is free from `l2_start` on.

    A result that is not `buffered` is staged as the sources are, and not in a small ring.
    """
    _, channels, _, rows, _ = meaning.domain
    for across, height in product(_tile_widths(meaning), _tile_heights(meaning)):
        values, end = _staged(meaning, l2_start, 1 << across, height, buffered=buffered)
        if end <= L2_BYTES:
            down = min(_log2(rows), _planar_patch(channels) - across)
            down, across = (0, 0) if meaning.convolution else (down, across)
            values |= each("Common.PatchCfg", PatchHeight=down, PatchWidth=across)
            return values | {"Common.TileCfg.TileHeight": height}
    raise BuildError(
        f"the smallest tile of {format_shape(meaning.sources[0].shape)} needs {format_bytes(end)} of L2, "
        f"which has {format_bytes(L2_BYTES)}: use fewer channels"
    )


def _staged(meaning: Meaning, start: int, width: int, height: int, *, buffered: bool) -> tuple[Values, int]:
    """The L2 addresses for tiles of this size, one stream after the other, and where they end."""
    c, values, end = meaning.convolution, Values(), start
    rows = round_up((height - 1) * c.stride[0] + c.kernel[0], c.stride[0]) if c else height
    for stream in meaning.streams:
        if stream.place is not Place.DRAM or stream.kept:
            continue
        fields, staged = STREAM_FIELDS[stream.role].l2, _staging(meaning, stream, width)
        if stream.role == RESULT and buffered:
            return values | {fields.base: end // L2_LINE_BYTES}, end + _RESULT_ROOM
        if stream.role == SECOND_SOURCE and stream.slot != meaning.sources[0].slot:
            end += staged.row - staged.dense_row
        values |= addressing(fields, staged.placed(end))
        end += staged.size(height if stream.role == RESULT else rows)
    return values, end


def patch_shape(meaning: Meaning) -> Values:
    """The cores' patch may be folded, by powers of 2, to cover narrow pictures."""
    if (c := meaning.convolution) is None:
        return {}
    if _is_small(c):
        return each("Common.Cfg", SmallSourceMode=1, ShPref=4, ShMin=4, ShMax=4)
    folds = max(0, min(_log2(_PATCH_PIXELS) - _log2(c.size[1]), _log2(c.size[0]), 4))
    return each("Common.Cfg", SmallSourceMode=0, ShPref=0, ShMin=0, ShMax=folds)


@dataclass(frozen=True)
class Position:
    """Where a task stands in its chain."""

    first: bool = True
    last: bool = True
    kernel_writer: int | None = None  # the task whose result is this one's weights


_CACHED = {"CacheHint": 2, "CacheHintReuse": 0xE, "CacheHintNoReuse": 0xC}
_UNUSED = {"CacheHint": 2, "CacheHintReuse": 2, "CacheHintNoReuse": 2}
_AFTER_ITS_WRITER = {"CacheHint": 4, "CacheHintReuse": 0xE, "CacheHintNoReuse": 4, "DependencyMode": 1}
# Apple's compiler sets all four in a first task, and later only those that it needs.
_MAY_OVERLAP = {"AliasConvSrc": 1, "AliasConvRslt": 1, "AliasPlanarSrc": 1, "AliasPlanarRslt": 1}
_EVERY_TASK = {
    **each("Common.ConvCfg3d", Kd=1, Sz=1, Oz=1),
    **each("L2.SourceCfg", **_MAY_OVERLAP, DMAInterleave=1),
    **each("L2.ResultCfg", **_MAY_OVERLAP, DMAInterleave=1, DMAFmt=1),
    **{f"KernelDMASrc.CoeffDMAConfig[{core}].CacheHint": 2 for core in range(CORE_COUNT)},
    **{f"KernelDMASrc.AuxDMAConfig[{index}].CacheHint": 2 for index in range(4)},
    "Common.GroupConvCfg.UnicastCin": 1,
    "TileDMASrc.Fmt.Interleave": 1,
    "TileDMADst.Fmt.Interleave": 1,
    "NE.KernelCfg.PalettizedBits": 8,
    "NE.MACCfg.Unknown20": 1,
}
IDLE_CORE_SIZES = {fields.size: 1 for fields in CORE_FIELDS}
UNNAMED_BITS = {0x13840: 0x100}
"""What Apple's compiler sets in every task, by register address."""


def habits(meaning: Meaning, position: Position) -> Values:
    """The event masks, caching and waiting. Where the writer gives one of these fields, it has the say."""
    c = meaning.convolution
    in_dram = {stream.role: stream for stream in meaning.streams if stream.place is Place.DRAM}
    values = _EVERY_TASK | _header(position, reads=bool(in_dram.keys() - {RESULT}), writes=RESULT in in_dram)
    values |= _source_dma(in_dram) | _result_dma(in_dram.get(RESULT))
    folds = [step.fold for step in meaning.steps if isinstance(step, Reduce)] + [c and c.fold]
    values["L2.L2Cfg.PaddingMode"] = _PADDING_MODES.get(folds[0], 0) if folds[0] else 0
    if c:
        values["Common.TaskInfo.NID"] = 1
    if c and not c.weighted and meaning.sources[0].element_bytes == HALF_BYTES:
        values |= {"NE.KernelCfg.KernelFmt": FP16, "NE.MACCfg.BinaryPoint": FP16_BINARY_POINT}
    return values | IDLE_CORE_SIZES if meaning.kernels else values


def _header(position: Position, *, reads: bool, writes: bool) -> Values:
    first, last, waits = position.first, position.last, position.kernel_writer is not None
    values = each(
        "Header",
        LogEvents=0x400 | (0x8 if first else 0) | (EVENT_BITS if last else 0),
        DebugLogEvents=0xFFF86A if last else 0xFFF868 if first else 0xFFF800,
        SPL=reads,
        TSR=writes,
        TSE=writes,
        SrcLoc=reads,
        DstLoc=writes,
        TDE=waits,
    )
    return values | ({"Header.DTID": position.kernel_writer or 0} if waits else {})


def _source_dma(in_dram: dict[str, Stream]) -> Values:
    values = Values()
    for role, register in ((SOURCE, "DMAConfig"), (SECOND_SOURCE, "Src2DMAConfig")):
        hints = _CACHED if role in in_dram else _UNUSED
        values |= each(f"TileDMASrc.{register}", **hints)
    if any(stream.slot == SCRATCH_SLOT for role, stream in in_dram.items() if role != RESULT):
        values |= each("TileDMASrc.DMAConfig", **_AFTER_ITS_WRITER)
    second_alone = SECOND_SOURCE in in_dram and SOURCE not in in_dram
    values["TileDMASrc.Fmt.FmtMode"] = second_alone
    return values | {"Common.Cfg.DramSources": 2 if second_alone else 3 if SECOND_SOURCE in in_dram else 1}


def _result_dma(result: Stream | None) -> Values:
    if result is None:
        return {"TileDMADst.DMAConfig.CacheHint": 3}
    return {
        **each("TileDMADst.DMAConfig", CacheHint=0xF if result.slot == SCRATCH_SLOT else 3, L2BfrMode=1),
        **each("TileDMADst.Fmt", ZeroPadLast=1, ZeroPadFirst=1),
        "L2.ResultCfg.L2BfrMode": 1,
    }
