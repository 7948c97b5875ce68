"""`anewb field`: name fields, registers and devices; list, import and export them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from decoders.errors import WorkbenchError
from decoders.fields.field import FIELD_TYPES, Field, Space
from workbench.cli.columns import columns
from workbench.cli.common import (
    OUTPUT,
    echo,
    json_option,
    print_json,
    project_option,
    terminal_progress,
    warn,
)
from workbench.cli.field_devices import import_, name_register, place_device
from workbench.cli.field_options import (
    generation_option,
    given_register,
    project_table,
    register_option,
    space_option,
)
from workbench.cli.note import cite_option

if TYPE_CHECKING:
    from decoders.fields.table import FieldTable


def _description_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        cite_option,
        click.option("--source", "sources", multiple=True, help="Where the knowledge comes from."),
        click.option("--evidence", metavar="E", help="inferred (the default), model, compiler or hardware."),
        click.option("--meaning", help="What it does, in a line."),
        click.option(
            "--value", "values", metavar="N=NAME", multiple=True, help="An enum value; repeat for more."
        ),
        click.option("--type", type=click.Choice(FIELD_TYPES), help="Default: uint, or enum with --value."),
    ):
        function = option(function)
    return function


@click.group()
@project_option
def command(project: Path | None) -> None:
    """Name unknown bits, registers and devices; correct built-in fields; list, import or export the table."""


for _subcommand in (name_register, place_device, import_):
    command.add_command(_subcommand)


@command.command()
@click.argument("name")
@register_option
@click.option("--lsb", type=click.IntRange(0, 31), required=True, help="Its lowest bit.")
@click.option("--width", type=click.IntRange(1, 32), required=True, help="Its number of bits.")
@generation_option
@space_option
@_description_options
@json_option
@project_option
def define(
    name: str,
    register: str,
    lsb: int,
    width: int,
    generation: str | None,
    space: str | None,
    cites: tuple[int, ...],
    as_json: bool,
    project: Path | None,
    **description: Any,
) -> None:
    """Name bits that no field claims. The field then appears wherever fields do."""
    from workbench.notebook.project import Project

    found = given_register(project_table(project), register, generation, space)
    name = name.removeprefix("Header." if found.key.space is Space.HEADER else f"{found.full_name}.")
    field = Field(found.generation, *found.key, "", "", name, lsb, width, **_given(description))
    with Project(project) as opened:
        _announce("Defined", opened.fields.define(field, cites=cites), project, as_json)
    if covered := [other.full_name for other in found.fields if other.mask & field.mask]:
        warn(f"it is shown in place of the built-in {', '.join(covered)}, which still answers to its name")


@command.command()
@click.argument("field_name", metavar="FIELD")
@click.option("--name", help="Its new name.")
@click.option("--lsb", type=click.IntRange(0, 31), help="Its lowest bit.")
@click.option("--width", type=click.IntRange(1, 32), help="Its number of bits.")
@generation_option
@_description_options
@json_option
@project_option
def edit(
    field_name: str,
    generation: str | None,
    cites: tuple[int, ...],
    as_json: bool,
    project: Path | None,
    **changes: Any,
) -> None:
    """Rename or correct a field. A built-in one is kept, and still answers to its name."""
    from workbench.notebook.entries.places import find_field
    from workbench.notebook.project import Project

    field = find_field(project_table(project), field_name, generation)
    if not (_given(changes) or cites):
        raise click.UsageError("say what to change")
    with Project(project) as opened:
        _announce("Changed", opened.fields.correct(field, cites=cites, **_given(changes)), project, as_json)


@command.command()
@click.argument("field_name", metavar="FIELD")
@generation_option
@json_option
@project_option
def remove(field_name: str, generation: str | None, as_json: bool, project: Path | None) -> None:
    """Delete one of your fields, register names or devices; or go back to the built-in field."""
    from workbench.notebook.entries.places import find_field
    from workbench.notebook.project import Project

    table, chip = project_table(project), generation or "H13"
    registers = [r for r in table.matching_registers(field_name, chip, tuple(Space)) if table.own_name(r)]
    own_fields = [f for f in table.matching_fields(field_name, chip, tuple(Space)) if table.own_field(f)]
    with Project(project) as opened:
        if own_fields or not (registers or table.devices.named(field_name)):
            field = find_field(table, field_name, generation)
            entry = opened.fields.remove(field)
            _announce("Removed", field, project, as_json)
        else:
            if registers:
                entry = opened.fields.remove_name(given_register(table, field_name, generation, None))
            else:
                entry = opened.fields.remove_device(field_name)
            if as_json:
                print_json({"name": field_name})
            else:
                echo(f"Removed the {entry.content.kind} {field_name}")
    if entry.content.deleted:
        echo(f"To undo: anewb note restore {entry.id}", err=True)


@command.command("list")
@click.argument("pattern", default="")
@generation_option
@click.option(
    "--user", is_flag=True, help="Only the project's own fields and corrections, of every generation."
)
@json_option
@project_option
def list_fields(
    pattern: str, generation: str | None, user: bool, as_json: bool, project: Path | None
) -> None:
    """The register reference: each field whose name holds PATTERN, with its evidence and notes."""
    from workbench.notebook.entries.anchors import bit_range
    from workbench.notebook.entries.note_index import read_notes
    from workbench.notebook.fields.table_export import field_json, names_json

    table = project_table(project)
    if user:
        from workbench.notebook.project import Project

        with Project(project) as opened:
            rows = [(f, why and f"#{entry.id}: {why}") for entry, f, why in opened.fields.all()]
        rows = [row for row in rows if generation in (None, row[0].generation)]
    else:
        rows = [(field, "") for field in table.fields(generation or "H13", tuple(Space))]
    rows, notes = (
        [row for row in rows if any(pattern.casefold() in name.casefold() for name in row[0].names)],
        read_notes(project),
    )
    if as_json:
        listed = [field_json(field, notes) | {"unused": why or None} for field, why in rows]
        print_json({"fields": listed} | names_json(table, generation or "H13"))
        return
    for other in _other_names(table, generation or "H13", pattern, user):
        echo(other)
    cells = [
        (f.generation, str(f.register_key), bit_range(f.lsb, f.width), f.full_name, f.evidence, f.meaning)
        for f, _ in rows
    ]
    for text, (field, why) in zip(columns(cells, right=(False, False, True)), rows, strict=True):
        echo(text)
        was = field.original and f"built in as {field.original.full_name}"
        for line in filter(None, (was, why and f"not in use: {why}", *notes.on_field(field))):
            echo(f"    {line}")


@command.command()
@click.option(
    "--format", "format_name", type=click.Choice(["json", "markdown", "c", "m1n1"]), help="Default: by OUT."
)
@click.option(
    "-o", "--output", type=OUTPUT, metavar="OUT", help="A .json, .md, .h or .py file (default: print)."
)
@generation_option
@json_option
@project_option
def export(
    format_name: str | None, output: Path | None, generation: str | None, as_json: bool, project: Path | None
) -> None:
    """Write the field table as JSON, Markdown, a C header or m1n1 register classes."""
    from workbench.files import write_file
    from workbench.notebook.entries.note_index import read_notes
    from workbench.notebook.fields.table_export import export_table, format_for
    from workbench.notebook.project import Project

    format_name = format_name or (format_for(output) if output else "json")
    if format_name is None:
        raise WorkbenchError(f"cannot tell a format from the name {output}: give --format")
    text = export_table(project_table(project), generation or "H13", format_name, read_notes(project))
    if output is not None:
        with Project(project) as opened:
            write_file(output, text.encode(), inputs=opened.protected_files(output))
    if as_json and (output or format_name != "json"):
        print_json({"format": format_name} | ({"output": str(output)} if output else {"text": text}))
    else:
        echo(f"Wrote {output}" if output else text.removesuffix("\n"))


@command.command()
@click.option("--limit", type=click.IntRange(1), metavar="N", help="At most this many rows.")
@json_option
@project_option
def coverage(limit: int | None, as_json: bool, project: Path | None) -> None:
    """Rank the bits that are set in the project's captures but have no name."""
    from workbench.notebook.project import Project
    from workbench.workflows.coverage import CoverageCounter

    table = project_table(project)
    with Project(project) as opened:
        counted = CoverageCounter(opened).count(table, terminal_progress("Reading the captures"))
    for reason in counted.skipped:
        warn(reason)
    rows = [
        {
            "generation": run.register.generation,
            "space": str(run.register.key.space),
            "register": str(run.register.key),
            "name": run.register.full_name,
            "lsb": run.lsb,
            "width": run.width,
            "captures": run.captures,
            "times": run.times,
            "words": run.words,
            "example": run.example.label(table, run.example_name),
        }
        for run in counted.unnamed[:limit]
    ]
    if as_json:
        bits = {"named_bits": counted.named_bits, "unnamed_bits": counted.unnamed_bits}
        print_json({"captures": counted.captures, **bits, "skipped": counted.skipped, "unnamed": rows})
        return
    echo(
        str(counted) if counted.captures else "The project has no captures yet: add some with `anewb import`."
    )
    for row, run in zip(rows, counted.unnamed, strict=False):
        echo(
            f"{row['generation']} {row['register']:<10} {row['name']:<28} bits {run.bits:<5}  captures: "
            f"{run.captures:<3} set in {run.times:,} of {run.words:,} words, as in {row['example']}"
        )


