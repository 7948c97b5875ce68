"""Reports any thread but the main one that imports Qt, or creates, frees or collects a Qt object."""

import gc
import sys
import threading
import traceback
import weakref
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QtMsgType, qInstallMessageHandler

_QT_MODULES = ("PySide6", "shiboken6", "pyqtgraph", "workbench.ui.")


class ThreadWatch:
    """It lasts as long as the process."""

    def __init__(self, report: Callable[[str], object]) -> None:
        self._report = report
        self._living: dict[int, weakref.ref] = {}
        self._modules = 0
        sys.meta_path.insert(0, self)
        gc.callbacks.append(lambda phase, _: phase == "start" and self._forbid("collected garbage"))
        qInstallMessageHandler(self._hear_qt)

    def find_spec(self, name: str, *_: object) -> None:
        if name.startswith(_QT_MODULES):
            self._forbid(f"imported {name}")

    def follow_classes(self) -> None:
        """Watch the objects of each of our Qt classes that has been imported since the last call."""
        pending = [QObject] if len(sys.modules) != self._modules else []
        self._modules = len(sys.modules)
        while pending:
            kind = pending.pop()
            pending += kind.__subclasses__()
            make = vars(kind).get("__init__")
            is_ours = kind.__module__.startswith(("workbench.", "plugins."))
            if is_ours and make and make.__module__ != __name__:
                kind.__init__ = self._watched(make)

    def _watched(self, make: Callable[..., None]) -> Callable[..., None]:
        def create(made: QObject, *arguments: Any, **options: Any) -> None:
            name, key = type(made).__name__, id(made)
            self._forbid(f"created a {name}")
            self._living[key] = weakref.ref(made, lambda _: self._note_freed(key, name))
            make(made, *arguments, **options)

        return create

    def _note_freed(self, key: int, name: str) -> None:
        self._living.pop(key, None)
        self._forbid(f"freed a {name}")

    def _hear_qt(self, kind: QtMsgType, _: object, message: str) -> None:
        if "thread" in message.lower() or kind == QtMsgType.QtFatalMsg:
            self._report(f"{''.join(traceback.format_stack())}Qt says: {message}")

    def _forbid(self, deed: str) -> None:
        if threading.current_thread() is not threading.main_thread():
            self._report(f"{''.join(traceback.format_stack())}a worker {deed}")
