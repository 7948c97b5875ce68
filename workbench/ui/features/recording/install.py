"""The view of a recording."""

from __future__ import annotations

from typing import TYPE_CHECKING

from captures.kinds import CaptureKind
from decoders.wording import counted
from workbench.ui.shell.actions import applied_to
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document
from workbench.ui.shell.tabs import TabKind

if TYPE_CHECKING:
    from captures.recording import Recording
    from workbench.ui.features.recording.view import RecordingView

RECORDING_TAB: TabKind[RecordingView] = TabKind("recording", "record")


def install(context: Context) -> None:
    def build(document: Document) -> RecordingView:
        from workbench.ui.features.recording.view import RecordingView

        return RecordingView(context, document)

    def front_view() -> RecordingView | None:
        """The tab in front, if it is a recording with submits."""
        view = context.tabs.front(RECORDING_TAB)
        return view if view and view.document.capture.submits else None

    def describe(recording: Recording) -> str:
        submits = counted(len(recording.submits), "submit")
        return f"{submits} · synthetic" if recording.info.get("synthetic") is True else submits

    context.add_view(CaptureKind.RECORDING, RECORDING_TAB, build, describe)
    context.add_action(
        "recording.open_submit",
        "Open Submit as Program",
        applied_to(front_view, lambda view: view.open_submit()),
        menu="Replay",
        group=80,
        tip="Open the selected submit of a recording, to decode, edit or replay it with its recorded inputs",
        enabled=front_view,
    )
