"""Running a recorded experiment again, and which target it may be sent to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypedDict, cast

import msgspec

from decoders.patches import from_json
from decoders.progress import Progress, no_progress
from workbench.notebook.entries.content import Entry, Run
from workbench.notebook.experiments.experiment_store import Experiments, run_of
from workbench.notebook.project import Project
from workbench.notebook.store.connection import ProjectError
from workbench.replay.binding import Inputs
from workbench.replay.job import Target
from workbench.replay.run import Binding
from workbench.replay.subject import Precedent, Subject
from workbench.replay.sweep.engine import Sweep
from workbench.workflows import targets
from workbench.workflows.experiments import ExperimentLog
from workbench.workflows.opening import ReadOptions, open_program
from workbench.workflows.replaying import ReplaySettings, replay_subject
from workbench.workflows.sweeping import record_sweep, recorded_plan, sweep_subject


class _StoredOptions(TypedDict, total=False):
    """The only ones that an entry may choose."""

    generation: str | None
    submit: int | None
    base: int | None
    byte_order: str | None


@dataclass(frozen=True)
class Rerun:
    """All that an experiment needs to run again."""

    run: Run
    subject: Subject
    inputs: Inputs
    target: str | None  # None unless the user has saved it, since an entry may have come from a bundle

    @property
    def bind(self) -> Binding:
        return "libane" if self.run.bind == "libane" else "tasks"


def prepare_rerun(project: Project, entry: Entry, progress: Progress = no_progress) -> Rerun:
    run, inputs = run_of(entry), Experiments(project).inputs(entry)
    try:
        options = cast(ReadOptions, msgspec.convert(run.options, _StoredOptions))
    except msgspec.ValidationError as error:
        raise ProjectError(f"#{entry.id} does not say how to open its capture: {error}") from None
    path, weights = project.captures.file(run.capture, progress), None
    original = open_program(path, **(options | {"project": project.path, "progress": progress}))
    if run.weights_from:
        lending = project.captures.file(run.weights_from, progress)
        weights = Subject(open_program(lending, table=original.table), lending, sha256=run.weights_from)
    patches = tuple(map(from_json, run.patches))
    subject = Subject(original, path, options, patches, original.patched(*patches), weights, run.capture)
    saved = (name for target in project.targets.all() for name in (target.name, target.spec))
    return Rerun(
        run, subject, inputs, run.target if run.target in (targets.MODEL, targets.VIRTUAL, *saved) else None
    )


def rerun_experiment(
    project: Project,
    entry_id: int,
    target: str | None = None,
    *,
    force: bool = False,
    before_sending: Callable[[Sequence[Precedent]], object] = lambda precedents: None,
    progress: Progress = no_progress,
) -> tuple[Entry, bool | None]:
    """The new experiment, and whether its outputs equal the old one's; None if either has none.

    Of a sweep, it is the cases' outcomes that are compared.
    """
    earlier, log = project.entries.get(entry_id), ExperimentLog(project)
    rerun = prepare_rerun(project, earlier, progress)
    if (spec := target or rerun.target) is None:
        raise ProjectError(
            f"#{entry_id} ran on {rerun.run.target!r}, which is not a saved target: give --target"
        )
    with closing(targets.open_target(spec, project.path)) as opened:
        if rerun.run.cases:
            before_sending(log.precedents(rerun.subject, opened))
            return _sweep_again(rerun, opened, log, force, progress)
        result = replay_subject(
            rerun.subject,
            opened,
            rerun.inputs,
            log,
            ReplaySettings(force, bind=rerun.bind, until=rerun.run.until),
            before_sending=before_sending,
            progress=progress,
        )
    if result.experiment is None:
        raise ProjectError(result.remarks[-1])
    before = Experiments(project).outputs(earlier)
    alike = [
        array.tobytes() == before[name].tobytes() for name, array in result.arrays.items() if name in before
    ]
    return project.entries.get(result.experiment), all(alike) if alike else None


def _sweep_again(
    rerun: Rerun, target: Target, log: ExperimentLog, force: bool, progress: Progress
) -> tuple[Entry, bool]:
    sweep = Sweep.not_run(recorded_plan(rerun.subject.program, rerun.run.cases), target.name)
    sweep_subject(rerun.subject, sweep, target, rerun.inputs, log, force=force, progress=progress)
    if sweep.stopped:
        raise ProjectError(f"the sweep stopped: {sweep.stopped.rstrip('.')}. The same command resumes it")
    same = [result.outcome for result in sweep.results] == [case.outcome for case in rerun.run.cases]
    return log.project.entries.get(record_sweep(rerun.subject, sweep, log)), same
