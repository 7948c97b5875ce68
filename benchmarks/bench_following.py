"""Following a log that grows by 20,000 events a second, on top of ten million.

Another process writes the log, a synthetic one of a busy driver. The window has a filter with context, a plot
and the Submits pane on show. An append is all the work from the new bytes to the rows.
"""

import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from benchmarks.bench_window import LONGEST_STALL_S, longest_gap, shown_window
from benchmarks.harness import Figure
from captures.trace import synthetic
from captures.trace.following import Follower
from captures.trace.matching import EventQuery, find_matches
from captures.trace.rows import Rows
from captures.trace.study import study_of
from decoders.fields.table import builtin_table

EVENTS_A_SECOND = 20_000
_APPENDED = EVENTS_A_SECOND // 10
_QUERY = EventQuery("write", 1, 1)
_WRITER = """
import sys, time
log, more = open(sys.argv[1], "ab", 0), open(sys.argv[2], "rb").read()
steps, start = 100 * int(sys.argv[3]), time.monotonic()
for step in range(steps):
    log.write(more[len(more) * step // steps : len(more) * (step + 1) // steps])
    time.sleep(max(start + (step + 1) / 100 - time.monotonic(), 0))
"""


def run(quick: bool) -> list[Figure]:
    small, large, seconds = (50_000, 200_000, 1) if quick else (100_000, 10_000_000, 10)
    with tempfile.TemporaryDirectory() as folder:
        log, more = Path(folder, "trace.log"), Path(folder, "more.log")
        _write(log, small)
        on_small = _append_seconds(log)
        _write(log, large)
        _write(more, EVENTS_A_SECOND * seconds)
        on_large = _append_seconds(log)
        stall, lag = _in_window(log, more, seconds)
    name = f"Appending {_APPENDED:,} events to {large:,}"
    return [
        Figure(name, on_large, "s", on_small, f"to {small:,}", at_most=1.5),
        Figure(
            f"Longest stall: following {EVENTS_A_SECOND:,} events a second on {large:,}",
            stall,
            at_most=LONGEST_STALL_S,
        ),
        Figure("From the last line written to its row", lag, at_most=1),
    ]


def _write(log: Path, count: int) -> None:
    with log.open("w") as file:
        file.writelines(synthetic.m1n1_lines(islice(synthetic.busy_driver(), count)))


def _append_seconds(log: Path) -> float:
    """The median of forty appends."""
    follower, driver = Follower(log), synthetic.busy_driver(1)
    study = matches = rows = None
    times = []
    for _ in range(41):
        start = time.perf_counter()
        trace = follower.poll(builtin_table()).trace
        study, matches = study_of(trace, earlier=study), find_matches(trace, _QUERY, earlier=matches)
        rows = Rows(trace, matches, study.loops, earlier=rows)
        times.append(time.perf_counter() - start)
        with log.open("a") as file:
            file.writelines(synthetic.m1n1_lines(islice(driver, _APPENDED)))
    return sorted(times[1:])[20]


def _in_window(log: Path, more: Path, seconds: int) -> tuple[float, float]:
    window = shown_window(keeps_session=False)
    context = window.context
    context.open_path(log)
    context.jobs.wait(600)
    window.settle()
    view = context.tabs.currentWidget()
    with log.open("a") as file:
        file.write("TTY> the log goes on\n")
    while not view.trace.followed:
        context.jobs.wait(600)
    context.panes["submits"].present()
    view.filter.apply(f"{_QUERY.expression} -B {_QUERY.before} -A {_QUERY.after}")
    view.plot(int(view.trace.pushes.events[0]) - 1, None)
    context.jobs.wait(600)
    size = log.stat().st_size + more.stat().st_size
    writer = subprocess.Popen([sys.executable, "-c", _WRITER, log, more, str(seconds)])
    stall = longest_gap([], lambda: writer.poll() is None)
    start = time.perf_counter()
    stall = max(stall, longest_gap([], lambda: view.trace.log_bytes < size))
    lag = time.perf_counter() - start
    assert view.table.sticks_to_end and not context.dialogs.errors
    window.dispose()
    return stall, lag
