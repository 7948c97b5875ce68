"""What an entry holds. An entry is the sum of its revisions, and no revision is ever removed."""

from __future__ import annotations

import getpass
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from decoders import limits
from decoders.fields.additions import Addition
from decoders.fields.devices import ADDRESS_END, MappedDevice, RegisterName
from decoders.generations import generation_named
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.definitions import Definition
from workbench.notebook.store.cells import Count, Digest, Line, Time, storable, to_json
from workbench.notebook.store.connection import ProjectError
from workbench.replay.job import Source, Status

Kind = Literal[
    "note", "bookmark", "finding", "hypothesis", "benchmark", "experiment", "field", "register", "device"
]
KINDS: tuple[str, ...] = get_args(Kind)
NAMING_KINDS = ("field", "register", "device")
WRITTEN_KINDS = tuple(kind for kind in KINDS if kind not in NAMING_KINDS)
VERDICTS = ("open", "confirmed", "rejected")
TITLE_SCAN = 2000
"""How many characters of a text are looked at for its title."""


Uid = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
Seconds = Annotated[float, Meta(ge=0, le=1e12)]
_MARKS = re.compile(r"^#+ |\*\*(\S.*?)\*\*")


@dataclass(frozen=True)
class Measurement:
    """A benchmark's figure. With no `source`, nobody has said where it was measured."""

    value: Annotated[float, Meta(ge=-1e300, le=1e300)]
    unit: Line = ""
    source: Source | None = None


@dataclass(frozen=True)
class StoredOutput:
    name: Line
    slot: Count
    shape: tuple[Count, ...]
    written: Count


@dataclass(frozen=True)
class SweepCase:
    """`case` is `bit 3` or `OpMode = max`; `outcome` is `same`, `changed`, `hang`, `refused` or `not-run`."""

    case: Line
    outcome: Line
    detail: Line = ""
    patches: tuple[dict[str, Any], ...] = ()
    effects: tuple[Line, ...] = ()


@dataclass(frozen=True)
class Run:
    """A replay or a sweep. `inputs` and `outputs_data` are the hashes of stored `.npz` archives."""

    capture: Digest
    target: Line
    source: Source | None  # None if pre-flight stopped it
    status: Status
    options: dict[str, Any] = field(default_factory=dict)
    patches: tuple[dict[str, Any], ...] = ()
    edits: tuple[Line, ...] = ()  # the patches in words
    effects: tuple[Line, ...] = ()  # what the patches come to, for spotting a repeat
    program_hash: Digest = ""  # of the edited task chain
    weights_from: Digest = ""  # the capture that lent its weights
    input_specs: dict[Line, Line] = field(default_factory=dict)
    inputs: Digest = ""
    outputs: tuple[StoredOutput, ...] = ()
    outputs_data: Digest = ""
    message: str = ""
    seconds: Seconds | None = None
    cases: tuple[SweepCase, ...] = ()
    stamped: tuple[Line, ...] = ()  # what was changed in the tasks before they were sent
    driver: Line = ""
    engine_seconds: Seconds | None = None
    bind: Line = "tasks"
    until: Count | None = None  # the last task that ran, if not all did

    @property
    def source_label(self) -> str:
        return self.source.label if self.source else "pre-flight"

    @property
    def reached_target(self) -> bool:
        """A run that was refused, cancelled or could not connect is evidence of nothing."""
        return self.status in (Status.OK, Status.HANG, Status.FAULT)


@dataclass(frozen=True)
class Content:
    kind: Kind
    text: str = ""
    status: str = ""
    tags: tuple[str, ...] = ()
    anchor: Anchor | None = None
    cites: Annotated[tuple[Uid, ...], Meta(max_length=1000)] = ()
    deleted: bool = False
    definition: Definition | None = None
    run: Run | None = None
    measurement: Measurement | None = None
    register: RegisterName | None = None
    device: MappedDevice | None = None

    @property
    def addition(self) -> Addition | None:
        """What it adds to the field table."""
        return self.definition.field() if self.definition else self.register or self.device

    @property
    def is_whole(self) -> bool:
        """A field has a definition, a register a name and a device a map; and nothing else has."""
        parts = (self.definition, self.register, self.device)
        return all((self.kind == kind) == bool(part) for kind, part in zip(NAMING_KINDS, parts, strict=True))

    def check_naming(self) -> None:
        """Raise WorkbenchError for a name that no table could take."""
        if named := self.definition or self.register or self.device:
            named.check()


