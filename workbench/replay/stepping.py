"""Values inside a chain, from the software model: what a task reads and gives, and an extract's inputs."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from decoders.cutting.extraction import Extract
from decoders.cutting.rerouting import axis_order, flat_shape, result_shape
from decoders.errors import WorkbenchError
from decoders.meaning.streams import Stream
from decoders.program import Program
from decoders.progress import Progress, no_progress
from workbench.replay.binding import Inputs, input_tensors, make_job, resolve_inputs
from workbench.replay.model.target import machine_for

Arrays = dict[str, NDArray[np.float16]]


def _as_tensor(stream: Stream, values: np.ndarray) -> NDArray[np.float16]:
    return values.transpose(axis_order(stream)).reshape(flat_shape(stream)).astype(np.float16)


def as_result(program: Program, task: int, values: np.ndarray) -> NDArray[np.float16]:
    """A task's result as replays give tensors: fp16 and NCHW."""
    meaning = program.meaning(task)
    return _as_tensor(meaning.result, values).reshape(result_shape(meaning))


def named_sources(program: Program, task: int, sources: Mapping[str, np.ndarray]) -> Arrays:
    """A task's sources as NCHW arrays, under names such as `source 2 (L2+0x40)`."""
    return {
        f"{stream.role} ({program.stream_name(stream)})": _as_tensor(stream, values)
        for stream in program.meaning(task).sources
        if (values := sources.get(stream.role)) is not None
    }


def extract_inputs(
    program: Program, extract: Extract, inputs: Inputs, progress: Progress = no_progress
) -> Arrays:
    """What each input of an extract holds when the whole program is run on these inputs.

    Only the tasks before the extract are run, so the model need not cover those in it.
    """
    given = resolve_inputs(program, inputs)
    machine = machine_for(make_job(program, given, ()), progress)
    wanted = {feed.origin for feed in extract.feeds}
    every_result = map(machine.step, range(extract.tasks.start))
    results = {task: result for task, result in enumerate(every_result) if task in wanted}
    arrays = {tensor.name: np.zeros(tensor.shape, np.float16) for tensor in input_tensors(extract.program)}
    arrays |= {tensor.name: values for tensor, values in given.items() if tensor.name in arrays}
    for tensor, origin in extract.feeds:
        if isinstance(origin, int):
            arrays[tensor.name] = as_result(program, origin, results[origin])
        elif origin.exact and (values := machine.memory.read(origin)) is not None:
            arrays[tensor.name] = _as_tensor(origin, values)
        else:
            raise WorkbenchError(f"the software model cannot tell what {tensor.name} holds in {program.name}")
    return arrays
