"""`anewb target`: saved targets, the job journal, and the helper's source."""

from dataclasses import asdict
from pathlib import Path

import click

from workbench.cli.columns import columns
from workbench.cli.common import echo, json_option, print_json, project_option


@click.group()
@project_option
def command(project: Path | None) -> None:
    """Save, list and remove replay targets."""


@command.command()
@click.argument("name")
@click.argument("spec")
@click.option("--helper", default="", metavar="PATH", help="A prebuilt helper on the target.")
@json_option
@project_option
def add(name: str, spec: str, helper: str, as_json: bool, project: Path | None) -> None:
    """Save SPEC, such as ssh://me@m1.local, as NAME."""
    from workbench.notebook.project import Project
    from workbench.notebook.store.local_state import SavedTarget
    from workbench.workflows.targets import check_savable

    check_savable(name, spec, project)
    saved = SavedTarget(name, spec, helper)
    with Project(project) as opened:
        opened.targets.save(saved)
    print_json(asdict(saved)) if as_json else echo(
        f"Saved {name}. `anewb doctor --target NAME` tests a target."
    )


@command.command("list")
@json_option
@project_option
def list_targets(as_json: bool, project: Path | None) -> None:
    """List the built-in targets, plugins' and the saved ones."""
    from workbench.plugin_host import plugin_target_names
    from workbench.workflows.targets import BUILT_IN, saved_targets

    rows = [
        {"name": name, "spec": name, "helper": "", "saved": False}
        for name in (*BUILT_IN, *plugin_target_names())
    ]
    rows += [{**asdict(saved), "saved": True} for saved in saved_targets(project)]
    if as_json:
        print_json({"targets": rows})
        return
    lines = []
    for row in rows:
        about = row["spec"] if row["saved"] else BUILT_IN.get(str(row["name"]), "a plugin's target")
        lines.append(
            (str(row["name"]), f"{about} (helper: {row['helper']})" if row["helper"] else str(about))
        )
    for line in columns(lines):
        echo(line)


@command.command()
@click.argument("name")
@json_option
@project_option
def remove(name: str, as_json: bool, project: Path | None) -> None:
    """Forget a saved target."""
    from workbench.notebook.project import Project

    with Project(project) as opened:
        opened.targets.remove(name)
    print_json({"removed": name}) if as_json else echo(f"Removed {name}.")


@command.command()
@click.option("--clear", is_flag=True, help="Remove them all.")
@json_option
def jobs(clear: bool, as_json: bool) -> None:
    """List the jobs that hung, faulted or never returned, oldest first. Each is a recording."""
    from workbench.replay.guard import job_journal

    if clear:
        count = job_journal.clear_journal()
        print_json({"removed": count}) if as_json else echo(f"Jobs removed: {count}")
        return
    entries = job_journal.journal_entries()
    if as_json:
        rows = [
            {
                "path": str(entry.path),
                "sent": entry.sent.astimezone().isoformat(timespec="seconds"),
                "target": entry.target,
                "label": entry.label,
                "source": entry.source,
                "outcome": entry.outcome,
            }
            for entry in entries
        ]
        print_json({"jobs": rows})
        return
    for entry in entries:
        echo(f"{entry.outcome}: {entry} ({entry.source})\n  {entry.path}")
    if not entries:
        echo("No job has hung, faulted or failed to return.")


@command.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def source(folder: Path) -> None:
    """Write the helper's C source to FOLDER, to build it for a target that has no compiler."""
    from workbench.files import write_file
    from workbench.replay.native import HELPER

    folder.mkdir(parents=True, exist_ok=True)
    for name, text in HELPER.sources.items():
        write_file(folder / name, text.encode())
    echo(f"Build it in {folder} with: aarch64-linux-gnu-gcc -o anewb-helper {' '.join(HELPER.arguments)}")
