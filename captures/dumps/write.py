"""Writes an edited program back into the text of its dump. Only the rows that changed are printed anew."""

from __future__ import annotations

import re
from collections.abc import Iterator

from captures.dumps.byte_dump import DumpedRegion
from captures.dumps.libane import LibaneHeading, with_sizes
from captures.dumps.prefixes import without_prefix
from captures.dumps.programs import DumpContainer
from captures.dumps.read import read_dump
from captures.dumps.rows import in_memory, letters, margin_end
from captures.reader import LoadOptions
from captures.source import CaptureBytes
from decoders.errors import WorkbenchError
from decoders.program import Program
from decoders.progress import no_progress

_RADIX_CODES = {8: "o", 10: "d", 16: "x"}
_TEXT_FRAMES = {"|": "|{}|", ">": ">{}<"}


def write_dump(program: Program) -> bytes:
    """The text of a "text-dump" program: the file's own bytes if it is unedited, else UTF-8.

    Raises WorkbenchError if the text would not read back as this program.
    """
    container = program.container
    if not isinstance(container, DumpContainer):
        raise WorkbenchError(f"{program.name} was not read from a hex dump")
    region = container.dump.regions[0]
    data = region.data[: container.skipped] + bytes(program.data)
    if data == region.data:
        return container.text
    lines = list(
        without_prefix(CaptureBytes.from_bytes(container.text, program.name).lines(), container.prefix)
    )
    changed = _changed_lines(region, data, lines)
    if isinstance(heading := region.block.heading, LibaneHeading):
        sizes = {"td_size": program.chain[0].size, "td_count": len(program.chain)}
        sizes["tsk_size"] = len(program.chain.data)
        for number in heading.line_numbers:
            changed[number] = [with_sizes(lines[number - 1], sizes, len(data))]
    ending = "\r\n" if b"\r" in container.text else "\n"
    rewritten = (new for number, line in enumerate(lines, 1) for new in changed.get(number, [line]))
    text = "".join(line + ending for line in rewritten).encode()
    _check_reads_back(text, program, container)
    return text


def _changed_lines(region: DumpedRegion, data: bytes, lines: list[str]) -> dict[int, list[str]]:
    """What takes the place of a line, by its number. A changed row's repeats are printed in full."""
    block, old = region.block, region.data
    printer = _RowPrinter(region, lines)
    starts = [block.offset_of(row) - region.start for row in range(len(block.offsets))]
    changed: dict[int, list[str]] = {}
    for row, (start, end) in enumerate(zip(starts, [*starts[1:], max(len(old), len(data))], strict=True)):
        if data[start:end] != old[start:end]:
            changed[block.line_numbers[row]] = list(printer.rows(data, start, min(end, len(data))))
            if row in block.repeats:
                changed[block.repeats[row]] = []
    if block.length is not None and len(data) != len(old):
        closing = lines[block.last_line - 1]
        changed[block.last_line] = [closing[: margin_end(closing)] + printer.offset(len(data))]
    return changed


class _RowPrinter:
    """Prints rows with the margin, spacing and text column of one of the dump's own."""

    def __init__(self, region: DumpedRegion, lines: list[str]) -> None:
        self._region, self._block = region, region.block
        block, style = region.block, region.block.style
        whole = next(row for row in range(len(block.offsets)) if len(block.row(row)) == block.row_bytes)
        line = lines[block.line_numbers[whole] - 1]
        at = margin_end(line)
        self._margin, self._after_offset = line[:at], ""
        if head := block.has_offsets and re.match(r"(0x)?[0-9a-fA-F]+(?:/\w+| <[^>]*>)?(:?)", line[at:]):
            self._margin += head[1] or ""
            self._after_offset, at = head[2], at + head.end()
        group = re.compile(rf"(.*?{'0x' if style.prefixed else ''})[0-9a-fA-F]{{1,{style.digits}}}")
        self._separators: list[str] = []
        while len(self._separators) * style.group_bytes < block.row_bytes and (
            found := group.match(line, at)
        ):
            self._separators.append(found[1])
            at = found.end()
        rest = line[at:]
        self._tail = rest[: len(rest) - len(rest.lstrip(" ,"))]
        self._frame = _TEXT_FRAMES.get(rest.lstrip()[:1], "{}") if block.text_agrees else ""
        if self._frame == "{}":  # xxd's text may itself start with spaces
            self._tail = self._tail[: max(len(rest) - block.row_bytes, 2)]

    def offset(self, at: int) -> str:
        digits, code = len(self._block.first.offset), _RADIX_CODES[self._block.offset_radix]
        return f"{self._region.start + at:0{digits}{code}}" if digits else ""

    def rows(self, data: bytes, start: int, end: int) -> Iterator[str]:
        for at in range(start, end, self._block.row_bytes):
            row = data[at : min(at + self._block.row_bytes, end)]
            head = self._margin + self.offset(at) + self._after_offset
            yield (head + self._groups(row) + self._tail + self._frame.format(letters(row))).rstrip()

    def _groups(self, row: bytes) -> str:
        style, size = self._block.style, self._block.style.group_bytes
        if not style.colon and self._block.has_offsets:  # these tools pad the last value
            row += bytes(-len(row) % size)
        printed = in_memory(row, size, self._region.settled.order)
        text = ""
        for index, separator in enumerate(self._separators):
            group = printed[index * size : (index + 1) * size]
            digits = (
                group.hex()
                if style.radix == 16
                else f"{int.from_bytes(group):0{style.digits}{_RADIX_CODES[style.radix]}}"
            )
            text += (separator + digits if group else "").ljust(len(separator) + style.digits)
        return text


def _check_reads_back(text: bytes, program: Program, container: DumpContainer) -> None:
    order = container.dump.regions[0].settled.order
    options = LoadOptions(generation=program.generation, submit=container.index, byte_order=order)
    try:
        again = read_dump(CaptureBytes.from_bytes(text, program.name), options, no_progress)
    except WorkbenchError:
        again = None
    if not isinstance(again, Program) or [task.data for task in again.chain] != [
        t.data for t in program.chain
    ]:
        raise WorkbenchError(
            f"cannot save {program.name} as a hex dump: it would not read back as the same tasks, since a "
            "dump does not say how long its first task is. Convert it to .anec instead"
        )
