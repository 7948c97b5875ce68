"""Runs a sweep's cases on any target, and tells each one's outputs from the unedited program's."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from decoders.errors import Cancelled, WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.replay.binding import Inputs
from workbench.replay.compare import difference
from workbench.replay.job import Target, program_digest
from workbench.replay.run import Replay
from workbench.replay.series.case_journal import Outcome, SweepHeader, encodable
from workbench.replay.series.runner import CaseResult, Runner, Series, outputs_digest, running
from workbench.replay.sweep.plan import Case, Plan


class SweptCase(NamedTuple):
    label: str
    bit: int | None
    value: int | None
    outcome: Outcome
    detail: str


@dataclass(eq=False)
class Sweep(Series):
    """`results` has one for each of the plan's cases."""

    noun = "sweep"
    plan: Plan
    results: list[CaseResult]

    @classmethod
    def not_run(cls, plan: Plan, target: str) -> Sweep:
        return cls(plan, [CaseResult(Outcome.NOT_RUN)] * len(plan.cases), target=target)

    @property
    def cases(self) -> list[SweptCase]:
        return [
            SweptCase(c.label, c.bit, c.value, result.outcome, result.detail) for c, result in self.pairs()
        ]

    def pairs(self) -> list[tuple[Case, CaseResult]]:
        return list(zip(self.plan.cases, self.results, strict=True))


def run_sweep(
    sweep: Sweep,
    target: Target,
    inputs: Inputs | None = None,
    *,
    force: bool = False,
    restart: bool = False,
    known_hangs: Mapping[int, str] | None = None,
    progress: Progress = no_progress,
    on_result: Callable[[], object] = lambda: None,
) -> Sweep:
    """Fill in a `Sweep.not_run`. A target that fails is no exception: the rest stay not run.

    `known_hangs` says, by case, where it hung before; `force` runs those too.
    """
    plan, done, first_with = sweep.plan, 0, dict[str, int]()
    header = SweepHeader(
        format=1,
        title=encodable(plan.title),
        program=program_digest(plan.program.chain.data, plan.program.weights),
        task=plan.task,
        space=plan.key.space,
        address=plan.key.address,
        lsb=plan.bits[0],
        msb=plan.bits[-1],
        values=plan.values,
        target=encodable(target.name),
        inputs=sweep.take_inputs(plan.program, inputs or {}),
    )

    def tick(*_: int) -> None:
        progress(done, len(plan.cases))

    def show(index: int, result: CaseResult) -> None:
        if (
            result.outcome is Outcome.CHANGED
            and (first := first_with.setdefault(result.outputs, index)) != index
        ):
            result = result._replace(detail=f"{result.detail}; the same output as {plan.cases[first].label}")
        sweep.results[index] = result
        on_result()

    with running(sweep, header, target, tick, show, force=force, restart=restart) as runner:
        runner.resume()
        control = runner.control(plan.program, "unedited program")
        for done, case in enumerate(plan.cases):
            tick()
            if sweep.results[done].outcome is not Outcome.NOT_RUN:
                continue
            if skipped := _reason_to_skip(runner, plan, case, (known_hangs or {}).get(done)):
                show(done, skipped)  # not journalled, so that a forced run can still try it
            else:
                runner.run(done, case.label, plan.edited(case), partial(_judge, control))
    return sweep


def _reason_to_skip(runner: Runner, plan: Plan, case: Case, hung_before: str | None) -> CaseResult | None:
    try:
        program = plan.edited(case)
        blocker = runner.blocker(program)
    except Cancelled:
        raise
    except WorkbenchError as error:
        return CaseResult(Outcome.REFUSED, str(error))
    if blocker:
        verb = "skipped as a known hang" if blocker.severity == "hang" else "pre-flight"
        return CaseResult(Outcome.REFUSED, f"{verb}: {blocker.message}")
    if runner.undone_by_stamping(plan.program, program):
        return CaseResult(Outcome.NOT_TESTED, "these bits are stamped at submit, so the edit would be undone")
    if not runner.force and (when := hung_before or runner.hung_hardware(program)):
        return CaseResult(Outcome.REFUSED, f"skipped as a known hang: {when}")
    return None


def _judge(control: Replay, done: Replay) -> CaseResult:
    before, changes = {output.slot: output for output in control.outputs}, []
    for output in done.outputs:
        if output.slot not in before:
            changes.append(f"{output.name} is now written")
        elif (differing := difference(before[output.slot], output)).count:
            changes.append(f"{output.name}: {differing if output.written.any() else 'no longer written'}")
    return CaseResult(Outcome.CHANGED if changes else Outcome.SAME, "; ".join(changes), outputs_digest(done))
