"""Keeping the open captures and their edits in the project, so that a crash loses nothing."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer

from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress
from decoders.wording import counted
from workbench.folders import cache_folder
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document, Origin, ProgramDocument, prepared

if TYPE_CHECKING:
    from decoders.patches import Patch
    from decoders.program import Program
    from workbench.notebook.project import Project
    from workbench.notebook.store.local_state import OpenCapture

_OPTIONS = {"submit": int, "generation": str, "base": int, "byte_order": str}
_MOST_BYTES_IN_ORDER = 16 << 20  # hashing a larger file must not hold up the saving of edits
_FRONT_SETTING = "session/front"
_COMPARED_SETTINGS = ("session/left", "session/right")


class SessionKeeper(QObject):
    """Saves each document as it is opened and edited, and forgets it when it is closed.

    A document's key is new in every run, so two windows on one project never write over each other.
    """

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self._keys: dict[Document, str] = {}
        self._saved: dict[Document, tuple[Patch, ...]] = {}
        self._hashes: dict[Document, str] = {}
        context.opener.opened.connect(self._keep_once_painted)
        context.documents.changed.connect(self._save_edits)
        context.documents.removed.connect(self._forget_document)
        context.closing.connect(self._note_front)

    def save(self, document: Document, replacing: str | None = None) -> None:
        """Write the document's record, and only then remove the record that it is `replacing`."""
        if not self._context.keeps_session or document not in self._context.documents:
            return
        key = self._keys.setdefault(document, str(uuid.uuid4()))
        patches = self._saved[document] = document.patches if isinstance(document, ProgramDocument) else ()
        options = {name: value for name, value in document.origin.options.items() if value is not None}
        options |= {"path": document.stamp and document.path and os.fsencode(document.path).hex()}
        options |= {"shown": self._context.tabs.with_key(document) is not None}

        def write(project: Project) -> str | None:
            from decoders.patches import to_json
            from workbench.notebook.store.local_state import OpenCapture

            if sha256 := self._store(project, document, no_progress):
                stored = [to_json(patch) for patch in patches]
                project.open_captures.save(OpenCapture(key, sha256, document.name, options, stored))
                if replacing:
                    project.open_captures.remove(replacing)
            return sha256

        self._write(write, partial(self._announce, document))

    def forget(self, key: str) -> None:
        if self._context.keeps_session:
            self._write(lambda project: project.open_captures.remove(key))

    def _write(self, work: Callable[[Project], Any], on_done: Callable[[Any], object] | None = None) -> None:
        context = self._context
        context.jobs.submit(
            lambda progress: context.project and work(context.project),
            label="Saving to the project",
            on_done=on_done,
            on_error=self._warn,
            in_order=True,
        )

    def _keep_once_painted(self, document: Document) -> None:
        QTimer.singleShot(0, self, partial(self._keep, document))

    def _keep(self, document: Document) -> None:
        context, stamp = self._context, document.stamp
        if document in self._keys:
            return
        if not context.keeps_session or not isinstance(stamp, tuple) or stamp[0] <= _MOST_BYTES_IN_ORDER:
            self.save(document)
            return
        context.jobs.submit(
            lambda progress: context.project and self._store(context.project, document, progress),
            label=f"Adding {document.name} to the project",
            on_done=lambda sha256: self.save(document),
            on_error=self._warn,
        )

    def _store(self, project: Project, document: Document, progress: Progress) -> str | None:
        if document not in self._hashes:
            origin = document.origin
            capture = document.original if isinstance(document, ProgramDocument) else document.capture
            source: Path | bytes | None = origin.data
            if source is None and document.stamp is not None and origin.stamp() == document.stamp:
                source = origin.path
            elif source is None and isinstance(document, ProgramDocument):  # piped, derived or since changed
                from workbench.workflows.saving import file_form

                source = bytes(file_form(capture))
            if source is None:
                return None
            name = "" if isinstance(source, Path) else document.name
            self._hashes[document] = project.captures.add(
                source, capture, name=name, progress=progress
            ).sha256
        return self._hashes[document]

    def _announce(self, document: Document, sha256: str | None) -> None:
        if sha256 and document.capture_id is None and document in self._context.documents:
            document.capture_id = sha256
            self._context.documents.stored.emit(document)

    def _save_edits(self, document: Document) -> None:
        if isinstance(document, ProgramDocument) and document.patches != self._saved.get(document, ()):
            self.save(document)

    def _forget_document(self, document: Document) -> None:
        self._saved.pop(document, None)
        if key := self._keys.pop(document, None):
            self.forget(key)
            self._write(lambda project: self._hashes.pop(document, None))

    def _note_front(self) -> None:
        if self._context.keeps_session and self._context.document:
            self._context.settings.setValue(_FRONT_SETTING, self._context.document.name)
            names = [document.name for document in self._context.tabs.compared()] or ["", ""]
            for setting, name in zip(_COMPARED_SETTINGS, names, strict=True):
                self._context.settings.setValue(setting, name)

    def _warn(self, error: Exception) -> None:
        if not isinstance(error, WorkbenchError | OSError):
            raise error
        self._context.notify(f"Edits are not being kept; use Save As before you quit. {error}", "warning")

    def owns(self, key: str) -> bool:
        return key in self._keys.values()


