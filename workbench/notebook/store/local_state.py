"""What belongs to this machine and never enters a bundle: saved targets, and the window's open captures."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

import msgspec
from sqlalchemy import delete, select
from sqlalchemy.dialects.sqlite import insert

from workbench.notebook.store.cells import storable
from workbench.notebook.store.connection import ProjectError
from workbench.notebook.store.database import Database
from workbench.notebook.store.models import CaptureRow, OpenCaptureRow, TargetRow


@dataclass(frozen=True)
class SavedTarget:
    """`spec` is what `--target` takes. `helper` is the path, on the target, of a prebuilt helper."""

    name: str
    spec: str
    helper: str = ""


@dataclass(frozen=True)
class OpenCapture:
    """One document of the window. `key` is the window's own unique name for it, such as a UUID."""

    key: str
    sha256: str
    name: str
    options: dict[str, Any] = field(default_factory=dict)  # generation, submit, base: any JSON
    patches: list[dict[str, Any]] = field(default_factory=list)  # from decoders.patches.to_json


class Targets:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[SavedTarget]:
        with self._database.read() as connection:
            rows = connection.execute(select(TargetRow).order_by(TargetRow.name))
            return [SavedTarget(row.name, row.spec, row.helper) for row in rows]

    def get(self, name: str) -> SavedTarget | None:
        return next((target for target in self.all() if target.name == name), None)

    def save(self, target: SavedTarget) -> None:
        """Add a target, or replace the one with its name."""
        row = vars(target)
        if not target.name.strip() or any(text != storable(text) for text in row.values()):
            raise ProjectError("a target needs a name, and its settings must be plain text")
        with self._database.write() as connection:
            connection.execute(insert(TargetRow).prefix_with("OR REPLACE"), row)

    def remove(self, name: str) -> None:
        if self.get(name) is None:
            raise ProjectError(f"there is no saved target called {name!r}")
        with self._database.write() as connection:
            connection.execute(delete(TargetRow).where(TargetRow.name == name))


class OpenCaptures:
    """Each document is saved alone, so two windows on one project do not undo each other's edits."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[OpenCapture]:
        """In the order in which they were first saved."""
        with self._database.read() as connection:
            return [
                OpenCapture(
                    row.key, row.sha256, row.name, *map(msgspec.json.decode, (row.options, row.patches))
                )
                for row in connection.execute(select(OpenCaptureRow).order_by(OpenCaptureRow.id))
            ]

    def hashes(self) -> set[str]:
        with self._database.read() as connection:
            return set(connection.scalars(select(OpenCaptureRow.sha256)))

    def save(self, document: OpenCapture) -> None:
        """Add or update a document, whose capture must have been added to the project."""
        row = {
            "sha256": document.sha256,
            "name": storable(document.name),
            "options": json.dumps(document.options, allow_nan=False),
            "patches": msgspec.json.encode(document.patches).decode(),
        }
        with self._database.write() as connection:
            if not connection.scalar(select(CaptureRow.sha256).where(CaptureRow.sha256 == document.sha256)):
                raise ProjectError(f"{document.name} is not in the project, so its edits cannot be kept")
            upsert = insert(OpenCaptureRow).values(key=document.key, **row)
            connection.execute(upsert.on_conflict_do_update(index_elements=["key"], set_=row))

    def remove(self, key: str) -> None:
        if self._database.exists:
            with self._database.write() as connection:
                connection.execute(delete(OpenCaptureRow).where(OpenCaptureRow.key == key))
