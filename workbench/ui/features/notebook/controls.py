"""Controls that are made with their tooltips."""

from collections.abc import Iterable
from typing import TypeVar

from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLineEdit, QWidget

from workbench.ui.widgets.text import tooltip

_Widget = TypeVar("_Widget", bound=QWidget)


def tipped(widget: _Widget, tip: str) -> _Widget:
    widget.setToolTip(tooltip(tip))
    widget.setAccessibleDescription(tip)
    return widget


def choice(choices: Iterable[str], tip: str, current: str = "") -> QComboBox:
    box = tipped(QComboBox(), tip)
    box.addItems(list(choices))
    box.setCurrentText(current)
    return box


def line_edit(text: str, placeholder: str, tip: str) -> QLineEdit:
    edit = tipped(QLineEdit(text, placeholderText=placeholder), tip)
    edit.setCursorPosition(0)
    return edit


def side_by_side(*widgets: QWidget) -> QWidget:
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    row.setFocusProxy(widgets[0])
    return row
