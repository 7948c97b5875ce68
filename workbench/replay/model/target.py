"""The software model as a replay target."""

import time
from collections.abc import Iterator
from itertools import islice

import numpy as np

from decoders.blob import Blob, Buffer
from decoders.errors import Cancelled, DecodeError, WorkbenchError
from decoders.generations import generation_named
from decoders.meaning.streams import COMMANDS_SLOT, WEIGHTS_SLOT
from decoders.progress import Progress, no_progress
from decoders.tasks.chain import Chain
from decoders.tasks.framing import walk
from workbench.replay.job import Job, JobResult, Source, Status
from workbench.replay.model.errors import Hang
from workbench.replay.model.machine import TaskRun, run_chain, task_runs


class ModelTarget:
    name = "model"

    def run(self, job: Job, progress: Progress = no_progress) -> JobResult:
        started = time.perf_counter()
        try:
            chain, memory = _load(job)
            run_chain(chain, memory, progress)
        except WorkbenchError as error:
            status = {Hang: Status.HANG, Cancelled: Status.CANCELLED}.get(type(error), Status.REFUSED)
            return JobResult(Source.MODEL, status, message=str(error))
        buffers = {slot: bytes(memory[slot]) for slot in job.read_back}
        return JobResult(Source.MODEL, Status.OK, buffers, seconds=time.perf_counter() - started)

    def close(self) -> None:
        """It holds nothing."""


def job_runs(job: Job, progress: Progress = no_progress) -> Iterator[TaskRun]:
    """Each task's inputs and result in turn. Raises a ModelError only on reaching one that it cannot run."""
    return task_runs(*_load(job), progress)


def result_of_task(job: Job, task: int, progress: Progress = no_progress) -> np.ndarray:
    """The tensor that one task produces, NCHW, found by running the job up to it. Any depth goes into H."""
    result = next(islice(job_runs(job, progress), task, None)).result
    return result.reshape(*result.shape[:2], -1, result.shape[4])


def _load(job: Job) -> tuple[Chain, dict[int, Buffer | Blob]]:
    chain = walk(job.commands, generation_named(job.generation), first_size=job.td_size, count=job.td_count)
    for problem in chain.problems:
        raise DecodeError(f"the task chain is damaged {problem}", problem.offset)
    memory: dict[int, Buffer | Blob] = {slot: bytearray(blob.view()) for slot, blob in job.buffers.items()}
    return chain, memory | {COMMANDS_SLOT: job.commands, WEIGHTS_SLOT: job.weights}
