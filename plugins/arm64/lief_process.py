"""Runs `containers.py` as a program. Loading LIEF takes half a second, so it is kept for the next file."""

import atexit
import json
import select
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

from plugins.arm64 import containers
from plugins.arm64.containers import BinaryLayout
from workbench.plugin_api import Progress, WorkbenchError

LAYOUT_TIMEOUT_S = 60
"""How long the container's headers and symbols may take to read, plus a second for each megabyte."""

_idle: list[subprocess.Popen[bytes]] = []


def read_layout(data: bytes, name: str, arch: str, progress: Progress) -> BinaryLayout:
    """A process that gives no answer is ended."""
    child = _take_child()
    try:
        with tempfile.NamedTemporaryFile() as copy:
            copy.write(data)
            copy.flush()
            answer = _ask(child, [copy.name, arch], name, LAYOUT_TIMEOUT_S + (len(data) >> 20), progress)
    except BaseException:
        _end(child)
        raise
    if not answer.endswith(b"\n"):
        cause = _end(child).strip().rpartition("\n")[2] or f"status {child.returncode}"
        raise WorkbenchError(f"{name} seems damaged: LIEF stopped while reading it ({cause})")
    _idle.append(child)
    layout = json.loads(answer)
    if "error" in layout:
        raise WorkbenchError(f"{name} {layout['error']}")
    return layout


def _take_child() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        while (child := _idle.pop()).poll() is not None:
            _end(child)
        return child
    pipe = subprocess.PIPE
    return subprocess.Popen([sys.executable, "-P", containers.__file__], stdin=pipe, stdout=pipe, stderr=pipe)


def _ask(
    child: subprocess.Popen[bytes], request: list[str], name: str, allowed_s: int, progress: Progress
) -> bytes:
    assert child.stdin and child.stdout
    deadline = time.monotonic() + allowed_s
    with suppress(BrokenPipeError):
        child.stdin.write(f"{json.dumps(request)}\n".encode())
        child.stdin.flush()
    while not select.select([child.stdout], [], [], 0.1)[0]:
        progress(0, 0)
        if time.monotonic() > deadline:
            raise WorkbenchError(f"{name} seems damaged: reading its symbols took over {allowed_s} s")
    return child.stdout.readline()


def _end(child: subprocess.Popen[bytes]) -> str:
    """What it said on its way out."""
    child.kill()
    return child.communicate()[1].decode(errors="replace")


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop())
