"""Running one of the notebook's experiments again, in the window."""

from __future__ import annotations

from pathlib import Path

from decoders.errors import WorkbenchError
from decoders.progress import Progress
from workbench.replay.inputs import is_generated
from workbench.ui.features.notebook.jumping import report_missing
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.features.replay.session import replays
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Origin, ProgramDocument, prepared
from workbench.workflows.rerun import Rerun, prepare_rerun


def rerun(context: Context) -> None:
    """Run the selected experiment again. Unless a tab has exactly its edits, it gets a tab of its own."""
    state = context.shared(NotebookState)
    entry, project = state.entry, state.project
    assert entry is not None

    def gather(progress: Progress) -> Rerun:
        setup = prepare_rerun(project, entry, progress)
        prepared(setup.subject.edited)
        return setup

    context.jobs.submit(
        gather,
        label=f"Setting up #{entry.id}",
        on_done=lambda setup: _start(context, entry.id, setup),
        on_error=lambda error: report_missing(context, error),
    )


def _start(context: Context, number: int, setup: Rerun) -> None:
    run, subject, session = setup.run, setup.subject, replays(context)
    question = f"It ran on {run.target}, which is not one of your saved targets."
    if not (setup.target or context.confirm(f"Rerun #{number} on the toolbar's target?", question, "Rerun")):
        return
    same = (
        document
        for document in context.documents.programs()
        if (document.capture_id, document.submit) == (run.capture, subject.options.get("submit") or 0)
        and document.patches == subject.patches
    )
    document = next(same, None) or _open(context, number, setup)
    context.tabs.show_document(document)
    session.state(document).weights = subject.weights
    session.set_binding(document, setup.bind)
    for tensor, spec in run.input_specs.items():
        if is_generated(spec):  # an entry may be a stranger's, so it never names a file to read
            session.choose(document, tensor, spec)
    try:
        if run.cases:
            context.panes["sweep"].present()
            context.hooks.sweep_wanted.emit(document, run.cases, setup.inputs, setup.target)
        else:
            session.run(document, setup.inputs, setup.target, until=run.until)
    except WorkbenchError as error:
        context.show_error(f"Cannot rerun #{number}", error)


def _open(context: Context, number: int, setup: Rerun) -> ProgramDocument:
    subject = setup.subject
    assert isinstance(subject.file, Path) and subject.edited
    origin = Origin(subject.file, **subject.options)
    document = context.open_capture(
        subject.original, f"{subject.file.name} (#{number})", origin=origin, show=False
    )
    assert isinstance(document, ProgramDocument)
    document.stamp = origin.stamp()
    document.restore(subject.patches, subject.edited)
    context.opener.opened.emit(document)
    return document
