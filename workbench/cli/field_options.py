"""What the subcommands of `anewb field` share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from decoders.fields.field import Register, Space
from decoders.generations import generation_named
from workbench.cli.common import (
    warn,
)

if TYPE_CHECKING:
    from decoders.fields.table import FieldTable

generation_option = click.option(
    "--generation",
    metavar="G",
    callback=lambda context, option, name: name and generation_named(name).name,
    help="The chip generation (default: H13).",
)


register_option = click.option(
    "--register",
    metavar="ADDR",
    required=True,
    help="An address, DEVICE+OFFSET, header[N] or a register's name.",
)
space_option = click.option(
    "--space",
    type=click.Choice([s.value for s in Space], case_sensitive=False),
    help="Default: task, or what a log means by the address.",
)


def project_table(project: Path | None) -> FieldTable:
    from workbench.workflows.opening import field_table

    return field_table(project)


def given_register(table: FieldTable, name: str, generation: str | None, space: str | None) -> Register:
    from workbench.notebook.entries.places import find_register

    found = find_register(table, name, generation or "H13", Space(space) if space else None)
    mmio = table.register("H13", found.key._replace(space=Space.MMIO))
    if not (space or found.block) and mmio.fields:
        warn(f"{found.key} is taken as a task register; for {mmio.full_name}, give --space mmio")
    return found
