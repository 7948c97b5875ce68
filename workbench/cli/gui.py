"""`anewb gui`: open the window."""

from pathlib import Path

import click

from workbench.cli.common import OUTPUT, generation_option, project_option


@click.command("gui")
@click.argument(
    "files", nargs=-1, type=click.Path(allow_dash=True, readable=False, path_type=Path), metavar="[FILE]..."
)
@click.option("--compare", is_flag=True, help="Show the two files side by side.")
@click.option("--follow", is_flag=True, help="The files are logs that are being written, or are still empty.")
@click.option(
    "--screenshot", type=OUTPUT, metavar="PNG", help="Save a picture of the loaded window and exit."
)
@click.option(
    "--theme", type=click.Choice(["system", "light", "dark"]), help="The colours to use, for this run only."
)
@generation_option
@project_option
def command(
    files: tuple[Path, ...],
    compare: bool,
    follow: bool,
    screenshot: Path | None,
    theme: str | None,
    generation: str | None,
    project: Path | None,
) -> None:
    """Open the window, with any programs, traces, dumps, recordings or Core ML models."""
    if compare and len(files) != 2:
        raise click.UsageError("--compare takes exactly two files")
    from workbench.ui.qt_start import start_qt

    start_qt(needs_display=screenshot is None)
    from workbench.ui import app

    launch = app.Launch(files, compare, generation, project, theme, follow)
    raise click.exceptions.Exit(app.run(launch) if screenshot is None else app.photograph(launch, screenshot))
