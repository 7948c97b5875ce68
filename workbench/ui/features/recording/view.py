"""A recording's tab."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QSplitter, QWidget

from captures.recording import Recording
from decoders.blob import Blob
from workbench.ui.features.recording.rows import SLOT_TITLES, SUBMIT_TITLES, slot_cells, submit_cells
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.hex_view import HexView
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import TableModel

_NO_SUBMITS = (
    "The recorded command made no submit to an ANE.\n"
    "Check that it finds the device, and that it is dynamically linked."
)


class RecordingView(QWidget):
    def __init__(self, context: Context, document: Document) -> None:
        super().__init__()
        self._context, self.document = context, document
        recording: Recording = document.capture
        self.problems = Banner()
        for problem in recording.problems:
            self.problems.say(f"{recording.name} {problem}", problem.severity)

        self.open_button = QPushButton("Open as Program")
        self.open_button.setToolTip(
            "Decode, edit or replay the selected submit, with its recorded inputs (Enter)"
        )
        self.open_button.clicked.connect(self.open_submit)
        self.open_button.setEnabled(bool(recording.submits))
        self.compare_button = QPushButton("Compare")
        self.compare_button.setToolTip("Compare two selected submits")
        self.compare_button.clicked.connect(self._compare)
        self.compare_button.setEnabled(False)
        synthetic = " (synthetic)" if recording.info.get("synthetic") is True else ""
        origin = ElidedLabel(f"Recorded{synthetic} from: {recording.origin or 'unknown'}")

        self._submit_model, self._slot_model = TableModel[int](SUBMIT_TITLES), TableModel[int](SLOT_TITLES)
        self._submit_model.show_rows(range(len(recording.submits)), partial(submit_cells, recording.submits))
        self.submits, self.slots = FastTable(self._submit_model), FastTable(self._slot_model)
        self.submits.setAccessibleName("Submits")
        self.submits.set_column_widths(
            (
                "00000",
                "2000-00-00 00:00:00.000",
                "hardware, ABI 1",
                "never returned",
                "1,000.00 ms",
                "65,535",
                "0000000",
                "0, 4, 5, 6",
            )
        )
        self.submits.row_changed.connect(self._show_submit)
        self.submits.activated.connect(self.open_submit)
        self.submits.selectionModel().selectionChanged.connect(self._offer_comparison)
        self.slots.setAccessibleName("Buffers")
        self.slots.set_column_widths(("bootstrap", "0,000,000", "Changed"))
        self.slots.row_changed.connect(self._show_buffer)
        self.before, self.after = HexView(), HexView()
        self.before.verticalScrollBar().valueChanged.connect(self.after.verticalScrollBar().setValue)
        self.after.verticalScrollBar().valueChanged.connect(self.before.verticalScrollBar().setValue)
        self._after_page = ContentOrPlaceholder(self.after, "Not captured.")

        bytes_page = QWidget()  # not a splitter: equal widths keep the two views' rows in step
        sides = QHBoxLayout(bytes_page)
        sides.setContentsMargins(0, 0, 0, 0)
        sides.setSpacing(0)
        sides.addWidget(_titled("Before", self.before), 1)
        sides.addWidget(_titled("After (changes underlined)", self._after_page), 1)
        details = QSplitter(childrenCollapsible=False)
        details.addWidget(self.slots)
        details.addWidget(bytes_page)
        details.setStretchFactor(1, 1)
        details.setSizes([3 * self.slots.columnWidth(0) + 4, 1])
        body = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        body.addWidget(self.submits)
        body.addWidget(details)
        body.setSizes([400, 600])
        page = ContentOrPlaceholder(body, _NO_SUBMITS)
        page.show_content(bool(recording.submits))
        stack(self, self.problems, control_bar(origin, self.compare_button, self.open_button), page)
        self.setFocusProxy(self.submits)
        if count := len(recording.submits):  # after a crash, the last one is the one to look at
            self.submits.go_to_row(count - 1 if recording.submits[count - 1].errno is None else 0)

    def open_submit(self) -> None:
        self._context.open_submit(self.document, self.submits.currentIndex().row())

    def _show_submit(self, row: int) -> None:
        self._submit = submit = self.document.capture.submits[row]
        self._slot_model.show_rows(list(submit.handles), partial(slot_cells, submit))
        self.before.set_data(Blob())
        self._after_page.show_placeholder()
        if slots := self._slot_model.rows:
            self.slots.go_to_row(slots.index((submit.changed_slots or slots)[0]))

    def _show_buffer(self, row: int) -> None:
        slot = self._slot_model.rows[row]
        before, after = (buffers.get(slot) or Blob() for buffers in (self._submit.before, self._submit.after))
        earlier = before.view()
        self.before.set_data(before)
        self.after.is_edited = lambda offset, byte: offset < len(earlier) and earlier[offset] != byte
        self.after.set_data(after)
        self._after_page.show_content(len(after) > 0)

    def _offer_comparison(self) -> None:
        two = sum(map(len, self.submits.selected_ranges())) == 2
        self.compare_button.setEnabled(two and self._context.hooks.compare is not None)

    def _compare(self) -> None:
        context, compare = self._context, self._context.hooks.compare
        first, second = (row for span in self.submits.selected_ranges() for row in span)
        assert compare

        def open_second(left: Document) -> None:
            context.open_submit(self.document, second, on_open=lambda right: compare(left, right))

        context.open_submit(self.document, first, on_open=open_second)


def _titled(title: str, widget: QWidget) -> QWidget:
    page = QWidget()
    stack(page, control_bar(ElidedLabel(title, role="muted")), widget)
    return page
