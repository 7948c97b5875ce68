"""The one way to a device: each job is journalled, and a device that has failed one must prove itself."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from captures.recording.records import LinuxErrno
from decoders.errors import Cancelled, WorkbenchError
from decoders.program import Program
from decoders.progress import Progress, no_progress
from workbench.machines.checks import Check
from workbench.replay.guard import job_journal
from workbench.replay.guard.known_good import KnownGood
from workbench.replay.job import Job, JobResult, Source, Status, program_digest
from workbench.replay.targets.interface import Contact, Device
from workbench.replay.targets.submission import Submission, lay_out

_POLL_SECONDS = 0.05
_ERRNOS = {
    Status.HANG: LinuxErrno.ETIMEDOUT,
    Status.FAULT: LinuxErrno.EIO,
    Status.CANCELLED: LinuxErrno.EINTR,
}


def _engine_failed(result: JobResult) -> bool:
    """An error counts if the submit itself was made, which its time shows, and was not just turned down."""
    submit_failed = result.status is Status.ERROR and result.seconds is not None
    return result.status in _ERRNOS or (submit_failed and result.errno != LinuxErrno.EINVAL)


class Guard:
    """A device as a target. Any thread may call it; jobs take turns.

    After a hang, a fault or a lost job, from this process or another, the device must pass a known-good
    program before it gets another job.
    """

    def __init__(self, device: Device) -> None:
        self.name = device.name
        self._device = device
        self._lock = threading.Lock()
        self._closing = False

    def run(self, job: Job, progress: Progress = no_progress) -> JobResult:
        try:
            submission = lay_out(job)
        except WorkbenchError as error:
            return self._result(Status.REFUSED, error)
        try:
            with self._turn(progress):
                contact, checks = self._reach(progress, prove=False)
                if contact is None:
                    raise WorkbenchError(f"the job was not sent to {self.name}: {checks[-1]}")
                result, kept = self._submit(job, submission, contact, progress)
                if result.status not in (Status.HANG, Status.FAULT):
                    return result
                advice = f"{self._recover(contact, progress)} The job is kept in {kept}"
                return replace(result, message=f"{result.message} {advice}".strip())
        except Cancelled as error:
            return self._result(Status.CANCELLED, error)
        except WorkbenchError as error:
            return self._result(Status.ERROR, error)

    def examine(self, progress: Progress = no_progress) -> list[Check]:
        """Every check up to the first that fails. The last runs the known-good program."""
        with self._turn(progress):
            return self._reach(progress, prove=True)[1]

    def fault(self, progress: Progress = no_progress, *, prove: bool = True) -> str | None:
        """Why the device cannot be trusted. Without `prove`, one that is in no doubt is only reached."""
        with self._turn(progress):
            contact, checks = self._reach(progress, prove)
        return None if contact else str(checks[-1])

    def earlier_hangs(self, program: Program) -> list[job_journal.JournalEntry]:
        """The jobs of this very program that hung, faulted or were lost, here or on any hardware."""
        return [
            entry
            for entry in job_journal.entries_of(program)
            if entry.hung and (entry.target == self.name or entry.source == Source.HARDWARE)
        ]

    def close(self) -> None:
        """Never waits: a job that is running lets go of the device when it ends."""
        self._closing = True
        if self._lock.acquire(blocking=False):
            self._end_turn()

    def _result(self, status: Status, error: WorkbenchError) -> JobResult:
        """A result names its source, so where that is not known the error is raised."""
        if self._device.source is None:
            raise error
        return JobResult(self._device.source, status, message=str(error) or status)

    @contextmanager
    def _turn(self, progress: Progress) -> Iterator[None]:
        while not self._lock.acquire(timeout=_POLL_SECONDS):
            progress(0, 0)
        try:
            yield
        except BaseException:
            self._device.disconnect()  # half a frame may be on its way
            raise
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        try:
            if self._closing:
                self._closing = False
                self._device.close()
        finally:
            self._lock.release()

    def _reach(self, progress: Progress, prove: bool) -> tuple[Contact | None, list[Check]]:
        """The device, if it can be trusted with a job."""
        contact, checks = self._device.reach(progress)
        if contact is None or not (prove or job_journal.unchecked_jobs(contact)):
            return contact, checks
        checks += self._prove(contact, progress)
        return contact if checks[-1].ok else None, checks

    def _recover(self, contact: Contact, progress: Progress) -> str:
        """Whatever happens here, the failed job's own result must reach the user."""
        try:
            last = self._prove(contact, progress)[-1]
        except WorkbenchError as error:
            self._device.disconnect()
            return f"The known-good check after it did not end ({error}), and runs before the next job."
        return "A known-good program then gave the right output." if last.ok else f"Since then {last}"

    def _submit(
        self,
        job: Job,
        submission: Submission,
        contact: Contact,
        progress: Progress,
        keep: Callable[[JobResult], bool] = _engine_failed,
    ) -> tuple[JobResult, Path]:
        """The job stays in the journal if it never returns, or if `keep` says so."""
        digest = program_digest(job.commands, job.weights)
        with job_journal.RunningJob(submission, digest, job.label, self.name, contact) as entry:
            try:
                result = self._device.run(job, progress)
            except (Cancelled, KeyboardInterrupt):
                entry.keep(LinuxErrno.EINTR)
                raise
            except WorkbenchError as error:
                raise WorkbenchError(
                    f"{error}. The job may have locked up the machine; it is kept in {entry.path}"
                ) from error
            if keep(result):
                entry.keep(result.errno or _ERRNOS.get(result.status, 0), result.seconds or 0)
            else:
                entry.forget()
        return result, entry.path

    def _prove(self, contact: Contact, progress: Progress) -> list[Check]:
        """Run the known-good program, again after a rest if it fails."""
        first, *later = contact.rests
        for rest in (first if job_journal.unchecked_jobs(contact) else 0, *later):
            _wait(rest, progress)
            checks = self._try_known_good(contact, progress)
            if checks[-1].ok:
                break
        return checks

    def _try_known_good(self, contact: Contact, progress: Progress) -> list[Check]:
        """A pass clears all doubt. A failure is kept in the journal, unless some doubt is there already."""
        trial, doubts = KnownGood(), job_journal.unchecked_jobs(contact)

        def is_new_doubt(result: JobResult) -> bool:
            return not doubts and trial.fault(result) is not None

        result, _ = self._submit(trial.job, lay_out(trial.job), contact, progress, is_new_doubt)
        if (fault := trial.fault(result)) is None:
            job_journal.mark_checked(doubts)
        return self._device.diagnose(result, fault)


def _wait(seconds: float, progress: Progress) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        progress(0, 0)
        time.sleep(_POLL_SECONDS)
