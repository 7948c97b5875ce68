"""Comparing captures."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, overload

from captures.diff.programs.comparison import Comparison
from captures.diff.traces.changes import TraceChange
from captures.diff.traces.rows import TraceDiff
from captures.diff.traces.states import StateDiff
from captures.trace import Trace
from decoders.errors import WorkbenchError
from decoders.program import Program
from workbench.workflows.comparing import compare_accesses, compare_tasks, ignored_noise, lacks_tasks


class _TraceChanges(Sequence[TraceChange]):
    """There may be millions, so they are made as they are asked for."""

    def __init__(self, found: TraceDiff | StateDiff) -> None:
        self._found = found

    def __len__(self) -> int:
        return self._found.change_count

    def __iter__(self) -> Iterator[TraceChange]:
        return self._found.changes()

    def __getitem__(self, index: Any) -> Any:
        return self._listed[index]

    @cached_property
    def _listed(self) -> list[TraceChange]:
        return list(self._found.changes())


class TraceComparison:
    def __init__(self, found: TraceDiff | StateDiff) -> None:
        self.summary: str = found.summary
        self.changes: Sequence[TraceChange] = _TraceChanges(found)


@overload
def diff(left: Program, right: Program, *, tasks: tuple[int, int] | None = None) -> Comparison: ...


@overload
def diff(
    left: Trace,
    right: Trace | Program,
    *,
    events: tuple[int, int] | None = None,
    ignore: Iterable[str] = (),
    compare: Iterable[str] = (),
) -> TraceComparison: ...


def diff(
    left: Trace | Program,
    right: Trace | Program,
    *,
    tasks: tuple[int, int] | None = None,
    events: tuple[int, int] | None = None,
    ignore: Iterable[str] = (),
    compare: Iterable[str] = (),
) -> Comparison | TraceComparison:
    """Compare two programs, or one task of each; or two traces, or their registers after two `events`."""
    if isinstance(left, str | Path) or isinstance(right, str | Path):
        raise WorkbenchError("this takes what `load` or `load_trace` gives, and not a path")
    if not lacks_tasks(left, right):
        if events or ignore or compare:
            raise WorkbenchError("`events`, `ignore` and `compare` are for traces: see `load_trace`")
        return compare_tasks(left, right, tasks)
    if tasks:
        raise WorkbenchError("`tasks` is for programs, and these compare as traces")
    return TraceComparison(compare_accesses(left, right, ignored_noise(ignore, compare), events))
