"""The segments of an HWX file while their sections grow and shrink, and where every address goes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from decoders.blob import Blob, round_up
from decoders.containers import macho
from decoders.containers.macho import LoadCommand
from decoders.editing import EditError
from decoders.meaning.streams import LINE_BYTES, PAGE_BYTES


def unusual(what: str) -> EditError:
    return EditError(f"{what}, so nothing in it can be moved or resized")


@dataclass(eq=False)
class Section:
    record: Any  # as it was read
    contents: Blob  # empty for a buffer, which the file does not hold
    size: int
    splices: list[tuple[int, int, int]] = field(default_factory=list)  # offset, old size, new size
    start: int = 0  # in its segment, once that is laid out

    def splice(self, offset: int, size: int, data: bytes) -> None:
        self.contents = self.contents.splice(offset, size, data)
        self.size = len(self.contents)
        self.splices.append((offset, size, len(data)))

    def moved(self, offset: int) -> int:
        """Where a byte of the section has gone. One that was replaced stays within what replaced it."""
        for at, old, new in self.splices:
            if offset > at:
                offset = offset + new - old if offset >= at + old else min(offset, at + new)
        return offset


class Segment:
    def __init__(self, command: LoadCommand, data: Blob) -> None:
        self.command, self.record = command, command.parse(macho.SEGMENT_RECORD)
        self.sections = [
            Section(record, data.slice(record.offset, record.size) if record.offset else Blob(), record.size)
            for _, record in command.sections()
        ]
        self.address, self.offset = self.record.vmaddr, self.record.fileoff
        self.size = self.record.vmsize

    @property
    def changed(self) -> bool:
        return any(section.splices or section.size != section.record.size for section in self.sections)

    @property
    def file_size(self) -> int:
        return self.size if self.changed and self.record.filesize else self.record.filesize

    def lay_out(self) -> None:
        """What follows a resized section starts at the next line, and the segment takes whole pages."""
        shift = old_end = end = 0
        for section in sorted(self.sections, key=lambda section: section.record.addr):
            start = section.record.addr - self.record.vmaddr
            if self.changed and not old_end <= start <= self.record.vmsize - section.record.size:
                raise unusual("a section overlaps another or runs past its segment")
            if end != old_end + shift:
                shift = round_up(end, LINE_BYTES) - start
            section.start = start + shift
            old_end, end = start + section.record.size, section.start + section.size
        if self.changed:
            if self.record.filesize not in (0, self.record.vmsize):
                raise unusual("it is not laid out as compilers do")
            self.size = round_up(max(end, 1), PAGE_BYTES)

    def contents(self) -> Blob:
        pieces: list[Blob | bytes] = []
        end = 0
        for section in sorted(self.sections, key=lambda section: section.start):
            pieces += [bytes(section.start - end), section.contents]
            end = section.start + len(section.contents)
        return Blob(*pieces, bytes(self.size - end))


class Segments:
    def __init__(self, commands: list[LoadCommand], data: Blob) -> None:
        self._data = data
        self._all = [Segment(command, data) for command in commands if command.kind == macho.SEGMENT]
        self._in_file = sorted((s for s in self._all if s.record.filesize), key=lambda s: s.record.fileoff)
        self.head_size = self._in_file[0].record.fileoff if self._in_file else 0

    def __iter__(self) -> Iterator[Segment]:
        return iter(self._all)

    @property
    def end(self) -> int:
        """The first address past them all."""
        return max(segment.address + segment.size for segment in self._all)

    def section_at(self, address: int) -> Section | None:
        """The section that holds an address, else an empty one that starts there."""
        found = self._find(address)
        return found and found[1]

    def lay_out(self) -> None:
        """Once the sections are resized: move the segments that follow, in memory and in the file."""
        growth = 0
        for segment in sorted(self._all, key=lambda segment: segment.record.vmaddr):
            segment.lay_out()
            segment.address += growth
            growth += segment.size - segment.record.vmsize
        growth = 0
        for segment in self._in_file:
            segment.offset += growth
            growth += segment.file_size - segment.record.filesize

    def moved(self, address: int) -> int:
        """The new address of what lay at an old one."""
        if found := self._find(address):
            segment, section = found
            return segment.address + section.start + section.moved(address - section.record.addr)
        before = (s.size - s.record.vmsize for s in self._all if s.record.vmaddr + s.record.vmsize <= address)
        return address + sum(before)

    def body(self) -> Blob:
        """All of the file after its head. Whatever lies between segments or after them is kept."""
        pieces, end = [], self.head_size
        for segment in self._in_file:
            if segment.changed:
                if segment.record.fileoff < end:
                    raise unusual("two of its segments overlap")
                pieces += [self._data.slice(end, segment.record.fileoff - end), segment.contents()]
                end = segment.record.fileoff + segment.record.filesize
        return Blob(*pieces, self._data.slice(end))

    def _find(self, address: int) -> tuple[Segment, Section] | None:
        pairs = [(segment, section) for segment in self._all for section in segment.sections]
        holding = (pair for pair in pairs if 0 <= address - pair[1].record.addr < pair[1].record.size)
        return next(holding, None) or next((pair for pair in pairs if pair[1].record.addr == address), None)
