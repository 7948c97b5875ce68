"""Finds the dumps in a text, among prompts, remarks and other output."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from captures.dumps.blocks import Block, MonitorHeading
from captures.dumps.libane import LibaneHeading, LibaneScanner
from captures.dumps.rows import DumpRow, Style, margin_end, parse_groups, parse_row, parser_like

_MONITOR = re.compile(r"(Lost: )?(.{0,200}?)\s*\(0x([0-9a-f]{1,16})\.\.0x([0-9a-f]{1,16})\)\s*$", re.I)
_REGISTER = re.compile(r"0x([0-9a-f]{1,15})\+([0-9a-f]{6})\s+\S.{0,200}?\s=\s+0x([0-9a-f]{1,16})\b", re.I)
_UNGROUPED = re.compile(r"[0-9a-fA-F]+")
_UNGROUPED_DIGITS = 18  # fewer on a line are one value
_FAR_APART = 1 << 24  # read as hex; rows further apart, with no `*` between, are two dumps
_APART = 1 << 12  # the same, for rows with other text between them
_LONG_DUMP_ROWS = 32
_BYTES = Style(colon=False, digits=2)


@dataclass(frozen=True)
class LostRange:
    """RegMonitor's `# Lost: NAME (…)`: the range could no longer be read."""

    heading: MonitorHeading
    line: int


@dataclass(frozen=True)
class RegisterLine:
    """A line of m1n1's `dump_regs`."""

    address: int
    value: int
    line: int


@dataclass(frozen=True)
class Scanned:
    items: list[Block | LostRange | RegisterLine]  # in the order of the text
    unparsed_lines: int
    prefix: re.Pattern[str] | None = None  # what was cut from the start of each line first

    @property
    def blocks(self) -> list[Block]:
        return [item for item in self.items if isinstance(item, Block)]

    @property
    def polled(self) -> list[Block | LostRange | RegisterLine]:
        """What RegMonitor and `dump_regs` printed."""
        return [item for item in self.items if not isinstance(item, Block) or item.is_polled]


def scan(lines: Iterable[str]) -> Scanned:
    """The dumps whose rows start with offsets."""
    scanner = _Scanner()
    for number, line in enumerate(lines, 1):
        scanner.take(line, number)
    doubtful = {item for item in scanner.items if isinstance(item, Block) and not item.is_convincing}
    return Scanned(
        [item for item in scanner.items if item not in doubtful],
        scanner.unparsed + sum(block.line_count for block in doubtful),
    )


