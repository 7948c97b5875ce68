"""What an empty pane shows: why it is empty, and what to do next."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QStackedWidget, QVBoxLayout, QWidget

from workbench.ui.widgets.command_buttons import CommandButtons
from workbench.ui.widgets.text import menu_text, plain_label


class Placeholder(QWidget):
    """A centred message, with an optional button for the next step."""

    def __init__(self, text: str, button: str = "", on_click: Callable[[], object] | None = None) -> None:
        super().__init__()
        self.setProperty("role", "page")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.label = plain_label(text, role="muted", wrap=True)
        self.label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(16, 8, 16, 8)
        layout.addStretch()
        layout.addWidget(self.label)
        self.commands = CommandButtons()
        self.commands.offer(text)
        layout.addWidget(self.commands, alignment=Qt.AlignmentFlag.AlignCenter)
        if on_click is not None:
            self.button = QPushButton(menu_text(button))
            self.button.clicked.connect(lambda: on_click())
            layout.addWidget(self.button, alignment=Qt.AlignmentFlag.AlignCenter)
        layout.addStretch()

    def set_text(self, text: str) -> None:
        self.label.setText(text)
        self.commands.offer(text)


class ContentOrPlaceholder(QStackedWidget):
    """Shows `content`, or a placeholder while there is nothing to put in it."""

    def __init__(self, content: QWidget, placeholder: Placeholder | str) -> None:
        super().__init__()
        self.content = content
        self.placeholder = Placeholder(placeholder) if isinstance(placeholder, str) else placeholder
        self.addWidget(self.placeholder)
        self.addWidget(content)
        self.setFocusProxy(content)

    def show_content(self, shown: bool = True) -> None:
        self.setCurrentWidget(self.content if shown else self.placeholder)

    def show_placeholder(self, text: str | None = None) -> None:
        if text is not None:
            self.placeholder.set_text(text)
        self.show_content(False)
