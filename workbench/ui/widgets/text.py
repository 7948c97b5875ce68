"""Keeping other people's text from being read as markup."""

import atexit
import html
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontDatabase, QFontMetrics, QGuiApplication, QStaticText
from PySide6.QtWidgets import QLabel

_LONG_NAME, _SHARED_START = 20, 10


def tooltip(text: str) -> str:
    """`text` as a tooltip that shows it literally, with its line breaks."""
    wrapping = "pre-wrap" if any(len(line) > 70 for line in text.splitlines()) else "pre"
    return f"<p style='white-space:{wrapping}'>{html.escape(text)}</p>" if text else ""


def menu_text(text: str) -> str:
    """`text` for a menu, a tab or a button, where `&` would mark a shortcut."""
    return text.replace("&", "&&")


def told_apart(name: str, names: Iterable[str]) -> str:
    """A long name, less the words that it shares with those that start alike: `conv…st2_g4…`.

    Cut short in the usual way, the variants of one layer would all read the same.
    """
    alike = {name, *(other for other in names if other[:_SHARED_START] == name[:_SHARED_START])}
    if len(name) <= _LONG_NAME or len(alike) < 2:
        return name
    own, *_ = every = [re.split(r"_(?=[^_])", each) for each in (name, *alike)]
    start = _shared(every)
    shared_end = min(_shared([words[::-1] for words in every]), min(map(len, every)) - start)
    head, tail = f"{own[0]}…" if start else "", "…" if shared_end else ""
    short = head + "_".join(own[start : len(own) - shared_end]) + tail
    return short if len(short) < len(name) else name


def _shared(lists: list[list[str]]) -> int:
    """How many words they all start with."""
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))))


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


@lru_cache(maxsize=4096)
def laid_out(text: str, font: QFont, room: int = 1 << 20) -> tuple[QStaticText, int, int]:
    """One line that fits in `room`, with its width and height. Laying text out is most of a frame's work."""
    metrics = QFontMetrics(font)
    text = metrics.elidedText(re.sub(r"\s", " ", text), Qt.TextElideMode.ElideRight, room)
    shaped = QStaticText(text)
    shaped.setTextFormat(Qt.TextFormat.PlainText)
    return shaped, metrics.horizontalAdvance(text), metrics.height()


atexit.register(laid_out.cache_clear)  # before PySide destroys the application, and with it the fonts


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
