"""`anewb weights`."""

from pathlib import Path

import click

from workbench.cli.common import OUTPUT, echo, json_option, print_json, warn
from workbench.cli.program_options import capture_argument, read_program
from workbench.workflows.opening import ReadOptions
from workbench.workflows.weights import layer_arrays, save_layer_arrays


@click.command("weights")
@capture_argument
@click.option("--task", type=int, metavar="N", help="A task of the layer (default: the first with weights).")
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="OUT.npz", help="The file to write.")
@json_option
def command(file: Path, options: ReadOptions, task: int | None, output: Path, as_json: bool) -> None:
    """Save a layer's `weights` (output, input, y, x), `bias` and `table`: those that it has.

    A layer that is split over several tasks is one array. A name that ends in .npy gets the first array
    alone. `anewb edit --weights` takes the file back.
    """
    found = layer_arrays(read_program(file, options), task)
    written = {name: found.arrays[name] for name in save_layer_arrays(found, output, inputs=[file])}
    for notice in found.notices:
        warn(notice)
    if left_out := [name for name in found.arrays if name not in written]:
        warn(f"a .npy holds one array, so it lacks the {' and the '.join(left_out)}; a .npz holds them all")
    if as_json:
        arrays = [{"name": name, "shape": a.shape, "dtype": a.dtype.name} for name, a in written.items()]
        print_json({"output": str(output), "tasks": sorted(found.layer.tasks), "arrays": arrays})
        return
    for name, array in written.items():
        echo(f"{found.layer}: {name} {'x'.join(map(str, array.shape))} {array.dtype.name}")
    echo(f"Wrote {output}")
