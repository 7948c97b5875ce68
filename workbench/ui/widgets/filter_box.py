"""The line in which a view is filtered or searched."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from workbench.ui.widgets.icons import icon as named_icon
from workbench.ui.widgets.text import tooltip


class FilterBox(QLineEdit):
    """Esc empties it, and Esc or Down gives the keyboard to `view`."""

    dismissed = Signal()

    def __init__(self, placeholder: str, tip: str, view: QWidget, icon: str = "filter") -> None:
        super().__init__(placeholderText=placeholder, clearButtonEnabled=True)
        self._view, self._tip = view, tip
        self.setAccessibleName(placeholder)
        self.addAction(named_icon(icon), QLineEdit.ActionPosition.LeadingPosition)
        self.show_fault("")

    def begin(self) -> None:
        self.setFocus()
        self.selectAll()

    def show_fault(self, fault: str) -> None:
        """Turn red, with the reason as the tooltip. An empty `fault` undoes that."""
        self.setToolTip(tooltip(fault or self._tip))
        if bool(self.property("invalid")) != bool(fault):
            self.setProperty("invalid", bool(fault))
            self.style().polish(self)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.clear()
            self.dismissed.emit()
        if event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Down):
            self._view.setFocus()
        else:
            super().keyPressEvent(event)


def control_bar(*widgets: QWidget) -> QWidget:
    """A row of controls above a view, with the window's usual margins. The first one stretches."""
    bar = QWidget()
    bar.setProperty("role", "bar")
    bar.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
    layout = QHBoxLayout(bar)
    layout.setContentsMargins(8, 4, 8, 5)
    layout.setSpacing(8)
    for widget in widgets:
        layout.addWidget(widget, int(widget is widgets[0]))
    return bar
