"""The one interface of every replay target: a job goes in, a result that names its source comes out."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from decoders.blob import Blob
from decoders.progress import Progress, no_progress

KNOWN_GOOD_MARK, KNOWN_GOOD_MARK_AT = b"the known-good job", slice(0x2000, 0x2012)
"""In its inputs' buffers, past their tensors. It is how the virtual ANE tells that job from a user's."""


class Source(StrEnum):
    MODEL = "model"
    VIRTUAL = "virtual"
    HARDWARE = "hardware"

    @property
    def label(self) -> str:
        return {"model": "software model", "virtual": "virtual ANE (software model)"}.get(self, "hardware")


class Status(StrEnum):
    OK = "ok"
    REFUSED = "refused"  # pre-flight blocked it, or the model does not cover it; nothing ran
    HANG = "hang"  # the device timed out, or the model met an edit that is recorded as hanging
    FAULT = "fault"  # the device reported a fault (EIO)
    ERROR = "error"  # the target could not be reached or used, or the connection dropped
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Job:
    """One submit of a task chain, as the file has it: targets stamp its ids and lay out slot 0."""

    commands: bytes  # the task chain
    td_size: int  # bytes in its first task
    td_count: int
    weights: Blob  # slot 1
    buffers: Mapping[int, Blob]  # every other bound slot's whole contents, a multiple of 0x4000 bytes
    read_back: tuple[int, ...]  # the slots of `buffers` to return
    label: str = ""  # the capture and its edits in words, for the journal
    generation: str = "H13"  # only the model takes any other
    kernel_slot: int | None = None  # the one of `buffers` that holds `__KERN_0`


@dataclass(frozen=True)
class JobResult:
    source: Source
    status: Status
    buffers: Mapping[int, bytes] = field(default_factory=dict)  # empty unless the status is OK
    message: str = ""  # why it is not OK, and what to do
    seconds: float | None = None  # how long the submit took
    errno: int = 0
    stamped: tuple[str, ...] = ()  # in words, what was changed so that the driver would see the chain end
    driver: str | None = None  # its ABI, and its version where it gives one
    engine_seconds: float | None = None  # the engine's part of `seconds`, where the driver counts it


def program_digest(commands: bytes, weights: Blob) -> str:
    """What journals know a program by."""
    digest = hashlib.sha256(commands)
    for chunk in weights.chunks():
        digest.update(chunk)
    return digest.hexdigest()


class Target(Protocol):
    """Somewhere to run jobs. A failed run is a result, not an exception."""

    @property
    def name(self) -> str:
        """`model`, `local`, `ssh://…`, or a plugin's own."""

    def run(self, job: Job, progress: Progress = no_progress) -> JobResult: ...

    def close(self) -> None: ...
