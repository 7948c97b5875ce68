"""The ranked list of changes. Headings fold, and a change that many tasks share unfolds into those tasks."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent

from captures.diff.programs.changes import Change, Changes, Group
from decoders.fields.field import Field
from decoders.meaning.liveness import Significance
from decoders.wording import counted
from workbench.ui.features.compare.marks import EXPLANATIONS, MARKS
from workbench.ui.widgets.table import FastTable
from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.theme import Tone

WHAT, WHERE, LEFT_VALUE, RIGHT_VALUE, REMARK = range(5)
_COLUMNS = range(REMARK + 1)
_FOLD_KEYS = {Qt.Key.Key_Left: False, Qt.Key.Key_Right: True, Qt.Key.Key_Space: None, Qt.Key.Key_Return: None}


class ChangeRow(NamedTuple):
    """A row: a heading if it has no group; a group's own row if it has no `member`."""

    significance: Significance
    group: Group | None = None
    member: int | None = None

    @property
    def change(self) -> Change | None:
        if self.group is None:
            return None
        return self.group.change if self.member is None else self.group.make(self.member)

    @property
    def foldable(self) -> bool:
        return self.group is None or (self.member is None and len(self.group) > 1)


class ChangeModel(TableModel[int]):
    def __init__(self, parent: QObject) -> None:
        super().__init__([""] * len(_COLUMNS), parent)
        self.changes = Changes([])
        self.names = ("Left", "Right")
        self.count_notes: Callable[[Field], int] = lambda field: 0
        self.folded = {Significance.IDLE}
        self._unfolded: set[tuple[Significance, str]] = set()  # by name, so that it outlasts an edit
        self._places: list[ChangeRow] = []  # all but the members
        self._starts = [0]

    def show_changes(self, changes: Changes, names: tuple[str, str]) -> None:
        self.changes, self.names = changes, names
        self._lay_out()

    def is_open(self, place: ChangeRow) -> bool:
        if place.group is None:
            return place.significance not in self.folded
        return len(place.group) > 1 and (place.significance, place.group.change.name) in self._unfolded

    def set_open(self, place: ChangeRow, opened: bool) -> None:
        if place.foldable and opened != self.is_open(place):
            if place.group is None:
                self.folded ^= {place.significance}
            else:
                self._unfolded ^= {(place.significance, place.group.change.name)}
            self._lay_out()

    def place_at(self, row: int) -> ChangeRow:
        number = bisect_right(self._starts, row) - 1
        below = row - self._starts[number]
        return self._places[number]._replace(member=below - 1) if below else self._places[number]

    def row_of(self, place: ChangeRow) -> int:
        """The place must be on show."""
        start = self._starts[self._places.index(place._replace(member=None))]
        return start if place.member is None else start + 1 + place.member

    def heading_rows(self) -> list[int]:
        return [
            start for start, place in zip(self._starts, self._places, strict=False) if place.group is None
        ]

    def _lay_out(self) -> None:
        self._places = list(self._shown())
        sizes = (1 + len(p.group) if p.group is not None and self.is_open(p) else 1 for p in self._places)
        self._starts = [0, *accumulate(sizes)]
        self.show_rows(
            range(self._starts[-1]), self._cells, titles=("Change", "Where", *self.names, "Remark")
        )

    def _shown(self) -> Iterator[ChangeRow]:
        for significance in Significance:
            if groups := self.changes.of_significance(significance):
                yield ChangeRow(significance)
                if significance not in self.folded:
                    yield from (ChangeRow(significance, group) for group in groups)

    def _cells(self, row: int) -> Cells:
        place = self.place_at(row)
        texts = self._texts(place)
        if place.group is None:
            tone = MARKS[place.significance].tone
            return Cells(
                texts, {WHAT: tone}, {WHAT: (tone, 0.08)}, bold=[WHAT], tip="Click to fold or unfold"
            )
        quiet = _COLUMNS if place.significance is Significance.IDLE else (WHERE, REMARK)
        icons = {REMARK: "note"} if self._notes(place) else {}
        return Cells(texts, dict.fromkeys(quiet, Tone.MUTED), icons=icons, tip=self._tip(place))

    def _texts(self, place: ChangeRow) -> tuple[str, ...]:
        arrow = "" if not place.foldable else "▾ " if self.is_open(place) else "▸ "
        change, significance = place.change, place.significance
        if change is None or place.group is None:
            count = counted(self.changes.counts[significance], "change")
            title = f"{arrow}{MARKS[significance].sign} {significance.capitalize()}"
            return f"{title}: {count} to {EXPLANATIONS[significance]}", "", "", "", ""
        name = " " * (4 if place.member is None else 10) + arrow + change.title
        if not place.foldable:
            return name, change.where, change.left_text, change.right_text, change.remark
        if place.group.uniform:
            return name, place.group.where, change.left_text, change.right_text, ""
        return name, place.group.where, "various", "various", ""

    def _notes(self, place: ChangeRow) -> int:
        field = place.group.change.field if place.group is not None else None
        return self.count_notes(field) if field else 0

    def _tip(self, place: ChangeRow) -> str:
        change = place.change
        assert change is not None
        lines = [change.sentence or str(change)]
        if change.field is not None:
            lines += [change.field.meaning, f"Evidence: {change.field.evidence}"]
        lines.append(change.remark)
        if notes := self._notes(place):
            lines.append(counted(notes, "note"))
        return "\n".join(dict.fromkeys(filter(None, lines)))


