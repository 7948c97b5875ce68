"""Finding the notes that were made on an open log when it was shorter."""

from __future__ import annotations

from PySide6.QtCore import QObject

from captures.kinds import CaptureKind
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document


class EarlierLogs(QObject):
    """Compares each open log with each capture that has notes, once the log is as long as that capture."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context, self._state = context, context.shared(NotebookState)
        self._checking: set[Document] = set()
        self._state.changed.connect(self._check_all)
        context.opener.opened.connect(self._check)
        context.documents.grew.connect(self._check)

    def _check_all(self) -> None:
        for document in self._context.documents:
            self._check(document)

    def _check(self, document: Document) -> None:
        source, known = document.source, document.starts_with
        if document.kind is not CaptureKind.TRACE or source is None or document in self._checking:
            return
        sizes = {
            sha256: size
            for sha256, size in self._state.noted_logs.items()
            if size <= source.size and sha256 not in known and sha256 != document.kept_as
        }
        if not sizes:
            return

        def finish(found: set[str]) -> None:
            known.update({sha256: sha256 in found for sha256 in sizes})
            self._checking.discard(document)
            self._context.hooks.marks_changed.emit()
            self._check(document)

        from workbench.notebook.store.capture_store import starts_among

        self._checking.add(document)
        self._context.jobs.submit(
            lambda progress: starts_among(source, sizes, progress),
            label=f"Looking for earlier notes on {document.name}",
            on_done=finish,
            on_error=lambda error: finish(set()),  # its file has changed, which following will say
            on_cancel=lambda: finish(set()),
        )
