"""`anewb bisect`."""

import textwrap
from contextlib import closing
from pathlib import Path

import click

from workbench.cli.columns import print_table
from workbench.cli.common import FILE, echo, json_option, print_json, terminal_progress
from workbench.cli.program_options import read_options, read_subject
from workbench.cli.replay_options import (
    force_option,
    input_option,
    parse_inputs,
    restart_option,
    say_recorded,
    say_stopped,
    target_option,
    weights_option,
)
from workbench.replay.bisection import report
from workbench.replay.bisection.steps import Bisection, BisectionSettings
from workbench.workflows.bisecting import accept_bisection, bisect_subject
from workbench.workflows.experiments import open_log
from workbench.workflows.opening import ReadOptions
from workbench.workflows.targets import open_target

_LONGEST_DETAIL = 80


@click.command("bisect")
@click.argument("arguments", metavar="FILE | GOOD BAD", nargs=-1, required=True, type=FILE)
@read_options
@target_option
@input_option
@weights_option
@click.option(
    "--tolerance",
    type=float,
    metavar="T",
    help="The largest relative error that is right (default: 0, or 0.01 for hardware against the model).",
)
@force_option
@restart_option
@click.option("--accept", is_flag=True, help="Add the answer to the notebook as a finding.")
@json_option
def command(
    arguments: tuple[Path, ...],
    options: ReadOptions,
    target: str,
    inputs: tuple[str, ...],
    weights: Path | None,
    tolerance: float | None,
    force: bool,
    restart: bool,
    accept: bool,
    as_json: bool,
) -> int:
    """Find FILE's first task that hangs or differs from the model, or what makes GOOD go wrong as BAD does.

    An input that is not given is random, or as recorded. The same command resumes a bisection that was cut
    short. The status is 1 if something was found.
    """
    more_inputs = [str(each) for each in arguments if inputs and "=" in str(each) and not each.exists()]
    files = [each for each in arguments if str(each) not in more_inputs]
    if len(files) not in (1, 2):
        raise click.UsageError("give one program, or a good one and a bad one")
    given, project = parse_inputs([*inputs, *more_inputs]), options["project"]
    subject, *others = (read_subject(file, options, weights) for file in files)
    settings, accepted = BisectionSettings(force, restart, tolerance), {}
    with closing(open_target(target, project)) as opened, open_log(project, record=accept) as log:
        bisection = Bisection(subject.program, others[0].program if others else None, target=opened.name)
        try:
            bisect_subject(
                subject, bisection, opened, given, log, settings, progress=terminal_progress("Replays")
            )
        except KeyboardInterrupt:
            if bisection.journal:
                echo(f"{report.cost(bisection)} so far. The same command resumes the bisection.", err=True)
            raise
        if not as_json:
            _print(bisection)
        say_recorded(bisection.experiment)
        if accept and not bisection.stopped:
            accepted = {"accepted": accept_bisection(subject, bisection, opened, log)}
            echo(f"Added finding #{accepted['accepted']} to the notebook.", err=True)
    if as_json:
        print_json(
            report.to_json(bisection) | accepted | ({"error": bisection.stopped} if bisection.stopped else {})
        )
    if bisection.stopped:
        say_stopped(bisection)
    return 2 if bisection.stopped else int(bisection.found)


def _print(bisection: Bisection) -> None:
    echo(f"{bisection.title}\n")
    print_table(
        report.HEADINGS,
        (
            (s.label, s.outcome, textwrap.shorten(s.detail, _LONGEST_DETAIL, placeholder="…"))
            for s in bisection.steps
        ),
    )
    echo()
    for line in filter(
        None, (bisection.summary, *bisection.remarks, f"{report.cost(bisection)}. {bisection.origin}")
    ):
        echo(line)
