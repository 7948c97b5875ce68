"""What the commands that take one program share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from decoders.program import Program
from workbench.cli.common import (
    FILE,
    generation_option,
    project_option,
    submit_option,
    terminal_progress,
    warn,
)
from workbench.workflows.opening import Options, open_program

byte_order_option = click.option(
    "--byte-order",
    type=click.Choice(["little", "big"]),
    help="Of a hex dump's words, where its content does not tell.",
)


def capture_argument(command: Callable[..., Any]) -> Callable[..., Any]:
    """FILE and the options that say how to read it. The command is given `file` and `options`."""

    @click.argument("file", type=FILE)
    @generation_option
    @submit_option
    @byte_order_option
    @project_option
    @functools.wraps(command)
    def gathered(file: Path, **given: Any) -> Any:
        reading = {name: given.pop(name) for name in ("generation", "submit", "byte_order", "project")}
        return command(
            file=file, options=reading | {"progress": terminal_progress(f"Reading {file}")}, **given
        )

    return gathered


def read_program(file: Path, options: Options) -> Program:
    """The program in FILE, with the warnings about it printed."""
    program = open_program(file, **options)
    for problem in program.problems:
        if problem.severity == "warning":
            warn(f"{program.name}: {problem}")
    return program


def split_pair(text: str, form: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip() and value.strip()):
        raise click.UsageError(f"{text!r} is not of the form {form}")
    return name.strip(), value
