"""Editing a program: from what the user asked for to the patches, as one step that can be undone."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from decoders.assignments import assignments, register_named
from decoders.building.reshaping.reshape import has_stored_weights, reshape
from decoders.errors import WeightsError, WorkbenchError
from decoders.patches import (
    DeclareTensors,
    DropWrite,
    InsertTask,
    MoveTask,
    Patch,
    RemoveTask,
    SetWeights,
    describe,
)
from decoders.program import Program
from decoders.progress import Progress, no_progress
from workbench.arrays import holds_arrays
from workbench.workflows.opening import open_program
from workbench.workflows.weights import ArraySource, arrays_edit, given_arrays, lending_patches

_TASKS = re.compile(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?")
_WEIGHTS_NAMES = re.compile(
    r"(unused )?weights( in .*)?|lookup table", re.IGNORECASE
)  # as a comparison has them


@dataclass(frozen=True)
class Edit:
    """Its parts are done in this order."""

    tasks: int | str | range | None = None  # `A-B` or `all`; None is task 0, but for weights the first layer
    sets: Sequence[tuple[str, str]] = ()
    drops: Sequence[str] = ()  # registers that are no longer written
    weights: ArraySource | Program | None = None  # arrays, or a capture that lends its own
    bias: ArraySource | None = None
    copy_to: int | None = None
    move_to: int | None = None
    remove: bool = False
    shape: Sequence[int] | str | None = None  # the input's new one. This comes first, with the weights


@dataclass
class Edited:
    program: Program  # with the patches
    patches: list[Patch] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # what was done, in words
    notices: list[str] = field(default_factory=list)

    def add(self, patches: Sequence[Patch], lines: Sequence[str] | None = None) -> None:
        """Apply further patches. `lines` sum them up, where one line for each would say less."""
        self.program = program = self.program.patched(*patches)
        self.patches += patches
        self.lines += (
            [describe(p, program.table, program.generation) for p in patches] if lines is None else lines
        )


def edit_program(program: Program, edit: Edit, progress: Progress = no_progress) -> Edited:
    """Raises WorkbenchError if any part cannot be done."""
    program.require_intact("edit")
    if (edit.copy_to is not None) + (edit.move_to is not None) + edit.remove > 1:
        raise WorkbenchError("give only one of --copy-to, --move-to and --remove")
    tasks, edited = task_range(program, 0 if edit.tasks is None else edit.tasks), Edited(program)
    layer_tasks, waiting = None if edit.tasks is None else tasks, list[Patch]()
    if edit.shape is not None:
        edit = _reshape(edited, edit, layer_tasks, progress)
    for name, value in edit.sets:
        if _WEIGHTS_NAMES.fullmatch(name.strip()):
            edited.add(waiting)
            waiting = []
            _give_weights(edited, _weights_file(name, value), None, layer_tasks)
            continue
        patches = assignments(edited.program, tasks[0], name, value)
        if patches and isinstance(patches[0], DeclareTensors):  # a second one must start from the first
            edited.add(waiting + patches)
            waiting = []
        elif patches and isinstance(patches[0], SetWeights):
            waiting += patches
        else:
            waiting += patches + [
                p for task in tasks[1:] for p in assignments(edited.program, task, name, value)
            ]
    keys = [register_named(program, name) for name in edit.drops]
    waiting += [DropWrite(task, key) for task in tasks for key in keys]
    # Each field of a register may have said that it is not written.
    drops = dict.fromkeys(patch for patch in waiting if isinstance(patch, DropWrite))
    edited.add([*(patch for patch in waiting if not isinstance(patch, DropWrite)), *drops])
    if edit.weights is not None or edit.bias is not None:
        _give_weights(edited, edit.weights, edit.bias, layer_tasks)
    edited.add(_reordering(edited.program, edit, tasks))
    return edited


def task_range(program: Program, tasks: int | str | range) -> range:
    """A number, `A-B` with both ends included, or `all`."""
    if isinstance(tasks, str):
        if tasks.strip().lower() == "all":
            return range(len(program.chain))
        if not (match := _TASKS.fullmatch(tasks.strip())):
            raise WorkbenchError(f"tasks are given as N, A-B or all, not {tasks!r}")
        tasks = range(int(match[1]), int(match[2] or match[1]) + 1)
    chosen = tasks if isinstance(tasks, range) else range(tasks, tasks + 1)
    if not chosen or chosen.step != 1:
        raise WorkbenchError(f"the tasks must ascend one by one, and {chosen.start}-{chosen.stop - 1} do not")
    program.require_task(chosen[0])
    program.require_task(chosen[-1])
    return chosen


def _reshape(edited: Edited, edit: Edit, tasks: range | None, progress: Progress = no_progress) -> Edit:
    """A convolution's new weights are part of its new shape. Returns the edit without those."""
    source, arrays = edit.weights, {}
    is_capture = isinstance(source, str | Path) and not holds_arrays(source)
    if not isinstance(source, Program) and not is_capture and has_stored_weights(edited.program):
        arrays = given_arrays(source, edit.bias)
    weights, bias = arrays.pop("weights", None), arrays.pop("bias", None)
    task = tasks[0] if tasks else None
    done = reshape(edited.program, edit.shape, weights=weights, bias=bias, task=task, progress=progress)
    edited.add(done.patches, done.lines)
    edited.notices += done.notes
    return edit if weights is None and bias is None else replace(edit, weights=arrays or None, bias=None)


def _weights_file(name: str, value: str) -> Path:
    if not Path(value).is_file():
        raise WorkbenchError(
            f"{name} takes a .npy, a .npz or a capture, not {value!r}; one value is set as weights[0x40]=0.5"
        )
    return Path(value)


def _give_weights(
    edited: Edited, weights: ArraySource | Program | None, bias: ArraySource | None, tasks: range | None
) -> None:
    if isinstance(weights, str | Path) and not holds_arrays(weights):
        weights = open_program(weights, table=edited.program.table)
    if isinstance(weights, Program):
        edited.add(lending_patches(edited.program, weights), [f"weights: those of {weights.name}"])
        weights = None
    if arrays := given_arrays(weights, bias):
        try:
            layers, patches, notices = arrays_edit(edited.program, arrays, tasks)
        except WeightsError as misfit:
            if np.ndim(arrays.get("weights", ())) != 4 or "table" in arrays:
                raise
            try:  # they may be a kernel of another size, or have more or fewer outputs
                _reshape(edited, Edit(weights=arrays), tasks)
            except WorkbenchError:
                raise misfit from None
            return
        outcome = "replaced" if patches else "the same as before"
        edited.add(patches, [f"{layer}: {', '.join(arrays)} {outcome}" for layer in layers])
        edited.notices += notices


def _reordering(program: Program, edit: Edit, tasks: range) -> list[Patch]:
    """The tasks stay together, and the first of them gets the number that was asked for."""
    if edit.copy_to is not None:
        return [InsertTask(edit.copy_to + at, program.chain[task].data) for at, task in enumerate(tasks)]
    if edit.move_to is not None:
        moves = [MoveTask(task, edit.move_to + at) for at, task in enumerate(tasks)]
        return [*(reversed(moves) if edit.move_to > tasks[0] else moves)]
    return [RemoveTask(task) for task in reversed(tasks)] if edit.remove else []
