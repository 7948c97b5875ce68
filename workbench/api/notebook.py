"""Sharing the project, and importing register maps. The database library loads at the first call."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from decoders.errors import WorkbenchError

if TYPE_CHECKING:
    from decoders.fields.field import Register
    from workbench.notebook.sharing.exchange import CaptureChoice, Exported
    from workbench.workflows.exporting import ExportFormat
    from workbench.workflows.field_import import ImportedNames
    from workbench.workflows.importing import Imported


def export_notebook(
    path: str | Path,
    *,
    format: ExportFormat | None = None,
    captures: CaptureChoice = "stored",
    project: str | Path | None = None,
) -> Exported:
    """Write the project as a bundle, or with `format="text"` as a folder of Markdown."""
    from workbench.notebook.project import Project
    from workbench.workflows.exporting import export_project

    with Project(project) as opened:
        return export_project(opened, Path(path), format, captures)


def import_notebook(path: str | Path, *, project: str | Path | None = None) -> Imported:
    """Merge a bundle or a text export into the project, or add captures to it."""
    from workbench.notebook.project import Project
    from workbench.workflows.importing import import_paths

    with Project(project) as opened:
        imported = import_paths(opened, [Path(path)])
    if imported.failed:
        raise WorkbenchError("; ".join(reason for _, reason in imported.failed))
    return imported


def import_fields(
    path: str | Path,
    *,
    device: str | None = None,
    base: int | None = None,
    map_name: str | None = None,
    project: str | Path | None = None,
) -> ImportedNames:
    """Read names from a JSON export of the field table, or from m1n1's register classes."""
    from workbench.notebook.project import Project
    from workbench.workflows import field_import

    with Project(project) as opened:
        return field_import.import_fields(opened, Path(path), device=device, base=base, map_name=map_name)


def name_register(name: str, address: int | str, *, project: str | Path | None = None) -> Register:
    """Name the register at an address, as `field register` does."""
    from workbench.notebook.entries.places import find_register
    from workbench.notebook.project import Project

    with Project(project) as opened:
        place = address if isinstance(address, str) else hex(address)
        return opened.fields.name_register(find_register(opened.fields.names().table, place, "H13"), name)
