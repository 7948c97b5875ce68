"""The toolbar's list of targets."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from workbench.ui.features.targets.current import CurrentTargets
from workbench.ui.widgets.icons import icon
from workbench.ui.widgets.text import tooltip
from workbench.ui.widgets.wheel import ignore_wheel


class TargetPicker(QComboBox):
    """Its last entry calls `add`."""

    def __init__(self, targets: CurrentTargets, add: Callable[[], object]) -> None:
        super().__init__()
        self._targets, self._add = targets, add
        self.setAccessibleName("Replay target")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(9)
        ignore_wheel(self)  # a stray scroll must not turn the next F5 on an M1
        self.activated.connect(self._activate)
        targets.changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        targets = self._targets
        self.clear()
        for row, (name, about) in enumerate(targets.choices.items()):
            self.addItem(icon("target"), name, name)
            self.setItemData(row, tooltip(about), Qt.ItemDataRole.ToolTipRole)
        self.insertSeparator(self.count())
        self.addItem(icon("add"), "Add an M1…")
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        self.setCurrentIndex(self.findData(targets.name))
        self.setToolTip(tooltip(f"Where Replay runs: {targets.choices[targets.name]}"))

    def _activate(self, row: int) -> None:
        if name := self.itemData(row):
            self._targets.pick(name)
        else:
            self.setCurrentIndex(self.findData(self._targets.name))
            self._add()
