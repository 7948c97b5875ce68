"""One side of a comparison."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from workbench.ui.shell.documents import ProgramDocument

if TYPE_CHECKING:
    from decoders.program import Program


@dataclass(frozen=True)
class ComparedProgram:
    """An open program with its edits; or, if `as_saved`, as it is in its file, which cannot be edited."""

    document: ProgramDocument
    as_saved: bool = False

    @property
    def program(self) -> Program:
        return self.document.original if self.as_saved else self.document.program

    @property
    def title(self) -> str:
        return f"{self.document.name} (original)" if self.as_saved else self.document.title
