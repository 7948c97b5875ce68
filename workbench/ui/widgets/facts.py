"""Names and values, in two columns."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QSizePolicy, QWidget

from workbench.ui.widgets.text import plain_label


class Facts(QWidget):
    """The values wrap, can be selected, and never force the pane wider."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: dict[str, str] = {}
        self._rows: list[tuple[QLabel, QLabel]] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(10)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(1, 1)

    def show_facts(self, facts: Iterable[tuple[str, str]]) -> None:
        """A fact with an empty value is left out."""
        self.shown = {name: value for name, value in facts if value}
        while len(self._rows) < len(self.shown):
            self._add_row()
        pairs = list(self.shown.items())
        self._grid.setEnabled(False)  # or each label that is shown would lay out all the others
        for number, labels in enumerate(self._rows):
            for label, text in zip(labels, pairs[number] if number < len(pairs) else ("", ""), strict=True):
                label.setText(text)
                label.setVisible(bool(text))
        self._grid.setEnabled(True)
        self._grid.invalidate()

    def _add_row(self) -> None:
        labels = plain_label(role="muted"), plain_label(wrap=True, selectable=True)
        policy = labels[1].sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        labels[1].setSizePolicy(policy)
        for column, label in enumerate(labels):
            label.setAlignment(Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft)
            self._grid.addWidget(label, len(self._rows), column)
        self._rows.append(labels)
