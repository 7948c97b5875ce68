"""Runs a sweep's cases on any target, and tells each one's outputs from the unedited program's."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from decoders.errors import Cancelled, WorkbenchError
from decoders.program import Program
from decoders.progress import Progress, no_progress
from workbench.notebook.entries.content import storable
from workbench.replay import preflight
from workbench.replay.binding import Inputs, resolve_inputs
from workbench.replay.compare import difference, shown_values
from workbench.replay.job import Source, Status, Target
from workbench.replay.run import Replay, replay
from workbench.replay.sweep.journal import (
    Control,
    Ended,
    Header,
    Journal,
    Outcome,
    Started,
    arrays_digest,
    program_digest,
)
from workbench.replay.sweep.plan import Case, Plan, with_defaults
from workbench.replay.targets import known_good_fault
from workbench.replay.targets.device import DeviceTarget
from workbench.replay.targets.journal import JournalEntry, journal_entries


class Result(NamedTuple):
    outcome: Outcome
    detail: str = ""


@dataclass(eq=False)
class Sweep:
    """A sweep as far as it has come. `results` has one for each of the plan's cases."""

    plan: Plan
    target: str
    results: list[Result]
    inputs: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    source: Source | None = None  # None until the unedited program has run
    resumed: int = 0  # outcomes taken from an earlier run
    interrupted: Case | None = None  # the one during which that run died
    stopped: str = ""  # why it ended before its last case
    journal: Path | None = None  # while there is something to resume

    @classmethod
    def not_run(cls, plan: Plan, target: str) -> Sweep:
        return cls(plan, target, [Result(Outcome.NOT_RUN)] * len(plan.cases))

    def pairs(self) -> list[tuple[Case, Result]]:
        return list(zip(self.plan.cases, self.results, strict=True))


@dataclass(frozen=True)
class Options:
    force: bool = False  # run what is known to hang
    restart: bool = False  # forget any earlier run
    known_hangs: Mapping[int, str] = field(default_factory=dict)  # by case: where it hung before


class _Stopped(Exception):
    """The target cannot be trusted with another case."""


def run_sweep(
    sweep: Sweep,
    target: Target,
    inputs: Inputs | None = None,
    options: Options | None = None,
    progress: Progress = no_progress,
    on_result: Callable[[int], object] = lambda index: None,
) -> Sweep:
    """Fill in a `Sweep.not_run`, taking up where an earlier run of the same sweep ended.

    A target that fails is no exception: `stopped` says why, and the rest stay not run. After that, or after
    `Cancelled`, the same call resumes.
    """
    plan, options = sweep.plan, options or Options()
    given = with_defaults(plan.program, inputs or {})
    sweep.inputs = {tensor.name: values for tensor, values in resolve_inputs(plan.program, given).items()}
    texts = {storable(str(key)): storable(value) for key, value in given.items() if isinstance(value, str)}
    header = Header(
        format=1,
        title=storable(plan.title),
        program=program_digest(plan.program),
        task=plan.task,
        space=plan.key.space,
        address=plan.key.address,
        lsb=plan.bits[0],
        msb=plan.bits[-1],
        values=plan.values,
        target=storable(target.name),
        inputs=texts if len(texts) == len(given) else None,
    )
    with Journal(header, arrays_digest(sweep.inputs), restart=options.restart) as journal:
        try:
            _Run(sweep, target, journal, options, progress, on_result).to_the_end()
            journal.remove()
        except _Stopped as why:
            sweep.stopped = str(why)
        finally:
            sweep.journal = journal.path if journal.history.control and journal.path.exists() else None
    return sweep


