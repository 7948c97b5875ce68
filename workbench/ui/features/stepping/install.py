"""Run to Here with its two steps, and Extract Tasks."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

from decoders.progress import Progress
from workbench.ui.features.replay.session import replays
from workbench.ui.shell.context import Context


def install(context: Context) -> None:
    for name, text, step, key, tip in (
        (
            "here",
            "Run to Here",
            0,
            "F4",
            "Run up to the selected task, and show its result beside its inputs",
        ),
        ("forward", "Step Forward", 1, "F8", "Select the next task, and run to it"),
        ("back", "Step Back", -1, "F7", "Select the task before, and run to it"),
    ):
        context.add_action(
            f"step.{name}",
            text,
            partial(_run_to, context, step),
            menu="Replay",
            group=15,
            shortcut=key,
            tip=tip,
            context_menu=not step,
            enabled=partial(_can_run_to, context, step),
        )
    context.add_action(
        "step.extract",
        "E&xtract Tasks…",
        partial(_extract, context),
        menu="File",
        group=30,
        tip="Save the selected task, or a run of tasks, as a program of its own",
        context_menu=True,
        enabled=lambda: _task(context, 0) is not None,
    )


def _task(context: Context, step: int) -> int | None:
    """The task that lies `step` after the selected one, if there is one and its program is whole."""
    place = context.selection.current
    document = place.program_document
    if document is None or document.program.damaged:
        return None
    task = (place.task or 0) + step
    return task if 0 <= task < len(document.program.chain) else None


def _can_run_to(context: Context, step: int) -> bool:
    return _task(context, step) is not None and not replays(context).running


def _run_to(context: Context, step: int) -> None:
    place, task = context.selection.current, _task(context, step)
    if place.program_document and task is not None:
        if task != place.task:
            context.selection.select(replace(place, task=task, byte_range=None))
        replays(context).run(place.program_document, until=task)


def _extract(context: Context) -> None:
    document, task = context.selection.current.program_document, _task(context, 0)
    if document is None or task is None:
        return
    program, captures = replays(context).prepared(document), context.documents.paths()
    program.require_h13("extract from")
    tasks = context.dialogs.ask_text("Extract Tasks", "The task, or a run of tasks such as 3-7:", str(task))
    if not tasks:
        return
    suggestion = f"{Path(document.name).stem}-task{''.join(tasks.split())}.hwx"
    path = context.dialogs.ask_save_path("Extract Tasks", suggestion, "Programs (*.hwx)")
    if path is None:
        return

    def work(progress: Progress) -> list[str]:
        from workbench.workflows.extracting import extract, notices, save_extract

        extracted = extract(program, tasks, progress)
        save_extract(program, extracted, path, protected=captures)
        return list(notices(extracted))

    def show(notices: list[str]) -> None:
        context.open_path(
            path, on_open=lambda _: context.show_status("; ".join([f"Saved {path}", *notices[:1]]))
        )

    context.jobs.submit(work, label=f"Extracting from {document.name}", on_done=show)
