"""What a trace's tab shows, worked out in the background: first the rows, then loops, submits and changes."""

from __future__ import annotations

from dataclasses import dataclass, replace

from PySide6.QtCore import QObject, Signal

from captures.trace import Trace
from captures.trace.filters import FilterError, complete
from captures.trace.folding import no_loops
from captures.trace.matching import EventQuery, Matches, find_matches
from captures.trace.overview import Activity
from captures.trace.rows import Rows
from captures.trace.study import Study, study_of
from decoders.progress import Progress
from workbench.ui.shell.jobs import BackgroundJob, Jobs


@dataclass(frozen=True)
class Arrangement:
    query: EventQuery
    fold: bool
    opened: frozenset[int] = frozenset()  # the starts of the loops that are not folded


@dataclass(frozen=True, eq=False)
class ShownTrace:
    """Its parts all belong to the same trace."""

    settings: Arrangement
    rows: Rows
    study: Study | None
    matching: Activity | None  # of the matches alone
    has_only_grown: bool  # since the one before: the same listing, with more at its end


class Browsing(QObject):
    changed = Signal()
    refused = Signal(object)  # the FilterError of an expression, which leaves the rows as they were

    def __init__(self, jobs: Jobs, parent: QObject, fold: bool) -> None:
        super().__init__(parent)
        self.shown: ShownTrace | None = None
        self.settings = Arrangement(EventQuery(), fold)
        self._jobs = jobs
        self._trace: Trace | None = None
        self._newest: Trace | None = None  # a longer one, which waits until the work in hand is done
        self._latest_study: Study | None = None
        self._work: list[BackgroundJob] = []

    @property
    def study(self) -> Study | None:
        return self.shown.study if self.shown else None

    def show_trace(self, trace: Trace) -> None:
        if trace is self._newest:
            return
        self._newest = trace
        if self._trace is not None and trace.continues(self._trace):
            self._catch_up()
            return
        self._trace, self._latest_study = trace, None
        self._change(replace(self.settings, opened=frozenset()))
        self._study(trace)

    def set_query(self, query: EventQuery) -> None:
        self._change(replace(self.settings, query=query))

    def set_fold(self, fold: bool) -> None:
        self._change(replace(self.settings, fold=fold, opened=frozenset()))

    def toggle_loop(self, start: int) -> None:
        self._change(replace(self.settings, opened=self.settings.opened ^ {start}))

    def _catch_up(self) -> None:
        self._work = [job for job in self._work if job in self._jobs.running]
        if self._newest is not None and self._newest is not self._trace and not self._work:
            self._study(self._newest)

    def _study(self, trace: Trace) -> None:
        earlier = self._latest_study

        def work(progress: Progress) -> Study:
            if earlier is None:
                complete(trace, "", 0)  # it indexes the names, which the first key press would wait for
            return study_of(trace, progress, earlier)

        def studied(study: Study) -> None:
            self._trace, self._latest_study = trace, study
            self._change(self.settings)

        label = f"Finding loops and submits in {trace.name}"
        self._work.append(
            self._jobs.submit(work, label=label, on_done=studied, replaces=(self, "study"), owner=self)
        )

    def _change(self, settings: Arrangement) -> None:
        self.settings, trace, study, earlier = settings, self._trace, self._latest_study, self.shown
        assert trace is not None

        def work(progress: Progress) -> tuple[ShownTrace, FilterError | None]:
            try:
                return _arranged(trace, study, settings, earlier, progress), None
            except FilterError as fault:
                is_alike = earlier is not None and trace.continues(earlier.rows.trace)
                query = earlier.settings.query if earlier and is_alike else EventQuery()
                return _arranged(trace, study, replace(settings, query=query), earlier, progress), fault

        def show(result: tuple[ShownTrace, FilterError | None]) -> None:
            self.shown, fault = result
            self.changed.emit()
            if fault:
                self.refused.emit(fault)
            self._catch_up()

        label = f"Filtering {trace.name}"
        self._work.append(
            self._jobs.submit(work, label=label, on_done=show, replaces=(self, "rows"), owner=self)
        )


def _arranged(
    trace: Trace, study: Study | None, settings: Arrangement, earlier: ShownTrace | None, progress: Progress
) -> ShownTrace:
    _ = trace.places.blocks
    if earlier is not None and not trace.continues(earlier.rows.trace):
        earlier = None
    matches = find_matches(trace, settings.query, progress, earlier.rows.matches if earlier else None)
    stretches = study.loops if study else ()
    loops = stretches if settings.fold else [no_loops(stretch.events) for stretch in stretches]
    grown = earlier if earlier and earlier.study and earlier.settings == settings else None
    rows = Rows(trace, matches, loops, settings.opened, grown.rows if grown else None)
    return ShownTrace(settings, rows, study, _activity(matches, earlier), grown is not None)


def _activity(matches: Matches | None, earlier: ShownTrace | None) -> Activity | None:
    if matches is None:
        return None
    is_same = earlier is not None and earlier.settings.query.expression == matches.query.expression
    return Activity(matches.trace, matches.events, earlier.matching if earlier and is_same else None)
