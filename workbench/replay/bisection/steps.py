"""A bisection as far as it has come, and the taking of its next step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from captures.diff.programs.changes import Change
from decoders import limits
from decoders.patches import Patch
from decoders.program import Program
from decoders.progress import Progress
from workbench.replay.binding import Inputs
from workbench.replay.expectation import checked_tolerance
from workbench.replay.job import Target, program_digest
from workbench.replay.run import Replay
from workbench.replay.series.case_journal import BisectionHeader, Outcome, encodable
from workbench.replay.series.runner import CaseResult, Runner, Series, Stopped, running


class Step(NamedTuple):
    label: str  # `tasks 0-249`, or `changes 2-9, 14`
    outcome: Outcome
    detail: str = ""
    patches: Sequence[Patch] = ()  # that make its mixture from the good program


@dataclass(frozen=True)
class BisectionSettings:
    force: bool = False  # send what pre-flight takes for a hang
    restart: bool = False  # forget any earlier run
    tolerance: float | None = None  # the largest relative error that is still the same


@dataclass(eq=False)
class Bisection(Series):
    """Of the chain of `program`; or, if there is a `bad` program, of the changes from `program` to that."""

    noun = "bisection"
    program: Program
    bad: Program | None = None
    steps: list[Step] = field(default_factory=list)
    replays: int = 0  # over all its runs, without the known-good checks
    summary: str = ""  # the answer, once there is one
    symptom: Outcome | None = None  # `hang`, `changed`, or `refused` by pre-flight; None if nothing is wrong
    task: int | None = None
    culprits: list[Change] = field(default_factory=list)
    untested: list[Change] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return f"Bisection of {self.program.name}" + (f" → {self.bad.name}" if self.bad else "")

    @property
    def found(self) -> bool:
        return self.task is not None or bool(self.culprits)

    @property
    def hangs(self) -> int:
        return sum(step.outcome is Outcome.HANG for step in self.steps)

    @property
    def remarks(self) -> list[str]:
        return [*self.caveats, *self.run_remarks]


class Stepper:
    """Takes each step once. A bisection resumes by asking again what its journal has the answers to."""

    def __init__(
        self,
        bisection: Bisection,
        runner: Runner,
        earlier: dict[int, CaseResult],
        on_step: Callable[[], object],
    ) -> None:
        self._bisection, self.runner, self._on_step = bisection, runner, on_step
        labels = runner.journal.history.labels
        self._cases = {label: case for case, label in labels.items()}
        self._earlier = {labels[case]: result for case, result in earlier.items() if case in labels}
        self._taken: dict[str, CaseResult] = {}

    def taken(self, label: str) -> CaseResult | None:
        return self._taken.get(label)

    def note(self, label: str, result: CaseResult, patches: Sequence[Patch] = ()) -> CaseResult:
        """A step whose outcome is known without a replay."""
        self._taken[label] = result
        self._bisection.steps.append(Step(label, result.outcome, result.detail, patches))
        self._on_step()
        return result

    def replay(
        self,
        label: str,
        program: Program,
        judge: Callable[[Replay], CaseResult],
        patches: Sequence[Patch] = (),
        inputs: Inputs | None = None,
    ) -> CaseResult:
        case = self._cases.setdefault(label, max(self._cases.values(), default=-1) + 1)
        if case >= limits.MAX_BISECTION_CASES:
            raise Stopped(f"it has reached the limit of {limits.MAX_BISECTION_CASES:,} replays")
        self._bisection.replays += 1
        try:
            result = self._earlier.get(label) or self.runner.run(case, label, program, judge, inputs)
        except Stopped:  # the device has not recovered, but what it did is worth showing
            if ended := self.runner.journal.history.ended.get(case):
                self.note(label, CaseResult(ended.outcome, ended.detail), patches)
            raise
        return self.note(label, result, patches)


def run_steps(
    bisection: Bisection,
    search: Callable[[Bisection, Stepper, BisectionSettings], None],
    target: Target,
    inputs: Inputs,
    settings: BisectionSettings,
    progress: Progress,
    on_step: Callable[[], object],
) -> None:
    """Let `search` fill in the bisection, under its journal."""
    program, bad, earlier = bisection.program, bisection.bad, dict[int, CaseResult]()
    for each in filter(None, (program, bad)):
        each.require_h13("bisect")
        each.require_intact("bisect")
    header = BisectionHeader(
        format=1,
        title=encodable(bisection.title),
        program=program_digest(program.chain.data, program.weights),
        bad=program_digest(bad.chain.data, bad.weights) if bad else None,
        tolerance=None if settings.tolerance is None else checked_tolerance(settings.tolerance),
        target=encodable(target.name),
        inputs=bisection.take_inputs(program, inputs),
    )

    def tick(*_: int) -> None:
        progress(bisection.replays, 0)

    force, restart = settings.force, settings.restart
    with running(
        bisection, header, target, tick, earlier.__setitem__, force=force, restart=restart
    ) as runner:
        runner.resume()
        search(bisection, Stepper(bisection, runner, earlier, on_step), settings)
