"""The status bar's buttons for the bottom panes, which are closed until they are wanted."""

from typing import Any

from PySide6.QtWidgets import QHBoxLayout, QToolButton, QWidget

from workbench.ui.shell.context import Context
from workbench.ui.shell.panes import Pane


class PaneButtons(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 4, 0)
        row.setSpacing(2)
        for pane in context.panes:
            if pane.area == "bottom" and pane.prominent:
                row.addWidget(_PaneButton(context, pane))


class _PaneButton(QToolButton):
    """It brings its pane to the front; if it is there already, it puts the bottom panes away."""

    def __init__(self, context: Context, pane: Pane[Any]) -> None:
        super().__init__()
        self.setCheckable(True)
        self._panes, self._pane = context.panes, pane
        self.setText(pane.windowTitle())
        self.setToolTip(context.actions[f"pane.{pane.objectName()}"].toolTip())
        self.setFixedHeight(self.fontMetrics().height() + 6)
        pane.windowTitleChanged.connect(self.setText)
        pane.visibilityChanged.connect(self.setChecked)
        self.clicked.connect(self._toggle)

    def nextCheckState(self) -> None:
        """Only its pane checks it."""

    def _toggle(self) -> None:
        if not self.isChecked():
            self._pane.present(focus=True)
        elif self._pane in self._panes.at_bottom():
            self._panes.toggle_bottom()
        else:
            self._pane.close()
