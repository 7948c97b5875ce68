"""The tab of a hex dump that holds no tasks."""

from __future__ import annotations

from PySide6.QtWidgets import QComboBox, QWidget

from captures.dumps import ByteDump
from captures.dumps.byte_dump import DumpedRegion
from decoders.blob import Blob
from decoders.errors import WorkbenchError
from decoders.fields.values import parse_integer
from workbench.ui.features.dumps.problems import problems_banner
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.hex_view import HexView
from workbench.ui.widgets.layouts import stack


class BytesView(QWidget):
    """A selection's `byte_range` is in the addresses that the dump prints."""

    def __init__(self, context: Context, document: Document) -> None:
        super().__init__()
        self._context, self.document = context, document
        self._dump: ByteDump = document.capture
        self.headline = ElidedLabel()
        self.chooser = QComboBox()
        self.chooser.setToolTip("The dumps in this text")
        self.chooser.addItems([f"Line {r.block.line_numbers[0]:,}: {r.start:#x}" for r in self._dump.regions])
        self.hex_view = HexView()
        self.banner = problems_banner(self._dump.problems)
        stack(self, self.banner, control_bar(self.headline, self.chooser), self.hex_view)
        self.chooser.setVisible(self.chooser.count() > 1)
        self.setFocusProxy(self.hex_view)
        self.chooser.currentIndexChanged.connect(self._show_region)
        self.hex_view.range_selected.connect(self._select)
        context.actions.offer_context_menu(self.hex_view)
        self._show_region()

    @property
    def _region(self) -> DumpedRegion:
        return self._dump.regions[self.chooser.currentIndex()]

    def show_selection(self, selection: Selection) -> None:
        if (span := selection.byte_range) and self._turn_to(span.start):
            self.hex_view.select(range(span.start - self._region.start, span.stop - self._region.start))

    def go_to(self) -> None:
        if text := self._context.dialogs.ask_text("Go To", "Offset or address, such as 0x4020:"):
            address = parse_integer(text.strip())
            if address is None or not self._turn_to(address):
                raise WorkbenchError(f"{self.document.name} has no byte at {text!r}")
            self._context.reveal(Selection(self.document, byte_range=range(address, address + 1)))

    def _turn_to(self, address: int) -> bool:
        """Show a dump that holds an address, if there is one."""
        for region in (self._region, *self._dump.regions):
            if 0 <= address - region.start < len(region.data):
                self.chooser.setCurrentIndex(self._dump.regions.index(region))
                return True
        return False

    def _show_region(self) -> None:
        self.headline.set_text(f"{self._dump.verdict} {self._region.headline()}")
        self.hex_view.set_data(Blob(self._region.data), self._region.start)
        self.hex_view.select(range(0))

    def _select(self, span: range) -> None:
        start = self._region.start
        self._context.selection.select(
            Selection(self.document, byte_range=range(start + span.start, start + span.stop)), self
        )
