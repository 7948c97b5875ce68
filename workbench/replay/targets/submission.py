"""A job, laid out as the driver wants it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from decoders import limits
from decoders.blob import Blob, round_up
from decoders.containers.bare import WEIGHTS_ALIGNMENT
from decoders.containers.slots import renumbering
from decoders.editing import edit_chain
from decoders.errors import LimitError, WorkbenchError
from decoders.meaning.streams import LINE_BYTES, PAGE_BYTES, QUEUE_NID, SLOT_COUNT, WEIGHTS_SLOT
from decoders.tasks.chain import Chain
from decoders.tasks.finish_event import finish_corrections
from decoders.tasks.framing import walk
from decoders.tasks.layout import header_field
from workbench.replay.job import Job

_SPARE_SLOT = 2  # compilers leave it empty


@dataclass(frozen=True)
class DeviceBuffer:
    size: int
    data: Blob  # its start; the rest is zero


@dataclass(frozen=True)
class Submission:
    tsk_size: int
    td_count: int
    td_size: int
    buffers: Mapping[int, DeviceBuffer]  # by slot; slot 1 is the end of slot 0
    read_back: frozenset[int]
    stamped: tuple[str, ...] = ()  # as in `JobResult`


def lay_out(job: Job) -> Submission:
    """Raises WorkbenchError for a job that the driver could not be given."""
    tsk_size = len(job.commands)
    if job.td_count > limits.MAX_TASKS:
        raise LimitError(f"the job has {job.td_count:,} tasks, and the limit is {limits.MAX_TASKS:,}")
    if job.td_count < 1 or job.td_size % 4 or not 0 < job.td_size <= tsk_size:
        raise WorkbenchError(
            f"a chain of {tsk_size} bytes cannot be {job.td_count} tasks whose first has {job.td_size} bytes"
        )
    if unusable := [slot for slot in job.buffers if not 2 <= slot < SLOT_COUNT]:
        raise WorkbenchError(
            f"slot {unusable[0]} cannot have a buffer of its own: only 2 to {SLOT_COUNT - 1} can"
        )
    if unbound := [slot for slot in job.read_back if slot not in job.buffers]:
        raise WorkbenchError(f"slot {unbound[0]} cannot be read back: it has no buffer")

    job = _kernel_segment_first(job)
    # The driver starts the weights at the next multiple of 16, but the engine addresses them in whole lines.
    weights_offset = round_up(tsk_size, LINE_BYTES)
    stamped_chain, stamps = _stamp(job)
    commands = Blob(stamped_chain, bytes(weights_offset - tsk_size), job.weights)
    if round_up(tsk_size, WEIGHTS_ALIGNMENT) != weights_offset:
        tsk_size = weights_offset
    # The driver refuses a chain that fills its buffer, even if there are no weights.
    buffers = {0: DeviceBuffer(round_up(max(len(commands), tsk_size + 1), PAGE_BYTES), commands)}
    for slot, data in job.buffers.items():
        buffers[slot] = DeviceBuffer(round_up(max(len(data), 1), PAGE_BYTES), data)
    if (total := sum(buffer.size for buffer in buffers.values())) > limits.MAX_JOB_BYTES:
        raise LimitError(f"the job's buffers take {total:,} bytes, and the limit is {limits.MAX_JOB_BYTES:,}")
    return Submission(tsk_size, job.td_count, job.td_size, buffers, frozenset(job.read_back), stamps)


def _kernel_segment_first(job: Job) -> Job:
    """`__KERN_0` takes slot 1, after the chain, and the constants move to slot 2.

    That is how GPT-2's kernels have run on an M1 under Linux (allbilly/ane, gpt2/README.md).
    """
    slot = job.kernel_slot
    if slot is None or slot in job.read_back or _SPARE_SLOT in job.buffers:
        return job
    chain = walk(job.commands, first_size=job.td_size, count=job.td_count)
    edited, _ = edit_chain(chain, renumbering(chain, {slot: WEIGHTS_SLOT, WEIGHTS_SLOT: _SPARE_SLOT}))
    buffers = {other: data for other, data in job.buffers.items() if other != slot}
    return replace(
        job, commands=edited.data, weights=job.buffers[slot], buffers={_SPARE_SLOT: job.weights, **buffers}
    )


def as_submitted(chain: Chain) -> bytes:
    """The chain's bytes as a device gets them. No replay can tell apart two chains that agree in these.

    libane gives only the first task the queue's id, but long chains from newer compilers time out unless all
    have it.
    """
    commands = bytearray(chain.data)
    words, starts = np.frombuffer(commands, "<u4", len(commands) // 4), chain.offsets // 4
    nid = header_field("H13", "NID")
    at = starts + nid.address // 4
    words[at] = words[at] & ~np.uint32(nid.mask) | nid.insert(0, QUEUE_NID)
    for field, value in finish_corrections(chain).items():
        last = starts[-1] + field.address // 4
        words[last] = field.insert(int(words[last]), value)
    return bytes(commands)


def _stamp(job: Job) -> tuple[bytes, tuple[str, ...]]:
    chain = walk(job.commands, first_size=job.td_size)
    if len(chain) < job.td_count:
        raise WorkbenchError(f"the chain breaks off before task {len(chain)} of {job.td_count}")
    chain = chain.first(job.td_count)
    stamps = tuple(
        f"{field.full_name} {chain[-1].value(field):#x} → {value:#x} in task {len(chain) - 1}"
        for field, value in finish_corrections(chain).items()
    )
    return as_submitted(chain), stamps
