"""`anewb show`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import click

from captures.source import CaptureBytes
from decoders.errors import Problem
from decoders.program import Program
from workbench.cli import show_text
from workbench.cli.common import echo, json_option, print_json
from workbench.cli.program_options import capture_argument
from workbench.cli.show_json import problems_json, program_json
from workbench.workflows.opening import ReadOptions, open_source


@runtime_checkable
class Described(Protocol):
    """A capture that says for itself what it holds, as a dump, a recording or a plugin's does."""

    @property
    def name(self) -> str: ...

    @property
    def problems(self) -> Sequence[Problem]: ...

    def summary(self) -> dict[str, Any]: ...

    def lines(self) -> Iterable[str]: ...


@click.command("show")
@capture_argument
@click.option("--task", type=int, metavar="N", help="Only this task, with its registers.")
@click.option("--fields", is_flag=True, help="Decode every field, and list the bits that none claims.")
@json_option
def command(file: Path, options: ReadOptions, task: int | None, fields: bool, as_json: bool) -> int:
    """Decode a program, a dump, or a submit of a recording. A trace is shown as `anewb trace` shows it.

    A damaged file shows the tasks that can be read, and the status is 2.
    """
    source = CaptureBytes.from_path(file)
    capture = open_source(source, **options)
    if isinstance(capture, Program):
        _show_program(capture, source.sha256(), options, task, fields, as_json)
    elif not isinstance(capture, Described):
        from workbench.cli.trace import command as trace

        return click.get_current_context().invoke(
            trace, file=file, base=options["base"], project=options["project"], as_json=as_json
        )
    elif as_json:
        print_json({"problems": problems_json(capture.problems), **capture.summary()})
    else:
        for line in capture.lines():
            echo(line)
    for problem in capture.problems:
        echo(f"anewb: {problem.severity}: {capture.name}: {problem}", err=True)
    return 2 if any(problem.severity == "error" for problem in capture.problems) else 0


def _show_program(
    program: Program, sha256: str, options: ReadOptions, task: int | None, fields: bool, as_json: bool
) -> None:
    if task is not None:
        if task >= len(program.chain):
            program.require_intact(f"show task {task} of")
        program.require_task(task)
    tasks = range(len(program.chain)) if task is None else [task]
    facts, headline = _origin(program)
    if as_json:
        sys.stdout.writelines(program_json(program, tasks, fields, {**facts, "sha256": sha256}))
        return
    title, *lines = show_text.overview(program, tasks)
    for line in (title, f"sha256 {sha256}", *filter(None, [headline]), *lines):
        echo(line)
    if fields or task is not None:
        for line in _details(program, tasks, fields, options):
            echo(line)


def _details(program: Program, tasks: Sequence[int], fields: bool, options: ReadOptions) -> Iterator[str]:
    from workbench.notebook.entries.note_index import read_notes

    notes = read_notes(options["project"])
    for index in tasks:
        yield f"\nTask {index}"
        yield from (
            show_text.fields(program, index, notes.on_field)
            if fields
            else show_text.registers(program, index)
        )


def _origin(program: Program) -> tuple[dict[str, Any], str]:
    """What a dump or a recording knows beyond its program: as JSON, and as a line."""
    if program.kind == "text-dump":
        from captures.dumps import dump_of

        if dump := dump_of(program):
            return dump.facts(), dump.headline()
    from captures.recording import recorded_submit

    if submit := recorded_submit(program):
        facts = {"source": submit.source, "outcome": submit.outcome}
        return facts, f"Recorded from: {submit.source}; outcome: {submit.outcome}"
    return {}, ""
