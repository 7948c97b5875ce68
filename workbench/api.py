"""The functions that scripts call. Each does what the command of the same purpose does."""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from captures.diff.programs.comparison import Comparison, compare_programs
from captures.trace import Trace
from captures.trace.filters import select
from captures.trace.programs import as_trace
from decoders.assignments import assignment
from decoders.containers.anec import to_anec
from decoders.errors import WorkbenchError
from decoders.program import Program
from workbench.files import write_file
from workbench.replay import preflight
from workbench.replay.binding import Inputs
from workbench.replay.run import Replay, replay
from workbench.replay.targets import open_target
from workbench.workflows.opening import open_capture, open_program
from workbench.workflows.saving import save_program


def load(
    path: str | Path, *, generation: str | None = None, submit: int = 0, project: str | Path | None = None
) -> Program:
    """Read a program from any container, dump or recording. A damaged one comes with its `problems`."""
    return open_program(path, generation=generation, submit=submit, project=project)


def load_trace(path: str | Path, *, base: int | None = None, project: str | Path | None = None) -> Trace:
    """Read a log, or a program or a recording as the trace of its register writes."""
    return as_trace(open_capture(path, base=base, project=project))


def find_events(trace: Trace, expression: str) -> NDArray[np.intp]:
    """The indices of the events that match a filter."""
    return np.flatnonzero(select(trace, expression))


def edit(program: Program, values: Mapping[str, str | float], *, task: int = 0) -> Program:
    """A copy of the program with fields, registers or `weights[OFFSET]` set, as by `anewb edit --set`."""
    program.require_intact("edit")
    return program.patched(*(assignment(program, task, name, str(value)) for name, value in values.items()))


def save(program: Program, path: str | Path) -> None:
    """Write a program, in the format that it came in, to a file that does not exist yet."""
    save_program(program, _new(path))


def convert(
    program: Program, path: str | Path, *, payload_offset: int = 0x1000, keep_slots: bool = False
) -> None:
    """Write a program as ANEC to a file that does not exist yet."""
    write_file(_new(path), to_anec(program, payload_offset=payload_offset, keep_slots=keep_slots))


def diff(left: Program, right: Program, *, tasks: tuple[int, int] | None = None) -> Comparison:
    """Compare two programs, or with `tasks` one task of each."""
    return compare_programs(left, right, tasks)


def check(program: Program) -> list[preflight.Finding]:
    """What would hang or fault an M1, worst first."""
    return preflight.check(program)


def run(
    program: Program,
    inputs: Inputs | None = None,
    *,
    target: str = "model",
    force: bool = False,
    project: str | Path | None = None,
) -> Replay:
    """Replay a program. A run that is refused, hangs or fails is a result too: see its `status`."""
    with closing(open_target(target, project)) as opened:
        return replay(program, opened, inputs, force=force)


def _new(path: str | Path) -> str | Path:
    if os.path.lexists(path):
        raise WorkbenchError(f"{path} exists, and may be a capture: choose another name, or remove it first")
    return path
