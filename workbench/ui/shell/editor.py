"""Applying the user's edits: at once for a short program, and in turn on a worker for a long one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from decoders.errors import WorkbenchError
from decoders.fields.bits import Bits
from decoders.fields.field import RegisterKey
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument, prepared

if TYPE_CHECKING:
    from decoders.patches import Patch
    from decoders.program import Program

MOST_TASKS_AT_ONCE = 1000
WHOLE_WORD = Bits(0, 32)


class _Edit(NamedTuple):
    document: ProgramDocument
    plan: Callable[[], tuple[Program, Sequence[Patch]]]  # asked when its turn comes: what to apply to what
    accept: Callable[[Program], object]


class Editor:
    """Get it with `context.shared(Editor)`. A refused edit is explained to the user and changes nothing."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._waiting: list[_Edit] = []

    def set_bits(
        self, document: ProgramDocument, task: int, key: RegisterKey, bits: Bits, value: int
    ) -> None:
        """Does nothing if the bits have that value already."""
        from decoders.patches import SetBits

        word = document.program.chain[task].word(key)
        if self._waiting or word is None or (word & bits.mask) >> bits.lsb != value:
            self.apply(document, [SetBits(task, key, value, *bits)])

    def apply(
        self, document: ProgramDocument, patches: Sequence[Patch], then: Callable[[], object] | None = None
    ) -> None:
        """One step for undo. `then()` follows if it is accepted."""

        def accept(after: Program) -> None:
            from decoders.patches import describe

            document.accept(patches, after)
            self._context.show_status(f"Edited: {describe(patches[-1], after.table, after.generation)}")
            if then is not None:
                then()

        self._add(_Edit(document, lambda: (document.program, patches), accept))

    def undo(self, document: ProgramDocument) -> None:
        self._add(
            _Edit(
                document, lambda: (document.original, document.patches_to_replay(redo=False)), document.undo
            )
        )

    def redo(self, document: ProgramDocument) -> None:
        self._add(
            _Edit(document, lambda: (document.original, document.patches_to_replay(redo=True)), document.redo)
        )

    def _add(self, edit: _Edit) -> None:
        self._waiting.append(edit)
        if len(self._waiting) == 1:
            self._start()

    def _start(self) -> None:
        edit = self._waiting[0]
        before, (base, patches) = edit.document.program, edit.plan()
        if patches and max(len(base.chain), len(patches)) > MOST_TASKS_AT_ONCE:
            self._context.jobs.submit(
                lambda progress: prepared(base.patched(*patches)),
                label=f"Editing {edit.document.name}",
                on_done=lambda after: self._finish(before, after),
                on_error=self._refuse,
                on_cancel=self._waiting.clear,
            )
            return
        try:
            after = base.patched(*patches)
        except Exception as error:
            self._refuse(error)
        else:
            self._finish(before, after)

    def _finish(self, before: Program, after: Program) -> None:
        edit = self._waiting[0]
        if edit.document.program is not before or edit.document not in self._context.documents:
            self._refuse(WorkbenchError(f"{edit.document.name} changed while this edit was being made"))
            return
        del self._waiting[0]
        more = bool(self._waiting)
        edit.accept(after)
        if more:
            self._start()

    def _refuse(self, error: Exception) -> None:
        self._waiting.clear()
        self._context.show_error("The edit was not made", error)
