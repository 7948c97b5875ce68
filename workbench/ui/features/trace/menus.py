"""The menu of a right-click on an event: filters from the cell, and plots of its fields."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from captures.trace.filters.building import joined, like, like_field
from workbench.ui.features.trace.event_table import ASPECTS
from workbench.ui.widgets.text import menu_text, tooltip

if TYPE_CHECKING:
    from workbench.ui.features.trace.view import TraceView


def event_menu(view: TraceView, position: QPoint) -> QMenu:
    table = view.table
    menu, index = view.context.actions.context_menu(table), table.indexAt(position)
    if not index.isValid() or (event := table.cells(index.row()).event) is None:
        return menu
    chip, aspect, present = table.chip_at(position), ASPECTS[index.column()], view.filter.text()
    condition = (
        like_field(view.trace, event, chip.field) if chip and chip.field else like(view.trace, event, aspect)
    )
    first = next(iter(menu.actions()), QAction(menu))
    if condition:
        offers = [("Filter:", condition), ("Exclude:", joined(present, "and", f"not {condition}"))]
        if present.strip():
            offers += [(f"… {word}", joined(present, word, condition)) for word in ("and", "or")]
        for title, expression in offers:
            action = QAction(menu_text(f"{title} {condition}"), menu, toolTip=tooltip(expression))
            action.triggered.connect(partial(view.filter.apply, expression))
            menu.insertAction(first, action)
    plots = QMenu("Plot", menu)
    for field in [*event.fields, None]:
        plots.addAction(
            menu_text(field.name) if field else "Whole Value", partial(view.plot, event.place, field)
        )
    menu.insertMenu(first, plots)
    menu.insertSeparator(first)
    return menu
