"""A one-line label that never forces its pane wider."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLabel

from workbench.ui.widgets.text import tooltip


class ElidedLabel(QLabel):
    """Plain text, cut with an ellipsis where it does not fit. The tooltip then has all of it."""

    def __init__(
        self, text: str = "", *, role: str = "", cut: Qt.TextElideMode = Qt.TextElideMode.ElideRight
    ) -> None:
        super().__init__()
        self._cut, self.full_text = cut, ""
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.set_text(text)

    def set_text(self, text: str) -> None:
        if text != self.full_text:  # a new layout paints everything around it again
            self.full_text = text
            self.updateGeometry()
        self._fit()

    def sizeHint(self) -> QSize:
        width = self.fontMetrics().horizontalAdvance(self.full_text) + max(self.indent(), 0) + 2
        return QSize(width, self.fontMetrics().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        room = self.width() - max(self.indent(), 0)
        self.setText(self.fontMetrics().elidedText(self.full_text, self._cut, room))
        self.setToolTip("" if self.text() == self.full_text else tooltip(self.full_text))
