"""H14 and later: a base address names its own slot, and a register that holds its default is left out."""

import re
from functools import cache

from decoders.fields.field import RegisterKey, Space
from decoders.fields.table import builtin_table
from decoders.meaning import harmless
from decoders.meaning.description import Remark
from decoders.meaning.reading.reader import Feature, TaskReader
from decoders.meaning.registers import STREAM_FIELDS, StreamType
from decoders.meaning.streams import KernelStream
from decoders.weights.lookup import TABLE_BYTES

_KERNEL_BASE, _TABLE_BASE = "KernelDMASrc.KernelBaseAddrLo.AddrLo", "KernelDMASrc.NLutBaseAddrLo.AddrLo"
_EXTRA_STREAMS = [f"KernelDMASrc.{name}DMAConfig.En" for name in ("Bias", "PostScale", "Palette", "NLut")]
_H18_FP16_FORMATS = (0x3211, 0xF000_3211)  # of a source, and of a result


class H14Reader(TaskReader):
    unseen = frozenset(Feature) - {Feature.PLANAR_CONSTANTS, Feature.BIAS, Feature.SPARSE, Feature.REDUCTION}
    sparse_mask_bits = 16
    planar_ties_away = True

    def second_source_type(self) -> int:
        return StreamType.DRAM if self.bits["L2.SourceCfg.Source2DMA"] else StreamType.RESIDENT

    def slot(self, role: str) -> int | None:
        return self.bits.slot(STREAM_FIELDS[role].dram.base)

    def kernel_origin(self) -> tuple[int | None, int]:
        return self.bits.slot(_KERNEL_BASE), self.bits[_KERNEL_BASE]

    def shared_table(self) -> KernelStream | None:
        bits = self.bits
        streams = zip(_EXTRA_STREAMS, harmless.EXTRA_STREAM_OFF, strict=True)
        self.excuses += [excuse for enable, excuse in streams if not bits.peek(enable)]
        if not bits[_EXTRA_STREAMS[-1]]:
            return None
        size = bits.size(size_field := "KernelDMASrc.NLutSize.Size")
        if size != TABLE_BYTES:
            bits.doubt(size_field, f"a lookup table of {size} bytes")
        return KernelStream(0, bits.slot(_TABLE_BASE), bits[_TABLE_BASE], size)

    def check_slots(self) -> None:
        generation = self.bits.generation
        for address in self.bits.task.layout.slots:
            if name := _never_relative(generation, address):
                self.bits.doubts.append(Remark(name, "a value that is relative to a slot"))


class H15Reader(H14Reader):
    unseen = frozenset(Feature)

    def second_source_type(self) -> int:
        return self.bits["L2.Source2Cfg.SourceType"]


class H16Reader(H15Reader):
    fp16_binary_point = 60


class H18Reader(H16Reader):
    def dram_interleave(self, role: str, element_bytes: int) -> int | None:
        """Its format words have a new encoding, of which only plain fp16 is known."""
        self.excuses.append(harmless.NO_TRANSFER[role])
        if self.bits[f"{STREAM_FIELDS[role].dram_format}.Value"] in _H18_FP16_FORMATS and element_bytes == 2:
            return 1
        return None


@cache
def _never_relative(generation: str, address: int) -> str:
    """A register's name, unless compilers write it relative to a slot: a base, or from H15 a DMA's setup."""
    name = builtin_table().register(generation, RegisterKey(Space.TASK, address)).full_name
    return "" if re.search("BaseAddr(Lo|Hi|Copy)|DMAConfig|Runtime$|MasterConfig|CacheDMA", name) else name
