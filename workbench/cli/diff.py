"""`anewb diff`."""

import json
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import click

from captures.diff.programs.changes import LEFT, RIGHT, SIDE_NAMES, Change, Group
from captures.diff.programs.comparison import Comparison
from captures.diff.programs.summary import tally
from captures.reader import Capture
from decoders.meaning.liveness import Significance
from decoders.program import Program
from decoders.wording import counted
from workbench.cli.columns import columns
from workbench.cli.common import FILE, OUTPUT, echo, json_option, project_option, terminal_progress
from workbench.cli.diff_traces import TraceFlags, diff_traces, trace_options, wants_traces
from workbench.cli.program_options import base_option, byte_order_option
from workbench.cli.show_json import problems_json
from workbench.files import write_file
from workbench.notebook.entries.note_index import NoteIndex, read_notes
from workbench.workflows.comparing import compare_tasks
from workbench.workflows.opening import as_program, field_table, open_capture

_INDEX = click.IntRange(0)
_TASKS_LISTED = 5  # of one field, before the rest are counted
_IDLE_LISTED = 8  # idle changes are not folded if there are no others and no more than this


@click.command("diff")
@click.argument("left", metavar="A", type=FILE)
@click.argument("right", metavar="[B]", type=FILE, required=False)
@click.option(
    "--tasks", type=_INDEX, nargs=2, metavar="I J", help="Compare only task I of A with task J of B."
)
@click.option(
    "--submits",
    type=_INDEX,
    nargs=2,
    metavar="I J",
    help="Which submit of each recording, or dump of each log.",
)
@click.option("--all", "everything", is_flag=True, help="List every change in every task, idle ones too.")
@click.option("--html", type=OUTPUT, metavar="OUT", help="Also write a report.")
@click.option(
    "--generation",
    "generations",
    multiple=True,
    metavar="G",
    help="The generation of bare task chains (default: H13). Give it twice if A's and B's differ.",
)
@base_option
@byte_order_option
@trace_options
@project_option
@json_option
def command(
    left: Path,
    right: Path | None,
    tasks: tuple[int, int] | None,
    submits: tuple[int, int] | None,
    everything: bool,
    html: Path | None,
    generations: tuple[str, ...],
    base: int | None,
    byte_order: str | None,
    trace_flags: TraceFlags,
    project: Path | None,
    as_json: bool,
) -> int:
    """Say how two captures differ, with the likeliest cause first.

    Without B, compare two tasks, submits or events of A. The status is 1 if there are differences.
    """
    if right is None and not (tasks or submits or trace_flags.events):
        raise click.UsageError("give a second file, or --tasks, --submits or --events to compare within one")
    if len(generations) > 2:
        raise click.UsageError("give --generation once for both files, or once for each")
    paths, table = (left, right or left), field_table(project)

    @cache
    def read(path: Path, generation: str | None, submit: int | None = None) -> Capture:
        progress = terminal_progress(f"Reading {path}")
        return open_capture(
            path,
            table=table,
            generation=generation,
            submit=submit,
            base=base,
            byte_order=byte_order,
            progress=progress,
        )

    chosen = (generations[0], generations[-1]) if generations else (None, None)
    readers = [partial(read, path, generation) for path, generation in zip(paths, chosen, strict=True)]
    captures = readers[LEFT](), readers[RIGHT]()
    if wants_traces(*captures, trace_flags):
        if tasks:
            raise click.UsageError("--tasks is for programs, and these compare as traces")
        return diff_traces(
            *captures, trace_flags, submits=submits, as_json=as_json, project=project, html=html, inputs=paths
        )
    a, b = map(_submit_of, readers, submits or (0, 0))
    comparison = compare_tasks(a, b, tasks, terminal_progress("Comparing"))
    notes = read_notes(project)
    damaged = report_problems(*dict.fromkeys((a, b)))
    if html and not damaged:
        from workbench.notebook.sharing.reports import comparison_report

        write_file(html, comparison_report(comparison, notes).encode("utf-8", "replace"), inputs=paths)
    if as_json:
        sys.stdout.writelines(_json(comparison, notes))
    else:
        for line in _text(comparison, notes, everything):
            echo(line)
    return 2 if damaged else int(bool(comparison.changes))


