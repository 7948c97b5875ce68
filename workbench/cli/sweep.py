"""`anewb sweep`."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from workbench.cli.columns import print_table
from workbench.cli.common import echo, json_option, print_json, terminal_progress, warn
from workbench.cli.program_options import capture_argument, read_subject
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
from workbench.replay.sweep import report
from workbench.replay.sweep.engine import Sweep
from workbench.replay.sweep.plan import Plan
from workbench.workflows.experiments import open_log
from workbench.workflows.opening import ReadOptions
from workbench.workflows.sweeping import (
    accept_sweep,
    check_definable,
    draft_field,
    record_sweep,
    sweep_subject,
)
from workbench.workflows.targets import open_target


@click.command("sweep")
@capture_argument
@click.argument("more_inputs", metavar="", nargs=-1)
@click.option("--task", type=click.IntRange(0), default=0, metavar="N", help="The task to edit (default: 0).")
@click.option("--register", metavar="ADDR", help="Flip each bit of this register: an address or a name.")
@click.option("--bits", metavar="LOW-HIGH", help="Only these bits of the register.")
@click.option("--field", metavar="NAME", help="Step this field through its values.")
@click.option(
    "--values", metavar="LIST", help="Set the field or the bits to each of: all, or as in 1,4-7,0-64:8."
)
@target_option
@input_option
@weights_option
@force_option
@restart_option
@click.option("--accept", is_flag=True, help="Add the outcomes to the notebook as a finding.")
@click.option("--define", metavar="NAME", help="Name the --bits as a field, with this sweep as evidence.")
@json_option
def command(
    file: Path,
    options: ReadOptions,
    more_inputs: tuple[str, ...],
    target: str,
    inputs: tuple[str, ...],
    weights: Path | None,
    force: bool,
    restart: bool,
    accept: bool,
    define: str | None,
    as_json: bool,
    **swept: Any,
) -> int:
    """Replay FILE once for each bit of a register or value of a field, and say what each one changed.

    An input that is not given is random, or as recorded. The same command resumes a sweep that was cut short.
    """
    given, project = parse_inputs(inputs + more_inputs), options["project"]
    subject = read_subject(file, options, weights)
    plan = Plan.named(subject.program, **swept)
    if define is not None:
        check_definable(plan, define)  # before a device is made to run for nothing
    with (
        closing(open_target(target, project)) as opened,
        open_log(project, record=accept or bool(define)) as log,
    ):
        sweep, progress = Sweep.not_run(plan, opened.name), terminal_progress("Sweeping")
        try:
            sweep_subject(subject, sweep, opened, given, log, force=force, restart=restart, progress=progress)
        except KeyboardInterrupt:
            if sweep.journal:
                echo(f"{report.tally(sweep)}. The same command resumes the sweep.", err=True)
            raise
        if not as_json:
            _print(sweep)
        say_recorded(sweep.experiment)
        kept: dict[str, object] = {} if sweep.experiment is None else {"experiment": sweep.experiment}
        if accept and not sweep.stopped:
            kept["accepted"] = accept_sweep(subject, sweep, log)
            echo(f"Added finding #{kept['accepted']} to the notebook.", err=True)
        if define and not sweep.stopped:
            draft, cites = draft_field(sweep, plan.bits, define), [record_sweep(subject, sweep, log)]
            kept["defined"] = log.project.fields.define(draft, cites=cites).full_name
            echo(f"Defined {kept['defined']}.", err=True)
    if as_json:
        for remark in report.remarks(sweep):
            warn(remark)
        print_json(report.to_json(sweep) | kept | ({"error": sweep.stopped} if sweep.stopped else {}))
    if sweep.stopped:
        say_stopped(sweep)
    return 2 if sweep.stopped else 0


def _print(sweep: Sweep) -> None:
    word = "not written" if sweep.plan.word is None else f"{sweep.plan.word:#010x}"
    echo(f"{sweep.plan.title} ({word})\n")
    print_table(report.HEADINGS, (report.cells(case, result) for case, result in sweep.pairs()))
    echo()
    for line in (f"{report.tally(sweep)}.", *report.remarks(sweep), sweep.origin):
        echo(line)
