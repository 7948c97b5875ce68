"""Pipes to a child process that never block for long: every wait has a limit and can be cancelled."""

import contextlib
import os
import selectors
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence

from decoders.blob import Blob
from decoders.errors import WorkbenchError
from decoders.progress import Progress

_POLL_SECONDS = 0.05
_EXIT_SECONDS = 0.2
_LAST_SUBMIT_SECONDS = 10
_STEP_BYTES = 1 << 20
_ERROR_BYTES = 2000


class LinkLost(WorkbenchError):
    """The other end went away, fell silent or stopped making sense."""


class Link:
    """`patience` is how many seconds of silence count as a lost connection."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], patience: float) -> None:
        self.patience = patience
        self._received = bytearray()
        # A file, since a persistent ssh master would keep a pipe open for ever.
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the link
        try:
            # In a session of its own there is no terminal to prompt on, and Ctrl+C cannot cut a job short.
            self._process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            self._errors.close()
            raise LinkLost(f"cannot run {command[0]}: {error.strerror}") from error
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        os.set_blocking(self._input.fileno(), False)

    def send(self, data: Blob, progress: Progress) -> None:
        sent = 0
        for chunk in data.chunks(_STEP_BYTES):
            while chunk:
                self._wait(self._input.fileno(), selectors.EVENT_WRITE, progress, sent, len(data))
                try:
                    count = os.write(self._input.fileno(), chunk)
                except BlockingIOError:
                    continue
                except OSError:  # not BrokenPipeError for the caller: that means our own stdout
                    raise self._ended() from None
                chunk, sent = chunk[count:], sent + count

    def receive(self, size: int, progress: Progress) -> bytes:
        while len(self._received) < size:
            self._receive_more(progress)
        with memoryview(self._received) as view:
            data = bytes(view[:size])
        del self._received[:size]
        return data

    def receive_line(self, progress: Progress) -> bytes:
        while (end := self._received.find(b"\n")) < 0:
            if len(self._received) > _STEP_BYTES:
                raise LinkLost("the other end sends data that is not ours")
            self._receive_more(progress)
        return self.receive(end + 1, progress)[:-1]

    def error_output(self) -> str:
        """The last of what the process has said on stderr."""
        start = max(os.fstat(self._errors.fileno()).st_size - _ERROR_BYTES, 0)
        text = os.pread(self._errors.fileno(), _ERROR_BYTES, start).decode(errors="replace")
        return "\n".join(filter(None, (line.strip("@ \t") for line in text.splitlines())))

    @property
    def is_closed(self) -> bool:
        return self._input.closed

    def close(self) -> None:
        """Returns at once. A helper that is in a submit is left to finish it and free its buffers."""
        if self.is_closed:
            return
        for stream in (self._input, self._output, self._errors):
            stream.close()
        if not self._exits_within(_EXIT_SECONDS):
            self._signal(signal.SIGTERM)
            threading.Thread(target=self._reap, daemon=True).start()

    def _reap(self) -> None:
        if not self._exits_within(_LAST_SUBMIT_SECONDS):
            self._signal(signal.SIGKILL)
            self._process.wait()

    def _signal(self, number: int) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self._process.pid, number)

    def _exits_within(self, seconds: float) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None

    def _receive_more(self, progress: Progress) -> None:
        self._wait(self._output.fileno(), selectors.EVENT_READ, progress, 0, 0)
        if not (data := os.read(self._output.fileno(), _STEP_BYTES)):
            raise self._ended()
        self._received += data

    def _wait(self, file: int, event: int, progress: Progress, done: int, total: int) -> None:
        deadline = time.monotonic() + self.patience
        with selectors.DefaultSelector() as selector:
            selector.register(file, event)
            while True:
                progress(done, total)
                if selector.select(_POLL_SECONDS):
                    return
                if time.monotonic() > deadline:
                    raise LinkLost(f"there was no answer for {self.patience:g} s")

    def _ended(self) -> LinkLost:
        status = f" with status {self._process.returncode}" if self._exits_within(_EXIT_SECONDS) else ""
        return LinkLost(self.error_output() or f"the connection ended{status}")
