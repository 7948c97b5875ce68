"""Transactions on the project file, for any thread and alongside other processes."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from sqlalchemy import Connection, Engine, QueuePool, create_engine

from workbench.notebook.store import connection as project_file
from workbench.notebook.store.connection import (
    SAME_TABLES,
    ProjectError,
    RescueConnection,
    connect,
    damaged,
    disk_full,
    driver_of,
    explained,
    read_format,
)
from workbench.notebook.store.migrate import upgrade
from workbench.notebook.store.schema import modelled_tables


class Database:
    """The file appears with the first write. Until then, reads see an empty project."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine: Engine | None = None
        self._outdated = False  # it can be read as it is, but not written to
        self._opening = threading.Lock()
        self._making = False  # while the first write makes the file, readers see an empty project
        self._file_engine = create_engine(
            "sqlite://", creator=lambda: connect(path), poolclass=QueuePool, max_overflow=-1
        )
        self._empty_engine = create_engine(
            "sqlite://", creator=_connect_to_empty, poolclass=QueuePool, max_overflow=-1
        )
        self._open(create=False)

    @property
    def exists(self) -> bool:
        return self._open(create=False) is not None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view. It never waits for a writer."""
        engine = self._open(create=False)
        with self._transaction(engine or self._empty_engine) as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is on the disk when the block ends. Writers take turns."""
        self._open(create=True)
        if not self.path.exists():  # SQLite would go on writing to the unlinked file
            raise ProjectError(f"the project {self.path} was moved or deleted while open: open it again")
        with self._transaction(self._file_engine) as connection:
            if isinstance(driver_of(connection), RescueConnection):
                raise disk_full(self.path)
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            read_format(driver_of(connection), self.path, project_file.FORMAT)  # a newer one may have run
            yield connection

    def owns(self, path: Path) -> bool:
        """Whether this is the project file or its log. Opening one as a plain file drops SQLite's locks."""
        return str(path.resolve()) in (f"{self.path.resolve()}{suffix}" for suffix in ("", "-wal", "-shm"))

    def close(self) -> None:
        self._file_engine.dispose()
        self._empty_engine.dispose()

    @contextmanager
    def _transaction(self, engine: Engine) -> Iterator[Connection]:
        try:
            with explained(self.path), engine.connect() as connection:
                try:
                    yield connection
                    connection.commit()
                finally:
                    if not connection.invalidated and isinstance(driver_of(connection), RescueConnection):
                        connection.invalidate()  # so that the next one finds any room that has been made
        except msgspec.MsgspecError as error:
            raise damaged(self.path, error) from error

    def _open(self, *, create: bool) -> Engine | None:
        unopened = self._engine is None and (create or (not self._making and self.path.exists()))
        if unopened or (create and self._outdated):
            with self._opening, explained(self.path):
                self._making = create and not self.path.exists()
                try:
                    self._bring_up_to_date(create)
                finally:
                    self._making = False
        return self._engine

    def _bring_up_to_date(self, create: bool) -> None:
        if create:
            self._make_folder()
        with closing(connect(self.path, create=create)) as connection:
            found = read_format(connection, self.path, project_file.FORMAT)
        if found or create:
            if found < project_file.FORMAT and (create or {found, project_file.FORMAT} - SAME_TABLES):
                upgrade(self._file_engine, self.path, project_file.FORMAT)
                found = project_file.FORMAT
            self._outdated = found < project_file.FORMAT
            self._engine = self._file_engine

    def _make_folder(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ProjectError(f"cannot make the folder of {self.path}: {error.strerror}") from error


def _connect_to_empty() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    connection.executescript(";".join(modelled_tables()))
    return connection
