"""A Mac, this one or one that ssh reaches: a temporary folder there, files to and from it, and the helper."""

from __future__ import annotations

import io
import os
import plistlib
import posixpath
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decoders.blob import Blob
from decoders.errors import LimitError, WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.coreml.native import MAC_HELPER
from workbench.machines.link import LinkLost
from workbench.machines.machine import Machine, SshMachine
from workbench.machines.shell import CONNECT_SECONDS, Shell

STAND_IN_VARIABLE = "ANEWB_MAC_ROOT"
"""On the machine that compiles: a folder of stand-in libraries to use in place of Apple's."""

_VERSION_FILE = "/System/Library/CoreServices/SystemVersion.plist"
_STEP_BYTES = 1 << 20
_SMALL_FILE_BYTES = 1 << 20
_LOG_BYTES = 4000

# The shell tidies up however it ends, since a connection that is cut leaves nobody else to do it.
_PROLOGUE = f"""
root=${{{STAND_IN_VARIABLE}:-}} work=
ulimit -c 0
tidy() {{ cd / && {{ [ -z "$work" ] || rm -rf "$work"; }}; work=; }}
trap 'trap "" HUP INT TERM PIPE; tidy' EXIT
trap 'exit 1' HUP INT TERM PIPE
answer "$root"
"""
_ENTER_FOLDER = 'work=$(mktemp -d "${TMPDIR:-/tmp}/anewb.XXXXXXXX") && cd "$work" && work=$(pwd -P) || tidy'


class NotAMac(WorkbenchError):
    """The machine runs some other system."""


class MacFault(WorkbenchError):
    """The Mac cannot compile anything until something there is put right."""


@dataclass(frozen=True)
class HelperRun:
    exit_status: int
    report: dict[str, str]
    log: str  # the last of what Apple's libraries printed


