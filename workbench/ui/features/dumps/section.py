"""The inspector's account of how a hex dump was read."""

from PySide6.QtWidgets import QWidget

from captures.dumps import ByteDump, dump_of
from captures.dumps.order import ORDER_NAMES
from workbench.ui.shell.context import Context
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.facts import Facts
from workbench.ui.widgets.layouts import stack


class DumpSection(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.facts = Facts()
        stack(self, self.facts)
        context.selection.changed.connect(self._follow)
        self._follow(context.selection.current)

    def _follow(self, selection: Selection) -> None:
        dump = dump_of(selection.document.capture) if selection.document else None
        if isinstance(dump, ByteDump):
            region = dump.regions[0]
            order, reason = region.settled
            self.facts.show_facts(
                [
                    ("Format", region.format),
                    ("Groups", f"{ORDER_NAMES[order]}: {reason}" if reason else ""),
                    ("Starts at", f"{region.start:#x}, on line {region.block.line_numbers[0]:,}"),
                    ("Size", dump.brief()),
                    ("Other lines", f"{dump.unparsed_lines:,}"),
                ]
            )
