"""MIL text, and the view of what the current program was compiled from."""

from __future__ import annotations

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from workbench.ui.shell.context import Context
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.text import fixed_font, plain_label, tooltip
from workbench.workflows.provenance import Provenance, provenance_of

_NO_MIL = "The model is a neural network, which has no MIL."


class MilText(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__(readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.setFont(fixed_font())
        self.setFrameShape(QPlainTextEdit.Shape.NoFrame)
        self.setAccessibleName("MIL text")


class SourceView(QWidget):
    """Follows the current program, and is hidden unless the project knows what that was compiled from."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._capture_id: str | None = None
        self.summary, self.text = plain_label(role="muted", wrap=True, selectable=True), MilText()
        self.text.setPlaceholderText(_NO_MIL)
        stack(self, control_bar(self.summary), self.text)
        self.setFocusProxy(self.text)
        context.selection.changed.connect(self._follow)
        context.documents.stored.connect(self._follow)
        self.hide()
        self._follow()

    def _follow(self) -> None:
        document = self._context.program_document
        capture_id = document.capture_id if document else None
        if capture_id == self._capture_id:
            return
        self._capture_id, project = capture_id, self._context.project
        self._show(None)
        self._context.jobs.submit(
            lambda _: provenance_of(project, capture_id) if project and capture_id else None,
            label="Reading the program's source",
            on_done=self._show,
            replaces=self,
            owner=self,
        )

    def _show(self, provenance: Provenance | None) -> None:
        facts = provenance.facts if provenance else {}
        self.summary.setText(provenance.summary if provenance else "")
        self.summary.setToolTip(tooltip("\n".join(f"{name}: {value}" for name, value in facts.items())))
        self.text.setPlainText(provenance.mil if provenance else "")
        self.setVisible(provenance is not None)