def _other_names(table: FieldTable, generation: str, pattern: str, user: bool) -> Iterator[str]:
    """The devices, and the registers that the list of fields would not show."""
    for device, instance in reversed(table.devices.instances if generation == "H13" else []):
        if pattern.casefold() in instance.name.casefold():
            yield f"device {instance.name}: {device.size:#x} bytes at {instance.base:#x}"
    for register in table.registers(generation, tuple(Space)):
        listed = table.own_name(register) if user else not register.fields
        if listed and pattern.casefold() in register.full_name.casefold():
            yield f"{generation} {register.key!s:<16}  {register.full_name}  {register.meaning}".rstrip()


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """The parts of a field that the user gave."""
    from workbench.notebook.entries.definitions import parse_values

    given = {key: value for key, value in options.items() if value not in (None, ())}
    if "values" in given:
        given = {"type": "enum"} | given | {"values": parse_values("\n".join(given["values"]))}
    return given


def _announce(verb: str, field: Field, project: Path | None, as_json: bool) -> None:
    from workbench.notebook.entries.anchors import bit_range
    from workbench.notebook.entries.note_index import read_notes
    from workbench.notebook.fields.table_export import field_json

    if as_json:
        print_json(field_json(field, read_notes(project)))
    else:
        bits = f"{'bit' if field.width == 1 else 'bits'} {bit_range(field.lsb, field.width)}"
        echo(f"{verb} {field.full_name}: {bits} of {field.generation} {field.register_key}")
