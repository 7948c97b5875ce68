"""A repeated replay on a warm ssh target (a virtual ANE on loopback), against a cold `ssh host true`."""

import os
import statistics
import subprocess
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from unittest import mock

from benchmarks.harness import Figure, best_time
from decoders.building import samples
from decoders.containers import decode_program
from tests.loopback_ssh import LoopbackSsh
from workbench.replay.job import Status
from workbench.replay.run import replay
from workbench.replay.virtual.device import VirtualDevice
from workbench.workflows.targets import open_target


def run(quick: bool) -> list[Figure]:
    program, repeats = decode_program(samples.add()), 5 if quick else 25
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(closing(LoopbackSsh(folder)))
        variables = {"PATH": f"{server.bin}{os.pathsep}{os.environ['PATH']}", "ANEWB_HOME": str(folder)}
        stack.enter_context(mock.patch.dict(os.environ, variables))
        server.set_environment(stack.enter_context(VirtualDevice()).environment)
        target = stack.enter_context(closing(open_target("ssh://m1")))

        def replay_once() -> None:
            result = replay(program, target, {})
            assert result.status is Status.OK, result

        def log_in() -> None:
            subprocess.run(["ssh", "m1", "true"], check=True, stdin=subprocess.DEVNULL)

        first = best_time(replay_once, 1)
        warm, cold = (
            statistics.median(best_time(work, 1) for _ in range(repeats)) for work in (replay_once, log_in)
        )
    baseline = {"baseline": cold, "baseline_name": "cold `ssh host true`"}
    return [
        Figure("Repeated replay over ssh (loopback, virtual ANE, median)", warm, at_most=0.2, **baseline),
        Figure("First replay over ssh, which compiles the helper", first, **baseline),
    ]
