"""The notebook as every run uses it: asked about precedents first, and given the experiment afterwards."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from captures.source import CaptureBytes
from decoders.containers.hwx import Hwx
from decoders.errors import WorkbenchError
from decoders.patches import Patch
from decoders.program import Program
from workbench.arrays import holds_arrays
from workbench.folders import project_path
from workbench.replay.binding import lend_weights
from workbench.replay.guard.guard import Guard
from workbench.replay.job import Source, Target
from workbench.replay.subject import Precedent, Subject
from workbench.workflows.opening import ReadOptions, open_source, program_in
from workbench.workflows.saving import file_form
from workbench.workflows.weights import arrays_edit, given_arrays

if TYPE_CHECKING:
    from workbench.notebook.experiments.experiment_store import Experiments
    from workbench.notebook.project import Project


def open_subject(file: Path, options: ReadOptions, weights: Path | None = None) -> Subject:
    """The program in `file`. Arrays at `weights` are an edit; a capture lends its own."""
    source = CaptureBytes.from_path(file)
    program = program_in(open_source(source, **options), file)
    stored = {name: options.get(name) for name in ("generation", "submit", "byte_order")}
    subject = Subject(program, source, stored)
    if weights and holds_arrays(weights):
        layers, patches, _ = arrays_edit(program, given_arrays(weights), range(len(program.chain)))
        if len(layers) > 1:
            raise WorkbenchError(
                f"{weights} fits {len(layers)} layers of {program.name}: "
                "choose one with `anewb edit --task N --weights`"
            )
        return subject.patched(patches)
    return replace(subject, weights=weights_for(program, weights)) if weights else subject


def weights_for(program: Program, path: Path) -> Subject:
    """The capture at `path`. Raises WorkbenchError unless it can lend `program` its weights."""
    lending = open_subject(path, {"table": program.table})
    lend_weights(program, lending.original)
    return lending


class ExperimentLog:
    """Without a project there is only the job journal to ask, and the notebook's slow imports are spared."""

    def __init__(self, project: Project | None = None, *, records: bool = True) -> None:
        self._project = project
        self.records = records and project is not None

    @property
    def project(self) -> Project:
        if self._project is None:
            raise WorkbenchError("the project could not be opened, so nothing can be kept in it")
        return self._project

    @property
    def experiments(self) -> Experiments:
        from workbench.notebook.experiments.experiment_store import Experiments

        return Experiments(self.project)

    def precedents(self, subject: Subject, target: Target) -> list[Precedent]:
        """The notebook's; and the last hang in the job journal, if the notebook lacks it."""
        try:
            found = self._in_notebook(subject)
        except WorkbenchError as error:
            message = f"The notebook cannot say whether this hung before: {error}"
            found = [Precedent(message, hung=True, exact=False)]
        if isinstance(target, Guard) and not any(each.hung and each.exact for each in found):
            for job in target.earlier_hangs(subject.program)[-1:]:
                message = f"This program hung before ({job.outcome}): {job}."
                found.insert(
                    0, Precedent(message, hung=True, exact=True, on_hardware=job.source == Source.HARDWARE)
                )
        return found

    def hung_before(self, subject: Subject, cases: Iterable[Sequence[Patch]]) -> dict[int, str]:
        """By their place, the cases that the notebook has seen hang hardware, and when."""
        if self._project is None:
            return {}
        from workbench.notebook.experiments.precedents import hung_before

        return {place: str(hang) for place, hang in hung_before(self._project, subject, cases).items()}

    def _in_notebook(self, subject: Subject) -> list[Precedent]:
        if self._project is None:
            return []
        from workbench.notebook.experiments.precedents import find_precedents

        return find_precedents(self._project, subject)

    def keep_early(self, subject: Subject) -> Subject:
        """Before a long run, during which the file may change. A failure shows when the run is recorded."""
        with suppress(WorkbenchError):
            return self.keep(subject) if self.records else subject
        return subject

    def keep(self, subject: Subject) -> Subject:
        """The subject, with its captures in the project."""
        if subject.weights:
            subject = replace(subject, weights=self.keep(subject.weights))
        if subject.sha256:
            return subject
        program, file = subject.original, subject.file
        if file is None:
            file = CaptureBytes.from_bytes(file_form(program).view(), program.name)
            submit = program.container.index if isinstance(program.container, Hwx) else None
            subject = replace(subject, options={"submit": submit})
        return replace(subject, sha256=self.project.captures.add(file, program).sha256)


@contextmanager
def open_log(named: str | Path | None, *, record: bool = False) -> Iterator[ExperimentLog]:
    """For a command or a script. The default project is asked too, but written to only with `record`."""
    records, path = record or bool(named or os.environ.get("ANEWB_PROJECT")), project_path(named)
    if not (records or path.exists()):
        yield ExperimentLog()
        return
    from workbench.notebook.project import Project  # slow, and many runs have no project

    with Project(path) as project:
        yield ExperimentLog(project, records=records)
