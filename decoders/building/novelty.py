"""Says where a task's shape is unlike any that Apple's compiler is known to have made for an M1.

Known are the programs published in joshuaswarren/mil-hwx-compiler, allbilly/ane and eiln/ane.
"""

from collections.abc import Iterable, Iterator

from decoders.meaning.description import CORE_COUNT, Meaning
from decoders.meaning.steps import Convolution

_LARGEST = {"groups": 256, "channels": 16384, "depth": 16, "rows": 3000, "columns": 8192}
_KERNELS = {1: {(1, 1), (1, 2), (3, 3), (1, 9), (9, 1), (9, 9)}, 2: {(1, 1), (3, 3)}}  # by stride


def novelties(meanings: Iterable[Meaning]) -> list[str]:
    """One notice, or none. It is no fault: the rules that made such a task are the same."""
    found = dict.fromkeys(what for meaning in meanings for what in _unseen(meaning))
    if not found:
        return []
    return [
        f"This shape is unlike any that Apple's compiler is known to have made: it has {'; '.join(found)}. "
        "Its layout follows the same rules, which no M1 is known to have run that far."
    ]


def _unseen(meaning: Meaning) -> Iterator[str]:
    for (what, largest), size in zip(_LARGEST.items(), meaning.domain, strict=True):
        if size > largest:
            yield f"{size:,} {what}, where the most known are {largest:,}"
    if meaning.convolution and meaning.convolution.weighted:
        yield from _unseen_convolution(meaning.convolution, meaning.domain[3:])


def _unseen_convolution(c: Convolution, picture: tuple[int, int]) -> Iterator[str]:
    stride = max(c.layer_stride)
    if c.kernel not in _KERNELS.get(stride, ()):
        yield f"a kernel of {c.kernel[0]}x{c.kernel[1]} at stride {stride}"
    if stride > 1 and any(size % stride and size > 1 for size in picture):
        yield f"a stride over an odd size, {picture[0]}x{picture[1]}"
    if c.outputs > CORE_COUNT and c.outputs % CORE_COUNT and not c.unicast:
        yield f"{c.outputs} output channels, which do not share out evenly between {CORE_COUNT} cores"
    if c.groups > 1 and c.outputs < CORE_COUNT:
        yield f"groups of fewer than {CORE_COUNT} output channels"
