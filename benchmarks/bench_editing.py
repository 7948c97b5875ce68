"""Editing a program the size of a real model, from a script and in the window.

The times are the CPU time of the whole process, so the window's include its workers and its painting.
"""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import workbench
from benchmarks.bench_window import LONGEST_STALL_S, longest_gap, shown_window
from benchmarks.harness import Figure
from benchmarks.large_model import TASKS, write_large_model
from decoders.meaning.registers import builtin_field
from decoders.meaning.task import forget_meanings
from decoders.patches import InsertTask, Patch, SetBits, SetWeights
from decoders.program import Program

_FIELD = "Common.Cin.Cin"
_VALUES = range(280, 287)  # an edit for each, so that every edited task is one never seen before
_GOAL = 0.1
_GROWTH = 1.5  # "no more", with room for noise


def run(quick: bool) -> list[Figure]:
    tasks, earlier = (200, 100) if quick else (TASKS, 10_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.hwx")
        write_large_model(path, tasks)
        return [*_from_a_script(path, earlier), *_in_the_window(path, earlier)]


def _from_a_script(path: Path, earlier: int) -> Iterator[Figure]:
    program = workbench.load(path)
    count = len(program.chain)
    forget_meanings()
    first = _cpu_seconds(partial(workbench.check, program))
    yield Figure(f"First pre-flight of {count:,} different tasks with their weights", first)

    def edit(task: int, value: int) -> None:
        nonlocal program
        program = workbench.edit(program, {_FIELD: value}, task=task)
        workbench.check(program)

    def median_edit(task: int) -> float:
        return statistics.median(_cpu_seconds(partial(edit, task, value)) for value in _VALUES)

    soon = median_edit(count // 2)
    program = program.patched(*_earlier_edits(program, earlier))
    workbench.check(program)
    yield from _edit_figures("`edit` and `check`", first, soon, median_edit(count // 3), earlier)
    inserting = _cpu_seconds(lambda: workbench.check(workbench.insert_task(program, 1, program.chain[0])))
    yield Figure("`insert_task` and `check`", inserting, "s", first, "the first pre-flight", 0.2)


def _in_the_window(path: Path, earlier: int) -> Iterator[Figure]:
    window = shown_window()
    from workbench.ui.shell.editor import Editor
    from workbench.ui.shell.selection import Selection

    context, stalls = window.context, []

    def step(action: Callable[[], object]) -> float:
        """Until all that follows from it is done, saved and painted."""
        return _cpu_seconds(lambda: stalls.append(longest_gap([action], lambda: context.jobs.busy)))

    def apply(patch: SetBits | InsertTask) -> float:
        step(partial(context.reveal, Selection(document, patch.task)))
        return step(partial(context.shared(Editor).apply, document, [patch]))

    def median_edit(task: int) -> float:
        return statistics.median(apply(SetBits.of_field(task, builtin_field(_FIELD), v)) for v in _VALUES)

    forget_meanings()
    first = _cpu_seconds(partial(workbench.check, workbench.load(path)))
    forget_meanings()
    step(partial(context.open_path, path))
    window.settle(600)
    document = context.program_document
    count = len(document.program.chain)
    soon = median_edit(count // 2)
    document.apply(*_earlier_edits(document.program, earlier))
    window.settle(600)
    late = median_edit(count // 3)
    yield from _edit_figures("An edit and its pre-flight in the window", first, soon, late, earlier)
    inserting = apply(InsertTask(1, document.program.chain[0].data))
    yield Figure("Inserting a task in the window", inserting, "s", first, "the first pre-flight", 0.2)
    step(context.panes["explain"].present)
    window.settle(600)
    explained = median_edit(count // 4)
    yield Figure("An edit in the window, with Explain open", explained, "s", first, "the first pre-flight")
    yield Figure("Longest stall: opening and editing it", max(stalls), at_most=LONGEST_STALL_S)
    assert len(document.patches) == earlier + 3 * len(_VALUES) + 1 and not context.dialogs.errors
    window.dispose()


def _edit_figures(name: str, first: float, soon: float, late: float, earlier: int) -> list[Figure]:
    return [
        Figure(name, soon, "s", first, "the first pre-flight", _GOAL),
        Figure(f"The same after {earlier:,} earlier edits", late, "s", soon, "after none", _GROWTH),
    ]


def _earlier_edits(program: Program, count: int) -> list[Patch]:
    """All over the chain and, one in ten, the weights. None draws a warning, which takes time to list."""
    scale, step = builtin_field("NE.PostScale.PostScale"), len(program.weights) // count // 2 * 2
    return [
        SetBits.of_field(index % len(program.chain), scale, 0x2000 + index)
        if index % 10
        else SetWeights(index * step, b"\0\x3c")
        for index in range(count)
    ]


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start
