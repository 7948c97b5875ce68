"""The table of a program's tasks. It knows nothing of the window, so a comparison can show two of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QSize, Signal

from decoders.fields.field import Field
from decoders.fields.values import format_value
from decoders.meaning.streams import format_shape
from workbench.ui.widgets.table import FastTable, Mark
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.theme import Tone

if TYPE_CHECKING:
    from decoders.explain.layers import LayerGroup
    from decoders.program import Program

GAP = -1
_MOST_ROWS_REFITTED = 1000  # after an edit; in a longer list, it is seldom to a row that is measured
NUMBER, OPERATION, ENGINE, SHAPE, READS, WRITES, NOTES = range(7)
_TITLES = ("#", "Operation", "Engine", "Result shape", "Reads", "Writes", "Notes")


class TaskTable(FastTable):
    """A task is decoded when its row is first painted. Call `tasks.refresh` if marks or notes change."""

    task_selected = Signal(int)
    """The user moved to this task."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Tasks")
        self.tasks = TableModel[int](_TITLES, self)
        self.shown: NDArray[np.int64] = np.zeros(0, np.int64)
        """The task in each row."""
        self.mark: Callable[[int], Mark | None] = lambda row: None
        """A sign and a colour for a row that is edited, or differs."""
        self.count_notes: Callable[[int], int] = lambda task: 0
        self._program: Program | None = None
        self._columns: list[Field] = []
        self._layers: Mapping[int, LayerGroup] = {}
        self.setModel(self.tasks)
        self._moving = False
        self.row_changed.connect(self._announce)
        self.pressed.connect(self._announce)  # the cursor may be on that row already

    def show_program(
        self,
        program: Program,
        rows: Sequence[int] | NDArray | None = None,
        columns: Sequence[Field] = (),
        layers: Mapping[int, LayerGroup] | None = None,
    ) -> None:
        """`rows` is the task in each row, or GAP; by default all. Each of `columns` gets a column.

        With `layers`, by task, a row stands for the whole layer that ends in its task.
        """
        self._layers = layers or {}
        self.shown = np.arange(len(program.chain)) if rows is None else np.asarray(rows, np.int64)
        self._program, self._columns = program, list(columns)
        scrolled, titles = self.verticalScrollBar().value(), [*_TITLES, *(field.name for field in columns)]
        self.tasks.title_tips = {at: field.full_name for at, field in enumerate(columns, len(_TITLES))}
        same_form = (len(self.shown), titles) == (len(self.tasks.rows), self.tasks.titles)
        self.tasks.show_rows(range(len(self.shown)), self._cells, titles=titles, keep_cursor=True)
        self.updateGeometries()
        self.verticalScrollBar().setValue(scrolled)
        count = len(program.chain)
        if not same_form or len(self.shown) <= _MOST_ROWS_REFITTED:
            self.share_width(f"{count}…{count} ●" if self._layers else f"{count} ●")

    def select_task(self, task: int | None) -> None:
        """Move to a task, without a signal. One that has no row leaves nothing selected."""
        if task is not None and task in self._layers:
            task = self._layers[task].tasks[-1]
        rows = np.flatnonzero(self.shown == task)
        self._moving = True
        if len(rows):
            self.go_to_row(int(rows[0]))
        else:
            self.selectionModel().clear()
        self._moving = False

    def height_for(self, rows: int) -> int:
        return self.horizontalHeader().sizeHint().height() + rows * self.verticalHeader().defaultSectionSize()

    def minimumSizeHint(self) -> QSize:
        return QSize(120, self.height_for(1))

    def _cells(self, row: int) -> Cells:
        program, task, mark = self._program, int(self.shown[row]), self.mark(row)
        if program is None or task == GAP:
            return Cells(["—", *[""] * (self.tasks.columnCount() - 1)], {NUMBER: Tone.MUTED})
        meaning = program.meaning(task)
        layer = self._layers.get(task)
        tasks = layer.tasks if layer else (task,)
        number = f"{tasks[0]}…{task}" if len(tasks) > 1 else str(task)
        texts = [
            f"{number} {mark.sign}" if mark else number,
            layer.title if layer else meaning.operation,
            " ".join(dict.fromkeys(program.meaning(each).engine for each in tasks)),
            format_shape(meaning.result.shape),
            ", ".join(_outside_reads(program, tasks)),
            program.writes(task),
            str(sum(map(self.count_notes, tasks)) or ""),
            *(format_value(field, program.chain[task].value(field)) for field in self._columns),
        ]
        tints = dict.fromkeys(range(len(texts)), (mark.tone, 0.14)) if mark else {}
        return Cells(texts, {NUMBER: mark.tone if mark else Tone.MUTED, ENGINE: Tone.MUTED}, tints)

    def _announce(self) -> None:
        if not self._moving and (task := int(self.shown[self.currentIndex().row()])) != GAP:
            self.task_selected.emit(task)


def _outside_reads(program: Program, tasks: Sequence[int]) -> list[str]:
    """What these tasks read, less the places that earlier ones among them have written."""
    reads, written = list[str](), {"previous task"} if len(tasks) > 1 else set[str]()
    for task in tasks:
        reads += [name for name in program.reads(task) if name not in written]
        written.add(program.writes(task))
    return reads if len(tasks) == 1 else list(dict.fromkeys(reads))
