"""What the window knows of the notebook, kept in step with the project whoever writes to it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from decoders.errors import WorkbenchError
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document

if TYPE_CHECKING:
    from decoders.fields.additions import Addition
    from workbench.notebook.entries.content import Entry
    from workbench.notebook.entries.note_index import NoteIndex
    from workbench.notebook.project import Project
    from workbench.notebook.search.finder import Hit

_Result = TypeVar("_Result")
_POLL_MS = 1000


class NotebookState(QObject):
    """Get it with `context.shared(NotebookState)`."""

    changed = Signal()
    """The project's entries, fields or captures are not what they were."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self.index: NoteIndex | None = None
        """None until the project has been read."""
        self.noted_logs: dict[str, int] = {}
        """The size of each log that has notes, by its hash."""
        self.hit: Hit | None = None
        """What the notebook pane has selected."""
        self.deleted: list[int] = []
        """The entries that were deleted from this window, for undo."""
        self._stamp: object = None
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self.refresh)
        context.started.connect(self._timer.start)
        context.started.connect(self.refresh)
        context.documents.stored.connect(self.refresh)
        context.documents.stored.connect(context.hooks.marks_changed)
        context.closing.connect(self._timer.stop)

    @property
    def project(self) -> Project:
        if (project := self._context.project) is None:
            raise WorkbenchError(f"the project {self._context.project_path} could not be opened")
        return project

    @property
    def entry(self) -> Entry | None:
        """The selected hit, if it is an entry."""
        return self.hit.entry if self.hit else None

    def write(
        self,
        label: str,
        work: Callable[[Project], _Result],
        on_done: Callable[[_Result], object] | None = None,
        on_error: Callable[[Exception], object] | None = None,
    ) -> None:
        """Change the project off the UI thread. It is on the disk when `on_done` is called."""

        def finish(result: _Result) -> None:
            self.refresh()
            if on_done:
                on_done(result)

        self._context.jobs.submit(
            lambda progress: work(self.project), label=label, on_done=finish, on_error=on_error, in_order=True
        )

    def refresh(self) -> None:
        """Read the notes and the fields again, if anyone has changed the project."""
        if not self._timer.isActive() or (project := self._context.project) is None:
            return
        try:
            stamp = project.stamp()
        except WorkbenchError as error:
            self._fail(error)
            return
        if stamp != self._stamp:
            self._stamp = stamp
            self._context.jobs.submit(
                lambda progress: _read(project),
                label="Reading the notebook",
                on_done=self._take,
                on_error=self._fail,
                on_cancel=self._forget_stamp,
                replaces=self,
            )

    def _take(self, read: tuple[NoteIndex, dict[str, int], tuple[Addition, ...]]) -> None:
        self.index, self.noted_logs, fields = read
        if fields != self._context.table.additions:
            self._context.reload_fields()
        self._context.hooks.marks_changed.emit()
        self.changed.emit()

    def _forget_stamp(self) -> None:
        self._stamp = None

    def _fail(self, error: Exception) -> None:
        if self._stamp != str(error):  # say it once, and recover by itself if the fault goes away
            self._context.notify(f"The notebook cannot be read: {error}", "error")
        if isinstance(self._stamp, str | None):
            self._stamp = str(error)


def can_hold_notes(document: Document | None) -> bool:
    """Whether the project has its bytes, or soon will. A view that was derived from a capture has none."""
    if document is None or document.loading:
        return False
    return bool(document.capture_id or document.source or document.stamp)


def _read(project: Project) -> tuple[NoteIndex, dict[str, int], tuple[Addition, ...]]:
    from workbench.notebook.entries.note_index import read_notes
    from workbench.workflows.opening import field_table

    index = read_notes(project.path, captures=True)
    captures = project.captures.all() if index.captures else ()
    logs = {
        each.sha256: each.size for each in captures if each.kind == "trace" and each.sha256 in index.captures
    }
    return index, logs, field_table(project.path).additions
