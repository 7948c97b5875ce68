"""`anewb new`."""

from dataclasses import asdict
from pathlib import Path

import click

from decoders.building.operations import OPERATIONS
from decoders.meaning.streams import format_shape
from decoders.wording import counted
from workbench.cli.common import (
    OUTPUT,
    echo,
    json_option,
    print_json,
    project_option,
    terminal_progress,
    warn,
)
from workbench.workflows.building import new_program
from workbench.workflows.saving import save_program


@click.command("new", epilog=f"OP is one of {', '.join(OPERATIONS)}.")
@click.argument("op")
@click.option("--shape", required=True, metavar="NxCxHxW", help="Of the input x.")
@click.option(
    "--weights",
    metavar="W.npy",
    help="By output, input, y and x. For matmul also a matrix, x @ W. For two operands, the second.",
)
@click.option("--bias", metavar="B.npy", help="One for each output. For layer_norm, these two are γ and β.")
@click.option("--outputs", metavar="N", help="Without --weights: the outputs of random ones.")
@click.option("--kernel", metavar="HxW", help="Without --weights: their kernel (default: 1x1).")
@click.option("--stride", metavar="S", help="1 or 2.")
@click.option("--groups", metavar="G", help="As many as channels makes it depthwise.")
@click.option("--pad", metavar="same|valid|T,B,L,R", help="Default: same.")
@click.option(
    "--axis",
    "axes",
    multiple=True,
    metavar="A",
    help="Such as -1, 2,3 or HW (default: the last that is longer than 1).",
)
@click.option("--perm", metavar="A,B,C,D", help="For transpose (default: 0,1,3,2).")
@click.option("--other", metavar="NxCxHxW", help="The shape of the input z; for tile, that of the result.")
@click.option("--value", metavar="V", help="A number in place of z, or the slope of leaky_relu.")
@click.option("--function", metavar="MODULE.NAME", help="For table: a Python function, such as math.sin.")
@click.option("--span", metavar="LOW,HIGH", help="The inputs that the table covers (default: -8,8).")
@click.option("--activation", metavar="F", help="Applied to the result: relu, gelu, sigmoid and so on.")
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="OUT", help="The HWX file to write.")
@json_option
@project_option
def command(
    op: str,
    shape: str,
    axes: tuple[str, ...],
    output: Path,
    as_json: bool,
    project: Path | None,
    **options: str | None,
) -> None:
    """Write a synthetic H13 program of one layer. Its inputs are x and z, and its output is y."""
    options["axis"] = ",".join(axes) or None
    texts = {name: text for name, text in options.items() if text is not None}
    program, notes = new_program(op, shape, texts, output.name, terminal_progress("Building"))
    save_program(program, output, inputs=[texts[name] for name in ("weights", "bias") if name in texts])
    for note in notes:
        warn(note)
    if as_json:
        tensors = [asdict(tensor) for tensor in program.tensors]
        count = len(program.chain)
        print_json(
            {
                "output": str(output),
                "synthetic": True,
                "task_count": count,
                "tensors": tensors,
                "notices": notes,
            }
        )
        return
    for tensor in program.tensors:
        echo(f"{tensor.direction} {tensor.name}: {format_shape(tensor.shape)}")
    echo(f"Wrote {output}: {counted(len(program.chain), 'task')}, synthetic")
