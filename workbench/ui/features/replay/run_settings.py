"""Below a program's inputs: what its outputs are expected to be, and how its buffers are bound."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from workbench.ui.features.replay.session import replays
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.widgets.icons import icon
from workbench.ui.widgets.text import menu_text
from workbench.ui.widgets.wheel import ignore_wheel

_LONGEST_NAME = 16


class RunSettings(QWidget):
    def __init__(self, context: Context, document: ProgramDocument) -> None:
        super().__init__()
        self._replays, self._document = replays(context), document
        self.expect = QPushButton()
        self.expect.setToolTip(context.actions["replay.expect"].toolTip())
        self.forget = QToolButton()
        self.forget.setIcon(icon("close"))
        self.forget.setToolTip("Stop comparing with this file")
        self.forget.setAccessibleName("Expect nothing")
        self.tolerance = QDoubleSpinBox(prefix="within ", decimals=4, singleStep=0.001)
        self.tolerance.setKeyboardTracking(False)
        self.tolerance.setToolTip("The largest relative error that still matches")
        self.tolerance.setAccessibleName("Tolerance")
        ignore_wheel(self.tolerance)
        self.libane = QCheckBox("Bind as libane")
        self.libane.setToolTip("Bind the buffers as stock libane would, whatever the tasks say")
        row, column = QHBoxLayout(), QVBoxLayout(self)
        row.addWidget(self.expect, 1)
        row.addWidget(self.forget)
        column.setContentsMargins(0, 6, 0, 0)
        column.setSpacing(3)
        column.addLayout(row)
        column.addWidget(self.tolerance)
        column.addWidget(self.libane)
        self.expect.clicked.connect(context.actions["replay.expect"].trigger)
        self.forget.clicked.connect(self._forget)
        self.tolerance.valueChanged.connect(self._set_tolerance)
        self.libane.clicked.connect(self._set_binding)

    def refresh(self) -> None:
        state = self._replays.state(self._document)
        expectation = state.expectation
        self.expect.setText(
            menu_text(Path(expectation.name).name[-_LONGEST_NAME:]) if expectation else "Expect…"
        )
        self.forget.setVisible(expectation is not None)
        self.tolerance.setVisible(expectation is not None)
        self.libane.setChecked(state.bind == "libane")
        if expectation:
            with QSignalBlocker(self.tolerance):
                self.tolerance.setValue(expectation.tolerance)

    def _forget(self) -> None:
        self._replays.expect(self._document, None)

    def _set_tolerance(self, tolerance: float) -> None:
        if expectation := self._replays.state(self._document).expectation:
            self._replays.expect(self._document, Path(expectation.name), tolerance)

    def _set_binding(self, libane: bool) -> None:
        self._replays.set_binding(self._document, "libane" if libane else "tasks")
