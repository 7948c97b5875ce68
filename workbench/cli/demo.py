"""`anewb demo`."""

from pathlib import Path

import click

from workbench.cli.columns import columns
from workbench.cli.common import echo, json_option, print_json, project_option
from workbench.demo import SAMPLES, write_samples


@click.command("demo")
@click.argument("folder", metavar="DIR", type=click.Path(readable=False, path_type=Path))
@json_option
@project_option
def command(folder: Path, as_json: bool, project: Path | None) -> None:
    """Write the synthetic samples to DIR. The workbench builds them; none is from Apple's compiler."""
    written = list(zip(write_samples(folder), SAMPLES, strict=True))
    if as_json:
        files = [{"path": str(path), "description": sample.description} for path, sample in written]
        print_json({"synthetic": True, "files": files})
        return
    for line in columns([(str(path), f"synthetic: {sample.description}") for path, sample in written]):
        echo(line)
