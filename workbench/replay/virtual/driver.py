"""The kernel driver's part: handles, buffers, and its checks in its order with its errnos."""

from __future__ import annotations

import errno
import itertools
import mmap
import os
import struct
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from captures.recording.records import SubmitSizes
from decoders import limits
from decoders.blob import round_up
from decoders.meaning.streams import PAGE_BYTES, SLOT_COUNT
from workbench.replay.targets.status import VIRTUAL_MARK
from workbench.replay.virtual.behaviour import Behaviour, Failure
from workbench.replay.virtual.engine import EngineStopped, VirtualEngine

POWER_DOWN_SECONDS = 1.0  # how long the original driver must be left alone to reset a stuck engine

_FIRST_MAP_OFFSET = 1 << 32
_MEMORY_BYTES = 16 << 30
_VERSION, _GEM_CLOSE, _BO_INIT, _BO_FREE, _SUBMIT = 0x00, 0x09, 0x41, 0x42, 0x43
_DRIVER_CALLS = range(0x40, 0xA0)
_FIRMWARE_CALLS = range(0x44, 0x48)  # ABI 2's

_VERSION_ANSWER = struct.Struct("<iii16s16s128s")
_BO_INIT_ARGUMENT = struct.Struct("<IIQQ")
_BO_FREE_ARGUMENT = struct.Struct("<II")
_SUBMIT_ARGUMENT = struct.Struct(f"<QII{SLOT_COUNT}III")


class Refusal(Exception):
    """A call fails with this errno."""

    def __init__(self, number: int, reason: str) -> None:
        super().__init__(reason)
        self.number = number


@dataclass(frozen=True)
class Buffer:
    memory: int  # a memory file, which clients map
    offset: int
    size: int


Handles = dict[int, Buffer]
"""One open file's buffers."""


