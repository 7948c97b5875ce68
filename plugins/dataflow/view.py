"""The zoomable graph. A node is no Qt item: only what is in sight is painted, in less detail from afar."""

from collections import defaultdict

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPen,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QFrame, QGraphicsScene, QGraphicsView, QToolTip

from plugins.dataflow.drawing import Painter, box_of, describe_node
from plugins.dataflow.flow import Flow
from plugins.dataflow.layout import GraphNode, NodeKind, Picture, lay_out
from plugins.dataflow.surface import QtSurface, window_palette
from workbench.plugin_api import Engine, Progress, explain
from workbench.plugin_api.widgets import tooltip

ZOOM_STEP = 1.25
_MOST_ZOOM, _READABLE_ZOOM, _TEXT_ZOOM = 3.0, 0.6, 0.4
_MOST_DETAILED_NODES = 500  # in sight at once; more are painted as plain blocks
_OVERHANG = 20  # of a halo or an arrow, past its node


class IndexedPicture:
    """A picture, indexed for finding what lies in a rectangle. It is made on a worker."""

    def __init__(self, flow: Flow, progress: Progress, *, by_layer: bool = False) -> None:
        self.flow = flow
        layers = explain(flow.program, progress).groups if by_layer else []
        self.picture: Picture = lay_out(flow, progress, layers)
        nodes = self.picture.nodes
        self._nodes = np.array([(n.x, n.y - n.height / 2, n.x + n.width, n.y + n.height / 2) for n in nodes])
        spans = ((link.path, [node.y for node in link.path]) for link in self.picture.links)
        self._links = np.array([(path[0].x, min(ys), path[-1].x, max(ys)) for path, ys in spans])
        self.rectangles = [QRectF(*box_of(node)) for node in nodes]
        meanings = flow.program.meanings
        self.looks = [
            meanings[node.task].engine if node.kind is NodeKind.TASK else node.kind for node in nodes
        ]

    def nodes_in(self, area: QRectF) -> list[int]:
        return _touching(self._nodes, area)

    def links_in(self, area: QRectF) -> list[int]:
        return _touching(self._links, area)


def _touching(boxes: np.ndarray, area: QRectF) -> list[int]:
    left, top, right, bottom = boxes.reshape(-1, 4).T
    across = (left <= area.right()) & (right >= area.left())
    return np.flatnonzero(across & (top <= area.bottom()) & (bottom >= area.top())).tolist()


