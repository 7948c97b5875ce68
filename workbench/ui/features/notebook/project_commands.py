"""Importing into the project and exporting from it, from the window."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from decoders.errors import WorkbenchError
from decoders.wording import counted
from workbench.files import write_file
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.shell.context import Context

if TYPE_CHECKING:
    from workbench.workflows.importing import Imported

_TABLE_FORMATS = {"JSON": "json", "Markdown": "markdown", "C header": "c", "m1n1 register classes": "m1n1"}


def import_files(context: Context) -> None:
    _import(context, context.dialogs.ask_open_paths("Import Bundles or Captures"))


def import_folder(context: Context) -> None:
    folder = context.dialogs.ask_folder("Import a Folder of Captures")
    _import(context, [folder] if folder else [])


def export_bundle(context: Context) -> None:
    from workbench.notebook.sharing import exchange as sharing

    project = context.shared(NotebookState).project
    if path := context.dialogs.ask_save_path("Export Bundle", f"{project.path.stem}.zip", "Bundles (*.zip)"):
        context.jobs.submit(
            lambda progress: sharing.export_bundle(project, path, progress=progress),
            label="Exporting the project",
            on_done=lambda exported: context.show_status(f"Wrote {path}. {exported}"),
        )


def export_fields(context: Context) -> None:
    from workbench.notebook.entries.note_index import read_notes
    from workbench.notebook.fields.table_export import SUFFIXES, export_table
    from workbench.ui.features.notebook.reference import find_reference

    project, reference = context.shared(NotebookState).project, find_reference(context)
    in_front = reference is not None and context.tabs.currentWidget() is reference
    generation = (
        reference.generation.currentData() if reference and in_front else context.selection.current.generation
    )
    choice = context.dialogs.ask_choice(
        "Export Field Table", f"Write the {generation} fields as:", [*_TABLE_FORMATS]
    )
    if choice is None:
        return
    format_name = _TABLE_FORMATS[choice]
    if path := context.dialogs.ask_save_path(
        "Export Field Table", f"ane_{generation.lower()}{SUFFIXES[format_name]}"
    ):

        def write(progress: object) -> None:
            text = export_table(context.table, generation, format_name, read_notes(project.path))
            write_file(path, text.encode(), inputs=project.protected_files(path))

        context.jobs.submit(
            write, label="Exporting the fields", on_done=lambda _: context.show_status(f"Wrote {path}")
        )


def locate(context: Context) -> None:
    project = context.shared(NotebookState).project
    if folder := context.dialogs.ask_folder("Look for Moved Captures Under"):
        context.jobs.submit(
            lambda progress: project.captures.locate(folder, progress),
            label="Looking for captures",
            on_done=lambda found: context.show_status(
                f"Found {counted(len(found), 'referenced capture')} there"
            ),
        )


def _import(context: Context, paths: Sequence[Path]) -> None:
    from workbench.workflows.importing import import_paths

    state = context.shared(NotebookState)

    def report(imported: Imported) -> None:
        state.refresh()
        if lines := [*imported.lines(), *(message for _, message in imported.damaged[:3])]:
            clashed = any(merged.conflicts or merged.unused_fields for _, merged in imported.bundles)
            context.notify(
                "Imported. " + "\n".join(lines[:8]), "warning" if clashed or imported.damaged else "info"
            )
        if imported.failed:
            context.show_error(
                "Cannot import", WorkbenchError("\n".join(text for _, text in imported.failed))
            )

    if paths:
        project = state.project
        context.jobs.submit(
            lambda progress: import_paths(project, paths, progress=progress),
            label="Importing",
            on_done=report,
        )
