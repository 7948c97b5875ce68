"""One line of a hex dump, as m1n1, xxd, hexdump, od, gdb and libane print it."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

ByteOrder = Literal["little", "big"]
"""How a group of several bytes is printed: as a little-endian value, or ("big") in file order."""
BYTE_ORDERS: tuple[ByteOrder, ...] = ("little", "big")

_MARGIN_PATTERN = r"(?>(?:\s|[#;>]|//|/\*|-- |\*(?= +\S)|TTY>|\[[^\]]{0,200}\]|^\s*[1-9]\d{0,6}\t)*)"
"""What may stand before a row: indentation, comment and quote marks, log tags, a line number.

The group is atomic and not possessive, since Python before 3.11.5, such as Debian 12's, gets those wrong.
"""

_MARGIN = re.compile(_MARGIN_PATTERN)
_AFTER_OFFSET = r"(?:/[0-9a-f]{8}| <[^>]{1,200}>)?"  # m1n1's offset in the range, gdb's symbol
_OFFSET_DIGITS = r"[0-9a-fA-F]{3,16}|(?<=0x)[0-9a-fA-F]{1,2}"
_OFFSET = re.compile(rf"({_MARGIN_PATTERN})(?:0x)?({_OFFSET_DIGITS}){_AFTER_OFFSET}(:?)(\s+|$)", re.ASCII)
_HEX = re.compile(r"[0-9a-fA-F]+")
_TEXT_MARK = re.compile(r"[|>]")
_NUMBERS = {3: (8, 1), 5: (10, 2), 6: (8, 2), 11: (8, 4), 22: (8, 8)}  # digits: radix, bytes
_HEX_WIDTHS = (2, 4, 8, 16)
_SHORTEST_PLAIN_OFFSET = 6  # with no colon or 0x, a shorter number is more likely a year or a count
_LETTERS = bytes(code if 32 <= code < 127 else ord(".") for code in range(256))


class Style(NamedTuple):
    """What the rows of one dump have in common."""

    colon: bool  # after the offset
    digits: int  # in a group
    prefixed: bool = False  # groups start with 0x, so they are values

    @property
    def radix(self) -> int:
        return 16 if self.colon or self.digits not in _NUMBERS else _NUMBERS[self.digits][0]

    @property
    def group_bytes(self) -> int:
        return self.digits // 2 if self.radix == 16 else _NUMBERS[self.digits][1]


class DumpRow(NamedTuple):
    """A line that starts with an offset. With no `style` it holds no bytes: see `rest`."""

    margin: str
    offset: str  # as printed: its radix is known only from the rows around it
    style: Style | None
    printed: bytes  # each group with its most significant digits first
    rest: str  # the text column, a remark or a repeat marker
    offset_is_clear: bool = True  # False where it looks just like the groups after it


def margin_end(line: str) -> int:
    match = _MARGIN.match(line)
    return match.end() if match else 0


def parse_row(line: str) -> DumpRow | None:
    match = _OFFSET.match(line)
    if not match:
        return None
    margin, offset, colon, space = match.groups()
    marked = colon or line[: match.start(2)].endswith("0x")
    if not marked and len(offset) < _SHORTEST_PLAIN_OFFSET:
        return None
    body = line[match.end() :]
    groups = parse_groups(body, bool(colon))
    if groups is None:
        return DumpRow(margin, offset, None, b"", body.strip())
    style, printed, rest = groups
    clear = bool(colon) or len(offset) != style.digits or len(space) > 1
    return DumpRow(margin, offset, style, printed, rest, clear)


def parser_like(line: str, row: DumpRow) -> Callable[[str], DumpRow | None]:
    """A much quicker `parse_row` for lines that are laid out just like this one."""
    match, style = _OFFSET.match(line), row.style
    if match is None or style is None or style.radix != 16 or style.prefixed:
        return lambda line: None
    groups = line[match.end() : len(line.rstrip()) - len(row.rest)].rstrip()
    layout = _HEX.sub(lambda digits: f"[0-9a-fA-F]{{{len(digits[0])}}}", groups)
    before, after = re.escape(line[: match.start(2)]), re.escape(line[match.end(2) : match.end()])
    rest = r"(?:  (?![0-9a-fA-F]{2} )| ?(?=\|))(.*)" if row.rest else r"\s*()"
    like = re.compile(rf"{before}([0-9a-f]{{{len(row.offset)}}}){after}({layout}){rest}").fullmatch

    def parse(line: str) -> DumpRow | None:
        found = like(line)
        return found and DumpRow(
            row.margin, found[1], style, bytes.fromhex(found[2]), found[3].strip(), row.offset_is_clear
        )

    return parse


def parse_groups(body: str, colon: bool) -> tuple[Style, bytes, str] | None:
    """The groups that `body` starts with, and what follows them."""
    mark = _TEXT_MARK.search(body)
    tokens = (body[: mark.start()] if mark else body).split()
    if not tokens:
        return None
    prefixed = tokens[0].startswith("0x")
    if prefixed:
        tokens = [token.removeprefix("0x").removesuffix(",") for token in tokens]
    style = Style(colon, len(tokens[0]), prefixed)
    if not (style.digits % 2 == 0 if colon else style.digits in _HEX_WIDTHS or style.digits in _NUMBERS):
        return None
    count = 0
    while count < len(tokens) and len(tokens[count]) == style.digits and _HEX.fullmatch(tokens[count]):
        count += 1
    if not count:
        return None
    if style.radix != 16:
        try:
            values = (int(token, style.radix).to_bytes(style.group_bytes) for token in tokens[:count])
            return style, b"".join(values), _after(body, count)
        except (ValueError, OverflowError):
            return None
    if colon and not prefixed:
        count = _without_text(body, tokens, count, style)
    return style, bytes.fromhex("".join(tokens[:count])), _after(body, count)


def _after(body: str, count: int) -> str:
    return "".join(body.split(None, count)[count:]).rstrip()


def _without_text(body: str, tokens: list[str], count: int, style: Style) -> int:
    """How many tokens are groups. xxd's last group may be short, and its text may look like more groups."""
    short = tokens[count] if count < len(tokens) else ""
    if len(short) < style.digits and len(short) % 2 == 0 and _HEX.fullmatch(short):
        count += 1
    elif len(body.partition("  ")[0].split()) == count:
        return count
    for fewer in range(count - 1, 0, -1):
        rest = _after(body, fewer)
        if body.rstrip().removesuffix(rest).endswith("  ") and orders_shown(
            bytes.fromhex("".join(tokens[:fewer])), style.group_bytes, rest
        ):
            return fewer
    return count


def in_memory(printed: bytes | bytearray, group_bytes: int, order: ByteOrder) -> bytes:
    """Printed groups as the bytes that they stand for, or the reverse. The last group may be short."""
    if order == "big" or group_bytes == 1:
        return bytes(printed)
    whole = len(printed) - len(printed) % group_bytes
    groups = np.frombuffer(printed, np.uint8, whole).reshape(-1, group_bytes)
    return groups[:, ::-1].tobytes() + bytes(printed[whole:][::-1])


def letters(data: bytes) -> str:
    """The text column for some bytes."""
    return data.translate(_LETTERS).decode()


def orders_shown(printed: bytes, group_bytes: int, text: str) -> list[ByteOrder]:
    """The byte orders under which `text` starts with the row's text column. Spaces are too often lost."""
    text = text.replace(" ", "")
    starts = (text, text[1:]) if _TEXT_MARK.match(text) else (text,)
    found = []
    for order in BYTE_ORDERS:
        wanted = letters(in_memory(printed, group_bytes, order)).replace(" ", "")
        if wanted and any(start.startswith(wanted) for start in starts):
            found.append(order)
    return found
