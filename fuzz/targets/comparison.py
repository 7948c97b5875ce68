"""Comparing a program that may be anything with sound ones, and copying the changes across."""

import json
import struct
from contextlib import suppress
from functools import cache

from captures.diff.programs.changes import LEFT, RIGHT
from captures.diff.programs.copying import patches_for
from captures.diff.programs.matrix import Matrix
from captures.diff.programs.weight_pictures import pictures_of
from decoders.building import samples
from decoders.containers import decode_program
from decoders.containers.anec import to_anec
from decoders.errors import WorkbenchError
from decoders.generations import generation_named
from decoders.program import Program
from decoders.tasks.framing import SIZED_PREFIX, link


def seeds() -> list[bytes]:
    chains = [
        bytes(to_anec(decode_program(data)).slice(0x1000, 0x1400))
        for data in (samples.sigmoid(), samples.chain())
    ]
    later = [
        *[0] * 9,
        0x8080_0001,
        1,
        0x30,
        0x2300_9344,
        0,
        0,
    ]  # a header, a masked packet and one with a slot
    return [*chains, link([struct.pack("<15I", *later)] * 2, generation_named("H16"))[0]]


@cache
def _references() -> list[Program]:
    return [_decoded(data) for data in seeds()]


def _decoded(data: bytes) -> Program:
    return decode_program(data, generation="H16" if data.startswith(SIZED_PREFIX) else None)


def check(data: bytes) -> None:
    program = _decoded(data)
    matrix = Matrix([program, program, _references()[len(data) % 3]])
    json.dumps([row.to_json() for row in matrix], allow_nan=False)
    itself, comparison = matrix.comparisons
    assert not itself.changes
    json.dumps([comparison.summary, *(change.to_json() for change in comparison.changes)], allow_nan=False)
    for group in comparison.changes.groups[:4]:
        if group.change.weights:
            pictures_of(group.change.weights)
        for side in (LEFT, RIGHT):
            with suppress(WorkbenchError):
                comparison.programs[side].patched(*patches_for(comparison, group, side))
