"""`anewb export`."""

from pathlib import Path
from typing import Any

import click

from workbench.cli.common import OUTPUT, echo, json_option, print_json, project_option, terminal_progress


@click.command()
@click.argument("output", metavar="OUT", type=OUTPUT)
@click.option(
    "--captures",
    type=click.Choice(["stored", "all", "none"]),
    default="stored",
    help="Whose bytes go in: the stored ones (the default), referenced ones too, or none.",
)
@json_option
@project_option
def command(output: Path, captures: Any, as_json: bool, project: Path | None) -> None:
    """Write the project's entries, fields, experiments and captures as one bundle, for `import`.

    Saved targets and the paths of your files stay behind.
    """
    from workbench.notebook.project import Project
    from workbench.notebook.sharing.exchange import export_bundle

    with Project(project) as opened:
        exported = export_bundle(opened, output, captures, terminal_progress("Exporting"))
    if as_json:
        print_json({"output": str(output), **vars(exported)})
    else:
        echo(f"Wrote {output}. {exported}")
