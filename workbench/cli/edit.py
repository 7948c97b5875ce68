"""`anewb edit`."""

from pathlib import Path

import click

from decoders.assignments import assignment
from decoders.patches import DropWrite, InsertTask, MoveTask, Patch, RemoveTask, describe, to_json
from workbench.cli.common import OUTPUT, echo, json_option, print_json, warn
from workbench.cli.program_options import capture_argument, read_program, split_pair
from workbench.replay.preflight import blocking, check
from workbench.workflows.opening import ReadOptions
from workbench.workflows.saving import save_program


@click.command("edit")
@capture_argument
@click.argument("more_sets", metavar="", nargs=-1)
@click.option("--task", default=0, metavar="N", help="The task to edit (default: 0).")
@click.option(
    "--set", "sets", multiple=True, metavar="NAME=VALUE", help="Set a field, a register or a weight."
)
@click.option("--drop", "drops", multiple=True, metavar="REGISTER", help="Stop writing a register.")
@click.option("--copy-to", type=int, metavar="N", help="Then insert a copy of the task, as task N.")
@click.option("--move-to", type=int, metavar="N", help="Then move the task, so that it is task N.")
@click.option("--remove", is_flag=True, help="Remove the task.")
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="OUT", help="The copy to write.")
@json_option
def command(
    file: Path,
    options: ReadOptions,
    more_sets: tuple[str, ...],
    task: int,
    sets: tuple[str, ...],
    drops: tuple[str, ...],
    copy_to: int | None,
    move_to: int | None,
    remove: bool,
    output: Path,
    as_json: bool,
) -> None:
    """Save an edited copy of FILE, in the same format. Every other byte is kept.

    NAME is a field (any unambiguous tail of Block.Register.Field), a register's name or address for the
    whole word, or weights[BYTE OFFSET]. VALUE is a number or an enum name. A float field or a weight takes a
    decimal number as its value, and 0x… as its bits.
    """
    if (copy_to is not None) + (move_to is not None) + remove > 1:
        raise click.UsageError("give only one of --copy-to, --move-to and --remove")
    original = read_program(file, options)
    original.require_intact("edit")
    original.require_task(task)
    table, generation = original.table, original.generation
    patches: list[Patch] = [
        assignment(original, task, *split_pair(p, "NAME=VALUE")) for p in sets + more_sets
    ]
    patches += [DropWrite(task, table.find_register(name, generation).key) for name in drops]
    if copy_to is not None:
        patches.append(InsertTask(copy_to, original.patched(*patches).chain[task].data))
    if move_to is not None:
        patches.append(MoveTask(task, move_to))
    if remove:
        patches.append(RemoveTask(task))
    edited = original.patched(*patches)
    save_program(edited, output, inputs=[file])
    if generation == "H13" or edited.damaged:
        for finding in blocking(check(edited)):
            warn(f"{output} would be blocked on a device: {finding}")
    if as_json:
        print_json({"output": str(output), "edits": [to_json(patch) for patch in patches]})
        return
    for patch in patches:
        echo(describe(patch, table, generation))
    echo(f"Wrote {output}")
