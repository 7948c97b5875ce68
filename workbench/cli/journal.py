"""How a command that replays keeps its experiment: only if the user named a project."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from decoders.errors import WorkbenchError
from workbench.cli.common import echo, terminal_progress, warn

if TYPE_CHECKING:
    from decoders.program import Program
    from workbench.notebook.entries.experiments import Subject
    from workbench.notebook.project import Project
    from workbench.replay.run import Replay


@dataclass(frozen=True)
class Journal:
    """`project` and `subject` are None unless a project was named."""

    project: Project | None = None
    subject: Subject | None = None

    def warn(self) -> list[str]:
        """Print and return the earlier hangs of this program, and the rejected hypotheses that cite it."""
        if self.project is None or self.subject is None:
            return []
        lines = [str(precedent) for precedent in self.project.experiments.precedents(self.subject)]
        for line in lines[:5]:
            warn(line)
        return lines

    def record(self, replay: Replay) -> int | None:
        """The number of the new experiment."""
        if self.project is None or self.subject is None:
            return None
        try:
            entry = self.project.experiments.record(self.subject, replay)
        except WorkbenchError as error:  # the run has happened, and its result must still be shown
            warn(f"this replay was not recorded in the notebook: {error}")
            return None
        echo(f"Recorded as experiment #{entry.id}.", err=True)
        return entry.id


@contextmanager
def journal(
    project_option: Path | None,
    file: Path,
    program: Program,
    *,
    submit: int | None = None,
    generation: str | None = None,
    byte_order: str | None = None,
    weights: Path | None = None,
) -> Iterator[Journal]:
    """Keep `file`, from which `program` was read, and the capture that lends it weights."""
    if project_option is None:
        yield Journal()
        return
    from workbench.notebook.entries.experiments import Subject
    from workbench.notebook.project import Project
    from workbench.workflows import opening as workspace

    with Project(project_option) as project:
        progress = terminal_progress("Keeping the capture")
        piped = str(file) == "-" or not file.is_file()  # it cannot be read a second time
        capture = project.captures.add(bytes(program.data) if piped else file, program, progress=progress)
        weights_source = ""
        if weights is not None and weights.is_file():
            weights_source = project.captures.add(
                weights, workspace.open_program(weights, table=program.table)
            ).sha256
        options = (
            {} if piped else {"submit": submit or None, "generation": generation, "byte_order": byte_order}
        )
        yield Journal(project, Subject(capture.sha256, program, (), options, weights_source))