@dataclass
class _Run:
    sweep: Sweep
    target: Target
    journal: Journal
    options: Options
    progress: Progress
    on_result: Callable[[int], object]
    _done: int = 0
    _first_with: dict[str, int] = field(default_factory=dict)  # by the digest of its outputs

    def to_the_end(self) -> None:
        history = self.journal.history
        if history.control:
            self._resume()
        control = self._control()
        for index, case in enumerate(self.sweep.plan.cases):
            self._done = index
            self._tick()
            if index not in history.ended:
                self._try(index, case, control)

    def _tick(self, *_: int) -> None:
        """Progress counts cases. Passing this to the work inside one lets that be cancelled too."""
        self.progress(self._done, len(self.sweep.results))

    def _resume(self) -> None:
        history, sweep = self.journal.history, self.sweep
        assert history.control
        sweep.source, sweep.resumed = history.control.source, len(history.ended)
        for ended in history.ended.values():
            self._show(ended)
        if running := history.running:
            sweep.interrupted = sweep.plan.cases[running.case]
            # Not even `force` retries a suspect: a forced sweep would then never get past it.
            if self._may_have_killed(sweep.interrupted) or history.attempts[running.case] > 1:
                why = "it never returned: the machine or the process died while it ran"
                self._end(Ended(running.case, Outcome.HANG, why))
        self._require_trust("since the earlier run")

    def _may_have_killed(self, case: Case) -> bool:
        """Only a real device can take its machine down, and only with a job that has reached it."""
        unsent = isinstance(self.target, DeviceTarget) and self._kept_job(case) is None
        return self.sweep.source is Source.HARDWARE and not unsent

    def _label(self, case: Case) -> str:
        return storable(f"{self.sweep.plan.title}: {case.label}")

    def _kept_job(self, case: Case) -> JournalEntry | None:
        """The case's job, if it went to a device and did not end well."""
        return next((job for job in reversed(journal_entries()) if job.label == self._label(case)), None)

    def _control(self) -> Replay:
        program, earlier = self.sweep.plan.program, self.journal.history.control
        control = self._replay(program, f"{program.name}, unedited, before a sweep")
        if control.status is Status.CANCELLED:
            raise Cancelled()
        if not control.ok or control.source is None:
            raise _Stopped(
                f"the unedited program does not run, so there is nothing to compare: {control.message}"
            )
        now = Control(control.source, _outputs_digest(control))
        if earlier is None:
            self.journal.write(now)
        elif earlier != now:
            raise _Stopped(
                "the unedited program no longer gives what it gave in the earlier run: restart the sweep"
            )
        self.sweep.source = control.source
        return control

    def _try(self, index: int, case: Case, control: Replay) -> None:
        try:
            program = self.sweep.plan.edited(case)
            reason = self._reason_to_skip(index, program)
        except Cancelled:
            raise
        except WorkbenchError as error:
            reason = str(error)
        if reason:  # not journalled, so that a forced run can still try it
            self._show(Ended(index, Outcome.REFUSED, reason))
            return
        self.journal.write(Started(index, storable(case.label)))
        try:
            done = self._replay(program, self._label(case))
            if done.status is Status.CANCELLED:
                raise Cancelled()
        except (Cancelled, KeyboardInterrupt):
            self.journal.write(Ended(index, Outcome.NOT_RUN))
            raise
        except WorkbenchError as error:
            self._end(Ended(index, Outcome.REFUSED, storable(str(error))))
            return
        self._judge(index, case, done, control)

    def _reason_to_skip(self, index: int, program: Program) -> str:
        findings = preflight.check(program, self._tick)
        if blockers := preflight.blocking(findings, force=self.options.force):
            verb = "skipped as a known hang" if blockers[0].severity == "hang" else "pre-flight"
            return f"{verb}: {blockers[0].message}"
        earlier = self.options.known_hangs.get(index)
        return f"skipped as a known hang: {earlier}" if earlier and not self.options.force else ""

    def _replay(self, program: Program, label: str) -> Replay:
        inputs, force = self.sweep.inputs, self.options.force
        return replay(program, self.target, inputs, force=force, label=label, progress=self._tick)

    def _judge(self, index: int, case: Case, done: Replay, control: Replay) -> None:
        message = storable(done.message)
        if done.ok:
            changes = storable("; ".join(_changes(control, done)))
            self._end(
                Ended(index, Outcome.CHANGED if changes else Outcome.SAME, changes, _outputs_digest(done))
            )
        elif done.status is Status.REFUSED:
            self._end(Ended(index, Outcome.REFUSED, message))
        elif done.status is not Status.ERROR or ((job := self._kept_job(case)) and not job.finished):
            self._end(Ended(index, Outcome.HANG, message))
            self._require_trust(f"after {case.label}")
        else:
            # Either the target has gone, which is not this case's doing, or the driver turned the job down.
            self.journal.write(Ended(index, Outcome.NOT_RUN))
            self._require_trust(f"at {case.label}")
            self._end(Ended(index, Outcome.REFUSED, message))

    def _require_trust(self, when: str) -> None:
        if fault := known_good_fault(self.target, self._tick):
            raise _Stopped(f"{self.target.name} fails its known-good check {when}: {fault}")

    def _end(self, ended: Ended) -> None:
        self.journal.write(ended)
        self._show(ended)

    def _show(self, ended: Ended) -> None:
        detail = ended.detail
        if ended.outcome is Outcome.CHANGED:
            first = self._first_with.setdefault(ended.outputs, ended.case)
            detail += f"; the same output as {self.sweep.plan.cases[first].label}" * (first != ended.case)
        self.sweep.results[ended.case] = Result(ended.outcome, detail)
        self.on_result(ended.case)


def _outputs_digest(done: Replay) -> str:
    return arrays_digest({output.name: shown_values(output) for output in done.outputs})


def _changes(control: Replay, done: Replay) -> list[str]:
    before, changes = {output.slot: output for output in control.outputs}, []
    for output in done.outputs:
        if output.slot not in before:
            changes.append(f"{output.name} is now written")
        elif (differing := difference(before[output.slot], output)).count:
            changes.append(f"{output.name}: {differing if output.written.any() else 'no longer written'}")
    return changes
