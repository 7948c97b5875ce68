"""The Dataflow pane: the graph of the selected program."""

from collections.abc import Callable

from PySide6.QtCore import QSize
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QSplitter, QToolButton, QWidget

from plugins.dataflow.details import Produced, TaskDetails
from plugins.dataflow.drawing import draw_legend
from plugins.dataflow.export import to_dot, to_svg
from plugins.dataflow.flow import Flow
from plugins.dataflow.surface import QtSurface, window_palette
from plugins.dataflow.view import ZOOM_STEP, GraphView, IndexedPicture
from workbench.plugin_api import OpenProgram, PaneContext, Program, Progress, WorkbenchError, write_file
from workbench.plugin_api.widgets import Banner, ContentOrPlaceholder, control_bar, stack

_EMPTY = "Open a program to see which task feeds which."
_NO_REPLAY = "Replay (F5) to see the tensor that it produces."
_HOW_TO = "Click a task to see its byte ranges. Drag to pan, and turn the wheel to zoom."


class _Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setToolTip("Where the data lies between two tasks. Chained data goes straight to the next task.")

    def sizeHint(self) -> QSize:
        return QSize(360, 20)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            draw_legend(QtSurface(painter), window_palette(), 8, self.height() / 2)


class DataflowPane(QWidget):
    def __init__(self, context: PaneContext) -> None:
        super().__init__()
        self._context = context
        self._document: OpenProgram | None = None
        self._program: Program | None = None
        self._graph: IndexedPicture | None = None  # None while it is being made
        self._drawn: OpenProgram | None = None
        self.view, self.details, self.banner = GraphView(), TaskDetails(), Banner()
        self.buttons: dict[str, QToolButton] = {}

        self._by_layer = False
        buttons = (
            ("By Layer", "Fold by Layer", "Draw one box for each layer, or each task again", self._fold),
            ("−", "Zoom Out", "Zoom out (-)", lambda: self.view.zoom_by(1 / ZOOM_STEP)),
            ("+", "Zoom In", "Zoom in (+)", lambda: self.view.zoom_by(ZOOM_STEP)),
            ("Fit", "Fit", "Show the whole graph (0)", self.view.fit),
            ("SVG…", "Export SVG…", "Save the graph as an SVG picture", lambda: self._export("svg")),
            ("DOT…", "Export DOT…", "Save the graph for Graphviz", lambda: self._export("dot")),
            (
                "Add to Notebook",
                "Add to Notebook",
                "Keep the edges and byte ranges as a finding",
                self._accept,
            ),
        )
        bar = control_bar(_Legend(), *(self._button(*button) for button in buttons))
        self.buttons["Fold by Layer"].setCheckable(True)
        if row := bar.layout():
            row.setContentsMargins(0, 0, 4, 1)  # the graph needs the height
        left = QWidget()
        stack(left, bar, self.banner, self.view)
        splitter = QSplitter()
        splitter.setFocusProxy(self.view)
        splitter.addWidget(left)
        splitter.addWidget(self.details)
        splitter.setStretchFactor(0, 1)
        splitter.setSizes([980, 300])
        self.pages = ContentOrPlaceholder(splitter, _EMPTY)
        stack(self, self.pages)
        self.setFocusProxy(self.view)

        self.view.task_chosen.connect(self._choose)
        context.on("selection", self._follow)
        context.on("programs", self._follow)
        context.on("replay", self._show_produced)
        self._follow()

    def _button(self, text: str, name: str, tip: str, run: Callable[[], object]) -> QToolButton:
        button = self.buttons[name] = QToolButton()
        button.setText(text)
        button.setToolTip(tip)
        button.setAccessibleName(name)
        button.clicked.connect(self._context.guarded(run))
        self._context.add_action(name, tip, run)
        return button

    def _fold(self) -> None:
        self._by_layer = not self._by_layer
        self.buttons["Fold by Layer"].setChecked(self._by_layer)
        self._program = self._drawn = None
        self._follow()

    def _follow(self) -> None:
        document = self._context.current
        program = document.program if document else None
        if program is self._program:
            if self._graph is not None and self._context.task != self.view.selected:
                self._show_task()
            return
        self._document, self._program, self._graph = document, program, None
        if document is None or program is None:
            self._drawn = self.view.graph = None
            self.pages.show_placeholder(_EMPTY)
            return
        if document is not self._drawn:  # after an edit, the old graph stays until the new one is ready
            self.pages.show_placeholder(f"Following the data of {document.name}…")

        by_layer = self._by_layer

        def work(progress: Progress) -> IndexedPicture:
            return IndexedPicture(Flow(program, progress), progress, by_layer=by_layer)

        def stopped(message: str) -> None:
            if program is self._program:
                self._program = self._drawn = None  # the next selection tries again
                self.pages.show_placeholder(f"There is no graph of {document.name}: {message}")

        self._context.run(
            f"Following the data of {document.name}", work, self._show, stopped, replaces="graph"
        )

    def _show(self, graph: IndexedPicture) -> None:
        if graph.flow.program is self._program:
            self._graph = graph
            self.pages.show_content()
            self.banner.say(" ".join(graph.flow.warnings()), "warning")
            self.view.show_graph(graph, keep_view=self._drawn is self._document)
            self._drawn = self._document
            self._show_task()

    def _show_task(self) -> None:
        assert self._graph is not None
        self.view.select(self._context.task)
        self.details.show_task(self._graph.flow, self.view.selected)
        self._show_produced()

    def _show_produced(self) -> None:
        graph, document, task = self._graph, self._document, self.view.selected
        self.details.show_produced(None, _HOW_TO if task is None else "")
        if graph is None or document is None or task is None:
            return

        if failure := self._context.replay_failure(document):
            self.details.show_produced(None, f"The last replay gave no result: {failure}")
            return

        def work(progress: Progress) -> Produced | None:
            tensor = self._context.task_result(document, task, progress)
            return None if tensor is None or not tensor.size else Produced.of(tensor)

        def show(produced: Produced | None, message: str = _NO_REPLAY) -> None:
            if graph is self._graph and task == self.view.selected:
                self.details.show_produced(produced, "" if produced else message)

        self._context.run(
            f"Reading the result of task {task}", work, show, lambda why: show(None, why), replaces="tensor"
        )

    def _choose(self, task: int) -> None:
        if self._document is not None and self._graph is not None:
            self._context.select(self._document, task)

    def _ready(self) -> tuple[OpenProgram, IndexedPicture]:
        if self._document is None or self._graph is None:
            raise WorkbenchError("there is no graph yet: open a program, and wait for it to be drawn")
        return self._document, self._graph

    def _export(self, suffix: str) -> None:
        document, graph = self._ready()
        name = f"{document.name.rsplit('.', 1)[0]}.{suffix}"
        path = self._context.ask_save_path("Export Dataflow", name, f"{suffix.upper()} (*.{suffix})")
        if path is None:
            return
        captures = [program.path for program in self._context.programs if program.path]

        def work(progress: Progress) -> None:
            data = to_svg(graph.flow, graph.picture) if suffix == "svg" else to_dot(graph.flow)
            progress(1, 1)
            write_file(path, data, inputs=captures)

        self._context.run(f"Saving {path.name}", work, lambda _: self._context.show_status(f"Saved {path}"))

    def _accept(self) -> None:
        document, graph = self._ready()
        self._context.use_notebook(
            lambda notebook: notebook.add_finding(graph.flow.finding(), capture=document, tags=["dataflow"]),
            lambda number: self._context.show_status(f"Added finding #{number} to the notebook"),
        )
