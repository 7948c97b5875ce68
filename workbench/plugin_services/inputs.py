"""Reading what a plugin's user names: captures, and files of the plugin's own."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from captures.source import CaptureBytes
from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress

if TYPE_CHECKING:
    from decoders.fields.table import FieldTable
    from decoders.program import Program


def field_table(project: str | Path | None = None) -> FieldTable:
    """The built-in fields, with those of plugins and of the project."""
    from workbench.workflows import opening as workspace

    return workspace.field_table(project)


def open_program(
    path: str | Path,
    *,
    table: FieldTable | None = None,
    generation: str | None = None,
    submit: int = 0,
    progress: Progress = no_progress,
) -> Program:
    """The program in a container, a bare chain, a dump or a recording. Check `damaged` before trusting it."""
    from workbench.workflows import opening as workspace

    return workspace.open_program(path, table=table, generation=generation, submit=submit, progress=progress)


def read_bytes(path: str | Path, progress: Progress = no_progress) -> bytes:
    """All of a file, with any compression taken off. `-` is standard input."""
    return bytes(CaptureBytes.from_path(path).data(progress))


def read_text(path: str | Path, progress: Progress = no_progress) -> str:
    """A text file in any common encoding, with LF line ends."""
    source = CaptureBytes.from_path(path)
    if source.head and source.encoding is None:
        raise WorkbenchError(f"{source.name} is not a text file")
    return source.text(progress)
