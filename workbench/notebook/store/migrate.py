"""Making a project file, and bringing an older one up to date after backing it up."""

import itertools
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, Engine

from workbench.notebook.store.connection import APPLICATION_ID, BUSY_SECONDS, connect, driver_of, read_format

MIGRATIONS = Path(__file__).with_name("migrations")
_ALEMBIC = threading.Lock()  # Alembic keeps the running migration in module state

_INDEX = "INSERT INTO entries_fts(rowid, search_text) VALUES (new.id, new.search_text);"
_UNINDEX = (
    "INSERT INTO entries_fts(entries_fts, rowid, search_text) VALUES ('delete', old.id, old.search_text);"
)
_TRIGGERS = {
    "entries_fts_insert": f"AFTER INSERT ON entries BEGIN {_INDEX} END",
    "entries_fts_delete": f"AFTER DELETE ON entries BEGIN {_UNINDEX} END",
    "entries_fts_update": f"AFTER UPDATE OF search_text ON entries BEGIN {_UNINDEX} {_INDEX} END",
}


def is_modelled(name: str | None, kind: str, parents: object) -> bool:
    """Keeps Alembic's autogenerate from dropping the search index, which has no model."""
    return not (kind == "table" and (name or "").startswith("entries_fts"))


def upgrade(engine: Engine, path: Path, newest: int) -> None:
    """Migrate in one transaction: a crash or a failure leaves the old format whole."""
    with _ALEMBIC, engine.connect() as connection:
        driver = driver_of(connection)
        _use_write_ahead_log(driver)
        driver.execute("PRAGMA foreign_keys = OFF")  # rebuilding a table drops it first
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            found = read_format(driver, path, newest)
            if found < newest:  # else another process got here first
                if found:
                    _back_up(path, found)
                _run_migrations(connection, newest)
            connection.commit()
        finally:
            connection.rollback()
            driver.execute("PRAGMA foreign_keys = ON")


def _run_migrations(connection: Connection, newest: int) -> None:
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    config.attributes["connection"] = connection
    command.upgrade(config, str(newest))
    # Rebuilding a table silently drops its triggers, and the index misses what changed meanwhile.
    for name, body in _TRIGGERS.items():
        connection.exec_driver_sql(f"CREATE TRIGGER IF NOT EXISTS {name} {body}")
    connection.exec_driver_sql("INSERT INTO entries_fts(entries_fts) VALUES ('rebuild')")
    connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.exec_driver_sql(f"PRAGMA user_version = {newest}")


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """This pragma does not wait for a lock as other statements do."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _back_up(path: Path, version: int) -> None:
    """Copy the project to `NAME.format-1.backup`, never over an earlier backup."""
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (path.with_name(f"{path.name}.format-{version}.backup{suffix}") for suffix in suffixes)
    backup = next(name for name in names if not name.exists())
    partial = backup.with_name(f".{backup.name}.part")
    try:
        with closing(connect(path)) as source, closing(sqlite3.connect(partial)) as copy:
            source.backup(copy)
        partial.replace(backup)
    finally:
        partial.unlink(missing_ok=True)
