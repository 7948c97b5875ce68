"""The bits that are known not to change what a task computes. Any other that a reader leaves is a doubt.

An excuse is a pattern over common field names. A register's unnamed bits go by `Block.Register.?`. Some
excuses hold for every task, and the readers say which of the others hold for the task at hand.
"""

import re
from functools import cache
from typing import NamedTuple

from decoders.fields.aliases import common_name
from decoders.fields.field import WORD_MASK, Register, RegisterKey, Space
from decoders.fields.table import builtin_table
from decoders.meaning.streams import RESULT, SECOND_SOURCE, SOURCE


class Excuse(NamedTuple):
    reason: str
    pattern: str
    off: bool = False  # the bits belong to a part that is switched off, and so do not even place data

    def covers(self, name: str) -> bool:
        return _matches(self.pattern, name)


def _off(reason: str, pattern: str) -> Excuse:
    return Excuse(reason, pattern, off=True)


ALWAYS = (
    Excuse("the chain's links, ids and event masks", r"Header\.(?![RWK]B|TBase|TDSkip|.*\?)"),
    Excuse("a tag or an estimate", r"Common\.(TaskInfo|NID|DPE)\.|\w+\.\w+\.\w*UserTag|.*RuntimeKernelSize"),
    Excuse("tiling", r"Common\.(TileCfg|PatchCfg|ConvCfg3d)\.\w|Common\.Cfg\.(Sh|Acc|Context|Fill|DramSo)"),
    Excuse("how L2 is staged and waited for", r"L2\.\w+Cfg\.(Dependent|Alias|L2BfrMode)"),
    Excuse(
        "caching and the order of transfers",
        r"CacheDMA\.|[^.]+\.[^.]+\.(CrH|CacheHint|DataSetId|Dependency(Mode|Interval)|L2BfrMode|BypassEOW"
        r"|PrefetchParticipateEn)",
    ),
    Excuse("the zeroing of a row's tail", r"TileDMADst\.Fmt\.ZeroPad"),
    Excuse("a copy of another register", r"KernelDMASrc\.NLutBaseAddrCopy"),
    Excuse("the bias that MatrixBiasEn would add", r"NE\.MatrixVectorBias\.\w"),
)

# Parts that are off. Where two cover a field, the first is the better reason.
NEURAL_IDLE = _off("the neural cores are idle", r"NE\.")
PLANAR_IDLE = _off("the planar engine is idle", r"PE\.|Common\.PECfg\.")
KERNEL_DMA_OFF = _off("the kernel DMA is off", r"KernelDMASrc\.")
SOURCE_DMA_OFF = _off("the source DMA is off", r"TileDMASrc\.")
NOT_IN_DRAM = {
    SOURCE: _off("source 1 is not read from DRAM", r"TileDMASrc\.(?!Src2|DMAConfig|0x)"),
    SECOND_SOURCE: _off("source 2 is not read from DRAM", r"TileDMASrc\.Src2"),
    RESULT: _off("the result is not written to DRAM", r"TileDMADst\."),
}
ONE_SOURCE = _off(
    "the task has one source", r"L2\.(Source2|SourceCfg\.Source2|L2Cfg\.Src2)|Common\.(ChCfg|PECfg)\.Src2"
)
_CHANNEL_OFF = "this kernel channel is off"
CORE_OFF = tuple(_off(_CHANNEL_OFF, rf"KernelDMASrc\.Coeff\w+\[{core}\]\.\w") for core in range(16))
EXTRA_STREAM_OFF = tuple(
    _off(_CHANNEL_OFF, rf"KernelDMASrc\.(Aux\w+\[{index}\]\.\w|{name})")
    for index, name in enumerate(("Bias", "PostScale", "Palette", "NLut"))
)
NO_UNICAST = _off("unicast is off", r"Common\.GroupConvCfg\.UnicastCin")
NO_PALETTE = _off("the weights have no palette", r"NE\.KernelCfg\.PalettizedBits")
BYPASSED = _off("the cores are bypassed", r"NE\.(KernelCfg\.|AccBias\.|MACCfg\.BinaryPoint)")
SLOT_OFF = {
    slot: _off("this slot is not enabled", rf"{re.escape(slot)}$")
    for slot in ("Header.RBase0", "Header.RBase1", "Header.WBase", *(f"Header.KBase{n}" for n in range(4)))
}

# Parts that are on, or may be, but leave the result alone.
STAGED = {
    role: Excuse(f"the {role} only passes through L2", rf"L2\.{stream}(Base|[A-Z]\w+Stride)\.")
    for role, stream in ((SOURCE, "Source"), (SECOND_SOURCE, "Source2"), (RESULT, "(Conv)?Result"))
}
NO_TRANSFER = {
    SOURCE: Excuse("source 1 has no transfer", r"Header\.RB(ase|E)0|L2\.SourceCfg\.DMA(Fmt|Interleave)"),
    SECOND_SOURCE: Excuse(
        "source 2 has no transfer", r"Header\.RB(ase|E)1|L2\.Source2Cfg\.DMA(Fmt|Interleave)"
    ),
    RESULT: Excuse("the result has no transfer", r"Header\.WB(ase|E)|L2\.ResultCfg\.DMA(Fmt|Interleave)"),
}
SECOND_SOURCE_DMA = Excuse("source 2 has no switch of its own", r"TileDMASrc\.(Src2)?DMAConfig\.En")
NO_CORES = Excuse(
    "the cores have no work to share",
    r"Common\.(ConvCfg\.OCGSize|GroupConvCfg\.Unicast|Cfg\.ActiveNE)",
)
NO_FETCH = Excuse("nothing is fetched", r"Header\.KB(ase|E)0|KernelDMASrc\.(MasterConfig\.\w|KernelBase)")
NO_WEIGHTS = Excuse("there are no weights", r"NE\.KernelCfg\.\w")
NOT_SPARSE = Excuse("the weights are not sparse", r"Common\.Cfg\.SmallSourceMode")
NO_PADDING = Excuse("nothing outside the input is read", r"L2\.L2Cfg\.PaddingMode")
SPARE_CHANNELS = Excuse("with unicast, channels that feed no output are not read", r"Common\.Cin\.Cin")
NO_TABLE = Excuse("there is no lookup table", r"NE\.MACCfg\.Unknown20")

