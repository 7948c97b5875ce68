"""`anewb roofline`."""

import textwrap
from pathlib import Path

import click

from plugins.roofline import report
from plugins.roofline.cost import Roofline, estimate
from workbench import plugin_api as api


@click.command("roofline")
@click.argument("file", type=api.FILE)
@click.option("--against", type=api.FILE, metavar="FILE", help="Set a second program beside it.")
@click.option("--accept", is_flag=True, help="Add the estimate to the notebook as a finding.")
@api.read_options
@api.json_option
def command(file: Path, against: Path | None, accept: bool, options: api.ReadOptions, as_json: bool) -> None:
    """Count FILE's MACs and bytes, and say whether compute, bandwidth or dispatch bounds it on an M1.

    Times are estimates from the M1's published roofs, so other chips get none.
    Measured times come from the notebook's replays.
    """
    project, submit, results = options["project"], options["submit"] or 0, []
    for path, number in [(file, submit), *([(against, 0)] if against else [])]:
        program = api.read_program(path, {**options, "submit": number})
        results.append((estimate(program, api.terminal_progress("Counting")), _times(program, project)))
    extra: dict[str, object] = {}
    if accept:
        with api.Notebook(project) as notebook:
            text = report.finding(*results[0])
            extra["accepted"] = notebook.add_finding(text, capture=file, submit=submit, tags=["roofline"])
    if as_json:
        if against:
            extra["against"] = report.to_json(*results[1])
        api.print_json(report.to_json(*results[0]) | extra)
        return
    for roofline, times in results:
        _print(roofline, times, each_task=not against)
    api.echo(report.BASIS)
    if accept:
        api.echo(f"Added finding #{extra['accepted']} to the notebook.")


def _times(program: api.Program, project: str | Path | None) -> list["api.ReplayTime"]:
    try:
        with api.Notebook(project) as notebook:
            return notebook.replay_times(program)
    except api.WorkbenchError as error:
        api.warn(f"measured times are left out: {error}")
        return []


def _print(roofline: Roofline, times: list["api.ReplayTime"], *, each_task: bool) -> None:
    api.echo(report.headline(roofline))
    api.echo(textwrap.fill(report.story(roofline), 100))
    for line in report.timing_lines(times):
        api.echo(line)
    api.echo()
    costs = [*(enumerate(roofline.tasks) if each_task else ()), ("all", roofline.total)]
    cells = {cost: [column.cell(cost) for column in report.COLUMNS] for cost in {cost for _, cost in costs}}
    headings = ["Task", *(column.heading for column in report.COLUMNS)]
    api.print_table(headings, ([str(task), *cells[cost]] for task, cost in costs))
    api.echo()
