"""A sweep and the notebook: the hangs that it already knows, and what a sweep adds to it."""

from dataclasses import replace

from decoders.errors import WorkbenchError
from decoders.fields import Field
from workbench.notebook.anchors import Anchor
from workbench.notebook.experiments import Subject
from workbench.notebook.project import Project
from workbench.replay.job import Source
from workbench.replay.sweep import report
from workbench.replay.sweep.engine import Sweep
from workbench.replay.sweep.plan import WHOLE_WORD, Plan, field_of


def known_hangs(project: Project, subject: Subject, plan: Plan) -> dict[int, str]:
    """The cases that have hung hardware before. A hang of the virtual ANE may have been injected."""
    precedents = project.experiments.hung_before(subject, ([case.patch] for case in plan.cases))
    return {index: str(p) for index, p in enumerate(precedents) if p and p.source is Source.HARDWARE}


def record(project: Project, subject: Subject, sweep: Sweep) -> int:
    """Keep every case as one experiment, and return its number."""
    if sweep.source is None:
        raise WorkbenchError("nothing has run, so there is nothing to keep")
    cases = ((case.label, result.outcome, result.detail, [case.patch]) for case, result in sweep.pairs())
    title = f"{sweep.plan.title}: {report.tally(sweep)}"
    return project.experiments.record_sweep(
        subject, title, sweep.target, sweep.source, cases, inputs=sweep.inputs, anchor=_anchor(sweep.plan)
    ).id


def accept(project: Project, sweep: Sweep, experiment: int) -> int:
    """Write the outcomes as a finding that cites their experiment, and return its number."""
    text = report.finding(sweep)
    return project.entries.add(
        text, "finding", anchor=_anchor(sweep.plan), tags=["sweep"], cites=[experiment]
    ).id


def draft_field(sweep: Sweep, bits: range, name: str = "") -> Field:
    """A field for swept bits, with the evidence that its target gives."""
    evidence = "hardware" if sweep.source is Source.HARDWARE else "model"
    return replace(field_of(sweep.plan.register, bits), name=name, evidence=evidence)


def _anchor(plan: Plan) -> Anchor:
    if plan.bits == WHOLE_WORD:
        return Anchor.on_register(plan.program.generation, plan.key)
    return Anchor.on_field(plan.field)