class _Scanner:
    def __init__(self) -> None:
        self.items: list[Block | LostRange | RegisterLine] = []
        self.unparsed = 0
        self._open: dict[Style, Block] = {}  # by style, so that a stray line of numbers splits no dump
        self._latest: Block | None = None
        self._heading: LibaneHeading | MonitorHeading | None = None
        self._libane = LibaneScanner()
        self._monitored: set[int] = set()
        self._after_blank = False
        self._parse_quickly: Callable[[str], DumpRow | None] = lambda line: None

    def take(self, line: str, number: int) -> None:
        row = self._parse_quickly(line) or parse_row(line)
        if row and row.style:
            block = self._add_row(row, row.style, number)
            if len(block.offsets) == _LONG_DUMP_ROWS and len(row.printed) == block.ends[0]:
                self._parse_quickly = parser_like(line, row)
        elif row:
            self.unparsed += not self._mark(row, number)
        elif (text := line[margin_end(line) :].rstrip()) and not self._is_empty_comment(text, line):
            self.unparsed += not self._other(text, line, number)
        else:
            self._after_blank = True
            return
        self._after_blank = False

    def _is_empty_comment(self, text: str, line: str) -> bool:
        """Inside /* … */ an empty line looks like a repeat marker."""
        latest = self._latest
        return text == "*" and latest is not None and line.count("*") <= latest.first.margin.count("*")

    def _add_row(self, row: DumpRow, style: Style, number: int) -> Block:
        latest, offset = self._latest, int(row.offset, 16)
        if latest and style.colon and latest.style.colon and len(row.printed) < latest.style.group_bytes:
            style = latest.style  # xxd's last row, with less than one group
        block = self._open.get(style)
        if block is None or self._starts_anew(block, row, offset, number):
            block = self._open[style] = Block(row, style, self._heading)
            self._heading = None
            self.items.append(block)
        if block.is_polled:
            self._monitored.add(offset)
        block.add(row, number)
        self._latest = block
        return block

    def _starts_anew(self, block: Block, row: DumpRow, offset: int, number: int) -> bool:
        step = offset - block.offsets[-1]
        if step <= 0 or block.length is not None:
            return True
        if block.is_polled and not block.heading and self._after_blank and offset in self._monitored:
            return True  # the next poll, whose first changed row happens to lie further on
        if block.ends_in_repeat or (isinstance(block.heading, MonitorHeading) and offset < block.heading.end):
            return False
        return step > (_APART if number > block.last_line + 1 else _FAR_APART)

    def _mark(self, row: DumpRow, number: int) -> bool:
        """An offset with no bytes: a repeat marker, the closing length, or a damaged row."""
        block, offset = self._latest, int(row.offset, 16)
        if block is None or block.length is not None or offset <= block.offsets[-1]:
            return False
        if len(row.offset) not in (len(block.first.offset), len(f"{offset:x}")):
            return False
        if row.rest.startswith("*"):
            block.repeats[len(block.offsets) - 1] = number
        elif not row.rest and not block.style.colon and not block.is_polled:
            if offset - block.offsets[-1] > _FAR_APART and not block.ends_in_repeat:
                return False
            block.length = offset
        else:
            if len(row.rest) > len(block.row(0)) and len(row.offset) == len(block.first.offset):
                block.unreadable.append(number)
            return False
        block.claim(number)
        return True

    def _other(self, text: str, line: str, number: int) -> bool:
        if text == "*":
            if self._latest is None or self._latest.length is not None:
                return False
            self._latest.repeats.setdefault(len(self._latest.offsets) - 1, number)
            self._latest.claim(number)
        elif register := _REGISTER.match(text):
            base, offset, value = (int(part, 16) for part in register.groups())
            self.items.append(RegisterLine(base + offset, value, number))
        elif "#" in line and ".." in text and (monitor := _MONITOR.match(text)):
            heading = MonitorHeading(monitor[2], int(monitor[3], 16), int(monitor[4], 16) + 1)
            if monitor[1]:
                self.items.append(LostRange(heading, number))
            self._begin(None if monitor[1] else heading)
        elif buffer := self._libane.heading(text, number):
            self._begin(buffer)
        else:
            return self._libane.takes(text, number)
        return True

    def _begin(self, heading: LibaneHeading | MonitorHeading | None) -> None:
        self._heading, self._latest, self._open = heading, None, {}


def scan_bare(lines: Iterable[str]) -> Scanned:
    """One dump with no offsets, as from `xxd -p`, `xxd -i` or `od -An`. It must be most of the text."""
    block: Block | None = None
    unparsed = width = 0
    suspects: list[int] = []
    for number, line in enumerate(lines, 1):
        start = margin_end(line)
        if not (text := line[start:].rstrip()):
            continue
        groups = _bare_groups(text, block)
        if groups and (block is None or groups[0] == block.style):
            row = DumpRow(line[:start], "", *groups)
            if block is None:
                block, width = Block(row, groups[0], None), len(text)
            block.add(row, number)
            block.unreadable += suspects
            suspects = []
        else:
            unparsed += 1
            # With no offsets to go by, a row that is passed over would shift all that follows it.
            if block and (text == "*" or (abs(len(text) - width) < 3 and _UNGROUPED.match(text))):
                suspects.append(number)
    if block is None or len(block.printed) < 8 or unparsed > block.line_count + 3:
        return Scanned([], unparsed)
    return Scanned([block], unparsed)


def _bare_groups(text: str, block: Block | None) -> tuple[Style, bytes, str] | None:
    if _UNGROUPED.fullmatch(text):
        ungrouped = (
            block is not None
            and block.style == _BYTES
            and len(block.printed) == block.line_count * block.ends[0]
        )
        if ungrouped or len(text) >= _UNGROUPED_DIGITS:
            return _BYTES, bytes.fromhex(text[: len(text) & ~1]), ""
        if block is None:
            return None
    groups = parse_groups(text, colon=False)
    return groups if groups and groups[0].radix == 16 and len(groups[2]) < groups[0].digits else None
