"""The part of the notebook that an analysis uses: it accepts results, and gives measured times."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from captures.source import CaptureBytes
from decoders.fields.field import Field
from workbench import folders
from workbench.replay.job import Source
from workbench.workflows import opening as workspace

if TYPE_CHECKING:
    from decoders.program import Program
    from workbench.notebook.project import Project
    from workbench.plugin_services.programs import OpenProgram


class ReplayTime(NamedTuple):
    """How long one replay of a whole program took. Only `hardware` says anything about the chip."""

    seconds: float
    source: Source
    target: str
    entry: int  # the experiment's number in the notebook


class Notebook:
    """`with Notebook(project) as notebook:` in a command; a pane is lent one by `use_notebook`."""

    def __init__(self, project: str | Path | None = None) -> None:
        self._path = folders.project_path(project)

    @cached_property
    def _project(self) -> Project:
        """Opened on first use, like the imports below: the database library is slow to load."""
        from workbench.notebook.project import Project

        return Project(self._path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if "_project" in vars(self):
            self._project.close()

    def add_finding(
        self,
        text: str,
        *,
        field: Field | None = None,
        capture: Path | OpenProgram | None = None,
        submit: int = 0,
        task: int | None = None,
        tags: Iterable[str] = (),
    ) -> int:
        """Write a finding in Markdown, on a field's bits or on a capture or its task; return its number.

        The same text at the same place is written only once.
        """
        from workbench.notebook.entries.anchors import Anchor
        from workbench.notebook.store.cells import storable
        from workbench.notebook.store.models import EntryRow

        anchor = None
        if field is not None:
            anchor = Anchor.on_field(field)
        elif capture is not None:
            sha256, submit = self._keep(capture, submit)
            anchor = Anchor("capture" if task is None else "task", sha256, submit, task or 0)
        entries = self._project.entries
        same = entries.where(EntryRow.kind == "finding", EntryRow.text == storable(text))
        known = next((entry for entry in same if entry.content.anchor == anchor), None)
        return (known or entries.add(text, "finding", anchor=anchor, tags=tags)).id

    def add_field(self, field: Field, evidence: str, *, tags: Iterable[str] = ()) -> Field:
        """Name bits that no field claims, citing a new finding whose text is `evidence`.

        If the bits or the name are taken, this raises WorkbenchError and writes nothing.
        """
        from workbench.notebook.entries.definitions import Definition

        Definition.of(field).check()
        workspace.field_table(self._path).with_fields([field])
        return self._project.fields.define(field, cites=[self.add_finding(evidence, field=field, tags=tags)])

    def replay_times(self, program: Program) -> list[ReplayTime]:
        """The finished replays of exactly this task chain, oldest first."""
        if not self._path.exists():
            return []
        from workbench.notebook.experiments.experiment_store import Experiments

        return [
            ReplayTime(run.seconds, run.source, run.target, entry.id)
            for entry in Experiments(self._project).timings(program)
            if (run := entry.content.run) and run.seconds and run.source
        ]

    def _keep(self, capture: Path | OpenProgram, submit: int) -> tuple[str, int]:
        """Put the capture in the project; return its hash, and which submit of it is meant."""
        if not isinstance(capture, str | Path):
            raise TypeError("outside a pane, `capture` is a path")
        source = CaptureBytes.from_path(capture)
        loaded = workspace.open_source(source, project=self._path)
        return self._project.captures.add(source, loaded).sha256, submit
