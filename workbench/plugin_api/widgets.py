"""The window's own widgets and colours, so that a plugin's pane looks and behaves like the others."""

from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.facts import Facts
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.text import fixed_font, plain_label, tooltip
from workbench.ui.widgets.text_table import TextTable
from workbench.ui.widgets.theme import Tone, colours, plot_pen

__all__ = [
    "Banner",
    "Cells",
    "ContentOrPlaceholder",
    "Facts",
    "FastTable",
    "TableModel",
    "TextTable",
    "Tone",
    "colours",
    "control_bar",
    "fixed_font",
    "plain_label",
    "plot_pen",
    "stack",
    "tooltip",
]
