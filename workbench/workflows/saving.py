"""Saving a program, edited or not, in the format that it came in."""

from collections.abc import Iterable
from pathlib import Path

from captures.recording import saved_form
from decoders.blob import Blob
from decoders.errors import WorkbenchError
from decoders.generations import H13
from decoders.program import Program
from decoders.tasks.framing import first_task_size, max_task_words
from workbench.files import write_file


def file_form(program: Program) -> Blob:
    if program.kind == "text-dump":
        from captures.dumps import write_dump

        return Blob(write_dump(program))
    if program.kind == "raw-payload" and program.generation == "H13" and not program.damaged:
        _require_readable(program)
    return saved_form(program)


def _require_readable(program: Program) -> None:
    if first_task_size(program.data.read(0, 4 * max_task_words(H13))) != program.chain[0].size:
        raise WorkbenchError(
            f"cannot save {program.name} as a bare chain, which gives no size for its first task: that task "
            "must end with its TileDMADst registers. Convert it to ANEC, and edit that instead"
        )


def save_program(program: Program, path: str | Path, *, inputs: Iterable[str | Path] = ()) -> None:
    """`inputs` are the captures that must not be replaced."""
    write_file(path, file_form(program), inputs=inputs)
