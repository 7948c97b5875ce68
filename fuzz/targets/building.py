"""The options of a new layer as they are typed, then a bit flipped in what was built, then a new shape."""

import math

from decoders.building.arguments import as_shape, whole_numbers
from decoders.building.operations import OPERATIONS
from decoders.building.reshaping.reshape import reshape
from decoders.patches import SetBits
from workbench.replay.preflight import check as preflight
from workbench.workflows.building import new_program

_OPTIONS = {"stride", "groups", "pad", "axis", "perm", "other", "value", "outputs", "kernel", "activation"}
_MOST_VALUES = 4096  # larger layers only take longer


def seeds() -> list[bytes]:
    return [
        b"\0\0\0conv 4x6x6 2x4x3x9 kernel=3 stride=2 groups=2 pad=valid activation=gelu",
        b"\0\x20\1softmax 2x3x4 1x5x1x7 axis=HW",
        b"\1\x50\4matmul 17x8 2x32x4 other=8x3",
        b"\0\0\0transpose 2x3x4x5 1x1x2x2 perm=0,2,3,1",
        b"\0\0\0less 3x1x4 3x2x2 value=0.5",
        b"\0\0\0tile 3x1x1 3x1x2 other=3x2x4",
        b"\0\0\0transpose 2x3x4 3x2x2 axis=CH",
        *(b"\0\0\0%s 2x3x8 4x1x5" % op.encode() for op in OPERATIONS),
    ]


def check(data: bytes) -> None:
    words = data[3:].decode(errors="surrogateescape").split(" ")
    if len(words) < 3 or any(math.prod(as_shape(shape)) > _MOST_VALUES for shape in words[1:3]):
        return
    texts = {name: text for name, _, text in (word.partition("=") for word in words[3:]) if name in _OPTIONS}
    if any(abs(math.prod(whole_numbers(text) or ())) > 64 for text in texts.values()):
        return
    program = new_program(words[0], words[1], texts, "new.hwx").program
    assert not preflight(program)
    if data[1]:
        task = program.chain[data[0] % len(program.chain)]
        key, bit = sorted(task.layout.positions)[data[1] % len(task.layout.positions)], data[2] % 32
        program = program.patched(SetBits(task.index, key, ~(task.word(key) or 0) >> bit & 1, bit, 1))
    findings = preflight(program.patched(*reshape(program, words[2]).patches))
    assert data[1] or not findings
