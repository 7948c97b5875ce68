"""The list of pre-flight findings. Picking one goes to its field."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt

from workbench.ui.features.problems.live import LiveCheck
from workbench.ui.shell.context import Context
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.icons import icon
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.text import tooltip

if TYPE_CHECKING:
    from workbench.replay.preflight import Finding

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_COLUMNS = ("Severity", "Task", "Field", "Problem")
_EFFECTS = {
    "error": "It blocks replay on a device.",
    "hang": "It blocks replay on a device, unless you confirm.",
    "warning": "It does not block replay.",
}


class _FindingModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.findings: list[Finding] = []

    def set_findings(self, findings: list[Finding]) -> None:
        self.beginResetModel()
        self.findings = findings
        self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.findings)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(_COLUMNS)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        is_title = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return _COLUMNS[section] if is_title else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        finding = self.findings[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            cell = (finding.severity, finding.task, finding.field, finding.message)[index.column()]
            return "" if cell is None else str(cell)
        if role == Qt.ItemDataRole.DecorationRole and index.column() == 0:
            return icon("warning" if finding.severity == "warning" else "error")
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(f"{finding}\n{_EFFECTS[finding.severity]}")
        return None


class ProblemsPane(ContentOrPlaceholder):
    def __init__(self, context: Context) -> None:
        self.model = _FindingModel()
        self.table = FastTable(self.model)
        super().__init__(self.table, "")
        self._context, self._live = context, context.shared(LiveCheck)
        self.table.set_column_widths(["MMM warning", "65535", "KernelDMASrc.CoeffDMAConfig[15].En"])
        self.table.clicked.connect(self._go_to)
        self.table.activated.connect(self._go_to)
        self._live.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        document = self._live.document
        self.model.set_findings(self._live.findings)
        if document is None:
            self.show_placeholder("Open or select a program to check it for what would hang or fault an M1.")
        elif not self._live.findings:
            self.show_placeholder(
                f"No problems in {document.name}. Only recorded hangs are known, so an edit may still hang."
            )
        else:
            self.show_content()

    def _go_to(self, index: QModelIndex) -> None:
        finding, document = self.model.findings[index.row()], self._live.document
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
