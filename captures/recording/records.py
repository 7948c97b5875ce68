"""The records of a recording, as docs/formats.md describes them and the preload library writes them."""

import json
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from decoders.blob import Blob
from decoders.meaning.streams import SLOT_COUNT

MAGIC = b"\x89ANEREC\n"
VERSION = 1
BOOTSTRAP = SLOT_COUNT  # its place in a record's list of buffers
BINDINGS = SLOT_COUNT + 1
SOURCES = (None, "hardware", "virtual")  # None: a submit that was put together, and has not been made

INFO, DATA, SUBMIT, DONE = b"INFO", b"DATA", b"SUBM", b"DONE"

FILE_HEADER = struct.Struct("<8sI4x")
RECORD_HEADER = struct.Struct("<4s4xQ")
SUBMIT_RECORD = struct.Struct(f"<III4xQQII{BINDINGS}I4x{BINDINGS}Q")
SUBMIT_BYTES = RECORD_HEADER.size + SUBMIT_RECORD.size
DONE_RECORD = struct.Struct(f"<QI4xQ{BINDINGS}Q")


class LinuxErrno(IntEnum):
    """What the drivers return. `errno` will not do: macOS numbers these differently."""

    EPERM = 1
    ENOENT = 2
    EINTR = 4
    EIO = 5
    ENOMEM = 12
    EACCES = 13
    EFAULT = 14
    EBUSY = 16
    ENODEV = 19
    EINVAL = 22
    ENOTTY = 25
    ENOSPC = 28
    EOPNOTSUPP = 95
    ETIMEDOUT = 110
    ECANCELED = 125


def errno_name(number: int) -> str:
    return next((known.name for known in LinuxErrno if known == number), f"errno {number}")


def unrecorded_reason(info: Mapping[str, object]) -> str | None:
    """Why the recorder could not see what the command ran, if it knew."""
    if not isinstance(abi := info.get("unrecorded_abi"), int):
        return None
    return f"the command used a driver with ABI {abi}, as on an M2 or later, and that ABI is not recorded"


@dataclass(frozen=True)
class SubmitSizes:
    tsk_size: int  # the whole chain
    td_count: int
    td_size: int  # the first task


def record(tag: bytes, payload: bytes | Blob) -> Blob:
    return Blob(RECORD_HEADER.pack(tag, len(payload)), payload)


def info_record(info: Mapping[str, object]) -> Blob:
    return record(INFO, json.dumps(info).encode())


def file_start(info: Mapping[str, object]) -> Blob:
    """A recording with no submits yet."""
    return Blob(FILE_HEADER.pack(MAGIC, VERSION), info_record(info))


def done_record(submit_offset: int, errno: int, seconds: float) -> Blob:
    """The end of a submit, without the buffers after it."""
    return record(DONE, DONE_RECORD.pack(submit_offset, errno, round(seconds * 1e9), *[0] * BINDINGS))


def one_submit(
    info: Mapping[str, object],
    sizes: SubmitSizes,
    buffers: Mapping[int, Blob],
    *,
    source: str | None = None,
    abi: int = 0,
    unix_time: float = 0,
) -> Blob:
    """A recording that ends with its one SUBM record. Slot 0 comes first, and is the bootstrap buffer too."""
    data = file_start(info)
    handles, places = [0] * BINDINGS, [0] * BINDINGS
    for handle, (slot, contents) in enumerate(sorted(buffers.items()), 1):
        handles[slot], places[slot] = handle, len(data)
        data = Blob(data, record(DATA, contents))
    handles[BOOTSTRAP], places[BOOTSTRAP] = handles[0], places[0]
    about = (SOURCES.index(source), abi, 0, round(unix_time * 1e9))
    submit = SUBMIT_RECORD.pack(*about, sizes.tsk_size, sizes.td_count, sizes.td_size, *handles, *places)
    return Blob(data, record(SUBMIT, submit))
