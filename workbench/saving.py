"""Saving a program, edited or not, in the format that it came in."""

from collections.abc import Iterable
from pathlib import Path

from captures.recording import saved_form
from decoders.blob import Blob
from decoders.program import Program
from workbench.files import write_file


def file_form(program: Program) -> Blob:
    if program.kind == "text-dump":
        from captures.dumps import write_dump

        return Blob(write_dump(program))
    return saved_form(program)


def save_program(program: Program, path: str | Path, *, inputs: Iterable[str | Path] = ()) -> None:
    """`inputs` are the captures that must not be replaced."""
    write_file(path, file_form(program), inputs=inputs)
