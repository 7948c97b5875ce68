"""The Correlate pane: labelled programs beside the bits that follow their labels."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtWidgets import QSplitter, QWidget

from plugins.correlate.accepting import accept, suggested_name
from plugins.correlate.finding import HEADINGS, Correlation, Correlations
from plugins.correlate.samples import LabelledPrograms, load_study
from plugins.correlate.samples_view import SamplesView
from plugins.correlate.search import correlate
from workbench.plugin_api import OpenProgram, PaneContext, Progress, counted
from workbench.plugin_api.widgets import (
    Banner,
    ContentOrPlaceholder,
    TextTable,
    control_bar,
    plain_label,
    stack,
    tooltip,
)

_INVITATION = "Label each program with what was varied, such as its width or operation. Then press Correlate."
_MOST_SHOWN_WARNINGS = 2


class CorrelatePane(QSplitter):
    def __init__(self, context: PaneContext) -> None:
        super().__init__(childrenCollapsible=False)
        self._context = context
        self._study: LabelledPrograms | None = None
        self._findings: list[Correlation] = []
        self._edits = 0
        self.samples = SamplesView(context, self._clear, self._correlate)
        self.results = TextTable(HEADINGS)
        self.results.setAccessibleName("Findings")
        self.results.row_changed.connect(context.guarded(self._follow))
        self.results.activated.connect(context.guarded(lambda: self._reveal(open_file=True)))
        self.banner, self.summary = Banner(), plain_label(role="muted")
        self.pages = ContentOrPlaceholder(self.results, _INVITATION)
        self.buttons = {
            text: context.button(text, tip, callback)
            for text, tip, callback in (
                ("Correlate", "Find the bits that follow each parameter", self._correlate),
                ("Accept as Field…", "Name the selected bits, citing these samples", self._accept_field),
                ("Accept as Finding", "Keep the selected result in the notebook", lambda: self._accept(None)),
            )
        }
        self.buttons["Correlate"].setProperty("role", "primary")
        right = QWidget()
        stack(right, control_bar(self.summary, *self.buttons.values()), self.banner, self.pages)
        self.addWidget(self.samples)
        self.addWidget(right)
        self.setSizes([400, 880])
        self.setStretchFactor(1, 1)
        self.setFocusProxy(self.samples)
        self._clear()

    def load_table(self, path: Path) -> None:
        """The window calls this with a table of variants."""
        self.samples.load(path)

    def _clear(self) -> None:
        """A result must not outlive the labels that it came from."""
        self._edits += 1
        self._study, self._findings = None, []
        self.results.set_rows([])
        self.pages.show_placeholder(_INVITATION)
        self.banner.say("")
        self.summary.clear()
        self.buttons["Correlate"].setEnabled(bool(self.samples.sheet.entries and self.samples.sheet.headings))
        self._follow()

    def _correlate(self) -> None:
        self._clear()
        sheet, fields, edits = self.samples.sheet, self._context.table, self._edits
        table, rows = sheet.table(), zip(self.samples.open_programs(), sheet.entries, strict=True)
        sources = [source for opened, entry in rows if (source := opened.program if opened else entry.path)]

        def work(progress: Progress) -> tuple[LabelledPrograms, Correlations]:
            return correlate(load_study(table, sources, fields, progress), fields, progress)

        def show(outcome: tuple[LabelledPrograms, Correlations]) -> None:
            if edits == self._edits:
                self._show(*outcome)

        self.pages.show_placeholder("Correlating…")
        self._context.run("Correlating", work, show, self.pages.show_placeholder, replaces="search")

    def _show(self, study: LabelledPrograms, result: Correlations) -> None:
        self._study, self._findings = study, result.findings
        self.results.set_rows([finding.cells() for finding in result.findings])
        self.pages.show_placeholder(
            "\n\n".join(["No bits are shown to follow a parameter.", *result.notes()])
        )
        self.pages.show_content(bool(result.findings))
        shown, more = result.warnings[:_MOST_SHOWN_WARNINGS], len(result.warnings[_MOST_SHOWN_WARNINGS:])
        self.banner.say("\n".join(shown) + (f" ({more} more…)" if more else ""), "warning")
        self.banner.setToolTip(tooltip("\n".join(result.warnings)))
        unexplained = f", {len(result.unexplained)} unexplained" if result.unexplained else ""
        self.summary.setText(counted(len(result.findings), "finding") + unexplained)
        self.summary.setToolTip(tooltip("\n".join(result.notes())))

    @property
    def _selected(self) -> Correlation | None:
        row = self.results.currentIndex().row()
        return self._findings[row] if 0 <= row < len(self._findings) else None

    def _follow(self) -> None:
        finding = self._selected
        self.buttons["Accept as Field…"].setEnabled(finding is not None and finding.free)
        self.buttons["Accept as Finding"].setEnabled(finding is not None)
        self._reveal(open_file=False)

    def _reveal(self, open_file: bool) -> None:
        """Select the finding's bits in one of its programs: the current one, else any that is open."""
        finding, study, context = self._selected, self._study, self._context
        if finding is None or study is None:
            return

        def select(program: OpenProgram, task: int | None) -> None:
            bits = finding.lsb, finding.width
            context.select(program, finding.tasks[0] if task is None else task, finding.key, bits)

        samples, programs = [study.samples[row] for row in finding.rows], self.samples.open_programs()
        tasks = {
            program: s.task for s in samples if (program := programs[s.row]) and program in context.programs
        }
        if tasks:
            chosen = context.current if context.current and context.current in tasks else next(iter(tasks))
            select(chosen, tasks[chosen])
        elif open_file and (path := self.samples.sheet.entries[samples[0].row].path):
            context.open(path, lambda program: select(program, samples[0].task))

    def _accept_field(self) -> None:
        finding = self._selected
        assert finding is not None
        prompt = f"Name for {finding.place}:"
        if name := self._context.ask_text("Accept as a Field", prompt, suggested_name(finding)):
            self._accept(name.strip())

    def _accept(self, name: str | None) -> None:
        study, finding, edits = self._study, self._selected, self._edits
        assert study is not None and finding is not None

        def accepted(message: str) -> None:
            self._context.show_status(message)
            if name is not None and edits == self._edits:
                self._correlate()

        self._context.use_notebook(lambda notebook: accept(notebook, study, finding, name), accepted)
