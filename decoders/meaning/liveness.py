"""Which fields of a task matter: those that change what it computes, those that only place its data, and
those of a part that is switched off.

Everything here goes by common names (see `aliases`), so it holds for every generation.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import StrEnum
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from decoders.fields.aliases import common_name, field_by_common_name
from decoders.fields.field import Field, RegisterKey, Space
from decoders.meaning.later_settings import presumed_default
from decoders.meaning.settings import builtin_field, builtin_register
from decoders.meaning.task import CORE_COUNT, MacOp, TaskType
from decoders.tasks.chain import Chain, Flags, Words


class Significance(StrEnum):
    """Most significant first."""

    BEHAVIOUR = "behaviour"  # what is computed
    LAYOUT = "layout"  # slots, addresses, strides, padding, tiling and caching
    UNKNOWN = "unknown"
    IDLE = "idle"  # a disabled channel, the idle engine, debug masks


class Role(NamedTuple):
    """What a field is for while its part of the task is on."""

    significance: Significance
    rank: int  # among fields of one significance, a lower rank is more likely to be a cause than an effect
    reason: str = ""


class Switch(NamedTuple):
    """A part of a task that can be off. `is_on` answers for every task of a chain."""

    off_reason: str
    is_on: Callable[[Liveness], Flags]


_BEHAVIOUR, _LAYOUT, _UNKNOWN, _IDLE = Significance

# The first pattern that matches the start of a common name decides, and its place here is its rank.
_ROLES = (
    (r"Common\.Cfg\.TaskType|Header\.(TDSkip|EON)", _BEHAVIOUR, ""),
    (r"PE\.Cfg\.OpMode", _BEHAVIOUR, ""),
    (r"NE\.MACCfg\.NonlinearMode", _BEHAVIOUR, ""),
    (r"NE\.MACCfg\.OpMode|PE\.Cfg\.", _BEHAVIOUR, ""),
    (r"Common\.(InDim|InDepth|Cin|ChCfg)", _BEHAVIOUR, ""),
    (r"Common\.ConvCfg(3d)?\.[KSPO][whdxyz]$|Common\.GroupConvCfg", _BEHAVIOUR, ""),
    (
        r"Common\.(OutDim|OutDepth|Cout|Cfg\.(OutTrans|ReluType)|PECfg\.\w+(Broadcast|Transpose))",
        _BEHAVIOUR,
        "",
    ),
    (r".*\.Unknown\d+$|.*Fmt\.Value|.*Runtime\.Value", _UNKNOWN, ""),
    (r"PE\.|NE\.|L2\.L2Cfg\.(\w+ReLU|PaddingMode)|TileDMASrc\.Texture", _BEHAVIOUR, ""),
    (r"TileDMA\w+\.\w*Fmt\.(FmtMode|Truncate|Shift|MemFmt)", _BEHAVIOUR, ""),
    (r"\w+\.\w*DMAConfig\S*\.En$|KernelDMASrc\.MasterConfig|Header\.KBE", _BEHAVIOUR, ""),
    (r"Header\.\w*(LogEvents|Exceptions)", _IDLE, "an event mask for logging and debugging"),
    (r"Header\.ExeCycles|Common\.DPE", _IDLE, "the compiler's estimate"),
    (r"Header\.(TID|L?NID)|Common\.(TaskInfo|NID)|.*\.(UserTag|MdUserTag)$", _IDLE, "a tag"),
    (r"Header\.([RWKT]B|\w+Loc|Next(Size|Pointer)|TaskSize|TDE|DTID)", _LAYOUT, ""),
    (r"(TileDMA\w+|KernelDMASrc)\.\w*(BaseAddr|Stride|Size)", _LAYOUT, ""),
    (r"TileDMA\w+\.\w*(Fmt|Wrap|Compress|CompSize|MetaData|Crop|PixelOffset)", _LAYOUT, ""),
    (r"L2\.(Source|Src|Result|Conv)", _LAYOUT, ""),
    (r"Header\.ENE|Common\.(ConvCfg|Tile|Patch|NECfg|PECfg|Cfg\.(S|A|Fill))", _LAYOUT, ""),
    (r".*\.(CacheHint\w*|DataSetId|Dependency\w+|L2BfrMode)$|.*Prefetch|CacheDMA", _LAYOUT, ""),
)
_NO_ROLE = Role(_UNKNOWN, len(_ROLES))


@cache
def role_of(field: Field) -> Role:
    """A field that a user or a plugin added has no known role."""
    name = common_name(field)
    if field_by_common_name(name, field.generation) is not None:
        for rank, (pattern, significance, reason) in enumerate(_ROLES):
            if re.match(pattern, name):
                return Role(significance, rank, reason)
    return _NO_ROLE


class Liveness:
    """Which parts of each task of a chain are on, as columns worked out when first asked for."""

    def __init__(
        self, chain: Chain, column: Callable[[RegisterKey], tuple[Words, Flags]] | None = None
    ) -> None:
        """`column` stands in for `chain.column`, for a caller that has read the registers already."""
        self.chain, self.column = chain, column or chain.column
        self._values: dict[str, Words] = {}
        self._on: dict[Switch, Flags] = {}

    def values(self, name: str) -> Words:
        """A field's raw number in every task, by common name. 0 where the generation lacks the field."""
        if name not in self._values:
            field = field_by_common_name(name, self.chain.generation.name)
            if field is None:
                self._values[name] = np.zeros(len(self.chain), np.uint32)
            else:
                words, written = self.column(field.register_key)
                values = words >> field.lsb & field.max_value
                self._values[name] = np.where(written, values, np.uint32(presumed_default(field)))
        return self._values[name]

    def live(self, register: RegisterKey, field: Field | None = None) -> Flags:
        """The tasks in which a field, or with no field the register's unnamed bits, can have an effect."""
        live = np.ones(len(self.chain), np.bool_)
        for switch in self._switches(register, field):
            live &= self.is_on(switch)
        return live

    def off_reason(self, task: int, register: RegisterKey, field: Field | None = None) -> str:
        """Why these bits are idle in one task, or "" if their part of it is on."""
        return next((s.off_reason for s in self._switches(register, field) if not self.is_on(s)[task]), "")

    def switch_states(self, register: RegisterKey, field: Field | None = None) -> list[Flags]:
        """All that `live` and `off_reason` depend on, in every task."""
        return [self.is_on(switch) for switch in self._switches(register, field)]

    def block_is_on(self, block: str) -> Flags:
        return self.is_on(_BLOCKS[block])

    def is_on(self, switch: Switch) -> Flags:
        if switch not in self._on:
            self._on[switch] = switch.is_on(self)
        return self._on[switch]

    def _switches(self, register: RegisterKey, field: Field | None) -> list[Switch]:
        block = self.chain.generation.block_at(register.address) if register.space is Space.TASK else ""
        switches = [_BLOCKS[block]] if block in _BLOCKS else []
        if field is not None and role_of(field) is not _NO_ROLE:
            switches += _switches_within_block(common_name(field))
        return switches


