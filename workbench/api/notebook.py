"""Sharing the project, and importing register maps. The database library loads at the first call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from decoders.errors import WorkbenchError

if TYPE_CHECKING:
    from decoders.fields.field import Register
    from workbench.notebook.sharing.exchange import CaptureChoice, Exported
    from workbench.workflows.exporting import ExportFormat
    from workbench.workflows.field_import import ImportedNames
    from workbench.workflows.importing import Imported


class Note(NamedTuple):
    id: int
    kind: str
    status: str
    text: str
    place: str  # what it is on, in words
    tags: tuple[str, ...]


def add_note(
    text: str,
    *,
    on: str | Path | None = None,
    task: int | None = None,
    kind: str = "note",
    status: str = "",
    reason: str = "",
    tags: Iterable[str] = (),
    cites: Sequence[int] = (),
    project: str | Path | None = None,
) -> int:
    """Write an entry on a field, a register, a file or a task of that, and return its number."""
    from workbench.notebook.project import Project
    from workbench.workflows import notes, places

    if on is None and task is not None:
        raise WorkbenchError("say which file the task is in, with `on`")
    part: places.Part | None = None if task is None else ("task", range(task, task + 1))
    with Project(project) as opened:
        return notes.add_note(
            opened,
            lambda: None if on is None else places.find_place(opened, str(on), part=part),
            text,
            kind,
            status=status,
            reason=reason,
            tags=[tags] if isinstance(tags, str) else tags,
            cites=cites,
        ).id


def find_notes(query: str = "", *, project: str | Path | None = None) -> list[Note]:
    """The entries that `anewb search` finds, newest first."""
    from workbench.notebook.project import Project
    from workbench.notebook.search.finder import search

    with Project(project) as opened:
        entries = [hit.entry for hit in search(opened, query) if hit.entry]
    return [
        Note(e.id, e.content.kind, e.content.status, e.content.text, e.place, e.content.tags) for e in entries
    ]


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
