"""What the commands that run a program share."""

from collections.abc import Iterable, Sequence

import click

from workbench.cli.common import FILE, echo, warn
from workbench.cli.program_options import split_pair
from workbench.replay.series.runner import Series
from workbench.replay.subject import Precedent

_MOST_PRECEDENTS = 5

target_option = click.option(
    "--target",
    default="model",
    metavar="T",
    help="model (the default), virtual, local, ssh://[user@]host[:port] or a saved name.",
)
input_option = click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="KEY=VALUE",
    help="KEY is a tensor's name or slot. VALUE is a number, ramp[:LOW:HIGH], random[:SEED], testcard, "
    "a .npy file or a picture.",
)
weights_option = click.option(
    "--weights", type=FILE, help="The layer's arrays as .npy or .npz, or a capture that lends its weights."
)
force_option = click.option("--force", is_flag=True, help="Send a device what is recorded as hanging it.")
restart_option = click.option("--restart", is_flag=True, help="Start from the first case, and do not resume.")


def parse_inputs(pairs: Iterable[str]) -> dict[str, str]:
    inputs = {}
    for pair in pairs:
        key, value = split_pair(pair, "KEY=VALUE")
        if key in inputs:
            raise click.UsageError(f"the input {key} is given twice")
        inputs[key] = value
    return inputs


def warn_of(precedents: Sequence[Precedent]) -> None:
    for precedent in precedents[:_MOST_PRECEDENTS]:
        warn(precedent.message)


def say_recorded(experiment: int | None) -> None:
    if experiment is not None:
        echo(f"Recorded as experiment #{experiment}.", err=True)


def say_stopped(series: Series) -> None:
    advice = (
        f" The same command resumes the {series.noun}; --restart starts it again." if series.journal else ""
    )
    echo(f"anewb: the {series.noun} stopped: {series.stopped.rstrip('.')}.{advice}", err=True)
