"""The project: one SQLite file that the window and any number of commands can use at once."""

from __future__ import annotations

from pathlib import Path
from types import TracebackType

from sqlalchemy import func, select

from workbench.folders import project_path
from workbench.notebook.entries.content import NAMING_KINDS, Entry
from workbench.notebook.entries.entry_store import EntryStore, select_entries
from workbench.notebook.entries.rows import revision_of
from workbench.notebook.fields.field_store import FieldStore
from workbench.notebook.store.blobs import Blobs
from workbench.notebook.store.capture_store import CaptureStore
from workbench.notebook.store.connection import ProjectError, is_read_only
from workbench.notebook.store.database import Database
from workbench.notebook.store.local_state import OpenCaptures, Targets
from workbench.notebook.store.models import BlobRow, CaptureRow, LocationRow, RevisionRow


class Project:
    """Every call is its own transaction, on the disk when it returns, and any thread may make it.

    The file is made by the first write; before that the project reads as empty. Reads never wait.
    Calls that take a `progress` read whole files and belong on a worker. Failures are ProjectError.

        with Project(path) as project:  # no path: ANEWB_PROJECT, else the user's default
            sha256 = project.captures.add(Path("add.hwx"), program).sha256
            path = project.captures.file(sha256)  # even if add.hwx has gone
            project.open_captures.save(OpenCapture(key, sha256, "add.hwx", options, patches))
            project.targets.save(SavedTarget("m1", "ssh://m1.local"))
            project.entries.add("Bit 2 selects multiply", "finding", anchor=Anchor.on_field(field))
            project.fields.define(Field("H13", Space.TASK, 0x8800, "", "", "Mystery", 28, 2))
    """

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = project_path(path).absolute()
        self.database = Database(self.path)
        self.blobs = Blobs(self.database)
        self.captures = CaptureStore(self.database, self.blobs)
        self.open_captures = OpenCaptures(self.database)
        self.targets = Targets(self.database)
        self.entries = EntryStore(self.database)
        self.fields = FieldStore(self.database, self.entries)

    def protected_files(self, output: Path) -> list[Path]:
        """The captures that an export must not replace. Raises ProjectError if `output` is the project."""
        if self.database.owns(output):
            raise ProjectError(f"{output} is the project itself: choose another name")
        return self.captures.locations()

    def create(self) -> None:
        """Make the file now, if it is not there."""
        with self.database.write():
            pass

    def set_deleted(self, entry_id: int, deleted: bool = True) -> Entry:
        """Delete an entry of any kind, or bring it back. Nothing is ever erased."""
        entry = self.entries.get(entry_id)
        if entry.content.kind in NAMING_KINDS:
            return self.fields.set_deleted(entry, deleted)
        return self.entries.edit(entry_id, deleted=deleted)

    def stamp(self) -> tuple[int, ...]:
        """Changes whenever anyone changes an entry, a field or the list of captures. Cheap enough to poll."""
        if not self.database.exists:
            return ()
        counts = (select(func.count()).select_from(table) for table in (CaptureRow, BlobRow, LocationRow))
        parts = [query.scalar_subquery() for query in (select(func.max(RevisionRow.id)), *counts)]
        with self.database.read() as connection:
            return tuple(number or 0 for number in connection.execute(select(*parts)).one())

    def check(self) -> list[str]:
        """What is wrong with the file, its search index or its stored data. Empty if all is well."""
        if not self.database.exists:
            return []
        with self.database.read() as connection:
            faults = [
                row[0] for row in connection.exec_driver_sql("PRAGMA integrity_check") if row[0] != "ok"
            ]
            orphans = connection.exec_driver_sql("PRAGMA foreign_key_check")
            faults += [f"a row of {row[0]} refers to a missing row of {row[2]}" for row in orphans]
            blobs = connection.scalars(select(BlobRow.sha256)).all()
        try:
            with self.database.read() as connection:
                select_entries(connection)
                for revision in connection.execute(select(RevisionRow)):
                    revision_of(revision)
            for sha256 in blobs:
                for _ in self.blobs.chunks(sha256):
                    pass
            if not is_read_only(self.path):  # FTS5 checks itself through an INSERT
                with self.database.write() as connection:
                    connection.exec_driver_sql(
                        "INSERT INTO entries_fts(entries_fts, rank) VALUES ('integrity-check', 1)"
                    )
        except ProjectError as error:
            faults.append(str(error))
        return faults

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Project:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()
