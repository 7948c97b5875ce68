"""`anewb explain`."""

from dataclasses import asdict
from pathlib import Path

import click

from decoders.explain.explanation import Explanation, explain
from decoders.meaning.streams import format_shape
from decoders.summary import headline, how_far_checked
from decoders.wording import number_list
from workbench.cli.columns import print_table
from workbench.cli.common import echo, json_option, print_json, warn
from workbench.cli.program_options import capture_argument
from workbench.cli.replay_options import weights_option
from workbench.cli.show_json import problems_json
from workbench.workflows.experiments import open_subject
from workbench.workflows.opening import ReadOptions
from workbench.workflows.provenance import find_provenance


@click.command("explain")
@capture_argument
@weights_option
@json_option
def command(file: Path, options: ReadOptions, weights: Path | None, as_json: bool) -> int:
    """Say what FILE computes: a formula for each task, and the layers that the tasks make up.

    It is read from the tasks' registers and tables, and nothing is run. The status is 2 if FILE is damaged.
    """
    subject = open_subject(file, options, weights)
    program, source = subject.program, find_provenance(subject.original, options["project"])
    explanation = explain(program, options["progress"])
    for problem in program.problems:
        warn(f"{program.name}: {problem}")
    if as_json:
        print_json(
            {
                "generation": program.generation,
                "synthetic": program.synthetic,
                "steps": [asdict(step) for step in explanation.steps],
                "layers": [asdict(layer) for layer in explanation.layers],
                "compiled_from": source.to_json() if source else None,
                "problems": problems_json(program.problems),
            }
        )
    else:
        echo(f"{program.name}: {headline(program)}")
        if program.generation != "H13":
            echo(how_far_checked(program))
        echo("")
        _print(explanation)
        if source:
            echo(f"\n{source.summary}:\n{source.mil}" if source.mil else f"\n{source.summary}")
    return 2 if program.damaged else 0


def _print(explanation: Explanation) -> None:
    rows: list[tuple[object, ...]] = []
    for step in explanation.steps:
        rows.append((step.task, explanation.label(step.task), format_shape(step.shape), step.text))
        rows += ((None, "", "", f"  in doubt: {doubt}") for doubt in step.doubts)
    print_table(("Task", "Layer", "Shape", "Formula"), rows)
    echo("\nLayers: " + ", ".join(f"{layer.op} ({number_list(layer.tasks)})" for layer in explanation.layers))
