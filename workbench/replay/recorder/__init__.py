"""Recording the submits of someone else's program, here or on an ssh target."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from captures.recording import records
from captures.replacing import sync_folder
from decoders.blob import Blob
from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.files import write_file
from workbench.machines.machine import SshMachine
from workbench.replay.preload import PreloadFolder, run_through
from workbench.replay.virtual.behaviour import Behaviour


def record(
    command: Sequence[str],
    output: Path,
    place: SshMachine | Behaviour | None,
    report: Callable[[str], None],
    progress: Progress = no_progress,
) -> int:
    """Run `command` with our own input and output, and return its status.

    `place` is the machine to run it on, how a virtual ANE is to behave, or None for this machine's own ANE.
    """
    start = records.file_start({"command": list(command)})
    variables = {"ANEWB_RECORD": os.path.abspath(output)}
    if isinstance(place, SshMachine):
        from workbench.replay.recorder.remote import RemoteRecorder

        with RemoteRecorder(place, command, start, progress) as remote:
            with _new_recording(output, start, (), report):
                pass
            return remote.run(output, report)
    if place is None:
        preload = PreloadFolder("the recorder", progress)
        environment, close = preload.environment(), preload.close
    else:
        from workbench.replay.virtual.device import VirtualDevice

        device = VirtualDevice(place, lambda reason: report(f"virtual ANE: {reason}"), progress)
        environment, close = device.environment, device.close
    try:
        with _new_recording(output, start, command, report):
            return run_through(command, {**os.environ, **environment, **variables}, report)
    finally:
        close()


@contextmanager
def _new_recording(
    path: Path, start: Blob, inputs: Sequence[str], report: Callable[[str], None]
) -> Iterator[None]:
    """It is written in place, so that a crash leaves it. If the command cannot start, all is as it was."""
    earlier = _set_aside(path, inputs)
    try:
        write_file(path, start)
        sync_folder(path.parent)
        if earlier:
            report(f"the earlier {path.name} is kept as {earlier.name}")
        yield
    except WorkbenchError:
        with suppress(OSError):
            path.unlink()
        if earlier:
            earlier.rename(path)
        raise


def _set_aside(path: Path, inputs: Sequence[str]) -> Path | None:
    """A recording cannot be made again, so one that is in the way gets a numbered name."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return None
    if not path.is_file():
        raise WorkbenchError(f"cannot record to {path}: a recording must be a regular file")
    with path.open("rb") as stream:
        is_recording = stream.read(len(records.MAGIC)) == records.MAGIC
    if not is_recording or any(os.path.exists(word) and path.samefile(word) for word in inputs):
        why = "the command uses it" if is_recording else "it is not a recording"
        raise WorkbenchError(f"{path} is there already, and {why}: choose another name")
    names = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in itertools.count(1))
    return path.rename(next(name for name in names if not os.path.lexists(name)))
