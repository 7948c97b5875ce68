"""The newest format's tables as SQL. A new project is made from them, without the slow import of Alembic."""

from functools import cache

from sqlalchemy import Connection
from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateIndex, CreateTable

from workbench.notebook.store.connection import APPLICATION_ID
from workbench.notebook.store.models import Base

_SEARCH_INDEX = (
    "CREATE VIRTUAL TABLE entries_fts USING fts5(search_text, content='entries', content_rowid='id',"
    " tokenize='trigram case_sensitive 1', columnsize=0)"
)
_ALEMBIC_VERSION = "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"
_INDEX = "INSERT INTO entries_fts(rowid, search_text) VALUES (new.id, new.search_text);"
_UNINDEX = (
    "INSERT INTO entries_fts(entries_fts, rowid, search_text) VALUES ('delete', old.id, old.search_text);"
)
_TRIGGERS = {
    "entries_fts_insert": f"AFTER INSERT ON entries BEGIN {_INDEX} END",
    "entries_fts_delete": f"AFTER DELETE ON entries BEGIN {_UNINDEX} END",
    "entries_fts_update": f"AFTER UPDATE OF search_text ON entries BEGIN {_UNINDEX} {_INDEX} END",
}


@cache
def modelled_tables() -> tuple[str, ...]:
    tables, dialect = Base.metadata.sorted_tables, sqlite.dialect()
    indexes = sorted(
        (index for table in tables for index in table.indexes), key=lambda index: str(index.name)
    )
    steps: list[CreateTable | CreateIndex] = [*map(CreateTable, tables), *map(CreateIndex, indexes)]
    return tuple(str(step.compile(dialect=dialect)) for step in steps)


def create_tables(connection: Connection, newest: int) -> None:
    for statement in (*modelled_tables(), _SEARCH_INDEX, _ALEMBIC_VERSION):
        connection.exec_driver_sql(statement)
    connection.exec_driver_sql("INSERT INTO alembic_version VALUES (?)", (str(newest),))


def finish_format(connection: Connection, newest: int) -> None:
    """Rebuilding a table silently drops its triggers, and the index misses what changed meanwhile."""
    for name, body in _TRIGGERS.items():
        connection.exec_driver_sql(f"CREATE TRIGGER IF NOT EXISTS {name} {body}")
    connection.exec_driver_sql("INSERT INTO entries_fts(entries_fts) VALUES ('rebuild')")
    connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.exec_driver_sql(f"PRAGMA user_version = {newest}")