class ChangeList(FastTable):
    change_selected = Signal(object)
    """The cursor moved to this Change, or to a heading for None."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Changes")
        self.setAlternatingRowColors(False)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.changes = ChangeModel(self)
        self.setModel(self.changes)
        self.changes.modelReset.connect(self._span_headings)
        self.keep_sharing_width()
        self.row_changed.connect(self._announce)
        self.clicked.connect(self._toggle)

    @property
    def place(self) -> ChangeRow | None:
        return self.changes.place_at(self.currentIndex().row()) if self.currentIndex().isValid() else None

    def show_changes(self, changes: Changes, names: tuple[str, str]) -> None:
        if changes and changes.counts[Significance.IDLE] == len(changes):
            self.changes.folded.discard(Significance.IDLE)  # there is nothing else to look at
        scrolled = self.verticalScrollBar().value()
        self.changes.show_changes(changes, names)
        self.updateGeometries()
        self.verticalScrollBar().setValue(scrolled)

    def preferred_height(self) -> int:
        rows = max(self.changes.rowCount(), 3)
        return (
            self.horizontalHeader().sizeHint().height()
            + rows * self.verticalHeader().defaultSectionSize()
            + 4
        )

    def go_to_change(self, wanted: Change) -> bool:
        for group in self.changes.changes.groups:
            if group.change.name == wanted.name:
                for member in group.find(wanted.tasks):
                    self._go_to(ChangeRow(group.significance, group, member if len(group) > 1 else None))
                    return True
        return False

    def step(self, direction: int) -> bool:
        """Go to the next or previous change that is not folded away. False at the end."""
        place = self.place
        if place and place.group is not None and place.foldable and direction > 0:
            self._go_to(place._replace(member=1))  # the group's own row shows its first task
            return True
        return self._seek(self.currentIndex().row(), direction)

    def go_near(self, row: int) -> None:
        """Go to the first change from this row on, or else to the last."""
        if not self._seek(row - 1, 1):
            self._seek(self.changes.rowCount(), -1)

    def _seek(self, row: int, direction: int) -> bool:
        model = self.changes
        while 0 <= (row := row + direction) < model.rowCount():
            place = model.place_at(row)
            if place.group is None or (place.foldable and model.is_open(place)):
                continue
            self._go_to(
                place._replace(member=len(place.group) - 1) if place.foldable and direction < 0 else place
            )
            return True
        return False

    def selected_changes(self) -> Iterator[Change]:
        """Each selected change once: a heading or a group stands for all of its own. Usable on any thread."""
        places = [self.changes.place_at(row) for span in self.selected_ranges() for row in span]
        return _changes_of(self.changes.changes, places)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        place, key = self.place, Qt.Key(event.key())
        if place is not None and key in _FOLD_KEYS and not event.modifiers():
            opened = _FOLD_KEYS[key]
            if opened is False:
                place = place._replace(member=None)
            self._fold(place, not self.changes.is_open(place) if opened is None else opened)
        else:
            super().keyPressEvent(event)

    def _go_to(self, place: ChangeRow) -> None:
        self.changes.set_open(ChangeRow(place.significance), True)
        if place.member is not None:
            self.changes.set_open(place._replace(member=None), True)
        self.go_to_row(self.changes.row_of(place))

    def _toggle(self, index: QModelIndex) -> None:
        place = self.changes.place_at(index.row())
        if index.column() == WHAT or place.group is None:
            self._fold(place, not self.changes.is_open(place))

    def _fold(self, place: ChangeRow, opened: bool) -> None:
        if place.foldable:
            scrolled = self.verticalScrollBar().value()
            self.changes.set_open(place, opened)
            self.updateGeometries()
            self.verticalScrollBar().setValue(scrolled)
            self.go_to_row(self.changes.row_of(place))

    def _span_headings(self) -> None:
        self.clearSpans()
        for row in self.changes.heading_rows():
            self.setSpan(row, 0, 1, self.changes.columnCount())

    def _announce(self, row: int) -> None:
        self.change_selected.emit(self.changes.place_at(row).change)


def _changes_of(changes: Changes, places: list[ChangeRow]) -> Iterator[Change]:
    sections = {place.significance for place in places if place.group is None}
    whole = {place.group for place in places if place.member is None}
    for group in changes.groups:
        if group.significance in sections or group in whole:
            yield from group
    for place in places:
        if place.significance not in sections and place.group not in whole and (change := place.change):
            yield change
