"""Bisecting a chain: the first task at which the target hangs, or gives another result than the model."""

from __future__ import annotations

from functools import cached_property

from decoders.cutting.cut import cut_chain
from decoders.errors import Cancelled, WorkbenchError
from decoders.meaning.dataflow import Dataflow
from decoders.program import Program
from decoders.wording import counted
from workbench.replay.binding import make_job, resolve_inputs
from workbench.replay.bisection.search import HALVES, SEVENTHS, first_bad
from workbench.replay.bisection.steps import Bisection, BisectionSettings, Stepper
from workbench.replay.expectation import mismatches
from workbench.replay.job import Source
from workbench.replay.model import ModelError
from workbench.replay.model.target import machine_for
from workbench.replay.run import Replay, on_model
from workbench.replay.series.case_journal import Outcome
from workbench.replay.series.runner import CaseResult, Inconclusive

HARDWARE_TOLERANCE = 0.01
"""The chip's long sums are not the model's to the last bit."""


def bisect_chain(bisection: Bisection, stepper: Stepper, settings: BisectionSettings) -> None:
    _Search(bisection, stepper, settings.tolerance).run()


class _Search:
    def __init__(self, bisection: Bisection, stepper: Stepper, tolerance: float | None) -> None:
        self._bisection, self._stepper, self._runner = bisection, stepper, stepper.runner
        self._program, self._tolerance = bisection.program, tolerance

    def run(self) -> None:
        last, result = len(self._program.chain) - 1, self._try("the whole chain", self._program)
        if result.outcome is Outcome.SAME:
            last, result = self._look_inside()
        elif blocked := [f.task for f in self._runner.blockers(self._program) if f.task is not None]:
            last = min(blocked)
            if last == 0 or self._until(last - 1).outcome is Outcome.SAME:
                self._conclude(last, self._until(last))
                return
        if result.outcome is Outcome.SAME:
            self._bisection.summary = "No task hangs or differs from the model, for these inputs."
            return
        parts = SEVENTHS if result.outcome is Outcome.HANG else HALVES
        task = first_bad(-1, last, lambda task: self._until(task).outcome is not Outcome.SAME, parts)
        self._conclude(task, self._stepper.taken(_label(task)) or result)

    def _look_inside(self) -> tuple[int, CaseResult]:
        """The outputs are right; but the model may have stopped early, and a wrong result may reach none."""
        count, modelled = len(self._program.chain), self._modelled_tasks()
        if modelled < count:
            self._bisection.caveats.append(
                f"The model does not cover task {modelled}, so the results from there on were not compared."
            )
        if modelled and (modelled < count or self._unseen(count - 1)):
            return modelled - 1, self._until(modelled - 1)
        return count - 1, CaseResult(Outcome.SAME)

    def _conclude(self, task: int, result: CaseResult) -> None:
        bisection, name = self._bisection, f"Task {task} ({self._program.meaning(task).operation})"
        if result.outcome is Outcome.HANG:
            bisection.summary = f"{name} is the first that hangs."
        elif result.outcome is Outcome.CHANGED:
            bisection.summary = f"{name} is the first whose result differs from the model's: {result.detail}."
        elif blocker := next((f for f in self._runner.blockers(self._program) if f.task == task), None):
            bisection.summary = (
                f"{name} is the first that pre-flight rejects, and was not sent: {blocker.message}."
            )
        else:
            right = f"; the {counted(task, 'task')} before it ran well" if task else ""
            raise Inconclusive(f"task {task} cannot be run here{right}: {result.detail}")
        bisection.task, bisection.symptom = task, result.outcome

    def _until(self, task: int) -> CaseResult:
        if taken := self._stepper.taken(_label(task)):
            return taken
        try:
            program = cut_chain(self._program, task, self._unseen(task))
        except Cancelled:
            raise
        except WorkbenchError as error:
            return self._stepper.note(_label(task), CaseResult(Outcome.REFUSED, str(error)))
        return self._try(_label(task), program)

    def _try(self, label: str, program: Program) -> CaseResult:
        if blocker := self._runner.blocker(program):
            return self._stepper.note(label, CaseResult(Outcome.REFUSED, f"not sent: pre-flight: {blocker}"))
        if not self._runner.force and (when := self._runner.hung_hardware(program)):
            return self._stepper.note(label, CaseResult(Outcome.HANG, f"not sent again: {when}"))
        names = {tensor.name for tensor in program.tensors}
        inputs = {name: values for name, values in self._bisection.inputs.items() if name in names}
        return self._stepper.replay(label, program, self._judge, inputs=inputs)

    def _judge(self, done: Replay) -> CaseResult:
        model = done if done.source is Source.MODEL else on_model(done, self._runner.tick)
        if not model.ok:
            return CaseResult(Outcome.SAME, f"it finished, and was not compared: {model.message}")
        tolerance = self._tolerance
        if tolerance is None:
            tolerance = HARDWARE_TOLERANCE if done.source is Source.HARDWARE else 0
        expected, given = ({output.name: output for output in run.outputs} for run in (model, done))
        wrong = mismatches(expected, given, tolerance)
        return CaseResult(Outcome.CHANGED if wrong else Outcome.SAME, "; ".join(wrong))

    def _unseen(self, last: int) -> list[int]:
        """The tasks before `last` whose results would reach nothing, if the chain ended there.

        With those brought out too, a wrong task shows in every longer run, which the search relies on.
        """
        flow = self._dataflow
        seen = {writer for writer, reader in flow.edges if reader <= last}.union(*flow.final_writers.values())
        return [task for task in range(last) if task not in seen]

    @cached_property
    def _dataflow(self) -> Dataflow:
        return Dataflow(self._program.meanings, self._runner.tick)

    def _modelled_tasks(self) -> int:
        program = self._program
        machine = machine_for(
            make_job(program, resolve_inputs(program, self._bisection.inputs), ()), self._runner.tick
        )
        for task in range(len(program.chain)):
            try:
                machine.step(task)
            except ModelError:
                return task
        return len(program.chain)


def _label(task: int) -> str:
    return f"tasks 0-{task}" if task else "task 0"
