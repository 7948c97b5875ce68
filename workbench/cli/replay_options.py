"""What the commands that run a program share."""

from collections.abc import Iterable
from pathlib import Path

import click

from decoders.program import Program
from workbench.cli.common import FILE
from workbench.cli.program_options import split_pair
from workbench.replay.binding import lend_weights
from workbench.workflows.opening import open_program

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
    "--weights", type=FILE, help="Lend this capture's weights to a dump that has none."
)
force_option = click.option("--force", is_flag=True, help="Send a device what is recorded as hanging it.")


def parse_inputs(pairs: Iterable[str]) -> dict[str, str]:
    inputs = {}
    for pair in pairs:
        key, value = split_pair(pair, "KEY=VALUE")
        if key in inputs:
            raise click.UsageError(f"the input {key} is given twice")
        inputs[key] = value
    return inputs


def with_weights(program: Program, weights_source: Path | None) -> Program:
    return (
        lend_weights(program, open_program(weights_source, table=program.table))
        if weights_source
        else program
    )
