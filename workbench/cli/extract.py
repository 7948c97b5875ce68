"""`anewb extract`."""

from dataclasses import asdict
from pathlib import Path

import click

from decoders.meaning.streams import format_shape
from decoders.wording import counted
from workbench.cli.common import OUTPUT, echo, json_option, print_json, terminal_progress, warn
from workbench.cli.program_options import capture_argument, read_subject
from workbench.cli.replay_options import input_option, parse_inputs, weights_option
from workbench.workflows.extracting import extract, notices, save_extract
from workbench.workflows.opening import ReadOptions


@click.command("extract")
@capture_argument
@click.option("--task", required=True, metavar="N|A-B", help="The task, or the run of tasks.")
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="OUT.hwx", help="The file to write.")
@click.option(
    "--save-inputs",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save what the tasks read, as the software model has it when FILE runs on --input, as .npy files.",
)
@input_option
@weights_option
@json_option
def command(
    file: Path,
    options: ReadOptions,
    task: str,
    output: Path,
    save_inputs: Path | None,
    inputs: tuple[str, ...],
    weights: Path | None,
    as_json: bool,
) -> None:
    """Save tasks of FILE as a program of their own, with only their weights, and what they read as inputs."""
    if inputs and save_inputs is None:
        raise click.UsageError("--input goes with --save-inputs")
    given, progress = parse_inputs(inputs), terminal_progress("Extracting")
    program = read_subject(file, options, weights).program
    extracted = extract(program, task, progress)
    protected: list[str | Path] = [file, *filter(None, [weights]), *given.values()]
    files = save_extract(
        program,
        extracted,
        output,
        arrays_folder=save_inputs,
        inputs=given,
        protected=protected,
        progress=progress,
    )
    for notice in notices(extracted):
        warn(notice)
    tensors = extracted.program.tensors
    if as_json:
        saved = [{"name": name, "file": str(path)} for name, path in files.items()]
        print_json(
            {
                "output": str(output),
                "tasks": list(extracted.tasks),
                "tensors": [asdict(tensor) for tensor in tensors],
                "saved_inputs": saved,
            }
        )
        return
    echo(f"Wrote {output}, with {counted(len(extracted.tasks), 'task')}")
    for tensor in tensors:
        where = f", saved as {files[tensor.name]}" if tensor.name in files else ""
        echo(f"{tensor.direction} {tensor.name} (slot {tensor.slot}, {format_shape(tensor.shape)}){where}")
