"""Reads corpus/hardware-results.json: outputs and hangs that other people recorded on an M1."""

import json
from functools import cache

import numpy as np

from decoders.containers import decode_program
from decoders.patches import SetBits, SetWeights
from workbench.replay.run import replay


@cache
def records(corpus):
    return json.loads((corpus / "hardware-results.json").read_text())


def matched_results(corpus):
    """The results that a model written from the published facts can give."""
    return [case for case in records(corpus)["results"] if case["prototype_matches"]]


def edited_program(corpus, case):
    """The program of a result, a hang or a no-effect edit. Offsets are those of the full task form."""
    program = decode_program((corpus / case["file"]).read_bytes(), case["file"])
    full_form = decode_program((corpus / "programs/relu.hwx").read_bytes()).chain[0].layout
    return program.patched(
        *(SetBits(e["task"], full_form.key_at(e["td_offset"] // 4), e["value"]) for e in case["edits"]),
        *(SetWeights(e["offset"], e["halfword"].to_bytes(2, "little")) for e in case.get("kernel_edits", ())),
    )


def values_of(tensor):
    """The first values of a recorded tensor, flat."""
    if "fill" in tensor:
        return np.full(np.prod(tensor["shape"]), float(tensor["fill"]))
    if "runs" in tensor:
        return np.concatenate([np.full(count, float(value)) for count, value in tensor["runs"]])
    return np.array([float(value) for value in tensor["values"]])


def inputs_of(case):
    inputs = {}
    for given in case["inputs"]:
        values, shape = values_of(given["logical"]), given["logical"]["shape"]
        inputs[given["slot"]] = np.pad(values, (0, np.prod(shape) - len(values))).reshape(shape)
    return inputs


def assert_result(corpus, case, target=None):
    """Replay one result on a target, hold it to the recorded values exactly, and return the replay."""
    expected = case["expected"]
    done = replay(edited_program(corpus, case), target, inputs_of(case), read=[expected["slot"]])
    assert done.ok, f"{case['id']}: {done.message}"
    output = next(output for output in done.outputs if output.slot == expected["slot"])
    wanted = values_of(expected)
    np.testing.assert_array_equal(output.values.ravel()[: len(wanted)], wanted, err_msg=case["id"])
    return done
