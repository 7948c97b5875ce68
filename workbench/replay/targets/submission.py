"""A job, laid out as the driver wants it."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass

from decoders import limits
from decoders.blob import Blob, round_up
from decoders.containers.bare import WEIGHTS_ALIGNMENT
from decoders.errors import LimitError, WorkbenchError
from decoders.fields.table import builtin_table
from decoders.meaning.streams import LINE_BYTES, PAGE_BYTES, QUEUE_NID, SLOT_COUNT
from workbench.replay.job import Job

_WORD = struct.Struct("<I")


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

    # The driver starts the weights at the next multiple of 16, but the engine addresses them in whole lines.
    weights_offset = round_up(tsk_size, LINE_BYTES)
    commands = Blob(_with_queue_nid(job), bytes(weights_offset - tsk_size), job.weights)
    if round_up(tsk_size, WEIGHTS_ALIGNMENT) != weights_offset:
        tsk_size = weights_offset
    # The driver refuses a chain that fills its buffer, even if there are no weights.
    buffers = {0: DeviceBuffer(round_up(max(len(commands), tsk_size + 1), PAGE_BYTES), commands)}
    for slot, data in job.buffers.items():
        buffers[slot] = DeviceBuffer(round_up(max(len(data), 1), PAGE_BYTES), data)
    if (total := sum(buffer.size for buffer in buffers.values())) > limits.MAX_JOB_BYTES:
        raise LimitError(f"the job's buffers take {total:,} bytes, and the limit is {limits.MAX_JOB_BYTES:,}")
    return Submission(tsk_size, job.td_count, job.td_size, buffers, frozenset(job.read_back))


def _with_queue_nid(job: Job) -> bytearray:
    """libane stamps only the first task, but long chains from newer compilers time out unless all have it."""
    nid, pointer = (builtin_table().find(name) for name in ("Header.NID", "Header.NextPointer"))
    commands = bytearray(job.commands)
    offset = 0
    for index in range(job.td_count):
        if offset % 4 or offset + pointer.address + 4 > len(commands) or (index and not offset):
            raise WorkbenchError(f"the chain breaks off before task {index} of {job.td_count}")
        (word,) = _WORD.unpack_from(commands, offset + nid.address)
        _WORD.pack_into(commands, offset + nid.address, nid.insert(word, QUEUE_NID))
        offset = pointer.extract(_WORD.unpack_from(commands, offset + pointer.address)[0])
    return commands
