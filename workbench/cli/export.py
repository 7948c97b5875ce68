"""`anewb export`."""

from pathlib import Path
from typing import Any

import click

from workbench.cli.common import echo, json_option, print_json, project_option, terminal_progress, warn


@click.command()
@click.argument("output", metavar="OUT", type=click.Path(readable=False, path_type=Path))
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["bundle", "text"]),
    help="One ZIP file, or a folder of Markdown for git (default: text if OUT is a folder).",
)
@click.option(
    "--captures",
    type=click.Choice(["stored", "all", "none"]),
    default="stored",
    help="Whose bytes go in: the stored ones (the default), referenced ones too, or none.",
)
@json_option
@project_option
def command(output: Path, format_name: Any, captures: Any, as_json: bool, project: Path | None) -> None:
    """Write the project's entries, names, experiments and captures for `import`.

    Saved targets and the paths of your files stay behind.
    """
    from workbench.notebook.project import Project
    from workbench.workflows.exporting import export_project

    with Project(project) as opened:
        exported = export_project(opened, output, format_name, captures, terminal_progress("Exporting"))
    for reason in exported.not_written:
        warn(f"left as it is: {reason}")
    if as_json:
        print_json({"output": str(output), **vars(exported)})
    else:
        echo(f"Wrote {output}. {exported}")
