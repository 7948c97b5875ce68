"""Writing output files: whole or not at all, and never over a capture."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from captures.replacing import replacing
from decoders.blob import Blob
from decoders.errors import WorkbenchError
from workbench.folders import cache_folder

_HEAD_BYTES = 0x1000
_DATABASE_MAGIC = b"SQLite format 3\0"


def require_writable(path: Path, *, inputs: Iterable[str | Path] = ()) -> None:
    """Raise WorkbenchError if `path` is one of `inputs`, a capture or a project file, or has no folder.

    An earlier output is no capture until something else changes it, so that a command can be run again.
    """
    if os.path.exists(path) and any(os.path.exists(other) and path.samefile(other) for other in inputs):
        raise WorkbenchError(
            f"{path} is the capture itself, and captures are never overwritten: choose another name"
        )
    # An open database is known by its log: to read it as a plain file would drop this process's locks on it.
    if os.path.exists(f"{os.path.realpath(path)}-wal") or (head := _head(path)).startswith(_DATABASE_MAGIC):
        raise WorkbenchError(f"{path} is a database, such as a project file: choose another name")
    if head and not os.path.exists(_receipt(path)) and _holds_capture(path):
        raise WorkbenchError(
            f"{path} holds a capture, and captures are never overwritten: choose another name, or remove it"
        )
    if not os.path.isdir(path.parent):
        raise WorkbenchError(f"cannot write {path}: there is no folder {path.parent}")


def keep_as_capture(path: Path) -> None:
    """From now on, no output replaces this one."""
    with suppress(OSError):
        _receipt(path).unlink()


def _receipt(path: Path) -> Path:
    """An empty file, which exists if `path` is still as `output_file` wrote it."""
    status = path.stat()
    stamp = ascii((os.path.realpath(path), status.st_size, status.st_mtime_ns))
    return cache_folder() / "outputs" / hashlib.sha256(stamp.encode()).hexdigest()[:32]


def _holds_capture(path: Path) -> bool:
    from captures.load import is_capture

    return _holds_program(path) or is_capture(path)


def _head(path: Path) -> bytes:
    """The start of a plain file; empty for anything else, and for one that cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(_HEAD_BYTES)
    return b""


def _holds_program(path: Path) -> bool:
    if not (head := _head(path)):
        return False
    from captures.recording import records
    from decoders.containers import looks_like_program
    from decoders.tasks.framing import SIZED_PREFIX

    return head.startswith((records.MAGIC, SIZED_PREFIX)) or (b"\0" in head and looks_like_program(head))


@contextmanager
def output_file(path: str | Path, *, inputs: Iterable[str | Path] = ()) -> Iterator[BinaryIO]:
    """A file that appears at `path` only if the block ends well.

    It replaces only what `require_writable` allows, and a program only with a program.
    """
    path = Path(path)
    require_writable(path, inputs=inputs)
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be renamed over
            with path.open("wb") as stream:
                yield stream
            return
        final = path.resolve()
        with replacing(final) as stream:
            yield stream
            stream.flush()
            if _holds_program(final) and not _holds_program(Path(stream.name)):
                raise WorkbenchError(f"{path} holds a program, which this would destroy: choose another name")
            keep_as_capture(final)  # drops the old receipt
        with suppress(OSError):  # with no receipt, the file is only the safer
            (receipt := _receipt(final)).parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise WorkbenchError(f"cannot write {path}: {error.strerror or error}") from error


def write_file(path: str | Path, data: bytes | Blob, *, inputs: Iterable[str | Path] = ()) -> None:
    with output_file(path, inputs=inputs) as stream:
        stream.writelines(Blob(data).chunks())
