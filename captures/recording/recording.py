"""A recording as a capture."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from captures.reader import LoadOptions, Reader
from captures.recording import records
from captures.recording.program import submit_program
from captures.recording.submits import RecordedSubmit, Submits, read_contents
from captures.source import CaptureBytes
from decoders.blob import Blob
from decoders.errors import DecodeError, Problem, WorkbenchError
from decoders.fields.table import FieldTable
from decoders.progress import Progress

if TYPE_CHECKING:
    from decoders.program import Program


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    data: Blob = field(repr=False)
    info: Mapping[str, Any]
    submits: Sequence[RecordedSubmit] = field(repr=False)
    problems: tuple[Problem, ...]
    table: FieldTable = field(repr=False)

    kind = "recording"

    @property
    def origin(self) -> str:
        """The command that was recorded, or the job that was journalled."""
        command = self.info.get("command")
        return shlex.join(map(str, command)) if isinstance(command, list) else str(self.info.get("label", ""))

    def with_table(self, table: FieldTable) -> Recording:
        return replace(self, table=table)

    def program(self, submit: int = 0) -> Program:
        """One submit as a program, which remembers the buffers that it was given."""
        count = len(self.submits)
        if not count and self.problems:
            raise DecodeError(f"{self.name} has no whole submit: {self.problems[0]}", self.problems[0].offset)
        if not count:
            reason = records.unrecorded_reason(self.info) or "the recorded command made none"
            raise WorkbenchError(f"{self.name} has no submits: {reason}")
        if not 0 <= submit < count:
            raise WorkbenchError(f"{self.name} has no submit {submit}: it has {count:,}, counted from 0")
        name = self.name if count == 1 else f"{self.name} #{submit}"
        return submit_program(self.submits[submit], name, self.info, self.problems).with_table(self.table)


def _read(source: CaptureBytes, options: LoadOptions, progress: Progress) -> Recording:
    data = source.data(progress)
    contents = read_contents(data, source.name, progress)
    problems = tuple(contents.problems)
    return Recording(source.name, Blob(data), contents.info, Submits(contents), problems, options.table)


READER = Reader("recording", lambda source: source.head.startswith(records.MAGIC), _read)
