"""The window's icons: line drawings in a grey that reads on both themes."""

from functools import cache
from pathlib import Path

from PySide6.QtGui import QIcon

ART_FOLDER = Path(__file__).parent / "art"


@cache
def icon(name: str) -> QIcon:
    """The icon in `art/<name>.svg`."""
    return QIcon(str(ART_FOLDER / f"{name}.svg"))
