"""A Neural Engine behind the Linux driver, here or over ssh, as a replay target."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from captures.recording.records import LinuxErrno
from decoders.errors import Cancelled, WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.machines.checks import Check
from workbench.machines.link import LinkLost
from workbench.machines.machine import Machine
from workbench.machines.shell import BuildFailed
from workbench.replay.job import Job, JobResult, Source, Status
from workbench.replay.targets import diagnosis, journal
from workbench.replay.targets.connection import Connection
from workbench.replay.targets.framing import Reply, Stage
from workbench.replay.targets.known_good import KnownGood
from workbench.replay.targets.outcome import job_result, known_good_checks
from workbench.replay.targets.status import DeviceStatus
from workbench.replay.targets.submission import Submission, lay_out

IDLE_SECONDS = {0: (1.2, 3.0), 1: (0.0, 2.0)}
"""By ABI, how long a doubtful device is left alone before each known-good run. Only powering down resets the
original driver's engine; ABI 1 recovers at once, or else after it has powered down."""

_POLL_SECONDS = 0.05


def _engine_failed(reply: Reply) -> bool:
    never_started = (LinuxErrno.EINVAL, LinuxErrno.EOPNOTSUPP)
    return reply.stage is Stage.SUBMIT and reply.errno not in never_started


class DeviceTarget:
    """It connects on first use and stays connected. Any thread may call it; jobs take turns.

    After a hang, a fault or a lost job, from this process or another, the device must pass a known-good
    program before it gets another job.
    """

    def __init__(self, name: str, machine: Machine, helper: str = "") -> None:
        self.name = name
        self._machine, self._helper = machine, helper
        self._source = Source.VIRTUAL if machine.is_virtual else Source.HARDWARE
        self._connection: Connection | None = None
        self._lock = threading.Lock()
        self._closing = False

    def run(self, job: Job, progress: Progress = no_progress) -> JobResult:
        try:
            submission = lay_out(job)
        except WorkbenchError as error:
            return JobResult(self._source, Status.REFUSED, message=str(error))
        try:
            with self._turn(progress):
                device, checks = self._reach(progress)
                if device and journal.unchecked_jobs(device):
                    checks = self._prove(device, progress)
                if device is None or not checks[-1].ok:
                    return self._result(Status.ERROR, f"the job was not sent to {self.name}: {checks[-1]}")
                return self._run(submission, job.label, device, progress)
        except Cancelled:
            return self._result(Status.CANCELLED, "cancelled")
        except WorkbenchError as error:
            return self._result(Status.ERROR, str(error))

    def examine(self, progress: Progress = no_progress) -> list[Check]:
        """Every check up to the first that fails. The last runs the known-good program."""
        with self._turn(progress):
            device, checks = self._reach(progress)
            return checks + self._prove(device, progress) if device else checks

    def close(self) -> None:
        """Never waits: a job that is running lets go of the machine when it ends."""
        self._closing = True
        if self._lock.acquire(blocking=False):
            self._end_turn()

    def _open_machine(self, progress: Progress) -> Machine:
        return self._machine

    def _close_machine(self) -> None:
        self._disconnect()

    def _result(self, status: Status, message: str) -> JobResult:
        return JobResult(self._source, status, message=message)

    @contextmanager
    def _turn(self, progress: Progress) -> Iterator[None]:
        while not self._lock.acquire(timeout=_POLL_SECONDS):
            progress(0, 0)
        try:
            yield
        except BaseException:
            self._disconnect()  # half a frame may be on its way
            raise
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        try:
            if self._closing:
                self._closing = False
                self._close_machine()
        finally:
            self._lock.release()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _reach(self, progress: Progress) -> tuple[DeviceStatus | None, list[Check]]:
        """The device, if it can take jobs."""
        try:
            probe = self._probe(progress)
        except Cancelled:
            raise
        except WorkbenchError as error:
            self._disconnect()
            return None, [*diagnosis.connection_checks(self._machine, self._helper, error)]
        device = DeviceStatus(probe.facts)
        self._source = device.source
        checks = [
            *diagnosis.connection_checks(self._machine, self._helper, None),
            *diagnosis.device_checks(probe),
        ]
        return device if checks[-1].ok else None, checks

    def _probe(self, progress: Progress) -> Reply:
        """Asked before every job, so that an edit is never blamed for a connection that died while idle."""
        if self._connection:
            try:
                return self._connection.probe(progress)
            except LinkLost:
                self._disconnect()
        self._connection = Connection(self._open_machine(progress), self._helper, progress)
        try:
            return self._connection.probe(progress)
        except LinkLost as error:
            if not self._helper:
                raise
            raise BuildFailed(f"{self._helper} does not work there: {error}") from error

    def _run(self, submission: Submission, label: str, device: DeviceStatus, progress: Progress) -> JobResult:
        reply, entry = self._submit(submission, label, device, progress)
        result = job_result(reply, submission.stamped)
        if result.status not in (Status.HANG, Status.FAULT):
            return result
        advice = f"{self._recovery(device, progress)} The job is kept in {entry.path}"
        return replace(result, message=f"{result.message} {advice}")

    def _recovery(self, device: DeviceStatus, progress: Progress) -> str:
        """Whatever happens here, the failed job's own result must reach the user."""
        try:
            last = self._prove(device, progress)[-1]
        except WorkbenchError as error:
            self._disconnect()
            return f"The known-good check after it did not end ({error}), and runs before the next job."
        return "A known-good program then gave the right output." if last.ok else f"Since then {last}"

    def _submit(
        self,
        submission: Submission,
        label: str,
        device: DeviceStatus,
        progress: Progress,
        keep: Callable[[Reply], bool] = _engine_failed,
    ) -> tuple[Reply, journal.RunningJob]:
        """The job stays in the journal if it never returns, or if `keep` says so."""
        assert self._connection
        with journal.RunningJob(submission, label, self.name, device) as entry:
            try:
                reply = self._connection.submit(submission, progress)
            except LinkLost as error:
                raise LinkLost(
                    f"the connection to {self.name} was lost during the job ({error}). The job may "
                    f"have locked up the machine; it is kept in {entry.path}"
                ) from error
            except (Cancelled, KeyboardInterrupt):
                entry.keep(LinuxErrno.EINTR)
                raise
            if keep(reply):
                entry.keep(reply.errno, reply.seconds)
            else:
                entry.forget()
        return reply, entry

    def _prove(self, device: DeviceStatus, progress: Progress) -> list[Check]:
        """Run the known-good program, again after a rest if it fails."""
        first, *later = IDLE_SECONDS[device.abi or 0]
        for idle in (first if journal.unchecked_jobs(device) else 0, *later):
            _wait(idle, progress)
            checks = known_good_checks(*self._try_known_good(device, progress))
            if checks[-1].ok:
                break
        return checks

    def _try_known_good(self, device: DeviceStatus, progress: Progress) -> tuple[Reply, str | None]:
        """A pass clears all doubt. A failure is kept in the journal, unless some doubt is there already."""
        trial, doubts = KnownGood(), journal.unchecked_jobs(device)

        def is_new_doubt(reply: Reply) -> bool:
            return not doubts and trial.fault(job_result(reply)) is not None

        reply, _ = self._submit(lay_out(trial.job), trial.job.label, device, progress, is_new_doubt)
        if (fault := trial.fault(job_result(reply))) is None:
            journal.mark_checked(doubts)
        return reply, fault


def _wait(seconds: float, progress: Progress) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        progress(0, 0)
        time.sleep(_POLL_SECONDS)
