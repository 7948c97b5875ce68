"""Containers and task chains, and everything that is then done with a program."""

import json
from contextlib import suppress
from unittest import mock

import numpy as np

from captures.diff.programs.comparison import compare_programs
from decoders import limits
from decoders.building import samples
from decoders.building.operations import LayerRecipe, build_layer
from decoders.containers import decode_program
from decoders.containers.anec import to_anec
from decoders.errors import WorkbenchError
from decoders.layer_weights.grids import grids_of
from decoders.patches import DeclareTensors, InsertTask, SpliceWeights
from decoders.program import Program
from workbench.cli import show_text
from workbench.cli.show_json import program_json
from workbench.replay import preflight
from workbench.replay.run import replay
from workbench.workflows.weights import arrays_edit, layer_arrays

_SMALL_TENSORS = 1 << 18  # so that the fuzzer spends its time on parsing, and not on arithmetic


def seeds() -> list[bytes]:
    files = [samples.elementwise("add", style=9), samples.sigmoid(), samples.matvec(), samples.long_chain(3)]
    files.append(
        bytes(build_layer(LayerRecipe("conv", "1x2x4x4", stride=2, outputs=2, kernel=(3, 3))).program.data)
    )
    programs = [decode_program(data) for data in files]
    bare = [bytes(to_anec(program).slice(0x1000, 0x3000)) for program in programs]
    return [*files, *bare, bytes(to_anec(programs[1], payload_offset=0x800))]


def _weights_go_out_and_back(program: Program) -> None:
    arrays = layer_arrays(program, 0).arrays
    assert not arrays_edit(program, arrays, [0]).patches
    if "weights" in arrays:
        zeroed = program.patched(
            *arrays_edit(program, {"weights": np.zeros_like(arrays["weights"])}, [0]).patches
        )
        assert not layer_arrays(zeroed, 0).arrays["weights"].any()


def check(data: bytes) -> None:
    program = decode_program(data, generation="H16" if data[:4] == b"\1\0\0\0" else None)
    assert bytes(program.data) == data
    tasks = range(min(len(program.chain), 4))
    json.loads("".join(program_json(program, tasks, True, {})))
    list(show_text.overview(program, tasks))
    preflight.check(program)
    with mock.patch.object(limits, "MAX_TENSOR_BYTES", _SMALL_TENSORS), suppress(WorkbenchError):
        replay(program, None, {t.slot: "ramp" for t in program.tensors if t.direction == "input"})
    if tasks:
        for grid in grids_of(program, 0).grids:
            grid.sample()
        with suppress(WorkbenchError):
            _weights_go_out_and_back(program)
        with suppress(WorkbenchError):
            compare_programs(program, program.patched(InsertTask(0, program.chain[0].data))).summary  # noqa: B018
        with suppress(WorkbenchError):
            grown = program.patched(SpliceWeights(0, 0, bytes(64)), DeclareTensors(program.tensors, 64))
            assert grown.damaged or len(grown.chain) == len(program.chain)
    decode_program(to_anec(program))
