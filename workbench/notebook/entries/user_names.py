"""The user's names, read without the ORM, because every command that decodes a capture needs them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec

from decoders.errors import WorkbenchError
from decoders.fields.additions import Addition
from decoders.fields.devices import MappedDevice, RegisterName
from workbench.notebook.entries.definitions import Definition
from workbench.notebook.store.connection import connect, damaged, explained, read_format


class _Detail(msgspec.Struct):
    definition: Definition | None = None
    register: RegisterName | None = None
    device: MappedDevice | None = None

    def addition(self) -> Addition:
        if found := (self.definition.field() if self.definition else self.register or self.device):
            return found
        raise msgspec.ValidationError("it defines nothing")


def read_user_names(path: str | Path) -> list[Addition]:
    """The project's fields, register names and devices, for a `FieldTable`. It never changes the project.

    Raises ProjectError if the project is damaged or from a newer version.
    """
    path = Path(path)
    if not path.exists():
        return []
    with explained(path), closing(connect(path)) as connection:
        return select_user_names(connection, path) if read_format(connection, path) else []


def select_user_names(connection: sqlite3.Connection, path: Path) -> list[Addition]:
    rows = connection.execute(
        "SELECT detail FROM entries WHERE kind IN ('field', 'register', 'device') AND NOT deleted ORDER BY id"
    ).fetchall()
    try:
        return [msgspec.json.decode(detail, type=_Detail).addition() for (detail,) in rows]
    except (msgspec.MsgspecError, WorkbenchError) as error:
        raise damaged(path, f"a user field: {error}") from error
