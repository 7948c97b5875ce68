"""`anewb trace`: read, filter and export a register trace."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator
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
    from captures.trace.submits import LoggedSubmit
    from workbench.workflows.opening import ReadOptions

_LISTED_SUBMITS = 20


@click.command()
@capture_argument
@click.option(
    "--filter", "expression", default="", metavar="EXPR", help="Such as 'write and reg == REQ_PUSH'."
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
    help="Of the export, whatever its name.",
)
@json_option
def command(
    file: Path,
    expression: str,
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
    from captures.trace.filters import Filter, parse
    from captures.trace.folding import NO_LOOPS, find_loops
    from captures.trace.programs import as_trace
    from captures.trace.rows import Rows
    from workbench.files import output_file
    from workbench.workflows.opening import open_capture

    parse(expression)  # a slip of the pen should not wait for a long import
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
    chosen = Filter(trace, expression)
    events = chosen.events(terminal_progress("Filtering")) if expression.strip() else None
    rows = Rows(trace, events, chosen.notes(), find_loops(trace) if fold else NO_LOOPS)
    if output and form and not trace.damage:
        with output_file(output, inputs=[file]) as stream:
            export(rows, form, stream, terminal_progress("Exporting"))
    for warning in trace.warnings:
        warn(f"{trace.name}: {warning}")
    if as_json:
        _print_json(rows, dump.trace_summary() if dump else {}, list_events, state)
    else:
        _print_text(rows, list_events or (events is not None and not output), state)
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


def _hex(number: int | None) -> str | None:
    return None if number is None else f"{number:#x}"


def _print_json(rows: Rows, overrides: dict[str, Any], list_events: bool, state: int | None) -> None:
    """The lists can hold millions, so they are written as they are made."""
    from captures.trace.export import records
    from captures.trace.rows import note_at

    trace = rows.trace
    summary = {
        "format": trace.format,
        "reads": trace.reads,
        "writes": trace.writes,
        "unparsed_lines": trace.unparsed_lines,
        "matched": rows.matched,
        "event_count": len(trace),
        "synthetic": trace.synthetic,
        "base": _hex(trace.bases.physical if trace.bases else None),
        "virtual_bases": [hex(base) for base in trace.bases.virtual] if trace.bases else [],
        "warnings": trace.warnings,
        **overrides,
    }
    if trace.damage:
        summary["error"] = "; ".join(trace.damage)
    lists: dict[str, Iterable[object]] = {"submits": map(_submit_json, trace.submits)}
    if list_events:
        lists["events"] = (record.as_json() for record in records(trace, rows.matching_events()))
        notes = (note_at(trace, index) for index in rows.notes)
        lists["other_lines"] = (
            {**n._asdict(), "kind": n.kind.name.lower(), "meaning": n.meaning} for n in notes
        )
    if state is not None:
        lists["state"] = (record.as_json() for record in _state(trace, state))
    sys.stdout.write(json.dumps(summary)[:-1])
    for key, items in lists.items():
        sys.stdout.write(f', "{key}": [')
        sys.stdout.writelines((", " if at else "") + json.dumps(item) for at, item in enumerate(items))
        sys.stdout.write("]")
    sys.stdout.write("}\n")


def _submit_json(submit: LoggedSubmit) -> dict[str, Any]:
    return {**vars(submit), "slots": {str(slot): f"{address:#x}" for slot, address in submit.slots.items()}}


def _state(trace: Trace, event: int) -> Iterator[Any]:
    from captures.trace.export import records

    last = trace.state_at(event)
    return records(trace, last[last >= 0])


def _print_text(rows: Rows, list_events: bool, state: int | None) -> None:
    from captures.trace.export import listing
    from captures.trace.summary import headline, submit_line, troubled_submits

    trace = rows.trace
    echo(f"{trace.name}: {headline(trace)}")
    submits = trace.submits
    listed = sorted(
        [
            *dict.fromkeys(
                [*troubled_submits(trace)[:_LISTED_SUBMITS], *range(min(len(submits), _LISTED_SUBMITS))]
            )
        ][:_LISTED_SUBMITS]
    )
    for index in listed if rows.mask is None else ():
        echo(f"  submit {index}: {submit_line(submits[index])}")
    if rows.mask is not None:
        echo(f"{rows.matched:,} of {len(trace):,} events match")
    elif len(submits) > len(listed):
        echo(f"  and {len(submits) - len(listed):,} more submits, which --json lists")
    if list_events:
        for line in listing(rows):
            echo(line)
    if state is not None:
        echo(f"each register's last access, up to event {state}:")
        for record in _state(trace, state):
            echo(record.as_text())
