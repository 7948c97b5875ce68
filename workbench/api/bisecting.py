"""Bisecting a chain or a comparison."""

from contextlib import closing
from pathlib import Path

from decoders.program import Program
from workbench.api.arguments import require_program
from workbench.replay.binding import Inputs
from workbench.replay.bisection.steps import Bisection, BisectionSettings
from workbench.replay.subject import Subject
from workbench.workflows.bisecting import bisect_subject
from workbench.workflows.experiments import open_log
from workbench.workflows.targets import open_target


def bisect(
    program: Program,
    bad: Program | None = None,
    inputs: Inputs | None = None,
    *,
    target: str = "model",
    tolerance: float | None = None,
    force: bool = False,
    restart: bool = False,
    project: str | Path | None = None,
) -> Bisection:
    """Find the first task that hangs or differs from the model; or what makes it go wrong as `bad` does."""
    require_program(program)
    if bad is not None:
        require_program(bad)
    settings = BisectionSettings(force, restart, tolerance)
    with closing(open_target(target, project)) as opened, open_log(project) as log:
        bisection = Bisection(program, bad, target=opened.name)
        return bisect_subject(Subject(program), bisection, opened, inputs or {}, log, settings)
