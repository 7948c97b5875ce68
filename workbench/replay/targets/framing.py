"""The frames that pass between the workbench and the helper. docs/formats.md describes them."""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum

from decoders.blob import Blob
from workbench.machines.link import LinkLost
from workbench.replay.targets.submission import Submission

VERSION = 1
_MAGIC = b"ANEW"
_PROBE, _JOB, _REPLY = 1, 2, 3
_READ_BACK = 1
_MAX_FACTS_BYTES = 1 << 16

_FRAME = struct.Struct("<4sHHQ")
_JOB_HEADER = struct.Struct("<QIII4x")
_BUFFER_HEADER = struct.Struct("<IIQQ")
_REPLY_HEADER = struct.Struct("<IIQQ")


class Stage(IntEnum):
    """Where the helper failed."""

    DONE = 0
    FRAMING = 1
    OPEN = 2
    ABI = 3
    ALLOCATE = 4
    MAP = 5
    SUBMIT = 6


@dataclass(frozen=True)
class Reply:
    stage: Stage
    errno: int  # Linux's numbering, whatever system this is
    seconds: float
    facts: Mapping[str, str]
    buffers: Mapping[int, bytes]


def probe_frame() -> Blob:
    return Blob(_FRAME.pack(_MAGIC, VERSION, _PROBE, 0))


def job_frame(submission: Submission) -> Blob:
    buffers = sorted(submission.buffers.items())
    payload = Blob(
        _JOB_HEADER.pack(submission.tsk_size, submission.td_count, submission.td_size, len(buffers)),
        *(
            _BUFFER_HEADER.pack(slot, _READ_BACK * (slot in submission.read_back), each.size, len(each.data))
            for slot, each in buffers
        ),
        *(each.data for _, each in buffers),
    )
    return Blob(_FRAME.pack(_MAGIC, VERSION, _JOB, len(payload)), payload)


def read_reply(receive: Callable[[int], bytes], sizes: Mapping[int, int]) -> Reply:
    """Read one reply. `sizes` are those of the slots that were asked for; no other length is believed."""
    magic, version, kind, length = _FRAME.unpack(receive(_FRAME.size))
    if magic != _MAGIC or kind != _REPLY:
        raise LinkLost("what answered is not the workbench's helper")
    if version != VERSION:
        raise LinkLost(f"the helper speaks version {version} of the framing, and this workbench {VERSION}")
    if length < _REPLY_HEADER.size:
        raise LinkLost("the helper's reply is too short")
    stage, errno, nanoseconds, facts_length = _REPLY_HEADER.unpack(receive(_REPLY_HEADER.size))
    sizes = sizes if stage == Stage.DONE else {}
    expected = _REPLY_HEADER.size + facts_length + sum(sizes.values())
    if stage > max(Stage) or facts_length > _MAX_FACTS_BYTES or length != expected:
        raise LinkLost("the helper's reply is damaged")
    lines = receive(facts_length).decode(errors="replace").split("\n")
    facts = {key: value for key, _, value in (line.partition("=") for line in lines) if key}
    buffers = {slot: receive(size) for slot, size in sorted(sizes.items())}
    return Reply(Stage(stage), errno, nanoseconds / 1e9, facts, buffers)
