"""Opening the project file with sqlite3 alone, and saying in words why that failed."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, cast

from decoders.errors import WorkbenchError

if TYPE_CHECKING:
    from sqlalchemy import Connection

FORMAT = 2
"""The newest format that this version knows. It is the file's `user_version` and its Alembic revision."""

SAME_TABLES = {1, 2}
"""Formats that read alike. From one to another, a project is migrated only when it is first written to."""

APPLICATION_ID = int.from_bytes(b"ANEW")
BUSY_SECONDS = 60.0
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


class ProjectError(WorkbenchError):
    """A project that cannot be read or written, or a change to it that is refused."""


def driver_of(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def is_read_only(path: Path) -> bool:
    """SQLite keeps its log beside the file, so the folder must be writable too."""
    return not (os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK))


def is_database(path: Path) -> bool:
    """Do not ask this of an open project: closing a file drops the process's locks on it."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(16) == b"SQLite format 3\0"


class RescueConnection(sqlite3.Connection):
    """It reads a project whose disk is full. It takes no locks, so it must not be kept."""


def connect(path: Path, *, create: bool = False) -> sqlite3.Connection:
    """A connection in autocommit mode, which one thread at a time may use."""
    if path.is_dir():
        raise ProjectError(f"{path} is a folder, not a project file: name a file, such as notes.anewb")
    mode = "rwc" if create else "rw"
    if path.exists() and is_read_only(path):
        # A reader needs the log's index, and cannot make one here. With no log, the file is complete.
        mode = "ro" if os.path.exists(f"{path.resolve()}-wal") else "ro&immutable=1"
    try:
        return _connect(path, mode)
    except sqlite3.OperationalError as error:
        if create or error.sqlite_errorcode & 0xFF not in _NO_ROOM or not path.exists():
            raise
    # There is no room for the log's index, so no other program has the project open.
    log = Path(f"{path.resolve()}-wal")
    mode = "ro&vfs=unix-none" if log.exists() and log.stat().st_size else "ro&immutable=1"
    return _connect(path, mode, RescueConnection)


def _connect(
    path: Path, mode: str, kind: type[sqlite3.Connection] = sqlite3.Connection
) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode={mode}",
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=kind,
    )
    try:
        if kind is RescueConnection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # the log's index is then kept in memory
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        # Checkpoint at every commit, so that a copy of the one file holds everything.
        connection.execute("PRAGMA wal_autocheckpoint = 1")
        connection.execute(f"PRAGMA journal_size_limit = {1 << 22}")
        connection.execute("PRAGMA user_version")  # the first read makes the log and its index
    except Exception:
        connection.close()
        raise
    return connection


def read_format(connection: sqlite3.Connection, path: Path, newest: int = FORMAT) -> int:
    """The file's format, or 0 if it is still empty. It refuses other databases and newer formats."""
    application, version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables and not version:
        return 0
    if application != APPLICATION_ID or version < 1:
        raise ProjectError(f"{path} is another program's database, not an ANE Workbench project")
    if version > newest:
        raise _newer(path, version, newest)
    (revision,) = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()
    if revision not in map(str, range(1, newest + 1)):
        raise _newer(path, revision, newest)
    return int(version)


def _newer(path: Path, version: object, newest: int) -> ProjectError:
    return ProjectError(
        f"{path} was written by a newer ANE Workbench (format {version}; this version reads up to "
        f"{newest}). It was left untouched: upgrade to open it"
    )


def disk_full(path: Path) -> ProjectError:
    return ProjectError(f"cannot write to {path}: the disk is full. Free some space and try again")


def damaged(path: Path, detail: object) -> ProjectError:
    return ProjectError(
        f"the project {path} is damaged ({detail}). Nothing was changed: restore a backup or an exported "
        "bundle, or salvage a copy with the sqlite3 shell's .recover"
    )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's errors, bare or wrapped by SQLAlchemy, into a ProjectError."""
    try:
        yield
    except Exception as error:
        cause = getattr(error, "orig", error)
        if isinstance(cause, sqlite3.Error):
            raise _explain(path, cause) from error
        if isinstance(cause, UnicodeDecodeError):  # even SQLite's own message may quote damaged bytes
            raise damaged(path, "it holds text that is not UTF-8") from error
        raise


def _explain(path: Path, error: sqlite3.Error) -> ProjectError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_FULL:
        return disk_full(path)
    if code == sqlite3.SQLITE_IOERR:
        return ProjectError(f"cannot read or write {path}: the disk is full, over its quota or failing")
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        if path.exists() and not os.access(path, os.R_OK):
            return ProjectError(f"cannot read {path}: permission denied")
        return ProjectError(
            f"cannot write to {path}: the file or its folder is read-only. "
            "Copy the project to a folder that you can write to, or name another with --project"
        )
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return ProjectError(f"{path} is busy: another program has held it for too long. Try again")
    if code == sqlite3.SQLITE_NOTADB:
        return ProjectError(f"{path} is not a project file, or its start is damaged. It was left untouched")
    if "no such module" in str(error) or "no such tokenizer" in str(error):
        return ProjectError(
            f"the notebook needs SQLite 3.34 or later with FTS5, and this Python has {sqlite3.sqlite_version}"
            f" ({error}). Install the workbench with another Python, such as uv's"
        )
    return damaged(path, error)
