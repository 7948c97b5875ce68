"""The Correlate pane: labelled programs beside the bits that follow their labels."""

from __future__ import annotations

import os
from pathlib import Path

from PySide6.QtWidgets import QSplitter, QWidget

from plugins.correlate.accepting import accept, suggested_name
from plugins.correlate.finding import HEADINGS, Finding, Result
from plugins.correlate.labels import in_plain_numbers
from plugins.correlate.samples import Study, load_study
from plugins.correlate.search import correlate
from plugins.correlate.sheet import Origin, Sheet, path_of
from plugins.correlate.table import Table, format_table, locate, read_table
from workbench.plugin_api import OpenProgram, PaneContext, Progress, WorkbenchError, counted, write_file
from workbench.plugin_api.widgets import (
    Banner,
    ContentOrPlaceholder,
    TextTable,
    control_bar,
    plain_label,
    stack,
    tooltip,
)

_CSV = "Tables (*.csv *.tsv *.txt);;All files (*)"
_NO_PROGRAMS = "Open programs that differ in something that you know, and add them here. Or load a CSV table."
_NO_RESULT = "Label each program with what was varied, such as its width or operation. Then press Correlate."


class CorrelatePane(QSplitter):
    def __init__(self, context: PaneContext) -> None:
        super().__init__(childrenCollapsible=False)
        self._context = context
        self._study: Study | None = None
        self._origins: list[Origin] = []  # of the study's rows
        self._findings: list[Finding] = []
        self._edits = 0
        self.sheet = Sheet(context.guarded(self._changed))
        self.results = TextTable(HEADINGS)
        self.results.setAccessibleName("Findings")
        self.results.row_changed.connect(context.guarded(self._follow))
        self.results.activated.connect(context.guarded(lambda: self._reveal(open_file=True)))
        self.banner = Banner()
        self.summary = plain_label(role="muted")
        self.sheet_pages = ContentOrPlaceholder(self.sheet, _NO_PROGRAMS)
        self.result_pages = ContentOrPlaceholder(self.results, _NO_RESULT)
        self.buttons = {
            text: context.button(text, tip, callback)
            for text, tip, callback in (
                ("Add Programs", "Add a row for each program that is open", self._add_open),
                ("Parameter…", "Add a column for something that was varied", self._add_parameter),
                (
                    "Remove",
                    "Remove the selected rows, or the parameter whose column is selected",
                    self._remove,
                ),
                ("Load…", "Load programs and labels from a CSV table", self._load),
                ("Save…", "Save the programs and labels as a CSV table", self._save),
                ("Correlate", "Find the bits that follow each parameter", self._correlate),
                (
                    "Accept as Field…",
                    "Name the selected bits, with these samples as evidence",
                    self._accept_field,
                ),
                ("Accept as Finding", "Keep the selected result in the notebook", lambda: self._accept(None)),
            )
        }
        self.buttons["Correlate"].setProperty("role", "primary")
        buttons = list(self.buttons.values())
        self.addWidget(_side(control_bar(QWidget(), *buttons[:5]), self.sheet_pages))
        self.addWidget(_side(control_bar(self.summary, *buttons[5:]), self.banner, self.result_pages))
        self.setSizes([400, 880])
        self.setStretchFactor(1, 1)
        self.setFocusProxy(buttons[0])
        context.on("programs", self._release_closed)
        self._restore()
        self._changed()

    def _restore(self) -> None:
        match self._context.recall():
            case {"headings": [*headings], "rows": [*rows]}:
                self.sheet.start_over(headings)
                for path, *cells in rows:
                    self.sheet.add_row(Path(path), tuple(cells))
                self.sheet.fit()

    def _file_rows(self) -> list[list[str]]:
        paths = enumerate(map(path_of, self.sheet.origins))
        return [[os.path.abspath(path), *self.sheet.labels(row)] for row, path in paths if path]

    def _changed(self) -> None:
        """A result must not outlive the labels that it came from."""
        self._edits += 1
        self._study, self._findings = None, []
        self.results.set_rows([])
        self.result_pages.show_placeholder(_NO_RESULT)
        self.banner.say("")
        self.summary.clear()
        self.sheet_pages.show_content(bool(self.sheet.origins))
        for name in ("Parameter…", "Remove", "Save…"):
            self.buttons[name].setEnabled(bool(self.sheet.origins))
        self.buttons["Correlate"].setEnabled(bool(self.sheet.origins and self.sheet.headings))
        self._follow()
        self._context.remember({"headings": self.sheet.headings, "rows": self._file_rows()})

    def _release_closed(self) -> None:
        """A row whose program has been closed goes by its file from now on."""
        still_open = self._context.programs
        for origins in (self.sheet.origins, self._origins):
            origins[:] = [origin if origin in still_open else path_of(origin) or origin for origin in origins]

    def _add_open(self) -> None:
        if not self._context.programs:
            raise WorkbenchError("no program is open: open some with File > Open, or load a CSV table")
        origins = self.sheet.origins
        for program in self._context.programs:
            if program.path in origins:
                origins[origins.index(program.path)] = program
            elif program not in origins:
                self.sheet.add_row(program)
        self.sheet.fit()
        self._changed()
        if not self.sheet.headings:
            self._add_parameter()

    def _add_parameter(self) -> None:
        name = self._context.ask_text(
            "Add a Parameter", "What was varied? For example: width, channels, operation."
        )
        if name and name.strip():
            self.sheet.add_parameter(name.strip())
            self._changed()

    def _remove(self) -> None:
        self.sheet.remove_selected()
        self._changed()

    def _load(self) -> None:
        path = self._context.ask_open_path("Load a Table of Programs", _CSV)
        if path is None:
            return

        def read(progress: Progress) -> tuple[Table, list[Path]]:
            table = in_plain_numbers(read_table(path))
            return table, [Path(os.path.abspath(locate(row.file, path.parent))) for row in table.rows]

        def fill(loaded: tuple[Table, list[Path]]) -> None:
            table, files = loaded
            self.sheet.start_over(list(table.headings))
            for file, row in zip(files, table.rows, strict=True):
                self.sheet.add_row(file, row.cells)
            self.sheet.fit()
            self._changed()
            self._correlate()

        self._context.run(f"Reading {path.name}", read, fill, replaces="table")

    def _save(self) -> None:
        if unsaved := next((origin for origin in self.sheet.origins if path_of(origin) is None), None):
            raise WorkbenchError(f"{unsaved.name} has no file for the table to name: save it, and open that")
        if path := self._context.ask_save_path("Save the Table", "samples.csv", _CSV):
            rows = self._file_rows()
            relative = [[os.path.relpath(file, path.absolute().parent), *cells] for file, *cells in rows]
            write_file(path, format_table(self.sheet.headings, relative), inputs=[row[0] for row in rows])
            self._context.show_status(f"Saved {path.name}")

    def _correlate(self) -> None:
        table, fields, origins, edits = (
            self.sheet.table(),
            self._context.table,
            [*self.sheet.origins],
            self._edits,
        )
        sources = [origin if isinstance(origin, Path) else origin.program for origin in origins]

        def work(progress: Progress) -> tuple[Study, Result]:
            return correlate(load_study(table, sources, fields, progress), fields, progress)

        def show(outcome: tuple[Study, Result]) -> None:
            if edits == self._edits:
                self._origins = origins
                self._show(*outcome)

        self._context.run("Correlating", work, show, self.result_pages.show_placeholder, replaces="search")

    def _show(self, study: Study, result: Result) -> None:
        self._study, self._findings = study, result.findings
        self.results.set_rows([finding.cells() for finding in result.findings])
        self.result_pages.show_placeholder(
            "\n\n".join(["No bits are shown to follow a parameter.", *result.notes()])
        )
        self.result_pages.show_content(bool(result.findings))
        warnings, unexplained = result.warnings, len(result.unexplained)
        self.banner.say(
            "\n".join(warnings[:2]) + f" ({len(warnings) - 2} more…)" * (len(warnings) > 2), "warning"
        )
        self.banner.setToolTip(tooltip("\n".join(warnings)))
        self.summary.setText(
            counted(len(result.findings), "finding") + f", {unexplained} unexplained" * bool(unexplained)
        )
        self.summary.setToolTip(tooltip("\n".join(result.notes())))
        self._follow()

    @property
    def _selected(self) -> Finding | None:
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
        samples = [study.samples[row] for row in finding.rows]

        def select(program: OpenProgram, task: int | None) -> None:
            context.select(
                program, finding.tasks[0] if task is None else task, finding.key, (finding.lsb, finding.width)
            )

        for program in sorted(context.programs, key=lambda program: program is not context.current):
            for sample in samples:
                if self._origins[sample.row] in (program, program.path):
                    select(program, sample.task)
                    return
        if open_file and (path := path_of(self._origins[samples[0].row])):
            context.open(path, lambda program: select(program, samples[0].task))

    def _accept_field(self) -> None:
        finding = self._selected
        assert finding is not None
        if name := self._context.ask_text(
            "Accept as a Field", f"Name for {finding.place}:", suggested_name(finding)
        ):
            self._accept(name.strip())

    def _accept(self, name: str | None) -> None:
        study, finding = self._study, self._selected
        assert study is not None and finding is not None

        def accepted(message: str) -> None:
            self._context.show_status(message)
            if name is not None:
                self._correlate()

        self._context.use_notebook(lambda notebook: accept(notebook, study, finding, name), accepted)


def _side(*widgets: QWidget) -> QWidget:
    side = QWidget()
    stack(side, *widgets)
    return side
