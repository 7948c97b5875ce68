"""Running a recorded experiment again, and which target it may be sent to."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING

from decoders.progress import Progress, no_progress
from workbench.notebook.connection import ProjectError
from workbench.replay import targets

if TYPE_CHECKING:
    from workbench.notebook.content import Entry
    from workbench.notebook.project import Project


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
    """The new experiment, and whether its outputs equal the old one's; None if either has none."""
    from workbench import workspace
    from workbench.notebook.experiments import Subject
    from workbench.replay.binding import lend_weights
    from workbench.replay.run import replay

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
        result = replay(program, opened, setup.inputs, force=force, progress=progress)
    entry = project.experiments.record(subject, result)
    before = project.experiments.outputs(earlier)
    alike = [
        array.tobytes() == before[name].tobytes() for name, array in result.arrays.items() if name in before
    ]
    return entry, all(alike) if alike else None
