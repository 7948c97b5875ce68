"""The left of the Correlate pane: choosing programs, labelling them, and keeping the table."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from plugins.correlate.labels import in_plain_numbers
from plugins.correlate.sheet import Sheet, SheetProgram
from plugins.correlate.table import Table, format_table, locate, read_table
from workbench.plugin_api import OpenProgram, PaneContext, Progress, WorkbenchError, write_file
from workbench.plugin_api.widgets import ContentOrPlaceholder, control_bar, stack

_CSV = "Tables (*.csv *.tsv *.txt);;All files (*)"
_INVITATION = "Open programs that differ in something that you know, and add them here. Or load a CSV table."


class SamplesView(QWidget):
    def __init__(
        self, context: PaneContext, on_change: Callable[[], None], on_load: Callable[[], None]
    ) -> None:
        super().__init__()
        self._context, self._on_change, self._on_load = context, on_change, on_load
        self._unsaved = False
        self.sheet = Sheet(context.guarded(self._changed))
        self.pages = ContentOrPlaceholder(self.sheet, _INVITATION)
        self.buttons = {
            text: context.button(text, tip, callback)
            for text, tip, callback in (
                ("Add Programs", "Add a row for each program that is open", self._add_open),
                ("Parameter…", "Add a column for something that was varied", self._add_parameter),
                ("Remove", "Remove the selected rows, or a selected column", self._remove),
                ("Load…", "Load programs and labels from a CSV table", self.load),
                ("Save…", "Save the programs and labels as a CSV table", self._save),
            )
        }
        stack(self, control_bar(QWidget(), *self.buttons.values()), self.pages)
        self.setFocusProxy(self.buttons["Add Programs"])
        match context.recall():
            case {"version": 1, "headings": headings, "rows": rows, "unsaved": unsaved}:
                self.sheet.fill(
                    headings, [(SheetProgram(name, Path(path)), cells) for name, path, cells in rows]
                )
                self._unsaved = unsaved
        self._refresh()

    def open_programs(self) -> list[OpenProgram | None]:
        """For each row, the open program that it stands for, whose edits then count."""
        by_file = {(program.path, str(program.submit)): program for program in self._context.programs}
        return [
            entry.program or by_file.get((entry.path, self.sheet.label(row, "submit") or "0"))
            for row, entry in enumerate(self.sheet.entries)
        ]

    def _changed(self, unsaved: bool = True) -> None:
        self._unsaved = unsaved
        self._refresh()
        self._on_change()

    def _refresh(self) -> None:
        sheet = self.sheet
        self.pages.show_content(bool(sheet.entries))
        for name in ("Parameter…", "Remove", "Save…"):
            self.buttons[name].setEnabled(bool(sheet.entries))
        rows = [[e.name, str(e.path), sheet.labels(row)] for row, e in enumerate(sheet.entries) if e.path]
        self._context.remember(
            {"version": 1, "headings": sheet.headings, "rows": rows, "unsaved": self._unsaved}
        )

    def _add_open(self) -> None:
        if not self._context.programs:
            raise WorkbenchError("no program is open: open some with File > Open, or load a CSV table")
        sheet, listed = self.sheet, self.open_programs()
        had_parameters = bool(sheet.headings)
        for program in self._context.programs:
            if program not in listed:
                entry = SheetProgram(program.name, program.path, None if program.path else program)
                sheet.add_row(entry, {"submit": str(program.submit)} if program.submit else {})
        self._changed()
        if not had_parameters:
            self._add_parameter()

    def _add_parameter(self) -> None:
        name = self._context.ask_text("Add a Parameter", "What was varied? For example: width, or operation.")
        if name and name.strip():
            self.sheet.add_parameter(name.strip())
            self._changed()

    def _remove(self) -> None:
        self.sheet.remove_selected()
        self._changed()

    def load(self, path: Path | None = None) -> None:
        """With no path, it asks for one."""
        at_risk = self._unsaved and self.sheet.entries
        if at_risk and not self._context.confirm(
            "Replace the table?", "Its labels are not saved.", "Replace"
        ):
            return
        path = path or self._context.ask_open_path("Load a Table of Programs", _CSV)
        if path is None:
            return

        def read(progress: Progress) -> tuple[Table, list[SheetProgram]]:
            table = in_plain_numbers(read_table(path))
            files = (row.file for row in table.rows)
            return table, [
                SheetProgram(file, Path(os.path.abspath(locate(file, path.parent)))) for file in files
            ]

        def fill(loaded: tuple[Table, list[SheetProgram]]) -> None:
            table, entries = loaded
            self.sheet.fill(
                table.headings, list(zip(entries, (row.cells for row in table.rows), strict=True))
            )
            self._changed(unsaved=False)
            self._on_load()

        self._context.run(f"Reading {path.name}", read, fill, replaces="table")

    def _save(self) -> None:
        sheet = self.sheet
        if pasted := next((entry for entry in sheet.entries if entry.path is None), None):
            raise WorkbenchError(f"{pasted.name} has no file for the table to name: save it, and open that")
        if path := self._context.ask_save_path("Save the Table", "samples.csv", _CSV):
            files, folder = [entry.path for entry in sheet.entries if entry.path], path.absolute().parent
            rows = [[os.path.relpath(file, folder), *sheet.labels(row)] for row, file in enumerate(files)]
            write_file(path, format_table(sheet.headings, rows), inputs=files)
            self._unsaved = False
            self._refresh()
            self._context.show_status(f"Saved {path.name}")
