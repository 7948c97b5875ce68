"""Bisecting a comparison: which of the changes from a good program to a bad one make it go wrong."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from captures.diff.programs.changes import Change
from captures.diff.programs.comparison import compare_programs
from captures.diff.programs.copying import patches_for
from decoders import limits
from decoders.errors import Cancelled, LimitError, WorkbenchError
from decoders.fields.field import Space
from decoders.patches import Patch
from decoders.program import Program
from decoders.wording import counted
from workbench.replay.binding import Output
from workbench.replay.bisection.search import HALVES, SEVENTHS, largest_set, minimal_set
from workbench.replay.bisection.steps import Bisection, BisectionSettings, Stepper
from workbench.replay.compare import shown_values
from workbench.replay.expectation import mismatches
from workbench.replay.run import Replay
from workbench.replay.series.case_journal import Outcome, arrays_digest
from workbench.replay.series.runner import CaseResult, Inconclusive, with_defaults

_MOST_NAMED = 3


def bisect_changes(bisection: Bisection, stepper: Stepper, settings: BisectionSettings) -> None:
    assert bisection.bad
    _Search(bisection, bisection.bad, stepper, settings.tolerance or 0).run()


class _Search:
    """A mixture is the good program with some of the changes, which go by their places in the comparison."""

    def __init__(self, bisection: Bisection, bad: Program, stepper: Stepper, tolerance: float) -> None:
        self._bisection, self._stepper, self._runner = bisection, stepper, stepper.runner
        self._good, self._bad, self._tolerance = bisection.program, bad, tolerance
        self._comparison = compare_programs(self._good, bad, progress=self._runner.tick)
        if (count := len(self._comparison.changes)) > limits.MAX_BISECTED_CHANGES:
            raise LimitError(
                f"{self._good.name} and {bad.name} differ in {count:,} changes, and the limit for a "
                f"bisection is {limits.MAX_BISECTED_CHANGES:,}: bisect the chain of {bad.name} instead"
            )
        self._changes = list(self._comparison.changes)
        self._control = self._runner.control(self._good, "good program")
        bisection.replays += 1
        stepper.note("the good program", CaseResult(Outcome.SAME))
        self._rejection = self._runner.blocker(bad)

    def run(self) -> None:
        bisection, symptom = self._bisection, self._symptom()
        if symptom.outcome is Outcome.SAME:
            bisection.summary = (
                f"{self._bad.name} gives the same outputs as {self._good.name}, for these inputs."
            )
            return
        if symptom.outcome is Outcome.REFUSED and not self._rejection:
            raise Inconclusive(f"the bad program cannot be run here: {symptom.detail}")
        bisection.symptom = symptom.outcome
        suspects = self._suspects()
        if symptom.outcome is Outcome.CHANGED and suspects and self._try(suspects).outputs != symptom.outputs:
            symptom = symptom._replace(outputs="")
            bisection.caveats.append(
                f"No mixture gave the very outputs of {self._bad.name}, so any wrong ones counted."
            )
        parts = SEVENTHS if symptom.outcome is Outcome.HANG else HALVES
        if found := minimal_set(suspects, partial(self._goes_wrong, symptom), parts):
            bisection.culprits = [self._changes[place] for place in found]
            bisection.summary = self._summary(bisection.culprits)
        elif bisection.untested:
            bisection.culprits = bisection.untested
            bisection.summary = (
                "No mixture goes wrong, so the cause is among the changes that could not be tested: "
                f"{_listed(bisection.untested)}."
            )
        else:
            raise Inconclusive(
                "no mixture goes wrong: the fault may not repeat, or may lie outside the tasks and weights"
            )

    def _symptom(self) -> CaseResult:
        """How the bad program goes wrong. It is not sent if that is known already."""
        label = "the bad program"
        if self._rejection:
            return self._stepper.note(label, CaseResult(Outcome.REFUSED, f"pre-flight: {self._rejection}"))
        if not self._runner.force and (when := self._runner.hung_hardware(self._bad)):
            return self._stepper.note(label, CaseResult(Outcome.HANG, f"not sent again: {when}"))
        pairs = [(good, bad) for good, bad in self._comparison.tensors if good and bad]
        arrays = self._bisection.inputs
        shared = {b.name: arrays[g.name] for g, b in pairs if g.name in arrays and g.shape == b.shape}
        judge = partial(self._judge, {bad.name: good.name for good, bad in pairs})
        return self._stepper.replay(label, self._bad, judge, inputs=with_defaults(self._bad, shared))

    def _suspects(self) -> list[int]:
        """The changes that can be tried. The rest are noted as untested, with the reason."""
        everything = range(len(self._changes))
        copyable = largest_set(everything, lambda places: self._mixture(places) is not None)
        sendable = copyable if self._rejection else largest_set(copyable, self._passes_preflight)
        suspects = [place for place in sendable if not self._undone_by_stamping(place)]
        for reason, before, after in (
            ("no edit can make that", everything, copyable),
            ("pre-flight rejects the mixture", copyable, sendable),
            ("stamping at submit would undo that", sendable, suspects),
        ):
            if left_out := [self._changes[place] for place in sorted(set(before) - set(after))]:
                self._bisection.untested += left_out
                self._bisection.caveats.append(f"Not tested, since {reason}: {_listed(left_out)}.")
        return suspects

    def _passes_preflight(self, places: Sequence[int]) -> bool:
        mixture = self._mixture(places)
        return mixture is not None and not self._runner.blocker(mixture[0])

    def _undone_by_stamping(self, place: int) -> bool:
        part = self._changes[place].part
        mixture = self._mixture([place]) if part and part.key.space is Space.HEADER else None
        return mixture is not None and self._runner.undone_by_stamping(self._good, mixture[0])

    def _mixture(self, places: Sequence[int]) -> tuple[Program, list[Patch]] | None:
        self._runner.tick(0, 0)
        try:
            patches = patches_for(self._comparison, (self._changes[place] for place in places))
            program = self._good.patched(*patches)
        except Cancelled:
            raise
        except WorkbenchError:
            return None
        # Weights that were lent are no part of the file, from which an edited program is read anew.
        return program if len(program.weights) else replace(program, weights=self._good.weights), patches

    def _goes_wrong(self, symptom: CaseResult, places: Sequence[int]) -> bool:
        if self._rejection:
            mixture = self._mixture(places)
            blockers = self._runner.blockers(mixture[0]) if mixture else []
            return any(finding.field == self._rejection.field for finding in blockers)
        result = self._try(places)
        return result.outcome is symptom.outcome and symptom.outputs in ("", result.outputs)

    def _try(self, places: Sequence[int]) -> CaseResult:
        label = _label(places)
        if taken := self._stepper.taken(label):
            return taken
        if (mixture := self._mixture(places)) is None:
            return self._stepper.note(label, CaseResult(Outcome.REFUSED, "no edit makes this mixture"))
        program, patches = mixture
        if blocker := self._runner.blocker(program):
            return self._stepper.note(label, CaseResult(Outcome.REFUSED, f"not sent: pre-flight: {blocker}"))
        return self._stepper.replay(label, program, partial(self._judge, {}), patches)

    def _judge(self, good_names: Mapping[str, str], done: Replay) -> CaseResult:
        outputs: dict[str, Output] = {good_names.get(each.name, each.name): each for each in done.outputs}
        wrong = mismatches({each.name: each for each in self._control.outputs}, outputs, self._tolerance)
        digest = arrays_digest({name: shown_values(output) for name, output in outputs.items()})
        return CaseResult(Outcome.CHANGED if wrong else Outcome.SAME, "; ".join(wrong), digest)

    def _summary(self, culprits: Sequence[Change]) -> str:
        effect = "hang" if self._bisection.symptom is Outcome.HANG else "give wrong outputs"
        if self._rejection:
            effect = "fail pre-flight"
            self._bisection.caveats.append("That is by pre-flight's rules: no mixture was sent.")
        if len(culprits) == 1:
            return f"One change makes {self._good.name} {effect}: {_listed(culprits)}."
        together = f"{counted(len(culprits), 'change')} together"
        return f"{together} make {self._good.name} {effect}: {_listed(culprits)}."


def _label(places: Sequence[int]) -> str:
    """`changes 2-9, 14`, counted from 1 in the order of `anewb diff`."""
    runs = (
        [place + 1 for _, place in run]
        for _, run in groupby(enumerate(places), lambda each: each[1] - each[0])
    )
    numbers = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"{'change' if len(places) == 1 else 'changes'} {numbers}"


def _listed(changes: Sequence[Change]) -> str:
    named = [f"{c} in {c.where}" if c.where and c.kind != "task" else str(c) for c in changes[:_MOST_NAMED]]
    more = len(changes) - len(named)
    return "; ".join([*named, f"and {more:,} more"] if more else named)
