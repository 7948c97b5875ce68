"""Opening a capture of any kind. The kind is found from the content, never from the name."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from captures.coreml import NotCompiled, file_kind, model_kind
from captures.reader import Capture, LoadOptions, Reader
from captures.source import CaptureBytes
from captures.text import archive_kind
from decoders.blob import Buffer
from decoders.errors import DecodeError, WorkbenchError
from decoders.progress import Progress, no_progress

_BINARY_HEADER_BYTES = 64


def load(
    path: str | Path,
    options: LoadOptions | None = None,
    readers: Sequence[Reader] = (),
    progress: Progress = no_progress,
) -> Capture:
    """Read a file, or standard input for `-`. `readers` are tried before the built-in ones."""
    return load_source(CaptureBytes.from_path(path), options, readers, progress)


def load_bytes(
    data: Buffer,
    name: str,
    options: LoadOptions | None = None,
    readers: Sequence[Reader] = (),
    progress: Progress = no_progress,
) -> Capture:
    """Read a capture that is in memory, such as pasted text."""
    return load_source(CaptureBytes.from_bytes(data, name), options, readers, progress)


def load_source(
    source: CaptureBytes,
    options: LoadOptions | None = None,
    readers: Sequence[Reader] = (),
    progress: Progress = no_progress,
) -> Capture:
    options = options or LoadOptions()
    if not source.head:
        raise DecodeError(f"{source.name} is empty", 0)
    for reader in _readers(source, readers):
        if reader.sniff(source):
            return reader.read(source, options, progress)
    if kind := model_kind(source.path) if source.path else file_kind(source.head, source.name):
        raise NotCompiled(source.path, kind)
    if source.encoding is None:
        return _read_program(source, options, progress)
    from captures.trace.logs import read_log

    return read_log(source, options, progress)  # its first event may come after any amount of other text


def is_capture(path: Path) -> bool:
    """Whether a file starts like a capture in one of the built-in formats."""
    try:
        source = CaptureBytes.from_path(path.absolute())
        return bool(source.head) and any(reader.sniff(source) for reader in _readers(source, ()))
    except WorkbenchError:
        return False


def _readers(source: CaptureBytes, added: Sequence[Reader]) -> Iterator[Reader]:
    """In the order they are tried. Each is imported only when its turn comes, to keep programs quick."""
    yield from added
    if archive := archive_kind(source.head):  # its members may be plain to see, but are not one capture
        raise DecodeError(f"{source.name} is a {archive} archive: unpack it, and open what it holds", 0)
    if b"\0" in source.head[:_BINARY_HEADER_BYTES]:  # zeros and weights can pass for text, but no header can
        from captures.recording import READER as RECORDINGS
        from decoders.containers import looks_like_program

        yield RECORDINGS
        yield Reader("program", lambda source: looks_like_program(source.head), _read_program)
    if source.encoding is not None:
        from captures.trace.logs import READER as LOGS

        yield LOGS  # before dumps, since tracers print hex dumps between their events
        from captures.dumps import READERS as DUMPS

        yield from DUMPS


def _read_program(source: CaptureBytes, options: LoadOptions, progress: Progress) -> Capture:
    """The decoder also names what is no program, since it can tell a damaged container from another file."""
    from decoders.containers import decode_program

    return decode_program(
        source.data(progress),
        source.name,
        table=options.table,
        generation=options.generation,
        progress=progress,
    )
