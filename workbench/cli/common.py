"""Options and output that every command shares."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from decoders.progress import Progress, no_progress
from workbench.terminal import CONTROLS
from workbench.terminal import echo as echo
from workbench.terminal import warn as warn

_Command = TypeVar("_Command", bound=Callable[..., Any])


class _InputFile(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from captures.coreml import refuse_model

        refuse_model(value)  # before click can say that a .mlpackage is a directory
        return super().convert(value, param, ctx)


FILE = _InputFile(dir_okay=False, allow_dash=True, readable=False, path_type=Path)
"""A capture to read. The loader reports a missing file, so that `--json` can too."""

OUTPUT = click.Path(dir_okay=False, readable=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
generation_option = click.option(
    "--generation", metavar="G", help="The generation of a bare task chain (default: H13)."
)
submit_option = click.option(
    "--submit", type=click.IntRange(0), default=0, metavar="N", help="Which submit of a recording."
)


def project_option(command: _Command) -> _Command:
    """`--project`, before or after the command's name. The value is None unless the user named one."""

    def inherit(context: click.Context, _: click.Parameter, value: Path | None) -> Path | None:
        while value is None and context.parent is not None:
            context = context.parent
            value = context.params.get("project")
        from_environment = os.environ.get("ANEWB_PROJECT")
        return value or (Path(from_environment) if from_environment else None)

    return click.option(
        "--project",
        type=click.Path(readable=False, path_type=Path),
        callback=inherit,
        help="The project file (default: $ANEWB_PROJECT, else one in your data folder).",
    )(command)


def print_json(value: object) -> None:
    """Print strict JSON: NaN and infinity must have been turned into strings or null."""
    sys.stdout.write(json.dumps(value, allow_nan=False) + "\n")


def terminal_progress(label: str) -> Progress:
    """Progress on stderr, once the work has taken a second, if stderr is a terminal."""
    if not sys.stderr.isatty():
        return no_progress
    due = time.monotonic() + 1

    def report(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + 0.2
            line = f"{label}: {100 * done // total}%" if total else f"{label}: {done:,}"
            sys.stderr.write(f"\x1b[K{line.translate(CONTROLS)}\r")
            sys.stderr.flush()

    return report
