"""What the console's code is given: the window's captures, its selection, and three ways to act on it."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

import workbench
from captures.trace import Trace
from decoders.assignments import assignment
from decoders.errors import WorkbenchError
from decoders.program import Program
from workbench.ui.shell.documents import Document, ProgramDocument
from workbench.ui.shell.selection import Selection

if TYPE_CHECKING:
    from workbench.ui.shell.context import Context

_Result = TypeVar("_Result")

GREETING = """\
captures (by name), capture, task, field, event and selection follow the window.
select(0, "Win") moves the selection, edit("PE.Cfg.OpMode", "max") edits its task, show(x) opens a tab.
np and workbench are imported. Tab completes; Ctrl+C stops.
"""


class ConsoleNames:
    """`current` is for the UI thread. The functions in it are for the console's, and hand over to the UI."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def current(self) -> dict[str, object]:
        place = self._context.selection.current
        capture = place.document.capture if place.document else None
        task = event = None
        if isinstance(capture, Program) and place.task is not None and place.task < len(capture.chain):
            task = capture.chain[place.task]
        if isinstance(capture, Trace) and place.events and place.events[0] < len(capture):
            event = capture[place.events[0]]
        return {
            "captures": {document.name: document.capture for document in self._context.documents},
            "capture": capture,
            "selection": place,
            "task": task,
            "field": place.field,
            "event": event,
            "select": self.select,
            "edit": self.edit,
            "show": self.show,
            "np": np,
            "workbench": workbench,
        }

    def select(self, index: int, field: str | None = None, capture: str | None = None) -> None:
        """Select a task, or an event of a trace. `capture` is a key of `captures`; by default the current."""

        def move() -> None:
            document = self._document(capture)
            if isinstance(document, ProgramDocument):
                program = document.program
                program.require_task(index)
                found = None if field is None else program.table.find(field, program.generation)
                self._context.reveal(Selection(document, int(index), field=found))
            elif isinstance(document.capture, Trace) and 0 <= index < len(document.capture):
                self._context.reveal(Selection(document, events=range(index, index + 1)))
            else:
                raise WorkbenchError(f"{document.name} has no task or event {index}")

        self._on_ui_thread(move)

    def edit(self, field: str, value: object, task: int | None = None, capture: str | None = None) -> None:
        """Set a field or a register of the selected task, or of `task`. Undo takes it back."""

        def apply() -> None:
            document, place = self._document(capture), self._context.selection.current
            if not isinstance(document, ProgramDocument):
                raise WorkbenchError(f"{document.name} is not a program, so it cannot be edited")
            selected = place.task if place.document is document else None
            index = int((selected or 0) if task is None else task)
            document.apply(assignment(document.program, index, field, str(value)))

        self._on_ui_thread(apply)

    def show(self, capture: Any, name: str = "") -> None:
        """Open a tab for a program or a trace that your code has made, or for a file."""
        if isinstance(capture, str | Path):
            self._on_ui_thread(lambda: self._context.open_path(capture))
        elif isinstance(capture, Program | Trace):
            self._on_ui_thread(lambda: self._context.open_capture(capture, name or capture.name))
        else:
            raise WorkbenchError(f"show() takes a program, a trace or a path, not {type(capture).__name__}")

    def _document(self, name: str | None) -> Document:
        named = (document for document in self._context.documents if document.name == name)
        document = self._context.document if name is None else next(named, None)
        if document is None:
            raise WorkbenchError("no capture is selected" if name is None else f"{name!r} is not open")
        return document

    def _on_ui_thread(self, function: Callable[[], _Result]) -> _Result:
        future: Future[_Result] = Future()

        def call() -> None:
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

        self._context.jobs.post(call)
        while not future.done():
            wait([future], timeout=0.05)  # in short steps, between which the code can be stopped
        return future.result()
