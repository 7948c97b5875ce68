"""`anewb sweep`."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from decoders.program import Program
from workbench.cli.common import echo, json_option, print_json, terminal_progress, warn
from workbench.cli.journal import Journal, journal
from workbench.cli.program_options import capture_argument, read_program
from workbench.cli.replay_options import (
    force_option,
    input_option,
    parse_inputs,
    target_option,
    weights_option,
    with_weights,
)
from workbench.folders import project_path
from workbench.plugin_api.output import print_table
from workbench.replay.sweep import report
from workbench.replay.sweep.engine import Options, Sweep, run_sweep
from workbench.replay.sweep.plan import WHOLE_WORD, Plan, field_of, parse_bits, parse_values
from workbench.replay.targets import open_target
from workbench.workflows.opening import ReadOptions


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
@click.option("--restart", is_flag=True, help="Start from the first case, and do not resume.")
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
    given, original = parse_inputs(inputs + more_inputs), read_program(file, options)
    plan = _plan(with_weights(original, weights), **swept)
    if define is not None:
        _check_definable(plan, define)
    named = options["project"]
    project = project_path(named) if accept or define or named else None
    reading: dict[str, Any] = {name: options.get(name) for name in ("submit", "generation", "byte_order")}
    with (
        closing(open_target(target, named)) as opened,
        journal(project, file, original, weights=weights, **reading) as book,
    ):
        sweep = Sweep.not_run(plan, opened.name)
        try:
            run_sweep(
                sweep,
                opened,
                given,
                Options(force, restart, _known_hangs(book, plan)),
                terminal_progress("Sweeping"),
            )
        except KeyboardInterrupt:
            if sweep.journal:
                echo(f"{report.tally(sweep)}. The same command resumes the sweep.", err=True)
            raise
        if not as_json:
            _print(sweep)
        kept = _keep(book, sweep, accept, define)
    if as_json:
        for remark in report.remarks(sweep):
            warn(remark)
        print_json(report.to_json(sweep) | kept | ({"error": sweep.stopped} if sweep.stopped else {}))
    if sweep.stopped:
        advice = " The same command resumes the sweep; --restart starts it again." * bool(sweep.journal)
        echo(f"anewb: the sweep stopped: {sweep.stopped.rstrip('.')}.{advice}", err=True)
    return 2 if sweep.stopped else 0


def _plan(
    program: Program, task: int, register: str | None, bits: str | None, field: str | None, values: str | None
) -> Plan:
    if (register is None) == (field is None):
        raise click.UsageError("give either --register or --field")
    program.require_h13("sweep")
    if field is not None:
        if bits is not None:
            raise click.UsageError("--bits goes with --register")
        found = program.table.find(field, program.generation)
        run = range(found.lsb, found.lsb + found.width)
        return Plan(program, task, found.register_key, run, parse_values(values or "", found))
    whole = program.table.find_register(register or "", program.generation)
    run = WHOLE_WORD if bits is None else parse_bits(bits)
    return Plan(
        program, task, whole.key, run, None if values is None else parse_values(values, field_of(whole, run))
    )


def _check_definable(plan: Plan, name: str) -> None:
    """Before the sweep, so that a device is not made to run for nothing."""
    from workbench.notebook.fields.definitions import Definition
    from workbench.replay.sweep.evidence import draft_field

    draft = draft_field(Sweep.not_run(plan, ""), plan.bits, name)
    Definition.of(draft).check()
    plan.program.table.with_fields([draft])


def _known_hangs(book: Journal, plan: Plan) -> dict[int, str]:
    if book.project is None or book.subject is None:
        return {}
    from workbench.replay.sweep.evidence import known_hangs

    return known_hangs(book.project, book.subject, plan)


def _keep(book: Journal, sweep: Sweep, accept: bool, define: str | None) -> dict[str, object]:
    if book.project is None or book.subject is None or sweep.source is None:
        return {}
    from workbench.replay.sweep import evidence

    experiment = evidence.record(book.project, book.subject, sweep)
    kept: dict[str, object] = {"experiment": experiment}
    echo(f"Recorded as experiment #{experiment}.", err=True)
    if accept and not sweep.stopped:
        kept["accepted"] = evidence.accept(book.project, sweep, experiment)
        echo(f"Added finding #{kept['accepted']} to the notebook.", err=True)
    if define and not sweep.stopped:
        draft = evidence.draft_field(sweep, sweep.plan.bits, define)
        kept["defined"] = book.project.fields.define(draft, cites=[experiment]).full_name
        echo(f"Defined {kept['defined']}.", err=True)
    return kept


def _print(sweep: Sweep) -> None:
    word = "not written" if sweep.plan.word is None else f"{sweep.plan.word:#010x}"
    echo(f"{sweep.plan.title} ({word})\n")
    print_table(report.HEADINGS, (report.cells(case, result) for case, result in sweep.pairs()))
    echo()
    for line in (f"{report.tally(sweep)}.", *report.remarks(sweep), report.origin(sweep)):
        echo(line)
