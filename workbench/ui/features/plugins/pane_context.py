"""The window as one plugin's pane sees it. `workbench.plugin_services.panes` documents each member."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import shiboken6
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QPushButton, QWidget

from decoders.errors import WorkbenchError
from decoders.fields.bits import Bits
from decoders.fields.field import FieldKey, RegisterKey
from decoders.progress import Progress
from workbench.plugin_host import Plugin, PluginHost
from workbench.plugin_host.access import Access
from workbench.ui.features.replay.session import replays
from workbench.ui.shell.documents import Document, ProgramDocument
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.text import menu_text, tooltip

if TYPE_CHECKING:
    import numpy as np

    from decoders.fields.table import FieldTable
    from workbench.plugin_services.notebook import Notebook
    from workbench.plugin_services.panes import Change
    from workbench.plugin_services.programs import OpenProgram
    from workbench.ui.shell.context import Context

_Result = TypeVar("_Result")
_USERS_ERRORS = (WorkbenchError, OSError, MemoryError)


class WindowPaneContext(QObject):
    def __init__(self, context: Context, host: PluginHost, plugin: Plugin, name: str, frame: QWidget) -> None:
        super().__init__(frame)
        self._context, self._host, self._plugin, self._name, self._frame = context, host, plugin, name, frame
        self._title = plugin.additions.panes[name].title
        self._waiting: dict[Callable[[], object], None] = {}
        self._actions = 0
        self._replays = replays(context)
        self._pane = context.panes[f"plugin.{name}"]
        self._pane.visibilityChanged.connect(self._wake)
        frame.installEventFilter(self)
        self.confirm = context.dialogs.confirm
        self.ask_text = context.dialogs.ask_text
        self.ask_open_path = context.dialogs.ask_open_path
        self.ask_save_path = context.dialogs.ask_save_path
        self.show_status = context.show_status
        self.style_plot = context.theme.style_plot

    @property
    def programs(self) -> list[OpenProgram]:
        return [*self._context.documents.programs()]

    @property
    def current(self) -> OpenProgram | None:
        return self._context.program_document

    @property
    def task(self) -> int | None:
        document, task = self._context.program_document, self._context.selection.current.task
        return task if document and task is not None and task < len(document.program.chain) else None

    @property
    def access(self) -> Access | None:
        from captures.trace import Trace

        place = self._context.selection.current
        trace = place.document and place.document.capture
        if not (place.events and isinstance(trace, Trace) and place.events[0] < len(trace)):
            return None
        event = trace[place.events[0]]
        op: Literal["read", "write"] = "write" if event.op == "write" else "read"
        return Access(
            op, event.address, event.value, 8 if event.wide else event.width, event.pc, event.caller or ""
        )

    @property
    def table(self) -> FieldTable:
        return self._context.table

    def on(self, change: Change, callback: Callable[[], object]) -> None:
        context, documents = self._context, self._context.documents
        signals: list[Any] = {
            "selection": [context.selection.changed],
            "programs": [documents.added, documents.removed, documents.changed, context.table_changed],
            "replay": [self._replays.finished],
            "theme": [context.theme.changed],
        }[change]
        for signal in signals:
            signal.connect(lambda *_: self._tell(callback))

    def select(
        self,
        program: OpenProgram,
        task: int | None = None,
        register: RegisterKey | None = None,
        bits: tuple[int, int] | None = None,
    ) -> None:
        if not isinstance(program, ProgramDocument) or program not in self._context.documents:
            raise WorkbenchError(f"{program.name} is no longer open")
        if task is not None:
            program.program.require_task(task)
        field = register and bits and self.table.field(FieldKey(program.program.generation, *register, *bits))
        was_open = self._pane.was_in_front
        self._context.reveal(Selection(program, task, register, field or None, Bits(*bits) if bits else None))
        if was_open:  # it stays in sight, though the program's kind of tab may not remember it
            self._pane.present()

    def open(self, path: Path, on_open: Callable[[OpenProgram], object] | None = None) -> None:
        def opened(document: Document) -> None:
            if on_open is not None and isinstance(document, ProgramDocument):
                self._call(on_open, document)

        self._context.open_path(path, on_open=opened)

    def task_result(self, program: OpenProgram, task: int, progress: Progress) -> np.ndarray | None:
        from workbench.replay.run import task_result

        if (
            not isinstance(program, ProgramDocument)
            or self._replays.state(program).patches != program.patches
        ):
            return None
        replay = self._replays.latest(program)
        return task_result(replay, task, progress) if replay and replay.ok else None

    def replay_failure(self, program: OpenProgram) -> str:
        if (
            not isinstance(program, ProgramDocument)
            or (state := self._replays.state(program)).patches != program.patches
        ):
            return ""
        replay = self._replays.latest(program)
        return replay.message if replay and not replay.ok else state.failure

    def run(
        self,
        label: str,
        work: Callable[[Progress], _Result],
        on_done: Callable[[_Result], object],
        on_stop: Callable[[str], object] | None = None,
        *,
        replaces: str = "",
    ) -> None:
        def failed(error: Exception) -> None:
            if on_stop is not None and isinstance(error, _USERS_ERRORS):
                self._call(on_stop, str(error) or "there is not enough memory")
            else:
                self._report(error)

        self._context.jobs.submit(
            work,
            label=label,
            on_done=partial(self._call, on_done),
            on_error=failed,
            on_cancel=partial(self._call, on_stop, "Cancelled.") if on_stop else None,
            replaces=(self, replaces) if replaces else None,
            owner=self._frame,
        )

    def use_notebook(
        self, work: Callable[[Notebook], _Result], on_done: Callable[[_Result], object] | None = None
    ) -> None:
        from workbench.ui.features.plugins.notebook import WindowNotebook

        self._context.jobs.submit(
            lambda progress: WindowNotebook.lend(self._context, work),
            label=f"{self._title}: using the notebook",
            on_done=partial(self._call, on_done) if on_done else None,
            on_error=self._report,
            in_order=True,
        )

    def guarded(self, callback: Callable[[], object]) -> Callable[..., None]:
        return lambda *_: self._call(callback)

    def add_action(self, text: str, tip: str, callback: Callable[[], object]) -> None:
        self._add_action(text, tip, callback, lambda: True)

    def button(self, text: str, tip: str, callback: Callable[[], object]) -> QPushButton:
        button = QPushButton(menu_text(text))
        button.setToolTip(tooltip(tip))
        button.clicked.connect(self.guarded(callback))
        self._add_action(text, tip, callback, lambda: shiboken6.isValid(button) and button.isEnabled())
        return button

    def remember(self, state: object) -> None:
        self._context.settings.setValue(f"plugins/{self._name}", json.dumps(state))

    def recall(self) -> Any:
        try:
            return json.loads(str(self._context.settings.value(f"plugins/{self._name}", "null")))
        except ValueError:
            return None

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Paint):
            self._wake()
        return False

    def _add_action(
        self, text: str, tip: str, callback: Callable[[], object], on: Callable[[], bool]
    ) -> None:
        def run() -> None:
            self._pane.present()
            self._call(callback)

        self._actions += 1
        self._context.add_action(
            f"plugin.{self._name}.{self._actions}",
            menu_text(text),
            run,
            menu=f"Tools/{menu_text(self._title).replace('/', '∕')} Actions",
            tip=tip,
            enabled=lambda: not self._plugin.failure and on(),
        )

    def _wake(self) -> None:
        if self._waiting:
            self._context.jobs.post(self._catch_up)

    def _tell(self, callback: Callable[[], object]) -> None:
        self._waiting[callback] = None
        self._catch_up()

    def _catch_up(self) -> None:
        # A pane behind another's tab counts as visible, but has nothing on the screen.
        while self._waiting and not self._frame.visibleRegion().isEmpty():
            callback = next(iter(self._waiting))
            del self._waiting[callback]
            self._call(callback)

    def _call(self, callback: Callable[..., object], *arguments: object) -> None:
        if not self._plugin.failure:
            try:
                callback(*arguments)
            except (Exception, SystemExit) as error:
                self._report(error)

    def _report(self, error: BaseException) -> None:
        if isinstance(error, _USERS_ERRORS):
            self._context.show_error(self._title, error)
        else:
            self._host.switch_off(self._plugin, f"in the {self._title} pane", error)
