"""Loading, editing and saving programs."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from numpy.typing import NDArray

from decoders.containers.anec import to_anec
from decoders.errors import WorkbenchError
from decoders.patches import InsertTask
from decoders.program import Program
from decoders.tasks.chain import Task
from workbench.api.arguments import require_program
from workbench.files import write_file
from workbench.workflows.editing import Edit, edit_program
from workbench.workflows.opening import open_program
from workbench.workflows.saving import save_program
from workbench.workflows.weights import ArraySource, layer_arrays


def load(
    path: str | Path, *, generation: str | None = None, submit: int = 0, project: str | Path | None = None
) -> Program:
    """Read a program from any container, dump or recording. A damaged one comes with its `problems`."""
    return open_program(path, generation=generation, submit=submit, project=project)


def edit(program: Program, values: Mapping[str, str | float], *, task: int | str | range = 0) -> Program:
    """A copy with names set to values, as by `anewb edit --set`. `task` may also be `A-B` or `all`."""
    return _edited(program, Edit(task, [(name, str(value)) for name, value in values.items()]))


def insert_task(program: Program, at: int, task: Task) -> Program:
    """A copy with a task, from any program's `chain`, as task number `at`. Its slots stay as they are."""
    require_program(program)
    program.require_intact("edit")
    return program.patched(InsertTask(at, task.data))


def remove_task(program: Program, task: int | str | range) -> Program:
    """A copy without a task, or without the tasks `A-B`."""
    return _edited(program, Edit(task, remove=True))


def set_weights(
    program: Program,
    weights: ArraySource | Program | None = None,
    bias: ArraySource | None = None,
    *,
    task: int | str | range | None = None,
) -> Program:
    """A copy of the program in which a layer has these arrays, as by `anewb edit --weights --bias`."""
    return _edited(program, Edit(task, weights=weights, bias=bias))


def reshape(
    program: Program,
    shape: Sequence[int] | str,
    weights: ArraySource | None = None,
    bias: ArraySource | None = None,
    *,
    task: int | None = None,
) -> Program:
    """A copy whose input has this shape, as by `anewb edit --shape`. `task` gets the `weights`."""
    return _edited(program, Edit(task, weights=weights, bias=bias, shape=shape))


def weights(program: Program, task: int | None = None) -> dict[str, NDArray]:
    """A layer's `weights` (output, input, y, x), `bias` and `table`: those that it has."""
    require_program(program)
    found = layer_arrays(program, task)
    for notice in found.notices:
        warnings.warn(notice, stacklevel=2)
    return found.arrays


def save(program: Program, path: str | Path) -> None:
    """Write a program, in the format that it came in, to a file that does not exist yet."""
    require_program(program)
    save_program(program, new_path(path))


def convert(
    program: Program, path: str | Path, *, payload_offset: int = 0x1000, keep_slots: bool = False
) -> None:
    """Write a program as ANEC to a file that does not exist yet."""
    require_program(program)
    write_file(new_path(path), to_anec(program, payload_offset=payload_offset, keep_slots=keep_slots))


def _edited(program: Program, wanted: Edit) -> Program:
    require_program(program)
    edited = edit_program(program, wanted)
    for notice in edited.notices:
        warnings.warn(notice, stacklevel=3)
    return edited.program


def new_path(path: str | Path) -> str | Path:
    """Scripts never write over a file."""
    if os.path.lexists(path):
        raise WorkbenchError(f"{path} exists, and may be a capture: choose another name, or remove it first")
    return path
