"""What a program computes."""

from decoders.explain import explanation
from decoders.program import Program
from workbench.api.arguments import require_program


def explain(program: Program) -> explanation.Explanation:
    """A formula for each task, and the layers that the tasks make up."""
    require_program(program)
    return explanation.explain(program)