def report_problems(*programs: Program) -> bool:
    """Print the programs' faults and warnings, and say whether any is damaged."""
    for program in programs:
        for problem in program.problems:
            echo(f"anewb: {problem.severity}: {program.name}: {problem}", err=True)
    return any(program.damaged for program in programs)


def _submit_of(read: Callable[..., Capture], submit: int) -> Capture:
    """A log of several dumps is read again for a later one."""
    capture = read()
    return read(submit) if submit and isinstance(capture, Program) else as_program(capture, submit)


def _json(comparison: Comparison, notes: NoteIndex) -> Iterator[str]:
    """In pieces, since two long programs from different compilers differ in a million fields."""
    sides = list(zip(SIDE_NAMES, comparison.programs, strict=True))
    head = {
        "summary": comparison.summary,
        "remarks": comparison.remarks,
        "related": comparison.pairing.related,
        "counts": comparison.changes.counts,
        **{
            side: {"name": p.name, "generation": p.generation, "task_count": len(p.chain)}
            for side, p in sides
        },
    }
    if problems := [each | {"side": side} for side, p in sides for each in problems_json(p.problems)]:
        head["problems"] = problems
    yield json.dumps(head)[:-1] + ', "changes": ['
    separator = ""
    for group in comparison.changes.groups:
        field = group.change.field
        noted = [note.as_json() for note in notes.on_field(field)] if field else []
        for text in _group_json(group, {"notes": noted} if noted else {}):
            yield separator + text
            separator = ", "
    yield "]}\n"


def _group_json(group: Group, more: dict[str, Any]) -> Iterator[str]:
    """Changes that differ only in their tasks are worked out and encoded once."""
    encode = json.JSONEncoder(allow_nan=False).encode
    if group.likeness is None:
        yield from (encode(change.to_json() | more) for change in group)
        return
    rests: dict[int, str] = {}
    rows = zip(group.left_tasks.tolist(), group.right_tasks.tolist(), group.likeness().tolist(), strict=True)
    for at, (left, right, token) in enumerate(rows):
        if token not in rests:
            rest = group.make(at).to_json() | more
            del rest["left_task"], rest["right_task"]
            rests[token] = encode(rest)[1:]
        yield f'{{"left_task": {left}, "right_task": {right}, {rests[token]}'


def _text(comparison: Comparison, notes: NoteIndex, everything: bool) -> Iterator[str]:
    changes = comparison.changes
    yield comparison.summary
    if changes:
        yield f"{comparison.left.name} → {comparison.right.name}: {tally(changes.counts)}."
    yield from comparison.remarks
    for significance in Significance:
        groups = changes.of_significance(significance)
        if not groups:
            continue
        few = changes.counts[significance] == len(changes) and len(groups) <= _IDLE_LISTED
        if significance is Significance.IDLE and not (everything or few):
            yield f"\nIdle: {counted(changes.counts[significance], 'change')} folded; --all lists them."
        else:
            yield f"\n{significance.capitalize()}"
            rows = [row for group in groups for row in _rows(group, notes, everything)]
            yield from (f"  {line}" for line in columns(rows))


def _rows(group: Group, notes: NoteIndex, everything: bool) -> Iterator[tuple[str, ...]]:
    first = group.change
    noted = [str(note) for note in notes.on_field(first.field)] if first.field else []
    if group.uniform and not everything:
        yield _row(first, group.where, noted)
        return
    listed = len(group) if everything or len(group) == _TASKS_LISTED + 1 else min(len(group), _TASKS_LISTED)
    for at in range(listed):
        change = group.make(at)
        yield _row(change, change.where, [] if at else noted)
    if listed < len(group):
        yield f"{len(group) - listed:,} more", "", first.name, ""


def _row(change: Change, where: str, noted: list[str]) -> tuple[str, ...]:
    values = f"{change.left_text} → {change.right_text}"
    asides = [change.remark, *noted]
    if change.kind == "task":
        values = change.left or change.right
    aside = "; ".join(filter(None, asides))
    return where, change.details.get("register", ""), change.title, values + (f"  [{aside}]" if aside else "")
