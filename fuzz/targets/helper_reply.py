"""What comes back from the helper, which may be any program on the other machine."""

import io
import struct

from workbench.machines.link import LinkLost
from workbench.replay.targets.diagnosis import device_checks
from workbench.replay.targets.framing import read_reply
from workbench.replay.targets.outcome import job_result


def seeds() -> list[bytes]:
    facts = b"node=/dev/accel/accel0\nabi=1\nwedged=1\nreason=why\ncompatible=apple,t8103-ane\nmodule=1\n"
    replies = [
        struct.pack("<IIQQ", stage, errno, 1000, len(facts)) + facts + bytes(0 if stage else 16)
        for stage, errno in ((0, 0), (2, 2), (2, 13), (3, 25), (4, 19), (6, 110), (6, 5))
    ]
    return [struct.pack("<4sHHQ", b"ANEW", 1, 3, len(reply)) + reply for reply in replies]


def check(data: bytes) -> None:
    stream = io.BytesIO(data)

    def receive(size: int) -> bytes:
        if len(part := stream.read(size)) < size:
            raise LinkLost("the connection ended")
        return part

    reply = read_reply(receive, {4: 16})
    job_result(reply)
    list(device_checks(reply))
