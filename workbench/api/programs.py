"""Loading, editing and saving programs."""

import os
from collections.abc import Mapping
from pathlib import Path

from decoders.assignments import assignment
from decoders.containers.anec import to_anec
from decoders.errors import WorkbenchError
from decoders.program import Program
from workbench.files import write_file
from workbench.workflows.opening import open_program
from workbench.workflows.saving import save_program


def load(
    path: str | Path, *, generation: str | None = None, submit: int = 0, project: str | Path | None = None
) -> Program:
    """Read a program from any container, dump or recording. A damaged one comes with its `problems`."""
    return open_program(path, generation=generation, submit=submit, project=project)


def edit(program: Program, values: Mapping[str, str | float], *, task: int = 0) -> Program:
    """A copy of the program with fields, registers or `weights[OFFSET]` set, as by `anewb edit --set`."""
    program.require_intact("edit")
    return program.patched(*(assignment(program, task, name, str(value)) for name, value in values.items()))


def save(program: Program, path: str | Path) -> None:
    """Write a program, in the format that it came in, to a file that does not exist yet."""
    save_program(program, new_path(path))


def convert(
    program: Program, path: str | Path, *, payload_offset: int = 0x1000, keep_slots: bool = False
) -> None:
    """Write a program as ANEC to a file that does not exist yet."""
    write_file(new_path(path), to_anec(program, payload_offset=payload_offset, keep_slots=keep_slots))


def new_path(path: str | Path) -> str | Path:
    """Scripts never write over a file."""
    if os.path.lexists(path):
        raise WorkbenchError(f"{path} exists, and may be a capture: choose another name, or remove it first")
    return path
