"""The chip generations that can be read. Adding one takes a row here, a field table and a reader.

Subtypes and block sizes are from freedomtan/coreml_to_ane_hwx and joshuaswarren/mil-hwx-compiler.
"""

from dataclasses import dataclass
from typing import Literal

from decoders.errors import WorkbenchError


@dataclass(frozen=True)
class Generation:
    name: str
    chips: str
    subtype: int  # cpusubtype in an HWX header
    framing: Literal["linked", "sized"]
    header_words: int  # without the optional last word
    blocks: tuple[tuple[str, int, int], ...]  # name, base address, words
    tables: tuple[str, ...]
    checked: str  # how far this project's reading of it has been checked
    modelled: bool = True  # whether the software model runs it

    @property
    def address_limit(self) -> int:
        """One past the highest register address that a packet can name."""
        return 1 << (26 if self.framing == "linked" else 17)

    def block_at(self, address: int) -> str:
        """The block that holds a task register, or "" outside every block."""
        return next((name for name, base, words in self.blocks if 0 <= address - base < 4 * words), "")


_BLOCKS = ("Common", "L2", "PE", "NE", "TileDMASrc", "TileDMADst", "KernelDMASrc", "CacheDMA")
_H13_BASES = (0, 0x4800, 0x8800, 0xC800, 0x13800, 0x17800, 0x1F800)
_H14_BASES = (0, 0x500, 0x900, 0xD00, 0x1100, 0x1500, 0x1900)
_H15_BASES = (0, 0x4100, 0x4500, 0x4900, 0x4D00, 0x5100, 0x5500, 0x5900)


def _later(
    name: str,
    chips: str,
    subtype: int,
    header_words: int,
    bases: tuple[int, ...],
    words: tuple[int, ...],
    checked: str,
    *,
    modelled: bool = True,
) -> Generation:
    blocks = tuple(zip(_BLOCKS, bases, words, strict=False))
    tables = (f"{name.lower()}.tsv",)
    return Generation(name, chips, subtype, "sized", header_words, blocks, tables, checked, modelled)


_MANY = "checked against 24 published programs, whose results the model gives, and one digest from an M2"
_FEW = "checked against 2 published programs only, whose results the model gives, and against no device"
_NONE = "checked against 5 published tasks only, and against no whole file or result"

H13 = Generation(
    "H13",
    "A14, M1",
    4,
    "linked",
    10,
    tuple(zip(_BLOCKS, _H13_BASES, (16, 18, 4, 5, 28, 7, 62), strict=False)),
    ("h13.tsv", "h13-mmio.tsv"),
    "checked against real files from four compiler versions, and results that others got on an M1",
)
GENERATIONS = (
    H13,
    _later("H14", "A15, M2", 5, 8, _H14_BASES, (19, 25, 5, 5, 53, 10, 70), _MANY),
    _later("H15", "A16, M3", 6, 8, _H15_BASES, (19, 30, 15, 11, 69, 21, 72, 12), _FEW),
    _later("H16", "A17 Pro, M4", 7, 9, _H15_BASES, (23, 41, 15, 12, 81, 21, 72, 12), _FEW),
    _later("H17", "A18, M5", 9, 9, _H15_BASES, (23, 42, 16, 13, 83, 23, 74, 14), _NONE, modelled=False),
    _later("H18", "A19", 10, 9, _H15_BASES, (23, 43, 16, 13, 81, 27, 83, 14), _NONE, modelled=False),
)


def generation_named(name: str) -> Generation:
    for generation in GENERATIONS:
        if generation.name == name.upper():
            return generation
    raise WorkbenchError(f"unknown generation {name!r}: choose from {', '.join(g.name for g in GENERATIONS)}")
