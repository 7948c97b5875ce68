"""The software model as a replay target."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from decoders.blob import Blob, Buffer
from decoders.errors import Cancelled, DecodeError, WorkbenchError
from decoders.generations import generation_named
from decoders.meaning.streams import COMMANDS_SLOT, WEIGHTS_SLOT
from decoders.progress import Progress, no_progress
from decoders.tasks.framing import walk
from workbench.replay.job import Job, JobResult, Source, Status
from workbench.replay.model.errors import Hang, NotModelled
from workbench.replay.model.machine import ModelMachine


class Stop(NamedTuple):
    """A job that was run up to a task. Arrays have the `dims` of their streams."""

    outcome: JobResult
    sources: dict[str, np.ndarray]  # what that task reads, by role, even if it is then refused
    result: np.ndarray | None


class ModelTarget:
    name = "model"

    def run(self, job: Job, progress: Progress = no_progress) -> JobResult:
        return _outcome(job, ModelMachine.run_all, progress)

    def run_until(self, job: Job, task: int, progress: Progress = no_progress) -> Stop:
        """What comes after that task is not looked at."""
        sources, results = dict[str, np.ndarray](), list[np.ndarray]()

        def run(machine: ModelMachine) -> None:
            machine.run_before(task)
            sources.update(machine.sources(task))
            results.append(machine.step(task))

        return Stop(_outcome(job, run, progress), sources, next(iter(results), None))

    def close(self) -> None:
        """It holds nothing."""


def machine_for(job: Job, progress: Progress = no_progress) -> ModelMachine:
    chain = walk(job.commands, generation_named(job.generation), first_size=job.td_size, count=job.td_count)
    for problem in chain.problems:
        raise DecodeError(f"the task chain is damaged {problem}", problem.offset)
    slots: dict[int, Buffer | Blob] = {slot: bytearray(blob.view()) for slot, blob in job.buffers.items()}
    return ModelMachine(chain, slots | {COMMANDS_SLOT: job.commands, WEIGHTS_SLOT: job.weights}, progress)


def _outcome(job: Job, run: Callable[[ModelMachine], None], progress: Progress) -> JobResult:
    started = time.perf_counter()
    try:
        machine = machine_for(job, progress)
        run(machine)
    except WorkbenchError as error:
        status, message = (
            {Hang: Status.HANG, Cancelled: Status.CANCELLED}.get(type(error), Status.REFUSED),
            str(error),
        )
        if isinstance(error, NotModelled) and error.task:
            message += f". A run until task {error.task - 1} shows what comes before it"
        return JobResult(Source.MODEL, status, message=message)
    buffers = {slot: bytes(machine.memory.slots[slot]) for slot in job.read_back}
    return JobResult(Source.MODEL, Status.OK, buffers, seconds=time.perf_counter() - started)
