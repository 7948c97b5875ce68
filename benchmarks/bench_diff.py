"""Comparing long programs, against the time that loading them takes."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.bench_window import LONGEST_STALL_S, longest_gap, shown_window
from benchmarks.harness import Figure, best_time
from captures.diff.programs.comparison import compare_programs
from decoders.building import samples
from decoders.building.builder import build_hwx
from decoders.building.network import Network
from decoders.containers import decode_program
from decoders.meaning.registers import Activation, builtin_field
from decoders.patches import InsertTask, MoveTask, Patch, SetBits
from workbench.workflows.opening import open_program


def run(quick: bool) -> list[Figure]:
    count = 2_000 if quick else 20_000
    random = np.random.default_rng(0)
    distinct, alike = samples.long_chain(count, count // 4), samples.long_chain(count)
    relu = decode_program(samples.relu()).chain[0].data
    pair_of_edits: list[Patch] = [_set(count // 3, "PE.Cfg.OpMode", 4), InsertTask(count // 2, relu)]
    scattered = [_set(task, "PE.Cfg.OpMode", 4) for task in random.choice(count, count // 100, replace=False)]
    everywhere = [_set(task, "CoeffBfrSize[0].MemBfrSize", 7) for task in range(count)]
    cases = (
        ("one task inserted and one field edited", distinct, _edited(distinct, pair_of_edits), 2),
        ("the same, among identical tasks", alike, _edited(alike, pair_of_edits), 2),
        ("1% edited and one moved", distinct, _edited(distinct, [*scattered, MoveTask(9, count - 9)]), None),
        ("an idle field changed in all", distinct, _edited(distinct, everywhere), count),
        ("unrelated", _random_chain(count, 1), _random_chain(count, 2), None),
    )
    with tempfile.TemporaryDirectory() as name:
        paths = Path(name, "left.hwx"), Path(name, "right.hwx")
        figures = []
        for title, left, right, expected in cases:
            paths[0].write_bytes(left)
            paths[1].write_bytes(right)
            figures.append(_measure(paths, f"Comparing {count:,} tasks: {title}", expected))
        paths[0].write_bytes(distinct)
        paths[1].write_bytes(_edited(distinct, [*scattered, *everywhere, InsertTask(count // 2, relu)]))
        return [*figures, _longest_stall(paths, count)]


def _measure(paths: tuple[Path, Path], name: str, expected: int | None) -> Figure:
    loading = best_time(lambda: [open_program(path) for path in paths])
    times = []
    for _ in range(3):  # loaded afresh each time, so that nothing is cached
        a, b = map(open_program, paths)
        start = time.perf_counter()
        comparison = compare_programs(a, b)
        summary = comparison.summary
        times.append(time.perf_counter() - start)
    if expected not in (None, len(comparison.changes)) or ("unrelated" in summary) != ("unrelated" in name):
        raise AssertionError(f"{name}: {len(comparison.changes)} changes: {summary}")
    return Figure(name, min(times), baseline=loading, baseline_name="loading both", at_most=3)


def _longest_stall(paths: tuple[Path, Path], count: int) -> Figure:
    window = shown_window()
    context = window.context
    context.opener.open_paths(paths)
    context.jobs.wait()
    steps = [context.actions["compare.captures"].trigger, *[context.actions["compare.next"].trigger] * 30]
    stall = longest_gap(steps, lambda: context.jobs.busy)
    assert context.selection.current.field and not context.dialogs.errors
    window.dispose()
    name = f"Longest stall: comparing {count:,} tasks in the window, and stepping through 30 changes"
    return Figure(name, stall, at_most=LONGEST_STALL_S)


def _set(task: int, name: str, value: int) -> SetBits:
    return SetBits.of_field(int(task), builtin_field(name), value)


def _edited(data: bytes, patches: Sequence[Patch]) -> bytes:
    return bytes(decode_program(data).patched(*patches).data)


def _random_chain(count: int, seed: int) -> bytes:
    """Tasks drawn at random from 200 of different widths and operations."""
    random, net = np.random.default_rng(seed), Network()
    widest = (1, 1, 1, 4096)
    out, a, b = net.output("out", widest), net.input("a", widest), net.input("b", widest)
    for width in random.integers(1, 4096, 200).tolist():
        x, y, result = (replace(stream, shape=(1, 1, 1, width)) for stream in (a, b, out))
        if width % 2:
            net.activate(x, result, Activation.RELU)
        else:
            net.combine("add", x, y, result)
    return build_hwx([net.tasks[index] for index in random.integers(200, size=count)], net.tensors)
