"""The lower right of a program's tab: the file's bytes, with the edits applied."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from decoders.offsets import task_bytes
from decoders.search import find_bytes, parse_pattern
from workbench.ui.features.program import places
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.filter_box import FilterBox, control_bar
from workbench.ui.widgets.hex_view import HexView
from workbench.ui.widgets.layouts import stack

_FIND_TIP = 'Enter finds hex bytes (00 88), a 32-bit word (0x8800) or text ("probs") in the whole file'


class HexPanel(QWidget):
    def __init__(self, context: Context, document: ProgramDocument) -> None:
        super().__init__()
        self._context, self._document = context, document
        self._edited_in_task: set[int] = set()
        self._task_span = range(0)
        self.view = HexView()
        self.find_box = FilterBox("Find bytes", _FIND_TIP, self.view, "search")
        stack(self, control_bar(self.find_box), self.view)
        self.find_box.returnPressed.connect(self.find_next)
        self.find_box.textChanged.connect(self._forget_fault)

    def refresh(self) -> None:
        self.view.is_edited = self._is_edited if self._document.patches else None
        self.view.set_data(self._document.program.data)

    def show_task(self, task: int | None) -> None:
        program, before = self._document.program, self._task_span
        self._task_span = range(0) if task is None else task_bytes(program, task)
        self._edited_in_task = (
            self._edited_offsets(task) if task is not None and self._document.patches else set()
        )
        if task is not None and before.start != self._task_span.start and not self._leads_selection():
            self.view.scroll_to(self._task_span.start, top=True)

    def select(self, selection: Selection) -> None:
        precise = selection.register is not None or selection.byte_range is not None
        self.view.set_region(None if selection.task is None else self._task_span)
        self.view.select((places.bytes_of(selection) if precise else None) or range(0))

    def start_find(self) -> None:
        self.find_box.begin()

    def find_next(self, step: int = 1) -> None:
        pattern, data, selected = parse_pattern(self.find_box.text()), self.view.data, self.view.selected
        if not pattern:
            self.start_find()
            return
        start = min(selected.start + (step > 0), len(data)) if selected else 0
        self._context.jobs.submit(
            partial(find_bytes, data, pattern, start, step),
            label="Finding bytes",
            on_done=partial(self._show_match, len(pattern)),
            replaces=self,
            owner=self,
        )

    def find_previous(self) -> None:
        self.find_next(-1)

    def _leads_selection(self) -> bool:
        return self._context.selection.source is self.view

    def _show_match(self, size: int, offset: int | None) -> None:
        if offset is None:
            self.find_box.show_fault("These bytes are not in the file")
            self._context.show_status(f"{self.find_box.text()} is not in {self._document.name}")
        else:
            self._context.reveal(places.select_bytes(self._document, range(offset, offset + size)))

    def _forget_fault(self) -> None:
        self.find_box.show_fault("")

    def _edited_offsets(self, index: int) -> set[int]:
        """By register, so that they are right even where edits have moved the task or its words."""
        task, original = self._document.program.chain[index], self._document.original_task(index)
        offsets = set()
        for key, position in task.layout.positions.items():
            old = original.word(key) if original else None
            changed = -1 if old is None else old ^ task.words[position]
            start = self._task_span.start + 4 * position
            offsets |= {start + byte for byte in range(4) if changed >> 8 * byte & 0xFF}
        return offsets

    def _is_edited(self, offset: int, byte: int) -> bool:
        if offset in self._task_span:
            return offset in self._edited_in_task
        program, original = self._document.program, self._document.original
        if 0 <= (at := offset - program.weights_offset) < len(program.weights):
            return original.weights.read(at, 1) != bytes([byte])
        at = offset - program.chain_offset
        in_place = program.chain.end == original.chain.end and 0 <= at < original.chain.end
        return in_place and original.chain.data[at] != byte
