"""A strip of text across the top of a view."""

from collections.abc import Callable, Mapping
from typing import Literal

from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QPushButton, QToolButton, QVBoxLayout, QWidget

from workbench.ui.widgets.command_buttons import CommandButtons
from workbench.ui.widgets.icons import icon
from workbench.ui.widgets.text import menu_text, plain_label

Level = Literal["info", "warning", "error"]


class Banner(QFrame):
    """Hidden until it has something to say. Its icon tells the level, as well as its colour."""

    def __init__(self) -> None:
        super().__init__()
        self._icon = QLabel()
        self.label = plain_label(wrap=True, selectable=True)
        self.row = layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 4, 8, 4)
        layout.addWidget(self._icon)
        layout.addWidget(self.label, 1)
        self.commands = CommandButtons()
        layout.addWidget(self.commands)
        self.hide()

    def say(self, text: str, level: Level = "info") -> None:
        """Show `text`; an empty text hides the banner."""
        self.label.setText(text)
        self.commands.offer(text)
        if self.property("level") != level:
            self._icon.setPixmap(icon(level).pixmap(16, 16))
            self.setProperty("level", level)
            self.style().polish(self)
        self.setVisible(bool(text))


class Notices(QWidget):
    """Banners that stay until they are dismissed."""

    def __init__(self) -> None:
        super().__init__()
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(0)

    def texts(self) -> list[str]:
        return [banner.label.text() for banner in self.findChildren(Banner) if not banner.isHidden()]

    def add(self, text: str, level: Level, buttons: Mapping[str, Callable[[], object]]) -> None:
        if text in self.texts():
            return
        banner = Banner()
        for button, on_click in buttons.items():
            act = QPushButton(menu_text(button))
            act.clicked.connect(banner.hide)
            act.clicked.connect(lambda _=False, on_click=on_click: on_click())
            banner.row.addWidget(act)
        dismiss = QToolButton()
        dismiss.setIcon(icon("close"))
        dismiss.setToolTip("Dismiss")
        dismiss.setAccessibleName("Dismiss")
        dismiss.clicked.connect(banner.hide)
        banner.row.addWidget(dismiss)
        self._layout.addWidget(banner)
        banner.say(text, level)
