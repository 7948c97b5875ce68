"""A program in a few words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from decoders.wording import counted

if TYPE_CHECKING:
    from decoders.program import Program

_KINDS = {"hwx": "HWX", "anec": "ANEC", "raw-payload": "bare chain", "text-dump": "hex dump"}


def kind_name(program: Program) -> str:
    return _KINDS.get(program.kind, program.kind)


def brief(program: Program) -> str:
    """For the capture list."""
    state = "damaged" if program.damaged else "synthetic" if program.synthetic else kind_name(program)
    return f"{counted(len(program.chain), 'task')} · {state}"


def headline(program: Program) -> str:
    generation = program.chain.generation
    parts = [
        "Synthetic" if program.synthetic else "",
        counted(len(program.chain), "task"),
        kind_name(program),
        f"{generation.name} ({generation.chips})",
        f"compiler {program.compiler}" if program.compiler and not program.synthetic else "",
    ]
    return "  ·  ".join(filter(None, parts))


def how_far_checked(program: Program) -> str:
    generation = program.chain.generation
    return f"The reading of {generation.name} is {generation.checked}."
