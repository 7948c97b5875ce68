"""The fields and codes in which a meaning is written, by common name (see `decoders.fields.aliases`).

The readers go from these to a meaning, and the builder from a meaning to these.
"""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

from decoders.fields.aliases import field_by_common_name
from decoders.fields.field import Field, Register
from decoders.fields.table import builtin_table
from decoders.meaning.steps import Fold, Function, Operator
from decoders.meaning.streams import RESULT, SECOND_SOURCE, SOURCE, Place
from decoders.weights.packing import WeightType


@cache
def builtin_field(name: str, generation: str = "H13") -> Field:
    return builtin_table().find(name, generation)


@cache
def builtin_register(name: str, generation: str = "H13") -> Register:
    return builtin_table().find_register(name, generation)


def name_in(generation: str, common_name: str) -> str:
    """What a generation calls a field. From H14 on, a stream's slot is written with its base."""
    field = field_by_common_name(common_name, generation) or field_by_common_name(
        _SLOT_BASES.get(common_name, ""), generation
    )
    return field.full_name if field else common_name


class TaskType(IntEnum):
    NEURAL = 0
    UNARY = 2
    BINARY = 3
    SHIFT_AND_SCALE = 4  # (a + row 0 of b) * row 1 of b
    REDUCTION = 5
    BINARY_REDUCTION = 6


class StreamType(IntEnum):
    RESIDENT = 0
    DRAM_AND_KEPT = 1
    DRAM = 2
    CHAINED = 3


class Activation(IntEnum):
    NONE = 0
    RELU = 1
    TABLE = 2


class MacOp(IntEnum):
    CONVOLUTION = 0
    PRODUCT = 2
    MAX = 3
    BYPASS = 4


class SecondSource(IntEnum):
    NONE = 0
    PLUS = 2
    MINUS = 3


UINT8, FP16 = 0, 2  # in every format field
SQUARE_OF_SUM = 4  # the planar operation after those of OPERATORS
PLACES = (Place.L2, Place.DRAM, Place.DRAM, Place.CHAINED)  # by StreamType
ELEMENT_BYTES = {UINT8: 1, FP16: 2}
OPERATORS = {0: Operator.ADD, 1: Operator.MULTIPLY, 2: Operator.MAX, 3: Operator.MIN}
PLANAR_FOLDS = {0: Fold.SUM, 2: Fold.MAX, 3: Fold.MIN}
REDUCED_FUNCTIONS = {1: Function.RECIPROCAL, 2: Function.RSQRT}
UNIT_KERNEL_FOLDS: dict[int, Fold | None] = {
    MacOp.CONVOLUTION: Fold.SUM,
    MacOp.PRODUCT: Fold.PRODUCT,
    MacOp.MAX: Fold.MAX,
    MacOp.BYPASS: None,
}
WEIGHT_TYPES = {1: WeightType.INT8, FP16: WeightType.FP16}
FP16_BINARY_POINT = 28
_GROUPS = "Common.GroupConvCfg.NumGroups"
INPUT_SIZES = (_GROUPS, "Common.Cin.Cin", "Common.InDepth.Din", "Common.InDim.Hin", "Common.InDim.Win")
OUTPUT_SIZES = (
    _GROUPS,
    "Common.Cout.Cout",
    "Common.OutDepth.Dout",
    "Common.OutDim.Hout",
    "Common.OutDim.Wout",
)
WIDEST_TILE = 128  # of the neural cores, in columns
BROADCAST_AXES = "WHDC"  # from the lowest bit
DRAM_FORMATS = {  # by the bytes of an element: the fields of a DRAM format word
    1: {"FmtMode": 0, "Truncate": 0, "MemFmt": 0},
    2: {"FmtMode": 1, "Truncate": 3, "MemFmt": 2},
}


class Addressing(NamedTuple):
    """The fields that place a stream in one memory."""

    base: str
    group: str
    plane: str
    depth: str
    row: str


class StreamFields(NamedTuple):
    slot: str  # this and the next are H13's; later tasks give the slot with the base
    slot_enable: str
    element_format: str
    transposed: str  # on the planar engine
    broadcast: str
    l2_config: str  # a register, as is the next
    dram_format: str
    dram: Addressing
    l2: Addressing


def _l2(stream: str, strides: str) -> Addressing:
    axes = ("Group", "Channel", "Depth", "Row")
    return Addressing(f"L2.{stream}Base.Addr", *(f"L2.{strides}{axis}Stride.Stride" for axis in axes))


_DRAM_AXES = ("GroupStride", "PlaneStride", "DepthStride", "RowStride")
STREAM_FIELDS = {
    SOURCE: StreamFields(
        "Header.RBase0",
        "Header.RBE0",
        "Common.ChCfg.InFmt",
        "Common.PECfg.Src1Transpose",
        "Common.PECfg.Src1Broadcast",
        "L2.SourceCfg",
        "TileDMASrc.Fmt",
        Addressing(
            "TileDMASrc.BaseAddr.Addr",
            "TileDMASrc.GroupStride.Stride",
            "TileDMASrc.PlaneStride.PlaneStride",
            "TileDMASrc.DepthStride.Stride",
            "TileDMASrc.RowStride.Stride",
        ),
        _l2("Source", "Source"),
    ),
    SECOND_SOURCE: StreamFields(
        "Header.RBase1",
        "Header.RBE1",
        "Common.ChCfg.Src2InFmt",
        "Common.PECfg.Src2Transpose",
        "Common.PECfg.Src2Broadcast",
        "L2.Source2Cfg",
        "TileDMASrc.Src2Fmt",
        Addressing("TileDMASrc.Src2BaseAddr.Addr", *(f"TileDMASrc.Src2{axis}.Stride" for axis in _DRAM_AXES)),
        _l2("Source2", "Source2"),
    ),
    RESULT: StreamFields(
        "Header.WBase",
        "Header.WBE",
        "Common.ChCfg.OutFmt",
        "Common.PECfg.OutputTranspose",
        "",
        "L2.ResultCfg",
        "TileDMADst.Fmt",
        Addressing("TileDMADst.BaseAddr.Addr", *(f"TileDMADst.{axis}.{axis}" for axis in _DRAM_AXES)),
        _l2("Result", "ConvResult"),
    ),
}


_SLOT_BASES = {
    **{name: f.dram.base for f in STREAM_FIELDS.values() for name in (f.slot, f.slot_enable)},
    **dict.fromkeys(("Header.KBase0", "Header.KBE0"), "KernelDMASrc.KernelBaseAddrLo.AddrLo"),
}


class CoreFields(NamedTuple):
    enable: str
    base: str
    size: str


CORE_FIELDS = tuple(
    CoreFields(
        f"KernelDMASrc.CoeffDMAConfig[{core}].En",
        f"KernelDMASrc.CoeffBaseAddr[{core}].Addr",
        f"KernelDMASrc.CoeffBfrSize[{core}].MemBfrSize",
    )
    for core in range(16)
)
