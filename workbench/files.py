"""Writing output files: whole or not at all, and never over a capture."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from decoders.blob import Blob
from decoders.errors import WorkbenchError


def require_writable(path: Path, *, inputs: Iterable[str | Path] = ()) -> None:
    """Raise WorkbenchError if `path` is one of `inputs`, or its folder is missing."""
    if os.path.exists(path) and any(os.path.exists(other) and path.samefile(other) for other in inputs):
        raise WorkbenchError(
            f"{path} is the capture itself, and captures are never overwritten: choose another name"
        )
    if not os.path.isdir(path.parent):
        raise WorkbenchError(f"cannot write {path}: there is no folder {path.parent}")


@contextmanager
def output_file(path: str | Path, *, inputs: Iterable[str | Path] = ()) -> Iterator[BinaryIO]:
    """A file that appears at `path` only if the block ends well. It refuses to replace any of `inputs`."""
    path = Path(path)
    require_writable(path, inputs=inputs)
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be renamed over
            with path.open("wb") as stream:
                yield stream
            return
        final = path.resolve()
        partial = final.with_name(f".anewb-{secrets.token_hex(6)}.part")
        try:
            with partial.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise WorkbenchError(f"cannot write {path}: {error.strerror or error}") from error


def write_file(path: str | Path, data: bytes | Blob, *, inputs: Iterable[str | Path] = ()) -> None:
    with output_file(path, inputs=inputs) as stream:
        stream.writelines(Blob(data).chunks())
