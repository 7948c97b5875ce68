"""One replay as a user makes it: warned of, run, laid beside what it should give, and recorded."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from captures.recording import recorded_buffers
from decoders.errors import Cancelled, WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.replay import preflight
from workbench.replay.binding import Inputs, input_tensors
from workbench.replay.expectation import Expectation, Verdict
from workbench.replay.guard.guard import Guard
from workbench.replay.job import Source, Target
from workbench.replay.run import Binding, Replay, on_model, replay
from workbench.replay.subject import Precedent, Subject
from workbench.workflows.experiments import ExperimentLog


@dataclass(frozen=True)
class ReplaySettings:
    force: bool = False  # send a device what pre-flight takes for a hang
    read: tuple[str | int, ...] = ()  # tensors or slots to read back besides the outputs
    bind: Binding = "tasks"
    until: int | None = None  # stop after this task, and give its result
    with_original: bool = False  # if there are edits, run the program without them too
    force_original: bool = False  # even if that is known to hang


@dataclass(frozen=True, eq=False)
class ReplayResult(Replay):
    precedents: tuple[Precedent, ...] = ()
    remarks: tuple[str, ...] = ()  # what else the user should know
    original: Replay | None = None
    original_held_back: bool = False  # because it is known to hang
    model: Replay | None = None  # the same on the software model, beside a device's result
    expected: Verdict | None = None
    experiment: int | None = None  # its number in the notebook

    @property
    def beside(self) -> Mapping[str, NDArray[np.float16]]:
        """What the task that it ran to reads. That is always from the software model."""
        return self.model.task_inputs if self.model else self.task_inputs

    @property
    def warnings(self) -> list[str]:
        return [*map(str, self.precedents), *self.remarks]

    def against(self, expectation: Expectation | None) -> ReplayResult:
        """With `expected` filled in. Raises WorkbenchError if the arrays fit no output."""
        return replace(self, expected=expectation.judge(self.outputs) if expectation and self.ok else None)


def replay_subject(
    subject: Subject,
    target: Target,
    inputs: Inputs,
    log: ExperimentLog,
    settings: ReplaySettings,
    *,
    before_sending: Callable[[Sequence[Precedent]], object],
    progress: Progress = no_progress,
) -> ReplayResult:
    """A run that is refused, hangs or fails is a result.

    `before_sending` shows the user the precedents. It stops the replay by raising.
    """
    subject.program.require_intact("replay")
    precedents, remarks = tuple(log.precedents(subject, target)), list[str]()
    before_sending(precedents)

    def run(which: Subject, force: bool) -> Replay:
        return replay(
            which.program,
            target,
            inputs,
            force=force,
            read=settings.read,
            bind=settings.bind,
            until=settings.until,
            label=which.label,
            progress=progress,
        )

    original, held_back = None, False
    if settings.with_original and subject.patches and not _is_blocked(subject, target, settings, progress):
        hang = None if settings.force_original else _known_hang(subject.unedited, target, log, progress)
        if held_back := hang is not None:
            remarks.append(f"The original was not sent. {hang}")
        else:  # it goes first, since the edit may wedge the device
            original = _run_original(lambda: run(subject.unedited, settings.force_original), remarks)
    done = run(subject, settings.force)
    experiment = _record(subject, done, log, remarks)
    reached = done.ok or (done.until is not None and done.source is not None)
    return ReplayResult(
        **vars(done),
        precedents=precedents,
        remarks=(*_remarks_on(done), *remarks),
        original=original,
        original_held_back=held_back,
        model=on_model(done, progress) if reached and done.source is not Source.MODEL else None,
        experiment=experiment,
    )


def _is_blocked(subject: Subject, target: Target, settings: ReplaySettings, progress: Progress) -> bool:
    return isinstance(target, Guard) and bool(
        preflight.blocking(preflight.check(subject.program, progress), force=settings.force)
    )


def _known_hang(subject: Subject, target: Target, log: ExperimentLog, progress: Progress) -> str | None:
    if not isinstance(target, Guard):
        return None
    hangs = [str(precedent) for precedent in log.precedents(subject, target) if precedent.hung]
    hangs += [f"{f}." for f in preflight.check(subject.program, progress) if f.severity == "hang"]
    return next(iter(hangs), None)


def _run_original(run: Callable[[], Replay], remarks: list[str]) -> Replay | None:
    try:
        original = run()
    except Cancelled:
        raise
    except WorkbenchError as error:  # an edit has changed the tensors, and the inputs fit only the new ones
        remarks.append(f"Original: {error}")
        return None
    if not original.ok:
        remarks.append(f"Original: {original.status}: {original.message}")
    return original


def _record(subject: Subject, done: Replay, log: ExperimentLog, remarks: list[str]) -> int | None:
    try:
        return log.experiments.record(log.keep(subject), done).id if log.records else None
    except WorkbenchError as error:  # the run has happened, and its result must still be shown
        remarks.append(f"this replay was not recorded in the notebook: {error}")
        return None


def _remarks_on(done: Replay) -> Iterator[str]:
    if done.changed:
        yield done.changed
    if not done.ok:
        return
    program = done.program
    yield from (f"{program.name}: {finding}" for finding in done.findings if finding.task is not None)
    filled = recorded_buffers(program)
    if zero := [
        t.name for t in input_tensors(program) if t.name not in done.input_arrays and t.slot not in filled
    ]:
        yield f"no --input was given for {', '.join(zero)}; zeros were used"
    if done.stamped:
        yield f"stamped at submit, so that the driver sees the chain end: {', '.join(done.stamped)}"
