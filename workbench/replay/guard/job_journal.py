"""The job journal: each job is on disk before it is sent, so that a lock-up can be traced to its edit.

An entry is a recording of one submit. It is locked while its job runs, and removed when the job ends well.
One that is left keeps its device from being trusted until a known-good check marks it, with an empty file
beside it.
"""

from __future__ import annotations

import fcntl
import os
import secrets
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from captures.recording import records
from captures.recording.submits import Submits, read_contents
from captures.replacing import replacing, sync_folder
from decoders.blob import Blob
from decoders.errors import WorkbenchError
from decoders.program import Program
from workbench.folders import data_folder
from workbench.replay.job import program_digest
from workbench.replay.targets.interface import Contact
from workbench.replay.targets.submission import Submission

MAX_ENTRY_BYTES = 32 << 20
"""Weights and buffers that would take an entry past this are left out; the chain never is."""

KEPT_ENTRIES = 100
"""For each of hardware, the virtual ANE and plugins' targets."""

_DIGEST_LETTERS = 16
_OUTCOMES = {None: "never returned", 0: "wrong output"}
_CHECKED, _SEEN = ".checked", ".seen"


def jobs_folder() -> Path:
    return data_folder() / "jobs"


@dataclass(frozen=True)
class JournalEntry:
    """A job that did not end well."""

    path: Path
    target: str
    label: str
    source: str | None
    sent: datetime
    outcome: str
    errno: int | None

    @property
    def finished(self) -> bool:
        return self.errno is not None

    @property
    def hung(self) -> bool:
        return self.errno in (None, records.LinuxErrno.ETIMEDOUT, records.LinuxErrno.EIO)

    def __str__(self) -> str:
        return f"{self.label or 'a job'}, sent to {self.target} at {self.sent:%Y-%m-%d %H:%M:%S}"


class RunningJob:
    """Writes a job's entry. A `with` block that calls neither `forget` nor `keep` leaves it unfinished."""

    def __init__(self, submission: Submission, digest: str, label: str, target: str, device: Contact) -> None:
        folder, stamp = jobs_folder(), f"{time.time_ns():020}-{secrets.token_hex(2)}"
        self.path = folder / f"{stamp}-{digest[:_DIGEST_LETTERS]}-{_device_name(device)}.anerec"
        self._family = device.family
        data = _entry(submission, {"target": target, "label": label}, device)
        self._submit_offset = len(data) - records.SUBMIT_BYTES
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with ExitStack() as on_failure:
                with replacing(self.path) as stream:
                    fcntl.flock(stream, fcntl.LOCK_EX)
                    self._file = os.dup(stream.fileno())  # keeps the lock
                    on_failure.callback(os.close, self._file)
                    stream.writelines(data.chunks())
                sync_folder(folder)
                on_failure.pop_all()
        except OSError as error:
            raise WorkbenchError(
                f"the job was not sent, since it cannot be written to {folder}: {error.strerror}"
            ) from error

    def __enter__(self) -> RunningJob:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._file)

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)

    def keep(self, errno: int, seconds: float = 0) -> None:
        with suppress(OSError):  # it then reads as unfinished, which errs on the safe side
            os.write(self._file, bytes(records.done_record(self._submit_offset, errno, seconds)))
        earlier = _ended(f"*-{self._family}-*.anerec")
        for old in earlier[: max(len(earlier) + 1 - KEPT_ENTRIES, 0)]:
            _remove(old)


def unchecked_jobs(device: Contact) -> list[Path]:
    """The jobs, from any process, since which this device has not passed a known-good check."""
    paths = _ended(f"*-{_device_name(device)}.anerec")
    return [path for path in paths if not path.with_suffix(_CHECKED).exists()]


def mark_checked(paths: list[Path]) -> None:
    for path in paths:
        path.with_suffix(_CHECKED).touch()


def journal_entries(pattern: str = "*.anerec") -> list[JournalEntry]:
    """Oldest first."""
    entries = []
    for path in _ended(pattern):
        with suppress(OSError, WorkbenchError, IndexError, ValueError, OverflowError):  # gone, or damaged
            entries.append(_read_entry(path))
    return entries


def entries_of(program: Program) -> list[JournalEntry]:
    if not any(jobs_folder().glob("*.anerec")):  # spares reading the weights
        return []
    digest = program_digest(program.chain.data, program.weights)
    return journal_entries(f"*-{digest[:_DIGEST_LETTERS]}-*.anerec")


def take_unfinished_jobs() -> list[JournalEntry]:
    """The jobs that never got an answer. Each is returned only once, so that the user is told only once."""
    entries = [entry for entry in journal_entries() if not entry.finished]
    new = [entry for entry in entries if not entry.path.with_suffix(_SEEN).exists()]
    for entry in new:
        entry.path.with_suffix(_SEEN).touch()
    return new


def clear_journal() -> int:
    """Remove every entry, and with them all doubt about any device. Returns how many there were."""
    paths = _ended("*.anerec")
    for path in paths:
        _remove(path)
    return len(paths)


def _device_name(device: Contact) -> str:
    return f"{device.family}-{device.identity}"


def _entry(submission: Submission, info: dict[str, object], device: Contact) -> Blob:
    buffers, room = {}, MAX_ENTRY_BYTES
    for slot, buffer in sorted(submission.buffers.items()):
        if buffer.size <= room:
            buffers[slot] = Blob(buffer.data, bytes(buffer.size - len(buffer.data)))
            room -= buffer.size
    left_out = [slot or 1 for slot in sorted(submission.buffers) if slot not in buffers]
    buffers.setdefault(0, submission.buffers[0].data.slice(0, submission.tsk_size))
    return records.one_submit(
        info | {"left_out": left_out},
        records.SubmitSizes(submission.tsk_size, submission.td_count, submission.td_size),
        buffers,
        source=device.family if device.family in records.SOURCES else None,
        abi=device.abi,
        unix_time=time.time(),
    )


def _read_entry(path: Path) -> JournalEntry:
    contents = read_contents(path.read_bytes(), path.name)
    submit = Submits(contents)[0]
    return JournalEntry(
        path=path,
        target=str(contents.info.get("target", "")),
        label=str(contents.info.get("label", "")),
        source=submit.source,
        sent=datetime.fromtimestamp(submit.unix_time),
        outcome=_OUTCOMES.get(submit.errno, submit.outcome),
        errno=submit.errno,
    )


def _ended(pattern: str) -> list[Path]:
    """The entries that no process is still waiting on, oldest first."""
    ended = []
    for path in sorted(jobs_folder().glob(pattern)):
        with suppress(OSError), path.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
            if os.fstat(stream.fileno()).st_nlink:  # its job may have ended well just now
                ended.append(path)
    return ended


def _remove(path: Path) -> None:
    for suffix in (path.suffix, _CHECKED, _SEEN):
        path.with_suffix(suffix).unlink(missing_ok=True)
