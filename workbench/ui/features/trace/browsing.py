"""What a trace's tab shows, worked out in the background: first the rows, then loops, submits and changes."""

from __future__ import annotations

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from captures.trace import Trace
from captures.trace.columns import Flags
from captures.trace.filters import Filter, FilterError, complete
from captures.trace.folding import NO_LOOPS, Loops, find_loops
from captures.trace.overview import Activity
from captures.trace.rows import Rows
from captures.trace.summary import headline, troubled_submits
from decoders.progress import Progress
from workbench.ui.shell.jobs import Jobs


@dataclass(frozen=True, eq=False)
class Study:
    """Once a trace has one of these, its changed bits, submits and names can be asked for without a wait."""

    trace: Trace
    loops: Loops
    activity: Activity
    headline: str
    troubled: list[int]


@dataclass(frozen=True, eq=False)
class Matches:
    expression: str = ""
    events: Flags | None = None
    notes: Flags | None = None
    activity: Activity | None = None


def _study(trace: Trace, progress: Progress) -> Study:
    loops = find_loops(trace, progress)
    _ = trace.changed_bits, trace.is_write, complete(trace, "", 0)
    return Study(
        trace, loops, Activity(trace), headline(trace), [] if trace.partial else troubled_submits(trace)
    )


def _match(trace: Trace, expression: str, progress: Progress) -> Matches:
    if not expression:
        return Matches()
    chosen = Filter(trace, expression)
    events = chosen.events(progress)
    return Matches(expression, events, chosen.notes(), Activity(trace, events))


class Browsing(QObject):
    """`rows`, `matches` and `study` always belong to the same trace."""

    changed = Signal()
    refused = Signal(object)  # the FilterError of an expression, which leaves the rows as they were

    def __init__(self, jobs: Jobs, parent: QObject, fold: bool) -> None:
        super().__init__(parent)
        self.rows: Rows | None = None
        self.matches = Matches()
        self.study: Study | None = None
        self.fold = fold
        self._jobs = jobs
        self._trace: Trace | None = None
        self._latest_study: Study | None = None
        self._expression = ""
        self._opened: frozenset[int] = frozenset()

    def show_trace(self, trace: Trace) -> None:
        def studied(study: Study) -> None:
            self._latest_study = study
            self._arrange()

        self._trace, self._latest_study, self._opened = trace, None, frozenset()
        self._arrange()
        self._jobs.submit(
            lambda progress: _study(trace, progress),
            label=f"Finding loops and submits in {trace.name}",
            on_done=studied,
            replaces=(self, "study"),
            owner=self,
        )

    def set_filter(self, expression: str) -> None:
        self._expression = expression.rstrip()
        self._arrange()

    def set_fold(self, fold: bool) -> None:
        self.fold, self._opened = fold, frozenset()
        self._arrange()

    def toggle_loop(self, loop: int) -> None:
        self._opened ^= {loop}
        self._arrange()

    def _arrange(self) -> None:
        trace, study, expression, opened = self._trace, self._latest_study, self._expression, self._opened
        assert trace is not None
        loops = study.loops if study and self.fold else NO_LOOPS
        earlier = self.matches if self.rows is not None and self.rows.trace is trace else None

        def work(progress: Progress) -> tuple[Matches, Rows, FilterError | None]:
            _ = trace.places.blocks
            matches, fault = earlier or Matches(), None
            try:
                if matches.expression != expression:
                    matches = _match(trace, expression, progress)
            except FilterError as error:
                fault = error
            return matches, Rows(trace, matches.events, matches.notes, loops, opened), fault

        def show(result: tuple[Matches, Rows, FilterError | None]) -> None:
            (self.matches, self.rows, fault), self.study = result, study
            self.changed.emit()
            if fault:
                self.refused.emit(fault)

        self._jobs.submit(
            work, label=f"Filtering {trace.name}", on_done=show, replaces=(self, "rows"), owner=self
        )
