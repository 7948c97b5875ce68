"""`anewb trace --follow`: printing a log's events as they arrive."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from captures.trace import Trace
from captures.trace.arrivals import Arrival, Arrivals
from captures.trace.export import listing, records
from captures.trace.matching import EventQuery
from captures.trace.rows import Rows
from captures.trace.summary import headline, submit_line
from decoders.errors import WorkbenchError
from workbench.cli import trace_json
from workbench.cli.common import echo, warn
from workbench.workflows.following import follow
from workbench.workflows.opening import ReadOptions


def print_followed(
    file: Path, options: ReadOptions, query: EventQuery, fold: bool, as_json: bool, as_lines: bool
) -> Trace:
    """With `as_json` it is still one value: an object whose `events` come first, one on each line."""
    listed = 0

    def print_in_object(arrival: Arrival) -> None:
        nonlocal listed
        for event in _as_json(arrival):
            sys.stdout.write(f",{event}\n" if listed else f'{{"events": [\n{event}\n')
            listed += 1

    show = print_in_object if as_json else _print_json_lines if as_lines else _print_text
    trace, rows = _show_arrivals(file, options, query, fold, show)
    if as_json:
        sys.stdout.write("], " if listed else '{"events": [], ')
        lists = trace_json.lists(Rows(rows.trace, rows.matches), list_events=True, state=None)
        del lists["events"]
        trace_json.finish_object(trace_json.summary(trace, rows.matched), lists)
    elif not as_lines:
        echo(f"{trace.name}: {headline(trace)}")
        if rows.matches is not None:
            echo(f"{rows.matched:,} of {len(trace):,} events match")
    return trace


def _print_text(arrival: Arrival) -> None:
    for line in listing(arrival.rows, arrival.new_rows, follows=arrival.follows):
        echo(line)
    submits = arrival.rows.trace.submits
    for index in arrival.submits if arrival.rows.matches is None else ():
        echo(f"  submit {index}: {submit_line(submits[index])}")


def _print_json_lines(arrival: Arrival) -> None:
    sys.stdout.writelines(f"{event}\n" for event in _as_json(arrival))


def _show_arrivals(
    file: Path, options: ReadOptions, query: EventQuery, fold: bool, show: Callable[[Arrival], None]
) -> tuple[Trace, Rows]:
    """Until the pipe ends or the user interrupts. Returns the trace as it is then, and its latest rows."""
    arrivals, latest = Arrivals(query, fold), None
    growths = follow(file, lambda path: echo(f"anewb: saving the pipe as {path}", err=True), **options)
    try:
        with closing(growths):
            for growth in growths:
                arrivals = Arrivals(query, fold) if growth.started_again else arrivals
                latest = arrivals.take(growth.trace)
                for warning in latest.warnings:
                    warn(f"{growth.trace.name}: {warning}")
                show(latest)
                sys.stdout.flush()
    except KeyboardInterrupt:
        if latest is None:
            raise
    except WorkbenchError as error:
        if latest is None or not len(latest.rows.trace):
            raise
        return replace(latest.rows.trace, damage=(str(error),)), latest.rows  # what was printed stands
    assert latest is not None
    return latest.rows.trace, latest.rows


def _as_json(arrival: Arrival) -> Iterator[str]:
    for record in records(arrival.rows.trace, arrival.events, arrival.rows.matches):
        yield json.dumps(record.as_json())
