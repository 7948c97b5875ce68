"""Comparing two large models, and the weight codec."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import ANEWB, Figure, best_time, run_process
from benchmarks.large_model import TASKS, write_large_model
from decoders.meaning.streams import format_bytes
from decoders.weights.codec import Kernel, pack, unpack
from decoders.weights.packing import Packing, Sparse

MOST_DIFF_MIB = 300


def run(quick: bool) -> list[Figure]:
    return [*_diff(200 if quick else TASKS), *_codec(96 if quick else 768)]


def _diff(tasks: int) -> list[Figure]:
    """Resident memory, so it counts the mapped files' pages as well as the heap."""
    with tempfile.TemporaryDirectory() as folder:
        left, right, copy = (Path(folder, name) for name in ("left.hwx", "right.hwx", "edited.hwx"))
        write_large_model(left, tasks)
        write_large_model(right, tasks, seed=1)
        run_process(
            [*ANEWB, "edit", left, "--task", str(tasks // 2), "--remove", "--set", "weights[0]=1", "-o", copy]
        )
        model = f"{tasks:,} different tasks with {format_bytes(left.stat().st_size)} of weights"
        figures = []
        for case, other in (("every task's weights differ", right), ("one weight and one task differ", copy)):
            usage = run_process([*ANEWB, "diff", left, other, "--json"], allowed=[1])
            figures += [
                Figure(f"`diff` of {model}, where {case}", usage.seconds),
                Figure("Its peak memory", usage.peak_mib, "MiB", at_most=MOST_DIFF_MIB),
            ]
        return figures


def _codec(inputs: int) -> list[Figure]:
    """GPT-2's widest layer, against NumPy's own transposing copy of it."""
    weights = np.random.default_rng(0).normal(size=(4 * inputs, inputs)).astype(np.float16)
    copying = best_time(lambda: weights.T.copy())
    figures = []
    for name, sparse, at_most in (("dense", None, 10), ("sparse", Sparse(8, 2), 150)):
        packing = Packing(1, *weights.shape, cores=16, lanes=8, sparse=sparse)
        seconds = best_time(partial(_round_trip, packing, Kernel.of(packing, weights)))
        title = f"Packing and unpacking {len(weights)}x{inputs} {name} weights"
        figures.append(
            Figure(title, seconds, baseline=copying, baseline_name="transposing them", at_most=at_most)
        )
    return figures


def _round_trip(packing: Packing, kernel: Kernel) -> Kernel:
    return unpack(packing, pack(packing, kernel))
