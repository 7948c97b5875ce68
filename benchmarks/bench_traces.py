"""Register traces of 1 and 10 million events: importing, reopening, filtering and browsing.

The logs are synthetic ones of a busy driver, from m1n1 unless named.
Each import runs in a fresh process; its time leaves out Python's start and its imports, as the baseline's
does, and its memory is that of the whole process.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from array import array
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.bench_window import LONGEST_STALL_S, longest_gap, shown_window
from benchmarks.harness import Figure, best_time, run_process
from captures.load import load
from captures.reader import LoadOptions
from captures.trace import synthetic
from captures.trace.filters import select
from workbench.folders import cache_folder

_ACCESS = re.compile(
    r"\[cpu(\d+)\] \[0x([0-9a-f]+)\] MMIO: ([RW])\.(\d+)[ +]+0x([0-9a-f]+) \(.*\) = 0x([0-9a-f]+)"
)
_RWMMIO = re.compile(
    r"\[(\d+)\] \S+ +([\d.]+): rwmmio_(write|post_read): (.*) "
    r"width=(\d+) val=0x([0-9a-f]+) addr=0x([0-9a-f]+)"
)
_FILTERS = (  # and a pattern for grep that finds the same lines
    ("write and addr == 0x26bc24008", ["-F", "W.4   0x26bc24008"]),
    ("value & 0x400", ["-E", "= 0x[0-9a-f]*[4-7c-f][0-9a-f]{2}$"]),
    ("TDSIZE == 0x9c", ["-E", "offset 0x1c2(4004|5650)\\) = 0x9c"]),
)
_USUAL_SPEED = 3.5  # times the `re` loop: what the first release reached on ten million m1n1 events
_IMPORT = """
import sys, time, pathlib, captures.trace.importer, captures.trace.logs
from captures.load import LoadOptions, load
log, cache, report = map(pathlib.Path, sys.argv[1:])
times = [time.perf_counter()]
load(log, LoadOptions(cache_folder=cache, on_partial=lambda start: times.append(time.perf_counter())))
times.append(time.perf_counter())
report.write_text(f"{times[1] - times[0]} {times[-1] - times[0]}")
"""


def run(quick: bool) -> list[Figure]:
    figures, imports = [], []
    counts = (100_000, 200_000) if quick else (1_000_000, 10_000_000)
    repeats = 1 if quick else 3
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "trace.log")
        for count in counts:
            _write(log, synthetic.m1n1_lines(islice(synthetic.busy_driver(), count)))
            size = f"{count:,} events"
            imported = _import(log, size, repeats if count == counts[0] else 1, speed=_USUAL_SPEED)
            imports.append(imported[0].value / count)
            figures += [*imported, *_reopen_and_filter(log, size, imported[0].value), *_stalls(log, size)]
        sweep = (
            synthetic.SyntheticAccess(True, 4 * at, at * 2_654_435_761 % (1 << 32)) for at in range(counts[1])
        )
        _write(log, synthetic.m1n1_lines(sweep))
        figures += _import(log, f"{counts[1]:,} events, each at a new address", 1)[:2]
        _write(log, synthetic.ftrace_lines(islice(synthetic.busy_driver(), counts[1])))
        figures += _import(log, f"{counts[1]:,} events from ftrace", 1, _ftrace_loop)[:2]
    growth = imports[1] / imports[0]
    return [*figures, Figure("Import time for each event, larger log over smaller", growth, "×", at_most=1.3)]


def _write(log: Path, lines: Iterable[str]) -> None:
    with log.open("w") as file:
        file.writelines(lines)


def _regex_loop(log: Path) -> None:
    cpus, pcs, writes, widths, addresses, values = map(array, "HQBBQQ")
    with log.open() as lines:
        for line in lines:
            if found := _ACCESS.search(line):
                cpu, pc, op, width, address, value = found.groups()
                cpus.append(int(cpu))
                pcs.append(int(pc, 16))
                writes.append(op == "W")
                widths.append(int(width))
                addresses.append(int(address, 16))
                values.append(int(value, 16))


def _ftrace_loop(log: Path) -> None:
    cpus, times, writes, callers, widths, values, addresses = map(array, "HdBIBQQ")
    names: dict[str, int] = {}
    with log.open() as lines:
        for line in lines:
            if found := _RWMMIO.search(line):
                cpu, seconds, op, caller, bits, value, address = found.groups()
                cpus.append(int(cpu))
                times.append(float(seconds))
                writes.append(op == "write")
                callers.append(names.setdefault(caller, len(names)))
                widths.append(int(bits) // 8)
                values.append(int(value, 16))
                addresses.append(int(address, 16))


def _import(
    log: Path, size: str, repeats: int, loop: Callable[[Path], None] = _regex_loop, speed: float = 2.5
) -> list[Figure]:
    report, runs = log.with_suffix(".times"), []
    for _ in range(repeats):
        log.touch()  # so that the cache misses
        usage = run_process([sys.executable, "-c", _IMPORT, log, cache_folder() / "traces", report])
        first, whole = map(float, report.read_text().split())
        runs.append((whole, first, usage.peak_mib))
    whole, first, peak_mib = min(runs)
    baseline = best_time(partial(loop, log), repeats)
    return [
        Figure(f"Importing {size}", whole, "s", baseline, "a plain `re` loop", at_most=1 / speed),
        Figure(f"Peak memory, importing {size}", peak_mib, "MiB", at_most=700),
        Figure(f"Until the first rows of {size}", first),
    ]


def _reopen_and_filter(log: Path, size: str, import_seconds: float) -> list[Figure]:
    options = LoadOptions(cache_folder=cache_folder() / "traces")
    reopen = best_time(lambda: load(log, options)[0], 5)  # up to a first event with its name
    figures = [Figure(f"Reopening {size}", reopen, "s", import_seconds, "importing", at_most=1 / 50)]
    trace = load(log, options)
    for expression, pattern in _FILTERS:
        grep = partial(
            subprocess.check_output, ["grep", "-c", *pattern, log], env=os.environ | {"LC_ALL": "C"}
        )
        start = time.perf_counter()
        lines = int(grep())
        baseline = time.perf_counter() - start
        assert lines == select(trace, expression).sum()
        ours = best_time(partial(select, trace, expression))
        figures.append(Figure(f"`{expression}` on {size}", ours, "s", baseline, "`grep -c`", at_most=1))
    return figures


def _stalls(log: Path, size: str) -> list[Figure]:
    window = shown_window(keeps_session=False)
    context = window.context
    context.open_path(log)
    context.jobs.wait(600)
    window.settle()
    view = context.tabs.currentWidget()
    context.panes["registers"].present()
    context.actions["trace.fold"].setChecked(False)
    view.moves.jump(len(view.trace) // 2)
    view.plot(int(view.trace.pushes.events[0]) - 1, None)
    context.jobs.wait(600)
    places = [index * 611_953 % len(view.trace) for index in range(30)]
    zooms = [partial(view.timeline.zoom, factor) for factor in [2] * 15 + [0.5] * 15]
    steps = {
        "scrolling": [partial(view.table.verticalScrollBar().setValue, row) for row in places],
        "jumping": [partial(view.moves.jump, event) for event in places],
        "zooming": zooms,
        "selecting all": [
            view.table.selectAll,
            *(partial(view.table.verticalScrollBar().setValue, r) for r in places[:3]),
        ],
    }
    figures = [
        Figure(
            f"Longest stall: {name}, {size}",
            longest_gap(own, lambda: context.jobs.busy),
            at_most=LONGEST_STALL_S,
        )
        for name, own in steps.items()
    ]
    assert context.selection.current.events == range(len(view.trace)) and not context.dialogs.errors
    window.dispose()
    return figures
