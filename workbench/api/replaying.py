"""Checking, running and sweeping programs."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from decoders.program import Program
from workbench.api.arguments import require_program
from workbench.replay import preflight
from workbench.replay.binding import Inputs
from workbench.replay.expectation import Expectation, Expected
from workbench.replay.run import Binding
from workbench.replay.subject import Precedent, Subject
from workbench.replay.sweep.engine import Sweep
from workbench.replay.sweep.plan import Plan
from workbench.workflows.experiments import open_log
from workbench.workflows.replaying import ReplayResult, ReplaySettings, replay_subject
from workbench.workflows.sweeping import sweep_subject
from workbench.workflows.targets import open_target


def check(program: Program) -> list[preflight.Finding]:
    """What would hang or fault an M1, worst first."""
    require_program(program)
    return preflight.check(program)


def run(
    program: Program,
    inputs: Inputs | None = None,
    *,
    target: str = "model",
    force: bool = False,
    project: str | Path | None = None,
    bind: Binding = "tasks",
    until: int | None = None,
    expect: Expected | None = None,
    tolerance: float | None = None,
) -> ReplayResult:
    """Replay a program. A run that is refused, hangs or fails is a result too: see its `status`."""
    require_program(program)
    settings = ReplaySettings(force, bind=bind, until=until)
    expectation = None if expect is None else Expectation(expect, tolerance)
    with closing(open_target(target, project)) as opened, open_log(project) as log:
        result = replay_subject(
            Subject(program), opened, inputs or {}, log, settings, before_sending=_warn_of
        )
    return result.against(expectation)


def sweep(
    program: Program,
    inputs: Inputs | None = None,
    *,
    register: str | int | None = None,
    bits: str | None = None,
    field: str | None = None,
    values: str | Iterable[str | int] | None = None,
    task: int = 0,
    target: str = "model",
    force: bool = False,
    restart: bool = False,
    project: str | Path | None = None,
) -> Sweep:
    """Replay once for each bit of a register or value of a field. The same call resumes one that stopped."""
    require_program(program)
    listed = values if values is None or isinstance(values, str) else ",".join(map(str, values)) or ","
    plan = Plan.named(
        program, task, hex(register) if isinstance(register, int) else register, bits, field, listed
    )
    with closing(open_target(target, project)) as opened, open_log(project) as log:
        planned = Sweep.not_run(plan, opened.name)
        return sweep_subject(
            Subject(program), planned, opened, inputs or {}, log, force=force, restart=restart
        )


def _warn_of(precedents: Sequence[Precedent]) -> None:
    for precedent in precedents:
        warnings.warn(precedent.message, stacklevel=4)
