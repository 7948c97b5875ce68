"""Chooses how two captures of any kind are compared by their registers: event by event, or as states."""

from collections.abc import Collection

import numpy as np

from captures.diff.traces.changes import USUALLY_IGNORED, Noise
from captures.diff.traces.comparison import diff_traces
from captures.diff.traces.rows import TraceDiff
from captures.diff.traces.states import StateDiff, diff_states, state_of
from captures.dumps import ByteDump, Snapshots
from captures.reader import Capture
from captures.trace import Trace
from captures.trace.bases import mmio_register
from captures.trace.programs import as_trace
from decoders.errors import DecodeError, WorkbenchError
from decoders.program import Program
from decoders.progress import Progress, no_progress


def compare_registers(
    left: Capture,
    right: Capture,
    ignore: Collection[Noise] = USUALLY_IGNORED,
    moments: tuple[int | None, int | None] | None = None,
    submits: tuple[int, int] | None = None,
    progress: Progress = no_progress,
) -> TraceDiff | StateDiff:
    """A program or a recording counts as the trace of its register writes.

    With `moments` (events or polls; None is the last), or where a side has no events, states are compared.
    """
    captures, chosen = (left, right), submits or (None, None)
    first, second = (_with_registers(c, submit or 0) for c, submit in zip(captures, chosen, strict=True))
    if moments is None and isinstance(first, Trace) and isinstance(second, Trace):
        return diff_traces(
            first, second, ignore, (_span(first, chosen[0]), _span(second, chosen[1])), progress
        )
    if submits:
        raise WorkbenchError("--submits is for traces and recordings; choose RegMonitor polls with --events")
    moments = moments or (None, None)
    return diff_states(state_of(first, moments[0]), state_of(second, moments[1]), ignore)


def _with_registers(capture: Capture, submit: int) -> Trace | Snapshots | ByteDump:
    """What is missing from a damaged file would pass for a difference, so such a file is refused."""
    if isinstance(capture, Program):
        capture.require_intact("compare")
    if isinstance(capture, Snapshots | ByteDump):
        for problem in capture.problems:
            if problem.severity == "error":
                raise DecodeError(f"cannot compare {capture.name}: it is damaged {problem}", problem.offset)
        return capture
    trace = as_trace(capture, submit)
    if trace.damage:
        raise DecodeError(f"cannot compare {trace.damage[0]}")
    return trace


def _span(trace: Trace, submit: int | None) -> range:
    """A submit's events: from taking its queue to releasing it, as far as the log shows those."""
    if submit is None or trace.in_program:
        return range(len(trace))
    submits = trace.submits
    count = len(submits) if len(submits) and submits[0].event is not None else 0
    if submit >= count:
        raise WorkbenchError(f"{trace.name} has no submit {submit}: its events show {count}, counted from 0")
    push = submits[submit].event
    assert push is not None
    start = (submits[submit - 1].end or 0) if submit else 0
    end = (submits[submit + 1].event or 0) if submit + 1 < count else len(trace)
    status = mmio_register(f"STATUS[{submits[submit].queue}]")
    place = trace.places.find(status.key)
    writes = np.empty(0, np.int64) if place is None else trace.accesses(place)
    writes = writes[trace.is_write[writes] & (writes >= start) & (writes < end)]
    if len(before := writes[writes < push]):
        start = int(before[-1])
    if not len(after := writes[writes > push]):
        return range(start, submits[submit].end or end)
    return range(start, int(after[0]) + int(trace.value[after[0]] == 0))
