"""Opening the last run's captures again, with their edits and their comparisons."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from decoders.errors import WorkbenchError
from decoders.progress import Progress
from decoders.wording import counted
from workbench.folders import is_own_copy
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document, Origin, ProgramDocument, prepared
from workbench.ui.shell.session import SessionKeeper, is_running

if TYPE_CHECKING:
    from decoders.patches import Patch
    from decoders.program import Program
    from workbench.notebook.project import Project
    from workbench.notebook.store.local_state import OpenCapture

_OPTIONS = {"submit": int, "generation": str, "base": int, "byte_order": str}


class SessionRestorer(QObject):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self._keeper = context.shared(SessionKeeper)
        self._with_tabs = True
        self._awaited: set[str] = set()
        self._restored: list[tuple[OpenCapture, Document]] = []
        context.started.connect(self._start)

    def _start(self) -> None:
        context = self._context
        if context.restores_session and (project := context.project):
            # Files from the command line stay in front: the others then only join the capture list.
            self._with_tabs = not context.documents and not context.opener.busy
            context.jobs.submit(
                partial(_locate_all, project, self._keeper.window),
                label="Finding the captures that were open",
                on_done=self._open_all,
            )

    def _open_all(self, located: list[tuple[OpenCapture, Origin | Exception]]) -> None:
        self._awaited = {record.key for record, _ in located}
        for record, origin in located:
            if isinstance(origin, Exception):
                self._give_up(record, origin)
                continue
            path = _path_of(record)
            if record.patches and path and path != origin.path and not is_own_copy(path):
                self._context.notify(
                    f"{path} has changed or gone, so your edits are on a copy of it as it was."
                )
            self._open(record, origin, show=self._with_tabs and bool(record.options.get("shown", True)))

    def _open(self, record: OpenCapture, origin: Origin, *, show: bool) -> None:
        self._context.opener.open_origin(
            origin,
            record.name,
            show=show,
            on_open=partial(self._take_up, record),
            on_error=partial(self._give_up, record),
        )

    def _take_up(self, record: OpenCapture, document: Document) -> None:
        if not record.patches:
            self._adopt(record, document)
            return
        if not isinstance(document, ProgramDocument):
            self._give_up(record, WorkbenchError("its file holds no program"))
            return
        original = document.original

        def patch(progress: Progress) -> tuple[tuple[Patch, ...], Program]:
            from decoders.patches import from_json

            patches = tuple(map(from_json, record.patches))
            return patches, prepared(original.patched(*patches))

        self._context.jobs.submit(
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
            twin.stamp, twin.source, document = document.stamp, document.source, twin
        document.restore(patches, program.with_table(document.original.table))
        self._adopt(record, document)

    def _adopt(self, record: OpenCapture, document: Document) -> None:
        self._keeper.save(document, replacing=None if _is_in_use(record) else record.key)
        if record.key in self._awaited:
            self._restored.append((record, document))
        self._count_off(record)

    def _give_up(self, record: OpenCapture, error: Exception) -> None:
        self._count_off(record)
        if _is_in_use(record):
            return
        text, buttons = f"{record.name} was open last time, but cannot be opened now: {error}", {}
        if record.patches:
            text += f". The project keeps its {counted(len(record.patches), 'edit')}."
            if (path := _path_of(record)) and os.path.isfile(path):
                buttons["Apply to the File as It Is"] = partial(
                    self._open, record, _origin(record, path), show=True
                )
            buttons["Discard Edits"] = partial(self._keeper.forget, record.key)
        else:
            self._keeper.forget(record.key)
        self._context.notices.add(text, "warning", buttons)

    def _count_off(self, record: OpenCapture) -> None:
        if record.key in self._awaited:
            self._awaited.remove(record.key)
            if not self._awaited:
                self._context.jobs.in_steps(self._reopen_tabs())

    def _reopen_tabs(self) -> Iterator[bool]:
        tabs, restored, self._restored = self._context.tabs, self._restored, []
        named = {(_window_of(record), record.name): document for record, document in restored}
        front: QWidget | None = None if self._with_tabs else tabs.currentWidget()
        for record, document in restored:
            if self._with_tabs and record.options.get("front"):
                front = tabs.with_key(document) or front
            for saved in record.options.get("tabs", ()):
                documents = [named.get((_window_of(record), name)) for name in saved["documents"]]
                if all(each and each in self._context.documents for each in documents):
                    yield from tabs.reopen(saved, list(filter(None, documents)))
                    if self._with_tabs and saved["front"]:
                        front = tabs.currentWidget()
        if front is not None and tabs.holds(front):
            tabs.setCurrentWidget(front)


def _window_of(record: OpenCapture) -> str:
    return str(record.options.get("window", ""))


def _is_in_use(record: OpenCapture) -> bool:
    return is_running(_window_of(record))


def _locate_all(
    project: Project, window: str, progress: Progress
) -> list[tuple[OpenCapture, Origin | Exception]]:
    located: list[tuple[OpenCapture, Origin | Exception]] = []
    for record in project.open_captures.all():
        if _window_of(record) != window:
            try:
                located.append((record, _locate(project, record, progress)))
            except (WorkbenchError, OSError, ValueError) as error:
                progress(0, 0)  # a cancellation is a WorkbenchError too
                located.append((record, error))
    return located


def _path_of(record: OpenCapture) -> Path | None:
    """It is stored in hex, since a file's name need not be valid text."""
    try:
        return Path(os.fsdecode(bytes.fromhex(record.options["path"])))
    except (KeyError, TypeError, ValueError):
        return None


def _locate(project: Project, record: OpenCapture, progress: Progress) -> Origin:
    """The user's own file; but edits belong to the bytes that they were made on, of which there is a copy."""
    path = _path_of(record)
    if (
        path is None
        or not path.is_file()
        or (record.patches and project.captures.identify(path, progress) != record.sha256)
    ):
        path = project.captures.file(record.sha256, progress)
    return _origin(record, path)


def _origin(record: OpenCapture, path: Path) -> Origin:
    options = {
        name: value for name, kind in _OPTIONS.items() if type(value := record.options.get(name)) is kind
    }
    return Origin(path=path, **options)  # type: ignore[arg-type]
