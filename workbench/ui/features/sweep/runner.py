"""Runs the window's sweeps in the background, and keeps their outcomes for the panes and the notebook."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from decoders.errors import WorkbenchError
from decoders.fields.field import RegisterKey
from decoders.progress import Progress
from workbench.replay.binding import Inputs
from workbench.replay.job import Target, program_digest
from workbench.replay.series import sweeps_folder
from workbench.replay.series.case_journal import History, unfinished
from workbench.replay.subject import Subject
from workbench.replay.sweep.engine import Sweep
from workbench.replay.sweep.plan import Plan
from workbench.ui.features.replay.series import start_series
from workbench.ui.features.replay.session import replays
from workbench.ui.features.sweep.outcomes import bit_marks
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document, ProgramDocument
from workbench.ui.shell.jobs import BackgroundJob
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.bit_strip import BitMark
from workbench.workflows.experiments import ExperimentLog
from workbench.workflows.sweeping import sweep_subject


class Unfinished(NamedTuple):
    path: Path
    history: History
    can_resume: bool  # with the selected program


@dataclass(eq=False)
class SweepRun:
    document: ProgramDocument
    sweep: Sweep
    subject: Subject

    @property
    def is_current(self) -> bool:
        """Whether the document is still as it was swept."""
        now, then = self.document.program, self.sweep.plan.program
        return now.chain is then.chain or now.chain.data == then.chain.data


class SweepRunner(QObject):
    changed = Signal()

    def __init__(self, context: Context, parent: QObject) -> None:
        super().__init__(parent)
        self._context = context
        self._runs: dict[tuple[Document, int, RegisterKey], SweepRun] = {}
        self._job: BackgroundJob | None = None
        self.active: SweepRun | None = None
        context.hooks.bit_marks.append(self._marks)
        context.documents.removed.connect(self._forget)

    def run_at(self, place: Selection) -> SweepRun | None:
        """The latest sweep of the selected register."""
        if place.document is None or place.task is None or place.register is None:
            return None
        return self._runs.get((place.document, place.task, place.register))

    def start(self, document: ProgramDocument, plan: Plan, target: str, inputs: Inputs, force: bool) -> None:
        if self.active:
            raise WorkbenchError("a sweep is running already: stop it first")
        subject = replays(self._context).subject(document)
        self._context.jobs.submit(
            lambda _: Sweep.not_run(plan, target),
            label="Listing the sweep's cases",
            on_done=lambda sweep: self._begin(SweepRun(document, sweep, subject), inputs, force),
            replaces=(self, "cases"),
            owner=self,
        )

    def _begin(self, run: SweepRun, inputs: Inputs, force: bool) -> None:
        if run.document not in self._context.documents:
            return
        sweep = run.sweep
        self.active = self._runs[run.document, sweep.plan.task, sweep.plan.key] = run

        def work(
            target: Target, log: ExperimentLog, progress: Progress, on_result: Callable[[], None]
        ) -> None:
            sweep_subject(
                run.subject, sweep, target, inputs, log, force=force, progress=progress, on_result=on_result
            )

        def ended() -> None:
            self.active = self._job = None
            self._announce()

        self._job = start_series(self._context, sweep, sweep.plan.title, work, self._announce, ended)
        self._announce()

    def stop(self) -> None:
        if self._job:
            self._job.cancel()

    def keep(
        self,
        run: SweepRun,
        write: Callable[[Subject, Sweep, ExperimentLog], int],
        on_done: Callable[[int], object],
    ) -> None:
        """Write to the notebook in the background. `on_done` is given the entry's number."""
        self._context.jobs.submit(
            lambda _: write(run.subject, run.sweep, ExperimentLog(self._context.project)),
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
            journals = [*unfinished(sweeps_folder()).items()][::-1]
            digest = program_digest(program.chain.data, program.weights) if program and journals else ""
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
