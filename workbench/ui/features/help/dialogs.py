"""The dialogs of the Help menu."""

import platform
from importlib.metadata import version

from PySide6.QtCore import Qt, qVersion
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from decoders.generations import GENERATIONS
from workbench.ui.shell.actions import MENUS
from workbench.ui.shell.context import Context
from workbench.ui.widgets.facts import Facts
from workbench.ui.widgets.text import plain_label, tooltip

_IN_VIEWS = (
    ("Edit the value", "Enter", "In the field tree"),
    ("Flip a bit", "Space", "In the inspector's bit strip; a click does too"),
    ("Select bits or bytes", "Shift+arrows", "In the bit strip and the hex view"),
    ("Back", "Esc", "In a table; in a filter, Esc empties it"),
)


class _HelpDialog(QDialog):
    def __init__(self, context: Context, title: str, *widgets: QWidget) -> None:
        super().__init__(context.window)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(16, 14, 16, 14)
        layout.setSpacing(10)
        for widget in (*widgets, buttons):
            layout.addWidget(widget)


class KeysDialog(_HelpDialog):
    def __init__(self, context: Context) -> None:
        tree = QTreeWidget()
        tree.setAlternatingRowColors(True)
        super().__init__(context, "Keys", tree)
        self.tree = tree
        tree.setHeaderLabels(["Action", "Keys", "What it does"])
        groups: dict[str, list[tuple[str, str, str]]] = {title.replace("&", ""): [] for title in MENUS}
        for entry in context.actions:
            if entry.keys:
                groups[entry.menu.partition("/")[0]].append((entry.text.rstrip("…"), entry.keys, entry.tip))
        for title, rows in {**groups, "In the views": list(_IN_VIEWS)}.items():
            if rows:
                group = QTreeWidgetItem(tree, [title])
                font = group.font(0)
                font.setBold(True)
                group.setFont(0, font)
                for row in rows:
                    QTreeWidgetItem(group, list(row)).setToolTip(2, tooltip(row[2]))
        tree.expandAll()
        for column in range(2):
            tree.resizeColumnToContents(column)
        self.resize(900, 600)


class AboutDialog(_HelpDialog):
    def __init__(self, context: Context) -> None:
        facts, chips = Facts(), Facts()
        super().__init__(
            context,
            "About ANE Workbench",
            plain_label("ANE Workbench", role="title"),
            facts,
            plain_label("How far each generation is checked", role="heading"),
            chips,
        )
        facts.show_facts(
            [
                ("Version", f"{version('ane-workbench')}, MIT licence"),
                ("Runs on", f"Python {platform.python_version()}, Qt {qVersion()}, {platform.system()}"),
                ("Project", str(context.project_path)),
                ("Results", "Each names its source: the software model, the virtual device or hardware."),
            ]
        )
        chips.show_facts((f"{g.name} ({g.chips})", g.checked.capitalize() + ".") for g in GENERATIONS)
        self.setMinimumWidth(640)
