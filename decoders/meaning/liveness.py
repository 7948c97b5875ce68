"""Which fields of a task matter: those that change what it computes, those that only place its data, and
those of a part that its meaning says is switched off.

Everything here goes by common names (see `aliases`), so it holds for every generation.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import StrEnum
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decoders.fields.aliases import common_name, field_by_common_name
from decoders.fields.field import Field, RegisterKey
from decoders.fields.table import builtin_table
from decoders.meaning.harmless import SWITCHES, Excuse, switch_bits, unnamed_bits_name
from decoders.meaning.reading.defaults import presumed_default
from decoders.meaning.task import meaning_of_task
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
    (r"Header\.ENE|Common\.(ConvCfg|Tile|Patch|NECfg|PECfg|Cfg\.(S|A|Fill|Dram))", _LAYOUT, ""),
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
        self._on: dict[Excuse, Flags] = {}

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
        for state in self.switch_states(register, field):
            live &= state
        return live

    def off_reason(self, task: int, register: RegisterKey, field: Field | None = None) -> str:
        """Why these bits are idle in one task, or "" if their part of it is on."""
        return next((s.reason for s in self._switches(register, field) if not self.is_on(s)[task]), "")

    def switch_states(self, register: RegisterKey, field: Field | None = None) -> list[Flags]:
        """All that `live` and `off_reason` depend on, in every task."""
        return [self.is_on(switch) for switch in self._switches(register, field)]

    def block_is_on(self, block: str) -> Flags:
        return np.logical_and.reduce([self.is_on(switch) for switch in _switches_over(f"{block}.")])

    def is_on(self, switch: Excuse) -> Flags:
        if switch not in self._on:
            kinds, of_task = self._kinds
            self._on[switch] = np.array([switch not in excuses for excuses in kinds], np.bool_)[of_task]
        return self._on[switch]

    @cached_property
    def _kinds(self) -> tuple[list[frozenset[Excuse]], NDArray[np.intp]]:
        """The excuses of one task for each way in which the chain sets its switches, and each task's way.

        So a chain of thousands of different tasks has only a few of them read.
        """
        chain, generation = self.chain, self.chain.generation.name
        columns: list[np.ndarray] = [chain.layout_ids.astype(np.uint32)]
        columns += [
            self.column(key)[0] & mask for key in chain.keys if (mask := switch_bits(generation, key))
        ]
        ways = np.stack([column for column in columns if column.any()] or columns[:1], axis=1)
        _, firsts, of_task = np.unique(
            ways.view(f"V{4 * ways.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        return [meaning_of_task(chain[first], generation).excuses for first in firsts.tolist()], of_task

    def _switches(self, register: RegisterKey, field: Field | None) -> list[Excuse]:
        generation = self.chain.generation.name
        if field is not None and field_by_common_name(common_name(field), generation):
            return _switches_over(common_name(field))
        return _switches_over(unnamed_bits_name(builtin_table().register(generation, register)))


@cache
def _switches_over(name: str) -> list[Excuse]:
    return [switch for switch in SWITCHES if switch.covers(name)]
