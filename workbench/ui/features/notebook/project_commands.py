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
    from workbench.notebook.sharing.exchange import CaptureChoice, Exported
    from workbench.workflows.exporting import ExportFormat
    from workbench.workflows.importing import Imported

_CAPTURE_CHOICES: dict[str, CaptureChoice] = {
    "Only their names and hashes": "none",
    "The captures too": "stored",
}
_TABLE_FORMATS = {"JSON": "json", "Markdown": "markdown", "C header": "c", "m1n1 register classes": "m1n1"}


def import_files(context: Context) -> None:
    _import(context, context.dialogs.ask_open_paths("Import Bundles or Captures"))


def import_folder(context: Context) -> None:
    folder = context.dialogs.ask_folder("Import a Text Export or a Folder of Captures")
    _import(context, [folder] if folder else [])


def import_map(context: Context) -> None:
    from workbench.notebook.fields.json_maps import JsonExport
    from workbench.ui.features.notebook.register_dialogs import MapDialog
    from workbench.workflows.field_import import read_map_file

    near = context.selection.current.register
    if path := context.dialogs.ask_open_path(
        "Import Register Map", "Register maps (*.py *.json);;All files (*)"
    ):
        context.jobs.submit(
            lambda progress: read_map_file(path),
            label=f"Reading {path.name}",
            on_done=lambda found: MapDialog(
                context, path, found.map_names, near, has_addresses=isinstance(found, JsonExport)
            ).open(),
        )


def export_bundle(context: Context) -> None:
    name = f"{context.shared(NotebookState).project.path.stem}.zip"
    if path := context.dialogs.ask_save_path("Export Bundle", name, "Bundles (*.zip)"):
        _export(context, path, None, "stored")


def export_text(context: Context) -> None:
    if path := context.dialogs.ask_folder("Export as Text Into"):
        question = "Captures make a repository large, and may hold a model's weights. Write:"
        if chosen := context.dialogs.ask_choice("Export as Text", question, [*_CAPTURE_CHOICES]):
            _export(context, path, "text", _CAPTURE_CHOICES[chosen])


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


def _export(context: Context, path: Path, format_name: ExportFormat | None, captures: CaptureChoice) -> None:
    from workbench.workflows.exporting import export_project

    project = context.shared(NotebookState).project

    def report(exported: Exported) -> None:
        context.show_status(f"Wrote {path}. {exported}")
        if exported.not_written:
            context.notify(
                "Some files were left as they are.\n" + "\n".join(exported.not_written[:5]), "warning"
            )

    context.jobs.submit(
        lambda progress: export_project(project, path, format_name, captures, progress),
        label="Exporting the project",
        on_done=report,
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
