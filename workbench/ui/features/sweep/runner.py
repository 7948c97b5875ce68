"""Runs the window's sweeps in the background, and keeps their outcomes for the panes and the notebook."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from PySide6.QtCore import QObject, Signal

from decoders.errors import WorkbenchError
from decoders.fields.field import RegisterKey
from decoders.patches import Patch
from decoders.progress import Progress
from workbench.notebook.entries.experiments import Subject
from workbench.notebook.project import Project
from workbench.replay.binding import Inputs
from workbench.replay.sweep import evidence
from workbench.replay.sweep.engine import Options, Sweep, run_sweep
from workbench.replay.sweep.journal import History, program_digest, unfinished_sweeps
from workbench.replay.sweep.plan import Plan
from workbench.replay.targets import open_target
from workbench.ui.features.notebook.anchoring import capture_of
from workbench.ui.features.replay.session import replays
from workbench.ui.features.sweep.outcomes import bit_marks
from workbench.ui.features.targets import current_targets
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document, ProgramDocument
from workbench.ui.shell.jobs import BackgroundJob
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.bit_strip import BitMark
from workbench.workflows.opening import open_program

_Result = TypeVar("_Result")
_REFRESH_SECONDS = 0.1


class Unfinished(NamedTuple):
    path: Path
    history: History
    can_resume: bool  # with the selected program


@dataclass(eq=False)
class Run:
    document: ProgramDocument
    sweep: Sweep
    subject: Subject  # with no capture until the sweep is recorded
    weights_source: Path | None  # of its weights
    experiment: int | None = None

    @property
    def is_current(self) -> bool:
        """Whether the document is still as it was swept."""
        now, then = self.document.program, self.sweep.plan.program
        return now.chain is then.chain or now.chain.data == then.chain.data

    def recorded(self, project: Project) -> int:
        """The number of its experiment, which the first call makes. Call it from a job that is `in_order`."""
        if self.experiment is None:
            subject = replace(self.subject, capture=capture_of(project, self.document))
            if self.weights_source is not None:
                lent = project.captures.add(self.weights_source, open_program(self.weights_source))
                subject = replace(subject, weights_from=lent.sha256)
            self.experiment = evidence.record(project, subject, self.sweep)
        return self.experiment


class Runner(QObject):
    changed = Signal()

    def __init__(self, context: Context, parent: QObject) -> None:
        super().__init__(parent)
        self._context = context
        self._runs: dict[tuple[Document, int, RegisterKey], Run] = {}
        self._job: BackgroundJob | None = None
        self.active: Run | None = None
        context.hooks.bit_marks.append(self._marks)
        context.documents.removed.connect(self._forget)

    def run_at(self, place: Selection) -> Run | None:
        """The latest sweep of the selected register."""
        if place.document is None or place.task is None or place.register is None:
            return None
        return self._runs.get((place.document, place.task, place.register))

    def start(
        self, document: ProgramDocument, plan: Plan, target: str, inputs: Inputs, options: Options
    ) -> None:
        if self.active:
            raise WorkbenchError("a sweep is running already: stop it first")
        begin = partial(self._begin, document, document.patches, inputs, options)
        self._context.jobs.submit(
            lambda _: Sweep.not_run(plan, target),
            label="Listing the sweep's cases",
            on_done=begin,
            replaces=(self, "cases"),
            owner=self,
        )

    def _begin(
        self,
        document: ProgramDocument,
        patches: tuple[Patch, ...],
        inputs: Inputs,
        options: Options,
        sweep: Sweep,
    ) -> None:
        if document not in self._context.documents:
            return
        plan, target = sweep.plan, sweep.target
        context, targets = self._context, current_targets(self._context)
        picked = targets.target() if target == targets.name else None
        subject = Subject("", document.original, patches, document.origin.options, edited=plan.program)
        run = Run(document, sweep, subject, replays(context).state(document).weights_path)
        self.active = self._runs[document, plan.task, plan.key] = run
        due = 0.0

        def on_result(_: int) -> None:
            nonlocal due
            if time.monotonic() > due:
                due = time.monotonic() + _REFRESH_SECONDS
                context.jobs.post(self._announce)

        def work(progress: Progress) -> None:
            project = context.project
            hangs = evidence.known_hangs(project, subject, plan) if project else {}
            with ExitStack() as stack:
                opened = picked or stack.enter_context(closing(open_target(target, context.project_path)))
                run_sweep(run.sweep, opened, inputs, replace(options, known_hangs=hangs), progress, on_result)

        def ended(why: str = "") -> None:
            run.sweep.stopped = run.sweep.stopped or why
            self.active = self._job = None
            self._announce()

        def finished(_: None) -> None:
            ended()
            if run.sweep.source and (project := context.project):
                context.jobs.submit(
                    lambda _: run.recorded(project),
                    label="Keeping the sweep",
                    on_error=lambda error: context.notify(f"The sweep was not kept: {error}", "warning"),
                    in_order=True,
                )

        def failed(error: Exception) -> None:
            ended(str(error))
            if not isinstance(error, WorkbenchError):
                context.show_error("The sweep failed", error)

        self._job = context.jobs.submit(
            work,
            label=plan.title,
            on_done=finished,
            on_error=failed,
            on_cancel=lambda: ended("it was cancelled"),
        )
        self._announce()

    def stop(self) -> None:
        if self._job:
            self._job.cancel()

    def use_evidence(
        self, run: Run, work: Callable[[Project, int], _Result], on_done: Callable[[_Result], object]
    ) -> None:
        """Call `work(project, experiment)` in the background, with the sweep recorded as that experiment."""
        if (project := self._context.project) is None:
            raise WorkbenchError("the project could not be opened, so the sweep cannot be kept")
        self._context.jobs.submit(
            lambda _: work(project, run.recorded(project)),
            label="Keeping the sweep",
            on_done=on_done,
            in_order=True,
        )

    def find_unfinished(
        self, document: ProgramDocument | None, on_done: Callable[[Unfinished | None], object]
    ) -> None:
        """The newest journal of this program, else the newest that a crash left."""
        program = replays(self._context).prepared(document) if document else None

        def work(_: Progress) -> Unfinished | None:
            journals = [*unfinished_sweeps().items()][::-1]
            digest = program_digest(program) if program and journals else ""
            ours = [
                Unfinished(path, history, True)
                for path, history in journals
                if history.header.program == digest
            ]
            return next(iter(ours or (Unfinished(p, h, False) for p, h in journals if h.running)), None)

        self._context.jobs.submit(
            work, label="Looking for unfinished sweeps", on_done=on_done, replaces=self, owner=self
        )

    def _announce(self) -> None:
        self.changed.emit()
        self._context.hooks.marks_changed.emit()
        self._context.actions.refresh()

    def _marks(self, place: Selection) -> dict[int, BitMark]:
        run = self.run_at(place)
        return bit_marks(run.sweep) if run and run.is_current else {}

    def _forget(self, document: Document) -> None:
        if self.active and self.active.document is document:
            self.stop()
        self._runs = {key: run for key, run in self._runs.items() if run.document is not document}
