"""A program the size of a real model: different tasks, each a convolution with weights of its own."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from decoders.assignments import assignment
from decoders.building import samples
from decoders.containers import decode_program
from decoders.containers.hwx_writer import write_hwx
from decoders.meaning.registers import CORE_FIELDS, builtin_field
from decoders.meaning.streams import LINE_BYTES, dense_strides
from decoders.patches import DeclareTensors, SpliceWeights
from decoders.tasks.framing import link, walk

TASKS = 13_000
_INPUTS = 304  # with 64 outputs, that makes 38 KiB of weights a task, and 506 MB in all


def write_large_model(path: Path, tasks: int = TASKS, seed: int = 0) -> None:
    """Two seeds give the same tasks, and weights that nearly all differ."""
    layer = decode_program(samples.matvec())
    cores = CORE_FIELDS[: len(layer.meaning(0).kernels)]
    lines = 2 * _INPUTS * layer.meaning(0).result.shape[1] // len(cores) // LINE_BYTES
    values = {"Common.Cin.Cin": _INPUTS} | {core.size: lines for core in cores}
    layer = layer.patched(*(assignment(layer, 0, name, str(value)) for name, value in values.items()))
    task = layer.chain[0]
    words = np.tile(np.frombuffer(task.data, "<u4"), (tasks, 1))
    for index, core in enumerate(cores):
        field = builtin_field(core.base)
        words[:, task.layout.positions[field.register_key]] = (
            np.arange(tasks) * len(cores) + index
        ) * lines << field.lsb
    chain = walk(link([row.tobytes() for row in words], layer.chain.generation)[0], first_size=task.size)
    program = decode_program(write_hwx(chain, layer.tensors, bytes(LINE_BYTES)))
    halves = np.random.default_rng(seed).integers(
        0x2000, 0x3000, tasks * len(cores) * lines * LINE_BYTES // 2, np.uint16
    )
    source = layer.meaning(0).sources[0]
    wider = (
        replace(t, shape=source.shape, strides=dense_strides(source.shape))
        for t in layer.tensors
        if t.slot == source.slot
    )
    program = program.patched(SpliceWeights(0, LINE_BYTES, halves.tobytes()), DeclareTensors(tuple(wider)))
    with path.open("wb") as stream:
        stream.writelines(program.data.chunks())
