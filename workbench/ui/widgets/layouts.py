"""Putting widgets together.

Qt styles a widget and all inside it again each time that it gets a parent. So a large view is nested from the
outside in.
"""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget, QVBoxLayout, QWidget


def stack(owner: QWidget, *widgets: QWidget) -> QVBoxLayout:
    """Fill `owner` with `widgets`, top to bottom and edge to edge. The last takes the spare height."""
    layout = QVBoxLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for widget in widgets:
        layout.addWidget(widget, int(widget is widgets[-1]))
    return layout


def split(orientation: Qt.Orientation, *widgets: QWidget) -> QSplitter:
    """`widgets` with thin dividers to drag, which cannot make one vanish."""
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=1)
    add_to(splitter, *widgets)
    return splitter


def add_to(container: QSplitter | QStackedWidget, *widgets: QWidget) -> None:
    for widget in widgets:
        container.addWidget(widget)
