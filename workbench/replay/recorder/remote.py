"""Recording on an ssh target. One connection runs the command; another copies the recording as it grows."""

from __future__ import annotations

import os
import re
import shlex
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from captures.recording.records import RECORD_HEADER
from decoders.blob import Blob
from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.machines.link import LinkLost
from workbench.machines.machine import SshMachine
from workbench.machines.shell import linux_shell
from workbench.replay.native import PRELOAD
from workbench.replay.preload import ASAN_OPTION, LIBRARY_NAME, run_through
from workbench.replay.targets.diagnosis import connection_checks

_POLL_SECONDS = 0.25
_STEP_BYTES = 1 << 20

# The recording goes under the cache, since /tmp does not outlast a reboot. The folder in /tmp has a path that
# is plain enough for LD_PRELOAD and for any login shell.
_MAKE_FOLDERS = f"""
kept=$(mktemp -d "$cache/recording.XXXXXX") && folder=$(mktemp -d /tmp/anewb.XXXXXXXX) &&
ln -s "$built" "$folder/{LIBRARY_NAME}" && ln -s "$kept/run.anerec" "$folder/recording" || folder=
answer "$folder"
"""
_STOP_COMMAND = 'pid=$(cat "$folder/pid") && grep -qaF "$folder" "/proc/$pid/environ" && kill "$pid"'


class RemoteRecorder:
    """`start` is the recording's first bytes, which the local copy must have too."""

    def __init__(self, machine: SshMachine, command: Sequence[str], start: Blob, progress: Progress) -> None:
        self._machine, self._copied = machine, len(start)
        self._complete = True  # whether the target holds nothing that we lack
        shell = None
        try:
            self._shell = shell = linux_shell(machine, progress)
            shell.build(PRELOAD, progress)
        except BaseException as error:
            if shell:
                shell.link.close()
            if not isinstance(error, WorkbenchError):
                raise
            check = [*connection_checks(machine, "", error)][-1]
            raise WorkbenchError(f"cannot record on {machine.host}: {check}") from error
        try:
            self._prepare(command, start, progress)
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> RemoteRecorder:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(LinkLost):
            self._shell.holds('rm -rf "$folder"' + ' "$kept"' * self._complete, no_progress)
        self._shell.link.close()

    def run(self, output: Path, report: Callable[[str], None]) -> int:
        ended = threading.Event()
        self._complete = False
        with output.open("r+b") as stream, ThreadPoolExecutor(1) as pool:
            copying = pool.submit(self._follow, stream, ended)
            try:
                command = self._machine.command("sh", f"{self._folder}/run")
                status = run_through(command, self._machine.environment(), report)
            finally:
                ended.set()
            try:
                copying.result()
                self._shell.holds(_STOP_COMMAND, no_progress)  # with no terminal, Ctrl+C stops only ssh
                self._copy_new_records(stream)
            except (LinkLost, OSError) as error:
                raise WorkbenchError(
                    f"the recording could not all be copied from {self._machine.host} ({error}). "
                    f"{output} has the submits that arrived. All of them, with any that locked up "
                    f"the machine, are in {self._kept} there"
                ) from error
        self._complete = True
        return status

    def _prepare(self, command: Sequence[str], start: Blob, progress: Progress) -> None:
        shell, host = self._shell, self._machine.host
        if not shell.holds(f"command -v -- {shlex.quote(command[0])} >/dev/null", progress):
            raise WorkbenchError(f"cannot run {command[0]} on {host}: paths start from the home folder there")
        self._folder = folder = shell.ask(_MAKE_FOLDERS, progress)
        self._kept = shell.ask('answer "$kept/run.anerec"', progress)
        script = (
            f"echo $$ >{folder}/pid\n"
            f"export ANEWB_RECORD={folder}/recording\n"
            f"export LD_PRELOAD={folder}/{LIBRARY_NAME}${{LD_PRELOAD:+:$LD_PRELOAD}}\n"
            f"export ASAN_OPTIONS={ASAN_OPTION}${{ASAN_OPTIONS:+:$ASAN_OPTIONS}}\n"
            f"exec {shlex.join(command)}\n"
        )
        files = {'"$folder/run"': os.fsencode(script), '"$kept/run.anerec"': bytes(start)}
        write = " && ".join(f"printf '{_octal(data)}' >{name}" for name, data in files.items())
        if not (re.fullmatch(r"/tmp/anewb\.\w+", folder) and shell.holds(write, progress)):
            raise WorkbenchError(f"cannot prepare the recording on {host}: {shell.link.error_output()}")
        shell.holds('sync "$kept/run.anerec" "$kept" "$cache"', progress)

    def _follow(self, stream: BinaryIO, ended: threading.Event) -> None:
        while not ended.wait(_POLL_SECONDS):
            self._copy_new_records(stream)

    def _copy_new_records(self, stream: BinaryIO) -> None:
        """Only whole records count: the library takes back half a record that a killed process left."""
        script = f"""if tail -c +{self._copied + 1} "$kept/run.anerec" >"$kept/new"
            then answer $(wc -c <"$kept/new"); cat "$kept/new"; else answer; fi"""
        if not (answer := self._shell.ask(script, no_progress)).isdecimal():
            raise LinkLost(self._shell.link.error_output())
        end = stream.seek(self._copied) + int(answer)
        try:
            while left := end - stream.tell():
                stream.write(self._shell.link.receive(min(left, _STEP_BYTES), no_progress))
        finally:
            end = stream.tell()
            while (body := stream.seek(self._copied) + RECORD_HEADER.size) <= end:
                _, length = RECORD_HEADER.unpack(stream.read(RECORD_HEADER.size))
                if body + length > end:
                    break
                self._copied = body + length
            stream.truncate(self._copied)
            stream.flush()


def _octal(data: bytes) -> str:
    """For printf, in a form that has no character with a meaning to it or to the shell."""
    return "".join(f"\\{byte:03o}" for byte in data)
