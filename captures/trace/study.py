"""What browsing a trace needs beyond its events. For a growing log, only the new part is worked out."""

from __future__ import annotations

from dataclasses import dataclass

from captures.trace.columns import Indexes
from captures.trace.events import Trace
from captures.trace.folding import Loops, find_loops
from captures.trace.overview import Activity
from captures.trace.summary import headline, troubled_submits
from decoders.progress import Progress, no_progress


@dataclass(frozen=True, eq=False)
class Study:
    """Once a trace has one of these, its changed bits and submits can be asked for without a wait."""

    trace: Trace
    loops: tuple[Loops, ...]
    activity: Activity
    headline: str
    troubled: Indexes  # the submits that did not end well


def study_of(trace: Trace, progress: Progress = no_progress, earlier: Study | None = None) -> Study:
    if earlier is not None and not trace.continues(earlier.trace):
        earlier = None
    loops = find_loops(trace, progress, earlier.loops if earlier else ())
    _ = trace.changed_bits
    activity = Activity(trace, earlier=earlier.activity if earlier else None)
    return Study(trace, loops, activity, headline(trace), troubled_submits(trace))
