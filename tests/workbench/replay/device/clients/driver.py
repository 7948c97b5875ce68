"""The driver's calls as scripts make them: with os.open, fcntl.ioctl and mmap alone."""

import errno
import fcntl
import mmap
import os
import struct

VERSION, BO_INIT, BO_FREE, SUBMIT, GEM_CLOSE = 0xC0406400, 0xC0186441, 0xC0086442, 0xC0986443, 0x40086409


def open_device():
    return os.open("/dev/accel/accel0", os.O_RDWR)


def call(device, request, layout, *values):
    argument = bytearray(struct.pack(layout, *values))
    fcntl.ioctl(device, request, argument)
    return struct.unpack(layout, argument)


def bo_init(device, size=0x4000, pad=0):
    handle, _, _, offset = call(device, BO_INIT, "<IIQQ", 0, pad, size, 0)
    return handle, offset


def bo_free(device, handle, pad=0):
    call(device, BO_FREE, "<II", handle, pad)


def submit(device, slots, bootstrap, tsk_size=0x274, td_count=1, td_size=0x274, pad=0):
    handles = [slots.get(slot, 0) for slot in range(32)]
    call(device, SUBMIT, "<QII32III", tsk_size, td_count, td_size, *handles, bootstrap, pad)


def outcome(function, *arguments, **options):
    """The name of the errno that a call fails with, or `ok`."""
    try:
        function(*arguments, **options)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"


class Loaded:
    """An ANEC file with inputs in slots 5 and 6, loaded and ready to run."""

    def __init__(self, path, own_bootstrap=False):
        self.device, self.slots, self.maps = open_device(), {}, {}
        with open(path, "rb") as stream:
            payload = stream.read()[0x1000:]
        for slot, size in {0: 0x8000, 4: 0x4000, 5: 0x4000, 6: 0x4000, "boot": 0x4000}.items():
            self.slots[slot], offset = bo_init(self.device, size)
            self.maps[slot] = mmap.mmap(self.device, size, offset=offset)
        self.maps[0].write(payload)
        self.maps["boot"].write(payload[:0x274])
        self.maps[0][2] = self.maps["boot"][2] = 0x40  # the queue's network id
        self.bootstrap = self.slots["boot" if own_bootstrap else 0]

    def run(self, first=3.0, second=2.0, **sizes):
        struct.pack_into("<e", self.maps[5], 0, first)
        struct.pack_into("<e", self.maps[6], 0, second)
        submit(self.device, self.slots, self.bootstrap, **sizes)
        return self.result

    @property
    def result(self):
        return struct.unpack_from("<e", self.maps[4])[0]
