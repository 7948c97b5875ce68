"""Weights out to NumPy files and back in, and any edit of weights, which is worked out on a worker."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from decoders.errors import WorkbenchError
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.editor import Editor

if TYPE_CHECKING:
    from decoders.patches import Patch
    from decoders.program import Program
    from workbench.workflows.editing import Edited

_FILES = "NumPy arrays (*.npz *.npy)"


def export_weights(context: Context, document: ProgramDocument) -> None:
    program, task, captures = document.program, context.selection.current.task, context.documents.paths()
    path = context.dialogs.ask_save_path("Export Weights", f"{Path(document.name).stem}-weights.npz", _FILES)
    if path is None:
        return

    def export(_: object) -> tuple[str, list[str]]:
        from workbench.workflows.weights import layer_arrays, save_layer_arrays

        found = layer_arrays(program, _with_layer(program, task))
        names = save_layer_arrays(found, path, inputs=captures)
        return f"Saved the {' and the '.join(names)} of {found.layer} to {path}", found.notices

    def report(outcome: tuple[str, list[str]]) -> None:
        _report(context, *outcome)

    context.jobs.submit(export, label=f"Saving {path.name}", on_done=report)


def import_weights(context: Context, document: ProgramDocument, *, as_bias: bool = False) -> None:
    program, task = document.program, context.selection.current.task
    title = "Import Bias" if as_bias else "Import Weights"
    path = context.dialogs.ask_open_path(title, f"{_FILES};;All files (*)")
    if path is None:
        return

    def work(_: object) -> Edited:
        from workbench.workflows.editing import Edit, edit_program

        chosen = _with_layer(program, task)
        return edit_program(program, Edit(chosen, bias=path) if as_bias else Edit(chosen, weights=path))

    def apply(edited: Edited) -> None:
        said = f"From {path.name}, {'; '.join(edited.lines)}"
        apply_to(context, document, program, edited.patches, lambda: _report(context, said, edited.notices))

    context.jobs.submit(work, label=f"Reading {path.name}", on_done=apply)


def apply_to(
    context: Context,
    document: ProgramDocument,
    program: Program,
    patches: Sequence[Patch],
    then: Callable[[], object] | None = None,
) -> None:
    """Patches of weights hold offsets, so they fit only the `program` that they were made for."""
    if document.program is not program:
        error = WorkbenchError(f"{document.name} changed while this edit was being made; make it again")
        context.show_error("The edit was not made", error)
    elif patches:
        context.shared(Editor).apply(document, patches, then)
    elif then is not None:
        then()


def _with_layer(program: Program, task: int | None) -> int | None:
    """The selected task if it has weights; else the workflow chooses, and says which."""
    from decoders.layer_weights.layers import layer_of

    return task if task is not None and task < len(program.chain) and layer_of(program, task) else None


def _report(context: Context, status: str, notices: list[str]) -> None:
    context.show_status(status)
    for notice in notices:
        context.notify(notice)
