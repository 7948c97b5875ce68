"""The case journal: each case is on disk before it runs, so that a series outlives a crash.

It is a file of JSON lines, named after all that decides the outcomes. It is locked while its series runs, and
removed when every case has an outcome. A last line that was cut short is dropped.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec
import numpy as np

from captures.replacing import sync_folder
from decoders import limits
from decoders.errors import WorkbenchError
from decoders.fields.field import Space
from workbench.replay.job import Source
from workbench.replay.series import bisections_folder, sweeps_folder

_Count = Annotated[int, msgspec.Meta(ge=0)]
_Bit = Annotated[int, msgspec.Meta(ge=0, le=31)]


class Outcome(StrEnum):
    SAME = "same"
    CHANGED = "changed"
    HANG = "hang"  # it timed out, faulted, or never returned
    REFUSED = "refused"  # by pre-flight, the model or the driver
    NOT_TESTED = "not-tested"  # a device would get the same bytes as without it
    NOT_RUN = "not-run"


class SweepHeader(msgspec.Struct, tag="sweep", frozen=True):
    """All that is needed to set the sweep up again, but for the program itself."""

    format: Literal[1]
    title: str
    program: str  # its digest
    task: _Count
    space: Space
    address: _Count
    lsb: _Bit
    msb: _Bit
    values: tuple[int, ...] | None
    target: str
    inputs: dict[str, str] | None  # None unless all were given as text

    def __post_init__(self) -> None:
        if self.lsb > self.msb:
            raise ValueError("its lowest bit is above its highest")

    @property
    def case_count(self) -> int:
        return self.msb - self.lsb + 1 if self.values is None else len(self.values)

    @property
    def folder(self) -> Path:
        return sweeps_folder()


class BisectionHeader(msgspec.Struct, tag="bisection", frozen=True):
    """Its cases are numbered as they are first tried, and known again by their labels."""

    format: Literal[1]
    title: str
    program: str  # the digest of the chain, or of the good program
    bad: str | None  # and of the bad one
    tolerance: float | None
    target: str
    inputs: dict[str, str] | None

    @property
    def case_count(self) -> int:
        return limits.MAX_BISECTION_CASES

    @property
    def folder(self) -> Path:
        return bisections_folder()


class Control(msgspec.Struct, tag="control"):
    """The program that the cases are compared with has run. Where there is none, `outputs` is empty."""

    source: Source
    outputs: str  # their digest


class Started(msgspec.Struct, tag="started"):
    case: _Count
    label: str


class Ended(msgspec.Struct, tag="ended"):
    """`not-run` takes a start back: the case was cancelled, or never reached the device."""

    case: _Count
    outcome: Outcome
    detail: str = ""
    outputs: str = ""


Header = SweepHeader | BisectionHeader
Record = Header | Control | Started | Ended
_DECODER = msgspec.json.Decoder(Record)


@dataclass
class History:
    """What a journal's records add up to."""

    header: Header
    control: Control | None = None
    ended: dict[int, Ended] = field(default_factory=dict)
    running: Started | None = None  # when the journal stops
    labels: dict[int, str] = field(default_factory=dict)
    attempts: Counter[int] = field(default_factory=Counter)  # by case, the starts that have no end

    @property
    def is_begun(self) -> bool:
        return bool(self.control or self.labels)

    def add(self, record: Record) -> None:
        match record:
            case Control():
                self.control = record
            case Started():
                self.running, self.labels[record.case] = record, record.label
                self.attempts[record.case] += 1
            case Ended():
                self.running = None
                del self.attempts[record.case]
                self.ended[record.case] = record
                if record.outcome is Outcome.NOT_RUN:
                    del self.ended[record.case]


def read_history(data: bytes, name: str) -> History | None:
    """None if not even the first line was written whole."""
    history = None
    for number, line in enumerate(data.split(b"\n")[:-1], 1):
        try:
            record = _DECODER.decode(line)
            if isinstance(record, Header) != (history is None):
                raise ValueError("the header must come first, and only there")
            history = History(record) if isinstance(record, Header) else history
            assert history is not None
            if isinstance(record, Started | Ended) and record.case >= history.header.case_count:
                raise ValueError(f"there is no case {record.case}")
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            raise WorkbenchError(
                f"{name}, line {number}: the journal is damaged ({error}); restart"
            ) from None
        history.add(record)
    return history


def encodable(text: str) -> str:
    """JSON cannot hold the undecodable bytes of a file's name."""
    return text.encode(errors="replace").decode()


def arrays_digest(arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(ascii((name, array.shape)).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


class CaseJournal:
    """`history` is what earlier runs of this very series wrote, and then what this one adds."""

    def __init__(self, header: Header, inputs_digest: str, *, restart: bool = False) -> None:
        identity = msgspec.json.encode(
            [msgspec.structs.replace(header, title="", inputs=None), inputs_digest]
        )
        self.path = header.folder / f"{hashlib.sha256(identity).hexdigest()[:24]}.jsonl"
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("a+b", buffering=0)
        except OSError as error:
            raise self._unwritable(error) from error
        try:
            self._take_up(header, restart)
        except BaseException:
            self._file.close()
            raise

    def _take_up(self, header: Header, restart: bool) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise WorkbenchError(
                f"{header.title} is running already, in another process ({self.path})"
            ) from None
        self._file.seek(0)
        data = b"" if restart else self._file.readall()
        history = read_history(data, str(self.path))
        self._file.truncate(data.rfind(b"\n") + 1)
        self.history = history or History(header)
        if history is None:
            self.write(header)
            sync_folder(self.path.parent)

    def write(self, record: Record) -> None:
        line = msgspec.json.encode(record) + b"\n"
        try:
            while line:
                line = line[self._file.write(line) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            raise self._unwritable(error) from error
        self.history.add(record)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def _unwritable(self, error: OSError) -> WorkbenchError:
        return WorkbenchError(
            f"no case is run, since the journal cannot write to {self.path}: {error.strerror}"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self.history.is_begun:  # so there is nothing to resume
            self.remove()
        self._file.close()


def unfinished(folder: Path) -> dict[Path, History]:
    """The journals that no process is writing, oldest first."""
    found = []
    for path in folder.glob("*.jsonl"):
        with suppress(OSError, WorkbenchError), path.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
            data, written = stream.read(), os.fstat(stream.fileno()).st_mtime_ns
            fcntl.flock(stream, fcntl.LOCK_UN)
            if (history := read_history(data, str(path))) and history.header.folder == folder:
                found.append((written, path, history))
    return {path: history for _, path, history in sorted(found, key=lambda entry: entry[:2])}
