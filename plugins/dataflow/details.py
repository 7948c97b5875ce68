"""Beside the graph: what the selected task reads and writes, and the tensor that it produced on the model."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QSpinBox, QToolTip, QVBoxLayout, QWidget

from plugins.dataflow.flow import Flow, named_tasks
from workbench.plugin_api import KERNEL, counted, format_shape
from workbench.plugin_api.widgets import Facts, colours, plain_label, tooltip

_MOST_READS, _MOST_TASKS, _FIRST_VALUES = 12, 40, 3
_MOST_PIXELS = 256  # along each side of the heat map
_ROW_LENGTH = 32  # of a tensor that is only channels


@dataclass(frozen=True)
class Produced:
    """A task's result, as planes to look at, with its summary. It is made on a worker."""

    planes: np.ndarray  # plane, row, column
    summary: str
    limit: float  # the largest finite magnitude
    shape: tuple[int, ...]

    @classmethod
    def of(cls, tensor: np.ndarray) -> "Produced":
        values = tensor.ravel()
        finite = values[np.isfinite(values)].astype(np.float32)
        first = ", ".join(f"{value:.4g}" for value in values[:_FIRST_VALUES].tolist())
        lines = [first + (", …" if values.size > _FIRST_VALUES else "")]
        if finite.size:
            lines.append(f"from {finite.min():.4g} to {finite.max():.4g}")
        if finite.size < values.size:
            lines.append(f"not finite: {values.size - finite.size:,}")
        height, width = tensor.shape[-2:]
        if height == width == 1:
            width = _ROW_LENGTH if values.size % _ROW_LENGTH == 0 else values.size
        planes = tensor.reshape((-1, height, width) if height > 1 else (1, -1, width))
        return cls(planes, "\n".join(lines), float(np.abs(finite).max(initial=0)), tensor.shape)


class HeatMap(QWidget):
    """Positive values in one colour and negative in another, stronger as they grow."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedSize(72, 72)
        self.setAccessibleName("Heat map of the task's result")
        self._produced: Produced | None = None
        self._plane = 0

    def show_plane(self, produced: Produced, plane: int) -> None:
        self._produced, self._plane = produced, plane
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._produced is None:
            return
        plane, now = self._produced.planes[self._plane], colours()
        steps = [-(-side // _MOST_PIXELS) for side in plane.shape]
        levels = np.nan_to_num(
            plane[:: steps[0], :: steps[1]].astype(np.float32) / (self._produced.limit or 1)
        )
        levels = levels.clip(-1, 1)[..., None]
        base, positive, negative = (np.array(QColor(c).getRgb()) for c in (now.base, now.edited, now.accent))
        pixels = (base + (np.where(levels < 0, negative, positive) - base) * np.sqrt(np.abs(levels))).astype(
            np.uint8
        )
        image = QImage(
            pixels.tobytes(), pixels.shape[1], pixels.shape[0], QImage.Format.Format_RGBA8888
        ).copy()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, image.width() > self.width())
            painter.drawImage(QRectF(self.rect()), image)
            painter.setPen(QColor(now.border))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip and self._produced:
            planes = self._produced.planes
            row, column = (
                event.y() * planes.shape[1] // self.height(),
                event.x() * planes.shape[2] // self.width(),
            )
            flat = np.ravel_multi_index((self._plane, row, column), planes.shape, mode="clip")
            index = [int(part) for part in np.unravel_index(flat, self._produced.shape)]
            QToolTip.showText(event.globalPos(), tooltip(f"{index} = {planes.flat[flat]}"), self)
            return True
        return super().event(event)


class TaskDetails(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.title = plain_label(role="heading", wrap=True)
        self.facts = Facts()
        self.hint = plain_label(role="muted", wrap=True)
        self.values = plain_label(wrap=True, selectable=True)
        self.heat_map = HeatMap()
        self.channel = QSpinBox(prefix="channel ")
        self.channel.setToolTip("The channel that the heat map shows")
        self.channel.valueChanged.connect(self._show_plane)
        self._produced: Produced | None = None

        self._tensor = QWidget()
        beside = QVBoxLayout()
        beside.setSpacing(1)
        beside.addWidget(plain_label("Result on the software model", role="muted"))
        beside.addWidget(self.values)
        beside.addWidget(self.channel, alignment=Qt.AlignmentFlag.AlignLeft)
        row = QHBoxLayout(self._tensor)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.heat_map, alignment=Qt.AlignmentFlag.AlignTop)
        row.addLayout(beside, 1)
        body = QWidget()
        body.setProperty("role", "page")
        body.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        column = QVBoxLayout(body)
        column.setContentsMargins(8, 4, 8, 4)
        column.setSpacing(4)
        for part in (self.title, self._tensor, self.facts, self.hint):
            column.addWidget(part)
        column.addStretch()
        for label in (self.title, self.values):
            label.setMinimumWidth(1)  # a long name is cut, and does not widen the pane
        self.setWidget(body)

    def show_task(self, flow: Flow, task: int | None) -> None:
        self.title.setText(
            flow.summary() if task is None else f"Task {task}: {flow.program.meaning(task).operation}"
        )
        self.facts.show_facts(() if task is None else _facts(flow, task))

    def show_produced(self, produced: Produced | None, hint: str = "") -> None:
        self._produced = produced
        self.hint.setText(hint)
        self._tensor.setVisible(produced is not None)
        self.values.setText(produced.summary if produced else "")
        if produced is not None:
            self.channel.setVisible(len(produced.planes) > 1)
            self.channel.setMaximum(len(produced.planes) - 1)
            self._show_plane()

    def _show_plane(self) -> None:
        if self._produced is not None:
            self.heat_map.show_plane(self._produced, self.channel.value())


def _facts(flow: Flow, task: int) -> list[tuple[str, str]]:
    reads, result = flow.reads[task], flow.program.meaning(task).result
    by_origin = defaultdict(list)
    for read in reads[:_MOST_READS]:
        origin = "Unwritten" if read.unwritten else "Kernel" if read.role == KERNEL else "Input"
        by_origin[origin if read.writer is None else f"From {read.writer}"].append(flow.span(read))
    readers, later = flow.readers.get(task), flow.overwriters.get(task)
    return [
        *((origin, "\n".join(spans)) for origin, spans in by_origin.items()),
        ("And", counted(len(reads) - _MOST_READS, "more read") if len(reads) > _MOST_READS else ""),
        ("Writes", f"{flow.program.writes(task)}, {format_shape(result.shape)}"),
        ("Feeds", named_tasks(readers, _MOST_TASKS) if readers else "nothing" if task in flow.unused else ""),
        ("Before", f"{named_tasks(later, _MOST_TASKS)} (memory reuse)" if later else ""),
    ]
