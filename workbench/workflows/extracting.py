"""Saving some of a program's tasks as a program of their own, and what they read as arrays."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from decoders.cutting.extraction import Extract, extract_tasks
from decoders.errors import WorkbenchError
from decoders.program import Program
from decoders.progress import Progress, no_progress
from decoders.wording import counted
from workbench.files import output_file, require_writable, write_file
from workbench.replay.binding import Inputs
from workbench.replay.stepping import extract_inputs
from workbench.workflows.editing import task_range


def extract(program: Program, tasks: int | str | range, progress: Progress = no_progress) -> Extract:
    """`tasks` is a number, `A-B` or `all`."""
    return extract_tasks(program, task_range(program, tasks), progress)


def notices(extracted: Extract) -> Iterator[str]:
    if extracted.loaders:
        added = counted(extracted.loaders, "added task")
        yield f"it starts with {added}, to put inputs where the others read them"
    for task, meaning in extracted.program.meanings.distinct():
        if meaning.doubts:
            number = extracted.tasks[task - extracted.loaders]
            yield f"task {number} is in doubt ({meaning.doubts[0]}), so the shapes of its tensors are unsure"


def save_extract(
    program: Program,
    extracted: Extract,
    path: Path,
    *,
    arrays_folder: Path | None = None,
    inputs: Inputs | None = None,
    protected: Iterable[str | Path] = (),
    progress: Progress = no_progress,
) -> dict[str, Path]:
    """With `arrays_folder`, also save what each of its inputs holds when `program` runs on `inputs`.

    Returns those files by the inputs' names. Nothing is written unless all of it can be worked out.
    """
    protected, files = list(protected), dict[str, Path]()
    require_writable(path, inputs=protected)
    if arrays_folder is not None:
        arrays = extract_inputs(program, extracted, inputs or {}, progress)
        try:
            arrays_folder.mkdir(exist_ok=True)
        except OSError as error:
            raise WorkbenchError(f"cannot make the folder {arrays_folder}: {error.strerror}") from error
        for name, values in arrays.items():
            stem = re.sub(r"[^\w-]", "_", name)[:200]
            taken = arrays_folder / f"{stem}.npy" in files.values()
            files[name] = arrays_folder / (f"{stem}-{len(files)}.npy" if taken else f"{stem}.npy")
            with output_file(files[name], inputs=protected) as stream:
                np.lib.format.write_array(stream, values, allow_pickle=False)
    write_file(path, extracted.program.data, inputs=protected)
    return files
