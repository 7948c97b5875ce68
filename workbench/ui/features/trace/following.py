"""Keeping each open log up to date as its file grows, and opening pipes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from captures.trace.following import Follower, Growth
from decoders.errors import WorkbenchError
from decoders.progress import Progress
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document, Origin
from workbench.ui.shell.opener import OnOpen
from workbench.workflows.following import POLL_SECONDS, follower_of, wait_for_log


class _Watch:
    def __init__(self, follower: Follower) -> None:
        self.follower = follower
        self.paused = self.busy = False
        self.last_log: Document | None = None  # what the file held before it was truncated or replaced


class Following(QObject):
    """Waiting takes no job: one runs only while there is something to read."""

    changed = Signal()
    """A log has begun or ceased to be followed, or was paused or resumed."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self._watches: dict[Document, _Watch] = {}
        self._timer = QTimer(self, interval=round(1000 * POLL_SECONDS))
        self._timer.timeout.connect(self._look)
        context.documents.removed.connect(self._forget)
        self.changed.connect(context.actions.refresh)
        context.closing.connect(self._close)

    def watches(self, document: Document) -> bool:
        return document in self._watches

    def is_paused(self, document: Document) -> bool:
        return document in self._watches and self._watches[document].paused

    def toggle_pause(self, document: Document) -> None:
        if watch := self._watches.get(document):
            watch.paused = not watch.paused
            self.changed.emit()

    def watch(self, document: Document) -> None:
        """Follow a log that was opened whole, from when its file next changes."""
        if document not in self._watches and document.path and document.capture.log_bytes:
            try:
                self._add(document, Follower(document.path, document.capture.log_bytes))
            except WorkbenchError:  # it has gone already, and stays as it was opened
                return

    def open(self, origin: Origin, name: str, on_open: OnOpen | None = None) -> None:
        """Follow a file or a pipe from its start. A pipe that holds no log opens once it has ended."""
        context, table = self._context, self._context.table
        assert origin.path is not None
        try:
            follower = follower_of(origin.path)
        except WorkbenchError as error:
            context.show_error(f"Cannot open {name}", error)
            return

        def read(progress: Progress) -> Growth | bytes | None:
            other = wait_for_log(follower.pipe, progress) if follower.pipe else None
            return follower.poll(table, origin.base, progress) if other is None else other

        def show(growth: Growth | bytes | None) -> None:
            if not isinstance(growth, Growth):
                context.opener.open_origin(replace(origin, path=None, data=growth), name, on_open=on_open)
                return
            document = context.open_capture(growth.trace, name, origin=replace(origin, path=follower.path))
            document.source, document.stamp = growth.source, document.origin.stamp()
            if not follower.ended:
                self._add(document, follower)
            if follower.pipe:
                context.show_status(f"{name} is saved as {follower.path}")
            context.opener.opened.emit(document)
            if on_open:
                on_open(document)

        def fail(error: Exception) -> None:
            follower.close()
            context.show_error(f"Cannot open {name}", error)

        label = f"Waiting for {name}" if follower.pipe else f"Opening {name}"
        context.jobs.submit(read, label=label, on_done=show, on_error=fail, on_cancel=follower.close)

    def _add(self, document: Document, follower: Follower) -> None:
        self._watches[document] = _Watch(follower)
        self._timer.start()
        self.changed.emit()

    def _look(self) -> None:
        for document, watch in self._watches.items():
            if not (watch.paused or watch.busy) and watch.follower.has_news:
                watch.busy = True
                self._context.jobs.submit(
                    partial(watch.follower.poll, document.capture.table, document.capture.given_base),
                    label=f"Following {document.name}",
                    on_done=partial(self._show, document),
                    on_error=partial(self._fail, document),
                    on_cancel=partial(self._pause_anew, document),
                )

    def _show(self, document: Document, growth: Growth | None) -> None:
        if (watch := self._watches.get(document)) is None:
            return
        watch.busy = False
        if growth is None:
            return
        if growth.started_again:
            self._set_aside(document, watch)
        trace, was_followed = growth.trace, document.capture.followed
        table, base = document.capture.table, document.capture.given_base
        if trace.table is not table or trace.given_base != base:  # changed during the read
            trace = replace(trace, table=table, given_base=base)
        document.grow(trace, growth.source)
        if watch.follower.ended:
            self._forget(document)
        elif not was_followed:
            self.changed.emit()

    def _set_aside(self, document: Document, watch: _Watch) -> None:
        """The log that the file held stays in the capture list, with its notes, until the next one does."""
        if watch.last_log and self._context.tabs.with_key(watch.last_log) is None:
            self._context.documents.remove(watch.last_log)
        if len(document.capture):
            watch.last_log = self._context.open_capture(
                document.capture, f"{document.name}, earlier", show=False
            )
            aside = watch.last_log
            aside.source, aside.starts_with = document.source, document.starts_with
            aside.capture_id = aside.kept_as = document.kept_as
        document.kept_as, document.starts_with = None, {}

    def _pause_anew(self, document: Document) -> None:
        """A cancelled read is lost, so on resuming the log is read from its start."""
        if watch := self._watches.get(document):
            watch.follower.rewind()
            watch.busy, watch.paused = False, True
            self.changed.emit()

    def _fail(self, document: Document, error: Exception) -> None:
        self._forget(document)
        if not isinstance(error, WorkbenchError):
            raise error
        document.replace_capture(replace(document.capture, followed=False))
        self._context.notify(f"{document.name} is no longer followed: {error}", "warning")

    def _forget(self, document: Document) -> None:
        if watch := self._watches.pop(document, None):
            watch.follower.close()
            self.changed.emit()
        if not self._watches:
            self._timer.stop()

    def _close(self) -> None:
        for document in tuple(self._watches):
            self._forget(document)
