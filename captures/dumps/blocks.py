"""A run of dump rows, and the bytes that it stands for."""

from __future__ import annotations

from array import array
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from captures.dumps.libane import LibaneHeading
from captures.dumps.rows import ByteOrder, DumpRow, Style, in_memory, orders_shown
from decoders import limits
from decoders.errors import LimitError, Problem

_ROWS_SAMPLED = 4096  # enough to tell the radix of the offsets
_VOTES_NEEDED = 16
_FAULTS_LISTED = 10
_OD_OFFSET_DIGITS = 7


@dataclass(frozen=True)
class MonitorHeading:
    """RegMonitor's `# NAME (0xSTART..0xLAST)`."""

    name: str
    start: int
    end: int  # one past the last byte

    def __str__(self) -> str:
        return f"{self.name} ({self.start:#x}..{self.end - 1:#x})".lstrip()


@dataclass(frozen=True)
class Expanded:
    """A block's bytes. `holes` are the (start, end) offsets in `data` that no row gave; they hold zeros."""

    start: int
    data: bytes
    holes: tuple[tuple[int, int], ...]
    problems: tuple[Problem, ...]


class Block:
    """Rows of one style at ascending offsets, kept as columns. `scan` fills it; the rest read it after."""

    def __init__(self, first: DumpRow, style: Style, heading: LibaneHeading | MonitorHeading | None) -> None:
        self.first, self.style, self.heading = first, style, heading
        self.offsets = array("Q")  # each read as hex, whatever its radix
        self.ends = array("Q")  # of each row in `printed`
        self.line_numbers = array("Q")
        self.printed = bytearray()
        self.repeats: dict[int, int] = {}  # row: the number of the `*` line after it
        self.length: int | None = None  # the offset that stands alone on `last_line`
        self.unreadable: list[int] = []  # numbers of lines that start like a row and are none
        self.line_count = 0
        self.last_line = 0
        self.last_rest = ""
        self.votes: Counter[ByteOrder] = Counter()
        self.text_agrees = False

    @property
    def has_offsets(self) -> bool:
        return bool(self.first.offset)

    @property
    def is_polled(self) -> bool:
        """Whether it has the form of RegMonitor's rows."""
        return len(self.first.offset) == 16 and self.style == Style(colon=False, digits=8)

    def add(self, row: DumpRow, line_number: int) -> None:
        self.offsets.append(int(row.offset, 16) if row.offset else len(self.printed))
        self.printed += row.printed
        self.ends.append(len(self.printed))
        self.line_numbers.append(line_number)
        self.last_rest = row.rest
        self.claim(line_number)
        undecided = self.style.group_bytes > 1 and self.votes.total() < _VOTES_NEEDED
        if row.rest and (len(self.offsets) == 1 or (undecided and any(row.printed))):
            orders = orders_shown(row.printed, self.style.group_bytes, row.rest)
            self.text_agrees |= bool(orders)
            if len(orders) == 1:
                self.votes[orders[0]] += 1

    def claim(self, line_number: int) -> None:
        self.line_count += 1
        self.last_line = line_number

    @property
    def ends_in_repeat(self) -> bool:
        """The last line is a `*`, so the rows do not say how long the dump is."""
        return self.length is None and len(self.offsets) - 1 in self.repeats

    def _sampled_steps(self, radix: int) -> list[tuple[int, int]]:
        """For each row that is followed by another or by the length: its size, and the step in offset."""
        printed = [*self.offsets[:_ROWS_SAMPLED]]
        if self.length is not None and len(self.offsets) <= _ROWS_SAMPLED:
            printed.append(self.length)
        offsets = [_in_radix(offset, radix) for offset in printed]
        sizes = [end - start for start, end in pairwise([0, *self.ends[:_ROWS_SAMPLED]])]
        return [(size, b - a) for size, (a, b) in zip(sizes, pairwise(offsets), strict=False)]

    def _rows_in_step(self, radix: int) -> int:
        slack = self.style.group_bytes  # the last value of an odd length is padded
        return sum(0 <= size - step < slack for size, step in self._sampled_steps(radix))

    @cached_property
    def offset_radix(self) -> int:
        """od prints offsets in octal, and both it and xxd can print decimal. The steps tell which."""
        if not self.has_offsets:
            return 16
        digits = set("".join(f"{offset:x}" for offset in (*self.offsets, self.length or 0)))
        like_od = len(self.first.offset) == _OD_OFFSET_DIGITS and self.style.digits != 4
        possible = [r for r in ((8, 16, 10) if like_od else (16, 8, 10)) if int(max(digits), 16) < r]
        return max(possible, key=self._rows_in_step)

    @cached_property
    def row_bytes(self) -> int:
        """The size of a whole row."""
        sizes = Counter(end - start for start, end in pairwise([0, *self.ends[:_ROWS_SAMPLED]]))
        return max(sizes, key=lambda size: (sizes[size], size))

    @property
    def is_convincing(self) -> bool:
        """Other text has lines that start with numbers too."""
        if self.heading or self.text_agrees or self._rows_in_step(self.offset_radix):
            return True
        return self.first.offset_is_clear and self.row_bytes >= 8

    def offset_of(self, row: int) -> int:
        return _in_radix(self.offsets[row], self.offset_radix)

    def row(self, index: int) -> bytes:
        """A row's groups as printed."""
        start = self.ends[index - 1] if index else 0
        return bytes(self.printed[start : min(self.ends[index], start + self.row_bytes)])

    def runs(self, name: str, room: int, problems: list[Problem]) -> list[tuple[int, bytearray]]:
        """(offset, groups as printed) for each stretch without a gap, in at most `room` bytes together.

        Repeats are filled in, and the faults of rows are added to `problems`.
        """
        starts = [self.offset_of(row) for row in range(len(self.offsets))]
        last, end = len(starts) - 1, self._end()
        faults = [(starts[0], number, "cannot be read") for number in self.unreadable]
        runs = [(starts[0], bytearray())]
        for index, (start, following) in enumerate(pairwise([*starts, end])):
            row, span = self.row(index), following - start
            if index == last and len(row) % self.style.group_bytes == 0:
                span += -span % self.style.group_bytes  # the last value of an odd length is padded
            repeated = index in self.repeats and len(row) == self.row_bytes
            room -= span if repeated else len(row[:span])
            if room < 0:
                raise self._too_large(name)
            if index < last and not repeated and (len(row) < min(span, self.row_bytes) or span < len(row)):
                fault = "is cut short" if len(row) < span else "runs into the next row"
                faults.append((start, self.line_numbers[index], fault))
            if runs[-1][0] + len(runs[-1][1]) < start:
                runs.append((start, bytearray()))
            runs[-1][1].extend((row * (span // len(row) + 1) if repeated else row)[:span])
        problems += [
            Problem(at, f"the row on line {line} {fault}") for at, line, fault in faults[:_FAULTS_LISTED]
        ]
        return runs

    def expand(self, order: ByteOrder, name: str, room: int) -> Expanded:
        """All its bytes, with zeros in the gaps, in at most `room` bytes."""
        start, end, group = self.offset_of(0), self._end(), self.style.group_bytes
        if order == "little" and self.length is None and not self.last_rest:
            end -= (end - start) % group  # the start of a value that was cut is not its low bytes
        if end - start > room:
            raise self._too_large(name)
        problems: list[Problem] = []
        data, holes = bytearray(), []
        for offset, printed in [*self.runs(name, room + group, problems), (end, bytearray())]:
            if offset - start > len(data):
                holes.append((len(data), offset - start))
                data += bytes(offset - start - len(data))
            data += in_memory(printed, group, order)
        del data[end - start :]
        relative = tuple(replace(problem, offset=problem.offset - start) for problem in problems)
        return Expanded(start, bytes(data), tuple(holes), relative)

    def _end(self) -> int:
        last = len(self.offsets) - 1
        size, offset = len(self.row(last)), self.offset_of(last)
        if self.length is not None:
            return _in_radix(self.length, self.offset_radix)
        if self.ends_in_repeat:
            declared = self.heading.end if isinstance(self.heading, MonitorHeading) else 0
            return declared if declared > offset + size else offset + 2 * size
        return offset + size

    def _too_large(self, name: str) -> LimitError:
        size = self._end() - self.offset_of(0)
        return LimitError(
            f"{name}: the dump at line {self.line_numbers[0]} spans {size:,} bytes, which takes "
            f"the file past the limit of {limits.MAX_DUMP_BYTES:,} bytes for expanded dumps"
        )


def _in_radix(read_as_hex: int, radix: int) -> int:
    return read_as_hex if radix == 16 else int(f"{read_as_hex:x}", radix)
