"""Aligning two open traces, against GNU diff on the text that they were read from."""

import random
import subprocess
import tempfile
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from benchmarks.harness import Figure, best_time
from captures.diff.traces.comparison import TraceDiff, diff_traces
from captures.load import load
from captures.trace.synthetic import SyntheticAccess, busy_driver, m1n1_lines, submit

_EVENTS = 1_000_000
_ONE_EDIT_IN = 1000
_MEMORY = 0x1D0_0000  # an offset with no registers


def run(quick: bool) -> list[Figure]:
    count = 100_000 if quick else _EVENTS
    varied = list(islice(busy_driver(), count))
    job = submit(abi=1)
    looping = (job * (count // len(job) + 1))[:count]
    chance = random.Random(1)
    noise = (
        SyntheticAccess(True, _MEMORY + 4 * chance.randrange(4096), chance.getrandbits(32))
        for _ in range(count)
    )
    size = f"{count:,} events"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        left = _saved(folder / "left.log", varied)
        figures = [_edited_figure(f"Align {size} with 0.1% edits", left, varied)]
        figure, diff = _figure(
            f"Align {size} with an unrelated trace", left, _saved(folder / "other.log", noise)
        )
        if not diff.unrelated:
            raise RuntimeError(f"unrelated traces gave: {diff.summary}")
        left = _saved(folder / "loop.log", looping)
        return [
            *figures,
            _edited_figure(f"Align {size} of one repeated job, 0.1% edits", left, looping),
            figure,
        ]


def _saved(path: Path, accesses: Iterable[SyntheticAccess]) -> Path:
    with path.open("w") as file:
        file.writelines(m1n1_lines(accesses))
    return path


def _edited_figure(name: str, left: Path, accesses: list[SyntheticAccess]) -> Figure:
    """Events anywhere are changed, dropped and added in turn."""
    edited = list(accesses)
    places = sorted(
        random.Random(2).sample(range(len(accesses)), len(accesses) // _ONE_EDIT_IN), reverse=True
    )
    for turn, at in enumerate(places):
        changed, added = (
            edited[at]._replace(value=edited[at].value ^ 0x10),
            SyntheticAccess(True, _MEMORY, turn),
        )
        edited[at : at + 1] = ([changed], [], [added, edited[at]])[turn % 3]
    figure, diff = _figure(name, left, _saved(left.with_name("edited.log"), edited))
    if not 0.8 <= diff.change_count / len(places) <= 1.1:  # a dropped poll is no change
        raise RuntimeError(f"{len(places):,} edits gave {diff.change_count:,} changes")
    return figure


def _figure(name: str, left: Path, right: Path) -> tuple[Figure, TraceDiff]:
    traces = load(left), load(right)
    diff = diff_traces(*traces)
    seconds = best_time(lambda: diff_traces(*traces))
    baseline = best_time(
        lambda: subprocess.run(["diff", left, right], stdout=subprocess.DEVNULL, check=False)
    )
    goal = 1 if len(traces[0]) == _EVENTS else None  # a quick run is mostly set-up
    return Figure(name, seconds, baseline=baseline, baseline_name="GNU diff", at_most=goal), diff
