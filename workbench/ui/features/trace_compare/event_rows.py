"""The cells of two aligned traces."""

from __future__ import annotations

from dataclasses import dataclass

from captures.diff.align import Indices
from captures.diff.traces.changes import register_label
from captures.diff.traces.rows import RowKind, TraceDiff
from decoders.wording import counted
from workbench.ui.widgets.table_model import Cells
from workbench.ui.widgets.theme import Tone

MARK, LEFT_EVENT, LEFT_ACCESS, LEFT_VALUE, RIGHT_EVENT, RIGHT_ACCESS, RIGHT_VALUE, DIFFERENCE = range(8)
_LEFT, _RIGHT = range(LEFT_EVENT, RIGHT_EVENT), range(RIGHT_EVENT, DIFFERENCE)
_MARKS = {
    RowKind.CHANGED: ("≠", Tone.WARNING),
    RowKind.LEFT_ONLY: ("−", Tone.ERROR),
    RowKind.RIGHT_ONLY: ("+", Tone.OK),
}
_REMARKS = {
    RowKind.POLL: "a poll, ignored",
    RowKind.LEFT_ONLY: "only on the left",
    RowKind.RIGHT_ONLY: "only on the right",
}
_NOTHING = (Tone.MUTED, 0.1)
_TINTS = {
    RowKind.CHANGED: {
        c: (Tone.WARNING, 0.26 if c in (LEFT_VALUE, RIGHT_VALUE) else 0.1) for c in (*_LEFT, *_RIGHT)
    },
    RowKind.LEFT_ONLY: dict.fromkeys(_LEFT, (Tone.ERROR, 0.18)) | dict.fromkeys(_RIGHT, _NOTHING),
    RowKind.RIGHT_ONLY: dict.fromkeys(_LEFT, _NOTHING) | dict.fromkeys(_RIGHT, (Tone.OK, 0.18)),
}


def side_of(column: int) -> int:
    """1 for the right trace's columns, and else 0."""
    return int(column in _RIGHT)


@dataclass(frozen=True, eq=False)
class EventRows:
    diff: TraceDiff
    listed: Indices | None  # the rows of `diff` that the table has; None for all

    def __len__(self) -> int:
        return len(self.diff if self.listed is None else self.listed)

    def diff_row(self, row: int) -> int:
        return row if self.listed is None else int(self.listed[row])

    def table_rows(self, rows: Indices) -> Indices:
        """Where rows of the diff are in the table; for one that is left out, where the next is."""
        return rows if self.listed is None else self.listed.searchsorted(rows).clip(max=len(self.listed) - 1)

    def cells(self, table_row: int) -> Cells:
        diff, row = self.diff, self.diff_row(table_row)
        kind = RowKind(diff.kinds[row])
        mark, tone = _MARKS.get(kind, ("", Tone.MUTED))
        texts = [mark]
        for side in (0, 1):
            if event := diff.event(side, row):
                label = register_label(diff.sides[side].trace.places, event.place)
                access = event.op[0].upper() + ("" if event.width == 4 else f".{event.width}")
                texts += [str(event.index), f"{access}  {label}", f"{event.value:#x}"]
            else:
                texts += ["", "", ""]
        remark = _REMARKS.get(kind) or ", ".join(map(str, diff.details(row)))
        left, right = diff.polls_before(0, row), diff.polls_before(1, row)
        if not remark and (left or right):
            remark = f"after {left:,} and {counted(right, 'event')} of polling"
        quiet = range(DIFFERENCE) if kind == RowKind.POLL else (LEFT_EVENT, RIGHT_EVENT)
        tones = dict.fromkeys(quiet, Tone.MUTED) | {MARK: tone} | ({} if mark else {DIFFERENCE: Tone.MUTED})
        return Cells([*texts, remark], tones, _TINTS.get(kind, {}))
