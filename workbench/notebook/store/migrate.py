"""Making a project file, and bringing an older one up to date after backing it up."""

import itertools
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, Engine

from workbench.notebook.store.connection import BUSY_SECONDS, connect, driver_of, read_format
from workbench.notebook.store.schema import create_tables, finish_format

MIGRATIONS = Path(__file__).with_name("migrations")
_ALEMBIC = threading.Lock()  # Alembic keeps the running migration in module state


def is_modelled(name: str | None, kind: str, parents: object) -> bool:
    """Keeps Alembic's autogenerate from dropping the search index, which has no model."""
    return not (kind == "table" and (name or "").startswith("entries_fts"))


def upgrade(engine: Engine, path: Path, newest: int) -> None:
    """Migrate in one transaction: a crash or a failure leaves the old format whole."""
    with engine.connect() as connection:
        driver = driver_of(connection)
        _use_write_ahead_log(driver)
        driver.execute("PRAGMA foreign_keys = OFF")  # rebuilding a table drops it first
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            found = read_format(driver, path, newest)
            if found < newest:  # else another process got here first
                if found:
                    _back_up(path, found)
                    run_migrations(connection, newest)
                else:
                    create_tables(connection, newest)
                finish_format(connection, newest)
            connection.commit()
        finally:
            connection.rollback()
            driver.execute("PRAGMA foreign_keys = ON")


def run_migrations(connection: Connection, newest: int) -> None:
    from alembic import command  # it takes half a second to load
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    config.attributes["connection"] = connection
    with _ALEMBIC:
        command.upgrade(config, str(newest))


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