def _of_type(chain: Liveness, *types: int) -> Flags:
    return np.isin(chain.values("Common.Cfg.TaskType"), types)


def _any_set(chain: Liveness, *names: str) -> Flags:
    return np.logical_or.reduce([chain.values(name) != 0 for name in names])


def _enabled(name: str, reason: str) -> Switch:
    return Switch(reason, lambda chain: _any_set(chain, name))


def _extra_stream_on(chain: Liveness, index: int) -> Flags:
    """H13's extra kernel streams have no named enable. It is taken to lie where the cores' does."""
    if chain.chain.generation.framing != "linked":
        return _any_set(chain, f"KernelDMASrc.{_EXTRA_STREAMS[index]}DMAConfig.En")
    words, _ = chain.column(builtin_register(f"AuxDMAConfig[{index}]").key)
    return words & builtin_field("CoeffDMAConfig[0].En").mask != 0


def _kernel_dma_on(chain: Liveness) -> Flags:
    streams = [chain.is_on(switch) for switch in (*_CORES, *_EXTRAS)]
    return np.logical_or.reduce([_any_set(chain, "KernelDMASrc.MasterConfig.MasterEnable"), *streams])


def _reads_dram(chain: Liveness) -> Flags:
    return _any_set(chain, "TileDMASrc.DMAConfig.En") | (chain.values("L2.SourceCfg.SourceType") == _IN_DRAM)


