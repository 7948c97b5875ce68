"""The coverage view: the bits that the project's captures set and that still have no name."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtWidgets import QPushButton, QWidget

from decoders.fields.bits import Bits
from decoders.fields.field import Field
from workbench.ui.features.notebook.controls import tipped
from workbench.ui.features.notebook.field_dialog import define_field
from workbench.ui.features.notebook.jumping import go_to
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.shell.context import Context
from workbench.ui.shell.selection import Selection
from workbench.ui.shell.tabs import TabKind
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.workflows.coverage import Coverage, CoverageCounter, UnnamedBits

_TAB: TabKind[CoverageView] = TabKind("coverage", "table")


class CoverageView(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._state = context, context.shared(NotebookState)
        self._counter = CoverageCounter(self._state.project)
        self.runs = TableModel[UnnamedBits](("Register", "Address", "Bits", "Captures", "Set in", "Example"))
        self.table = FastTable(self.runs)
        self.table.set_column_widths(
            ("H13 TileDMASrc.DMAConfig2", "0x1c24008", "31:16", "Captures", "1,000 of 10,000")
        )
        self.summary, self.skipped = ElidedLabel(), Banner()
        self.show_button = tipped(QPushButton("Show Example"), "Open a capture that sets these bits (Enter)")
        self.name_button = tipped(QPushButton("Name…"), "Define a field on these bits")
        self._pages = ContentOrPlaceholder(self.table, "Reading the project's captures…")
        stack(self, control_bar(self.summary, self.show_button, self.name_button), self.skipped, self._pages)
        self.setFocusProxy(self.table)
        self.table.row_changed.connect(self._select)
        self.table.activated.connect(self._show_example)
        self.show_button.clicked.connect(self._show_example)
        self.name_button.clicked.connect(self._name)
        self._state.changed.connect(self.count)
        self._show(Coverage(), "Reading the project's captures…")

    def count(self) -> None:
        context, counter = self._context, self._counter
        context.jobs.submit(
            lambda progress: counter.count(context.table, progress),
            label="Counting unnamed bits",
            on_done=self._show,
            on_cancel=lambda: self._show(Coverage(), "Cancelled. Notebook > Unnamed Bits counts again."),
            replaces=self,
            owner=self,
        )

    def _show(self, coverage: Coverage, why_empty: str = "") -> None:
        row = max(self.table.currentIndex().row(), 0)
        self.runs.show_rows(coverage.unnamed, self._cells)
        self.summary.set_text(str(coverage) if coverage.captures else "")
        more = f" (and {len(coverage.skipped) - 1} more)" if len(coverage.skipped) > 1 else ""
        self.skipped.say(f"Left out: {coverage.skipped[0]}{more}" if coverage.skipped else "", "warning")
        for button in (self.show_button, self.name_button):
            button.setEnabled(bool(coverage.unnamed))
        if coverage.unnamed:
            self._pages.show_content()
            self.table.go_to_row(min(row, len(coverage.unnamed) - 1))
        elif coverage.captures:
            self._pages.show_placeholder("Every bit that the project's captures set has a name.")
        else:
            self._pages.show_placeholder(
                why_empty or "Open some captures, or import a folder from the File menu."
            )

    def _cells(self, run: UnnamedBits) -> Cells:
        register, example = run.register, run.example.label(self._context.table, run.example_name)
        times = f"{run.times:,} of {run.words:,}" if run.varies else f"all {run.words:,}"
        name = f"{register.generation} {register.full_name}"
        return Cells([name, str(register.key), str(run.bits), str(run.captures), times, example])

    @property
    def _current(self) -> UnnamedBits:
        return self.runs.rows[self.table.currentIndex().row()]

    def _select(self) -> None:
        run = self._current
        if self._context.tabs.currentWidget() is self:
            place = Selection(register=run.register.key, bits=Bits(run.lsb, run.width))
            # Outside a capture, a selection of bits is taken to be of the default generation.
            self._context.selection.select(
                place if place.generation == run.register.generation else Selection()
            )

    def _show_example(self) -> None:
        run = self._current
        register = {"generation": run.register.generation, **run.register.key._asdict()}
        go_to(
            self._context,
            replace(run.example, kind="field", lsb=run.lsb, width=run.width, **register),
            where_seen=True,
        )

    def _name(self) -> None:
        run = self._current
        define_field(
            self._context, Field(run.register.generation, *run.register.key, "", "", "", run.lsb, run.width)
        )


def show_coverage(context: Context) -> CoverageView:
    view = context.tabs.with_key(_TAB)
    if not isinstance(view, CoverageView):
        view = CoverageView(context)
        context.add_tab(_TAB, view, "Unnamed Bits", key=_TAB, tip="The bits that are set but have no name")
    context.tabs.setCurrentWidget(view)
    view.count()
    return view
