"""Pictures of a change in weights: heat maps, or the two curves of a lookup table."""

from __future__ import annotations

from PySide6.QtWidgets import QHBoxLayout, QWidget

from captures.diff.programs.changes import LEFT, RIGHT
from captures.diff.programs.values import TABLE, StoredValues, WeightsDifference
from captures.diff.programs.weight_pictures import WeightPicture, describe_axes, pictures_of
from decoders.weights.lookup import TABLE_BYTES, LookupTable
from workbench.ui.features.weights.table_curve import TableCurve
from workbench.ui.shell.context import Context
from workbench.ui.shell.jobs import BackgroundJob
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.plots import HeatMaps, colour_scale
from workbench.ui.widgets.text import plain_label


class WeightsPictures(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._drawing: BackgroundJob | None = None
        self.caption = plain_label(wrap=True)
        self.maps = HeatMaps(context.theme, 3)
        self.other_maps = HeatMaps(context.theme, 1)  # for a right side of another shape
        self.curves = TableCurve(context.theme)
        row = QWidget()
        layout = QHBoxLayout(row)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for widget in self._plots:
            layout.addWidget(widget, 1)
        stack(self, control_bar(self.caption), row)

    def show_difference(self, difference: WeightsDifference, names: list[str]) -> None:
        if self._drawing is not None:
            self._drawing.cancel()
        tables = [
            LookupTable(v.data.read(0, TABLE_BYTES).ljust(TABLE_BYTES, b"\0"))
            for v in difference.values
            if isinstance(v, StoredValues)
        ]
        if difference.name == TABLE and not any(table.unknown for table in tables):
            key = f" The dashed curve is {names[LEFT]} and the solid one {names[RIGHT]}."
            self._say(difference, f"{key if len(tables) > 1 else ''} Curves are the software model's.")
            self.curves.show_table(tables[-1], tables[0])
            self._show_only(self.curves)
            return
        self._say(difference, f" {describe_axes(difference)}")
        self._show_only()
        self._drawing = self._context.jobs.submit(
            lambda progress: pictures_of(difference), label="Drawing weights", on_done=self._draw, owner=self
        )

    @property
    def _plots(self) -> tuple[QWidget, ...]:
        return self.maps, self.other_maps, self.curves

    def _say(self, difference: WeightsDifference, more: str) -> None:
        text = str(difference)
        self.caption.setText(f"{text[0].upper()}{text[1:]}.{more}")

    def _show_only(self, *shown: QWidget) -> None:
        for widget in self._plots:
            widget.setVisible(widget in shown)

    def _draw(
        self, pictures: tuple[WeightPicture | None, WeightPicture | None, WeightPicture | None]
    ) -> None:
        *both, change = pictures
        sides = [picture for picture in both if picture]
        scale = colour_scale(*(picture.sample for picture in sides))
        maps = [(picture.title, picture.sample, scale) for picture in sides]
        if change is not None:
            reach = colour_scale(change.sample)[1]
            self.maps.show_maps(change.shape, [*maps, (change.title, change.sample, (-reach, reach))])
            self._show_only(self.maps)
            return
        for widget, picture, each in zip((self.maps, self.other_maps), sides, maps, strict=False):
            widget.show_maps(picture.shape, [each])
        self._show_only(*self._plots[: len(sides)])
