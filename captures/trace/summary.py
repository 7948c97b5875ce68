"""A trace and its submits in words, as the command and the window both put them."""

import numpy as np

from captures.trace.columns import Indexes
from captures.trace.events import Trace
from captures.trace.outcomes import TROUBLE, LoggedSubmit
from decoders.wording import counted


def headline(trace: Trace) -> str:
    counts = [(trace.reads, "read"), (trace.writes, "write"), (len(trace.task_starts), "task")]
    counts += [(len(trace.submits), "submit"), (trace.unparsed_lines, "unparsed line")]
    parts = [counted(count, noun) for count, noun in counts if count]
    text = ", ".join([f"synthetic {trace.format}" if trace.synthetic else trace.format, *parts])
    if trace.bases and trace.bases.virtual:
        return f"{text}; ANE at virtual {', '.join(map(hex, trace.bases.virtual))}"
    if trace.bases and trace.bases.physical is not None:
        return f"{text}; ANE at {trace.bases.physical:#x}"
    return text


def troubled_submits(trace: Trace) -> Indexes:
    if trace.in_program:
        return np.flatnonzero([submit.outcome in TROUBLE for submit in trace.submits])
    return (trace.pushes or trace.pushes.reports).ending_in(TROUBLE)


def slot_table(submit: LoggedSubmit) -> str:
    return " ".join(f"{slot}={address:#x}" for slot, address in submit.slots.items())


def submit_line(submit: LoggedSubmit) -> str:
    parts = [f"line {submit.line}" if submit.event is None else f"event {submit.event}"]
    if submit.queue is not None:
        parts.append(f"queue {submit.queue}")
    if submit.td_count is not None:
        parts.append(f"{counted(submit.td_count, 'task')}, the first of {submit.td_size:#x} bytes")
    if submit.slots:
        parts.append(f"slots {slot_table(submit)}")
    is_plain = submit.outcome == "ok" and submit.line is not None  # a recording's reason names its source
    outcome = "ok" if is_plain else f"{submit.outcome} ({submit.reason})"
    return f"{outcome}; {', '.join(parts)}"
