"""The window's replays as experiments: warned of, recorded, and run again."""

from __future__ import annotations

import re
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from decoders.errors import WorkbenchError
from decoders.progress import Progress
from workbench.notebook.entries.experiments import Rerun, Subject
from workbench.ui.features.notebook.anchoring import capture_of
from workbench.ui.features.notebook.jumping import report_missing
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.features.replay.session import replays
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Origin, ProgramDocument, prepared
from workbench.workflows import opening as workspace
from workbench.workflows.rerun import is_trusted_target

if TYPE_CHECKING:
    from decoders.program import Program
    from workbench.notebook.entries.content import Entry
    from workbench.notebook.project import Project
    from workbench.replay.run import Replay

_MOST_WARNINGS = 4
_GENERATED = re.compile(r"testcard|(ramp|random)(:[-+.\de]+)*|[-+]?\d[-+.\de]*")


def allow_run(context: Context, document: ProgramDocument) -> bool:
    """Show the earlier hangs of this edit and the rejected hypotheses about it, and ask."""
    if context.project is None:
        return True
    subject = Subject(document.capture_id or "", document.original, document.patches, edited=document.program)
    try:
        found = context.project.experiments.precedents(subject)
    except WorkbenchError as error:
        return context.confirm(
            "The notebook cannot say whether this hung before", str(error), "Replay Anyway"
        )
    lines = [str(precedent) for precedent in found[:_MOST_WARNINGS]]
    if len(found) > _MOST_WARNINGS:
        lines.append(f"And {len(found) - _MOST_WARNINGS} more.")
    return not found or context.confirm("This has been tried before", "\n\n".join(lines), "Replay Anyway")


def record(context: Context, document: ProgramDocument, replay: Replay) -> None:
    if context.project is None:
        return
    ran = replays(context).state(document)
    patches, weights_source, weights_path = ran.patches, ran.weights_source, ran.weights_path
    options = document.origin.options

    def write(project: Project) -> Entry:
        subject = Subject(
            capture_of(project, document), document.original, patches, options, edited=replay.program
        )
        if weights_path is not None:
            subject = replace(subject, weights_from=project.captures.add(weights_path, weights_source).sha256)
        return project.experiments.record(subject, replay)

    context.shared(NotebookState).write(
        "Recording the experiment",
        write,
        lambda entry: context.show_status(f"Recorded as experiment #{entry.id}"),
        lambda error: context.notify(f"This replay was not recorded in the notebook: {error}", "warning"),
    )


def rerun(context: Context) -> None:
    """Run the selected experiment again. Unless a tab has exactly its edits, it gets a tab of its own."""
    state = context.shared(NotebookState)
    entry, project = state.entry, state.project
    assert entry is not None

    def gather(progress: Progress) -> tuple[Rerun, Program, Program, bool]:
        setup = project.experiments.rerun(entry, progress)
        original = workspace.open_program(
            setup.path, table=context.table, progress=progress, **asdict(setup.options)
        )
        return (
            setup,
            original,
            prepared(original.patched(*setup.patches)),
            is_trusted_target(project, setup.target),
        )

    context.jobs.submit(
        gather,
        label=f"Setting up #{entry.id}",
        on_done=lambda gathered: _start(context, entry, *gathered),
        on_error=lambda error: report_missing(context, error),
    )


def _start(
    context: Context, entry: Entry, setup: Rerun, original: Program, edited: Program, trusted: bool
) -> None:
    run, session = entry.content.run, replays(context)
    assert run is not None
    question = f"It ran on {setup.target}, which is not one of your saved targets."
    if not trusted and not context.confirm(f"Rerun #{entry.id} on the toolbar's target?", question, "Rerun"):
        return
    same = (
        document
        for document in context.documents.programs()
        if (document.capture_id, document.origin.submit or 0) == (run.capture, setup.options.submit or 0)
        and document.patches == setup.patches
    )
    document = next(same, None) or _open(context, entry, setup, original, edited)
    context.tabs.show_document(document)
    for tensor, spec in run.input_specs.items():
        if _GENERATED.fullmatch(spec):  # an entry may be a stranger's, so it never names a file to read
            session.choose(document, tensor, spec)

    def start() -> None:
        target = setup.target if trusted else None
        try:
            if run.cases:
                context.panes["sweep"].present()
                context.hooks.sweep_wanted.emit(document, run.cases, setup.inputs, target)
            else:
                session.run(document, setup.inputs, target)
        except WorkbenchError as error:
            context.show_error(f"Cannot rerun #{entry.id}", error)

    if setup.weights:
        session.lend(document, setup.weights, start)
    else:
        start()


def _open(
    context: Context, entry: Entry, setup: Rerun, original: Program, edited: Program
) -> ProgramDocument:
    origin = Origin(setup.path, **asdict(setup.options))
    document = context.open_capture(original, f"{setup.path.name} (#{entry.id})", origin=origin, show=False)
    assert isinstance(document, ProgramDocument)
    document.stamp = origin.stamp()
    document.restore(setup.patches, edited)
    context.opener.opened.emit(document)
    return document