SWITCHES = (
    NEURAL_IDLE,
    PLANAR_IDLE,
    KERNEL_DMA_OFF,
    SOURCE_DMA_OFF,
    *NOT_IN_DRAM.values(),
    ONE_SOURCE,
    *CORE_OFF,
    *EXTRA_STREAM_OFF,
    NO_UNICAST,
    NO_PALETTE,
    BYPASSED,
    *SLOT_OFF.values(),
)

SWITCH_FIELDS = re.compile(
    r"Common\.(Cfg\.TaskType|GroupConvCfg\.UnicastEn)|L2\.\w+Cfg\.(SourceType|ResultType|Source2DMA)"
    r"|NE\.(MACCfg\.OpMode|KernelCfg\.PalettizedEn)|Header\.[RWK]BE|.*\.(En|MasterEnable)$|.*AuxDMAConfig.*\?"
)
"""The fields that decide which of SWITCHES hold. Tasks that agree in these have the same parts off."""

# Bits without a name, by register. They are set in compiled programs that give the right result, or were
# changed on an M1 to no effect (allbilly/ane).
_H13, _FROM_H14 = "H13", "H1[4-8]"
_UNNAMED = (
    ("H1[34]", r"Common\.Cfg", 1 << 23),
    ("H14", r"Common\.Cfg", 1 << 26),
    ("H1[6-8]", r"Common\.Cfg", 0x77700),  # the tiling fields of earlier generations
    ("H1[34]", r"L2\.SourceCfg", 0x0C00_0000),  # source 2's wait for an earlier result, it seems
    (_H13, r"L2\.L2Cfg", 1 << 8),
    (_H13, r"TileDMASrc\.0x138(30|34)", 1),
    (_H13, r"TileDMASrc\.0x13840", 1 << 8),
    (_H13, r"TileDMASrc\.Src2DMAConfig", 0xC_0000),
    (_H13, r"TileDMASrc\.Fmt", 0x30_0000),
    (_H13, r"TileDMADst\.DMAConfig", 0x01CC_0000),
    ("H1[34]", r"TileDMA\w+\.\w*(BaseAddr|Stride)", 0x3F),  # below the line in which they count
    (_FROM_H14, r"TileDMA\w+\.\w*DMAConfig", 0x01FF_00F0),
    (_FROM_H14, r"KernelDMASrc\.(Coeff)?\w*DMAConfig.*", 0x00FF_FFF0),
    (_FROM_H14, r"KernelDMASrc\.MasterConfig", 0x00FF_FF80),
    ("H14", r"TileDMADst\.0x01524", WORD_MASK),
    ("H1[5-8]", r"header\[2\]", 0xFF00_0000),
    ("H1[45]", r"header\[7\]", 1 << 3),
    ("H1[6-8]", r"header\[7\]", WORD_MASK),  # the live-outs that earlier generations keep in word 6
    ("H1[6-8]", r"header\[8\]", 1 << 3),
)


def unnamed_bits_name(register: Register) -> str:
    """The name by which excuses know the bits of a register that no built-in field claims."""
    if register.key.space is Space.HEADER:
        return f"Header.{register.key}.?"
    builtin = builtin_table().register(register.generation, register.key)
    prefix = common_name(builtin.fields[0]).rpartition(".")[0] if builtin.fields else builtin.full_name
    return f"{prefix}.?"


@cache
def always_harmless(generation: str, key: RegisterKey) -> int:
    """The bits of a register that matter in no task."""
    name = unnamed_bits_name(builtin_table().register(generation, key))
    name = name.removeprefix("Header.").removesuffix(".?")
    mask = 0
    for generations, pattern, bits in _UNNAMED:
        if re.fullmatch(generations, generation) and re.fullmatch(pattern, name):
            mask |= bits
    for excuse in ALWAYS:
        mask |= excused_bits(generation, key, excuse)
    return mask


def excused_bits(generation: str, key: RegisterKey, excuse: Excuse) -> int:
    """The bits of a register that an excuse covers."""
    return sum(mask for name, mask in _named_masks(generation, key) if excuse.covers(name))


@cache
def switch_bits(generation: str, key: RegisterKey) -> int:
    """The bits of a register that are among SWITCH_FIELDS."""
    return sum(mask for name, mask in _named_masks(generation, key) if SWITCH_FIELDS.match(name))


@cache
def _named_masks(generation: str, key: RegisterKey) -> tuple[tuple[str, int], ...]:
    register = builtin_table().register(generation, key)
    fields = ((common_name(field), field.mask) for field in register.fields)
    return (*fields, (unnamed_bits_name(register), register.unknown_mask))


def _matches(pattern: str, name: str) -> bool:
    return _compiled(pattern).match(name) is not None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)
