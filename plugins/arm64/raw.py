"""Where functions start in raw code, which has no symbols to say so."""

import numpy as np

from plugins.arm64.containers import BinaryLayout

_PADDING = (0, 0xD503201F)  # zeros and `nop`
_RETURNS = (0xD65F03C0, 0xD65F0BFF, 0xD65F0FFF)  # ret, retaa, retab
# Opcode mask and value, then the lsb and width of the offset, which counts instructions.
_CALL = (0xFC000000, 0x94000000, 0, 26)
_JUMPS = (
    (0xFC000000, 0x14000000, 0, 26),  # b
    (0xFF000010, 0x54000000, 5, 19),  # b.cond
    (0x7E000000, 0x34000000, 5, 19),  # cbz, cbnz
    (0x7E000000, 0x36000000, 5, 14),  # tbz, tbnz
)
_INDIRECT_JUMP = (0xFEFFF000, 0xD61F0000)  # br and its authenticated forms


def raw_layout(data: bytes) -> BinaryLayout:
    """A function starts at the first word, where a call leads, and after a return if no jump leads there.

    After an indirect jump the last rule rests until the next call target: a jump table may lead anywhere.
    """
    words = np.frombuffer(data, "<u4", len(data) // 4)
    called = np.union1d(_targets(words, *_CALL), [0])
    code = np.flatnonzero(~np.isin(words, _PADDING))
    after_return = code[1:][np.isin(words[code[:-1]], _RETURNS)]
    jumped_to = np.concatenate([_targets(words, *jump) for jump in _JUMPS])
    indirect = np.flatnonzero(words & _INDIRECT_JUMP[0] == _INDIRECT_JUMP[1])
    last_called = called[np.searchsorted(called, after_return, side="right") - 1]
    past_table = np.searchsorted(indirect, after_return) > np.searchsorted(indirect, last_called)
    starts = np.union1d(called, after_return[~past_table & ~np.isin(after_return, jumped_to)])
    return BinaryLayout(
        format="raw",
        image_base=0,
        regions=[(0, 0, len(data))],
        functions=[(4 * index, 0, "", "") for index in starts.tolist()],
        relocations=[],
    )


def _targets(words: np.ndarray, mask: int, opcode: int, lsb: int, width: int) -> np.ndarray:
    sites = np.flatnonzero(words & mask == opcode)
    offsets = (words[sites] >> lsb).astype(np.int64) & ((1 << width) - 1)
    targets = sites + offsets - (offsets >> (width - 1) << width)
    return targets[(targets >= 0) & (targets < len(words))]
