"""The options that say where and how to compile, which `compile` and `vary` share."""

import click

from workbench.coreml.compiler import DEFAULT_SECONDS, MAX_SECONDS

mac_option = click.option(
    "--mac",
    metavar="local|ssh://HOST",
    help="The Mac that compiles, which may be a saved target (default: $ANEWB_MAC, else this machine).",
)
timeout_option = click.option(
    "--timeout",
    "seconds",
    type=click.IntRange(1, MAX_SECONDS),
    default=DEFAULT_SECONDS,
    metavar="SECONDS",
    help=f"The time limit of each call to Apple's compiler (default: {DEFAULT_SECONDS}).",
)
