"""Running someone else's program with the preload library, as `anewb virtual` and `anewb record` do."""

import os
import re
import resource
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from decoders.errors import WorkbenchError
from decoders.progress import Progress
from workbench.machines.machine import LocalMachine
from workbench.machines.shell import NoCompiler, NotLinux, linux_shell
from workbench.replay.native import PRELOAD

LIBRARY_NAME = "anewb-preload.so"
ASAN_OPTION = "verify_asan_link_order=0"  # or a sanitized program refuses to start behind our library

_MAX_FOLDER_BYTES = 70  # a socket's whole path must fit 108
_ELF_HEADER = struct.Struct("<6s26xQ14xHH")
_PT_INTERP = 3


class PreloadFolder:
    """A private folder that links to the compiled library. LD_PRELOAD splits at spaces and colons, and has
    no way to quote them, so the cache's own path will not do."""

    def __init__(self, feature: str, progress: Progress) -> None:
        if sys.platform != "linux":
            raise NotLinux(f"{feature} works only on Linux: it stands in front of the Linux driver")
        shell = linux_shell(LocalMachine(), progress)
        with closing(shell.link):
            try:
                library = shell.build(PRELOAD, progress)
            except NoCompiler:
                raise NoCompiler(f"{feature} needs a C compiler: install gcc or clang") from None
        parent = os.path.abspath(tempfile.gettempdir())
        plain = not re.search(r"[\s:$]", parent) and len(os.fsencode(parent)) <= _MAX_FOLDER_BYTES
        self._folder = tempfile.TemporaryDirectory(prefix="anewb-", dir=parent if plain else "/tmp")
        self.path = Path(self._folder.name)
        (self.path / LIBRARY_NAME).symlink_to(library)

    def environment(self) -> dict[str, str]:
        """What to add to a program's. An outer copy of the library is dropped: ours does its work too."""
        others = re.split(r"[ :]", os.environ.get("LD_PRELOAD", ""))
        kept = [library for library in others if library and not library.endswith(f"/{LIBRARY_NAME}")]
        return {
            "LD_PRELOAD": ":".join([str(self.path / LIBRARY_NAME), *kept]),
            "ASAN_OPTIONS": ":".join(filter(None, (ASAN_OPTION, os.environ.get("ASAN_OPTIONS")))),
        }

    def close(self) -> None:
        self._folder.cleanup()


def run_through(command: Sequence[str], environment: Mapping[str, str], report: Callable[[str], None]) -> int:
    """Run a program with our own input and output, and return its status as a shell would."""
    if LIBRARY_NAME in environment.get("LD_PRELOAD", "") and _is_static(command[0]):
        report(
            f"{command[0]} is statically linked, so its calls go straight to the kernel: link it dynamically"
        )
    sys.stdout.flush()
    try:
        process = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        raise WorkbenchError(f"cannot run {command[0]}: {error.strerror}") from error
    _allow_more_files()
    # The terminal sends Ctrl+C to the program too, which needs its device until it has dealt with it.
    handlers = {
        number: signal.signal(number, lambda number, _: _pass_on(number, process))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    try:
        status = process.wait()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def _is_static(program: str) -> bool:
    """Whether it is a 64-bit ELF file that asks for no dynamic loader."""
    with suppress(OSError, struct.error), open(shutil.which(program) or program, "rb") as stream:
        head = stream.read(1 << 14)
        magic, table, entry_size, count = _ELF_HEADER.unpack_from(head)
        kinds = (
            struct.unpack_from("<I", head, min(table + n * entry_size, len(head)))[0] for n in range(count)
        )
        return magic == b"\x7fELF\2\1" and _PT_INTERP not in kinds
    return False


def _pass_on(number: int, process: subprocess.Popen[bytes]) -> None:
    if number != signal.SIGINT or not _has_the_terminal():
        process.send_signal(number)


def _has_the_terminal() -> bool:
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _allow_more_files() -> None:
    """The virtual device holds one for each buffer, where the kernel would cost the program none."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
