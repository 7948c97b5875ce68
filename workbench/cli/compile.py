"""`anewb compile`."""

from pathlib import Path

import click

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
from workbench.cli.mac_options import mac_option, timeout_option
from workbench.coreml.chips import DEFAULT_CHIP
from workbench.workflows.compiling import compile_model


@click.command("compile")
@click.argument("model", type=click.Path(readable=False, path_type=Path))
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="OUT.hwx", help="The file to write.")
@click.option(
    "--chip",
    default=DEFAULT_CHIP,
    metavar="G",
    help="H13 (the default) to H18, M1 to M5, or another name that the Mac's compiler knows.",
)
@mac_option
@timeout_option
@project_option
@json_option
def command(
    model: Path, output: Path, chip: str, mac: str | None, seconds: int, project: Path | None, as_json: bool
) -> None:
    """Compile a Core ML model with Apple's compiler, on this Mac or on one over ssh.

    MODEL is a .mlpackage, .mlmodel, .mlmodelc or MIL text. The project keeps where the program came from.
    """
    progress = terminal_progress(f"Compiling {model.name}")
    done = compile_model(
        model, output, chip=chip, mac=mac, seconds=seconds, project=project, progress=progress
    )
    if done.program is None:
        warn(f"{output} is whole, but the tasks of {done.generation} programs cannot be read yet")
    if as_json:
        print_json(
            {
                "output": str(output),
                "generation": done.generation,
                "compiler": done.compiler,
                "macos": done.macos,
                "stand_in": done.stand_in,
            }
        )
        return
    tasks = f", {counted(len(done.program.chain), 'task')}" if done.program else ""
    echo(f"Wrote {output}: {done.generation}{tasks}, by {done.compiler} on macOS {done.macos}")
