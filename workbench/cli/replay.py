"""`anewb replay`."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import numpy as np

from captures.recording import recorded_buffers
from decoders.meaning.streams import format_shape
from workbench.cli.common import OUTPUT, echo, json_option, print_json, terminal_progress, warn
from workbench.cli.journal import journal
from workbench.cli.program_options import capture_argument, read_program
from workbench.cli.replay_options import (
    force_option,
    input_option,
    parse_inputs,
    target_option,
    weights_option,
    with_weights,
)
from workbench.files import require_writable
from workbench.replay.archive import write_archive
from workbench.replay.binding import Output, input_tensors
from workbench.replay.compare import difference
from workbench.replay.job import Source, Status
from workbench.replay.run import Replay, on_model, replay
from workbench.replay.targets import open_target
from workbench.workflows.opening import ReadOptions

_VALUES_SHOWN = 8


@click.command("replay")
@capture_argument
@click.argument("more_inputs", metavar="", nargs=-1)
@target_option
@input_option
@weights_option
@click.option("--read", multiple=True, metavar="KEY", help="Read back this tensor or slot too.")
@click.option(
    "-o", "--output", type=OUTPUT, metavar="OUT.npz", help="Save the outputs, NCHW, by tensor name."
)
@force_option
@json_option
def command(
    file: Path,
    options: ReadOptions,
    more_inputs: tuple[str, ...],
    target: str,
    inputs: tuple[str, ...],
    weights: Path | None,
    read: tuple[str, ...],
    output: Path | None,
    force: bool,
    as_json: bool,
) -> int:
    """Run FILE on the software model or on an M1. An input that is not given is 0, or as recorded."""
    given = parse_inputs(inputs + more_inputs)
    original = read_program(file, options)
    program, project = with_weights(original, weights), options["project"]
    protected: list[str | Path] = [file, *filter(None, [weights]), *given.values()]
    if output:
        require_writable(output, inputs=protected)  # before a device is made to run for nothing
    reading: dict[str, Any] = {name: options.get(name) for name in ("submit", "generation", "byte_order")}
    with (
        closing(open_target(target, project)) as opened,
        journal(Path(project) if project else None, file, original, weights=weights, **reading) as book,
    ):
        book.warn()
        done = replay(program, opened, given, force=force, read=read, progress=terminal_progress("Replaying"))
        experiment = book.record(done)
    model = on_model(done) if done.ok and done.source is not Source.MODEL else None
    if done.ok and output:
        write_archive(output, done.arrays, inputs=protected)
    _warn(done)
    if as_json:
        print_json(_summary(done, model) | {"experiment": experiment})
    elif done.ok:
        _print(done, model)
    if done.status is Status.CANCELLED:
        raise click.Abort
    return 0 if done.ok else 2


def _warn(done: Replay) -> None:
    program = done.program
    if not done.ok:
        hint = ". --force sends it anyway" * done.forceable
        echo(f"anewb: {program.name}: {done.status} ({done.source_label}): {done.message}{hint}", err=True)
        return
    for finding in done.findings:
        if finding.task is not None:
            warn(f"{program.name}: {finding}")
    recorded = recorded_buffers(program)
    zero = [
        t.name for t in input_tensors(program) if t.name not in done.input_arrays and t.slot not in recorded
    ]
    if zero:
        warn(f"no --input was given for {', '.join(zero)}; zeros were used")


def _summary(done: Replay, model: Replay | None) -> dict[str, Any]:
    outputs = [
        {"name": o.name, "slot": o.slot, "shape": o.values.shape, "written": int(o.written.sum())}
        for o in done.outputs
    ]
    summary: dict[str, Any] = {
        "source": done.source,
        "status": done.status,
        "target": done.target,
        "seconds": done.seconds,
        "outputs": outputs,
        "findings": [asdict(finding) for finding in done.findings],
    }
    if model:
        summary["model"] = {"status": model.status, "message": model.message}
        for entry, ours, models in zip(outputs, done.outputs, model.outputs, strict=False):
            entry["model_mismatches"] = difference(models, ours).count
    return summary if done.ok else summary | {"error": done.message}


def _print(done: Replay, model: Replay | None) -> None:
    time = f" in {1000 * done.seconds:.3g} ms" if done.seconds and done.source is Source.HARDWARE else ""
    echo(f"{done.program.name}: {done.status}{time}; result from: {done.source_label}")
    for index, output in enumerate(done.outputs):
        written = f"{output.written.sum():,} of {output.written.size:,} values written"
        echo(f"{output.name} (slot {output.slot}, {format_shape(output.values.shape)}): {written}")
        echo(f"  {_first_values(output)}")
        if model and model.ok:
            against = difference(model.outputs[index], output)
            echo(f"  against the software model: {against}")
            if against.count:
                echo(f"  {_first_values(model.outputs[index])} (software model)")
    if model and not model.ok:
        echo(f"There is no model result to compare with: {model.message}")


def _first_values(output: Output) -> str:
    pairs = zip(output.values.flat[:_VALUES_SHOWN], output.written.flat[:_VALUES_SHOWN], strict=True)
    first = " ".join(str(value) if written else "unwritten" for value, written in pairs)
    values = output.values[output.written].astype(np.float32)
    if output.values.size <= _VALUES_SHOWN or not values.size:
        return first
    return f"{first} … (from {values.min():.5g} to {values.max():.5g})"
