"""Testing the whole path from MIL to a result: compile a tiny layer on a Mac, and replay it against NumPy."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from captures.coreml import ModelKind
from decoders.errors import Cancelled, WorkbenchError
from decoders.program import Program
from decoders.progress import Progress, no_progress
from workbench.coreml.chips import DEFAULT_CHIP, Chip
from workbench.coreml.compiler import DEFAULT_SECONDS, STAND_IN, compile_on
from workbench.coreml.diagnosis import MACOS, failed_check
from workbench.coreml.layers import LayerSettings
from workbench.coreml.mac import Mac
from workbench.coreml.model import Model
from workbench.machines.checks import COMPILER, REACHABLE, Check, reached
from workbench.machines.machine import Machine
from workbench.replay.expectation import Expectation
from workbench.replay.run import replay
from workbench.workflows.compiling import find_mac

COMPILES, REPLAYS = "Apple's compiler", "result"

# Apple's compiler is known to make one task of it, and its weights test the weight file too.
TRIAL_LAYER = LayerSettings("conv", {"shape": (1, 64, 8, 8), "activation": "relu"})
_TOLERANCE = 0.005
_REPORT = "Please report it, with what `anewb doctor --mac --json` prints."


def examine_mac(
    mac: str | None = None, project: str | Path | None = None, progress: Progress = no_progress
) -> list[Check]:
    """The checks in order, up to the first that fails."""
    return list(_checks(*find_mac(mac, project), progress))


def _checks(name: str, machine: Machine, progress: Progress) -> Iterator[Check]:
    try:
        mac = Mac(name, machine, progress)
    except Cancelled:
        raise
    except WorkbenchError as error:
        if (failed := failed_check(machine, error)).name != REACHABLE:
            yield reached(machine)
        yield failed
        return
    with closing(mac):
        yield reached(machine)
        yield Check(MACOS, True, f"{mac.macos}, as {STAND_IN} says" if mac.is_stand_in else mac.macos)
        yield Check(COMPILER, True, "the helper is built")
        model = Model(Path("the trial layer"), ModelKind.MIL, dict(TRIAL_LAYER.source().files()))
        try:
            compiled = compile_on(mac, model, Chip(DEFAULT_CHIP), DEFAULT_SECONDS, progress)
        except Cancelled:
            raise
        except WorkbenchError as error:
            yield Check(
                COMPILES, False, str(error), f"If this is macOS 26 or later, it should work. {_REPORT}"
            )
            return
    yield Check(
        COMPILES, True, f"{compiled.compiler} made an {compiled.generation} program of a 1x1 convolution"
    )
    if fault := _fault_in(compiled.require_program(), progress):
        yield Check(REPLAYS, False, fault, f"Compiling works, but this program was not understood. {_REPORT}")
    else:
        yield Check(REPLAYS, True, "the software model gives NumPy's result for it")


def _fault_in(program: Program, progress: Progress) -> str | None:
    values = np.random.default_rng(0).uniform(-1, 1, TRIAL_LAYER.shape).astype(np.float16)
    weights = TRIAL_LAYER.source().arrays()["w"][:, :, 0, 0].astype(np.float32)
    expected = np.maximum(np.einsum("oc,nchw->nohw", weights, values.astype(np.float32)), 0)
    if [tensor.shape for tensor in program.tensors] != [values.shape, expected.shape]:
        return "the program does not have the layer's input and output"
    inputs = {tensor.name: values for tensor in program.tensors if tensor.direction == "input"}
    done = replay(program, inputs=inputs, progress=progress)
    if not done.ok:
        return f"the software model did not run it: {done.message}"
    verdict = Expectation(expected, _TOLERANCE).judge(done.outputs)
    return (
        None
        if verdict.matches
        else f"the software model's result is off from NumPy's by {verdict.max_error:.3g}"
    )
