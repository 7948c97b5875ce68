"""The outputs of a replay: a table of values, beside a plot or heat maps of them."""

import math

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QSpinBox,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QToolButton,
    QWidget,
)

from workbench.ui.features.replay.pictures import Curves, Maps
from workbench.ui.features.replay.value_table import ValueModel
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.theme import Theme
from workbench.workflows.replay_views import INPUT, ShownReplay, TensorView

PLOT, HEAT_MAP = range(2)


class ResultView(QWidget):
    def __init__(self, theme: Theme, *, compact: bool = False) -> None:
        """A `compact` one has only its picture, to stand beside another."""
        super().__init__()
        self._shown: ShownReplay | None = None
        self._chosen = ""
        self.summary = ElidedLabel()
        self.chooser = QComboBox()
        self.chooser.setToolTip("Which input or output to show, and what to compare it with")
        self.chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.chooser.setMaximumWidth(260)
        self.channel = QSpinBox(prefix="channel ")
        self.channel.setToolTip("Which picture of the output to show")
        self.next_difference = QToolButton()
        self.next_difference.setToolTip("Go to the next value that differs")
        self.next_difference.setText("Next difference")
        self.kinds = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.model = ValueModel()
        self.table = FastTable(self.model)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.table.keep_sharing_width()
        self.curves, self.maps = Curves(theme), Maps(theme)
        self._pictures = QStackedWidget()
        for title, picture in (("Plot", self.curves), ("Heat map", self.maps)):
            self.kinds.addTab(title)
            self._pictures.addWidget(picture)
            picture.picked.connect(self.table.go_to_row)
        self._lay_out()
        for part in (self.table, self.kinds, self.summary) if compact else ():
            part.hide()
        self.chooser.activated.connect(self._choose)
        self.kinds.currentChanged.connect(self._show_element)
        self.table.row_changed.connect(self._show_element)
        self.channel.valueChanged.connect(self._go_to_channel)
        self.next_difference.clicked.connect(self._go_to_difference)
        self.setFocusProxy(self.table)

    def _lay_out(self) -> None:
        bar = control_bar(self.summary, self.next_difference, self.chooser, self.channel, self.kinds)
        if row := bar.layout():
            row.setContentsMargins(8, 0, 4, 1)  # the tabs have a margin of their own
        halves = QSplitter(Qt.Orientation.Horizontal)
        halves.addWidget(self.table)
        halves.addWidget(self._pictures)
        halves.setStretchFactor(1, 1)
        halves.setSizes([400, 500])
        stack(self, bar, halves)

    def show_result(self, shown: ShownReplay) -> None:
        """It opens on the view that the user last chose, and until they choose, on the first."""
        if shown is self._shown:
            return
        self._shown = shown
        self.chooser.clear()
        self.chooser.addItems([_name_of(view, len(shown.result.outputs) <= 1) for view in shown.views])
        self.chooser.setCurrentIndex(max(self.chooser.findText(self._chosen), 0))
        self.chooser.setVisible(len(shown.views) > 1)
        self._show_view()

    def _choose(self) -> None:
        self._chosen = self.chooser.currentText()
        self._show_view()

    def _show_view(self) -> None:
        assert self._shown is not None
        view, before = self._shown.views[self.chooser.currentIndex()], self.model.view
        shape, row = view.sides[0].shape, self.table.currentIndex().row()
        same_shape = before is not None and before.sides[0].shape == shape
        self.model.set_view(view)
        source, *driver_facts = self._shown.result.origin
        parts = f"{source[0].upper()}{source[1:]}", f"{view.tensor}: {view.summary}", *driver_facts
        self.summary.set_text("  ·  ".join(parts))
        self.next_difference.setVisible(bool(view.difference and view.difference.differs.any()))
        pictures = shape[0] * shape[1] if min(shape[2:]) > 1 else 1
        self.channel.setRange(0, pictures - 1)
        self.channel.setVisible(pictures > 1)
        if not same_shape:
            self.kinds.setCurrentIndex(HEAT_MAP if min(shape[2:]) > 1 else PLOT)
        self.table.go_to_row(max(row, 0) if same_shape else 0)

    def _element(self) -> int:
        return max(self.table.currentIndex().row(), 0)

    def _show_element(self) -> None:
        if (view := self.model.view) is not None:
            picture = (self.curves, self.maps)[self.kinds.currentIndex()]
            self._pictures.setCurrentWidget(picture)
            picture.show_element(view, self._element())
            self.channel.setValue(self._element() // _picture_size(view))

    def _go_to_channel(self, channel: int) -> None:
        if (view := self.model.view) is not None and self.channel.maximum():
            self.table.go_to_row(channel * _picture_size(view) + self._element() % _picture_size(view))

    def _go_to_difference(self) -> None:
        """The next one after the cursor, or else the first."""
        if (view := self.model.view) is not None and view.difference:
            differs, start = view.difference.differs.ravel(), self._element() + 1
            later = differs[start:]
            self.table.go_to_row(start + int(np.argmax(later)) if later.any() else int(np.argmax(differs)))


def _name_of(view: TensorView, one_output: bool) -> str:
    if view.titles == (INPUT,):
        return f"Input {view.tensor}"
    against = " against ".join(view.titles[::-1])
    return against if one_output else f"{view.tensor}: {against}"


def _picture_size(view: TensorView) -> int:
    return math.prod(view.sides[0].shape[2:])
