"""The bytes of a text's hex dumps, with what is known of how they were printed."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from captures.dumps.blocks import Block, Expanded
from captures.dumps.libane import LibaneHeading
from captures.dumps.order import ORDER_NAMES, Settled, shown_by_text
from captures.dumps.rows import letters
from decoders.errors import Problem
from decoders.tasks.framing import SIZED_PREFIX
from decoders.wording import counted

MOST_BYTES_IN_JSON = 16 << 20
_ROW_BYTES = 16
_OD_HEX_OFFSET_DIGITS = 6
_HEXDUMP_OFFSET_DIGITS = 7


@dataclass(frozen=True, eq=False)
class DumpedRegion:
    """One dump of a text."""

    block: Block = field(repr=False)
    expanded: Expanded = field(repr=False)
    settled: Settled

    @property
    def start(self) -> int:
        """The offset or address of its first byte."""
        return self.expanded.start

    @property
    def data(self) -> bytes:
        return self.expanded.data

    @property
    def format(self) -> str:
        """The command that most likely printed it."""
        block, style = self.block, self.block.style
        size, offset_digits = style.group_bytes, len(block.first.offset)
        if isinstance(block.heading, LibaneHeading):
            return "patched libane dump"
        if not block.has_offsets:
            return "bare hex"
        if style.colon and style.prefixed:
            return "gdb"
        if style.colon:
            plain = "xxd" if size == 2 else f"xxd -g{size}"
            return "xxd -e" if self.settled.order == "little" else plain
        if style.radix != 16:
            return "od"
        if block.first.offset and offset_digits < _OD_HEX_OFFSET_DIGITS:
            return "offsets and values"
        if offset_digits == _OD_HEX_OFFSET_DIGITS:
            return f"od -A x -t x{size}"
        if offset_digits == _HEXDUMP_OFFSET_DIGITS:
            return "hexdump" if block.offset_radix == 16 else f"od -t x{size}"
        if size == 1:
            return "chexdump" if block.length is None else "hexdump -C"
        return "chexdump32" if size == 4 else "hexdump"

    @property
    def problems(self) -> tuple[Problem, ...]:
        """At offsets in `data`."""
        block, size, holes = self.block, len(self.data), self.expanded.holes
        found = list(self.expanded.problems)
        if isinstance(block.heading, LibaneHeading) and size < block.heading.buffer_size:
            declared = f"its heading declares {block.heading.buffer_size:,}"
            found.append(Problem(size, f"the dump has {size:,} bytes, but {declared}; was it cut short?"))
        if holes:
            missing = sum(end - start for start, end in holes)
            message = f"rows are left out with no `*`; their {missing:,} bytes are taken to be zeros"
            found.append(Problem(holes[0][0], message, "warning"))
        if block.ends_in_repeat and block.heading is None:
            message = f"the dump ends in `*` on line {block.last_line}, so it may be longer than this"
            found.append(Problem(size, message, "warning"))
        if (shown := shown_by_text(block)) and shown != self.settled.order:
            message = f"the text column shows {ORDER_NAMES[shown]}, not the byte order that you chose"
            found.append(Problem(0, message, "warning"))
        return tuple(found)

    def headline(self) -> str:
        order, reason = self.settled
        place = f" from {self.start:#x}" if self.start else ""
        groups = f"; the groups are {ORDER_NAMES[order]}: {reason}" if reason else ""
        return f"{self.format}, {len(self.data):,} bytes{place}{groups}"

    def facts(self) -> dict[str, Any]:
        order, reason = self.settled
        return {
            "format": self.format,
            "start": f"{self.start:#x}",
            "dumped_bytes": len(self.data),
            "decoded_sha256": hashlib.sha256(self.data).hexdigest(),
            "byte_order": order if reason else None,
            "byte_order_reason": reason or None,
            "line": self.block.line_numbers[0],
        }

    def rows(self) -> Iterator[str]:
        """The bytes as `hexdump -C` prints them."""
        data, previous, folded = self.data, None, False
        for at in range(0, len(data), _ROW_BYTES):
            row = data[at : at + _ROW_BYTES]
            if row != previous:
                halves = f"{row[:8].hex(' ')}  {row[8:].hex(' ')}"
                yield f"{self.start + at:08x}  {halves:48}  |{letters(row)}|"
            elif not folded:
                yield "*"
            previous, folded = row, row == previous
        yield f"{self.start + len(data):08x}"


@dataclass(frozen=True, eq=False)
class ByteDump:
    """One or more dumps. The one behind a program has only the region that the program is in."""

    name: str
    regions: tuple[DumpedRegion, ...]
    unparsed_lines: int
    kind = "hex-dump"

    @property
    def problems(self) -> tuple[Problem, ...]:
        """At the offsets or addresses that the dumps print."""
        return tuple(
            Problem(region.start + problem.offset, problem.message, problem.severity)
            for region in self.regions
            for problem in region.problems
        )

    @property
    def size(self) -> int:
        return sum(len(region.data) for region in self.regions)

    @property
    def verdict(self) -> str:
        if any(region.data.startswith(SIZED_PREFIX) for region in self.regions):
            return "It may be a chain of H14 or later: give its generation."
        return "No tasks found."

    def brief(self) -> str:
        size = counted(self.size, "byte")
        return size if len(self.regions) == 1 else f"{size} in {len(self.regions):,} dumps"

    def headline(self) -> str:
        return self.regions[0].headline() if len(self.regions) == 1 else self.brief()

    def facts(self) -> dict[str, Any]:
        """How the first dump was read."""
        return {**self.regions[0].facts(), "unparsed_lines": self.unparsed_lines}

    def trace_summary(self) -> dict[str, Any]:
        """What `anewb trace` says of it: a dump logs no accesses."""
        return {**self.facts(), "reads": 0, "writes": 0}

    def summary(self) -> dict[str, Any]:
        return {
            **taskless_summary(self.kind, self.problems),
            **self.facts(),
            "dumps": [
                {**region.facts(), "hex": region.data[:MOST_BYTES_IN_JSON].hex()} for region in self.regions
            ],
        }

    def lines(self) -> Iterator[str]:
        yield f"{self.name}: a hex dump. {self.verdict}"
        for region in self.regions:
            yield ""
            yield f"line {region.block.line_numbers[0]}: {region.headline()}"
            yield from region.rows()


def taskless_summary(kind: str, problems: tuple[Problem, ...]) -> dict[str, Any]:
    """The keys that `anewb show` prints for every file."""
    return {
        "kind": kind,
        "generation": None,
        "compiler": None,
        "task_count": 0,
        "tensors": [],
        "tasks": [],
        "problems": [{"offset": p.offset, "message": p.message, "severity": p.severity} for p in problems],
    }
