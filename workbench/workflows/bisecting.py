"""A bisection as a user makes it: of a chain or of a comparison, and into the notebook afterwards."""

from __future__ import annotations

from collections.abc import Callable

from decoders.cutting.extraction import extract_tasks
from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.notebook.entries.anchors import Anchor
from workbench.replay.binding import Inputs
from workbench.replay.bisection import report
from workbench.replay.bisection.chain import bisect_chain
from workbench.replay.bisection.changes import bisect_changes
from workbench.replay.bisection.steps import Bisection, BisectionSettings, run_steps
from workbench.replay.job import Target
from workbench.replay.run import replay
from workbench.replay.series.case_journal import Outcome
from workbench.replay.stepping import extract_inputs
from workbench.replay.subject import Subject
from workbench.workflows.experiments import ExperimentLog

_MOST_PATCHES_KEPT = 200  # of one mixture


def bisect_subject(
    subject: Subject,
    bisection: Bisection,
    target: Target,
    inputs: Inputs,
    log: ExperimentLog,
    settings: BisectionSettings,
    *,
    progress: Progress = no_progress,
    on_step: Callable[[], object] = lambda: None,
) -> Bisection:
    """Fill in a new `Bisection` of the subject's program, and record it. The same call resumes it."""
    subject = log.keep_early(subject)
    search = bisect_changes if bisection.bad else bisect_chain
    run_steps(bisection, search, target, inputs, settings, progress, on_step)
    if log.records and bisection.source and not bisection.journal:
        try:
            record_bisection(subject, bisection, log)
        except WorkbenchError as error:  # its answer must still be shown
            bisection.unrecorded = str(error)
    return bisection


def record_bisection(subject: Subject, bisection: Bisection, log: ExperimentLog) -> int:
    """The number of the one experiment that holds every step. The first call makes it."""
    if bisection.experiment is None:
        subject = log.keep(subject)
        cases = (
            (
                step.label,
                step.outcome,
                step.detail,
                step.patches if len(step.patches) <= _MOST_PATCHES_KEPT else (),
            )
            for step in bisection.steps
        )
        bisection.experiment = log.experiments.record_cases(
            subject,
            f"{bisection.title}: {bisection.summary or bisection.stopped}",
            bisection.target,
            bisection.source,
            cases,
            inputs=bisection.inputs,
        ).id
    return bisection.experiment


def accept_bisection(
    subject: Subject,
    bisection: Bisection,
    target: Target,
    log: ExperimentLog,
    progress: Progress = no_progress,
) -> int:
    """Write the answer as a finding that cites its experiment, and return its number.

    A task that differs from the model is extracted and replayed alone, and the finding cites that too.
    """
    subject = log.keep(subject)
    cites = [record_bisection(subject, bisection, log)]
    if bisection.task is not None and bisection.symptom is Outcome.CHANGED:
        cites.append(_record_alone(bisection, bisection.task, target, log, progress))
    anchor = Anchor("capture", subject.sha256, subject.options.get("submit") or 0)
    if len(bisection.culprits) == 1 and (field := bisection.culprits[0].field):
        anchor = Anchor.on_field(field)
    return log.project.entries.add(
        report.finding(bisection), "finding", anchor=anchor, tags=["bisect"], cites=cites
    ).id


def _record_alone(
    bisection: Bisection, task: int, target: Target, log: ExperimentLog, progress: Progress
) -> int:
    extract = extract_tasks(bisection.program, range(task, task + 1), progress)
    inputs = extract_inputs(bisection.program, extract, bisection.inputs, progress)
    done = replay(extract.program, target, inputs, progress=progress)
    return log.experiments.record(log.keep(Subject(extract.program)), done).id
