"""The status bar: what is selected, what is running, and the buttons of the bottom panes."""

import time

from PySide6.QtWidgets import QProgressBar, QStatusBar, QToolButton

from workbench.ui.shell.context import Context
from workbench.ui.shell.pane_buttons import PaneButtons
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.command_buttons import CommandButtons
from workbench.ui.widgets.elided_label import ElidedLabel

_QUIET_S = 0.25  # work that ends sooner is never shown, so the bar does not flicker
_STEPS = 1000


class StatusBar(QStatusBar):
    def __init__(self, context: Context) -> None:
        super().__init__(sizeGripEnabled=False)
        self._jobs = context.jobs
        self.place = ElidedLabel(role="muted")
        self.place.setIndent(6)
        self.job_label = ElidedLabel(role="muted")
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedSize(140, 6)
        self.cancel = QToolButton()
        self.cancel.setText("Cancel")
        self.cancel.setToolTip("Stop the work that is running")
        self.cancel.setFixedHeight(self.fontMetrics().height() + 6)
        self.cancel.clicked.connect(self._jobs.cancel_all)
        self.place.setMinimumHeight(self.cancel.height())
        self.addWidget(self.place, 1)
        for widget in (self.job_label, self.progress, self.cancel):
            self.addPermanentWidget(widget)
            widget.hide()
        self.commands = CommandButtons()
        self.commands.setProperty("role", "links")
        self.insertPermanentWidget(1, self.commands)
        self.addPermanentWidget(PaneButtons(context))
        self.messageChanged.connect(self.commands.offer)
        self._message_s = 0.0
        self.messageChanged.connect(self._note_message)
        context.selection.changed.connect(self._show_place)
        self._jobs.changed.connect(self._show_jobs)

    def _show_place(self, selection: Selection) -> None:
        self.place.set_text(str(selection))
        if time.monotonic() - self._message_s > _QUIET_S:  # else the message came with this very move
            self.clearMessage()

    def _note_message(self) -> None:
        self._message_s = time.monotonic()

    def _show_jobs(self) -> None:
        now = time.monotonic()
        slow = [job for job in self._jobs.running if now - job.started_s > _QUIET_S and not job.superseded]
        self.job_label.setVisible(bool(slow))
        self.progress.setVisible(bool(slow))
        self.cancel.setVisible(any(job.cancellable and not job.cancelled for job in slow))
        if slow:
            job = slow[-1]
            others = f" (and {len(slow) - 1} more)" if len(slow) > 1 else ""
            self.job_label.set_text(f"{job.label}{': stopping' if job.cancelled else '…'}{others}")
            self.progress.setMaximum(_STEPS if job.total else 0)
            self.progress.setValue(min(_STEPS * job.done // job.total, _STEPS) if job.total else 0)
