"""The rows of a recording's tables."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from captures.recording import RecordedSubmit
from captures.recording.records import BOOTSTRAP
from workbench.ui.widgets.table_model import Cells
from workbench.ui.widgets.theme import Tone

SUBMIT_TITLES = ("#", "Time", "Source", "Result", "Took", "Tasks", "Process", "Slots")
SLOT_TITLES = ("Slot", "Bytes", "Changed")


def slot_cells(submit: RecordedSubmit, slot: int) -> Cells:
    before, after = submit.before.get(slot), submit.after.get(slot)
    changed = "yes" if slot in submit.changed_slots else "no"
    texts = (
        "bootstrap" if slot == BOOTSTRAP else str(slot),
        "unknown" if before is None else f"{len(before):,}",
        "unknown" if before is None or after is None else changed,
    )
    handle = f"Handle {submit.handles[slot]}"
    return Cells(texts, tip=f"{handle}: the chain, then the weights" if slot == 0 else handle)


def submit_cells(submits: Sequence[RecordedSubmit], number: int) -> Cells:
    submit = submits[number]
    made = submit.source is not None
    texts = (
        str(number),
        f"{datetime.fromtimestamp(submit.unix_time):%Y-%m-%d %H:%M:%S.%f}"[:-3] if made else "",
        f"{submit.source}, ABI {submit.abi}" if made else "",
        submit.outcome,
        f"{submit.seconds * 1e3:,.2f} ms" if submit.seconds else "",
        f"{submit.sizes.td_count:,}",
        str(submit.pid or ""),
        ", ".join(str(slot) for slot in submit.handles if slot != BOOTSTRAP),
    )
    return Cells(texts, {SUBMIT_TITLES.index("Result"): Tone.ERROR} if made and submit.errno != 0 else {})
