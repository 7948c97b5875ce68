"""Reading and searching traces."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from captures.trace import Trace
from captures.trace.columns import NONE
from captures.trace.matching import EventQuery, find_matches
from captures.trace.programs import as_trace
from decoders.errors import WorkbenchError
from workbench.api.arguments import require_trace
from workbench.workflows.following import follow
from workbench.workflows.opening import open_capture


def load_trace(path: str | Path, *, base: int | None = None, project: str | Path | None = None) -> Trace:
    """Read a log, or a program or a recording as the trace of its register writes."""
    return as_trace(open_capture(path, base=base, project=project))


def trace_columns(trace: Trace) -> dict[str, NDArray]:
    """An array for each of `write address name value width time cpu pc line`, with an entry for each event.

    Where a log gives none, `address` and `pc` are 0, `cpu` is -1 and `time` is NaN.
    """
    require_trace(trace)
    columns, places, site = trace.columns, trace.places, trace.columns.site
    names = np.array([places.name(place) for place in range(len(places.address))], object)
    return {
        "write": trace.is_write.copy(),
        "address": np.where(places.logged_name == NONE, places.address, 0).astype(np.uint64)[trace.place],
        "name": names[trace.place],
        "value": columns.value.copy(),
        "width": columns.sites["width"][site],
        "time": np.full(len(trace), np.nan) if columns.time is None else columns.time.copy(),
        "cpu": columns.sites["cpu"][site],
        "pc": columns.sites["pc"][site],
        "line": columns.line + 1,
    }


def follow_trace(
    path: str | Path, *, base: int | None = None, project: str | Path | None = None
) -> Iterator[Trace]:
    """A log that is being written: its trace now, and again whenever lines have come.

    It ends when a pipe does. After a file is truncated or replaced, the traces are those of the new log.
    """
    for growth in follow(path, base=base, project=project):
        yield growth.trace


def find_events(trace: Trace, expression: str, *, before: int = 0, after: int = 0) -> NDArray[np.intp]:
    """The indices of the events that match a filter, with up to so many `before` and `after` each."""
    require_trace(trace)
    if before < 0 or after < 0:
        raise WorkbenchError("`before` and `after` count events, and cannot be negative")
    matches = find_matches(trace, EventQuery(expression, before, after))
    return np.flatnonzero(matches.with_context(range(len(trace)))) if matches else np.arange(len(trace))
