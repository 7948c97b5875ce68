"""The programs that a plugin's pane can see."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from decoders.program import Program


class OpenProgram(Protocol):
    """A program that is open in the window. It is the same object for as long as it stays open."""

    @property
    def name(self) -> str: ...

    @property
    def path(self) -> Path | None:
        """None if it was pasted or made in memory."""

    @property
    def submit(self) -> int:
        """Which submit it is, if its file is a recording; else 0."""

    @property
    def program(self) -> Program:
        """With the user's edits: after each one, this is another object."""
