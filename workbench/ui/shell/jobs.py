"""Slow work, off the UI thread. Workers return values, import no Qt and touch no widget."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import shiboken6
from PySide6.QtCore import QCoreApplication, QObject, QTimer, Signal

from decoders.errors import Cancelled
from decoders.progress import Progress
from workbench.ui.shell.threads import give_way_to_ui, ui_thread

_Result = TypeVar("_Result")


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
        self.held: list[object] = []

    def cancel(self) -> None:
        """Ask the work to stop at its next report of progress. Its result is dropped."""
        self.cancelled = self.cancellable

    def report(self, done: int, total: int) -> None:
        give_way_to_ui()
        if self.cancelled:
            raise Cancelled()
        self.done, self.total = done, total

    @property
    def orphaned(self) -> bool:
        return self.owner is not None and not shiboken6.isValid(self.owner)


class _Errand:
    """All that a worker refers to. The UI thread empties it, so the worker never drops a last reference."""

    def __init__(self, work: Callable[[], object], finish: Callable[[Any, Exception | None], None]) -> None:
        self._work, self._finish = work, finish
        self._result: object = None
        self._error: Exception | None = None

    def run(self) -> None:
        try:
            self._result = self._work()
        except Exception as error:
            self._error = error
        except BaseException as error:  # a plugin's sys.exit(), or a panic in a native library
            self._error = RuntimeError(repr(error))
            self._error.__cause__ = error
        ui_thread().post(self._deliver)

    def _deliver(self) -> None:
        finish, result, error = self._finish, self._result, self._error
        del self._work, self._finish, self._result, self._error
        ui_thread().leave(self)
        finish(result, error)


class Jobs(QObject):
    """Runs work on threads, and delivers each result on the UI thread."""

    changed = Signal()
    """A job has started, made progress or ended."""

    def __init__(self, parent: QObject, report_error: Callable[[str, Exception], None]) -> None:
        super().__init__(parent)
        self.running: list[BackgroundJob] = []
        self._report_error = report_error
        self._in_order = ThreadPoolExecutor(1, "anewb-in-order")
        self._closed = self._delivered = False
        ui_thread().enter(self, is_worker=False)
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
            if self._closed:
                return
            self._delivered = True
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

        if self._closed:
            return job
        errand = _Errand(partial(work, job.report), finish)
        ui_thread().enter(errand, is_worker=True)
        self.running.append(job)
        if not self._ticker.isActive():
            self._ticker.start()
        if in_order:
            self._in_order.submit(errand.run)
        else:
            threading.Thread(target=errand.run, name="anewb-job", daemon=True).start()
        self.changed.emit()
        return job

    def post(self, function: Callable[[], object]) -> None:
        """Call `function` on the UI thread, soon. Workers use it to hand over partial results."""
        ui_thread().post(partial(self._call, function))

    def hold(self, thing: object) -> None:
        """Keep something that is being closed until the jobs that may be looking at it have ended."""
        for job in self.running:
            job.held.append(thing)

    def in_steps(self, steps: Iterator[bool]) -> None:
        """Work on widgets that would stall the window: each `yield True` lets the event loop turn."""
        if next(steps, False):
            # A timer, since Qt would handle a posted call before any timer that is due.
            QTimer.singleShot(1, self, partial(self._call, partial(self.in_steps, steps)))
            self._delivered = True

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
        ui_thread().leave(self)

    def _call(self, function: Callable[[], object]) -> None:
        if not self._closed:
            self._delivered = True
            function()

    def _retire(self, job: BackgroundJob) -> None:
        self.running.remove(job)
        if not self.running:
            self._ticker.stop()
        self.changed.emit()

    def _tick(self) -> None:
        for job in self.running:
            if job.orphaned:
                job.cancel()
        self.changed.emit()
