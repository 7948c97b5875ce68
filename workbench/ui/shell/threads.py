"""What keeps Qt's objects on the UI thread. One that is freed on a worker crashes the window.

Python frees an object on whichever thread drops its last reference, and collects cycles on whichever thread
allocates. So workers hand all that they hold back through `UiThread.post`, and automatic collection is off:
a timer collects instead.

A full collection visits every object, and a large model has half a million. So many are frozen instead, and
collected only once a capture has been closed and the user has paused.
"""

from __future__ import annotations

import gc
import sys
import time
from collections import deque
from collections.abc import Callable
from functools import cache

from PySide6.QtCore import QCoreApplication, QObject, Qt, QTimer, Signal

_COLLECT_MS = 100
_YOUNG_COLLECTIONS_TO_A_FULL_ONE = 20
_MODULES_WORTH_FREEZING = 40
_OBJECTS_WORTH_COLLECTING = 700
_OBJECTS_WORTH_FREEZING = 40_000
_SWITCH_INTERVAL_S = 0.0002  # how long a busy worker keeps the UI thread waiting, at each call into Python
_TURN_MS = 3
_LONGEST_YIELD_S = 0.06  # past this, the UI thread may be waiting for the worker

_last_turn_s = 0.0


def give_way_to_ui() -> None:
    """A worker pauses while the event loop is late, instead of taking turns with whatever holds it up."""
    while 2 * _TURN_MS / 1000 < time.monotonic() - _last_turn_s < _LONGEST_YIELD_S:
        time.sleep(0.001)


def _note_turn() -> None:
    global _last_turn_s
    _last_turn_s = time.monotonic()


class UiThread(QObject):
    """One for the whole process, like the collector. It outlives each window, as a slow worker can."""

    _woken = Signal()

    def __init__(self) -> None:
        super().__init__(QCoreApplication.instance())
        self._calls: deque[Callable[[], object]] = deque()
        self._windows: set[object] = set()
        self._workers: set[object] = set()
        self._frozen_modules = len(sys.modules)
        self._survivors = 0  # roughly, of the young collections since the last full one
        self._froze_data = False
        self._woken.connect(self._call_next, Qt.ConnectionType.QueuedConnection)
        self._collector = QTimer(self, interval=_COLLECT_MS)
        self._collector.timeout.connect(self._collect)
        self._turns = QTimer(self, interval=_TURN_MS, timerType=Qt.TimerType.PreciseTimer)
        self._turns.timeout.connect(_note_turn)
        sys.setswitchinterval(_SWITCH_INTERVAL_S)

    def post(self, function: Callable[[], object]) -> None:
        """From any thread: call `function` on the UI thread, soon."""
        self._calls.append(function)
        self._woken.emit()

    def enter(self, user: object, *, is_worker: bool) -> None:
        """Collection stays on the UI thread until every window and worker that entered has left."""
        (self._workers if is_worker else self._windows).add(user)
        gc.disable()
        if not self._collector.isActive():
            self._collector.start()
        if is_worker and not self._turns.isActive():
            _note_turn()
            self._turns.start()

    def leave(self, user: object) -> None:
        self._windows.discard(user)
        self._workers.discard(user)
        if not self._workers:
            self._turns.stop()
        if not self._workers and len(sys.modules) > self._frozen_modules + _MODULES_WORTH_FREEZING:
            # Modules live for ever, and a full collection that visits them all stalls the window.
            self._frozen_modules = len(sys.modules)
            gc.freeze()
        if not self._workers and not self._windows:
            self._collector.stop()
            gc.enable()

    def collect_frozen(self) -> None:
        """Free what has been closed since it was frozen. It stalls the window, so it is for idle moments."""
        if self._froze_data:
            gc.unfreeze()
            gc.collect()
            gc.freeze()

    def _call_next(self) -> None:
        self._calls.popleft()()

    def _collect(self) -> None:
        allocated, _, young_collections = gc.get_count()
        if not young_collections:
            self._survivors = 0
        # They are counted as they come: `gc.get_objects` would break a tuple that a worker is building.
        if self._survivors + allocated > _OBJECTS_WORTH_FREEZING:
            self._froze_data = True
            gc.freeze()
        elif young_collections >= _YOUNG_COLLECTIONS_TO_A_FULL_ONE and not self._workers:
            gc.collect()
        elif allocated > _OBJECTS_WORTH_COLLECTING:
            self._survivors += allocated - gc.collect(1)


@cache
def ui_thread() -> UiThread:
    return UiThread()
