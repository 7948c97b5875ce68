"""`anewb vary`."""

import shlex
from pathlib import Path

import click

from decoders.wording import counted
from workbench.cli.common import echo, json_option, print_json, project_option, terminal_progress, warn
from workbench.cli.mac_options import mac_option, timeout_option
from workbench.cli.program_options import split_pair
from workbench.coreml.layers import OPERATIONS
from workbench.coreml.variants import CHIP, plan_variants
from workbench.workflows.varying import (
    Family,
    VariantStatus,
    compile_family,
    survey,
    write_counterparts,
    write_sources,
)


def _parameter_help() -> str:
    parameters = {
        name: each for operation in OPERATIONS.values() for name, each in operation.parameters.items()
    }
    lines = [
        f"{name:10}  {each.meaning}" + (f" (default: {each.default})" if each.default else "")
        for name, each in parameters.items()
    ]
    return f"OP is one of {', '.join(OPERATIONS)}. The parameters are:\n\n\b\n" + "\n".join(lines)


@click.command("vary", epilog=_parameter_help())
@click.argument("operation", metavar="OP")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="NAME=V1,V2…",
    help="A parameter's values, such as kernel=1,3,1x9 or width=8..64:8. Repeat it for each parameter.",
)
@click.option("--chip", "chips", multiple=True, metavar="G1,G2…", help="The chips (default: H13).")
@click.option("--source-only", is_flag=True, help="Write the MIL and weights, and compile nothing.")
@click.option(
    "--with-ours", is_flag=True, help="Also write ours.hwx, as `new` builds it, for each H13 variant."
)
@click.option(
    "-o",
    "--output",
    type=click.Path(readable=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="The folder to fill. What it already holds is not compiled again.",
)
@mac_option
@timeout_option
@project_option
@json_option
def command(
    operation: str,
    assignments: tuple[str, ...],
    chips: tuple[str, ...],
    source_only: bool,
    with_ours: bool,
    output: Path,
    mac: str | None,
    seconds: int,
    project: Path | None,
    as_json: bool,
) -> None:
    """Compile one layer for every combination of its parameters, and write a table for `correlate`."""
    settings = {CHIP: ",".join(chips)}
    for name, values in (split_pair(assignment, "NAME=V1,V2…") for assignment in assignments):
        settings[name] = f"{settings.get(name, '')},{values}"
    variants = plan_variants(operation, settings)
    family = survey(variants, output, terminal_progress("Looking"))
    missing = "" if source_only else f", {family.count(VariantStatus.SOURCE):,} to compile"
    echo(f"{counted(len(variants), 'variant')} of {operation}{missing}", err=True)
    if source_only:
        family = write_sources(family, terminal_progress("Writing"))
    else:
        progress = terminal_progress("Compiling")
        family = compile_family(family, mac=mac, seconds=seconds, project=project, progress=progress)
    if with_ours:
        for folder, fault in write_counterparts(family, terminal_progress("Building")).items():
            warn(f"{folder}: {fault}")
    if as_json:
        print_json(_as_json(family))
    else:
        _print(family)


def _as_json(family: Family) -> dict[str, object]:
    variants = [
        {
            "file": row.variant.file,
            "chip": row.variant.chip.name.upper(),
            "parameters": row.variant.labels,
            "status": row.status,
            "reason": row.reason or None,
        }
        for row in family.rows
    ]
    return {
        "table": str(family.table),
        "count": len(variants),
        "stand_in": family.stand_in,
        "variants": variants,
    }


def _print(family: Family) -> None:
    for row in family.rows:
        if row.reason:
            echo(f"{row.variant.folder}: {row.reason}")
    echo(f"Wrote {family.table}: {family.summary}")
    if family.count(VariantStatus.SOURCE):
        echo("To compile them, run this again with --mac and without --source-only.")
    elif any(row.has_program for row in family.rows):
        for chip in family.chips:
            echo(f"Next: anewb correlate {shlex.quote(str(family.table_of(chip)))}")
