"""`anewb edit`."""

from itertools import islice
from pathlib import Path

import click

from decoders.building.disagreements import disagreements, reshape_advice
from decoders.patches import to_json
from workbench.cli.common import FILE, OUTPUT, echo, json_option, print_json, terminal_progress, warn
from workbench.cli.program_options import capture_argument, read_program, split_pair
from workbench.replay.preflight import blocking, check
from workbench.workflows.editing import Edit, edit_program
from workbench.workflows.opening import ReadOptions
from workbench.workflows.saving import save_program


@click.command("edit")
@capture_argument
@click.argument("more_sets", metavar="", nargs=-1)
@click.option(
    "--task", metavar="N|A-B|all", help="The tasks to edit (default: 0; for weights, the first layer)."
)
@click.option(
    "--set", "sets", multiple=True, metavar="NAME=VALUE", help="Set a field, a register or a weight."
)
@click.option("--drop", "drops", multiple=True, metavar="REGISTER", help="Stop writing a register.")
@click.option(
    "--shape", metavar="[NAME=]NxCxHxW", help="The input's new shape. Sizes, strides and buffers all follow."
)
@click.option(
    "--weights", type=FILE, help="A layer's weights as .npy or .npz, or a capture that lends its own."
)
@click.option("--bias", type=FILE, metavar="B.npy", help="The layer's bias. One that has none gains it.")
@click.option("--copy-to", type=int, metavar="N", help="Then insert a copy of the task, as task N.")
@click.option("--move-to", type=int, metavar="N", help="Then move the task, so that it is task N.")
@click.option("--remove", is_flag=True, help="Remove the task.")
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="OUT", help="The copy to write.")
@json_option
def command(
    file: Path,
    options: ReadOptions,
    more_sets: tuple[str, ...],
    task: str | None,
    sets: tuple[str, ...],
    drops: tuple[str, ...],
    shape: str | None,
    weights: Path | None,
    bias: Path | None,
    copy_to: int | None,
    move_to: int | None,
    remove: bool,
    output: Path,
    as_json: bool,
) -> None:
    """Save an edited copy of FILE, in the same format. Every other byte is kept.

    NAME is a field (any unambiguous tail of Block.Register.Field), a register's name or address for the
    whole word, weights[BYTE OFFSET] (slot7[…] in a further section), or any other name that `anewb diff`
    prints. VALUE is a number, an enum name, or as `diff` prints it. A float field or a weight takes a decimal
    number as its value, and 0x… as its bits.
    """
    pairs = [split_pair(pair, "NAME=VALUE") for pair in sets + more_sets]
    wanted = Edit(task, pairs, drops, weights, bias, copy_to, move_to, remove, shape)
    edited = edit_program(read_program(file, options), wanted, terminal_progress("Reshaping"))
    save_program(edited.program, output, inputs=[file, *filter(None, (weights, bias))])
    for notice in edited.notices:
        warn(notice)
    if edited.program.generation == "H13" or edited.program.damaged:
        for finding in blocking(check(edited.program)):
            warn(f"{output} would be blocked on a device: {finding}")
        for found in islice(disagreements(edited.program), 0 if edited.program.damaged else 1):
            warn(f"{output}: task {found.task}: {found.message}. {reshape_advice(edited.program)}")
    if as_json:
        edits = [to_json(patch) for patch in edited.patches]
        print_json({"output": str(output), "edits": edits, "notices": edited.notices})
        return
    for line in edited.lines:
        echo(line)
    echo(f"Wrote {output}")
