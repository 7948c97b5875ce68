"""Bringing files into the project: captures, folders of them, bundles and text exports."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

from captures.coreml import NotCompiled, model_kind
from captures.source import CaptureBytes
from decoders.errors import Cancelled, Problem, WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.notebook.project import Project
from workbench.notebook.sharing.bundle import is_archive, is_unpacked_bundle
from workbench.notebook.sharing.exchange import Merged, import_bundle, merge
from workbench.notebook.sharing.folder import folder_members, is_text_export, read_folder
from workbench.notebook.store.capture_store import StoredCapture
from workbench.notebook.store.connection import ProjectError, is_database
from workbench.workflows import opening as workspace

_EXPORT_SUFFIXES = (".md", ".json", ".jsonl")


@runtime_checkable
class _MayBeDamaged(Protocol):
    """Any capture but a log, which has warnings instead. A plugin's need not be one."""

    @property
    def problems(self) -> Sequence[Problem]: ...


@dataclass
class Imported:
    """`skipped` are files of a folder that are no capture; `failed` were named, and are none or damaged."""

    captures: list[tuple[Path, StoredCapture, bool]] = field(default_factory=list)  # and whether it is new
    bundles: list[tuple[Path, Merged]] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)
    failed: list[tuple[Path, str]] = field(default_factory=list)
    damaged: list[tuple[Path, str]] = field(default_factory=list)  # of a folder

    def lines(self) -> Iterator[str]:
        for path, merged in self.bundles:
            yield f"{path.name or path}: {merged}"
            yield from merged.unused_fields
            yield from (f"skipped: {reason}" for reason in merged.skipped)
        if self.captures:
            new = sum(is_new for *_, is_new in self.captures)
            yield f"captures: {new} new, {len(self.captures) - new} already in the project"
        if self.skipped:
            yield f"skipped, because they are not captures: {len(self.skipped)}"


def import_paths(
    project: Project,
    paths: Sequence[Path],
    *,
    store: bool | None = None,
    generation: str | None = None,
    progress: Progress = no_progress,
) -> Imported:
    """One bad file does not stop the others. An export is merged only if it is named itself."""
    imported, table = Imported(), workspace.field_table(project.path)
    known = {capture.sha256 for capture in project.captures.all()}
    folders = [path for path in paths if path.is_dir() and not _is_export(path)]
    files = [
        (file, file is path) for path in paths for file in (_files_under(path) if path in folders else [path])
    ]
    for done, (path, named) in enumerate(files):

        def tick(*_: int, done: int = done) -> None:
            progress(done, len(files))

        tick()
        try:
            if project.database.owns(path) or is_database(path):
                raise WorkbenchError(
                    f"{path} is a project or another database: `anewb export` makes a bundle"
                )
            if _is_export(path) and not named:
                raise WorkbenchError(
                    f"{path} holds someone's notebook: to merge it, import that folder itself"
                )
            if (
                named
                and (around := next(filter(_is_export, path.absolute().parents[:2]), None))
                and path.suffix in _EXPORT_SUFFIXES
            ):
                raise WorkbenchError(f"{path} is a part of an export: import all of {around}")
            if is_text_export(path):
                imported.bundles.append((path, merge(project, read_folder(folder_members(path), tick), tick)))
                continue
            if named and (is_archive(path) or is_unpacked_bundle(path)):
                imported.bundles.append((path, import_bundle(project, path, tick)))
                continue
            if not path.is_file() and path.exists():
                raise WorkbenchError(f"{path} is not a regular file")
            source = CaptureBytes.from_path(path)
            capture = workspace.open_source(source, table=table, generation=generation, progress=tick)
        except (Cancelled, ProjectError):
            raise
        except (WorkbenchError, OSError) as error:
            (imported.failed if named else imported.skipped).append((path, str(error)))
            continue
        stored = project.captures.add(source, capture, store=store, progress=tick)
        imported.captures.append((path, stored, stored.sha256 not in known))
        known.add(stored.sha256)
        problems = capture.problems if isinstance(capture, _MayBeDamaged) else ()
        if fault := next((p for p in problems if p.severity == "error"), None):
            message = f"{path} was imported, but it is damaged {fault}"
            (imported.failed if named else imported.damaged).append((path, message))
    found = [path for path, *_ in imported.captures]
    for folder in folders:
        if not any(path.is_relative_to(folder) for path in found):
            why = NotCompiled(folder, kind) if (kind := model_kind(folder)) else f"{folder} holds no capture"
            imported.failed.append((folder, str(why)))
    return imported


def _is_export(path: Path) -> bool:
    return is_text_export(path) or is_unpacked_bundle(path)


def _files_under(folder: Path) -> Iterator[Path]:
    """Hidden files and folders are left out, links to folders are not followed, and an export is one item."""
    for parent, folders, names in os.walk(folder):
        if _is_export(Path(parent)):
            folders.clear()
            yield Path(parent)
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))
