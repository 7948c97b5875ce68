"""H13: the header names the slots, and every register that a task needs is written."""

from collections.abc import Iterator

from decoders.meaning import harmless
from decoders.meaning.description import Meaning, Remark
from decoders.meaning.reading.hangs import recorded_hangs
from decoders.meaning.reading.reader import TaskReader
from decoders.meaning.registers import STREAM_FIELDS, StreamType
from decoders.meaning.streams import SECOND_SOURCE, KernelStream

_SLOT_ENABLES = {slot: slot.replace("Base", "BE") for slot in harmless.SLOT_OFF}
_EXTRA_STREAMS = [f"KernelDMASrc.AuxDMAConfig[{index}].CacheHint" for index in range(4)]


class H13Reader(TaskReader):
    sparse_mask_bits = 8
    planar_ties_away = False

    def second_source_type(self) -> int:
        return StreamType.DRAM if self.bits["L2.SourceCfg.Source2DMA"] else StreamType.RESIDENT

    def slot(self, role: str) -> int | None:
        fields = STREAM_FIELDS[role]
        return self.bits[fields.slot] if self.bits[fields.slot_enable] else None

    def kernel_origin(self) -> tuple[int | None, int]:
        return self.bits["Header.KBase0"] if self.bits["Header.KBE0"] else None, 0

    def shared_table(self) -> KernelStream | None:
        """The extra streams have no named enable. It is taken to lie in bit 0, as the cores' does."""
        streams = zip(_EXTRA_STREAMS, harmless.EXTRA_STREAM_OFF, strict=True)
        self.excuses += [excuse for name, excuse in streams if not self.bits.word(name) & 1]
        return None

    def dram_interleave(self, role: str, element_bytes: int) -> int | None:
        if role != SECOND_SOURCE:
            return super().dram_interleave(role, element_bytes)
        # Source 2 has no interleave of its own, and whether it takes that of source 1 is unknown.
        if self.has_plain_format(role, element_bytes) and self.bits.peek("TileDMASrc.Fmt.Interleave") <= 1:
            return 1
        return None

    def check_slots(self) -> None:
        peek = self.bits.peek
        self.excuses += [
            harmless.SLOT_OFF[slot] for slot, enable in _SLOT_ENABLES.items() if not peek(enable)
        ]

    def hangs(self, meaning: Meaning) -> Iterator[Remark]:
        return recorded_hangs(self.bits, meaning)

    def oddities(self, meaning: Meaning) -> Iterator[Remark]:
        told, cores = self.bits.peek("Header.ENE"), self.bits.peek("Common.Cfg.ActiveNE")
        if meaning.convolution and told != cores + 1:
            yield Remark(
                "Header.ENE", f"it is {told}, where compilers write Common.Cfg.ActiveNE + 1 = {cores + 1}"
            )
