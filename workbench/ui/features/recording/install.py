"""The view of a recording."""

from typing import Any

from PySide6.QtWidgets import QWidget

from decoders.wording import counted
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document


def install(context: Context) -> None:
    def build(document: Document) -> QWidget:
        from workbench.ui.features.recording.view import RecordingView

        return RecordingView(context, document)

    def front_view() -> Any:
        """The tab in front, if it is a recording with submits."""
        view: Any = context.tabs.currentWidget()
        return view if hasattr(view, "open_submit") and view.document.capture.submits else None

    def describe(recording: Any) -> str:
        synthetic = recording.info.get("synthetic") is True
        return counted(len(recording.submits), "submit") + " · synthetic" * synthetic

    context.add_view("Recording", build, icon="record", describe=describe)
    context.add_action(
        "recording.open_submit",
        "Open Submit as Program",
        lambda: front_view().open_submit(),
        menu="Replay",
        group=80,
        tip="Open the selected submit of a recording, to decode, edit or replay it with its recorded inputs",
        enabled=front_view,
    )
