"""Taking tasks out of a program."""

import warnings

from numpy.typing import NDArray

from decoders.program import Program
from workbench.api.arguments import require_program
from workbench.replay import stepping
from workbench.replay.binding import Inputs
from workbench.workflows import extracting


def extract(program: Program, task: int | str | range) -> Program:
    """A task, or the tasks `A-B`, as a program of their own, with what they read as its inputs."""
    require_program(program)
    extracted = extracting.extract(program, task)
    for notice in extracting.notices(extracted):
        warnings.warn(notice, stacklevel=2)
    return extracted.program


def extract_inputs(
    program: Program, task: int | str | range, inputs: Inputs | None = None
) -> dict[str, NDArray]:
    """The inputs for `extract(program, task)`: what the model has there when `program` runs on these."""
    require_program(program)
    return stepping.extract_inputs(program, extracting.extract(program, task), inputs or {})
