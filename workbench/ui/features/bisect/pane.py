"""Runs a bisection, and shows its steps as they come and then its answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QPushButton, QSplitter, QWidget

from decoders.progress import Progress
from workbench.replay.bisection import report
from workbench.replay.bisection.steps import Bisection, BisectionSettings, Step
from workbench.replay.job import Target
from workbench.replay.subject import Subject
from workbench.ui.features.compare.operand import ComparedProgram
from workbench.ui.features.replay.series import start_series
from workbench.ui.features.replay.session import replays
from workbench.ui.features.sweep.outcomes import SIGNS
from workbench.ui.features.targets import current_targets
from workbench.ui.shell.context import Context
from workbench.ui.shell.jobs import BackgroundJob
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.banner import Banner, Level
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.workflows.bisecting import accept_bisection, bisect_subject
from workbench.workflows.experiments import ExperimentLog

_READY = (
    "Bisect Chain finds the selected program's first task that hangs or goes wrong on the picked target. "
    "Bisect Changes finds what matters in a comparison of a good program, on the left, with a bad one."
)


class _Culprit(NamedTuple):
    where: str
    what: str
    place: Selection


@dataclass(frozen=True)
class _Run:
    bisection: Bisection
    subject: Subject
    suspect: ComparedProgram  # whose tasks the answer names


class BisectPane(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._run: _Run | None = None
        self._job: BackgroundJob | None = None
        self.title = ElidedLabel("Bisect", role="heading")
        self.force = QCheckBox("Force")
        self.force.setToolTip("Also send what is known to hang an M1")
        self.restart = QCheckBox("Restart")
        self.restart.setToolTip("Forget an unfinished run of this bisection, and do not resume it")
        self.buttons = {
            "chain": self._button("bisect.chain", "Bisect Chain"),
            "changes": self._button("bisect.changes", "Bisect Changes"),
            "stop": self._button("bisect.stop", "Stop"),
            "accept": self._button("bisect.accept", "Add to Notebook"),
        }
        self.banner = Banner()
        self.culprits, self.steps = (
            TableModel[_Culprit](("Found in", "What")),
            TableModel[Step](report.HEADINGS),
        )
        self.culprit_table, step_table = FastTable(self.culprits), FastTable(self.steps)
        self.culprit_table.set_column_widths(("task 00000",))
        step_table.set_column_widths(("changes 00-00, 00, 00", "? not-tested"))
        halves = QSplitter(Qt.Orientation.Horizontal)
        halves.addWidget(self.culprit_table)
        halves.addWidget(step_table)
        halves.setSizes([340, 660])
        self.pages = ContentOrPlaceholder(halves, _READY)
        bar = control_bar(self.title, self.force, self.restart, *self.buttons.values())
        stack(self, bar, self.banner, self.pages)
        self.setFocusProxy(self.culprit_table)
        self.culprit_table.row_changed.connect(self._go_to_culprit)
        self.culprit_table.clicked.connect(lambda index: self._go_to_culprit(index.row()))
        self._show()

    def _button(self, name: str, text: str) -> QPushButton:
        action, button = self._context.actions[name], QPushButton(text)
        button.setToolTip(action.toolTip())
        button.setEnabled(action.isEnabled())
        action.enabledChanged.connect(button.setEnabled)
        button.clicked.connect(action.trigger)
        return button

    @property
    def is_running(self) -> bool:
        return self._job is not None

    @property
    def bisection(self) -> Bisection | None:
        return self._run.bisection if self._run else None

    @property
    def can_accept(self) -> bool:
        return not self.is_running and bool(self.bisection and self.bisection.summary)

    def start(self, good: ComparedProgram, bad: ComparedProgram | None = None) -> None:
        """With the Replay pane's inputs, on the toolbar's target."""
        context, subject = self._context, self._subject(good)
        inputs = replays(context).inputs(good.document)
        settings = BisectionSettings(self.force.isChecked(), self.restart.isChecked())
        other = self._subject(bad).program if bad else None
        bisection = Bisection(subject.program, other, target=current_targets(context).name)

        def work(target: Target, log: ExperimentLog, progress: Progress, on_step: Callable[[], None]) -> None:
            bisect_subject(
                subject, bisection, target, inputs, log, settings, progress=progress, on_step=on_step
            )

        def ended() -> None:
            self._job = None
            self._show()

        self._run = _Run(bisection, subject, bad or good)
        self._job = start_series(context, bisection, bisection.title, work, self._show, ended)
        self.restart.setChecked(False)
        self._show()

    def stop(self) -> None:
        if self._job:
            self._job.cancel()

    def accept(self) -> None:
        context, run, targets = self._context, self._run, current_targets(self._context)
        assert run is not None

        def write(progress: Progress) -> int:
            target, log = targets.target(run.bisection.target), ExperimentLog(context.project)
            return accept_bisection(run.subject, run.bisection, target, log, progress)

        context.jobs.submit(
            write,
            label="Keeping the bisection",
            on_done=lambda number: context.show_status(f"Added finding #{number} to the notebook"),
        )

    def _subject(self, operand: ComparedProgram) -> Subject:
        subject = replays(self._context).subject(operand.document)
        return subject.unedited if operand.as_saved else subject

    def _show(self) -> None:
        self.pages.show_content(self._run is not None)
        self.buttons["stop"].setVisible(self.is_running)
        self._context.actions.refresh()
        if self._run is None:
            return
        bisection = self._run.bisection
        self.title.set_text(f"{bisection.title} on {bisection.target}: {report.cost(bisection)}")
        self.steps.show_rows(list(bisection.steps), _step_cells, keep_cursor=True)
        self.culprits.show_rows([] if self.is_running else _culprits(self._run), lambda each: Cells(each[:2]))
        self.culprit_table.setVisible(bool(self.culprits.rows))
        level: Level = "warning" if bisection.stopped else "info"
        answer = (
            f"The bisection stopped: {bisection.stopped.rstrip('.')}."
            if bisection.stopped
            else bisection.summary
        )
        advice = ["Start it again to resume."] if bisection.journal else []
        self.banner.say(
            "" if self.is_running else " ".join([answer, *advice, *bisection.remarks, bisection.origin]),
            level,
        )

    def _go_to_culprit(self, row: int) -> None:
        place = self.culprits.rows[row].place
        document = place.program_document
        if (
            document
            and document in self._context.documents
            and (place.task or 0) < len(document.program.chain)
        ):
            self._context.reveal(place)


def _step_cells(step: Step) -> Cells:
    sign, tone = SIGNS[step.outcome]
    return Cells((step.label, f"{sign} {step.outcome}", step.detail), {1: tone}, tip=step.detail)


def _culprits(run: _Run) -> list[_Culprit]:
    bisection, document = run.bisection, run.suspect.document
    if (task := bisection.task) is not None:
        return [
            _Culprit(f"task {task}", bisection.program.meaning(task).operation, Selection(document, task))
        ]
    return [
        _Culprit(c.where, str(c), Selection(document, c.right_task, c.part.key if c.part else None, c.field))
        for c in bisection.culprits
    ]
