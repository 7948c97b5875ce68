"""A sweep as a user makes it: past the hangs that the notebook knows, and into the notebook afterwards."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from decoders.errors import WorkbenchError
from decoders.fields.field import Field
from decoders.patches import SetBits, from_json
from decoders.program import Program
from decoders.progress import Progress, no_progress
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.definitions import Definition
from workbench.replay.binding import Inputs
from workbench.replay.job import Source, Target
from workbench.replay.subject import Subject
from workbench.replay.sweep import report
from workbench.replay.sweep.engine import Sweep, run_sweep
from workbench.replay.sweep.plan import WHOLE_WORD, Plan, field_of
from workbench.workflows.experiments import ExperimentLog

if TYPE_CHECKING:
    from workbench.notebook.entries.content import SweepCase


def sweep_subject(
    subject: Subject,
    sweep: Sweep,
    target: Target,
    inputs: Inputs,
    log: ExperimentLog,
    *,
    force: bool = False,
    restart: bool = False,
    progress: Progress = no_progress,
    on_result: Callable[[], object] = lambda: None,
) -> Sweep:
    """Fill in a `Sweep.not_run` of the subject's program, and record it. The same call resumes it."""
    subject = log.keep_early(subject)
    run_sweep(
        sweep,
        target,
        inputs,
        force=force,
        restart=restart,
        known_hangs=log.hung_before(subject, ([case.patch] for case in sweep.plan.cases)),
        progress=progress,
        on_result=on_result,
    )
    if log.records and sweep.source:
        try:
            record_sweep(subject, sweep, log)
        except WorkbenchError as error:  # its outcomes must still be shown
            sweep.unrecorded = str(error)
    return sweep


def record_sweep(subject: Subject, sweep: Sweep, log: ExperimentLog) -> int:
    """The number of the one experiment that holds every case. The first call makes it."""
    if sweep.source is None:
        raise WorkbenchError("nothing has run, so there is nothing to keep")
    if sweep.experiment is None:
        cases = ((case.label, result.outcome, result.detail, [case.patch]) for case, result in sweep.pairs())
        title = f"{sweep.plan.title}: {report.tally(sweep)}"
        sweep.experiment = log.experiments.record_cases(
            log.keep(subject),
            title,
            sweep.target,
            sweep.source,
            cases,
            inputs=sweep.inputs,
            anchor=_anchor(sweep.plan),
        ).id
    return sweep.experiment


def recorded_plan(program: Program, cases: Sequence[SweepCase]) -> Plan:
    """The plan that a kept sweep followed. `program` has that sweep's edits and weights."""
    patches = [from_json(patch) for case in cases for patch in case.patches]
    if patches and isinstance(first := patches[0], SetBits) and isinstance(last := patches[-1], SetBits):
        bits = range(first.lsb, last.lsb + last.width)
        values = tuple(patch.value for patch in patches if isinstance(patch, SetBits))
        flipped = cases[0].case == f"bit {first.lsb}"
        if bits and bits[0] in WHOLE_WORD and bits[-1] in WHOLE_WORD:
            plan = Plan(program, first.task, first.register, bits, None if flipped else values)
            if len(cases) == len(patches) and [case.patch for case in plan.cases] == patches:
                return plan
    raise WorkbenchError(
        "this experiment's cases are no sweep of one register, so they cannot be run again. "
        "To repeat a bisection, run `anewb bisect` on the same files"
    )


def accept_sweep(subject: Subject, sweep: Sweep, log: ExperimentLog) -> int:
    """Write the outcomes as a finding that cites their experiment, and return its number."""
    cites = [record_sweep(subject, sweep, log)]
    return log.project.entries.add(
        report.finding(sweep), "finding", anchor=_anchor(sweep.plan), tags=["sweep"], cites=cites
    ).id


def draft_field(sweep: Sweep, bits: range, name: str = "") -> Field:
    """A field for swept bits, with the evidence that its target gives."""
    evidence = "hardware" if sweep.source is Source.HARDWARE else "model"
    return replace(field_of(sweep.plan.register, bits), name=name, evidence=evidence)


def check_definable(plan: Plan, name: str) -> None:
    """Raises WorkbenchError unless the swept bits can be a field of this name."""
    draft = replace(field_of(plan.register, plan.bits), name=name, evidence="model")
    Definition.of(draft).check()
    plan.program.table.with_fields([draft])


def _anchor(plan: Plan) -> Anchor:
    if plan.bits == WHOLE_WORD:
        return Anchor.on_register(plan.program.generation, plan.key)
    return Anchor.on_field(plan.field)
