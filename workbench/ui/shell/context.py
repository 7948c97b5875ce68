"""The one object through which every feature meets the window.

A feature is a folder in `workbench/ui/features` with an `install(context)`, named in `feature_list`. Every
`install.py` is imported at start-up, so it imports widgets and heavy libraries only when they are needed:

    def install(context: Context) -> None:
        def build_pane() -> QWidget:
            from workbench.ui.features.sizes.pane import SizesPane

            return SizesPane(context)

        context.add_pane("sizes", "Sizes", build_pane, tip="Show how large each task is")
        context.add_action(
            "sizes.largest", "Largest Task", lambda: go_to_largest(context),
            menu="Go", tip="Go to the largest task", enabled=lambda: context.program_document,
        )

Features follow `selection.changed`, `documents.changed` and `table_changed` rather than call each other,
and do slow work through `jobs.submit`. `workbench.ui.widgets` holds what they share.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QApplication, QMainWindow

from decoders.errors import WorkbenchError
from decoders.progress import Progress
from decoders.wording import counted
from workbench import folders
from workbench.ui.shell.actions import Actions
from workbench.ui.shell.documents import Document, Documents, ProgramDocument
from workbench.ui.shell.hooks import Hooks
from workbench.ui.shell.jobs import Jobs
from workbench.ui.shell.opener import Opener
from workbench.ui.shell.pane_memory import PaneMemory
from workbench.ui.shell.panes import Panes
from workbench.ui.shell.selection import Selection, SharedSelection
from workbench.ui.shell.tabs import Tabs
from workbench.ui.shell.threads import ui_thread
from workbench.ui.shell.warm_up import IdleWork, import_libraries, import_plots
from workbench.ui.widgets.banner import Level, Notices
from workbench.ui.widgets.dialogs import Dialogs, UnattendedDialogs
from workbench.ui.widgets.theme import Theme

if TYPE_CHECKING:
    from decoders.fields.table import FieldTable
    from workbench.notebook.project import Project

_Shared = TypeVar("_Shared")
_STATUS_MS = 8000


class Context(QObject):
    table_changed = Signal()
    """`table` is a new one. Open documents have been given it already."""
    started = Signal()
    """The window is on the screen, and the project has been tried: the time for start-up work."""
    warmed = Signal()
    """The slow libraries that need no Qt have been imported."""
    project_chosen = Signal(object)
    """The user wants the project at this Path: the window gives way to a new one."""
    closing = Signal()
    """The window is closing: stop what you started. Jobs submitted `in_order` now are still run."""

    closed = Signal()
    """The last write to the project has ended."""

    def __init__(
        self, window: QMainWindow, project: Path | None, theme: str | None, unattended: bool
    ) -> None:
        super().__init__(window)
        self.window = window
        self.project_path = folders.project_path(project)
        self.settings = QSettings(str(folders.config_folder() / "window.ini"), QSettings.Format.IniFormat)
        """Preferences of the window. Start your keys with your feature's name and a slash."""
        self.theme = Theme(self, theme or str(self.settings.value("theme", "system")))
        self.dialogs = (UnattendedDialogs if unattended else Dialogs)(window, self.settings)
        """Messages, questions and file choosers. Use these, not Qt's own: tests can answer them."""
        self.documents = Documents(self)
        self.selection = SharedSelection(self)
        self.jobs = Jobs(self, self.dialogs.show_error)
        self.actions = Actions(window, self.dialogs.show_error)
        self.panes = Panes(window, self.actions)
        self.tabs = Tabs(self.documents, self.selection)
        self.pane_memory = PaneMemory(self.panes, self.tabs, self.settings)
        self.hooks = Hooks(self)
        self.notices = Notices()
        self.restores_session = self.keeps_session = True
        """Whether the last run's captures are opened again, and whether this run's are kept for the next."""
        self.opener = Opener(
            self.documents, self.tabs, self.jobs, self.hooks, self.dialogs, lambda: self.table
        )

        # What features use most, under short names. Each is documented where it is defined.
        self.add_action = self.actions.add
        self.add_toolbar_widget = self.actions.add_toolbar_widget
        self.add_pane = self.panes.add
        self.add_view = self.tabs.add_view
        self.add_tab = self.tabs.add_tab
        self.open_path = self.opener.open_path
        self.open_bytes = self.opener.open_bytes
        self.open_capture = self.opener.open_capture
        self.open_submit = self.opener.open_submit
        self.show_error = self.dialogs.show_error
        self.confirm = self.dialogs.confirm

        self._shared: dict[object, object] = {}
        self._table: FieldTable | None = None
        self._table_lock = threading.Lock()
        self._project: Project | None = None
        self._project_tried = False
        self._project_lock = threading.Lock()

        self.started.connect(self._warm_up)
        self.tabs.close_requested.connect(self.close_document)
        self.documents.removed.connect(self.jobs.hold)
        self.documents.changed.connect(self.selection.follow_edit)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        for signal in (
            self.selection.changed,
            self.documents.added,
            self.documents.changed,
            self.documents.removed,
            self.documents.stored,
            self.tabs.currentChanged,
            application.focusChanged,
        ):
            signal.connect(self.actions.refresh)

    @property
    def document(self) -> Document | None:
        """The document of the selection."""
        return self.selection.current.document

    @property
    def program_document(self) -> ProgramDocument | None:
        """The document of the selection, if it is a program."""
        return self.selection.current.program_document

    def reveal(self, selection: Selection) -> None:
        """Jump: bring the document's tab to the front and select. Back returns to where the user was."""
        self.selection.remember()
        self.show_selection(selection)

    def show_selection(self, selection: Selection) -> None:
        """`reveal`, without an entry in the history."""
        if selection.document is not None:
            self.tabs.show_document(selection.document)
        self.selection.select(selection)

    def close_document(self, document: Document) -> None:
        """Close a document, asking first if that would discard edits."""
        if isinstance(document, ProgramDocument) and document.patches not in ((), document.saved_patches):
            self.tabs.show_document(document)
            edits = counted(len(document.patches), "edit")
            advice = "File > Save As keeps an edited copy."
            if not self.confirm(f"Close {document.name} and discard {edits}?", advice, "Discard Edits"):
                return
        self.documents.remove(document)

    def show_status(self, text: str) -> None:
        """A passing line in the status bar."""
        self.window.statusBar().showMessage(text, _STATUS_MS)

    def notify(
        self, text: str, level: Level = "info", button: str = "", on_click: Callable[[], object] | None = None
    ) -> None:
        """A notice across the top of the window, which stays until it is dismissed or its button is used."""
        self.notices.add(text, level, {button: on_click} if on_click else {})

    def _warm_up(self) -> None:
        def work(progress: Progress) -> None:
            self.table.registers("H13")
            import_libraries()

        self.jobs.submit(work, label="Getting ready", on_done=lambda _: self.warmed.emit())
        idle = IdleWork(self.window, self.jobs)
        idle.add(import_plots)
        self.documents.removed.connect(lambda _: idle.add(ui_thread().collect_frozen))

    def shared(self, make: Callable[[Context], _Shared]) -> _Shared:
        """This window's one `make(context)`, made on first use: state that two features have in common."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return self._shared[make]  # type: ignore[return-value]

    @property
    def project(self) -> Project | None:
        """The project, or None if it cannot be opened, which the user has then been told.

        It is opened in the background before `started`. Asking earlier, as in `install`, slows start-up.
        """
        with self._project_lock:
            if not self._project_tried:
                self._project_tried = True
                from workbench.notebook.project import Project

                try:
                    self._project = Project(self.project_path)
                except WorkbenchError as error:
                    self._warn(f"Notes and edits will not be kept after the window closes: {error}")
        return self._project

    def close_project(self) -> None:
        with self._project_lock:
            self._project_tried = True
            if self._project is not None:
                self._project.close()

    @property
    def table(self) -> FieldTable:
        """The live field table: the built-in fields, plugins' and the user's."""
        with self._table_lock:
            if self._table is None:
                self._table = self._read_table()
            return self._table

    def reload_fields(self) -> None:
        """Read the user's fields again, and show them in every open capture."""
        self._table = table = self._read_table()
        for document in self.documents:
            document.use_table(table)
        self.selection.use_table(table)
        self.table_changed.emit()

    def _read_table(self) -> FieldTable:
        from decoders.fields.table import builtin_table
        from workbench.workflows.opening import field_table

        try:
            return field_table(self.project_path)
        except WorkbenchError as error:
            self._warn(f"Only the built-in fields are shown: {error}")
            return builtin_table()

    def _warn(self, text: str) -> None:
        self.jobs.post(lambda: self.notify(text, "warning"))
