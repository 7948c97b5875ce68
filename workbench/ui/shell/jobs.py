"""Slow work, off the UI thread. Workers return values and touch no widget."""

from __future__ import annotations

import gc
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import shiboken6
from PySide6.QtCore import QCoreApplication, QObject, Qt, QTimer, Signal

from decoders.errors import Cancelled
from decoders.progress import Progress

_Result = TypeVar("_Result")
_MODULES_WORTH_FREEZING = 40
_SWITCH_INTERVAL_S = 0.0005  # how long a busy worker keeps the UI thread waiting, at each call into Python
_LONGEST_YIELD_S = 0.02

# Like the interpreter's lock, which it shares out, this is one for the whole process.
_ui_at_rest = threading.Event()
_ui_at_rest.set()


@contextmanager
def ui_first() -> Iterator[None]:
    """While the UI works, workers pause at their next report of progress, instead of taking turns with it."""
    _ui_at_rest.clear()
    try:
        yield
    finally:
        _ui_at_rest.set()


class BackgroundJob:
    """One piece of background work, with its latest progress."""

    def __init__(self, label: str, replaces: object, owner: QObject | None, cancellable: bool) -> None:
        self.label = label
        self.replaces = replaces
        self.owner = owner
        self.cancellable = cancellable
        self.cancelled = False
        self.superseded = False
        self.done = self.total = 0
        self.started_s = time.monotonic()

    def cancel(self) -> None:
        """Ask the work to stop at its next report of progress. Its result is dropped."""
        self.cancelled = self.cancellable

    def report(self, done: int, total: int) -> None:
        if not _ui_at_rest.is_set():
            _ui_at_rest.wait(_LONGEST_YIELD_S)
        if self.cancelled:
            raise Cancelled()
        self.done, self.total = done, total

    @property
    def orphaned(self) -> bool:
        return self.owner is not None and not shiboken6.isValid(self.owner)


class Jobs(QObject):
    """Runs work on threads, and delivers each result on the UI thread."""

    changed = Signal()
    """A job has started, made progress or ended."""
    _posted = Signal(object)

    def __init__(self, parent: QObject, report_error: Callable[[str, Exception], None]) -> None:
        super().__init__(parent)
        self.running: list[BackgroundJob] = []
        self._report_error = report_error
        self._in_order = ThreadPoolExecutor(1, "anewb-in-order")
        self._closed = self._delivered = False
        self._frozen_modules = len(sys.modules)
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self._ticker = QTimer(self, interval=100)
        self._ticker.timeout.connect(self._tick)

    def submit(
        self,
        work: Callable[[Progress], _Result],
        *,
        label: str,
        on_done: Callable[[_Result], object] | None = None,
        on_error: Callable[[Exception], object] | None = None,
        on_cancel: Callable[[], object] | None = None,
        replaces: object = None,
        owner: QObject | None = None,
        in_order: bool = False,
    ) -> BackgroundJob:
        """Run `work(progress)` on a thread; `progress(done, total)` raises `Cancelled` to stop it.

        label: shown in the status bar, as in "Opening add.hwx".
        on_done, on_error, on_cancel: at most one is called, on the UI thread. With no `on_error`, the
            error is shown to the user.
        replaces: any key. An older job with an equal key is cancelled, and none of its callbacks is called.
        owner: a widget. Once it is destroyed the job is cancelled, and none of its callbacks is called.
        in_order: for writes to the project. Such jobs run one by one, cannot be cancelled, and are
            finished before the window closes.
        """
        for older in self.running:
            if replaces is not None and older.replaces == replaces:
                older.superseded = True
                older.cancel()
        job = BackgroundJob(label, replaces, owner, cancellable=not in_order)

        def finish(result: Any, error: Exception | None) -> None:
            self._retire(job)
            if job.superseded or job.orphaned:
                return
            if job.cancelled or isinstance(error, Cancelled):
                if on_cancel:
                    on_cancel()
            elif error is None:
                if on_done:
                    on_done(result)
            elif on_error:
                on_error(error)
            else:
                self._report_error(f"{label} failed", error)

        def run() -> None:
            result, failure = None, None
            try:
                result = work(job.report)
            except Exception as error:
                failure = error
            except BaseException as error:  # a plugin's sys.exit(), or a panic in a native library
                failure = RuntimeError(repr(error))
            self.post(lambda: finish(result, failure))

        if self._closed:
            return job
        self._enlist(job)
        if in_order:
            self._in_order.submit(run)
        else:
            threading.Thread(target=run, name="anewb-job", daemon=True).start()
        return job

    def post(self, function: Callable[[], object]) -> None:
        """Call `function` on the UI thread, soon. Workers use it to hand over partial results."""
        if not self._closed:
            self._posted.emit(function)

    def in_steps(self, steps: Iterator[bool]) -> None:
        """Work on widgets that would stall the window: each `yield True` lets the event loop turn."""
        if next(steps, False):
            self.post(lambda: self.in_steps(steps))

    @property
    def busy(self) -> bool:
        return bool(self.running)

    def cancel_all(self) -> None:
        for job in self.running:
            job.cancel()
        self.changed.emit()

    def wait(self, timeout_s: float = 60) -> None:
        """Handle events until no job has run for a few turns. For tests, scripts and screenshots."""
        deadline = time.monotonic() + timeout_s
        quiet_turns = 0
        while quiet_turns < 3:
            if time.monotonic() > deadline:
                raise TimeoutError(f"still running: {', '.join(job.label for job in self.running)}")
            quiet_turns = 0 if self.running or self._delivered else quiet_turns + 1
            self._delivered = False
            QCoreApplication.processEvents()
            time.sleep(0.002)

    def close(self) -> None:
        """Cancel what can be cancelled, finish the writes, and deliver nothing more."""
        self.cancel_all()
        self._closed = True
        self._in_order.shutdown()
        # Cancelled work gets a moment to clean up after itself: a partial file, a helper process.
        deadline = time.monotonic() + 2
        for thread in threading.enumerate():
            if thread.name == "anewb-job":
                thread.join(max(deadline - time.monotonic(), 0))
        for job in tuple(self.running):
            self._retire(job)

    def _call(self, function: Callable[[], object]) -> None:
        if not self._closed:
            self._delivered = True
            with ui_first():
                function()

    def _enlist(self, job: BackgroundJob) -> None:
        # Python collects cycles on whichever thread allocates, and a widget that is freed on a worker
        # crashes Qt. So while workers run, only `_tick` collects.
        gc.disable()
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        self.running.append(job)
        if not self._ticker.isActive():
            self._ticker.start()
        self.changed.emit()

    def _retire(self, job: BackgroundJob) -> None:
        self.running.remove(job)
        if not self.running:
            self._ticker.stop()
            self._freeze_imports()
            gc.enable()
        self.changed.emit()

    def _freeze_imports(self) -> None:
        """Modules live for ever, and a full collection that visits them all stalls the window."""
        if len(sys.modules) > self._frozen_modules + _MODULES_WORTH_FREEZING:
            self._frozen_modules = len(sys.modules)
            gc.freeze()

    def _tick(self) -> None:
        for job in self.running:
            if job.orphaned:
                job.cancel()
        if gc.get_count()[0] > gc.get_threshold()[0]:
            gc.collect(1)
        self.changed.emit()
