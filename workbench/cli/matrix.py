"""`anewb matrix`."""

import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click

from captures.diff.programs.matrix import Matrix, MatrixRow
from decoders.meaning.liveness import Significance
from decoders.wording import counted
from workbench.cli.columns import columns
from workbench.cli.common import (
    FILE,
    echo,
    json_option,
    terminal_progress,
)
from workbench.cli.diff import report_problems
from workbench.cli.program_options import read_options
from workbench.cli.show_json import problems_json
from workbench.workflows.opening import ReadOptions, field_table, open_program


@click.command("matrix")
@click.argument("files", metavar="FILE...", type=FILE, nargs=-1, required=True)
@click.option("--task", type=click.IntRange(0), metavar="N", help="Compare only this task of each program.")
@click.option("--all", "everything", is_flag=True, help="List idle rows too.")
@read_options
@json_option
def command(
    files: tuple[Path, ...],
    task: int | None,
    everything: bool,
    options: ReadOptions,
    as_json: bool,
) -> int:
    """List the fields that vary across programs, with a column for each. All are aligned with the first."""
    options["table"] = field_table(options["project"])
    programs = [open_program(file, **options) for file in files]
    matrix = Matrix(programs, task, terminal_progress("Comparing"))
    damaged = report_problems(*programs)
    if as_json:
        sys.stdout.writelines(_json(matrix))
    else:
        for line in _text(matrix, everything):
            echo(line)
    return 2 if damaged else 0


def _json(matrix: Matrix) -> Iterator[str]:
    head: dict[str, object] = {"captures": [p.name for p in matrix.programs], "remarks": matrix.remarks}
    if problems := [
        each | {"capture": p.name} for p in matrix.programs for each in problems_json(p.problems)
    ]:
        head["problems"] = problems
    yield json.dumps(head)[:-1] + ', "rows": ['
    for number, row in enumerate(matrix):
        yield (", " if number else "") + json.dumps(row.to_json(), allow_nan=False)
    yield "]}\n"


def _text(matrix: Matrix, everything: bool) -> Iterator[str]:
    folded = 0 if everything else matrix.counts[Significance.IDLE]
    yield matrix.summary
    yield from matrix.remarks
    if len(matrix) > folded:
        yield ""
        heading = ("", "task", "field", *(program.name for program in matrix.programs))
        yield from columns([heading, *map(_line, islice(matrix, len(matrix) - folded))])
    if folded:
        yield f"\nIdle: {counted(folded, 'row')} folded; --all lists them."


def _line(row: MatrixRow) -> tuple[str, ...]:
    cells = (f"{cell.text} *" if cell.differs else cell.text for cell in row.cells)
    return row.significance, "" if row.task is None else str(row.task), row.name, *cells
