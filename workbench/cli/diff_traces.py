"""The part of `anewb diff` that compares traces, register states and dumps without tasks."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from captures.reader import Capture
from decoders.wording import counted
from workbench.cli.columns import columns
from workbench.cli.common import echo, print_json, terminal_progress, warn
from workbench.files import write_file
from workbench.notebook.entries.note_index import NoteIndex, read_notes
from workbench.workflows.comparing import compare_accesses, ignored_noise, lacks_tasks

if TYPE_CHECKING:
    from captures.diff.traces.changes import TraceChange
    from captures.diff.traces.rows import TraceDiff
    from captures.diff.traces.states import StateDiff

MOST_PRINTED = 200
MOST_IN_JSON = 100_000
_NOISE = click.Choice(["polls", "times", "cpus", "buffers"])


@dataclass(frozen=True)
class TraceFlags:
    ignore: tuple[str, ...] = ()
    compare: tuple[str, ...] = ()
    events: tuple[int, int] | None = None
    as_traces: bool = False


def trace_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the flags for traces. The command is given them as one argument, `trace_flags`."""

    @click.option(
        "--ignore", type=_NOISE, multiple=True, help="Traces: what may differ. All but buffers by default."
    )
    @click.option("--compare", type=_NOISE, multiple=True, help="Traces: do not ignore this.")
    @click.option(
        "--events",
        type=click.IntRange(0),
        nargs=2,
        metavar="I J",
        help="Traces: compare the register state after these events, or RegMonitor polls.",
    )
    @click.option(
        "--as-traces", is_flag=True, help="Compare programs or recordings as their register writes."
    )
    @functools.wraps(command)
    def gathered(**given: Any) -> Any:
        flags = TraceFlags(*(given.pop(name) for name in ("ignore", "compare", "events", "as_traces")))
        return command(trace_flags=flags, **given)

    return gathered


def wants_traces(left: Capture, right: Capture, flags: TraceFlags) -> bool:
    if flags.as_traces or flags.events or lacks_tasks(left, right):
        return True
    if flags.ignore or flags.compare:
        raise click.UsageError(
            "--ignore and --compare are for traces; add --as-traces to use them on programs"
        )
    return False


def diff_traces(
    left: Capture,
    right: Capture,
    flags: TraceFlags,
    *,
    submits: tuple[int, int] | None = None,
    as_json: bool = False,
    project: Path | None = None,
    html: Path | None = None,
    inputs: Iterable[Path] = (),
) -> int:
    """Print the differences, and return the exit status."""
    ignored = ignored_noise(flags.ignore, flags.compare)
    diff = compare_accesses(left, right, ignored, flags.events, submits, terminal_progress("Comparing"))
    notes = read_notes(project)
    if html:
        from workbench.notebook.sharing.reports import trace_report

        write_file(html, trace_report(diff, notes).encode(), inputs=inputs)
    if as_json:
        print_json(_as_json(diff, notes))
    else:
        _print(diff, notes)
    for note in diff.notes:
        warn(note)
    return int(diff.change_count > 0)


def _as_json(diff: TraceDiff | StateDiff, notes: NoteIndex) -> dict[str, Any]:
    return {
        "summary": diff.summary,
        "left": diff.titles[0],
        "right": diff.titles[1],
        "ignored": sorted(map(str, diff.ignored)),
        "unrelated": diff.unrelated,
        "warnings": diff.notes,
        "change_count": diff.change_count,
        "changes": [_change_json(change, notes) for change in islice(diff.changes(), MOST_IN_JSON)],
    }


def _change_json(change: TraceChange, notes: NoteIndex) -> dict[str, Any]:
    noted = [note.as_json() for note in notes.on_fields(change.fields)]
    return change.as_json() | ({"notes": noted} if noted else {})


def _print(diff: TraceDiff | StateDiff, notes: NoteIndex) -> None:
    from captures.diff.traces.changes import noise_names

    echo(diff.summary)
    echo(f"Left: {diff.titles[0]}. Right: {diff.titles[1]}. Ignored: {noise_names(diff.ignored)}.")
    if diff.unrelated:
        return
    changes = list(islice(diff.changes(), MOST_PRINTED))
    rows = [(f"event {change.place}" if change.place else "", str(change)) for change in changes]
    heading = None
    for change, line in zip(changes, columns(rows), strict=True):
        if change.significance != heading:
            heading = change.significance
            echo(f"\n{heading}")
        echo(f"  {line}" + "".join(f"  [{note}]" for note in notes.on_fields(change.fields)))
    if more := diff.change_count - len(changes):
        echo(f"\n… and {counted(more, 'more change')}; --json lists up to {MOST_IN_JSON:,}")
