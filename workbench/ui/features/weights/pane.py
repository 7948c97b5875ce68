"""The Weights pane: follows the selected task, and offers each of its grids."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QWidget

from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.placeholder import ContentOrPlaceholder

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from decoders.weights.grids import Grid
    from workbench.ui.features.weights.grid_view import GridView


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
        self._column = stack(self.content, control_bar(self.note, self.chooser))
        self._column.setStretch(0, 0)
        self.chooser.textActivated.connect(self._pick)
        context.selection.changed.connect(self._refresh)
        context.documents.changed.connect(self._refresh)
        context.panes["weights"].visibilityChanged.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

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
        if (program, task, wanted) == self._shown or not self.isVisible():
            return
        self._shown = subject = program, task, wanted

        def read(_: object) -> tuple[list[Grid], int, NDArray | None]:
            from decoders.weights.grids import grids_of

            grids = grids_of(program, task)
            chosen = next((index for index, grid in enumerate(grids) if grid.title == wanted), 0)
            return grids, chosen, grids[chosen].sample() if grids else None

        def show(found: tuple[list[Grid], int, NDArray | None]) -> None:
            if subject == self._shown:
                self._show(document, task, *found)

        self._context.jobs.submit(read, label="Reading the weights", on_done=show, replaces=self, owner=self)

    def _show(
        self, document: ProgramDocument, task: int, grids: list[Grid], chosen: int, sample: NDArray | None
    ) -> None:
        if sample is None:
            self.show_placeholder(f"{document.name} holds no weights.")
            return
        if self.view is None:
            from workbench.ui.features.weights.grid_view import GridView

            self.view = GridView(self._context)
            self._column.addWidget(self.view, 1)
            self.content.setFocusProxy(self.view)
        grid = grids[chosen]
        self.chooser.clear()
        self.chooser.addItems([each.title for each in grids])
        self.chooser.setCurrentIndex(chosen)
        notes = [grid.note]
        if len(grids) == 1 and document.program.generation == "H13":
            notes.insert(0, f"Task {task} fetches none of its own.")
        if grid.editable:
            notes.append("Type over a value to change it.")
        self.note.set_text(" ".join(notes))
        self.view.show_grid(document, grid, sample)
        self.show_content()
