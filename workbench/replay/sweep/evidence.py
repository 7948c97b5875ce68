"""A sweep and the notebook: the hangs that it already knows, and what a sweep adds to it."""

from collections.abc import Sequence
from dataclasses import replace

from decoders.errors import WorkbenchError
from decoders.fields.field import Field
from decoders.patches import SetBits, from_json
from decoders.program import Program
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import SweepCase
from workbench.notebook.entries.experiments import Subject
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


def recorded_plan(program: Program, cases: Sequence[SweepCase]) -> Plan:
    """The plan that a kept sweep followed. `program` has that sweep's edits and weights."""
    patches = [from_json(patch) for case in cases for patch in case.patches]
    if patches and isinstance(first := patches[0], SetBits) and isinstance(last := patches[-1], SetBits):
        bits = range(first.lsb, last.lsb + last.width)
        values = tuple(patch.value for patch in patches if isinstance(patch, SetBits))
        flipped = cases[0].case == f"bit {first.lsb}"
        if bits and bits[0] in WHOLE_WORD and bits[-1] in WHOLE_WORD:
            plan = Plan(program, first.task, first.register, bits, None if flipped else values)
            if [case.patch for case in plan.cases] == patches:
                return plan
    raise WorkbenchError("this experiment's cases are no sweep of one register, so it cannot be run again")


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
