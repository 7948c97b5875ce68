"""What every benchmark shares: timing, peak memory, and a figure with its baseline and goal."""

import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

ANEWB = (str(Path(sys.executable).with_name("anewb")),)
"""The start of a command line that runs the installed command."""


@dataclass(frozen=True)
class Figure:
    """One measurement. `at_most` bounds value / baseline where there is a baseline, and else the value."""

    name: str
    value: float
    unit: str = "s"
    baseline: float | None = None
    baseline_name: str = ""
    at_most: float | None = None

    @property
    def met(self) -> bool:
        return self.at_most is None or self.value / (self.baseline or 1) <= self.at_most

    def cells(self) -> tuple[str, str, str, str]:
        """Its row in docs/benchmarks.md: name, result, baseline, goal."""
        result, baseline = _amount(self.value, self.unit), ""
        goal = "" if self.at_most is None else f"≤ {_amount(self.at_most, self.unit)}"
        if self.baseline:
            result += f" ({_ratio(self.value / self.baseline)})"
            baseline = f"{self.baseline_name}: {_amount(self.baseline, self.unit)}"
            goal = "" if self.at_most is None else _ratio(self.at_most)
        return self.name, result, baseline, goal + ("" if self.met else " **missed**")


def _amount(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = 1000 * value, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def _ratio(ratio: float) -> str:
    return f"{ratio:.3g}× the baseline" if ratio >= 1 else f"{_amount(1 / ratio, '').strip()}× as fast"


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The seconds of the quickest run, which is the one least disturbed by the rest of the machine."""
    times = []
    for _ in range(repeats):
        gc.collect()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Usage(NamedTuple):
    seconds: float
    peak_mib: float


# A child's peak starts at its parent's size, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, status)
"""


def run_process(command: Sequence[str | os.PathLike[str]], allowed: Sequence[int] = (0,)) -> Usage:
    """Run a command with its output thrown away, and return its time and peak resident memory."""
    output = subprocess.check_output([sys.executable, "-S", "-c", _MEASURE, *command], text=True)
    seconds, peak, status = output.split()
    if int(status) not in allowed:
        raise subprocess.CalledProcessError(int(status), list(command))
    return Usage(float(seconds), int(peak) / (1 << (20 if sys.platform == "darwin" else 10)))
