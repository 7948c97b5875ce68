"""The window's targets, and which one is picked."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from decoders.errors import WorkbenchError
from workbench.plugin_host import plugin_target_names
from workbench.workflows.targets import BUILT_IN, MODEL, check_savable, open_target

if TYPE_CHECKING:
    from workbench.notebook.store.local_state import SavedTarget, Targets
    from workbench.replay.job import Target
    from workbench.ui.shell.context import Context

_SETTING = "targets/current"
_POLL_MS = 1000


class CurrentTargets(QObject):
    changed = Signal()
    """Another target is picked, or the list of them is new."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self.name = MODEL
        self.choices = dict(BUILT_IN)
        """Each target's name, with a few words about it."""
        self.saved: dict[str, SavedTarget] = {}
        self._open: dict[str, Target] = {}
        self._lock = threading.Lock()
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._follow_project)
        context.closing.connect(self._timer.stop)
        context.closing.connect(self._close_all)

    @property
    def is_model(self) -> bool:
        return self.is_the_model(self.name)

    def is_the_model(self, name: str) -> bool:
        return (self.saved[name].spec if name in self.saved else name) == MODEL

    def target(self, name: str | None = None) -> Target:
        """By default the picked one, from any thread. It stays connected, so callers do not close it."""
        name = name or self.name
        with self._lock:
            if name not in self._open:
                self._open[name] = open_target(name, self._context.project_path)
            return self._open[name]

    def pick(self, name: str) -> None:
        self.name = name
        self._context.settings.setValue(_SETTING, name)
        self.changed.emit()

    def restore(self) -> None:
        """Read the saved targets, and pick the one that was picked last time."""

        def pick_last() -> None:
            if (last := str(self._context.settings.value(_SETTING, MODEL))) in self.choices:
                self.pick(last)

        self._update("Listing the targets", lambda: None, pick_last)
        self._timer.start()

    def _follow_project(self) -> None:
        """A command or another window may have saved or removed one. A read never waits."""
        with suppress(WorkbenchError):  # the notebook tells of a project that cannot be read
            if {target.name: target for target in self._store().all()} != self.saved:
                self._update("Listing the targets", lambda: None, lambda: None)

    def save(
        self, target: SavedTarget, replacing: str = "", then: Callable[[], object] = lambda: None
    ) -> None:
        """Keep a target in the project and pick it. A bad name or address raises WorkbenchError at once."""
        check_savable(target.name, target.spec, self._context.project_path)
        if target.name != replacing and target.name in self.choices:
            raise WorkbenchError(f"there is already a target called {target.name!r}")
        store = self._store()

        def write() -> None:
            store.save(target)
            if replacing not in ("", target.name):
                store.remove(replacing)

        def saved() -> None:
            self.pick(target.name)
            then()

        self._update(f"Saving {target.name}", write, saved)

    def remove(self, name: str) -> None:
        store = self._store()
        self._update(f"Removing {name}", lambda: store.remove(name), lambda: self.pick(self.name))

    def _store(self) -> Targets:
        if self._context.project is None:
            raise WorkbenchError("targets are kept in the project, which could not be opened")
        return self._context.project.targets

    def _update(self, label: str, write: Callable[[], None], then: Callable[[], None]) -> None:
        def work(_: object) -> tuple[list[SavedTarget], list[str]]:
            write()
            return self._store().all() if self._context.project else [], plugin_target_names()

        def show(found: tuple[list[SavedTarget], list[str]]) -> None:
            earlier, self.saved = self.saved, {target.name: target for target in found[0]}
            for name, target in earlier.items():
                if self.saved.get(name) != target:
                    self._close(name)
            self.choices = BUILT_IN | dict.fromkeys(found[1], "a plugin's target")
            self.choices |= {name: target.spec for name, target in self.saved.items()}
            self.name = self.name if self.name in self.choices else MODEL
            self.changed.emit()
            then()

        self._context.jobs.submit(work, label=label, on_done=show, in_order=True)

    def _close(self, name: str) -> None:
        with self._lock:
            target = self._open.pop(name, None)
        if target:
            target.close()

    def _close_all(self) -> None:
        for name in tuple(self._open):
            self._close(name)


def current_targets(context: Context) -> CurrentTargets:
    return context.shared(CurrentTargets)
