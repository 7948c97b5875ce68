"""The parameters of a layer that can be varied, and the lists of values that a user types for them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from decoders import limits
from decoders.errors import LimitError, WorkbenchError

Setting = str | tuple[int, ...]
"""A word, or one or more numbers."""

_RANGE = re.compile(r"(-?[0-9]{1,9})\.\.(-?[0-9]{1,9})(?::([1-9][0-9]{0,8}))?")
_NUMBER = re.compile(r"-?[0-9]{1,9}")
_TRUTHS = {"false": "0", "no": "0", "off": "0", "true": "1", "yes": "1", "on": "1"}
_MOST_AXES = 8  # more than the compiler takes, so that its refusal can be seen


@dataclass(frozen=True)
class Parameter:
    """`read` gives one value, or None for text that is none. `form` says what would be."""

    name: str
    meaning: str
    default: str  # in words, for people
    form: str
    read: Callable[[str], Setting | None]

    def values(self, text: str) -> list[Setting]:
        """From a list such as `1, 3, 16..64:16`, without repeats."""
        values: dict[Setting, None] = {}
        for word in _words(text.lower()):
            if (value := self.read(word)) is None:
                raise WorkbenchError(f"{self.name} cannot be {word[:40]!r}: it is {self.form}")
            values[value] = None
            if len(values) > limits.MAX_VARIANTS:
                raise LimitError(
                    f"{self.name} has more values than the limit of {limits.MAX_VARIANTS:,} variants"
                )
        if not values:
            raise WorkbenchError(f"{self.name} has no values: each is {self.form}")
        return list(values)


def spelt(value: Setting) -> str:
    return value if isinstance(value, str) else "x".join(map(str, value))


def choice(name: str, meaning: str, words: list[str]) -> Parameter:
    """The first word is the default."""
    form = f"one of {', '.join(words)}"
    return Parameter(name, meaning, words[0], form, lambda word: word if word in words else None)


def _words(text: str) -> Iterator[str]:
    for word in filter(None, map(str.strip, text.split(","))):
        if span := _RANGE.fullmatch(word):
            yield from map(str, range(int(span[1]), int(span[2]) + 1, int(span[3] or 1)) or [word])
        else:
            yield word


def _numbers(word: str, most: int, least_value: int) -> tuple[int, ...] | None:
    parts = [part.strip() for part in re.split("[x×]", word)]
    if len(parts) > most or not all(_NUMBER.fullmatch(part) and int(part) >= least_value for part in parts):
        return None
    return tuple(map(int, parts))


def _count(name: str, meaning: str, default: str) -> Parameter:
    return Parameter(name, meaning, default, "a whole number from 1", lambda word: _numbers(word, 1, 1))


def _pair(name: str, meaning: str) -> Parameter:
    def read(word: str) -> Setting | None:
        return sizes[:1] if (sizes := _numbers(word, 2, 1)) and sizes[0] == sizes[-1] else sizes

    return Parameter(name, meaning, "1", "a size such as 3, or a height and a width such as 1x9", read)


def _shape(name: str, meaning: str, default: str) -> Parameter:
    return Parameter(
        name, meaning, default, "sizes such as 1x64x8x8", lambda word: _numbers(word, _MOST_AXES, 1)
    )


def _axes(name: str, meaning: str, default: str, form: str) -> Parameter:
    return Parameter(name, meaning, default, form, lambda word: _numbers(word, _MOST_AXES, -_MOST_AXES))


def _switch(name: str, meaning: str, default: str) -> Parameter:
    def read(word: str) -> Setting | None:
        return (int(digit),) if (digit := _TRUTHS.get(word, word)) in ("0", "1") else None

    return Parameter(name, meaning, default, "0 or 1", read)


def _read_padding(word: str) -> Setting | None:
    if word in ("same", "valid"):
        return word
    return sides if (sides := _numbers(word, 4, 0)) and len(sides) == 4 else None


BATCH = _count("batch", "The input's N", "1")
CHANNELS = _count("channels", "The input's C", "64")
HEIGHT = _count("height", "The input's H", "8")
WIDTH = _count("width", "The input's W", "8")
SHAPE = _shape("shape", "The input's whole shape, of any rank, in place of N, C, H and W", "")
OUTPUTS = _count("outputs", "Output channels, or a matrix product's columns", "as the input's")
KERNEL = _pair("kernel", "The kernel's size")
STRIDE = _pair("stride", "The kernel's step")
GROUPS = _count("groups", "Groups of channels", "1")
PAD = Parameter("pad", "Padding", "same", "same, valid or TOPxBOTTOMxLEFTxRIGHT", _read_padding)
BIAS = _switch("bias", "Whether a bias is added", "0")
OPERAND = choice("operand", "What the second operand is", ["input", "weights", "scalar"])
OTHER = _shape("other", "The second operand's shape, or the result of tile", "to fit the input")
AXIS = _axes("axis", "The axes to work along", "the last longer than 1", "an axis, or several such as 2x3")
KEEP_DIMS = _switch("keep_dims", "Whether reduced axes stay", "1")
PERM = _axes("perm", "The new order of the axes", "the last two swapped", "an order such as 0x2x1x3")
