"""Keeping the open captures, their edits and their comparisons in the project: a crash loses nothing."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QLockFile, QObject, QTimer

from decoders.errors import WorkbenchError
from workbench.folders import cache_folder
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document, ProgramDocument
from workbench.ui.shell.keeping import can_be_kept, capture_of, source_of

if TYPE_CHECKING:
    from decoders.patches import Patch
    from workbench.notebook.project import Project

_MOST_BYTES_IN_ORDER = 16 << 20  # hashing a larger file must not hold up the saving of edits


def _lock_of(window: str) -> QLockFile:
    lock = QLockFile(str(cache_folder() / "windows" / f"{uuid.UUID(window)}.lock"))
    lock.setStaleLockTime(0)  # it is stale only once its process has gone
    return lock


def is_running(window: str) -> bool:
    """Whether the window that wrote a record is still open, in this process or another."""
    with suppress(ValueError):
        lock = _lock_of(window)
        return not lock.tryLock(0) and lock.error() == QLockFile.LockError.LockFailedError
    return False


class _StoredPatches:
    """One document's edits as they are stored. An edit adds to them, and undo takes from their end."""

    def __init__(self) -> None:
        self._patches: tuple[Patch, ...] = ()
        self._stored: list[dict[str, Any]] = []

    def of(self, patches: tuple[Patch, ...]) -> list[dict[str, Any]]:
        from decoders.patches import to_json

        shorter = min(len(patches), len(self._patches))
        same = shorter if patches[:shorter] == self._patches[:shorter] else 0
        self._patches, self._stored = patches, [*self._stored[:same], *map(to_json, patches[same:])]
        return self._stored


class SessionKeeper(QObject):
    """Saves each document as it is opened and edited, and forgets it when it is closed.

    A record's key is new in every run, and it names its window, so no window writes over or removes
    a record of another that is still open.
    """

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self.window = str(uuid.uuid4())
        self._lock = _lock_of(self.window)
        self._keys: dict[Document, str] = {}
        self._saved: dict[Document, tuple[tuple[Patch, ...], dict[str, Any]]] = {}
        self._stored_patches: dict[Document, _StoredPatches] = {}
        self._closing = False
        context.opener.opened.connect(self._keep_once_painted)
        context.documents.changed.connect(self._save_edits)
        context.documents.removed.connect(self._forget_document)
        context.tabs.count_changed.connect(self._save_changes_soon)
        context.closing.connect(self._close)

    def save(self, document: Document, replacing: str | None = None) -> None:
        """Write the document's record, and only then remove the record that it is `replacing`."""
        context = self._context
        if not (context.keeps_session and document in context.documents and can_be_kept(document)):
            return
        if not self._lock.isLocked():
            with suppress(OSError):
                (cache_folder() / "windows").mkdir(parents=True, exist_ok=True)
            self._lock.tryLock(0)
        key = self._keys.setdefault(document, str(uuid.uuid4()))
        stored_patches = self._stored_patches.setdefault(document, _StoredPatches())
        patches, options = self._saved[document] = self._state_of(document)

        def write(project: Project) -> str:
            from workbench.notebook.store.local_state import OpenCapture

            # A log that has grown is found again by its path, so each of its lengths need not be kept.
            sha256 = next(reversed(document.stored_ids), None) or capture_of(project, document)
            stored = stored_patches.of(patches)
            project.open_captures.save(OpenCapture(key, sha256, document.name, options, stored))
            if replacing:
                project.open_captures.remove(replacing)
            if patches and project.captures.needs_copy(sha256):
                project.captures.keep_copy(sha256, source_of(document))
            return sha256

        self._write(write, partial(self._announce, document), partial(self._warn, document))

    def forget(self, key: str) -> None:
        def remove(project: Project) -> None:
            project.open_captures.remove(key)
            project.captures.drop_copies(keeping=project.open_captures.hashes())

        if self._context.keeps_session:
            self._write(remove, None, partial(self._warn, None))

    def _state_of(self, document: Document) -> tuple[tuple[Patch, ...], dict[str, Any]]:
        tabs = self._context.tabs
        options: dict[str, Any] = {
            **{name: value for name, value in document.origin.options.items() if value is not None},
            "path": document.stamp and document.path and os.fsencode(document.path).hex(),
            "window": self.window,
            "shown": tabs.with_key(document) is not None,
            "front": self._closing and tabs.with_key(document) is tabs.currentWidget(),
            "tabs": [
                {**saved, "front": self._closing and widget is tabs.currentWidget()}
                for widget, saved in tabs.saved_with(document)
            ],
        }
        return document.patches if isinstance(document, ProgramDocument) else (), options

    def _write(
        self,
        work: Callable[[Project], Any],
        on_done: Callable[[Any], object] | None,
        on_error: Callable[[Exception], object],
    ) -> None:
        context = self._context
        context.jobs.submit(
            lambda progress: context.project and work(context.project),
            label="Saving to the project",
            on_done=on_done,
            on_error=on_error,
            in_order=True,
        )

    def _keep_once_painted(self, document: Document) -> None:
        QTimer.singleShot(0, self, partial(self._keep, document))

    def _keep(self, document: Document) -> None:
        context, source = self._context, document.source
        if document in self._keys:
            return
        if not context.keeps_session or source is None or 0 < source.size <= _MOST_BYTES_IN_ORDER:
            self.save(document)
            return
        context.jobs.submit(
            lambda progress: context.project and capture_of(context.project, document, progress),
            label=f"Adding {document.name} to the project",
            on_done=lambda sha256: self.save(document),
            on_error=partial(self._warn, document),
        )

    def _announce(self, document: Document, sha256: str | None) -> None:
        if (
            sha256
            and sha256 == document.kept_as
            and document.capture_id is None
            and document in self._context.documents
        ):
            document.capture_id = sha256
            self._context.documents.stored.emit(document)

    def _save_edits(self, document: Document) -> None:
        saved = self._saved[document][0] if document in self._saved else ()
        if isinstance(document, ProgramDocument) and document.patches != saved:
            self.save(document)

    def _save_changes_soon(self) -> None:
        QTimer.singleShot(0, self, self._save_changes)

    def _save_changes(self) -> None:
        for document in tuple(self._keys):
            if self._saved.get(document) != self._state_of(document):
                self.save(document)

    def _forget_document(self, document: Document) -> None:
        self._saved.pop(document, None)
        self._stored_patches.pop(document, None)
        if key := self._keys.pop(document, None):
            self.forget(key)

    def _close(self) -> None:
        """Edits are written once more: a disk that was full may have room now."""
        self._closing = True
        for document in self._context.documents:
            if document.modified:
                self.save(document)
        self._save_changes()
        self._context.closed.connect(self._unlock)

    def _unlock(self) -> None:
        self._lock.unlock()

    def _warn(self, document: Document | None, error: Exception) -> None:
        if not isinstance(error, WorkbenchError | OSError):
            raise error
        if document is not None and document.modified:
            text = f"Edits are not being kept; use File > Save As before you quit. {error}"
        else:
            text = f"The project is not keeping track of the open captures: {error}"
        self._context.notify(text, "warning")
