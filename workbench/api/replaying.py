"""Checking and running programs."""

from contextlib import closing
from pathlib import Path

from decoders.program import Program
from workbench.replay import preflight
from workbench.replay.binding import Inputs
from workbench.replay.run import Replay, replay
from workbench.replay.targets import open_target


def check(program: Program) -> list[preflight.Finding]:
    """What would hang or fault an M1, worst first."""
    return preflight.check(program)


def run(
    program: Program,
    inputs: Inputs | None = None,
    *,
    target: str = "model",
    force: bool = False,
    project: str | Path | None = None,
) -> Replay:
    """Replay a program. A run that is refused, hangs or fails is a result too: see its `status`."""
    with closing(open_target(target, project)) as opened:
        return replay(program, opened, inputs, force=force)
