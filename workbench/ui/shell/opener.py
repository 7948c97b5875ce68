"""Turning files, pasted bytes and captures in memory into documents."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from captures.coreml import NotCompiled
from captures.tailing import is_pipe
from decoders.errors import WorkbenchError
from decoders.fields.table import FieldTable
from decoders.progress import Progress
from workbench.folders import is_own_copy
from workbench.ui.shell.documents import Document, Documents, Origin, ProgramDocument, prepared
from workbench.ui.shell.hooks import Hooks, OnOpen
from workbench.ui.shell.jobs import Jobs
from workbench.ui.shell.tabs import Tabs
from workbench.ui.widgets.dialogs import Dialogs

if TYPE_CHECKING:
    from captures.source import CaptureBytes

_BYTE_ORDERS = {
    "Little-endian words, as xxd -e and od -x4 print": "little",
    "Bytes in the file's order, as plain xxd prints": "big",
}


@dataclass
class _Request:
    origin: Origin
    name: str
    show: bool
    on_open: OnOpen | None
    on_error: Callable[[Exception], object] | None
    stamp: object = None
    source: CaptureBytes | None = None
    document: Document | None = None  # once the start of a long log is on show


class Opener(QObject):
    """Loads in the background. With `show=False` a document joins the capture list but gets no tab yet."""

    opened = Signal(object)
    """A Document has been loaded in full."""

    def __init__(
        self,
        documents: Documents,
        tabs: Tabs,
        jobs: Jobs,
        hooks: Hooks,
        dialogs: Dialogs,
        table: Callable[[], FieldTable],
    ) -> None:
        super().__init__(documents)
        self._documents, self._tabs, self._jobs, self._hooks = documents, tabs, jobs, hooks
        self._dialogs, self._table = dialogs, table
        self._waiting: list[_Request] = []

    def open_path(
        self,
        path: str | Path,
        *,
        submit: int | None = None,
        generation: str | None = None,
        base: int | None = None,
        follow: bool = False,
        show: bool = True,
        on_open: OnOpen | None = None,
    ) -> None:
        """Open a file of any kind, or go to it if it is open. `on_open(document)` follows if that works.

        With `follow` it is a log that is still being written.
        """
        place = Path(path) if str(path) == "-" else Path(os.path.abspath(path))
        origin = Origin(path=place, submit=submit, generation=generation, base=base)
        name = place.name if submit is None else f"{place.name} #{submit}"
        name = "stdin" if name == "-" else name
        if self._hooks.follow and (follow or is_pipe(place)):
            self._hooks.follow(origin, name, on_open)
        else:
            self.open_origin(origin, name, show=show, on_open=on_open)

    def open_paths(
        self,
        paths: Sequence[Path],
        *,
        compare: bool = False,
        follow: bool = False,
        generation: str | None = None,
    ) -> None:
        """Open files in order. With `compare` they are two, and are then shown side by side."""
        opened: list[Document] = []

        def compare_when_both_are_open(document: Document) -> None:
            opened.append(document)
            if compare and len(opened) == 2:
                if self._hooks.compare is None:
                    raise WorkbenchError("the comparison view did not start")
                self._hooks.compare(*opened)

        for path in paths:
            self.open_path(path, generation=generation, follow=follow, on_open=compare_when_both_are_open)

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def open_bytes(self, data: bytes, name: str, *, show: bool = True, on_open: OnOpen | None = None) -> None:
        """Open the contents of a file: pasted text, or a capture from the project."""
        self.open_origin(Origin(data=data), name, show=show, on_open=on_open)

    def open_submit(self, recording: Document, submit: int, *, on_open: OnOpen | None = None) -> None:
        """Open one submit of a recording as a program."""
        self.open_origin(
            replace(recording.origin, submit=submit), f"{recording.name} #{submit}", on_open=on_open
        )

    def open_capture(
        self, capture: Any, name: str, *, origin: Origin | None = None, show: bool = True
    ) -> Document:
        """Show a capture that is in memory already, such as a program seen as a trace."""
        from decoders.program import Program

        kind = ProgramDocument if isinstance(capture, Program) else Document
        origin = origin or Origin()
        document = kind(capture, self._distinct(name, origin.path), origin)
        self._documents.add(document)
        if show:
            self._tabs.show_document(document)
        return document

    def open_origin(
        self,
        origin: Origin,
        name: str,
        *,
        show: bool = True,
        on_open: OnOpen | None = None,
        on_error: Callable[[Exception], object] | None = None,
    ) -> None:
        """Captures load one at a time, so that their tabs come in the order they were asked for."""
        self._waiting.append(_Request(origin, name, show, on_open, on_error))
        if len(self._waiting) == 1:
            self._start_next()

    def _start_next(self) -> None:
        if not self._waiting:
            return
        request = self._waiting[0]
        self._jobs.submit(
            partial(self._load, request),
            label=f"Opening {request.name}",
            on_done=partial(self._finish, request),
            on_error=partial(self._fail, request),
            on_cancel=partial(self._abandon, request),
        )

    def _already_open(self, request: _Request) -> Document | None:
        same = (d for d in self._documents if d.origin == request.origin and d is not request.document)
        return next(
            (document for document in same if document.stamp == request.stamp or document.followed), None
        )

    def _load(self, request: _Request, progress: Progress) -> Any:
        from captures.source import CaptureBytes
        from workbench.workflows.opening import open_source

        origin = request.origin
        request.stamp = origin.stamp()
        if document := self._already_open(request):
            return document

        def show_start(capture: Any) -> None:
            self._jobs.post(lambda: self._show_part(request, capture))

        if origin.path is not None:
            request.source = CaptureBytes.from_path(origin.path)
        else:
            request.source = CaptureBytes.from_bytes(origin.data or b"", request.name)
        options = origin.options
        options.update({"table": self._table(), "progress": progress, "on_partial": show_start})
        return prepared(open_source(request.source, **options))

    def _show_part(self, request: _Request, capture: Any) -> None:
        if request.document is None:
            request.document = self.open_capture(capture, request.name, origin=request.origin, show=False)
            request.document.loading = True
            if request.show:
                self._tabs.show_document(request.document)
        elif request.document in self._documents:
            request.document.replace_capture(capture)

    def _finish(self, request: _Request, loaded: Any) -> None:
        self._jobs.in_steps(self._present(request, loaded))

    def _present(self, request: _Request, loaded: Any) -> Iterator[bool]:
        document = loaded if isinstance(loaded, Document) else request.document
        try:
            if document is None:
                document = self.open_capture(loaded, request.name, origin=request.origin, show=False)
            elif document is not loaded:
                document.loading = False
                document.replace_capture(loaded)
            document.stamp, document.source = request.stamp, request.source or document.source
            if request.show and request.document is None:
                yield from self._tabs.show_in_steps(document)
        except Exception:  # not `finally`, which would also run when the window closes between two steps
            self._move_on()
            raise
        self._move_on()
        if document in self._documents:
            if document is not loaded:
                self.opened.emit(document)
            if request.on_open:
                request.on_open(document)

    def _fail(self, request: _Request, error: Exception) -> None:
        self._move_on()
        self._drop_part(request)
        if self._retry_with_byte_order(request, error):
            return
        if request.on_error:
            request.on_error(error)
        elif isinstance(error, NotCompiled) and self._hooks.open_model:
            self._hooks.open_model(request.origin, request.on_open)
        else:
            self._dialogs.show_error(f"Cannot open {request.name}", error)

    def _retry_with_byte_order(self, request: _Request, error: Exception) -> bool:
        from captures.dumps import AmbiguousByteOrder

        if not isinstance(error, AmbiguousByteOrder) or request.origin.byte_order is not None:
            return False
        prompt = f"{request.name} does not show how its groups of digits are to be read."
        choice = self._dialogs.ask_choice("Byte Order", prompt, list(_BYTE_ORDERS))
        if choice is not None:
            origin = replace(request.origin, byte_order=_BYTE_ORDERS[choice])
            self.open_origin(origin, request.name, show=request.show, on_open=request.on_open)
        return choice is not None

    def _abandon(self, request: _Request) -> None:
        self._waiting.clear()
        self._drop_part(request)

    def _drop_part(self, request: _Request) -> None:
        """The start of a log must not pass for the whole of it."""
        if request.document is not None:
            self._documents.remove(request.document)

    def _move_on(self) -> None:
        del self._waiting[0]
        self._start_next()

    def _distinct(self, name: str, path: Path | None) -> str:
        """Core ML calls every program model.hwx, so a namesake is known by the folder that sets it apart."""
        taken = {document.name: document.path for document in self._documents}
        if path and name in taken and is_own_copy(path):  # its folder is named by a hash
            name = f"{name} (stored)"
        elif path and (namesake := taken.get(name)):
            folders = zip(path.parts[-2::-1], namesake.parts[-2::-1], strict=False)
            if folder := next((ours for ours, theirs in folders if ours != theirs), None):
                name = f"{name} ({folder})"
        candidates = (f"{name} ({number})" if number > 1 else name for number in range(1, len(taken) + 2))
        return next(candidate for candidate in candidates if candidate not in taken)
