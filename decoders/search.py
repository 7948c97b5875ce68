"""Finding tasks and bytes in a program."""

from __future__ import annotations

import operator
import re
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from decoders.blob import Blob
from decoders.errors import WorkbenchError
from decoders.fields.field import WORD_MASK, RegisterKey
from decoders.fields.values import parse_integer, parse_value
from decoders.meaning.streams import format_shape
from decoders.progress import Progress

if TYPE_CHECKING:
    from decoders.program import Program

_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(rf"([^\s=!<>]+)\s*({'|'.join(_COMPARISONS)})\s*([^\s=!<>]*)")
_CHUNK_BYTES = 1 << 22


def matching_tasks(program: Program, query: str, progress: Progress) -> NDArray[np.int64]:
    """The tasks that meet each condition of `query`, such as `Cin>=64`, and have each of its other words."""
    keep = np.ones(len(program.chain), np.bool_)
    for name, sign, value in _CONDITION.findall(query):
        field = program.table.find(name, program.generation)
        column, written = program.chain.field_column(field)
        keep &= written & _COMPARISONS[sign](column, parse_value(field, value))
    words = [word for word in _CONDITION.sub(" ", query).casefold().split() if word != "and"]
    if words:
        alike = np.array(program.meanings.first_alike, np.int64)
        for first in np.unique(alike[keep]).tolist():
            progress(first, len(keep))
            meaning = program.meaning(first)
            parts = (
                meaning.operation,
                meaning.engine,
                format_shape(meaning.result.shape),
                program.writes(first),
            )
            text = " ".join((*parts, *program.reads(first))).casefold()
            if not all(word in text for word in words):
                keep[first] = False
        keep &= keep[alike]
    return np.flatnonzero(keep)


def next_differing_task(program: Program, task: int, key: RegisterKey, mask: int, step: int) -> int | None:
    """The nearest task after (`step` 1) or before (-1) this one in which these bits are not the same."""
    words, written = program.chain.column(key)
    differing = np.flatnonzero(((words ^ words[task]) & mask != 0) | (written != written[task]))
    beyond = differing[differing * step > task * step]
    return int(beyond[0 if step > 0 else -1]) if len(beyond) else None


def parse_pattern(text: str) -> bytes:
    """Hex bytes (`00 88`), a 32-bit word (`0x8800`), or else text, which quotes force."""
    text = text.strip()
    if text.lower().startswith("0x"):
        word = parse_integer(text)
        if word is None or word > WORD_MASK:
            raise WorkbenchError(f"{text} is not a 32-bit word")
        return word.to_bytes(4, "little")
    try:
        return bytes.fromhex(text)
    except ValueError:
        return text.strip('"').encode(errors="replace")


def find_bytes(data: Blob, pattern: bytes, start: int, step: int, progress: Progress) -> int | None:
    """The nearest match from `start` on (`step` 1) or before it (-1), going round the end of the data."""
    chunks = [
        [(low, min(low + _CHUNK_BYTES, end)) for low in range(begin, end, _CHUNK_BYTES)]
        for begin, end in ((start, len(data)), (0, start))
    ]
    in_order = (chunks[0] + chunks[1])[::step]
    for done, (low, high) in enumerate(in_order):
        progress(done, len(in_order))
        window = data.read(low, high - low + len(pattern) - 1)
        if (found := window.find(pattern) if step > 0 else window.rfind(pattern)) >= 0:
            return low + found
    return None
