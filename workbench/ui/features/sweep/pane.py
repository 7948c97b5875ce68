"""Sets up a sweep of the selected register, and shows its outcomes as they come."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QLineEdit, QPushButton, QVBoxLayout, QWidget

from decoders.errors import WorkbenchError
from decoders.fields.bits import Bits
from decoders.fields.field import FieldKey
from workbench.notebook.entries.content import SweepCase
from workbench.replay.binding import Inputs
from workbench.replay.series.case_journal import SweepHeader
from workbench.replay.sweep import report
from workbench.replay.sweep.plan import WHOLE_WORD, Plan, field_of, parse_values
from workbench.ui.features.replay.session import replays
from workbench.ui.features.sweep.outcomes import bit_marks, outcome_cells
from workbench.ui.features.sweep.runner import SweepRun, SweepRunner, Unfinished
from workbench.ui.features.targets import current_targets
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.bit_strip import BitStrip
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import TableModel
from workbench.ui.widgets.text import menu_text, plain_label
from workbench.workflows.sweeping import accept_sweep, draft_field, record_sweep, recorded_plan

_EMPTY = "Select a register or a field of a task, to replay it once for each bit or value."
_READY = (
    "Each case is replayed with the Replay pane's inputs, and compared with the program as it is. "
    "Known hangs are skipped unless you force them."
)
_STRIP_WIDTH = 340
_Widget = TypeVar("_Widget", bound=QWidget)


class SweepPane(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._targets = context, current_targets(context)
        self.runner = SweepRunner(context, self)
        self._unfinished: Unfinished | None = None
        self._searched: object = self  # the program whose journals were last looked for

        self.title = ElidedLabel(role="heading")
        self.mode = _with_tip(QComboBox(), "What each case changes")
        self.mode.setAccessibleName("What to sweep")
        self.mode.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.values = QLineEdit(placeholderText="all, or 1, 4-7, 0-64:8")
        self.values.setAccessibleName("Values")
        self.values.setMaximumWidth(160)
        self.values.setToolTip("The values to try: numbers, names and ranges, as LOW-HIGH or LOW-HIGH:STEP")
        self.force = _with_tip(QCheckBox("Force"), "Also run the cases that are known to hang an M1")
        self.buttons = {
            "start": self._button("start", "Start"),
            "stop": self._button("stop", "Stop"),
            "define": self._button("define", "Define Field…"),
            "accept": self._button("accept", "Add to Notebook"),
        }
        self.buttons["start"].setProperty("role", "primary")
        self.offer = Banner()
        self.resume_button = _with_tip(QPushButton("Resume"), "Run the cases that have no outcome yet")
        self.discard_button = _with_tip(QPushButton("Discard"), "Forget the unfinished sweep")
        self.offer.row.addWidget(self.resume_button)
        self.offer.row.addWidget(self.discard_button)
        self.strip, self.model = BitStrip(), TableModel[int](report.HEADINGS)
        self.status = plain_label(role="muted", wrap=True, selectable=True)
        self.table = FastTable(self.model)
        self.table.setAccessibleName("Outcomes")
        self.results = ContentOrPlaceholder(self.table, _READY)
        self.banner = Banner()

        page = QWidget()
        stack(
            page,
            control_bar(self.title, self.mode, self.values, self.force, *self.buttons.values()),
            self._body(),
        )
        self.pages = ContentOrPlaceholder(page, _EMPTY)
        stack(self, self.offer, self.pages)
        self.setFocusProxy(self.mode)

        self.mode.currentIndexChanged.connect(self._show_controls)
        self.values.returnPressed.connect(self.buttons["start"].click)
        self.resume_button.clicked.connect(self._resume)
        self.discard_button.clicked.connect(self._discard)
        self.strip.bits_selected.connect(self._select_bits)
        self.table.row_changed.connect(self._select_case)
        for signal in (context.selection.changed, context.documents.changed, self._targets.changed):
            signal.connect(self._follow)
        self.runner.changed.connect(self._follow)
        context.hooks.sweep_wanted.connect(self._repeat)
        self._follow()

    def _button(self, name: str, text: str) -> QPushButton:
        action = self._context.actions[f"sweep.{name}"]
        button = _with_tip(QPushButton(text), action.toolTip())
        button.clicked.connect(action.trigger)
        return button

    def _body(self) -> QWidget:
        body, left, right = QWidget(), QWidget(), QWidget()
        body.setProperty("role", "page")
        body.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        left.setFixedWidth(_STRIP_WIDTH)
        column = QVBoxLayout(left)
        column.setContentsMargins(8, 2, 8, 0)
        column.setSpacing(0)
        column.addWidget(self.strip)
        column.addWidget(self.status)
        column.addStretch()
        stack(right, self.banner, self.results)
        row = QHBoxLayout(body)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(left)
        row.addWidget(right, 1)
        return body

    @property
    def _place(self) -> Selection:
        return self._context.selection.current

    @property
    def _run(self) -> SweepRun | None:
        """The sweep in sight: the one that is running, else the latest of the selected register."""
        return self.runner.active or self.runner.run_at(self._place)

    def _selected_plan(self) -> Plan | None:
        """Flipping every bit of the selected register. Raises WorkbenchError if it cannot be replayed."""
        place, document = self._place, self._place.program_document
        if document is None or place.task is None or place.register is None:
            return None
        return Plan(replays(self._context).prepared(document), place.task, place.register)

    def can_start(self) -> bool:
        return not self.can_stop() and self.pages.currentWidget() is self.pages.content

    def can_stop(self) -> bool:
        return self.runner.active is not None

    def can_accept(self) -> bool:
        return not self.can_stop() and self._run is not None and self._run.sweep.source is not None

    def can_define(self) -> bool:
        return self.can_accept() and self._definable_bits() is not None

    def _definable_bits(self) -> range | None:
        run, bits = self._run, self._place.bits
        if run is None or bits is None or self._place.program_document is None:
            return None
        register = self._context.table.register(self._place.generation, run.sweep.plan.key)
        swept = bits.lsb in run.sweep.plan.bits and bits.lsb + bits.width - 1 in run.sweep.plan.bits
        return (
            range(bits.lsb, bits.lsb + bits.width)
            if swept and not bits.mask & ~register.unknown_mask
            else None
        )

    def _follow(self) -> None:
        run = self._run
        try:
            plan = self.runner.active.sweep.plan if self.runner.active else self._selected_plan()
        except WorkbenchError as error:
            plan = None
            self.pages.show_placeholder(_sentence(str(error)))
        else:
            self.pages.placeholder.set_text(_EMPTY)
            self.pages.show_content(plan is not None)
        if plan is not None:
            self.title.set_text(f"{plan.register.full_name} in {plan.program.name}, task {plan.task}")
            self._offer_modes(plan)
            self._show_run(plan, run)
        self._show_controls()
        self._look_for_unfinished()

    def _offer_modes(self, plan: Plan) -> None:
        """The choice is kept while the selection moves within the register."""
        if self.runner.active:
            return
        modes: list[tuple[str, range, bool]] = [("Flip each bit", WHOLE_WORD, False)]
        if bits := self._place.bits:
            run = range(bits.lsb, bits.lsb + bits.width)
            name = field_of(plan.register, run).name
            modes += [(f"Step {name} through", run, True), (f"Flip only {name}", run, False)]
        with QSignalBlocker(self.mode):
            chosen = self.mode.currentIndex()
            self.mode.clear()
            for text, run, stepped in modes:
                self.mode.addItem(text, (run.start, run.stop, stepped))
            self.mode.setCurrentIndex(chosen if 0 <= chosen < len(modes) else 0)

    def _show_run(self, plan: Plan, run: SweepRun | None) -> None:
        sweep = run.sweep if run else None
        self.strip.show_word(plan.register, sweep.plan.word if sweep else plan.word)
        self.strip.set_marks(bit_marks(sweep) if sweep else {})
        self.strip.select(self._place.bits if self._place.register == plan.key else None)
        self.results.show_content(sweep is not None)
        self.status.setText(report.tally(sweep) if sweep else "")
        if run is None or sweep is None:
            self.model.clear()
            self.banner.say("")
            return
        self.model.show_rows(range(len(sweep.results)), partial(outcome_cells, sweep), keep_cursor=True)
        longest = max((case.label for case in sweep.plan.cases[:64]), key=len)
        self.table.set_column_widths((longest + "0", "PoolMode0", "0x00000000", "× changed "))
        lines = [_sentence(f"the sweep stopped: {sweep.stopped}")] if sweep.stopped else []
        if sweep.source is not None:
            lines.append(sweep.origin)
        lines += report.remarks(sweep)
        if not run.is_current:
            lines.append("The program has been edited since.")
        is_fine = run.is_current and not sweep.stopped
        self.banner.say(" ".join(lines), "info" if is_fine else "warning")

    def _show_controls(self) -> None:
        idle = self.runner.active is None
        self.values.setVisible(bool(self.mode.currentData() and self.mode.currentData()[2]))
        for control in (self.mode, self.values, self.force):
            control.setEnabled(idle)
        self.buttons["start"].setEnabled(self.can_start())
        self.buttons["accept"].setEnabled(self.can_accept())
        self.buttons["define"].setEnabled(self.can_define())
        self.buttons["start"].setText(menu_text(f"Start on {self._targets.name[:24]}"))
        self.buttons["start"].setVisible(idle)
        self.buttons["stop"].setVisible(not idle)
        self._context.actions.refresh()

    def _look_for_unfinished(self) -> None:
        document = self._place.program_document
        wanted = self.runner.active or (document.program if document else None)
        if wanted is not self._searched:
            self._searched = wanted
            self._offer(None)
            if not self.runner.active:
                self.runner.find_unfinished(document, self._offer)

    def _offer(self, unfinished: Unfinished | None) -> None:
        self._unfinished = None if self.runner.active else unfinished
        if self._unfinished is None:
            self.offer.say("")
            return
        _, history, can_resume = self._unfinished
        died = f"was cut short during {history.running.label}" if history.running else "is unfinished"
        advice = "" if can_resume else " Open that program, with the same edits, to resume it."
        self.offer.say(f"{history.header.title}, on {history.header.target}, {died}.{advice}", "warning")
        self.resume_button.setVisible(can_resume)

    def start(self) -> None:
        document, plan = self._place.program_document, self._selected_plan()
        if document is None or plan is None:
            raise WorkbenchError("select a register or a field of a task first")
        lsb, end, stepped = self.mode.currentData()
        bits = range(lsb, end)
        values = parse_values(self.values.text(), field_of(plan.register, bits)) if stepped else None
        plan = Plan(plan.program, plan.task, plan.key, bits, values)
        inputs = replays(self._context).inputs(document)
        self.runner.start(document, plan, self._targets.name, inputs, self.force.isChecked())

    def stop(self) -> None:
        self.runner.stop()

    def _resume(self) -> None:
        document = self._place.program_document
        if self._unfinished is None or document is None:
            return
        header = self._unfinished.history.header
        assert isinstance(header, SweepHeader)
        try:
            plan = Plan.of_journal(replays(self._context).prepared(document), header)
            inputs = replays(self._context).inputs(document) if header.inputs is None else header.inputs
            self.runner.start(document, plan, header.target, inputs, self.force.isChecked())
        except WorkbenchError as error:
            self._context.show_error("The sweep cannot be resumed", error)
            return
        self._context.reveal(Selection(document, plan.task, plan.key))

    def _repeat(
        self, document: ProgramDocument, cases: Sequence[SweepCase], inputs: Inputs, target: str | None
    ) -> None:
        try:
            plan = recorded_plan(replays(self._context).prepared(document), cases)
            self.runner.start(document, plan, target or self._targets.name, inputs, force=False)
        except WorkbenchError as error:
            self._context.show_error("The sweep cannot be run again", error)
            return
        self._context.reveal(Selection(document, plan.task, plan.key))

    def _discard(self) -> None:
        advice = "Its outcomes so far are forgotten, and so is the case that it was running."
        offered = self._unfinished
        if offered and self._context.confirm("Discard the unfinished sweep?", advice, "Discard"):
            offered.path.unlink(missing_ok=True)
            self._searched = self
            self._look_for_unfinished()

    def accept(self) -> None:
        if run := self._run:
            self.runner.keep(
                run,
                accept_sweep,
                lambda number: self._context.show_status(f"Added finding #{number} to the notebook"),
            )

    def define(self) -> None:
        from workbench.ui.features.notebook.field_dialog import define_field

        run, bits = self._run, self._definable_bits()
        if run and bits:
            draft = draft_field(run.sweep, bits)
            self.runner.keep(
                run,
                record_sweep,
                lambda cited: define_field(self._context, draft, cites=[cited]),
            )

    def _select_bits(self, bits: Bits) -> None:
        run, place = self.runner.active, self._place
        if run is not None:
            place = Selection(run.document, run.sweep.plan.task, run.sweep.plan.key)
        if place.register is not None:
            field = self._context.table.field(FieldKey(place.generation, *place.register, *bits))
            self._context.show_selection(Selection(place.document, place.task, place.register, field, bits))

    def _select_case(self, row: int) -> None:
        if run := self._run:
            patch = run.sweep.plan.cases[row].patch
            self._select_bits(Bits(patch.lsb, patch.width))


def _with_tip(widget: _Widget, tip: str) -> _Widget:
    widget.setToolTip(tip)
    return widget


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."
