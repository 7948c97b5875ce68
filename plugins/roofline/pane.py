"""The Roofline pane: the plot, what it means in words, and each task's cost."""

from dataclasses import dataclass, field

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QHBoxLayout,
    QScrollArea,
    QSplitter,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from plugins.roofline import report
from plugins.roofline.cost import Roofline, estimate
from plugins.roofline.plot import (
    PROGRAM_SIGNS,
    SYMBOLS,
    PlotPoint,
    PlotSeries,
    RooflinePlot,
    program_marks,
    task_marks,
)
from plugins.roofline.table import WIDTH_SAMPLES, CostModel
from workbench.plugin_api import OpenProgram, PaneContext, Program, Progress, ReplayTime, WorkbenchError
from workbench.plugin_api.widgets import ContentOrPlaceholder, FastTable, colours, plain_label, stack

_EMPTY = "Open a program to estimate its cost. The demos cnn-layer and transformer-token are the extremes."


@dataclass
class _Shown:
    document: OpenProgram
    program: Program
    roofline: Roofline
    marks: list[PlotPoint]
    timings: list[ReplayTime] = field(default_factory=list)


class RooflinePane(QWidget):
    def __init__(self, context: PaneContext) -> None:
        super().__init__()
        self._context = context
        self._wanted: list[Program] = []
        self._shown: list[_Shown] = []  # the selected program, then any that is laid over it
        self._others: list[OpenProgram | None] = [None]
        self._overlaid: OpenProgram | None = None
        self._following = False

        self.plot, self.model = RooflinePlot(), CostModel(self)
        context.style_plot(self.plot)
        self.table = FastTable(self.model)
        self.table.setAccessibleName("Cost of each task")
        self.table.set_column_widths(WIDTH_SAMPLES)
        self.table.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.table.setSortingEnabled(True)
        self.overlay = QComboBox()
        self.overlay.setToolTip("Plot a second open program with this one")
        self.overlay.setAccessibleName("Overlay")
        self.overlay.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.overlay.setMinimumContentsLength(24)
        self.headlines = [plain_label(role="heading", wrap=True) for _ in range(2)]
        self.stories = [plain_label(wrap=True, selectable=True) for _ in range(2)]
        self.buttons = {
            text: context.button(text, tip, run)
            for text, tip, run in (
                ("Fit", "Show every point again", self.plot.reset_view),
                ("Add to Notebook", "Keep this estimate as a finding", self._accept),
            )
        }
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.addTab(self._summary(), "Summary")
        self.tabs.addTab(self.table, "Tasks")
        self.tabs.setCornerWidget(self._controls())

        splitter = QSplitter()
        splitter.addWidget(self.plot)
        splitter.addWidget(self.tabs)
        splitter.setSizes([560, 700])
        self.pages = ContentOrPlaceholder(splitter, _EMPTY)
        stack(self, self.pages)
        self.setFocusProxy(self.tabs)

        self.overlay.activated.connect(context.guarded(self._choose_overlay))
        self.table.row_changed.connect(lambda row: self._choose_task(0, self.model.task_at(row)))
        self.model.modelReset.connect(context.guarded(self._show_task))
        self.plot.task_clicked.connect(self._choose_task)
        context.add_action(
            "Overlay Next Program", "Plot the next open program with this one", self._next_overlay
        )
        context.on("selection", self._follow)
        context.on("programs", self._follow)
        context.on("replay", self._read_timings)
        context.on("theme", lambda: self._draw(reset_view=False))
        self._follow()

    def _summary(self) -> QWidget:
        body = QWidget()
        body.setProperty("role", "page")
        body.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        column = QVBoxLayout(body)
        column.setContentsMargins(8, 6, 8, 4)
        column.setSpacing(2)
        for headline, story in zip(self.headlines, self.stories, strict=True):
            headline.setMinimumWidth(1)
            story.setContentsMargins(0, 0, 0, 5)
            column.addWidget(headline)
            column.addWidget(story)
        column.addStretch()
        column.addWidget(plain_label(f"{SYMBOLS}\n{report.BASIS}", role="muted", wrap=True))
        area = QScrollArea(widgetResizable=True)
        area.setFrameShape(QFrame.Shape.NoFrame)
        area.setWidget(body)
        return area

    def _controls(self) -> QWidget:
        controls = QWidget()
        row = QHBoxLayout(controls)
        row.setContentsMargins(0, 0, 4, 0)
        row.setSpacing(6)
        for control in (self.overlay, *self.buttons.values()):
            row.addWidget(control)
        return controls

    def _follow(self) -> None:
        current = self._context.current
        if current is not None and current is self._overlaid and self._shown:  # the two change places
            self._overlaid = self._shown[0].document
        self._offer_overlays(current)
        documents = [document for document in (current, self._overlaid) if current and document]
        programs = [document.program for document in documents]
        if programs == self._wanted:
            self._show_task()
            return
        self._wanted = programs
        if not documents:
            self._shown = []
            self.pages.show_placeholder(_EMPTY)
            return
        known = {shown.program: shown for shown in self._shown}

        def work(progress: Progress) -> list[_Shown]:
            for document, program in zip(documents, programs, strict=True):
                if program not in known:
                    roofline = estimate(program, progress)
                    known[program] = _Shown(document, program, roofline, task_marks(roofline))
            return [known[program] for program in programs]

        def stopped(message: str) -> None:
            if programs is self._wanted:
                self._shown, self._wanted = [], []  # the next selection tries again
                self.pages.show_placeholder(f"There is no estimate: {message}")

        self._context.run(
            f"Estimating the cost of {documents[0].name}", work, self._show, stopped, replaces="cost"
        )

    def _offer_overlays(self, current: OpenProgram | None) -> None:
        usable = (
            d for d in self._context.programs if d.program.generation == "H13" and not d.program.damaged
        )
        others: list[OpenProgram | None] = [None, *(d for d in usable if d is not current)]
        if current is not None and self._overlaid not in others:
            self._overlaid = None
        with QSignalBlocker(self.overlay):
            if others != self._others or not self.overlay.count():
                self._others = others
                self.overlay.clear()
                self.overlay.addItems(
                    [f"Overlay {other.name}" if other else "No overlay" for other in others]
                )
            self.overlay.setCurrentIndex(others.index(self._overlaid) if self._overlaid in others else 0)

    def _choose_overlay(self) -> None:
        self._overlaid = self._others[self.overlay.currentIndex()]
        self._follow()

    def _next_overlay(self) -> None:
        if len(self._others) < 2:
            raise WorkbenchError("open a second H13 program to lay over this one")
        self.overlay.setCurrentIndex((self.overlay.currentIndex() + 1) % len(self._others))
        self._choose_overlay()

    def _show(self, shown: list[_Shown]) -> None:
        if [each.program for each in shown] == self._wanted:
            self._shown = shown
            self.model.show_roofline(shown[0].roofline)
            self.plot.setVisible(any(each.roofline.total.has_roofs for each in shown))
            self._draw()
            self.pages.show_content()
            self._read_timings()

    def _read_timings(self) -> None:
        shown = self._shown

        def show(timings: list[list[ReplayTime]]) -> None:
            if shown is self._shown and timings != [each.timings for each in shown]:
                for each, times in zip(shown, timings, strict=True):
                    each.timings = times
                self._draw()

        if shown:
            self._context.use_notebook(
                lambda notebook: [notebook.replay_times(s.program) for s in shown], show
            )

    def _draw(self, *, reset_view: bool = True) -> None:
        self.plot.series = [
            PlotSeries(each.document.name, each.marks, program_marks(each.roofline, each.timings, number))
            for number, each in enumerate(self._shown)
        ]
        self.plot.redraw()
        if reset_view:
            self.plot.reset_view()
        for number, (headline, story) in enumerate(zip(self.headlines, self.stories, strict=True)):
            headline.setVisible(number < len(self._shown))
            story.setVisible(number < len(self._shown))
            for each in self._shown[number : number + 1]:
                headline.setText(f"{PROGRAM_SIGNS[number]} {report.headline(each.roofline)}")
                headline.setStyleSheet(f"color: {colours().series[number]}")
                story.setText("\n".join([report.story(each.roofline), *report.timing_lines(each.timings)]))

    def _show_task(self) -> None:
        if self._shown and self._shown[0].document is self._context.current:
            self.plot.select(self._context.task)
            self._following = True
            try:
                self.table.go_to_row(self.model.row_of(self._context.task))
            finally:
                self._following = False

    def _choose_task(self, series: int, task: int | None) -> None:
        if not self._following and task is not None and series < len(self._shown):
            self._context.guarded(lambda: self._context.select(self._shown[series].document, task))()

    def _accept(self) -> None:
        if not self._shown:
            raise WorkbenchError("there is no estimate yet: open a program")
        shown = self._shown[0]
        text = report.finding(shown.roofline, shown.timings)
        self._context.use_notebook(
            lambda notebook: notebook.add_finding(text, capture=shown.document, tags=["roofline"]),
            lambda number: self._context.show_status(f"Added finding #{number} to the notebook"),
        )
