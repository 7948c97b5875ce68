"""Open captures. A program's document also holds its edits, as a list of patches."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from captures.kinds import CaptureKind, kind_of
from decoders.lineage import Lineage
from workbench.ui.widgets.text import told_apart

if TYPE_CHECKING:
    from captures.source import CaptureBytes
    from decoders.fields.table import FieldTable
    from decoders.patches import Patch
    from decoders.program import Program
    from decoders.tasks.chain import Task
    from workbench.workflows.opening import ReadOptions


_KEPT_PROGRAMS = 8


@dataclass(frozen=True)
class Origin:
    """How to load a capture again: from a file or from pasted bytes, with the options it was given."""

    path: Path | None = None
    data: bytes | None = field(default=None, repr=False)
    submit: int | None = None
    generation: str | None = None
    base: int | None = None
    byte_order: str | None = None

    @property
    def options(self) -> ReadOptions:
        return {
            "submit": self.submit,
            "generation": self.generation,
            "base": self.base,
            "byte_order": self.byte_order,
        }

    def stamp(self) -> object:
        """A value that changes when the file does."""
        if self.path is None or not os.path.isfile(self.path):
            return None
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns


class Document(QObject):
    """An open capture of any kind: a trace, a recording, a dump, register snapshots or a program."""

    changed = Signal()
    """`capture` is another object now: it was edited, renamed by new fields, or has loaded further."""
    grew = Signal()
    """Its log is longer. This comes several times a second, and alone unless earlier events have changed."""

    def __init__(self, capture: Any, name: str, origin: Origin) -> None:
        super().__init__()
        self.capture = capture
        self.kind = kind_of(capture)
        self.name = name
        self.origin = origin
        self.stamp: object = None
        self.source: CaptureBytes | None = None
        """Its bytes as they were opened. None while it loads, and for a capture that was made in memory."""
        self.kept_as: str | None = None
        self.keeping = threading.Lock()
        """Workers take it to add the capture to the project, and to note its hash in `kept_as`."""
        self.loading = False
        """True while `capture` is only the start of a long log."""
        self.capture_id: str | None = None
        """Its content hash in the project. None until `Documents.stored`, and for derived captures."""
        self.starts_with: dict[str, bool] = {}
        """For captures in the project, whether its log starts with their bytes."""

    @property
    def stored_ids(self) -> list[str]:
        """The captures whose notes show here: its log when it was shorter, and last itself, if it is kept."""
        earlier = [sha256 for sha256, is_start in tuple(self.starts_with.items()) if is_start]
        return [*earlier, kept] if (kept := self.kept_as) else earlier

    @property
    def path(self) -> Path | None:
        return self.origin.path

    @property
    def submit(self) -> int:
        """Which submit of its recording it is; 0 for any other capture."""
        return self.origin.submit or 0

    @property
    def generation(self) -> str:
        """The generation whose table names its registers."""
        return self.capture.generation if self.kind in (CaptureKind.PROGRAM, CaptureKind.TRACE) else "H13"

    @property
    def table(self) -> FieldTable | None:
        """None for a kind of capture that has no registers."""
        return None if self.kind in (CaptureKind.BYTES, CaptureKind.OTHER) else self.capture.table

    @property
    def followed(self) -> bool:
        """Whether it is a log that is kept up to date with its file."""
        return self.kind is CaptureKind.TRACE and self.capture.followed

    @property
    def modified(self) -> bool:
        """Whether it differs from its file."""
        return False

    @property
    def title(self) -> str:
        return self.name + ("*" if self.modified else "")

    def replace_capture(self, capture: Any) -> None:
        self.capture = capture
        self.changed.emit()

    def grow(self, longer: Any, source: CaptureBytes) -> None:
        """Take the trace of its log, which has grown and so is not yet in the project."""
        if self.kept_as:
            self.starts_with[self.kept_as] = True
        earlier, self.capture, self.source = self.capture, longer, source
        self.kept_as = self.capture_id = None
        self.grew.emit()
        if not longer.continues(earlier):
            self.changed.emit()

    def use_table(self, table: FieldTable) -> None:
        """Name its fields from another table, if it is a kind of capture that holds one."""
        if self.table is not None:
            self.replace_capture(self.capture.with_table(table))


def prepared(capture: Any) -> Any:
    """`capture`, with the work that its first paint would need already done. Workers call it."""
    if kind_of(capture) is CaptureKind.PROGRAM and len(capture.chain):
        capture.meaning(0)
    return capture


@dataclass(frozen=True)
class _State:
    """The first `count` of `history`, a list that states share and that only grows."""

    history: list[Patch]
    count: int
    program: Program | None  # None where it must be made again from the original


class ProgramDocument(Document):
    """`program` is `original.patched(*patches)`. Each `apply` or `revert` is one step for undo."""

    def __init__(self, original: Program, name: str, origin: Origin) -> None:
        super().__init__(original, name, origin)
        self.original = original
        self.patches: tuple[Patch, ...] = ()
        self.saved_patches: tuple[Patch, ...] = ()
        """The edits that were last saved to a file."""
        self._lineage = Lineage(len(original.chain))
        self._history: list[Patch] = []
        self._undo: list[_State] = []
        self._redo: list[_State] = []

    @property
    def program(self) -> Program:
        return self.capture

    @property
    def modified(self) -> bool:
        return bool(self.patches)

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    @property
    def lineage(self) -> Lineage:
        self._lineage.follow(self.patches)
        return self._lineage

    def origin_of(self, task: int) -> int | None:
        """A task's number in the file, before any was inserted, removed or moved. None for a new one."""
        return self.lineage.origin_of(task)

    def original_task(self, task: int) -> Task | None:
        origin = self.origin_of(task)
        return None if origin is None else self.original.chain[origin]

    def apply(self, *patches: Patch) -> None:
        """Edit the program. If a patch is refused this raises WorkbenchError, and nothing changes."""
        if patches:
            self.accept(patches, self.program.patched(*patches))

    def accept(self, patches: Sequence[Patch], program: Program) -> None:
        """`apply`, for patches that a worker has applied already to make `program`."""
        history = self._history if len(self._history) == len(self.patches) else list(self.patches)
        history += patches
        self._advance(_State(history, len(history), program))

    def revert(self) -> None:
        if self.patches:
            self._advance(_State([], 0, self.original))

    def undo(self, program: Program | None = None) -> None:
        """`program` is what a worker has made from `patches_to_replay`."""
        if self._undo:
            self._move(self._undo.pop(), self._redo, program)

    def redo(self, program: Program | None = None) -> None:
        if self._redo:
            self._move(self._redo.pop(), self._undo, program)

    def patches_to_replay(self, *, redo: bool) -> Sequence[Patch]:
        """What the next undo or redo must apply to the original again. Nothing, if its program was kept."""
        states = (self._redo if redo else self._undo)[-1:]
        return next((state.history[: state.count] for state in states if state.program is None), ())

    def restore(self, patches: Sequence[Patch], program: Program) -> None:
        """Take up the edits of an earlier run, already applied in `program`. Each can be undone."""
        self._history = list(patches)
        self._undo = [_State(self._history, count, None) for count in range(len(patches))]
        self.patches = tuple(patches)
        self.replace_capture(program)

    def use_table(self, table: FieldTable) -> None:
        self.original = self.original.with_table(table)
        self.replace_capture(self.program.with_table(table) if self.patches else self.original)

    def _advance(self, state: _State) -> None:
        self._redo.clear()
        self._move(state, leaving_to=self._undo)

    def _move(self, state: _State, leaving_to: list[_State], made: Program | None = None) -> None:
        # Only the last few programs are kept: each can hold a copy of a long chain.
        if len(leaving_to) >= _KEPT_PROGRAMS:
            leaving_to[-_KEPT_PROGRAMS] = replace(leaving_to[-_KEPT_PROGRAMS], program=None)
        leaving_to.append(_State(self._history, len(self.patches), self.program))
        patches = tuple(state.history[: state.count])
        program = state.program or made or self.original.patched(*patches)
        self._history, self.patches = state.history, patches
        if program.table is not self.original.table:
            program = program.with_table(self.original.table)
        self.replace_capture(program if self.patches else self.original)