class Driver:
    """`set_attribute` is given the name and the text of a file that the driver keeps in sysfs."""

    def __init__(
        self, behaviour: Behaviour, set_attribute: Callable[[str, str], None], warn: Callable[[str], None]
    ) -> None:
        self._behaviour, self._set_attribute = behaviour, set_attribute
        self._engine = VirtualEngine(behaviour, warn)
        self._busy_ns = self._jobs = 0
        self._lock = threading.Lock()
        self._removed = threading.Event()
        self._buffers: dict[int, Buffer] = {}  # every file's, by offset
        self._wedged = False
        self._stuck = False  # the original driver's engine after a time-out
        self._last_call = 0.0

    def ioctl(self, handles: Handles, request: int, argument: bytes) -> bytes:
        """Returns the argument as the call leaves it. Like the DRM core, it goes by the call's number."""
        number, abi = request & 0xFF, self._behaviour.abi
        if not self._lock.locked() and time.monotonic() - self._last_call > POWER_DOWN_SECONDS:
            self._stuck = False
        try:
            if number == _VERSION:
                return self._version()
            with self._lock:
                if number == _BO_INIT:
                    return self._make_buffer(handles, argument)
                if number == _BO_FREE or (number == _GEM_CLOSE and abi == 0):
                    self._free_buffer(handles, argument)
                elif number == _SUBMIT:
                    self._submit(handles, argument)
                elif abi == 2 and number in _FIRMWARE_CALLS:
                    raise Refusal(errno.EOPNOTSUPP, "the software model does not run M2 firmware programs")
                else:
                    known = abi == 0 or number in _DRIVER_CALLS
                    raise Refusal(errno.EINVAL if known else errno.ENOTTY, f"there is no ioctl {request:#x}")
            return argument
        finally:
            self._last_call = time.monotonic()

    def memory_to_map(self, handles: Handles, offset: int, length: int) -> int:
        """A new descriptor of the buffer's memory, which the caller closes."""
        with self._lock:
            buffer = self._buffers.get(offset)
            if buffer is None or not 0 < length <= buffer.size:
                raise Refusal(errno.EINVAL, f"no buffer of {length:#x} bytes starts at offset {offset:#x}")
            if buffer not in handles.values():
                raise Refusal(errno.EACCES, "that buffer belongs to another open file")
            return os.dup(buffer.memory)

    def close_file(self, handles: Handles) -> None:
        with self._lock:
            for buffer in handles.values():
                self._release(buffer)

    def publish_attributes(self) -> None:
        if self._behaviour.abi == 1:
            self._set_attribute("wedged", f"{self._wedged:d}\n")
            self._set_attribute("ane_stats", f"busy_ns {self._busy_ns}\njobs {self._jobs}\n")

    def remove(self) -> None:
        """Cuts short the delay of a submit."""
        self._removed.set()

    def _version(self) -> bytes:
        abi = self._behaviour.abi
        description = "Apple Neural Engine (T6021/M2)" if abi == 2 else "Apple Neural Engine driver"
        return _VERSION_ANSWER.pack(abi, 0, 0, b"ane", b"0", f"{description} ({VIRTUAL_MARK})".encode())

    def _make_buffer(self, handles: Handles, argument: bytes) -> bytes:
        _, pad, asked, _ = _BO_INIT_ARGUMENT.unpack_from(argument)
        size = round_up(asked, PAGE_BYTES)
        _require(not pad, "pad is not 0")
        _require(size > 0 or self._behaviour.abi == 0, "size is 0")
        if size > _MEMORY_BYTES:
            raise Refusal(errno.ENOMEM, f"there is no memory for {asked:,} bytes")
        self._refuse_if_wedged(errno.ENODEV)
        if not size or size + sum(buffer.size for buffer in self._buffers.values()) > limits.MAX_JOB_BYTES:
            raise Refusal(errno.ENOSPC, f"{asked:,} bytes have no place in the device's address space")
        offset = _FIRST_MAP_OFFSET
        for start, other in sorted(self._buffers.items()):
            if offset + size <= start:
                break
            offset = start + other.size
        memory = os.memfd_create("virtual-ane")
        os.ftruncate(memory, size)
        handle = next(number for number in itertools.count(1) if number not in handles)
        handles[handle] = self._buffers[offset] = Buffer(memory, offset, size)
        return _BO_INIT_ARGUMENT.pack(handle, 0, asked, offset)

    def _free_buffer(self, handles: Handles, argument: bytes) -> None:
        handle, pad = _BO_FREE_ARGUMENT.unpack_from(argument)
        _require(not pad, "pad is not 0")
        self._refuse_if_wedged(errno.ENODEV)
        _require(handle in handles, f"handle {handle} is unknown")
        self._release(handles.pop(handle))

    def _release(self, buffer: Buffer) -> None:
        del self._buffers[buffer.offset]
        os.close(buffer.memory)

    def _submit(self, handles: Handles, argument: bytes) -> None:
        tsk_size, td_count, td_size, *slots, bootstrap, pad = _SUBMIT_ARGUMENT.unpack_from(argument)
        checks_sizes = self._behaviour.abi > 0
        if self._behaviour.abi == 2:
            raise Refusal(errno.ENOTTY, "the M2 driver takes no task descriptors")
        _require(not pad, "pad is not 0")
        _require(tsk_size and td_count and td_size, "tsk_size, td_count or td_size is 0")
        _require(slots[0] and bootstrap, "handles[0] or btsp_handle is 0")
        _require(not slots[1], "handles[1] is not 0: the weights follow the chain in slot 0")
        if checks_sizes:
            _require(td_count <= 0xFFFF, "td_count is over 0xffff")
            _require(td_size <= 0x40000 and td_size % 4 == 0, "td_size is over 0x40000 or no multiple of 4")
        for handle in filter(None, (*slots, bootstrap)):
            _require(handle in handles, f"handle {handle} is unknown")
        _require(tsk_size < handles[slots[0]].size, "tsk_size is not below the size of slot 0's buffer")
        _require(
            not checks_sizes or td_size <= handles[bootstrap].size,
            "td_size is over the bootstrap buffer's size",
        )
        self._refuse_if_wedged(errno.ECANCELED)
        if self._removed.wait(self._behaviour.delay):
            raise Refusal(errno.ENODEV, "the device has been removed")
        if self._stuck or self._wedged:
            raise Refusal(errno.ETIMEDOUT, "the engine is still stuck in an earlier submit")

        views = {
            handle: memoryview(mmap.mmap(handles[handle].memory, handles[handle].size))
            for handle in {*slots, bootstrap} - {0}
        }
        memory = {slot: views[handle] for slot, handle in enumerate(slots) if handle}
        start = time.monotonic_ns()
        try:
            self._engine.run(SubmitSizes(tsk_size, td_count, td_size), views[bootstrap], memory)
        except EngineStopped as stop:
            self._fail(stop)
        else:
            self._busy_ns += time.monotonic_ns() - start
            self._jobs += 1
        finally:
            self.publish_attributes()

    def _fail(self, stop: EngineStopped) -> NoReturn:
        original = self._behaviour.abi == 0
        if stop.failure is None:
            raise Refusal(errno.EOPNOTSUPP, str(stop))
        if stop.failure is Failure.FAULT and not original:
            raise Refusal(errno.EIO, str(stop))
        self._stuck = original
        self._wedged = stop.failure is Failure.WEDGE
        raise Refusal(errno.ETIMEDOUT, str(stop))

    def _refuse_if_wedged(self, number: int) -> None:
        """The original driver keeps no such record, and goes on feeding a stuck engine."""
        if self._wedged and self._behaviour.abi > 0:
            raise Refusal(number, "the device is wedged")


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise Refusal(errno.EINVAL, fault)
