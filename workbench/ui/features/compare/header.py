"""The top of a comparison: its summary, what to bear in mind, and the buttons that act on it."""

from __future__ import annotations

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QSpinBox, QToolButton, QVBoxLayout, QWidget

from captures.diff.programs.comparison import Comparison
from workbench.ui.shell.context import Context
from workbench.ui.widgets.text import plain_label

_BUTTONS = (
    ("compare.previous", ""),
    ("compare.next", ""),
    ("compare.copy_left", "Copy to Left"),
    ("compare.copy_right", "Copy to Right"),
    ("compare.swap", "Swap"),
    ("compare.report", "Report"),
    ("bisect.changes", "Bisect"),
)


class Header(QWidget):
    tasks_changed = Signal()

    def __init__(self, context: Context, tasks: tuple[int, int] | None) -> None:
        super().__init__()
        self.setProperty("role", "bar")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.summary = plain_label("Comparing…", role="heading", wrap=True, selectable=True)
        font = self.summary.font()
        font.setPointSizeF(font.pointSizeF() * 1.15)
        self.summary.setFont(font)
        self.remarks = plain_label(role="muted", wrap=True, selectable=True)
        self.only_tasks = QCheckBox("Only tasks")
        self.only_tasks.setChecked(tasks is not None)
        self.only_tasks.setToolTip("Compare one task of each side, whichever they are")
        self.numbers = [QSpinBox() for _ in range(2)]

        controls = QHBoxLayout()
        controls.setSpacing(4)
        self.buttons = {name: QToolButton() for name, _ in _BUTTONS}
        for name, text in _BUTTONS:
            self.buttons[name].setDefaultAction(context.actions[name])
            if text:
                context.actions[name].setIconText(text)
                self.buttons[name].setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            controls.addWidget(self.buttons[name])
        controls.addStretch()
        controls.addWidget(self.only_tasks)
        for box, side, task in zip(self.numbers, ("left", "right"), tasks or (0, 0), strict=True):
            box.setKeyboardTracking(False)
            box.setRange(0, task)
            box.setValue(task)
            box.setToolTip(f"The task on the {side}")
            box.setAccessibleName(box.toolTip())
            box.valueChanged.connect(self.tasks_changed)
            controls.addWidget(box)
        self.only_tasks.toggled.connect(self.tasks_changed)

        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 8, 10, 4)
        layout.setSpacing(3)
        layout.addWidget(self.summary)
        layout.addWidget(self.remarks)
        layout.addLayout(controls)
        self.remarks.hide()

    def say(self, summary: str, remarks: str = "") -> None:
        self.summary.setText(summary)
        self.remarks.setText(remarks)
        self.remarks.setVisible(bool(remarks))

    def show_comparison(self, comparison: Comparison) -> None:
        self.say(comparison.summary, " ".join(comparison.remarks))

    def fit_tasks(self, counts: tuple[int, int], *, required: bool) -> tuple[int, int] | None:
        """Fit the controls to programs with so many tasks, and return the chosen two; None for all."""
        offered = max(counts) > 1 and min(counts) > 0
        chosen = min(counts) > 0 and (required or (offered and self.only_tasks.isChecked()))
        self.only_tasks.setVisible(offered)
        self.only_tasks.setEnabled(not required)
        for box, count in zip(self.numbers, counts, strict=True):
            with QSignalBlocker(box):
                box.setMaximum(max(count - 1, 0))
            box.setVisible(chosen and offered)
        return (self.numbers[0].value(), self.numbers[1].value()) if chosen else None

    def swap_tasks(self) -> None:
        states = [(box.maximum(), box.value()) for box in reversed(self.numbers)]
        for box, (maximum, value) in zip(self.numbers, states, strict=True):
            with QSignalBlocker(box):
                box.setMaximum(maximum)
                box.setValue(value)
