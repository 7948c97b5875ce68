"""Comparing two captures of any kind: as programs where both hold tasks, and else by their registers."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from captures.diff.programs.comparison import Comparison, compare_programs
from captures.reader import Capture
from decoders.errors import WorkbenchError
from decoders.program import Program
from decoders.progress import Progress, no_progress
from workbench.workflows.opening import as_program

if TYPE_CHECKING:  # what compares traces is slow to import, and two programs need none of it
    from captures.diff.traces.changes import Noise
    from captures.diff.traces.rows import TraceDiff
    from captures.diff.traces.states import StateDiff


def lacks_tasks(left: Capture, right: Capture) -> bool:
    """Whether either has registers but no tasks, so that `compare_tasks` is not for them."""
    if isinstance(left, Program) and isinstance(right, Program):
        return False
    from captures.diff.traces.comparison import compares_as_traces

    return compares_as_traces(left, right)


def compare_tasks(
    left: Capture, right: Capture, tasks: tuple[int, int] | None = None, progress: Progress = no_progress
) -> Comparison:
    """Whole programs, or one task of each. A recording counts as its first submit."""
    programs = as_program(left), as_program(right)
    for each in programs:
        if not isinstance(each, Program):
            raise WorkbenchError(
                f"{each.name} holds no task descriptors, so it cannot be compared as a program"
            )
    return compare_programs(*programs, tasks, progress)


def compare_accesses(
    left: Capture,
    right: Capture,
    ignored: Collection[Noise],
    moments: tuple[int | None, int | None] | None = None,
    submits: tuple[int, int] | None = None,
    progress: Progress = no_progress,
) -> TraceDiff | StateDiff:
    """Their events; or with `moments`, the state of their registers after those events or polls."""
    from captures.diff.traces.pairs import compare_registers

    if submits and moments:
        raise WorkbenchError("give --submits or --events, not both")
    return compare_registers(left, right, ignored, moments, submits, progress)


def ignored_noise(ignore: Iterable[str] = (), compare: Iterable[str] = ()) -> frozenset[Noise]:
    """What is usually ignored between traces, with `ignore` and without `compare`."""
    from captures.diff.traces.changes import USUALLY_IGNORED, Noise

    try:
        more, less = set(map(Noise, ignore)), set(map(Noise, compare))
    except ValueError as error:
        raise WorkbenchError(f"{error}: the kinds are {', '.join(Noise)}") from None
    if both := more & less:
        raise WorkbenchError(f"{min(both)} cannot be both ignored and compared")
    return frozenset(USUALLY_IGNORED | more) - less
