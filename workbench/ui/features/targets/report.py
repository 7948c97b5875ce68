"""The result of testing a target: each check, and the fix for the one that failed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QLabel,
    QProgressBar,
    QVBoxLayout,
    QWidget,
)

from workbench.ui.features.targets.current import current_targets
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.icons import icon
from workbench.ui.widgets.text import plain_label
from workbench.workflows.targets import examine

if TYPE_CHECKING:
    from workbench.machines.checks import Check
    from workbench.ui.shell.context import Context

_WIDTH = 600


class TargetReport(QDialog):
    """Tests the picked target as it opens. Closing it cancels the test."""

    def __init__(self, context: Context) -> None:
        super().__init__(context.window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Test Target")
        self._context, self._name = context, current_targets(context).name
        self.checks: list[Check] = []
        self.heading = plain_label(role="heading", wrap=True)
        self._busy = QProgressBar(maximum=0, textVisible=False)
        self._rows = QWidget()
        self.fix = Banner()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.again = buttons.addButton("Test Again", QDialogButtonBox.ButtonRole.ActionRole)
        self.again.setToolTip("Run the checks again")
        self.again.clicked.connect(self._start)
        buttons.rejected.connect(self.reject)
        self._layout = layout = QVBoxLayout(self)
        for widget in (self.heading, self._busy, self._rows, self.fix):
            layout.addWidget(widget)
        layout.addStretch()
        layout.addWidget(buttons)
        self._start()

    def _start(self) -> None:
        targets, name = current_targets(self._context), self._name
        self._present(f"Testing {self._name}…", [], running=True)
        self._context.jobs.submit(
            lambda progress: examine(targets.target(name), progress),
            label=f"Testing {self._name}",
            on_done=self._finish,
            on_error=self._fail,
            on_cancel=lambda: self._present("The test was cancelled.", []),
            owner=self,
        )

    def _finish(self, checks: list[Check]) -> None:
        self._present(f"{self._name} {'is ready' if checks[-1].ok else 'cannot be used yet'}.", checks)

    def _fail(self, error: Exception) -> None:
        self._present("The test did not finish.", [])
        self._context.show_error(f"Testing {self._name} failed", error)

    def _present(self, heading: str, checks: list[Check], *, running: bool = False) -> None:
        self.checks = checks
        self.heading.setText(heading)
        self._busy.setVisible(running)
        self.again.setEnabled(not running)
        rows = _rows(checks)
        self._layout.replaceWidget(self._rows, rows)
        self._rows.hide()
        self._rows.deleteLater()
        self._rows = rows
        rows.show()
        self.fix.say(checks[-1].fix if checks else "", "warning")
        self._layout.activate()
        self.resize(_WIDTH, self._layout.totalHeightForWidth(_WIDTH))


def _rows(checks: list[Check]) -> QWidget:
    rows = QWidget()
    grid = QGridLayout(rows)
    grid.setContentsMargins(0, 4, 0, 4)
    grid.setHorizontalSpacing(10)
    grid.setColumnStretch(2, 1)
    for row, check in enumerate(checks):
        mark = QLabel()
        mark.setPixmap(icon("ok" if check.ok else "error").pixmap(16, 16))
        mark.setAccessibleName("passed" if check.ok else "failed")
        grid.addWidget(mark, row, 0, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(plain_label(check.name[0].upper() + check.name[1:]), row, 1, Qt.AlignmentFlag.AlignTop)
        detail = plain_label(check.detail, role="muted" if check.ok else "error", wrap=True, selectable=True)
        grid.addWidget(detail, row, 2)
    return rows
