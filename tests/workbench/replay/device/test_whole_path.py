"""Python, the helper, ioctls and the virtual device together: here, over ssh, and as aarch64 code."""

import shlex
from pathlib import Path

import numpy as np
import pytest

from decoders.building import samples
from decoders.containers import decode_program
from tests.hardware_results import assert_result, edited_program, matched_results, records
from tests.workbench.replay.device.conftest import ADD, build
from workbench.replay import native
from workbench.replay.job import Source, Status
from workbench.replay.run import replay


@pytest.fixture(scope="session")
def emulated_helper(tmp_path_factory, require_tool):
    """A script that runs the aarch64 helper, with the aarch64 preload library, under qemu."""
    compiler, qemu = require_tool("aarch64-linux-gnu-gcc"), require_tool("qemu-aarch64")
    folder = tmp_path_factory.mktemp("aarch64")
    helper, library = (
        build(compiler, program, folder / program.name) for program in (native.HELPER, native.PRELOAD)
    )
    assert Path(helper).read_bytes()[18] == 183  # EM_AARCH64
    words = [qemu, "-L", "/usr/aarch64-linux-gnu", "-E", f"LD_PRELOAD={library}", helper]
    script = folder / "emulate"
    script.write_text(f"#!/bin/sh\nunset LD_PRELOAD\nexec {shlex.join(words)}\n")
    script.chmod(0o755)
    return str(script)


@pytest.fixture(params=["local", "original driver", "ssh", "aarch64"])
def device(request, plug_in, target):
    if request.param == "ssh":
        request.getfixturevalue("remote")()
        return target("ssh://m1")
    helper = request.getfixturevalue("emulated_helper") if request.param == "aarch64" else ""
    plug_in(abi=0 if request.param == "original driver" else 1)
    return target("local", helper=helper)


def test_results_recorded_on_hardware_come_through(corpus, device):
    cases = matched_results(corpus)
    assert len(cases) >= 29
    for case in cases:
        assert assert_result(corpus, case, device).source is Source.VIRTUAL


def test_the_samples_come_through(device):
    done = replay(ADD, device, {"a": 3, "b": 2})
    assert done.source is Source.VIRTUAL and (done.arrays["out"] == 5).all() and done.seconds > 0
    for sample in (samples.sigmoid, samples.chain, samples.edges):
        program = decode_program(sample())
        inputs = {tensor.name: "random" for tensor in program.tensors if tensor.direction == "input"}
        np.testing.assert_equal(replay(program, device, inputs).arrays, replay(program, None, inputs).arrays)


def test_recorded_hangs_are_blocked_and_time_out_when_forced(corpus, target):
    virtual = target("virtual")
    for case in records(corpus)["hangs"]:
        program = edited_program(corpus, case)
        assert replay(program, virtual).status is Status.REFUSED, case["label"]
        forced = replay(program, virtual, force=True)
        errors = any(finding.severity == "error" for finding in forced.findings)
        assert forced.status is (Status.REFUSED if errors else Status.HANG), case["label"]


def test_the_known_good_program_is_one_that_hardware_has_run(corpus):
    """All of it is sum.hwx, but for the order of its two sources, which is mul.hwx's."""
    total, product = (
        decode_program((corpus / f"programs/{name}.hwx").read_bytes()) for name in ("sum", "mul")
    )
    expected = list(total.chain[0].words)
    expected[8] = product.chain[0].words[8]
    assert list(ADD.chain[0].words) == expected
