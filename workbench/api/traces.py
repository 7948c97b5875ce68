"""Reading and searching traces."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from captures.trace import Trace
from captures.trace.filters import select
from captures.trace.programs import as_trace
from workbench.workflows.opening import open_capture


def load_trace(path: str | Path, *, base: int | None = None, project: str | Path | None = None) -> Trace:
    """Read a log, or a program or a recording as the trace of its register writes."""
    return as_trace(open_capture(path, base=base, project=project))


def find_events(trace: Trace, expression: str) -> NDArray[np.intp]:
    """The indices of the events that match a filter."""
    return np.flatnonzero(select(trace, expression))
