"""The upper part of a program's tab: its tasks, and a filter for them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QToolButton, QWidget

from decoders.errors import WorkbenchError
from decoders.fields.field import Field
from decoders.search import matching_tasks
from decoders.summary import headline, how_far_checked
from workbench.ui.features.program.task_table import TaskTable
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.elided_label import ElidedLabel
from workbench.ui.widgets.filter_box import FilterBox, control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.table import Mark
from workbench.ui.widgets.text import tooltip
from workbench.ui.widgets.theme import Tone

if TYPE_CHECKING:
    from decoders.explain.layers import LayerGroup
    from decoders.progress import Progress

_FILTER_TIP = (
    "Show the tasks that have these words in their operation, shape or tensors, "
    "and that meet conditions on raw field values: conv Cin>=64 NonlinearMode=relu"
)
_TYPING_MS = 150
_LEAST_ROWS = 5


class TaskPanel(QWidget):
    def __init__(self, context: Context, document: ProgramDocument) -> None:
        super().__init__()
        self._context, self._document = context, document
        self._task: int | None = None
        self._tensor: str | None = None
        self._matches: Any = None
        self._layers: Mapping[int, LayerGroup] = {}  # by task, while the table is folded
        self._damaged: set[int | None] = set()
        self.columns: list[Field] = []
        self.table = TaskTable()
        self.table.mark = self._mark
        self.table.count_notes = lambda task: context.hooks.count_notes(Selection(document, task))
        context.hooks.marks_changed.connect(self.table.tasks.refresh)
        self.summary = ElidedLabel(role="muted")
        self.filter = FilterBox("Filter tasks", _FILTER_TIP, self.table)
        self.filter.setFixedWidth(self.fontMetrics().horizontalAdvance("m") * 17)
        self.by_layer = QToolButton()
        self.by_layer.setText("By Layer")
        self.by_layer.setCheckable(True)
        self.by_layer.setToolTip("Show one row for each layer, in place of each task")
        self.by_layer.toggled.connect(self._search)
        self._bar = control_bar(self.summary, self.by_layer, self.filter)
        stack(self, self._bar, self.table)
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._search)
        self.filter.textChanged.connect(self._typing.start)
        self.filter.returnPressed.connect(self._search)

    def refresh(self) -> None:
        program = self._document.program
        errors = (p.offset for p in program.problems[:1000] if p.severity == "error")
        self._damaged = {program.chain.task_at(offset - program.chain_offset) for offset in errors}
        found = (program.table.field(field.key) for field in self.columns)
        self.columns = [field for field in found if field is not None]
        self._bar.setToolTip(tooltip(how_far_checked(program)))
        if len(self._layers) != len(program.chain):
            self._layers = {}
        self._show_rows(None if self._matches is None else self._matches[self._matches < len(program.chain)])
        if self._matches is not None or self.by_layer.isChecked():
            self._search()

    def select(self, task: int | None, tensor: str | None) -> None:
        self._task = task
        self.table.select_task(task)
        if tensor != self._tensor:
            self._tensor = tensor
            self.table.tasks.refresh()

    def toggle_column(self, field: Field) -> None:
        others = [other for other in self.columns if other.key != field.key]
        self.columns = others if len(others) < len(self.columns) else [*others, field]
        self._show_rows(self._matches)

    def preferred_height(self, room: int) -> int:
        """Enough for every task, or for as many whole rows as fit in `room`."""
        fixed = self._bar.sizeHint().height() + self.table.height_for(0) + 1
        row = self.table.height_for(1) - self.table.height_for(0)
        return fixed + row * max(
            min(len(self._document.program.chain), max((room - fixed) // row, _LEAST_ROWS)), 1
        )

    def start_find(self) -> None:
        self.filter.begin()

    def find_next(self, step: int = 1) -> None:
        if count := self.table.tasks.rowCount():
            self.table.go_to_row((self.table.currentIndex().row() + step) % count)

    def find_previous(self) -> None:
        self.find_next(-1)

    def _search(self) -> None:
        self._typing.stop()
        program, query = self._document.program, self.filter.text().strip()
        by_layer = self.by_layer.isChecked()

        def find(progress: Progress) -> tuple[Any, Mapping[int, LayerGroup]]:
            from decoders.explain.explanation import explain

            matches = matching_tasks(program, query, progress) if query else None
            return matches, explain(program, progress).group_of if by_layer else {}

        def show(found: tuple[Any, Mapping[int, LayerGroup]]) -> None:
            if program is not self._document.program:  # it was edited meanwhile
                self._search()
                return
            matches, self._layers = found
            self._show_rows(matches)

        self._context.jobs.submit(
            find,
            label="Finding the layers" if by_layer else "Filtering tasks",
            on_done=show,
            on_error=self._show_fault,
            replaces=self,
            owner=self,
        )

    def _show_rows(self, matches: Any) -> None:
        self._matches, program = matches, self._document.program
        self.filter.show_fault("")
        self.summary.set_text(("" if matches is None else f"{len(matches):,} shown  ·  ") + headline(program))
        rows = matches
        if self._layers:
            tasks = self._layers if matches is None else matches.tolist()
            rows = sorted({self._layers[task].tasks[-1] for task in tasks})
        self.table.show_program(program, rows, self.columns, self._layers)
        self.table.select_task(self._task)

    def _show_fault(self, error: Exception) -> None:
        if not isinstance(error, WorkbenchError):
            raise error
        self.filter.show_fault(str(error))
        self.summary.set_text(str(error))

    def _mark(self, row: int) -> Mark | None:
        task = int(self.table.shown[row])
        tasks = self._layers[task].tasks if self._layers else (task,)
        return next(filter(None, map(self._mark_of_task, tasks)), None)

    def _mark_of_task(self, task: int) -> Mark | None:
        program = self._document.program
        if task in self._damaged:
            return Mark("✕", Tone.ERROR)
        if self._tensor is not None:
            names = (
                name.rpartition("+0x")[0] or name for name in (*program.reads(task), program.writes(task))
            )
            if self._tensor in names:
                return Mark("◆", Tone.ACCENT)
        return (
            Mark("●", Tone.EDITED)
            if self._document.patches and self._document.lineage.is_edited(task)
            else None
        )
