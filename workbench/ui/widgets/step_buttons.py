"""A pair of buttons that do what Ctrl+[ and Ctrl+] do."""

from collections.abc import Callable

from PySide6.QtWidgets import QToolButton

from workbench.ui.widgets.icons import icon


def step_buttons(
    what: str, back: Callable[[], object], forward: Callable[[], object], *icons: str
) -> tuple[QToolButton, QToolButton]:
    buttons = QToolButton(), QToolButton()
    names = f"Previous {what} (Ctrl+[)", f"Next {what} (Ctrl+])"
    for button, name, step, picture in zip(buttons, names, (back, forward), icons, strict=True):
        button.setIcon(icon(picture))
        button.setToolTip(name)
        button.setAccessibleName(name)
        button.clicked.connect(step)
    return buttons
