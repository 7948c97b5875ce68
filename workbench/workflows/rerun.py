"""Running a recorded experiment again, and which target it may be sent to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING

from decoders.progress import Progress, no_progress
from workbench.notebook.store.connection import ProjectError
from workbench.replay import targets

if TYPE_CHECKING:
    from decoders.program import Program
    from workbench.notebook.entries.content import Entry, SweepCase
    from workbench.notebook.entries.experiments import Subject
    from workbench.notebook.project import Project
    from workbench.replay.binding import Inputs
    from workbench.replay.job import Target


def is_trusted_target(project: Project, spec: str) -> bool:
    """An entry may have come from a bundle, so it cannot choose a device that the user has not saved."""
    saved = (name for target in project.targets.all() for name in (target.name, target.spec))
    return spec in (targets.MODEL, targets.VIRTUAL, *saved)


def rerun_experiment(
    project: Project,
    entry_id: int,
    target: str | None = None,
    *,
    force: bool = False,
    warn: Callable[[str], object] = lambda line: None,
    progress: Progress = no_progress,
) -> tuple[Entry, bool | None]:
    """The new experiment, and whether its outputs equal the old one's; None if either has none.

    Of a sweep, it is the cases' outcomes that are compared.
    """
    from workbench.notebook.entries.experiments import Subject
    from workbench.replay.binding import lend_weights
    from workbench.replay.run import replay
    from workbench.workflows import opening as workspace

    earlier = project.entries.get(entry_id)
    setup = project.experiments.rerun(earlier, progress)
    assert earlier.content.run is not None
    if target is None and not is_trusted_target(project, setup.target):
        raise ProjectError(f"#{entry_id} ran on {setup.target!r}, which is not a saved target: give --target")
    options = asdict(setup.options)
    original = workspace.open_program(setup.path, project=project.path, progress=progress, **options)
    subject = Subject(
        earlier.content.run.capture, original, setup.patches, options, earlier.content.run.weights_from
    )
    program = original.patched(*setup.patches)
    if setup.weights:
        program = lend_weights(program, workspace.open_program(setup.weights, table=program.table))
    for precedent in project.experiments.precedents(subject):
        warn(str(precedent))
    with closing(targets.open_target(target or setup.target, project.path)) as opened:
        if cases := earlier.content.run.cases:
            entry = _sweep_again(project, subject, program, cases, opened, setup.inputs, force, progress)
            assert entry.content.run is not None
            return entry, [c.outcome for c in entry.content.run.cases] == [c.outcome for c in cases]
        result = replay(program, opened, setup.inputs, force=force, progress=progress)
    entry = project.experiments.record(subject, result)
    before = project.experiments.outputs(earlier)
    alike = [
        array.tobytes() == before[name].tobytes() for name, array in result.arrays.items() if name in before
    ]
    return entry, all(alike) if alike else None


def _sweep_again(
    project: Project,
    subject: Subject,
    program: Program,
    cases: Sequence[SweepCase],
    target: Target,
    inputs: Inputs,
    force: bool,
    progress: Progress,
) -> Entry:
    from workbench.replay.sweep import evidence
    from workbench.replay.sweep.engine import Options, Sweep, run_sweep

    plan = evidence.recorded_plan(program, cases)
    options = Options(force, known_hangs=evidence.known_hangs(project, subject, plan))
    sweep = run_sweep(Sweep.not_run(plan, target.name), target, inputs, options, progress)
    if sweep.stopped:
        raise ProjectError(f"the sweep stopped: {sweep.stopped.rstrip('.')}. The same command resumes it")
    return project.entries.get(evidence.record(project, subject, sweep))
