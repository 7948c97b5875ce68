"""Replay: its actions and its pane."""

from PySide6.QtWidgets import QWidget

from workbench.ui.features.replay.session import replays
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document


def install(context: Context) -> None:
    session = replays(context)

    def build() -> QWidget:
        from workbench.ui.features.replay.pane import ReplayPane

        return ReplayPane(context)

    def run(force_original: bool = False) -> None:
        if document := context.program_document:
            session.run(document, force_original=force_original)

    def original_held_back() -> bool:
        done = context.document and session.latest(context.document)
        return bool(done and done.original_held_back and not session.running)

    def has_outputs() -> bool:
        done = context.document and session.latest(context.document)
        return bool(done and done.outputs)

    context.add_action(
        "replay.run",
        "Replay",
        run,
        menu="Replay",
        group=10,
        shortcut="F5",
        icon="play",
        toolbar="replay",
        tip="Run the selected program, with its edits, on the picked target",
        enabled=lambda: (
            (document := context.program_document) and not (document.original.damaged or session.running)
        ),
    )
    context.add_action(
        "replay.stop",
        "Stop Replay",
        session.stop,
        menu="Replay",
        group=10,
        shortcut="Shift+F5",
        icon="stop",
        tip="Cancel the replay that is running",
        enabled=lambda: session.running,
    )
    context.add_action(
        "replay.original",
        "Replay with the Original",
        lambda: run(force_original=True),
        menu="Replay",
        group=10,
        tip="Send the unedited program too, though it is known to hang",
        enabled=original_held_back,
    )
    context.add_action(
        "replay.expect",
        "Expect…",
        lambda: _expect(context),
        menu="Replay",
        group=20,
        tip="Lay a .npy or .npz file beside the outputs",
        enabled=lambda: context.program_document,
    )
    context.add_action(
        "replay.save",
        "Save Outputs…",
        lambda: _save_outputs(context),
        menu="Replay",
        group=20,
        tip="Save the latest replay's outputs as NumPy arrays",
        enabled=has_outputs,
    )
    context.add_action(
        "replay.lend",
        "Borrow Weights…",
        lambda: _borrow_weights(context),
        menu="Replay",
        group=20,
        tip="Replay a dump that has no weights with those of another capture",
        enabled=lambda: context.program_document and not len(context.program_document.program.weights),
    )

    def has_run(document: Document | None) -> object:
        return document and (
            session.running is document or session.latest(document) or session.state(document).failure
        )

    tip = "Choose a program's inputs and see its outputs"
    context.add_pane("replay", "Replay", build, tip=tip, order=10).has_content = has_run
    session.changed.connect(context.actions.refresh)


def _save_outputs(context: Context) -> None:
    from workbench.arrays import save_arrays

    document = context.program_document
    done = document and replays(context).latest(document)
    if not (document and done):
        return
    suggestion = f"{document.name.rpartition('.')[0] or document.name}-{done.source}.npz"
    if path := context.dialogs.ask_save_path("Save Outputs", suggestion, "NumPy archives (*.npz)"):
        captures = context.documents.paths()
        context.jobs.submit(
            lambda _: save_arrays(path, done.arrays, inputs=captures),
            label=f"Saving {path.name}",
            on_done=lambda _: context.show_status(f"Saved {path}"),
        )


def _expect(context: Context) -> None:
    document, filters = context.program_document, "NumPy arrays (*.npy *.npz);;All files (*)"
    if document and (path := context.dialogs.ask_open_path(f"Expected Outputs of {document.name}", filters)):
        earlier = replays(context).state(document).expectation
        replays(context).expect(document, path, earlier.tolerance if earlier else None)
        context.panes["replay"].present()


def _borrow_weights(context: Context) -> None:
    document = context.program_document
    if document and (path := context.dialogs.ask_open_path(f"Borrow Weights for {document.name}")):
        message = f"{document.name} now replays with the weights of {path.name}"
        replays(context).borrow_weights(document, path, lambda: context.show_status(message))
