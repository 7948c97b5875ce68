"""Text that a logger puts before every row, such as a time and a host, or the kernel's device name."""

import re
from collections.abc import Iterable, Iterator

from captures.dumps.rows import parse_row

_BEFORE_OFFSET = re.compile(r"(?<=[\s:|\]])(?=(?:0x)?[0-9a-f]{4,16}:?\s+(?:0x)?[0-9a-f]{2})")
_LONGEST_PREFIX = 160
_SHORTEST_ROW = 16  # bytes: fewer numbers after a time or a name are no sign of a dump
_VARIABLE = re.compile(r"( *\d+)|(\s+)|.")


def find_prefix(lines: Iterable[str]) -> re.Pattern[str] | None:
    """What stands before the first row that follows other text. Its numbers may be any others."""
    for line in lines:
        for place in _BEFORE_OFFSET.finditer(line, 0, _LONGEST_PREFIX):
            row = parse_row(line[place.start() :])
            if row and row.offset_is_clear and len(row.printed) >= _SHORTEST_ROW:
                return re.compile(_VARIABLE.sub(_loosened, line[: place.start()].rstrip()))
    return None


def without_prefix(lines: Iterable[str], prefix: re.Pattern[str] | None) -> Iterator[str]:
    for line in lines:
        yield line[found.end() :] if prefix and (found := prefix.match(line)) else line


def _loosened(part: re.Match[str]) -> str:
    return r" *+\d++" if part[1] else r"\s++" if part[2] else re.escape(part[0])
