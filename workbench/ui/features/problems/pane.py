"""The list of pre-flight findings. Picking one goes to its field."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QWidget

from workbench.ui.features.problems.live import LiveCheck
from workbench.ui.shell.context import Context
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.banner import Banner, Level
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel

if TYPE_CHECKING:
    from workbench.replay.preflight import Finding

_COLUMNS = ("Severity", "Task", "Field", "Problem")
_EFFECTS = {
    "error": "It blocks replay on a device.",
    "hang": "It blocks replay on a device, unless you confirm.",
    "warning": "It does not block replay.",
}


def _cells(finding: Finding) -> Cells:
    parts = finding.severity, finding.task, finding.field, finding.message
    return Cells(
        ["" if part is None else str(part) for part in parts],
        icons={0: "warning" if finding.severity == "warning" else "error"},
        tip=f"{finding}\n{_EFFECTS[finding.severity]}",
    )


class ProblemsPane(ContentOrPlaceholder):
    def __init__(self, context: Context) -> None:
        self.model: TableModel[Finding] = TableModel(_COLUMNS)
        self.table = FastTable(self.model)
        super().__init__(QWidget(), "")
        self.in_full = Banner()
        stack(self.content, self.table).addWidget(self.in_full)
        self.content.setFocusProxy(self.table)
        self._context, self._live = context, context.shared(LiveCheck)
        self.table.keep_sharing_width()
        self.table.row_changed.connect(self._show_in_full)
        self.table.clicked.connect(self._go_to)
        self.table.activated.connect(self._go_to)
        self._live.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        document = self._live.document
        self.model.show_rows(self._live.findings, _cells)
        if self._live.findings:
            self._show_in_full(0)
        if document is None:
            self.show_placeholder("Open or select a program to check it for what would hang or fault an M1.")
        elif not self._live.findings:
            self.show_placeholder(
                f"No problems in {document.name}. Only recorded hangs are known, so an edit may still hang."
            )
        else:
            self.show_content()

    def _show_in_full(self, row: int) -> None:
        finding = self.model.rows[row]
        level: Level = "warning" if finding.severity == "warning" else "error"
        self.in_full.say(f"{str(finding).rstrip('.')}. {_EFFECTS[finding.severity]}", level)

    def _go_to(self, index: QModelIndex) -> None:
        finding, document = self.model.rows[index.row()], self._live.document
        if document is None or finding.task is None or finding.task >= len(document.program.chain):
            return
        table, name = document.program.table, finding.field or ""
        fields = [
            field
            for field in table.matching_fields(name)
            if name in (field.full_name, (field.original or field).full_name)
        ]
        register = None if fields or not name else table.find_register(name).key
        self._context.reveal(Selection(document, finding.task, register, fields[0] if fields else None))