class Documents(QObject):
    """The open documents, in the order of opening. Each signal carries the document."""

    added = Signal(object)
    removed = Signal(object)
    changed = Signal(object)
    grew = Signal(object)
    stored = Signal(object)
    """The project holds it now, and `capture_id` is set."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._documents: list[Document] = []

    def __iter__(self) -> Iterator[Document]:
        return iter(tuple(self._documents))

    def __len__(self) -> int:
        return len(self._documents)

    def __getitem__(self, index: int) -> Document:
        return self._documents[index]

    def short_title(self, document: Document) -> str:
        """For where there is little room."""
        short = told_apart(document.name, (other.name for other in self._documents))
        return short + document.title.removeprefix(document.name)

    def programs(self) -> list[ProgramDocument]:
        return [document for document in self if isinstance(document, ProgramDocument)]

    def paths(self) -> list[Path]:
        """The files that are open, which no output may replace."""
        return [document.path for document in self if document.path]

    def add(self, document: Document) -> None:
        self._documents.append(document)
        document.changed.connect(self._announce_change)
        document.grew.connect(self._announce_growth)
        self.added.emit(document)

    def remove(self, document: Document) -> None:
        """Close a document and its tabs, without asking. `Context.close_document` asks first."""
        if document in self._documents:
            self._documents.remove(document)
            document.changed.disconnect(self._announce_change)
            document.grew.disconnect(self._announce_growth)
            self.removed.emit(document)

    def _announce_growth(self) -> None:
        self.grew.emit(self.sender())

    def _announce_change(self) -> None:
        self.changed.emit(self.sender())
