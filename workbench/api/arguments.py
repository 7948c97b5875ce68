"""Telling a script that it has passed a path, or the other kind of capture."""

from captures.trace import Trace
from decoders.errors import WorkbenchError
from decoders.program import Program


def require_program(given: object) -> None:
    if not isinstance(given, Program):
        raise WorkbenchError(f"this takes a Program, which `load` gives, and not a {type(given).__name__}")


def require_trace(given: object) -> None:
    if not isinstance(given, Trace):
        raise WorkbenchError(
            f"this takes a Trace, which `load_trace` gives, and not a {type(given).__name__}"
        )
