"""Pre-flight of the selected program, run again whenever it changes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from workbench.ui.features.replay.session import replays
from workbench.ui.shell.documents import ProgramDocument

if TYPE_CHECKING:
    from decoders.progress import Progress
    from workbench.replay.preflight import Finding
    from workbench.ui.shell.context import Context


class LiveCheck(QObject):
    changed = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self._checked: object = None
        self.document: ProgramDocument | None = None
        self.findings: list[Finding] = []
        """Those of `document`. While a newer edit is being checked, they are the one before's."""
        for signal in (context.selection.changed, context.documents.changed, replays(context).changed):
            signal.connect(self._check)

    def _check(self) -> None:
        document, session = self._context.program_document, replays(self._context)
        subject = document and (document.program, session.state(document).weights)
        if subject == self._checked:
            return
        self._checked = subject
        if document is None:
            self._show(None, [])
            return
        program = session.prepared(document)

        def work(progress: Progress) -> list[Finding]:
            from workbench.replay.preflight import check

            return check(program, progress)

        def done(findings: list[Finding]) -> None:
            if subject == self._checked:
                self._show(document, findings)

        self._context.jobs.submit(work, label=f"Checking {document.name}", on_done=done, replaces=self)

    def _show(self, document: ProgramDocument | None, findings: list[Finding]) -> None:
        self.document, self.findings = document, findings
        self.changed.emit()
