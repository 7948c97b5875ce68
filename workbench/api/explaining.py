"""What a program computes."""

from decoders.explain import explanation
from decoders.program import Program


def explain(program: Program) -> explanation.Explanation:
    """A formula for each task, and the layers that the tasks make up."""
    return explanation.explain(program)
