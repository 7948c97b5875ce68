"""`anewb trace`: read, filter and export a register trace."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from decoders.errors import WorkbenchError
from workbench.cli.common import (
    OUTPUT,
    echo,
    json_option,
    print_json,
    terminal_progress,
    warn,
)
from workbench.cli.program_options import capture_argument

if TYPE_CHECKING:
    from captures.trace import Trace
    from captures.trace.rows import Rows
    from workbench.workflows.opening import ReadOptions

_LISTED_SUBMITS = 20


@click.command()
@capture_argument
@click.option(
    "--filter", "expression", default="", metavar="EXPR", help="Such as 'write and reg == REQ_PUSH'."
)
@click.option(
    "-B",
    "--before",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Also list N events before a match.",
)
@click.option(
    "-A", "--after", type=click.IntRange(0), default=0, metavar="N", help="Also list N events after a match."
)
@click.option(
    "-f",
    "--follow",
    is_flag=True,
    help="List events as they arrive, until the pipe ends or you press Ctrl+C.",
)
@click.option("--events", "list_events", is_flag=True, help="List the matching events.")
@click.option("--fold", is_flag=True, help="In text, list each polling loop as one row.")
@click.option(
    "--state", type=click.IntRange(0), metavar="EVENT", help="List every register's value at an event."
)
@click.option(
    "-o", "--output", type=OUTPUT, help="Export the matching events: .txt, .csv, .jsonl or .parquet."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "csv", "jsonl", "parquet"]),
    help="Of the export, whatever its name. With --follow and no -o, jsonl is printed.",
)
@json_option
def command(
    file: Path,
    expression: str,
    before: int,
    after: int,
    follow: bool,
    list_events: bool,
    fold: bool,
    state: int | None,
    output: Path | None,
    form: str | None,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Read, filter and export a register trace.

    FILE is a log from m1n1, ftrace, mmiotrace, strace or the kernel, which may be compressed; `-` is
    standard input. A program or a recording is read as a trace of its register writes.
    """
    from captures.dumps import dump_of
    from captures.trace.export import export, format_of
    from captures.trace.filters import parse
    from captures.trace.folding import find_loops
    from captures.trace.matching import EventQuery, find_matches
    from captures.trace.programs import as_trace
    from captures.trace.rows import Rows
    from workbench.cli import trace_json
    from workbench.files import output_file
    from workbench.workflows.opening import open_capture

    parse(expression)  # a slip of the pen should not wait for a long import
    query = EventQuery(expression, before, after)
    if follow:
        if output or state is not None or form not in (None, "text", "jsonl") or (form and as_json):
            raise click.UsageError(
                "--follow prints text, --json or --format jsonl. For -o and --state, run the command "
                "without it, on the file or on the saved pipe."
            )
        from workbench.cli.trace_follow import print_followed

        _fail_if_damaged(print_followed(file, options, query, fold, as_json, as_lines=form == "jsonl"))
        return
    form = form or (format_of(output) if output else None)
    if bool(form) != bool(output):
        raise click.UsageError(
            "To export, give -o a name ending in .txt, .csv, .jsonl or .parquet, or add --format."
        )
    capture = open_capture(file, **options)
    dump = dump_of(capture)
    if dump is capture:
        if output or expression.strip() or state is not None:
            raise WorkbenchError(f"{dump.name} is a dump that holds no task, so it has no events")
        _print_dump(dump, list_events, as_json)
        return
    trace = as_trace(capture)
    if state is not None and state >= len(trace):
        raise WorkbenchError(f"{trace.name} has no event {state}: it has {len(trace):,}, counted from 0")
    matches = find_matches(trace, query, terminal_progress("Filtering"))
    rows = Rows(trace, matches, find_loops(trace) if fold else ())
    if output and form and not trace.damage:
        with output_file(output, inputs=[file]) as stream:
            export(rows, form, stream, terminal_progress("Exporting"))
    for warning in trace.warnings:
        warn(f"{trace.name}: {warning}")
    if as_json:
        summary = trace_json.summary(trace, rows.matched) | (dump.trace_summary() if dump else {})
        lists = trace_json.lists(rows, list_events or (query.has_context and not output), state)
        sys.stdout.write("{")
        trace_json.finish_object(summary, lists)
    else:
        _print_text(rows, list_events or (matches is not None and not output), state)
    _fail_if_damaged(trace)


def _fail_if_damaged(trace: Trace) -> None:
    for message in trace.damage:
        echo(f"anewb: {message}", err=True)
    if trace.damage:
        raise click.exceptions.Exit(2)


def _print_dump(dump: Any, list_events: bool, as_json: bool) -> None:
    errors = [problem for problem in dump.problems if problem.severity == "error"]
    if as_json:
        problems = (
            {"problems": [{"offset": p.offset, "message": p.message} for p in errors]} if errors else {}
        )
        events: dict[str, Any] = {"events": []} if list_events else {}
        print_json({**dump.trace_summary(), "matched": 0, "submits": [], **events, **problems})
    else:
        for line in dump.lines():
            echo(line)
    for problem in dump.problems:
        warn(f"{dump.name}: {problem}")
    if errors:
        raise click.exceptions.Exit(2)


def _print_text(rows: Rows, list_events: bool, state: int | None) -> None:
    from captures.trace.export import listing, registers_at
    from captures.trace.summary import headline, submit_line, troubled_submits

    trace = rows.trace
    echo(f"{trace.name}: {headline(trace)}")
    submits = trace.submits
    troubled_first = [
        *troubled_submits(trace)[:_LISTED_SUBMITS].tolist(),
        *range(len(submits))[:_LISTED_SUBMITS],
    ]
    listed = sorted(list(dict.fromkeys(troubled_first))[:_LISTED_SUBMITS])
    for index in listed if rows.matches is None else ():
        echo(f"  submit {index}: {submit_line(submits[index])}")
    if rows.matches is not None:
        echo(f"{rows.matched:,} of {len(trace):,} events match")
    elif len(submits) > len(listed):
        echo(f"  and {len(submits) - len(listed):,} more submits, which --json lists")
    if list_events:
        for line in listing(rows):
            echo(line)
    if state is not None:
        echo(f"each register's last access, up to event {state}:")
        for record in registers_at(trace, state):
            echo(record.as_text())
