"""`anewb replay`."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import click
import numpy as np

from decoders.meaning.streams import format_shape
from workbench.arrays import save_arrays
from workbench.cli.common import FILE, OUTPUT, echo, json_option, print_json, terminal_progress, warn
from workbench.cli.program_options import capture_argument, read_subject
from workbench.cli.replay_options import (
    force_option,
    input_option,
    parse_inputs,
    say_recorded,
    target_option,
    warn_of,
    weights_option,
)
from workbench.files import require_writable
from workbench.replay.binding import Output
from workbench.replay.compare import difference
from workbench.replay.expectation import DEFAULT_TOLERANCE, Expectation
from workbench.replay.job import Status
from workbench.replay.run import Binding
from workbench.workflows.experiments import open_log
from workbench.workflows.opening import ReadOptions
from workbench.workflows.replaying import ReplayResult, ReplaySettings, replay_subject
from workbench.workflows.targets import open_target

_VALUES_SHOWN = 8


@click.command("replay")
@capture_argument
@click.argument("more_inputs", metavar="", nargs=-1)
@target_option
@input_option
@weights_option
@click.option("--read", multiple=True, metavar="KEY", help="Read back this tensor or slot too.")
@click.option(
    "--bind",
    type=click.Choice(get_args(Binding)),
    default="tasks",
    help="Bind the buffers as the tasks say (the default), or as stock libane would.",
)
@click.option(
    "--until",
    type=click.IntRange(min=0),
    metavar="N",
    help="Run tasks 0 to N, and give task N's result as the output taskN.",
)
@click.option("--expect", type=FILE, help="Compare the outputs with a .npy, or a .npz by output name.")
@click.option(
    "--tolerance",
    type=float,
    metavar="T",
    help=f"The largest relative error that still matches (default: {DEFAULT_TOLERANCE}).",
)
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
    bind: Binding,
    until: int | None,
    expect: Path | None,
    tolerance: float | None,
    output: Path | None,
    force: bool,
    as_json: bool,
) -> int:
    """Run FILE on the software model or on an M1. An input that is not given is 0, or as recorded.

    The status is 1 if the outputs are not as expected, and 2 if the run does not finish.
    """
    if tolerance is not None and expect is None:
        raise click.UsageError("--tolerance goes with --expect")
    given, project = parse_inputs(inputs + more_inputs), options["project"]
    subject = read_subject(file, options, weights)
    settings, expectation = (
        ReplaySettings(force, read, bind, until),
        Expectation(expect, tolerance) if expect else None,
    )
    protected: list[str | Path] = [file, *filter(None, [weights, expect]), *given.values()]
    if output:
        require_writable(output, inputs=protected)  # before a device is made to run for nothing
    with closing(open_target(target, project)) as opened, open_log(project) as log:
        progress = terminal_progress("Replaying")
        done = replay_subject(
            subject, opened, given, log, settings, before_sending=warn_of, progress=progress
        )
    say_recorded(done.experiment)
    if done.ok and output:
        save_arrays(output, done.arrays, inputs=protected)
    for remark in done.remarks:
        warn(remark)
    done = done.against(expectation)
    if not done.ok:
        hint = ". --force sends it anyway" if done.forceable else ""
        echo(
            f"anewb: {done.program.name}: {done.status} ({done.source_label}): {done.message}{hint}", err=True
        )
    if as_json:
        print_json(_summary(done))
    elif done.ok:
        _print(done)
    for name, values in () if as_json else done.beside.items():
        echo(f"task {until} reads, on the software model, {name}, {format_shape(values.shape)}")
        echo(f"  {_first_values(Output(name, 0, values, np.ones(values.shape, np.bool_)))}")
    if done.status is Status.CANCELLED:
        raise click.Abort
    return 2 if not done.ok else 1 if done.expected and not done.expected.matches else 0


def _summary(done: ReplayResult) -> dict[str, Any]:
    outputs = [
        {"name": o.name, "slot": o.slot, "shape": o.values.shape, "written": int(o.written.sum())}
        for o in done.outputs
    ]
    summary: dict[str, Any] = {
        "source": done.source,
        "status": done.status,
        "target": done.target,
        "seconds": done.seconds,
        "engine_seconds": done.engine_seconds,
        "driver": done.driver,
        "stamped": done.stamped,
        "outputs": outputs,
        "findings": [asdict(finding) for finding in done.findings],
        "warnings": done.warnings,
        "experiment": done.experiment,
    }
    if done.until is not None:
        read = [{"name": name, "shape": values.shape} for name, values in done.beside.items()]
        summary |= {"until": done.until, "changed": done.changed or None, "task_inputs": read}
    if model := done.model:
        summary["model"] = {"status": model.status, "message": model.message}
        for entry, ours, models in zip(outputs, done.outputs, model.outputs, strict=False):
            entry["model_mismatches"] = difference(models, ours).count
    if done.expected:
        summary["expected"] = done.expected.to_json()
    return summary if done.ok else summary | {"error": done.message}


def _print(done: ReplayResult) -> None:
    model, matches = (
        done.model,
        {match.name: match for match in done.expected.outputs} if done.expected else {},
    )
    echo(f"{done.program.name}: {done.status}; result from: {', '.join(done.origin)}")
    for index, output in enumerate(done.outputs):
        written = f"{output.written.sum():,} of {output.written.size:,} values written"
        echo(f"{output.name} (slot {output.slot}, {format_shape(output.values.shape)}): {written}")
        echo(f"  {_first_values(output)}")
        if model and model.ok:
            against = difference(model.outputs[index], output)
            echo(f"  against the software model: {against}")
            if against.count:
                echo(f"  {_first_values(model.outputs[index])} (software model)")
        if match := matches.get(output.name):
            echo(f"  against what was expected: {match}")
            if match.difference.count:
                found = output.values[match.worst] if output.written[match.worst] else "unwritten"
                echo(f"  there it is {found}, and {match.reference[match.worst]:.5g} was expected")
    if model and not model.ok:
        echo(f"There is no model result to compare with: {model.message}")


def _first_values(output: Output) -> str:
    pairs = zip(output.values.flat[:_VALUES_SHOWN], output.written.flat[:_VALUES_SHOWN], strict=True)
    first = " ".join(str(value) if written else "unwritten" for value, written in pairs)
    values = output.values[output.written].astype(np.float32)
    if output.values.size <= _VALUES_SHOWN or not values.size:
        return first
    return f"{first} … (from {values.min():.5g} to {values.max():.5g})"
