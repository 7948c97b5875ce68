"""Putting widgets together."""

from PySide6.QtWidgets import QVBoxLayout, QWidget


def stack(owner: QWidget, *widgets: QWidget) -> QVBoxLayout:
    """Fill `owner` with `widgets`, top to bottom and edge to edge. The last takes the spare height."""
    layout = QVBoxLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for widget in widgets:
        layout.addWidget(widget, int(widget is widgets[-1]))
    return layout