class Mac:
    """One connection, which serves any number of compiles. Raises LinkLost if it cannot be reached."""

    def __init__(self, name: str, machine: Machine, progress: Progress) -> None:
        self.name = name
        self._shell = shell = Shell(machine, progress)
        try:
            self.is_stand_in = bool(root := shell.ask(_PROLOGUE, progress))
            if shell.system != "macOS" and not self.is_stand_in:
                raise NotAMac(f"it runs {shell.system}, and Apple's compiler needs macOS")
            self.macos = macos_version(self.fetch_small(root + _VERSION_FILE, progress))
            built = shell.build(MAC_HELPER, progress)  # relative, if ANEWB_HOME is
            self._helper = posixpath.join(shell.ask('answer "$PWD"', progress), built)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._shell.link.close()

    @contextmanager
    def temporary_folder(self, progress: Progress) -> Iterator[str]:
        """Its whole path. Within the block, other paths start from it."""
        if not (folder := self._shell.ask(f'{_ENTER_FOLDER}\nanswer "$work"', progress)):
            raise MacFault(
                f"cannot make a temporary folder on {self.name}: {self._shell.link.error_output()}"
            )
        try:
            yield folder
        finally:
            if not self._shell.link.is_closed:
                with suppress(LinkLost):
                    self._shell.holds("tidy", no_progress)

    def send(self, files: Mapping[str, Path | bytes], progress: Progress) -> None:
        sizes = {
            name: len(file) if isinstance(file, bytes) else file.stat().st_size
            for name, file in files.items()
        }
        done, total = 0, sum(sizes.values())

        def report(*_: int) -> None:
            progress(done, total)

        for name, file in files.items():
            self.make_folder(posixpath.dirname(name) or ".", report)
            path, size = shlex.quote(f"./{name}"), sizes[name]
            # If the copy fails the shell must end, or it would read the rest of the file as commands.
            copy = f"head -c {size} >{path} || exit" if size else f"true >{path} || exit"
            with self._exchange(), io.BytesIO(file) if isinstance(file, bytes) else file.open("rb") as stream:
                self._shell.ask(f"answer ready; {copy}; answer written", report)
                while size:
                    if not (chunk := stream.read(min(size, _STEP_BYTES))):
                        raise WorkbenchError(f"{name} was cut short while it was being sent: try again")
                    self._shell.link.send(Blob(chunk), report)
                    done, size = done + len(chunk), size - len(chunk)
                self._shell.next_answer(report)

    def fetch(self, path: str, limit: int, progress: Progress) -> Blob | None:
        """None if there is no such file."""
        word = shlex.quote(path)
        with self._exchange():
            answer = self._shell.ask(f"answer $([ -f {word} ] && wc -c <{word})", progress)
        if not answer.isdecimal():
            return None
        if (size := int(answer)) > limit:
            raise LimitError(f"{path} on {self.name} has {size:,} bytes, past the limit of {limit:,}")
        data = bytearray()
        with self._exchange():
            if size:
                self._shell.ask(f"answer ready; head -c {size} <{word} || exit", progress)
            while len(data) < size:
                data += self._shell.link.receive(min(size - len(data), _STEP_BYTES), progress)
        return Blob(data)

    def fetch_small(self, path: str, progress: Progress) -> bytes:
        """Empty if there is no such file."""
        return bytes(self.fetch(path, _SMALL_FILE_BYTES, progress) or b"")

    def has_file(self, path: str, progress: Progress) -> bool:
        with self._exchange():
            return self._shell.holds(f"[ -f {shlex.quote(path)} ]", progress)

    def make_folder(self, path: str, progress: Progress) -> None:
        self._require(f"mkdir -p -- {shlex.quote(path)}", progress)

    def move(self, source: str, destination: str, progress: Progress) -> None:
        self._require(f"mv -- {shlex.join([source, destination])}", progress)

    def run_helper(self, arguments: list[str], seconds: int, progress: Progress) -> HelperRun:
        """`arguments` follow the time limit, as mac_helper.c lists them."""
        script = f"""rm -f report
            {shlex.quote(self._helper)} "$root" {seconds} {shlex.join(arguments)} >whole-log 2>&1
            status=$?; tail -c {_LOG_BYTES} whole-log >log; answer "$status" """
        self._shell.link.patience = seconds + CONNECT_SECONDS
        with self._exchange():
            status = self._shell.ask(script, progress)
        self._shell.link.patience = CONNECT_SECONDS
        report, log = (self.fetch_small(name, progress) for name in ("report", "log"))
        return HelperRun(int(status), parse_report(report), log.decode(errors="replace").strip())

    def _require(self, script: str, progress: Progress) -> None:
        with self._exchange():
            succeeded = self._shell.holds(script, progress)
        if not succeeded:
            raise MacFault(f"cannot write on {self.name}: {self._shell.link.error_output()}")

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        """One that stops halfway leaves the shell out of step, so it ends the connection."""
        try:
            yield
        except LinkLost as error:
            self.close()
            raise LinkLost(f"the connection to {self.name} was lost: {error}") from error
        except BaseException:
            self.close()
            raise


def may_be_mac(machine: Machine) -> bool:
    """False only if that is known without reaching it."""
    return (
        isinstance(machine, SshMachine) or sys.platform == "darwin" or bool(os.environ.get(STAND_IN_VARIABLE))
    )


def parse_report(data: bytes) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in os.fsdecode(data).split("\n") if line)


def parse_plist(data: bytes) -> dict[str, Any]:
    """Empty if it is not a property list's dictionary: none that comes from a Mac is essential."""
    try:
        value = plistlib.loads(data)
    except Exception:  # plistlib lets through the errors of expat, struct and others
        return {}
    return value if isinstance(value, dict) else {}


def macos_version(version_file: bytes) -> str:
    """As in `26.1 (25B78)`."""
    keys = parse_plist(version_file)
    version, build = keys.get("ProductVersion"), keys.get("ProductBuildVersion")
    if not isinstance(version, str):
        return "unknown"
    return f"{version} ({build})" if isinstance(build, str) else version
