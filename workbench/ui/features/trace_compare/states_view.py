"""The tab that lists the registers which differ between two moments."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QSpinBox, QWidget

from captures.diff.traces.changes import Noise
from captures.diff.traces.states import StateDiff
from captures.dumps import Snapshots
from captures.trace import Trace
from workbench.ui.features.trace_compare.frame import ComparisonFrame
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.filter_box import control_bar
from workbench.ui.widgets.layouts import stack
from workbench.ui.widgets.table_model import Cells
from workbench.ui.widgets.text import tooltip
from workbench.ui.widgets.theme import Tone

_TITLES = ("Register", "Left", "Right", "Significance", "Difference")
_VALUES, _SIGNIFICANCE = (1, 2), 3


def _cells(diff: StateDiff, row: int) -> Cells:
    change = diff.change(int(diff.order[row]))
    values = change.left_value, change.right_value
    texts = ["not seen" if value is None else f"{value:#x}" for value in values]
    quiet = [column for column, value in zip(_VALUES, values, strict=True) if value is None]
    remark = ", ".join(map(str, change.details)) or f"only on the {'right' if values[0] is None else 'left'}"
    tones = dict.fromkeys([*quiet, _SIGNIFICANCE], Tone.MUTED)
    return Cells([change.register, *texts, str(change.significance), remark], tones)


class StatesComparison(ComparisonFrame):
    def __init__(
        self, context: Context, left: Document, right: Document, moments: tuple[int, int] | None
    ) -> None:
        super().__init__(context, left, right, _TITLES, _VALUES)
        self.diff: StateDiff | None = None
        self.table.setAccessibleName("Registers that differ")
        self.table.set_column_widths(
            ["IRQ_EVT1_DAT_INFO____", "0x00000000__", "0x00000000__", "Significance__"]
        )
        self.spins = [_moment_box(document, side) for document, side in ((left, "Left"), (right, "Right"))]
        boxes = [spin for spin in self.spins if spin]
        options = control_bar(QWidget(), *self.ignore_controls([Noise.TIMES, Noise.BUFFERS]))
        for at, spin in enumerate(boxes):
            options.layout().insertWidget(at, spin)  # type: ignore[union-attr]
        stack(self, control_bar(self.summary), options, self.banner, self.wrap_body(self.table))
        if moments:
            self.set_moments(moments)
        for spin in boxes:
            spin.valueChanged.connect(self.recompare)
        self.table.row_changed.connect(self._select)
        self.recompare()

    def moments(self) -> tuple[int | None, int | None]:
        left, right = (spin.value() if spin else None for spin in self.spins)
        return left, right

    def set_moments(self, moments: tuple[int, int]) -> None:
        for spin, moment in zip(self.spins, moments, strict=True):
            if spin:
                spin.setValue(moment)

    def show_result(self, diff: StateDiff) -> None:
        self.diff = diff
        self.model.show_rows(range(diff.change_count), partial(_cells, diff), keep_cursor=True)
        if diff.change_count:
            self.table.go_to_row(0)
            self._select(0)
        else:
            self.show_message("Every register that was seen holds the same value at both moments.")

    def next_change(self) -> None:
        self._step(1)

    def previous_change(self) -> None:
        self._step(-1)

    def _step(self, rows: int) -> None:
        if count := self.model.rowCount():
            self.table.go_to_row((self.table.currentIndex().row() + rows) % count)

    def _select(self, row: int) -> None:
        diff = self.diff
        assert diff is not None
        index = int(diff.order[row])
        change, (places, place) = diff.change(index), diff.located(index)
        side = int(change.right_value is not None)
        word = change.right_value if side else change.left_value
        if self.isVisible():
            self.context.selection.select(
                Selection(self.documents[side], register=places.key(place), word=word), self
            )


def _moment_box(document: Document, side: str) -> QSpinBox | None:
    """None for a capture that is compared at its end only."""
    capture = document.capture
    if not isinstance(capture, Trace | Snapshots):
        return None
    noun, count = ("event", len(capture)) if isinstance(capture, Trace) else ("poll", len(capture.polls))
    box = QSpinBox(prefix=f"{side}: {noun} ", maximum=max(count - 1, 0))
    box.setKeyboardTracking(False)
    box.setValue(box.maximum())
    box.setToolTip(tooltip(f"The registers of {document.name} are taken as they are after this {noun}"))
    box.setAccessibleName(f"{side} {noun}")
    return box
