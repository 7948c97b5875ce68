"""The menu of a right-click on an event: filters from the cell, and plots of its fields."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from captures.trace.filters import building
from captures.trace.filters.building import Likeness, joined, like_field
from decoders.fields.field import Field
from workbench.ui.features.trace import event_table as columns
from workbench.ui.features.trace.event_table import EventTable
from workbench.ui.features.trace.filter_bar import FilterBar
from workbench.ui.widgets.text import menu_text, tooltip

_LIKENESS: dict[int, Likeness] = {
    columns.NUMBER: building.from_event,
    columns.TIME: building.from_time,
    columns.TASK: building.same_task,
    columns.ACCESS: building.same_op,
    columns.ADDRESS: building.same_address,
    columns.DEVICE: building.same_device,
    columns.REGISTER: building.same_register,
    columns.VALUE: building.same_value,
    columns.FIELDS: building.same_register,
    columns.CPU: building.same_cpu,
    columns.CODE: building.same_code,
}


def event_menu(
    menu: QMenu,
    table: EventTable,
    position: QPoint,
    bar: FilterBar,
    plot: Callable[[int, Field | None], object],
) -> QMenu:
    """`menu`, with the entries for the cell at `position` put in front."""
    index = table.indexAt(position)
    if table.rows is None or not index.isValid() or (event := table.cells(index.row()).event) is None:
        return menu
    chip, likeness, present = table.chip_at(position), _LIKENESS[index.column()], bar.text()
    condition = (
        like_field(table.rows.trace, event, chip.field)
        if chip and chip.field
        else likeness(table.rows.trace, event)
    )
    first = next(iter(menu.actions()), QAction(menu))
    if condition:
        offers = [("Filter:", condition), ("Exclude:", joined(present, "and", f"not {condition}"))]
        if present.strip():
            offers += [(f"… {word}", joined(present, word, condition)) for word in ("and", "or")]
        for title, expression in offers:
            action = QAction(menu_text(f"{title} {condition}"), menu, toolTip=tooltip(expression))
            action.triggered.connect(partial(bar.apply, expression))
            menu.insertAction(first, action)
    plots = QMenu("Plot", menu)
    for field in [*event.fields, None]:
        plots.addAction(menu_text(field.name) if field else "Whole Value", partial(plot, event.index, field))
    menu.insertMenu(first, plots)
    menu.insertSeparator(first)
    return menu
