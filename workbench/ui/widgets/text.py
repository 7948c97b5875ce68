"""Keeping other people's text from being read as markup."""

import html

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QLabel


def tooltip(text: str) -> str:
    """`text` as a tooltip that shows it literally, with its line breaks."""
    wrapping = "pre-wrap" if any(len(line) > 70 for line in text.splitlines()) else "pre"
    return f"<p style='white-space:{wrapping}'>{html.escape(text)}</p>" if text else ""


def menu_text(text: str) -> str:
    """`text` for a menu, a tab or a button, where `&` would mark a shortcut."""
    return text.replace("&", "&&")


def plain_label(text: str = "", *, role: str = "", wrap: bool = False, selectable: bool = False) -> QLabel:
    """A label that never reads markup. Roles: title, heading, muted, error, warning, ok."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setWordWrap(wrap)
    label.setProperty("role", role)
    if selectable:
        label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def fixed_font() -> QFont:
    """The system's fixed-width font, at the size of the window's text."""
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPointSizeF(QGuiApplication.font().pointSizeF())
    return font


EVIDENCE = {
    "hardware": "Others have reported its position or effect on real hardware.",
    "compiler": "Its position comes from Apple's compiler or its output.",
    "model": "Seen on the software model only.",
    "inferred": "A guess from patterns in files, or from another generation.",
}
"""What each grade of a field's evidence means."""
