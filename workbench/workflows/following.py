"""Following a log that is being written, in a file or through a pipe."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Unpack

from captures.source import CaptureBytes
from captures.tailing import SavedPipe, is_pipe
from captures.trace.following import Follower, Growth
from captures.trace.logs import check_is_log, looks_like_log
from decoders import limits
from decoders.errors import LimitError
from decoders.progress import Progress, no_progress
from workbench import folders
from workbench.workflows.opening import ReadOptions, field_table

POLL_SECONDS = 0.1

_SNIFFED_BYTES = 1 << 20


def follower_of(path: Path) -> Follower:
    """A pipe is saved from now on, until the follower is closed."""
    return Follower(SavedPipe(path, folders.data_folder() / "pipes") if is_pipe(path) else path)


def follow(
    path: str | Path, on_saving: Callable[[Path], object] | None = None, **options: Unpack[ReadOptions]
) -> Generator[Growth]:
    """The log as it is now, and again whenever lines have come. It ends with a pipe, and never with a file.

    `on_saving` is told where a pipe is saved.
    """
    table = options.get("table") or field_table(options.get("project"))
    progress = options.get("progress", no_progress)
    follower = follower_of(Path(path))
    try:
        if follower.pipe and on_saving:
            on_saving(follower.path)
        while not follower.ended:
            if growth := follower.poll(table, options.get("base"), progress):
                if follower.ended and not growth.trace.damage:
                    check_is_log(growth.source, growth.trace.columns)
                yield growth
            progress = no_progress  # only catching up takes long
            time.sleep(0 if follower.ended else POLL_SECONDS)
    finally:
        follower.close()


def wait_for_log(pipe: SavedPipe, progress: Progress) -> bytes | None:
    """None as soon as a pipe shows itself to be a plain log. Anything else is returned whole, not kept."""
    sniffed, ended = 0, False
    while not ended:
        ended = pipe.ended.wait(2 * POLL_SECONDS)
        progress(0, 0)
        size = pipe.path.stat().st_size
        if sniffed < size and (ended or sniffed < _SNIFFED_BYTES or size > 2 * sniffed):
            source, sniffed = CaptureBytes.from_path(pipe.path), size
            if not source.compression and source.encoding and looks_like_log(source):
                return None
        if size > limits.MAX_IN_MEMORY_BYTES:
            raise LimitError(
                f"{pipe.name} gave more than {limits.MAX_IN_MEMORY_BYTES:,} bytes, the limit for a pipe that "
                "is no plain log: save it as a file first"
            )
    if pipe.failure:
        raise pipe.failure
    data = pipe.path.read_bytes()
    pipe.path.unlink()
    return data
