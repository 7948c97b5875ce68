"""What the window shows while nothing is open: how to begin, the samples, and the recent files."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLabel, QPushButton, QScrollArea, QVBoxLayout, QWidget

from workbench.demo import SAMPLES, Sample
from workbench.ui.shell.context import Context
from workbench.ui.shell.recent import RecentFiles
from workbench.ui.shell.samples import open_samples
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.icons import icon
from workbench.ui.widgets.text import menu_text, plain_label, tooltip

_WIDEST = 860
_MOST_RECENT = 4


class WelcomePage(QScrollArea):
    def __init__(self, context: Context) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._context = context
        self._recent = context.shared(RecentFiles)
        self._recent_row, self._grid, self._columns = QHBoxLayout(), QGridLayout(), 0
        self._grid.setSpacing(8)
        self.cards = {sample.file_name: self._card(sample) for sample in SAMPLES}
        tip = "Open the add and multiply samples side by side, and see the one bit that differs"
        self.tour = _button(
            "Compare add with multiply", "", tip, partial(open_samples, context, "add.hwx", "multiply.hwx")
        )

        column = QWidget(maximumWidth=_WIDEST)
        layout = QVBoxLayout(column)
        layout.setContentsMargins(24, 12, 24, 12)
        layout.addStretch(2)
        layout.addLayout(self._masthead())
        layout.addSpacing(8)
        layout.addLayout(self._first_steps())
        layout.addLayout(self._recent_row)
        layout.addSpacing(8)
        note = ElidedLabel("Synthetic: built here from field values, not by Apple's compiler", role="muted")
        layout.addLayout(_row(plain_label("Samples", role="heading"), note))
        layout.addLayout(self._grid)
        layout.addStretch(3)
        page = QWidget()
        page.setProperty("role", "page")
        centred = QHBoxLayout(page)
        centred.setContentsMargins(0, 0, 0, 0)
        centred.addWidget(column)
        self.setWidget(page)
        self._recent.changed.connect(self._list_recent)
        self._list_recent()

    def resizeEvent(self, event: QResizeEvent) -> None:
        room = min(self.viewport().width(), _WIDEST) - 48
        columns = 2 if room > self.fontMetrics().horizontalAdvance("m") * 48 else 1
        if columns != self._columns:
            self._columns = columns
            for number, card in enumerate(self.cards.values()):
                self._grid.addWidget(card, *divmod(number, columns))
            for column in range(2):
                self._grid.setColumnStretch(column, int(column < columns))
        super().resizeEvent(event)

    def _masthead(self) -> QHBoxLayout:
        logo = QLabel()
        logo.setPixmap(icon("ane-workbench").pixmap(QSize(52, 52), self.devicePixelRatioF()))
        words = QVBoxLayout()
        words.setSpacing(0)
        words.addWidget(plain_label("ANE Workbench", role="title"))
        words.addWidget(
            ElidedLabel("Decode, compare, edit and replay Apple Neural Engine programs.", role="muted")
        )
        row = _row(logo)
        row.setSpacing(12)
        row.insertLayout(1, words, 1)
        return row

    def _first_steps(self) -> QHBoxLayout:
        tip = "Open .hwx and .anec files, task chains, register traces, hex dumps or recordings"
        start = _button(
            "Open a Capture…", "primary", tip, lambda: self._context.actions["file.open"].trigger()
        )
        return _row(start, self.tour, ElidedLabel("or drop a file here, or paste a hex dump", role="muted"))

    def _card(self, sample: Sample) -> QPushButton:
        tip = f"Open {sample.file_name}. {sample.description}"
        card = _button("", "card", tip, partial(open_samples, self._context, sample.file_name))
        card.setAccessibleName(f"{sample.title} sample")
        layout = QVBoxLayout(card)
        layout.setContentsMargins(10, 5, 10, 5)
        layout.setSpacing(0)
        for label in (
            ElidedLabel(sample.title, role="heading"),
            ElidedLabel(sample.description, role="muted"),
        ):
            label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            layout.addWidget(label)
        card.setFixedHeight(2 * self.fontMetrics().height() + 16)
        return card

    def _list_recent(self) -> None:
        while item := self._recent_row.takeAt(0):
            if widget := item.widget():
                widget.deleteLater()
        if paths := self._recent.paths()[:_MOST_RECENT]:
            self._recent_row.addWidget(plain_label("Recent", role="heading"))
            metrics = self.fontMetrics()
            for path in paths:
                name = metrics.elidedText(
                    path.name, Qt.TextElideMode.ElideMiddle, metrics.horizontalAdvance("m") * 12
                )
                self._recent_row.addWidget(
                    _button(name, "link", str(path), partial(self._context.open_path, path))
                )
            self._recent_row.addStretch()


def _button(text: str, role: str, tip: str, on_click: Callable[[], object]) -> QPushButton:
    button = QPushButton(menu_text(text))
    button.setToolTip(tooltip(tip))
    button.setProperty("role", role)
    button.clicked.connect(lambda: on_click())
    return button


def _row(*widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    row.setSpacing(8)
    for widget in widgets:
        row.addWidget(widget)
    row.addStretch()
    return row
