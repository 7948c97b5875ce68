"""The respects in which two tasks can be alike, as the columns that `pairing` aligns."""

from __future__ import annotations

from functools import partial
from zlib import crc32

import numpy as np

from captures.diff.align import Tokens, combine
from captures.diff.programs.buffers import SLOT_NUMBERS, Buffers
from captures.diff.programs.fields import DEPENDENCY, ORDER_FIELDS, SIZE_FIELDS
from captures.diff.programs.pairing import Pairing, pair_tasks
from captures.diff.programs.parts import STREAM_SLOTS, Numbers, Side
from captures.diff.programs.weights import kernel_streams
from decoders.meaning.description import CORE_COUNT
from decoders.meaning.streams import LINE_BYTES
from decoders.progress import Progress
from decoders.tasks.chain import Words

_OPERATION = (
    "Common.Cfg.TaskType",
    "PE.Cfg.OpMode",
    "NE.MACCfg.OpMode",
    "NE.MACCfg.NonlinearMode",
    "Common.ConvCfg.Kw",
    "Common.ConvCfg.Kh",
)
_SHAPES = (
    "Common.InDim.Win",
    "Common.InDim.Hin",
    "Common.Cin.Cin",
    "Common.OutDim.Wout",
    "Common.OutDim.Hout",
    "Common.Cout.Cout",
)
_OPERANDS = (*STREAM_SLOTS.values(), "PE.BiasScale.Bias", "PE.BiasScale.Scale", "NE.PostScale.PostScale")
_READS_BEFORE_RELEASE = 256  # the system maps far more of a file than the line that is read
_UNWRITTEN_WORD = 0xA5C3_96E1  # any unlikely value will do: these columns only guide the alignment


def pair_sides(left: Side, right: Side, buffers: Buffers, progress: Progress) -> Pairing:
    slots = (
        [buffers.translate(left.live_column(name)) for name in STREAM_SLOTS],
        [right.live_column(name) for name in STREAM_SLOTS],
    )
    sides = left, right
    likenesses = [partial(_tokens, sides, _OPERATION + _SHAPES), partial(_tokens, sides, _OPERATION)]
    if left.program.generation == right.program.generation:
        by_content = left.program.generation == "H13" and all(len(side.program.weights) for side in sides)
        words = [_words(side, extra, by_content) for side, extra in zip(sides, slots, strict=True)]
        likenesses.insert(0, partial(_tokens, sides, _OPERATION + _SHAPES + _OPERANDS))
    else:
        words = [np.column_stack(_live_values(side, _OPERATION + _SHAPES)) for side in sides]
    return pair_tasks(words[0], words[1], likenesses, progress)


def _live_values(side: Side, names: tuple[str, ...]) -> list[Words]:
    parts = zip(names, map(side.part, names), strict=True)
    return [side.liveness.values(name) * side.live(part) for name, part in parts if part]


def _tokens(sides: tuple[Side, Side], names: tuple[str, ...]) -> tuple[Tokens, Tokens]:
    return combine(*_live_values(sides[0], names)), combine(*_live_values(sides[1], names))


def _words(side: Side, slots: list[Numbers], by_content: bool) -> Words:
    """A task's words less what shifts with its place. Its slots, and a sample of its weights, stand in."""
    shifting = [*SIZE_FIELDS, *ORDER_FIELDS, DEPENDENCY, *STREAM_SLOTS]
    columns = list(slots)
    if by_content:
        shifting += [f"KernelDMASrc.CoeffBaseAddr[{core}].Addr" for core in range(CORE_COUNT)]
        columns.append(_weights_sample(side))
    words = np.empty((len(side), len(side.places) + len(columns)), np.uint32)
    registers = words[:, : len(side.places)]
    registers[:] = side.words
    if not side.written.all():
        registers[~side.written] = _UNWRITTEN_WORD
    for part in map(side.part, shifting):
        if part and part.field and part.key in side.places:
            registers[:, side.places[part.key]] &= ~np.uint32(part.mask)
    words[:, len(side.places) :] = np.column_stack(columns)
    return words


def _weights_sample(side: Side) -> Numbers:
    """A hash of the end of what each task's first core fetches. The start may be a table that many share."""
    slots, starts, ends = kernel_streams(side, 1)[:, 0].T
    lines = np.maximum(starts, ends - 2 * LINE_BYTES)
    distinct, places = np.unique(lines * SLOT_NUMBERS + slots, return_inverse=True)
    sections, hashes = side.program.sections, []
    for count, (at, slot) in enumerate(divmod(code, SLOT_NUMBERS) for code in distinct.tolist()):
        hashes.append(crc32(sections[slot].read(at, 2 * LINE_BYTES)) if slot else 0)
        if count % _READS_BEFORE_RELEASE == 0:
            side.program.data.release()
    return np.array(hashes)[places]
