"""`anewb field register`, `device` and `import`."""

from __future__ import annotations

from pathlib import Path

import click

from workbench.cli.common import (
    echo,
    json_option,
    print_json,
    project_option,
)
from workbench.cli.field_options import (
    generation_option,
    given_register,
    project_table,
    register_option,
    space_option,
)


def _address(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    from captures.trace.bases import parse_base

    return None if text is None else parse_base(text)


@click.command("register")
@click.argument("name")
@register_option
@generation_option
@space_option
@click.option("--meaning", help="What it does, in a line.")
@json_option
@project_option
def name_register(
    name: str,
    register: str,
    generation: str | None,
    space: str | None,
    meaning: str | None,
    as_json: bool,
    project: Path | None,
) -> None:
    """Name the register at any address, or rename one. `field define` then gives it fields."""
    from workbench.notebook.project import Project

    found = given_register(project_table(project), register, generation, space)
    with Project(project) as opened:
        named = opened.fields.name_register(found, name, meaning)
    if as_json:
        place = {"generation": named.generation, "space": str(named.key.space), "register": str(named.key)}
        print_json({"name": named.full_name, **place, "meaning": named.meaning})
    else:
        echo(f"Named {named.full_name}: the {named.key.space} register {named.key}")


@click.command("device")
@click.argument("name")
@click.option("--base", metavar="ADDR", required=True, callback=_address, help="Its first address.")
@click.option("--size", metavar="BYTES", callback=_address, help="How far it reaches (default: 0x4000).")
@click.option(
    "--like", metavar="DEVICE", help="Make it another instance of this device, with the same names."
)
@json_option
@project_option
def place_device(
    name: str, base: int, size: int | None, like: str | None, as_json: bool, project: Path | None
) -> None:
    """Group the registers from a base on into a device, or move one. Their names become NAME.REGISTER."""
    from workbench.notebook.project import Project

    with Project(project) as opened:
        device = opened.fields.place_device(name, base, size=size, like=like)
    others = [instance.name for instance in device.instances if instance.name != name]
    if as_json:
        print_json({"name": name, "base": hex(base), "size": device.size, "like": others})
    else:
        sharing = f", with the names of {', '.join(others)}" if others else ""
        echo(f"{name} is {base:#x} to {base + device.size - 1:#x}{sharing}")


@click.command("import")
@click.argument("file", type=click.Path(readable=False, path_type=Path))
@click.option("--device", metavar="NAME", help="What to call the device. Names are then NAME.REGISTER.FIELD.")
@click.option("--base", metavar="ADDR", callback=_address, help="The address that its offsets count from.")
@click.option("--map", "map_name", metavar="CLASS", help="Which of the file's maps (default: the first).")
@json_option
@project_option
def import_(
    file: Path,
    device: str | None,
    base: int | None,
    map_name: str | None,
    as_json: bool,
    project: Path | None,
) -> None:
    """Read names from `field export`'s JSON, or from m1n1's RegMap classes. Python is never run."""
    from workbench.notebook.project import Project
    from workbench.workflows.field_import import import_fields

    with Project(project) as opened:
        imported = import_fields(opened, file, device=device, base=base, map_name=map_name)
    if as_json:
        print_json(vars(imported))
        return
    echo(str(imported))
    for reason in imported.skipped:
        echo(f"skipped  {reason}")
