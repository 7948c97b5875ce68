"""A dialog that stays open until its work has gone well, and shows in place why it has not."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QProgressBar,
    QVBoxLayout,
    QWidget,
)

from decoders.errors import WorkbenchError
from decoders.progress import Progress
from workbench.ui.shell.context import Context
from workbench.ui.shell.jobs import BackgroundJob
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.text import plain_label

_Result = TypeVar("_Result")
_WIDTH = 620
_LONGEST_FAULT = 900


class JobForm(QDialog):
    """A subclass adds its `rows`, and starts its work in `accept` through `run`."""

    def __init__(self, context: Context, title: str, about: str, verb: str) -> None:
        super().__init__(context.window)
        self.context = context
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._job: BackgroundJob | None = None
        self.fields = QWidget()
        self.rows = QFormLayout(self.fields)
        self.rows.setContentsMargins(0, 4, 0, 0)
        self.rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.banner, self._bar = Banner(), QProgressBar(maximum=0, textVisible=False)
        self._bar.hide()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start_button = buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
        self.start_button.setProperty("role", "primary")
        self.start_button.setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._layout = QVBoxLayout(self)
        for widget in (plain_label(about, role="muted", wrap=True), self.fields, self.banner, self._bar):
            self._layout.addWidget(widget)
        self._layout.addStretch()
        self._layout.addWidget(buttons)
        context.jobs.changed.connect(self._show_progress)

    def run(self, label: str, work: Callable[[Progress], _Result], then: Callable[[_Result], object]) -> None:
        """If the work goes well the dialog closes, and `then` follows. Cancel stops it."""

        def finish(result: _Result) -> None:
            self.done(QDialog.DialogCode.Accepted)
            then(result)

        self._job = self.context.jobs.submit(
            work, label=label, on_done=finish, on_error=self._fail, on_cancel=self.reject, owner=self
        )
        self.banner.say(f"{label}…")
        self._show_running(True)

    def reject(self) -> None:
        if self._job:
            self._job.cancel()
        super().reject()

    def complain(self, error: WorkbenchError) -> None:
        text = str(error)
        if len(text) > _LONGEST_FAULT:
            text = f"{text[: _LONGEST_FAULT * 2 // 3]}\n…\n{text[-_LONGEST_FAULT // 3 :]}"
        self.banner.say(text[:1].upper() + text[1:], "error")
        self.fit()

    def fit(self) -> None:
        """Be as tall as the wrapped text needs, which Qt does not see to for a window."""
        for layout in (self.banner.row, self.rows, self._layout):
            layout.invalidate()
            layout.activate()
        width = max(self.width(), _WIDTH) if self.isVisible() else _WIDTH
        self.setMinimumSize(_WIDTH, self._layout.totalHeightForWidth(width))
        self.resize(width, self.minimumHeight())

    def _fail(self, error: Exception) -> None:
        self._job = None
        self._show_running(False)
        if isinstance(error, WorkbenchError):
            self.complain(error)
        else:
            self.banner.say("")
            self.context.show_error(f"{self.windowTitle()} failed", error)

    def _show_running(self, running: bool) -> None:
        self.fields.setEnabled(not running)
        self.start_button.setEnabled(not running)
        self._bar.setVisible(running)
        self.fit()

    def _show_progress(self) -> None:
        if self._job:
            self._bar.setMaximum(1000 if self._job.total else 0)
            self._bar.setValue(1000 * self._job.done // max(self._job.total, 1))
