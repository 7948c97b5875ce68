"""What is replayed, with where it came from, so that the run can be recognised and repeated later."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from captures.source import CaptureBytes
from decoders.patches import Patch, describe
from decoders.program import Program
from workbench.replay.binding import lend_weights

_EDITS_IN_A_LABEL = 20


@dataclass(frozen=True, eq=False)
class Subject:
    """A capture's program, the edits to it, and any capture that lends it weights."""

    original: Program
    file: Path | bytes | CaptureBytes | None = None  # None if there is none that still holds it
    options: Mapping[str, Any] = field(default_factory=dict)  # with which that file was read
    patches: Sequence[Patch] = ()
    edited: Program | None = None  # the original with the patches, if the caller has it already
    weights: Subject | None = None
    sha256: str = ""  # of the file, if a project is known to hold it

    @cached_property
    def program(self) -> Program:
        """As it runs."""
        program = self.edited or self.original.patched(*self.patches)
        return lend_weights(program, self.weights.original) if self.weights else program

    @property
    def unedited(self) -> Subject:
        return replace(self, patches=(), edited=None)

    @property
    def label(self) -> str:
        """The capture and its last edits in words."""
        edits = [describe(patch, self.original.table) for patch in self.patches[-_EDITS_IN_A_LABEL:]]
        return "; ".join([self.original.name, *(["…"] if len(self.patches) > len(edits) else []), *edits])

    def patched(self, patches: Sequence[Patch]) -> Subject:
        return replace(self, patches=(*self.patches, *patches), edited=None)


@dataclass(frozen=True)
class Precedent:
    """Something from an earlier run that the user should see before this one."""

    message: str
    hung: bool  # else it is a rejected hypothesis
    exact: bool  # it is about this very edit, and not about a part of it or the field that it sets
    on_hardware: bool = False
    entry: int | None = None  # its number in the notebook

    def __str__(self) -> str:
        return self.message
