"""What a plugin's `register(api)` function is handed. Importing this module must stay nearly free."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import click

    from decoders.fields.field import Field
    from workbench.plugin_host.access import ReadFunction
    from workbench.replay.job import Target

API_VERSION = 2
"""Goes up when something is added. Nothing is ever taken away, so a plugin for version 1 always loads."""

PaneArea = Literal["left", "right", "bottom"]


@dataclass(frozen=True)
class CommandEntry:
    summary: str
    command: click.Command | str


@dataclass(frozen=True)
class PaneEntry:
    title: str
    summary: str
    create: Callable[[Any], Any] | str
    area: PaneArea


@dataclass(frozen=True)
class ReaderEntry:
    sniff: Callable[[bytes], bool] | str
    read: ReadFunction | str


@dataclass
class Additions:
    """Everything that one plugin registered, by name."""

    commands: dict[str, CommandEntry] = field(default_factory=dict)
    panes: dict[str, PaneEntry] = field(default_factory=dict)
    readers: dict[str, ReaderEntry] = field(default_factory=dict)
    targets: dict[str, Callable[[str], Target] | str] = field(default_factory=dict)
    field_tables: list[tuple[Field, ...] | str] = field(default_factory=list)

    @property
    def by_kind(self) -> dict[str, list[str]]:
        kinds: dict[str, Iterable[str]] = {
            "command": self.commands,
            "pane": self.panes,
            "reader": self.readers,
            "target": self.targets,
        }
        return {kind: list(entries) for kind, entries in kinds.items()}

    @property
    def names(self) -> list[tuple[str, str]]:
        return [(kind, name) for kind, names in self.by_kind.items() for name in names]


class Registry:
    """Collects what a plugin adds.

    Wherever a method takes a function or an object, it also takes its name as `"module:attribute"`, and
    imports it on first use. A module name that starts with a dot is relative to the plugin's package.
    """

    def __init__(self, additions: Additions) -> None:
        self._additions = additions

    def require(self, version: int) -> None:
        """Switch the plugin off, saying why, in a workbench whose API is older than `version`."""
        if version > API_VERSION:
            raise RuntimeError(f"it needs plugin API {version}, and this workbench has {API_VERSION}")

    def add_command(self, name: str, summary: str, command: click.Command | str) -> None:
        """Add `anewb NAME`. `summary` is its line in `anewb --help`."""
        _add(self._additions.commands, name, CommandEntry(str(summary), command))

    def add_pane(
        self,
        name: str,
        title: str,
        summary: str,
        create: Callable[[Any], Any] | str,
        *,
        area: PaneArea = "bottom",
    ) -> None:
        """Add a pane to the window. `create`, given a PaneContext, returns its QWidget when first shown."""
        if area not in ("left", "right", "bottom"):
            raise ValueError(f"a pane's area is left, right or bottom, not {area!r}")
        _add(self._additions.panes, name, PaneEntry(str(title), str(summary), create, area))

    def add_reader(self, name: str, sniff: Callable[[bytes], bool] | str, read: ReadFunction | str) -> None:
        """Add a file format. `sniff(head)` sees a file's first bytes; `read(stream)` reads one it claims."""
        _add(self._additions.readers, name, ReaderEntry(sniff, read))

    def add_fields(self, fields: Iterable[Field] | str) -> None:
        """Add register fields to the field table. They may not overlap fields that are there."""
        self._additions.field_tables.append(fields if isinstance(fields, str) else tuple(fields))

    def add_target(self, name: str, open_target: Callable[[str], Target] | str) -> None:
        """Add `--target NAME` and `--target NAME:…`. `open_target` is given that whole text."""
        _add(self._additions.targets, name, open_target)


def _add(entries: dict[str, Any], name: str, entry: object) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", name, re.ASCII):
        raise ValueError(f"{name!r} cannot be a name: use letters, digits, - and _")
    if name in entries:
        raise ValueError(f"{name!r} is added twice")
    entries[name] = entry
