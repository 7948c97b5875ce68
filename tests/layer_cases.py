"""The layers that Apple's compiler made, in the corpus, with their right answers."""

import json
import math
from functools import cache

import numpy as np

from decoders.containers import decode_program
from workbench.replay.run import replay


@cache
def layer_cases(corpus):
    return json.loads((corpus / "layers/index.json").read_text())


def layer_program(corpus, name, suffix):
    data = (corpus / f"layers/{name}{suffix}").read_bytes()
    return decode_program(data, name, generation=layer_cases(corpus)[name]["generation"])


def relative_error(result, expected):
    expected = np.asarray(expected, np.float64)
    scale = np.maximum(np.abs(expected), np.abs(expected).mean())
    return (np.abs(result.astype(np.float64).reshape(expected.shape) - expected) / scale).max()


def runnable_cases(corpus, generation=None):
    return [
        name
        for name, case in layer_cases(corpus).items()
        if generation in (None, case["generation"]) and (corpus / f"layers/{name}.npz").exists()
    ]


def small_cases(corpus):
    """The H13 cases that are quick to run once for each of their tasks."""
    names = runnable_cases(corpus, "H13")
    return [
        name
        for name in names
        if all(math.prod(t["shape"]) <= 16384 for t in layer_cases(corpus)[name]["tensors"])
    ]


def assert_replays(corpus, name, program, target=None):
    """Returns the result. The program's inputs are in the order of the case's slots, whatever their names."""
    case, arrays = layer_cases(corpus)[name], np.load(corpus / f"layers/{name}.npz")
    given = sorted(
        (tensor["slot"], tensor["name"]) for tensor in case["tensors"] if tensor["direction"] == "input"
    )
    slots = sorted(tensor.slot for tensor in program.tensors if tensor.direction == "input")
    done = replay(program, target, {slot: arrays[key] for slot, (_, key) in zip(slots, given, strict=True)})
    assert done.ok, f"{name}: {done.message}"
    (output,) = done.outputs
    assert output.written.all() and relative_error(output.values, arrays["expected"]) <= case["tolerance"], (
        name
    )
    return output.values
