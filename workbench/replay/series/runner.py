"""Runs the cases of a sweep or a bisection: on disk first, and only while the target can be trusted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from captures.recording import recorded_buffers
from decoders.errors import Cancelled, WorkbenchError
from decoders.program import Program
from decoders.progress import Progress
from workbench.replay import preflight
from workbench.replay.binding import Inputs, find_tensor, input_tensors, resolve_inputs
from workbench.replay.compare import shown_values
from workbench.replay.guard.guard import Guard
from workbench.replay.guard.job_journal import JournalEntry, journal_entries
from workbench.replay.inputs import InputValue
from workbench.replay.job import Source, Status, Target
from workbench.replay.run import Replay, replay
from workbench.replay.series.case_journal import (
    CaseJournal,
    Control,
    Ended,
    Header,
    Outcome,
    Started,
    arrays_digest,
    encodable,
)
from workbench.replay.targets.submission import as_submitted

_ORIGINS = {
    None: "Nothing has run.",
    Source.MODEL: "This shows the software model's behaviour, not the chip's.",
    Source.VIRTUAL: "This shows the behaviour of the software model behind the virtual ANE, not the chip's.",
}


class CaseResult(NamedTuple):
    outcome: Outcome
    detail: str = ""
    outputs: str = ""  # their digest


@dataclass(eq=False, kw_only=True)
class Series:
    """What a sweep and a bisection both know of their run, as far as it has come."""

    noun: ClassVar[str]
    target: str
    inputs: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    source: Source | None = None  # None until something has run
    resumed: int = 0  # outcomes taken from an earlier run
    interrupted: str = ""  # the case during which that run died
    stopped: str = ""  # why it ended early
    journal: Path | None = None  # while there is something to resume
    experiment: int | None = None  # its number, once the notebook has it
    unrecorded: str = ""  # or why the notebook could not take it

    @property
    def origin(self) -> str:
        return _ORIGINS.get(self.source, f"Run on hardware ({self.target}).")

    @property
    def run_remarks(self) -> list[str]:
        lines = []
        if self.resumed or self.interrupted:
            died = f", which died during {self.interrupted}" if self.interrupted else ""
            lines.append(f"Resumed with {self.resumed:,} of the outcomes from an earlier run{died}.")
        if self.unrecorded:
            lines.append(f"It was not recorded in the notebook: {self.unrecorded}.")
        return lines

    def take_inputs(self, program: Program, inputs: Inputs) -> dict[str, str] | None:
        """Work out the tensors that all cases share. Returns them as text, if all were given so."""
        given = with_defaults(program, inputs)
        self.inputs = {tensor.name: values for tensor, values in resolve_inputs(program, given).items()}
        texts = {encodable(str(key)): encodable(text) for key, text in given.items() if isinstance(text, str)}
        return texts if len(texts) == len(given) else None


OnResult = Callable[[int, CaseResult], object]
"""Told of each case that ends, and first of those that ended in an earlier run."""


class Stopped(Exception):
    """The series cannot go on."""


class Inconclusive(Stopped):
    """It has come to its end without an answer, so there is nothing to resume."""


@contextmanager
def running(
    series: Series,
    header: Header,
    target: Target,
    tick: Progress,
    on_result: OnResult,
    *,
    force: bool,
    restart: bool,
) -> Iterator[Runner]:
    """Hold the series' journal.

    `Stopped` ends the block, and `series.stopped` says why. After that, or after `Cancelled`, the same call
    resumes. `tick` is called throughout, so that any part can be cancelled.
    """
    with CaseJournal(header, arrays_digest(series.inputs), restart=restart) as journal:
        try:
            yield Runner(series, target, journal, tick, on_result, force)
            journal.remove()
        except Stopped as why:
            series.stopped = str(why)
            if isinstance(why, Inconclusive):
                journal.remove()
        finally:
            series.journal = journal.path if journal.history.is_begun and journal.path.exists() else None


@dataclass
class Runner:
    series: Series
    target: Target
    journal: CaseJournal
    tick: Progress
    on_result: OnResult
    force: bool

    def resume(self) -> None:
        """Take up where any earlier run ended, and settle the case during which it died. Call this first."""
        history, series = self.journal.history, self.series
        series.source = history.control.source if history.control else None
        series.resumed = len(history.ended)
        for ended in history.ended.values():
            self.on_result(ended.case, CaseResult(ended.outcome, ended.detail, ended.outputs))
        if started := history.running:
            series.interrupted = started.label
            # Only a real device can take its machine down, and only with a job that has reached it. Not even
            # `force` retries such a case: a forced series would then never get past it.
            job = self._lost_job(started.label)
            may_have_killed = job and Source.HARDWARE in (job.source, series.source)
            if may_have_killed or history.attempts[started.case] > 1:
                why = "it never returned: the machine or the process died while it ran"
                self._end(started.case, CaseResult(Outcome.HANG, why))
        if history.is_begun:
            self._require_trust("since the earlier run", prove=True)

    def control(self, program: Program, what: str) -> Replay:
        """Run what the cases are compared with. It must give what it gave in any earlier run."""
        control = self._replay(program, f"{program.name}, {what}")
        if not control.ok or control.source is None:
            raise Stopped(f"the {what} does not run, so there is nothing to compare: {control.message}")
        now, earlier = Control(control.source, outputs_digest(control)), self.journal.history.control
        if earlier is None:
            self.journal.write(now)
        elif earlier != now:
            raise Stopped(
                f"the {what} no longer gives what it gave in the earlier run: restart the {self.series.noun}"
            )
        self.series.source = control.source
        return control

    def blockers(self, program: Program) -> list[preflight.Finding]:
        """What pre-flight holds against a case, worst first."""
        return preflight.blocking(preflight.check(program, self.tick), force=self.force)

    def blocker(self, program: Program) -> preflight.Finding | None:
        return next(iter(self.blockers(program)), None)

    def hung_hardware(self, program: Program) -> str | None:
        """When the job journal saw this very program hang this target, if that is hardware."""
        jobs = self.target.earlier_hangs(program) if isinstance(self.target, Guard) else []
        here = (job for job in jobs if job.source == Source.HARDWARE and job.target == self.target.name)
        return next((f"it hung as {job}" for job in here), None)

    def undone_by_stamping(self, before: Program, after: Program) -> bool:
        """Whether a device would get the same chain for both, though they differ."""
        chains = before.chain, after.chain
        return (
            isinstance(self.target, Guard)
            and chains[0].data != chains[1].data
            and as_submitted(chains[0]) == as_submitted(chains[1])
        )

    def run(
        self,
        case: int,
        label: str,
        program: Program,
        judge: Callable[[Replay], CaseResult],
        inputs: Inputs | None = None,
    ) -> CaseResult:
        """One case. `judge` is asked only about a replay that finished."""
        label = encodable(label)
        self.journal.write(Started(case, label))
        try:
            done = self._replay(program, self._job_label(label), inputs)
            self._note_source(done)
            if done.ok:
                return self._end(case, judge(done))
        except (Cancelled, KeyboardInterrupt):
            self.journal.write(Ended(case, Outcome.NOT_RUN))
            raise
        except WorkbenchError as error:
            if not self._lost_job(label):
                return self._end(case, CaseResult(Outcome.REFUSED, str(error)))
            return self._hang(case, label, str(error))
        if done.status is Status.REFUSED:
            return self._end(case, CaseResult(Outcome.REFUSED, done.message))
        if done.status is not Status.ERROR or self._lost_job(label):
            return self._hang(case, label, done.message)
        # Either the target has gone, which is not this case's doing, or the driver turned the job down.
        self.journal.write(Ended(case, Outcome.NOT_RUN))
        self._require_trust(f"at {label}", prove=True)
        return self._end(case, CaseResult(Outcome.REFUSED, done.message))

    def _note_source(self, done: Replay) -> None:
        """A series with no control learns its source from the first case that reaches the target."""
        if self.series.source is None and done.source and done.status is not Status.ERROR:
            self.journal.write(Control(done.source, ""))
            self.series.source = done.source

    def _hang(self, case: int, label: str, message: str) -> CaseResult:
        result = self._end(case, CaseResult(Outcome.HANG, message))
        self._require_trust(f"after {label}", prove=False)
        return result

    def _replay(self, program: Program, label: str, inputs: Inputs | None = None) -> Replay:
        inputs = self.series.inputs if inputs is None else inputs
        done = replay(program, self.target, inputs, force=self.force, label=label, progress=self.tick)
        if done.status is Status.CANCELLED:
            raise Cancelled()
        return done

    def _job_label(self, label: str) -> str:
        return f"{self.journal.history.header.title}: {label}"

    def _lost_job(self, label: str) -> JournalEntry | None:
        """The case's job, if it went to a device and never returned."""
        last = next((job for job in reversed(journal_entries()) if job.label == self._job_label(label)), None)
        return last if last and not last.finished else None

    def _require_trust(self, when: str, *, prove: bool) -> None:
        if isinstance(self.target, Guard) and (fault := self.target.fault(self.tick, prove=prove)):
            raise Stopped(f"{self.target.name} fails its known-good check {when}: {fault}")

    def _end(self, case: int, result: CaseResult) -> CaseResult:
        result = result._replace(detail=encodable(result.detail))
        self.journal.write(Ended(case, *result))
        self.on_result(case, result)
        return result


def outputs_digest(done: Replay) -> str:
    return arrays_digest({output.name: shown_values(output) for output in done.outputs})


def with_defaults(program: Program, inputs: Inputs) -> dict[str | int, InputValue]:
    """An input that is neither given nor recorded is random: on zeros, most edits would change nothing."""
    taken = {find_tensor(program, key).slot for key in inputs} | set(recorded_buffers(program))
    defaults = {tensor.name: "random" for tensor in input_tensors(program) if tensor.slot not in taken}
    return dict((*defaults.items(), *inputs.items()))
