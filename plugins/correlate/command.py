"""`anewb correlate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench import plugin_api as api

if TYPE_CHECKING:
    from plugins.correlate.finding import Correlation, Correlations


@click.command("correlate")
@click.argument("path", metavar="TABLE.csv", type=api.FILE)
@click.option("--task", type=click.IntRange(0), metavar="N", help="Look at this task only (default: all).")
@click.option("--decimal", type=click.Choice([".", ","]), help="The table's decimal mark, if it is in doubt.")
@click.option(
    "--accept",
    "accepted",
    multiple=True,
    metavar="N[=NAME]",
    help="Keep finding N in the notebook; with NAME, as a new field too.",
)
@api.read_options
@api.json_option
def command(
    path: Path,
    task: int | None,
    decimal: str | None,
    accepted: tuple[str, ...],
    options: api.ReadOptions,
    as_json: bool,
) -> None:
    """Find the bits that follow what was varied.

    The table has a `file` column, which names programs, and a column for each parameter.
    """
    from plugins.correlate.accepting import accept
    from plugins.correlate.samples import load_study
    from plugins.correlate.search import correlate
    from plugins.correlate.table import locate, read_table

    fields, progress = api.field_table(options["project"]), api.terminal_progress("Correlating")
    table = read_table(path)
    study = load_study(
        table,
        [locate(row.file, path.parent) for row in table.rows],
        fields,
        progress,
        task=task,
        options=options,
        decimal=decimal,
    )
    study, result = correlate(study, fields, progress)
    done = []
    if choices := [_chosen(choice, result) for choice in accepted]:
        with api.Notebook(options["project"]) as notebook:
            done = [accept(notebook, study, finding, name) for finding, name in choices]
    if as_json:
        api.print_json(
            {
                "samples": len(study.samples),
                "findings": [_as_json(finding) for finding in result.findings],
                "leads": [_as_json(lead) for lead in result.leads],
                "unexplained": result.unexplained,
                "warnings": result.warnings,
                "accepted": done,
            }
        )
    else:
        _print(result, done)


def _chosen(choice: str, result: Correlations) -> tuple[Correlation, str | None]:
    number, named, name = choice.partition("=")
    findings = {str(rank): finding for rank, finding in enumerate(result.findings, 1)}
    if number not in findings:
        raise api.WorkbenchError(
            f"--accept {choice}: the findings are numbered from 1, and there are {len(findings)}"
        )
    return findings[number], name if named else None


def _as_json(finding: Correlation) -> dict[str, Any]:
    return {
        "parameter": finding.parameter,
        "register": str(finding.key),
        "lsb": finding.lsb,
        "width": finding.width,
        "field": finding.field.full_name if finding.field else None,
        "relation": finding.relation,
        "formula": finding.formula,
        "support": finding.support,
        "chance": float(f"{2**-finding.evidence:.3g}"),
        "samples": len(finding.rows),
        "tasks": list(finding.tasks),
        "rivals": list(finding.rivals),
    }


def _print(result: Correlations, done: list[str]) -> None:
    from plugins.correlate.finding import HEADINGS

    if result.findings:
        rows = [(rank, *finding.cells()) for rank, finding in enumerate(result.findings, 1)]
        api.print_table(("#", *HEADINGS), rows)
    else:
        api.echo("No bits are shown to follow a parameter.")
    if lines := [*result.notes(), *result.warnings, *done]:
        api.echo("\n" + "\n".join(lines))
