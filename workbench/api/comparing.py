"""Comparing captures."""

from captures.diff.programs.comparison import Comparison, compare_programs
from decoders.program import Program


def diff(left: Program, right: Program, *, tasks: tuple[int, int] | None = None) -> Comparison:
    """Compare two programs, or with `tasks` one task of each."""
    return compare_programs(left, right, tasks)
