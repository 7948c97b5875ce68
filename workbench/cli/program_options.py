"""The options that say how to read a capture, which every command that reads one takes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from decoders.errors import WorkbenchError
from workbench.cli.common import (
    FILE,
    generation_option,
    project_option,
    submit_option,
    terminal_progress,
    warn,
)

if TYPE_CHECKING:
    from decoders.program import Program
    from workbench.replay.subject import Subject
    from workbench.workflows.opening import ReadOptions


def _address(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    from captures.trace.bases import parse_base

    try:
        return parse_base(text)
    except WorkbenchError as error:
        raise click.BadParameter(str(error)) from None


base_option = click.option(
    "--base",
    callback=_address,
    metavar="ADDR",
    help="The ANE's base address in a log (default: found there).",
)
byte_order_option = click.option(
    "--byte-order",
    type=click.Choice(["little", "big"]),
    help="Of a hex dump's words, where its content does not tell.",
)


def read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add `--generation`, `--submit`, `--base`, `--byte-order` and `--project`, gathered as `options`."""

    @generation_option
    @submit_option
    @base_option
    @byte_order_option
    @project_option
    @functools.wraps(command)
    def gathered(**given: Any) -> Any:
        options = {
            name: given.pop(name) for name in ("generation", "submit", "base", "byte_order", "project")
        }
        return command(options=options | {"progress": terminal_progress("Reading")}, **given)

    return gathered


def capture_argument(command: Callable[..., Any]) -> Callable[..., Any]:
    """FILE and `read_options`. The command is given `file` and `options`."""
    return click.argument("file", type=FILE)(read_options(command))


def read_program(file: Path, options: ReadOptions) -> Program:
    """The program in a file, with the warnings about it printed."""
    from workbench.workflows.opening import open_program

    return _warned_of(open_program(file, **options))


def read_subject(file: Path, options: ReadOptions, weights: Path | None) -> Subject:
    """`read_program`, for a command that takes --weights."""
    from workbench.workflows.experiments import open_subject

    subject = open_subject(file, options, weights)
    _warned_of(subject.original)
    return subject


def _warned_of(program: Program) -> Program:
    for problem in program.problems:
        if problem.severity == "warning":
            warn(f"{program.name}: {problem}")
    return program


def split_pair(text: str, form: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip() and value.strip()):
        raise click.UsageError(f"{text!r} is not of the form {form}")
    return name.strip(), value
