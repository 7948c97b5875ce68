"""The Weights pane: follows the selected task, and offers each of its grids."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QToolButton, QWidget

from decoders.progress import Progress
from workbench.ui.features.replay.session import Replays
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from decoders.layer_weights.grids import Grid
    from decoders.program import Program
    from workbench.ui.features.weights.grid_view import GridView


class _Found(NamedTuple):
    titles: list[str]
    remark: str
    grid: Grid
    original: Grid | None
    sample: NDArray


class WeightsPane(ContentOrPlaceholder):
    def __init__(self, context: Context) -> None:
        super().__init__(QWidget(), "")
        self._context = context
        self._shown: object = None
        self._wanted = ""  # the title of the grid that the user last picked
        self.view: GridView | None = None
        self.chooser = QComboBox()
        self.chooser.setToolTip("Which of the task's weights to show")
        self.chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.note = ElidedLabel(role="muted")
        self.export_button, self.import_button = (
            self._button("Export…", "weights.export"),
            self._button("Import…", "weights.import"),
        )
        bar = control_bar(self.note, self.chooser, self.export_button, self.import_button)
        self._column = stack(self.content, bar)
        self._column.setStretch(0, 0)
        self.chooser.textActivated.connect(self._pick)
        context.selection.changed.connect(self._refresh)
        context.documents.changed.connect(self._refresh)
        context.shared(Replays).changed.connect(self._refresh)
        context.panes["weights"].visibilityChanged.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _button(self, text: str, name: str) -> QToolButton:
        button, action = QToolButton(), self._context.actions[name]
        button.setText(text)
        button.setToolTip(action.toolTip())
        button.clicked.connect(action.trigger)
        return button

    def _pick(self, title: str) -> None:
        self._wanted = title
        self._refresh()

    def _refresh(self) -> None:
        document, task = self._context.program_document, self._context.selection.current.task or 0
        if document is None or task >= len(document.program.chain):
            self._shown = None
            self.show_placeholder("Select a task of a program to see and edit its weights or lookup table.")
            return
        program, wanted = document.program, self._wanted
        if not self.isVisible():
            return
        inputs = self._context.shared(Replays).inputs(document)
        if (program, task, wanted, inputs) == self._shown:
            return
        self._shown = subject = program, task, wanted, inputs
        original, origin = document.original, document.origin_of(task)

        def show(found: _Found | str) -> None:
            if subject == self._shown:
                self._show(document, program, found)

        self._context.jobs.submit(
            lambda progress: _read(program, task, wanted, original, origin, inputs, progress),
            label="Reading the weights",
            on_done=show,
            replaces=self,
            owner=self,
        )

    def _show(self, document: ProgramDocument, program: Program, found: _Found | str) -> None:
        if isinstance(found, str):
            self.show_placeholder(f"{document.name} holds no weights. {found}")
            return
        if self.view is None:
            from workbench.ui.features.weights.grid_view import GridView

            self.view = GridView(self._context)
            self._column.addWidget(self.view, 1)
            self.content.setFocusProxy(self.view)
        titles, remark, grid, original, sample = found
        self.chooser.clear()
        self.chooser.addItems(titles)
        self.chooser.setCurrentText(grid.title)
        hint = "Type over a value to change it." if grid.edit else ""
        self.note.set_text(" ".join(filter(None, (remark, grid.note, hint))))
        self.view.show_grid(document, program, grid, original, sample)
        self.show_content()


def _read(
    program: Program,
    task: int,
    wanted: str,
    original: Program,
    origin: int | None,
    inputs: dict[str, str],
    progress: Progress,
) -> _Found | str:
    """The grid to show, or why there is none. `origin` is the task's number in the `original`."""
    from decoders.layer_weights.grids import grids_of
    from workbench.workflows.weights import fetched_weights

    grids, remark = grids_of(program, task, fetched_weights(program, task, inputs, progress))
    if not grids:
        return remark
    grid = next((each for each in grids if each.title == wanted), grids[0])
    earlier = [] if program is original or origin is None else grids_of(original, origin).grids
    before = next((each for each in earlier if (each.title, each.shape) == (grid.title, grid.shape)), None)
    return _Found([each.title for each in grids], remark, grid, before, grid.sample())