@dataclass(frozen=True)
class Revision:
    """One change: the keys of `Content` that it set, as JSON. The first one sets the kind."""

    time: Time
    author: Line
    changes: dict[str, Any]
    reason: str = ""


@dataclass(frozen=True)
class Entry:
    """`id` is the short number that this project shows; `uid` names the entry in every project.

    `origin` differs from `uid` if this is the other side of a conflict, and is then that entry's uid.
    """

    id: int
    uid: str
    origin: str
    author: str
    created: datetime
    modified: datetime
    place: str  # the anchor in words
    generation: str
    content: Content

    @property
    def title(self) -> str:
        return title_of(self.content.text, self.place)


def title_of(text: str, place: str) -> str:
    """The first line of the text, without the marks of headings and bold; else the place."""
    lines = (_MARKS.sub(r"\1", line.strip()) for line in text[:TITLE_SCAN].splitlines())
    return next(filter(None, lines), place)[:200]


def headline_of(entry_id: int, kind: str, *remarks: str | None) -> str:
    """`#3 hypothesis (rejected)`. Empty remarks are left out."""
    inside = ", ".join(filter(None, remarks))
    return f"#{entry_id} {kind}" + (f" ({inside})" if inside else "")


def clean_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """`#DMA, todo` gives `dma` and `todo`."""
    words = (word.lstrip("#") for tag in tags for word in re.split(r"[\s,、]+", storable(tag).casefold()))
    return tuple(dict.fromkeys(filter(None, words)))


def current_author() -> str:
    """`ANEWB_AUTHOR`, else the login name."""
    try:
        return storable(os.environ.get("ANEWB_AUTHOR") or getpass.getuser())[:200]
    except (KeyError, OSError):
        return "unknown"


def changes_between(before: Content | None, after: Content) -> dict[str, Any]:
    old = to_json(before) if before else to_json(Content("note")) | {"kind": None}
    return {key: value for key, value in to_json(after).items() if value != old[key]}


def fold(revisions: Iterable[Revision]) -> Content:
    """The content that the revisions add up to. Raises WorkbenchError unless it is a valid entry."""
    state: dict[str, Any] = {}
    for revision in revisions:
        state.update(revision.changes)
    try:
        content = msgspec.convert(state, Content)
    except msgspec.ValidationError as error:
        raise ProjectError(f"not a valid entry: {error}") from None
    _check(content)
    return content


def _check(content: Content) -> None:
    if len(content.text) > limits.MAX_NOTE_CHARACTERS:
        raise ProjectError(f"an entry's text is limited to {limits.MAX_NOTE_CHARACTERS:,} characters")
    if content.tags != clean_tags(content.tags):
        raise ProjectError("tags are distinct words in lower case")
    if not content.is_whole:
        raise ProjectError("only a field, a register or a device has a definition, and it must have one")
    if content.run and content.kind != "experiment":
        raise ProjectError("a recorded replay stays an experiment: cite it from another entry")
    if content.kind in NAMING_KINDS and content.status:
        raise ProjectError(f"a {content.kind} has no status")
    allowed = (content.run.status,) if content.run else VERDICTS
    if content.status not in allowed and (content.status or content.kind == "hypothesis" or content.run):
        raise ProjectError(f"the status of this {content.kind} must be {' or '.join(allowed)}")
    content.check_naming()
    if anchor := content.anchor:
        if anchor.generation or anchor.in_register:
            generation_named(anchor.generation)
        if not (anchor.in_register or anchor.capture) or anchor.count < 1:
            raise ProjectError(f"an entry on {anchor.kind} needs a capture, and a range that is not empty")
        if anchor.address >= ADDRESS_END:
            raise ProjectError(f"{anchor.address:#x} is no 64-bit address")
        if anchor.kind == "field" and not 0 < anchor.width <= 32 - anchor.lsb:
            raise ProjectError(f"lsb {anchor.lsb} and width {anchor.width} do not fit 32 bits")