class GraphView(QGraphicsView):
    """Drag to pan, and turn the wheel to zoom. Left and Right follow the data; Up and Down step by task."""

    task_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setScene(QGraphicsScene(self))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.NoAnchor)
        self.setAccessibleName("Dataflow graph")
        self.graph: IndexedPicture | None = None
        self.selected: int | None = None
        self._pressed_at = QPoint()
        self._least_fitted: float | None = _READABLE_ZOOM  # None once the user has chosen a zoom

    @property
    def zoom(self) -> float:
        return self.transform().m11()

    def show_graph(self, graph: IndexedPicture, *, keep_view: bool) -> None:
        self.graph = graph
        self.setSceneRect(0, 0, graph.picture.width, graph.picture.height)
        if not keep_view:
            self._least_fitted, self.selected = _READABLE_ZOOM, None
            self._refit()
            self.centerOn(0, 0)
        self._refit()
        self.viewport().update()

    def select(self, task: int | None) -> None:
        known = self.graph is not None and task is not None and task < len(self.graph.flow)
        self.selected = task if known else None
        self._show_selected()
        self.viewport().update()

    def fit(self) -> None:
        self._least_fitted = 0
        self._refit()

    def zoom_by(self, factor: float, anchor: QPoint | None = None) -> None:
        """Keeps `anchor` still: by default the selected task if it is in sight, else the centre."""
        if anchor is None:
            anchor = self.viewport().rect().center()
            if self.graph and self.selected is not None:
                place = self.place_of(self.graph.picture.tasks[self.selected])
                anchor = place if self.viewport().rect().contains(place) else anchor
        fixed = self.mapToScene(anchor)
        self._least_fitted = None
        self._set_zoom(min(max(self.zoom * factor, min(self._fitting_zoom(), 0.5)), _MOST_ZOOM))
        self.centerOn(fixed + QPointF(self.viewport().rect().center() - anchor) / self.zoom)

    def place_of(self, node: GraphNode) -> QPoint:
        return self.mapFromScene(node.x + node.width / 2, node.y)

    def node_at(self, place: QPoint) -> GraphNode | None:
        found = self.graph.nodes_in(self.mapToScene(QRect(place, place)).boundingRect()) if self.graph else []
        return self.graph.picture.nodes[found[0]] if self.graph and found else None

    def _fitting_zoom(self) -> float:
        room, whole = self.maximumViewportSize(), self.sceneRect()
        return min(
            (room.width() - 2) / max(whole.width(), 1), (room.height() - 2) / max(whole.height(), 1), 1.0
        )

    def _refit(self) -> None:
        """Show it all, unless that would be too small to read and the user has not asked for it."""
        if self._least_fitted is not None:
            zoom = self._fitting_zoom()
            self._set_zoom(zoom if zoom >= self._least_fitted else 0.9)

    def _set_zoom(self, zoom: float) -> None:
        self.setTransform(QTransform.fromScale(max(zoom, 1e-4), max(zoom, 1e-4)))

    def _show_selected(self) -> None:
        if self.graph and self.selected is not None:
            box = QRectF(*box_of(self.graph.picture.tasks[self.selected]))
            if not self.mapToScene(self.viewport().rect()).boundingRect().contains(box):
                self.centerOn(box.center())

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        palette = window_palette()
        painter.fillRect(QRectF(rect).adjusted(-1, -1, 1, 1), QColor(palette.background))
        if (graph := self.graph) is None:
            return
        area = QRectF(rect).adjusted(-_OVERHANG, -_OVERHANG, _OVERHANG, _OVERHANG)
        in_sight = graph.nodes_in(area)
        if len(in_sight) > _MOST_DETAILED_NODES:
            self._draw_blocks(painter, graph, in_sight)
            return
        surface = QtSurface(painter, with_text=self.zoom >= _TEXT_ZOOM)
        links = [graph.picture.links[index] for index in graph.links_in(area)]
        nodes = map(graph.picture.nodes.__getitem__, in_sight)
        Painter(graph.flow, surface, palette, self.selected).draw(nodes, links)

    def _draw_blocks(self, painter: QPainter, graph: IndexedPicture, in_sight: list[int]) -> None:
        palette, blocks = window_palette(), defaultdict(list)
        for index in in_sight:
            blocks[graph.looks[index]].append(graph.rectangles[index])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, self.zoom < 0.04)  # or thin blocks vanish
        painter.setPen(Qt.PenStyle.NoPen)
        for look, rectangles in blocks.items():
            colour = palette.of_engine(look) if isinstance(look, Engine) else palette.of_kind(look)
            faint = not isinstance(look, Engine) and look is not NodeKind.UNWRITTEN
            painter.setBrush(QColor(palette.tint(colour, 0.35 if faint else 0.75)))
            painter.drawRects(rectangles)
        if self.selected is not None:
            ring = QPen(QColor(palette.text), 2)
            ring.setCosmetic(True)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(ring)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            box = QRectF(*box_of(graph.picture.tasks[self.selected]))
            radius = max(0.7 * box.width(), 7 / self.zoom)
            painter.drawEllipse(box.center(), radius, radius)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._refit()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            node = self.node_at(event.pos())
            text = describe_node(self.graph.flow, node) if self.graph and node else ""
            QToolTip.showText(event.globalPos(), tooltip(text), self)
            return True
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.zoom_by(1 + event.value(), event.position().toPoint())
            return True
        return super().viewportEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms. Two fingers on a touchpad pan, as they do elsewhere, and zoom with Ctrl."""
        is_touchpad = event.phase() != Qt.ScrollPhase.NoScrollPhase
        if event.angleDelta().y() and (
            not is_touchpad or event.modifiers() & Qt.KeyboardModifier.ControlModifier
        ):
            self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position().toPoint())
        else:
            super().wheelEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position().toPoint()
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        place = event.position().toPoint()
        is_click = (place - self._pressed_at).manhattanLength() < QApplication.startDragDistance()
        if event.button() == Qt.MouseButton.LeftButton and is_click and (node := self.node_at(place)):
            self.task_chosen.emit(node.task)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """From afar, dive in to where the text can be read."""
        if self.zoom < _READABLE_ZOOM:
            self.zoom_by(1 / self.zoom, event.position().toPoint())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self.zoom_by(1 / ZOOM_STEP if key == Qt.Key.Key_Minus else ZOOM_STEP)
        elif key == Qt.Key.Key_0:
            self.fit()
        elif (steps := self._steps(key)) is None:
            super().keyPressEvent(event)
        elif steps:
            self.task_chosen.emit(steps[0])

    def _steps(self, key: Qt.Key) -> list[int] | None:
        """The tasks that a key leads to, best first. None if the key means something else."""
        if self.graph is None or not len(self.graph.flow):
            return None
        flow, task = self.graph.flow, self.selected or 0
        steps = {
            Qt.Key.Key_Left: flow.writers(task)[::-1],
            Qt.Key.Key_Right: flow.readers.get(task, []),
            Qt.Key.Key_Up: [max(task - 1, 0)],
            Qt.Key.Key_Down: [min(task + 1, len(flow) - 1) if self.selected is not None else 0],
            Qt.Key.Key_Home: [0],
            Qt.Key.Key_End: [len(flow) - 1],
        }
        return steps.get(key)
