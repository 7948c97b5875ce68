"""A Neural Engine behind the Linux driver, here or over ssh, as a replay target."""

from __future__ import annotations

from decoders.errors import Cancelled, WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.machines.checks import Check
from workbench.machines.link import LinkLost
from workbench.machines.machine import Machine
from workbench.machines.shell import BuildFailed
from workbench.replay.job import Job, JobResult, Source
from workbench.replay.targets import diagnosis
from workbench.replay.targets.connection import Connection
from workbench.replay.targets.framing import Reply
from workbench.replay.targets.interface import Contact
from workbench.replay.targets.outcome import job_result, known_good_checks
from workbench.replay.targets.status import DeviceStatus
from workbench.replay.targets.submission import lay_out

IDLE_SECONDS = {0: (1.2, 3.0), 1: (0.0, 2.0)}
"""By ABI, how long a doubtful device is left alone before each known-good run. Only powering down resets the
original driver's engine; ABI 1 recovers at once, or else after it has powered down."""


class DeviceTarget:
    """It connects on first use and stays connected. Jobs reach it through a `Guard`."""

    def __init__(self, name: str, machine: Machine, helper: str = "") -> None:
        self.name = name
        self.source = Source.VIRTUAL if machine.is_virtual else Source.HARDWARE
        self._machine, self._helper = machine, helper
        self._connection: Connection | None = None
        self._status = DeviceStatus({})  # as of its last answer

    def reach(self, progress: Progress) -> tuple[Contact | None, list[Check]]:
        try:
            probe = self._probe(progress)
        except Cancelled:
            raise
        except WorkbenchError as error:
            self.disconnect()
            return None, [*diagnosis.connection_checks(self._machine, self._helper, error)]
        status = self._status = DeviceStatus(probe.facts)
        self.source, abi = status.source, status.abi or 0
        checks = [
            *diagnosis.connection_checks(self._machine, self._helper, None),
            *diagnosis.device_checks(probe),
        ]
        return Contact(status.source, status.identity, abi, IDLE_SECONDS[abi]) if checks[
            -1
        ].ok else None, checks

    def run(self, job: Job, progress: Progress = no_progress) -> JobResult:
        assert self._connection, "the guard reaches a device before each job"
        submission = lay_out(job)
        try:
            reply = self._connection.submit(submission, progress)
        except LinkLost as error:
            raise LinkLost(f"the connection to {self.name} was lost during the job ({error})") from error
        self._status = DeviceStatus(reply.facts)
        return job_result(reply, submission.stamped)

    def diagnose(self, known_good: JobResult, fault: str | None) -> list[Check]:
        return known_good_checks(self._status, known_good, fault)

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def close(self) -> None:
        self.disconnect()

    def _open_machine(self, progress: Progress) -> Machine:
        return self._machine

    def _probe(self, progress: Progress) -> Reply:
        """Asked before every job, so that an edit is never blamed for a connection that died while idle."""
        if self._connection:
            try:
                return self._connection.probe(progress)
            except LinkLost:
                self.disconnect()
        self._connection = Connection(self._open_machine(progress), self._helper, progress)
        try:
            return self._connection.probe(progress)
        except LinkLost as error:
            if not self._helper:
                raise
            raise BuildFailed(f"{self._helper} does not work there: {error}") from error
