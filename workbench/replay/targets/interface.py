"""What the guard needs of a target beyond running a job, and how a target that offers only that gets it."""

import hashlib
from dataclasses import dataclass
from typing import Protocol

from decoders.progress import Progress, no_progress
from workbench.machines.checks import Check
from workbench.replay.job import Job, JobResult, Source, Target
from workbench.replay.targets.diagnosis import KNOWN_GOOD


@dataclass(frozen=True)
class Contact:
    """A device that has answered."""

    family: str  # `hardware`, `virtual` or `plugin`
    identity: str  # the same for one device under any of its names
    abi: int = 0
    rests: tuple[float, ...] = (0,)  # the seconds for which it idles before each known-good run, if in doubt


class Device(Target, Protocol):
    """One thread calls it at a time. Its `run` raises WorkbenchError if a job's fate is unknown."""

    @property
    def source(self) -> Source | None:
        """What its results come from, once that is known."""

    def reach(self, progress: Progress) -> tuple[Contact | None, list[Check]]:
        """The checks up to the first that fails, and the device if it can take a job."""

    def diagnose(self, known_good: JobResult, fault: str | None) -> list[Check]:
        """What its last job, the known-good program, says of it. `fault` is what was wrong with that."""

    def disconnect(self) -> None:
        """An exchange was cut short, so the next must start afresh."""


class PlainDevice:
    """Any target as a device. It is known by its name."""

    def __init__(self, target: Target) -> None:
        self._target, self.name = target, target.name
        self.source: Source | None = None

    def run(self, job: Job, progress: Progress = no_progress) -> JobResult:
        result = self._target.run(job, progress)
        self.source = result.source
        return result

    def reach(self, progress: Progress) -> tuple[Contact | None, list[Check]]:
        return Contact("plugin", hashlib.sha256(ascii(self.name).encode()).hexdigest()[:12]), []

    def diagnose(self, known_good: JobResult, fault: str | None) -> list[Check]:
        if fault:
            return [Check(KNOWN_GOOD, False, fault, "Its results cannot be trusted until it passes.")]
        return [Check(KNOWN_GOOD, True, f"right sums on the {known_good.source.label}")]

    def disconnect(self) -> None:
        """A target looks after its own connection."""

    def close(self) -> None:
        self._target.close()
