"""The tab of a family of variants: each one's outcome and MIL, and the ways on from there."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QWidget

from decoders.program import Program
from workbench.coreml.compiler import STAND_IN
from workbench.coreml.counterpart import OUR_FILE, build_counterpart
from workbench.ui.features.compare.install import compare, open_matrix_of_files
from workbench.ui.features.coreml.source_view import MilText
from workbench.ui.features.plugins.frame import PluginFrame
from workbench.ui.shell.abilities import LoadsTables
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document
from workbench.ui.shell.tabs import TabKind
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import split, stack
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.text import plain_label
from workbench.ui.widgets.theme import Tone
from workbench.workflows.varying import Family, VariantRow, VariantStatus

FAMILY_TAB: TabKind[FamilyView] = TabKind("variants", "table")
_CORRELATE_PANE = "plugin.correlate"
_OUTCOMES = {
    VariantStatus.SOURCE: ("not compiled yet", Tone.MUTED),
    VariantStatus.COMPILED: ("compiled", Tone.OK),
    VariantStatus.KEPT: ("compiled before", Tone.OK),
    VariantStatus.REFUSED: ("refused", Tone.ERROR),
}


def show_family(context: Context, family: Family) -> None:
    """It takes the place of an earlier run's tab for the folder."""
    if earlier := context.tabs.with_key(key := ("variants", family.folder)):
        context.tabs.request_close(earlier)
    title = f"Variants of {family.rows[0].variant.layer.operation}"
    context.add_tab(FAMILY_TAB, FamilyView(context, family), title, key=key, tip=str(family.folder))


class FamilyView(QWidget):
    """Correlate and the matrix take the variants of one chip: that of the row with the cursor."""

    def __init__(self, context: Context, family: Family) -> None:
        super().__init__()
        self._context, self._family = context, family
        self.summary = plain_label(family.summary, role="heading", wrap=True)
        self.banner, self.reason, self.mil = Banner(), Banner(), MilText()
        self.rows = TableModel[VariantRow]((*family.rows[0].variant.labels, "Chip", "Outcome"), self)
        self.rows.show_rows(family.rows, _describe)
        self.table = FastTable(self.rows)
        self.table.setAccessibleName("Variants")
        self.open_button = _button("Open", "Open this variant's program", self._open)
        self.correlate_button = _button(
            "Correlate", "Find the bits that follow each parameter", self._correlate
        )
        self.correlate_button.setProperty("role", "primary")
        tip = "List the fields that vary across this chip's variants, or across those selected"
        self.matrix_button = _button("Matrix", tip, self._matrix)
        tip = "Compare Apple's program with the one that File > New Program builds for the same layer (H13)"
        self.compare_button = _button("Compare with Ours", tip, self._compare)
        buttons = (self.open_button, self.compare_button, self.matrix_button, self.correlate_button)
        below = QWidget()
        stack(below, self.reason, self.mil)
        halves = split(Qt.Orientation.Vertical, self.table, below)
        halves.setSizes([300, 200])
        stack(self, control_bar(self.summary, *buttons), self.banner, halves)
        self.banner.say(f"These programs are from {STAND_IN}." if family.stand_in else "", "warning")
        self.setFocusProxy(self.table)
        self.table.row_changed.connect(self._follow)
        self.table.activated.connect(self.open_button.click)
        self.table.selectRow(0)

    @property
    def _row(self) -> VariantRow:
        return self._family.rows[max(self.table.currentIndex().row(), 0)]

    def _of_this_chip(self) -> list[VariantRow]:
        chip = self._row.variant.chip
        return [row for row in self._family.rows if row.has_program and row.variant.chip == chip]

    def _follow(self) -> None:
        row, several = self._row, len(self._of_this_chip()) > 1
        self.reason.say(row.reason[:1].upper() + row.reason[1:], "error")
        self.mil.setPlainText(row.variant.source.mil if row.variant.source else "")
        self.open_button.setEnabled(row.has_program)
        self.compare_button.setEnabled(row.has_program and row.variant.has_counterpart)
        self.matrix_button.setEnabled(several)
        self.correlate_button.setEnabled(several)

    def _open(self) -> None:
        self._context.open_path(self._row.path)

    def _compare(self) -> None:
        context, row = self._context, self._row

        def open_both(ours: Program) -> None:
            def open_ours(apples: Document) -> None:
                name = f"{OUR_FILE} ({row.variant.folder})"
                context.open_bytes(
                    bytes(ours.data), name, show=False, on_open=partial(compare, context, apples)
                )

            context.open_path(row.path, show=False, on_open=open_ours)

        work = partial(build_counterpart, row.variant.layer)
        context.jobs.submit(work, label="Building the same layer", on_done=open_both, owner=self)

    def _matrix(self) -> None:
        selected = [self._family.rows[at] for span in self.table.selected_ranges() for at in span]
        chosen = [row for row in selected if row.has_program]
        open_matrix_of_files(
            self._context, [row.path for row in (chosen if len(chosen) > 1 else self._of_this_chip())]
        )

    def _correlate(self) -> None:
        panes = self._context.panes
        frame = panes[_CORRELATE_PANE].present() if _CORRELATE_PANE in panes else None
        if isinstance(frame, PluginFrame) and isinstance(frame.widget, LoadsTables):
            frame.widget.load_table(self._family.table_of(self._row.variant.chip))
        else:
            self._context.show_error("Correlate", "The Correlate plugin is not running.")


def _describe(row: VariantRow) -> Cells:
    outcome, tone = _OUTCOMES[row.status]
    texts = (*row.variant.labels.values(), row.variant.chip.name.upper(), outcome)
    return Cells(texts, {len(texts) - 1: tone}, tip=row.reason or str(row.path))


def _button(text: str, tip: str, on_click: Callable[[], object]) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(tip)
    button.clicked.connect(lambda: on_click())
    return button
