"""What a format's reader is, and what it is told."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from captures.source import CaptureBytes
from decoders.fields.table import FieldTable, builtin_table
from decoders.progress import Progress

Capture = Any
"""What a reader returns: a Program, a Trace, or a kind of the reader's own, such as a recording."""


@dataclass(frozen=True)
class LoadOptions:
    table: FieldTable = field(default_factory=builtin_table)
    generation: str | None = None  # of a bare task chain
    submit: int = 0  # of a recording
    base: int | None = None  # the ANE's base address in a log; None finds it
    byte_order: str | None = (
        None  # of a hex dump's words: "little" or "big"; None settles it from the content
    )
    cache_folder: Path | None = None  # None keeps nothing
    on_partial: Callable[[Capture], None] | None = None  # given the start of a long log while the rest loads


@dataclass(frozen=True)
class Reader:
    """One format. `sniff` says whether a source is in it, as a rule from `source.head` or `text_head`."""

    name: str
    sniff: Callable[[CaptureBytes], bool]
    read: Callable[[CaptureBytes, LoadOptions, Progress], Capture]
