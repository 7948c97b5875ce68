"""Reading a recording's submits. A file that a crash cut short is read as far as it goes."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from captures.recording import records
from captures.recording.records import LinuxErrno, SubmitSizes, errno_name
from decoders.blob import Blob, Buffer
from decoders.errors import DecodeError, Problem
from decoders.progress import Progress, no_progress

_OUTCOMES: Mapping[int, str] = {
    0: "ok",
    LinuxErrno.ETIMEDOUT: "timed out",
    LinuxErrno.EIO: "fault",
    LinuxErrno.EINTR: "cancelled",
    LinuxErrno.EOPNOTSUPP: "not covered by the model",
}


@dataclass(frozen=True)
class RecordedSubmit:
    """One SUBMIT ioctl. Handles and buffers go by slot, and the bootstrap buffer by `records.BOOTSTRAP`."""

    offset: int  # of its record
    source: str | None  # "hardware" or "virtual"; None if it was never made
    abi: int
    pid: int
    unix_time: float
    sizes: SubmitSizes
    handles: Mapping[int, int]
    before: Mapping[int, Blob]  # without any that were bound but could not be captured
    after: Mapping[int, Blob]
    errno: int | None  # None if it never returned
    seconds: float | None

    @property
    def outcome(self) -> str:
        if self.errno is None:
            return "never returned" if self.source else "not run"
        return _OUTCOMES.get(self.errno) or f"failed ({errno_name(self.errno)})"

    @property
    def changed_slots(self) -> list[int]:
        """The recorder stores a buffer again only if it has changed, so no bytes need comparing."""
        return [slot for slot, after in self.after.items() if after is not self.before.get(slot, after)]

    @property
    def inputs(self) -> dict[int, Blob]:
        """What slots 2 and up held before."""
        return {slot: buffer for slot, buffer in self.before.items() if 1 < slot < records.BOOTSTRAP}


@dataclass
class RecordIndex:
    """Where a recording's records are."""

    data: memoryview
    info: dict[str, Any] = field(default_factory=dict)
    buffer_sizes: dict[int, int] = field(default_factory=dict)  # by the offset of the DATA record
    endings: dict[int, int | None] = field(default_factory=dict)  # each SUBM record's DONE record
    problems: list[Problem] = field(default_factory=list)


class Submits(Sequence[RecordedSubmit]):
    """Each is read when it is asked for: a loop can leave a million."""

    def __init__(self, contents: RecordIndex) -> None:
        self._contents = contents
        self._offsets = list(contents.endings)

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int) -> RecordedSubmit:  # type: ignore[override]
        contents, offset, count = self._contents, self._offsets[index], records.BINDINGS
        source, abi, pid, nanoseconds, *rest = records.SUBMIT_RECORD.unpack_from(contents.data, _body(offset))
        sizes, handles, before = SubmitSizes(*rest[:3]), rest[3 : 3 + count], rest[3 + count :]
        errno, duration, after = None, None, []
        if (ending := contents.endings[offset]) is not None:
            _, errno, duration, *after = records.DONE_RECORD.unpack_from(contents.data, _body(ending))
        blobs = {
            place: Blob(contents.data).slice(_body(place), contents.buffer_sizes[place])
            for place in {*before, *after} & contents.buffer_sizes.keys()
        }

        def by_slot(places: Sequence[int]) -> dict[int, Blob]:
            return {slot: blobs[place] for slot, place in enumerate(places) if place in blobs}

        return RecordedSubmit(
            offset=offset,
            source=records.SOURCES[source],
            abi=abi,
            pid=pid,
            unix_time=nanoseconds / 1e9,
            sizes=sizes,
            handles={slot: handle for slot, handle in enumerate(handles) if handle},
            before=by_slot(before),
            after=by_slot(after),
            errno=errno,
            seconds=None if duration is None else duration / 1e9,
        )


def read_contents(data: Buffer, name: str, progress: Progress = no_progress) -> RecordIndex:
    contents, size = RecordIndex(memoryview(data)), len(data)
    if size < records.FILE_HEADER.size:
        raise DecodeError(f"{name}: the recording ends at {size:#x}, inside its header", size)
    magic, version = records.FILE_HEADER.unpack_from(data)
    if magic != records.MAGIC:
        raise DecodeError(f"{name} is not a recording", 0)
    if version != records.VERSION:
        raise DecodeError(
            f"{name} is a recording of version {version}, and this workbench reads only version "
            f"{records.VERSION}: update it",
            len(magic),
        )
    offset, count = records.FILE_HEADER.size, 0
    while offset < size:
        tag, length = records.RECORD_HEADER.unpack_from(data, offset) if _body(offset) <= size else (None, 0)
        # After a power cut, a file's last blocks may read as zeros.
        if tag in (None, bytes(4)) or (tag.isalpha() and _body(offset) + length > size):
            message = "the recording is cut short here, as a crash leaves it; the submits before are whole"
            contents.problems.append(Problem(offset, message, "warning"))
            break
        if fault := _add_record(contents, tag, offset, length):
            contents.problems.append(Problem(offset, f"{fault}; the rest of the recording is not read"))
            break
        offset, count = _body(offset) + length, count + 1
        if count % 4096 == 0:
            progress(offset, size)
    return contents


def _body(offset: int) -> int:
    return offset + records.RECORD_HEADER.size


def _add_record(contents: RecordIndex, tag: bytes, offset: int, length: int) -> str | None:
    """Returns what is wrong with it. Unknown tags and extra bytes, a later workbench's, are skipped."""
    body = contents.data[_body(offset) : _body(offset) + length]
    if not tag.isalpha():
        return "this is not the start of a record"
    if tag == records.DATA:
        contents.buffer_sizes[offset] = length
    elif tag == records.SUBMIT:
        if length < records.SUBMIT_RECORD.size or int.from_bytes(body[:4], "little") >= len(records.SOURCES):
            return "this submit's record is damaged"
        contents.endings[offset] = None
    elif tag == records.DONE:
        submit = int.from_bytes(body[:8], "little")
        if length < records.DONE_RECORD.size or submit not in contents.endings:
            return "this result belongs to no submit"
        contents.endings[submit] = offset
    elif tag == records.INFO:
        try:
            info = json.loads(bytes(body))
        except (ValueError, RecursionError):
            info = None
        if not isinstance(info, dict):
            return "this record's text is not a JSON object"
        contents.info |= info
    return None
