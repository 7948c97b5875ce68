"""The user's fields, read without the ORM, because every command that decodes a capture needs them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec

from decoders.errors import WorkbenchError
from decoders.fields.field import Field
from decoders.fields.table import builtin_table
from workbench.notebook.fields.definitions import Definition, fit
from workbench.notebook.store.connection import connect, damaged, explained, read_format


class _Detail(msgspec.Struct):
    definition: Definition


def read_user_fields(path: str | Path) -> list[Field]:
    """The project's fields, ready for `FieldTable.with_fields`. It never creates or changes the project.

    One that no longer fits the built-in table is left out; `anewb field list --user` says why.
    Raises ProjectError if the project is damaged or from a newer version.
    """
    path = Path(path)
    if not path.exists():
        return []
    with explained(path), closing(connect(path)) as connection:
        return select_user_fields(connection, path) if read_format(connection, path) else []


def select_user_fields(connection: sqlite3.Connection, path: Path) -> list[Field]:
    rows = connection.execute(
        "SELECT detail FROM entries WHERE kind = 'field' AND NOT deleted ORDER BY id"
    ).fetchall()
    try:
        fields = [msgspec.json.decode(detail, type=_Detail).definition.field() for (detail,) in rows]
    except (msgspec.MsgspecError, WorkbenchError) as error:
        raise damaged(path, f"a user field: {error}") from error
    return fit(fields, builtin_table())[0]