def _reads_second_from_dram(chain: Liveness) -> Flags:
    return _any_set(chain, "L2.SourceCfg.Source2DMA", "TileDMASrc.Src2DMAConfig.En")


def _writes_dram(chain: Liveness) -> Flags:
    return _any_set(chain, "TileDMADst.DMAConfig.En") | (chain.values("L2.ResultCfg.ResultType") == _IN_DRAM)


_IN_DRAM = 2
_TRANSPOSING_BINARY = 4  # a task type seen from H14 on
_EXTRA_STREAMS = ("Bias", "PostScale", "Palette", "NLut")
_CORES = [
    _enabled(f"KernelDMASrc.CoeffDMAConfig[{core}].En", "this kernel channel is off")
    for core in range(CORE_COUNT)
]
_EXTRAS = [
    Switch("this kernel channel is off", partial(_extra_stream_on, index=index))
    for index in range(len(_EXTRA_STREAMS))
]
_SOURCE = Switch("source 1 is not read from DRAM", _reads_dram)
_SECOND_SOURCE = Switch("source 2 is not read from DRAM", _reads_second_from_dram)
_TWO_OPERANDS = Switch("the task has one source", lambda c: ~_of_type(c, TaskType.NEURAL, TaskType.UNARY))
_MULTIPLIES = Switch("the cores are bypassed", lambda c: c.values("NE.MACCfg.OpMode") != MacOp.BYPASS)
_PALETTE = _enabled("NE.KernelCfg.PalettizedEn", "the weights have no palette")
_PLANAR_TYPES = (TaskType.UNARY, TaskType.BINARY, _TRANSPOSING_BINARY, TaskType.REDUCTION)

# A task of a type that nobody has identified may use either engine.
_BLOCKS = {
    "NE": Switch("the neural cores are idle", lambda c: ~_of_type(c, *_PLANAR_TYPES)),
    "PE": Switch("the planar engine is idle", lambda c: ~_of_type(c, TaskType.NEURAL)),
    "KernelDMASrc": Switch("the kernel DMA is off", _kernel_dma_on),
    "TileDMASrc": Switch("the source DMA is off", lambda c: c.is_on(_SOURCE) | c.is_on(_SECOND_SOURCE)),
    "TileDMADst": Switch("the result is not written to DRAM", _writes_dram),
}
_PARTS = (
    *((rf"KernelDMASrc\.Coeff\w+\[{core}\]", switch) for core, switch in enumerate(_CORES)),
    *((rf"KernelDMASrc\.(Aux\w+\[{at}\]|{name})", _EXTRAS[at]) for at, name in enumerate(_EXTRA_STREAMS)),
    (r"TileDMASrc\.Src2", _SECOND_SOURCE),
    (r"TileDMASrc\.", _SOURCE),
    (r"L2\.(Source2|Src2)|Common\.ChCfg\.Src2", _TWO_OPERANDS),
    (r"Common\.GroupConvCfg\.UnicastCin", _enabled("Common.GroupConvCfg.UnicastEn", "unicast is off")),
    (r"NE\.KernelCfg\.PalettizedBits", _PALETTE),
    (r"NE\.(KernelCfg|AccBias)\.", _MULTIPLIES),
    *(
        (
            rf"Header\.{stream}Base{number}$",
            _enabled(f"Header.{stream}BE{number}", "this slot is not enabled"),
        )
        for stream, number in ("R0", "R1", ("W", ""), ("T", ""), "K0", "K1", "K2", "K3")
    ),
)


@cache
def _switches_within_block(name: str) -> list[Switch]:
    return [switch for pattern, switch in _PARTS if re.match(pattern, name)][:1]