class SessionRestorer(QObject):
    """Opens the captures of the last run again, with their edits."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self._keeper = context.shared(SessionKeeper)
        self._front = context.settings.value(_FRONT_SETTING)
        self._compared = [context.settings.value(setting) for setting in _COMPARED_SETTINGS]
        self._with_tabs = True
        context.started.connect(self._start)

    def _start(self) -> None:
        context = self._context
        if context.restores_session and (project := context.project):
            # Files from the command line stay in front: the others then only join the capture list.
            self._with_tabs = not context.documents and not context.opener.busy
            context.jobs.submit(
                partial(_locate_all, project),
                label="Finding the captures that were open",
                on_done=self._open_all,
            )

    def _open_all(self, located: list[tuple[OpenCapture, Origin | Exception]]) -> None:
        for record, origin in located:
            if self._keeper.owns(record.key):
                continue
            if isinstance(origin, Exception):
                self._give_up(record, origin)
                continue
            path = _path_of(record)
            if record.patches and path and path != origin.path and not path.is_relative_to(cache_folder()):
                self._context.notify(
                    f"{path} has changed or gone, so your edits are on a copy of it as it was."
                )
            self._context.opener.open_origin(
                origin,
                record.name,
                show=self._with_tabs and bool(record.options.get("shown", True)),
                on_open=partial(self._take_up, record),
                on_error=partial(self._give_up, record),
            )

    def _take_up(self, record: OpenCapture, document: Document) -> None:
        context = self._context
        if self._with_tabs and (front := next((d for d in context.documents if d.name == self._front), None)):
            context.tabs.show_document(front)
        if self._with_tabs and not context.opener.busy and context.hooks.compare:
            pair = [each for name in self._compared for each in context.documents if each.name == name]
            if len(pair) == 2:
                context.hooks.compare(*pair)
        if not record.patches or not isinstance(document, ProgramDocument):
            self._keeper.save(document, replacing=record.key)
            return
        original = document.original

        def patch(progress: Progress) -> tuple[tuple[Patch, ...], Program]:
            from decoders.patches import from_json

            patches = tuple(map(from_json, record.patches))
            return patches, prepared(original.patched(*patches))

        context.jobs.submit(
            patch,
            label=f"Restoring the edits of {record.name}",
            on_done=lambda result: self._give_edits(record, document, *result),
            on_error=partial(self._give_up, record),
        )

    def _give_edits(
        self, record: OpenCapture, document: ProgramDocument, patches: tuple[Patch, ...], program: Program
    ) -> None:
        if document.patches not in ((), patches):  # edited meanwhile, or in another window: keep both
            twin = self._context.open_capture(
                document.original, document.name, origin=document.origin, show=False
            )
            assert isinstance(twin, ProgramDocument)
            twin.stamp, document = document.stamp, twin
        document.restore(patches, program.with_table(document.original.table))
        self._keeper.save(document, replacing=record.key)

    def _give_up(self, record: OpenCapture, error: Exception) -> None:
        text, forget = f"{record.name} was open last time, but cannot be opened now: {error}", None
        if record.patches:
            text += f". The project keeps its {counted(len(record.patches), 'edit')}."
            forget = partial(self._keeper.forget, record.key)
        else:
            self._keeper.forget(record.key)
        self._context.notify(text, "warning", "Discard Edits", forget)


def _locate_all(project: Project, progress: Progress) -> list[tuple[OpenCapture, Origin | Exception]]:
    located: list[tuple[OpenCapture, Origin | Exception]] = []
    for record in project.open_captures.all():
        try:
            located.append((record, _locate(project, record, progress)))
        except (WorkbenchError, OSError, ValueError) as error:
            progress(0, 0)  # a cancellation is a WorkbenchError too
            located.append((record, error))
    return located


def _path_of(record: OpenCapture) -> Path | None:
    """It is stored in hex, since a file's name need not be valid text."""
    stored = record.options.get("path")
    return Path(os.fsdecode(bytes.fromhex(str(stored)))) if stored else None


def _locate(project: Project, record: OpenCapture, progress: Progress) -> Origin:
    """The user's own file; but edits belong to the bytes that they were made on, of which there is a copy."""
    options = {
        name: value for name, kind in _OPTIONS.items() if type(value := record.options.get(name)) is kind
    }
    path = _path_of(record)
    if (
        path is None
        or not path.is_file()
        or (record.patches and project.captures.identify(path, progress) != record.sha256)
    ):
        path = project.captures.file(record.sha256, progress)
    return Origin(path=path, **options)  # type: ignore[arg-type]
