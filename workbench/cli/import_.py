"""`anewb import`."""

from pathlib import Path

import click

from decoders.errors import WorkbenchError
from workbench.cli.common import (
    echo,
    generation_option,
    json_option,
    print_json,
    project_option,
    terminal_progress,
    warn,
)


@click.command()
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path)
)
@click.option(
    "--store/--reference", default=None, help="Copy captures in, or only refer to them (default: by size)."
)
@click.option("--locate", is_flag=True, help="Only look under PATH for referenced captures that have moved.")
@generation_option
@json_option
@project_option
def command(
    paths: tuple[Path, ...],
    store: bool | None,
    locate: bool,
    generation: str | None,
    as_json: bool,
    project: Path | None,
) -> None:
    """Add captures or folders of them to the project, or merge what `export` wrote.

    Importing the same thing twice changes nothing. Where a bundle and the project disagree, both are kept.
    """
    from workbench.notebook.project import Project
    from workbench.workflows.importing import import_paths

    if locate:
        _locate(project, paths, as_json)
        return
    with Project(project) as opened:
        done = import_paths(
            opened, paths, store=store, generation=generation, progress=terminal_progress("Importing")
        )
    for _, message in done.damaged:
        warn(message)
    for _, message in done.failed:
        echo(f"anewb: {message}", err=True)
    if as_json:
        captures = [
            {"path": str(path), "id": c.sha256, "kind": c.kind, "stored": c.stored, "new": is_new}
            for path, c, is_new in done.captures
        ]
        print_json(
            {
                "captures": captures,
                "bundles": [{"path": str(path), **vars(merged)} for path, merged in done.bundles],
                "skipped": [{"path": str(path), "message": message} for path, message in done.skipped],
            }
            | ({"error": "; ".join(message for _, message in done.failed)} if done.failed else {})
        )
    else:
        for path, capture, _ in done.captures:
            echo(
                f"{capture.sha256[:8]}  {capture.kind:<9} {path}{'' if capture.stored else '  (referenced)'}"
            )
        for _, message in done.skipped:
            echo(f"{'skipped':<19} {message}")
        for line in done.lines():
            echo(line)
    if done.failed:
        raise click.exceptions.Exit(2)


def _locate(project: Path | None, paths: tuple[Path, ...], as_json: bool) -> None:
    from workbench.notebook.project import Project

    if missing := next((path for path in paths if not path.exists()), None):
        raise WorkbenchError(f"{missing} does not exist")
    with Project(project) as opened:
        found = [
            pair for path in paths for pair in opened.captures.locate(path, terminal_progress("Looking"))
        ]
    if as_json:
        print_json({"captures": [{"path": str(path), "id": capture.sha256} for capture, path in found]})
        return
    for capture, path in found:
        echo(f"Found {capture.name} at {path}")
    if not found:
        echo("None of the project's referenced captures is there.")
