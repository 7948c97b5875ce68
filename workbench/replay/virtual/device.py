"""A running virtual ANE: the server that the preload library calls, and its stand-ins for /dev and /sys."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import socket
import struct
import threading
from collections.abc import Callable
from pathlib import Path

from decoders.progress import Progress, no_progress
from workbench.replay.preload import PreloadFolder
from workbench.replay.virtual.behaviour import Behaviour, Missing
from workbench.replay.virtual.driver import Driver, Handles, Refusal

_OPEN, _MMAP = 0, 1  # the other calls go by their ioctl request
_MESSAGE = struct.Struct("<I4x256s")
_MMAP_ARGUMENT = struct.Struct("<QQ")
_DEVICE = "sys/class/accel/accel0/device"


class VirtualDevice:
    """Programs that are started with `environment` find it at /dev/accel/accel0, until it is closed.

    `report` is told why each failed call failed, which an errno cannot say, and once of each warning.
    """

    def __init__(
        self,
        behaviour: Behaviour | None = None,
        report: Callable[[str], None] | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self._behaviour, self._report = behaviour or Behaviour(), report
        self._driver = Driver(self._behaviour, self._set_attribute, self._warn)
        self._warned: set[str] = set()
        self._connections: set[socket.socket] = set()
        self._preload = PreloadFolder("the virtual ANE", progress)
        self.environment = self._preload.environment() | {"ANEWB_VIRTUAL": str(self._preload.path)}
        self._make_stand_ins()
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.bind(str(self._preload.path / "device"))
        self._listener.listen()
        self._acceptor = threading.Thread(target=self._accept, name="virtual ANE", daemon=True)
        self._acceptor.start()

    def __enter__(self) -> VirtualDevice:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._driver.remove()
        _hang_up(self._listener)
        self._acceptor.join()
        self._listener.close()
        for connection in tuple(self._connections):
            _hang_up(connection)
        self._preload.close()

    def _make_stand_ins(self) -> None:
        abi, missing = self._behaviour.abi, self._behaviour.missing
        compatible = "apple,t6021-ane\0" if abi == 2 else "apple,t8103-ane\0"
        self._write("sys/class/accel/virtual_id", f"{secrets.token_hex(8)}\n")
        if missing:
            self._place("sys/bus/platform/devices").mkdir()
        if missing in (Missing.MODULE, Missing.PERMISSION):
            self._write("sys/bus/platform/devices/26bc04000.ane/of_node/compatible", compatible)
        if missing is not Missing.MODULE:
            self._place("sys/module/ane").mkdir()
        if missing in (None, Missing.PERMISSION):
            self._place("dev/accel/accel0").symlink_to(os.devnull)  # to stat(), a character device
            self._write(f"{_DEVICE}/of_node/compatible", compatible)
            if abi == 1:
                self._write("sys/module/ane/version", "virtual\n")
                self._driver.publish_attributes()

    def _set_attribute(self, name: str, text: str) -> None:
        with contextlib.suppress(OSError):  # the folder goes when the device is closed
            (self._preload.path / _DEVICE / name).write_text(text, "utf-8")

    def _warn(self, message: str) -> None:
        if self._report and message not in self._warned:
            self._warned.add(message)
            self._report(f"warning: {message}")

    def _place(self, name: str) -> Path:
        path = self._preload.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _write(self, name: str, text: str) -> None:
        self._place(name).write_text(text, "utf-8")

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                self._connections.add(connection)
                threading.Thread(target=self._serve_file, args=(connection,), daemon=True).start()

    def _serve_file(self, connection: socket.socket) -> None:
        """One connection is one open file. It ends when the last descriptor of it is closed."""
        handles: Handles = {}
        try:
            while True:
                message, files, _, _ = socket.recv_fds(connection, _MESSAGE.size, 1, socket.MSG_CMSG_CLOEXEC)
                if not message:
                    break
                for file in files:  # none if the program called write() on the device
                    with socket.socket(fileno=file) as caller:
                        self._answer(caller, handles, message.ljust(_MESSAGE.size, b"\0"))
        except OSError:
            pass  # the program has gone
        finally:
            self._connections.discard(connection)
            connection.close()
            self._driver.close_file(handles)

    def _answer(self, caller: socket.socket, handles: Handles, message: bytes) -> None:
        call, argument = _MESSAGE.unpack(message)
        number, memory = 0, []
        try:
            if call == _OPEN:
                number = self._open_errno()
            elif call == _MMAP:
                memory.append(self._driver.memory_to_map(handles, *_MMAP_ARGUMENT.unpack_from(argument)))
            else:
                argument = self._driver.ioctl(handles, call, argument)
        except Refusal as refusal:
            number = self._explain(refusal.number, str(refusal))
        except (OSError, MemoryError) as error:
            number = self._explain(errno.ENOMEM, f"the virtual device is out of memory or files: {error}")
        with contextlib.suppress(OSError):  # a caller that was killed may share the file with others
            socket.send_fds(caller, [_MESSAGE.pack(number, argument)], memory, socket.MSG_NOSIGNAL)
        for file in memory:
            os.close(file)

    def _open_errno(self) -> int:
        missing = self._behaviour.missing
        return 0 if missing is None else errno.EACCES if missing is Missing.PERMISSION else errno.ENOENT

    def _explain(self, number: int, reason: str) -> int:
        with contextlib.suppress(OSError):  # the folder goes when the device is closed
            (self._preload.path / "sys/class/accel/virtual_reason").write_text(f"{reason}\n", "utf-8")
        if self._report:
            self._report(f"{errno.errorcode[number].replace('ENOTSUP', 'EOPNOTSUPP')}: {reason}")
        return number


def _hang_up(connection: socket.socket) -> None:
    """Unlike close(), this wakes a thread that is waiting on it."""
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
