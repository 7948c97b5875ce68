"""What both kinds of comparison have: a summary, the choice of what to ignore, and work in the background."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QWidget

from captures.diff.traces.changes import NOISE_NAMES, Noise
from decoders.errors import WorkbenchError
from workbench.ui.features.trace_compare.ignoring import Ignoring
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.placeholder import ContentOrPlaceholder, Placeholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import TableModel
from workbench.ui.widgets.text import plain_label
from workbench.workflows.comparing import compare_accesses

_QUIET_MS = 1000  # a log that is being written is compared again once it has paused for so long


class ComparisonFrame(QWidget):
    """A subclass lays out `summary`, `banner` and `body`, and calls `recompare`. `values` are columns."""

    def __init__(
        self, context: Context, left: Document, right: Document, titles: Sequence[str], values: Sequence[int]
    ) -> None:
        super().__init__()
        self.context, self.documents = context, (left, right)
        self.comparison: Any = None
        self.summary = ElidedLabel(role="heading")
        self.banner = Banner()
        self.boxes: dict[Noise, QCheckBox] = {}
        self.model = TableModel[int](titles, self, fixed_width=values)
        self.table = FastTable(self.model)
        context.actions.offer_context_menu(self.table)
        self.setFocusProxy(self.table)
        self._ignoring = context.shared(Ignoring)
        self._ignoring.changed.connect(self.recompare)
        self._once_quiet = QTimer(self, singleShot=True, interval=_QUIET_MS)
        self._once_quiet.timeout.connect(self.recompare)
        for document in {left, right}:
            document.changed.connect(self.recompare)
            document.grew.connect(self._once_quiet.start)

    def wrap_body(self, content: QWidget) -> QWidget:
        self.body = ContentOrPlaceholder(content, Placeholder("Comparing…", "Compare Again", self.recompare))
        self.body.placeholder.button.hide()
        return self.body

    def ignore_controls(self, noises: Sequence[Noise]) -> list[QWidget]:
        for noise in noises:
            action = self._ignoring.actions[noise]
            box = self.boxes[noise] = QCheckBox(NOISE_NAMES[noise])
            box.setChecked(action.isChecked())
            box.setToolTip(action.toolTip())
            box.clicked.connect(action.trigger)
            action.toggled.connect(box.setChecked)
        return [plain_label("Ignore", role="muted"), *self.boxes.values()]

    def moments(self) -> tuple[int | None, int | None] | None:
        return None

    def show_result(self, diff: Any) -> None:
        raise NotImplementedError

    def recompare(self) -> None:
        if any(document.loading for document in self.documents):
            self.show_message("The comparison starts when both logs have loaded.")
            return
        left, right = (document.capture for document in self.documents)
        ignore, moments = [Noise(name) for name in self._ignoring.names], self.moments()
        self.context.jobs.submit(
            lambda progress: compare_accesses(left, right, ignore, moments, progress=progress),
            label=f"Comparing {self.documents[0].name} with {self.documents[1].name}",
            on_done=self._finish,
            on_error=self._fail,
            on_cancel=self._cancelled,
            replaces=self,
            owner=self,
        )

    def export_report(self) -> None:
        from workbench.notebook.sharing.reports import trace_report
        from workbench.ui.shell.reports import export_report

        export_report(self.context, self.comparison, trace_report)

    def show_message(self, text: str, *, again: bool = False) -> None:
        self.body.placeholder.button.setVisible(again)
        self.body.show_placeholder(text)

    def _finish(self, diff: Any) -> None:
        self.comparison = diff
        self.summary.set_text(diff.summary)
        self.banner.say("\n".join(f"{note}." for note in diff.notes[:3]), "warning")
        self.body.show_content()
        self.show_result(diff)
        self.context.actions.refresh()

    def _cancelled(self) -> None:
        self.comparison = None
        self.summary.set_text("")
        self.show_message("The comparison was cancelled.", again=True)

    def _fail(self, error: Exception) -> None:
        self.comparison = None
        self.summary.set_text("")
        self.show_message(str(error), again=True)
        if not isinstance(error, WorkbenchError):
            self.context.show_error("Cannot compare", error)
