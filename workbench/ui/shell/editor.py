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
    patches: Sequence[Patch]
    then: Callable[[], object] | None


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
        self._waiting.append(_Edit(document, patches, then))
        if len(self._waiting) == 1:
            self._start()

    def _start(self) -> None:
        edit = self._waiting[0]
        before = edit.document.program
        if len(before.chain) > MOST_TASKS_AT_ONCE:
            self._context.jobs.submit(
                lambda progress: prepared(before.patched(*edit.patches)),
                label=f"Editing {edit.document.name}",
                on_done=lambda after: self._finish(before, after),
                on_error=self._refuse,
                on_cancel=self._waiting.clear,
            )
            return
        try:
            after = before.patched(*edit.patches)
        except Exception as error:
            self._refuse(error)
        else:
            self._finish(before, after)

    def _finish(self, before: Program, after: Program) -> None:
        from decoders.patches import describe

        edit = self._waiting[0]
        if edit.document.program is not before or edit.document not in self._context.documents:
            self._refuse(WorkbenchError(f"{edit.document.name} changed while this edit was being made"))
            return
        del self._waiting[0]
        more = bool(self._waiting)
        edit.document.accept(edit.patches, after)
        self._context.show_status(f"Edited: {describe(edit.patches[-1], after.table, after.generation)}")
        if edit.then is not None:
            edit.then()
        if more:
            self._start()

    def _refuse(self, error: Exception) -> None:
        self._waiting.clear()
        self._context.show_error("The edit was not made", error)
