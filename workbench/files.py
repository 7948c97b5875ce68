"""Writing output files: whole or not at all, and never over a capture."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from decoders.blob import Blob
from decoders.errors import WorkbenchError


@contextmanager
def output_file(path: str | Path, *, inputs: Iterable[str | Path] = ()) -> Iterator[BinaryIO]:
    """A file that appears at `path` only if the block ends well. It refuses to replace any of `inputs`."""
    path = Path(path)
    if os.path.exists(path) and any(os.path.exists(other) and path.samefile(other) for other in inputs):
        raise WorkbenchError(
            f"{path} is the capture itself, and captures are never overwritten: choose another name"
        )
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
