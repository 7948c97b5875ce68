"""`anewb virtual`, and the options that set up a virtual ANE."""

import os
from collections.abc import Callable
from typing import Any

import click
from click.exceptions import Exit

from workbench.cli.common import echo, terminal_progress
from workbench.replay.virtual.behaviour import ABIS, Behaviour, Failure, Missing

PASS_THROUGH = {"allow_interspersed_args": False}
"""Context settings that leave CMD its own options, even without `--`."""

_OPTIONS = (
    click.option(
        "--abi",
        type=click.Choice(ABIS),
        help="Act as the original driver (0), ABI 1 (the default) or an M2's (2).",
    ),
    click.option(
        "--fail", type=click.Choice(Failure, case_sensitive=False), help="Fail submits in this way."
    ),
    click.option(
        "--submit", type=click.IntRange(0), multiple=True, metavar="N", help="Fail only this submit, from 0."
    ),
    click.option(
        "--task", type=click.IntRange(0), multiple=True, metavar="N", help="Fail only at this task, from 0."
    ),
    click.option(
        "--when",
        multiple=True,
        metavar="NAME=VALUE",
        help="Fail only chains with this field or register value. Join several with &.",
    ),
    click.option(
        "--missing",
        type=click.Choice(Missing, case_sensitive=False),
        help="Act as a machine that lacks this.",
    ),
    click.option("--delay", type=float, metavar="SECONDS", help="Make each submit take this long."),
    click.option(
        "--strict",
        is_flag=True,
        default=None,
        help="Time out, as ABI 1 does, where no finish event is raised.",
    ),
)


def behaviour_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def given(settings: dict[str, Any]) -> dict[str, Any]:
    """Those of `behaviour_options` that the user set."""
    return {
        name: value
        for name, value in settings.items()
        if value is not None and value is not False and value != ()
    }


def report(message: str) -> None:
    echo(f"anewb: {message}", err=True)


@click.command(context_settings=PASS_THROUGH)
@behaviour_options
@click.option("--quiet", "-q", is_flag=True, help="Do not say on stderr why a call to the device failed.")
@click.argument("words", metavar="-- CMD...", nargs=-1, required=True)
def command(words: tuple[str, ...], quiet: bool, **settings: Any) -> None:
    """Run a Linux program against the virtual ANE.

    CMD finds a stand-in for the driver at /dev/accel/accel0, with the software model for its engine. It must
    be dynamically linked. Its output and exit status pass through.
    """
    from workbench.replay.preload import run_through
    from workbench.replay.virtual.device import VirtualDevice

    explain = None if quiet else lambda reason: report(f"virtual ANE: {reason}")
    progress = terminal_progress("Building the virtual ANE")
    with VirtualDevice(Behaviour(**given(settings)), explain, progress) as device:
        status = run_through(words, {**os.environ, **device.environment}, report)
    raise Exit(status)
