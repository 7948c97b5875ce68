"""Telling the kinds of capture apart, for code that must not import every reader as it starts."""

from enum import Enum, auto


class CaptureKind(Enum):
    PROGRAM = auto()
    RECORDING = auto()
    TRACE = auto()
    POLLS = auto()
    BYTES = auto()
    OTHER = auto()


def kind_of(capture: object) -> CaptureKind:
    """The classes are imported one by one, the quickest first, and only as far as is needed."""
    from decoders.program import Program

    if isinstance(capture, Program):
        return CaptureKind.PROGRAM
    from captures.recording import Recording

    if isinstance(capture, Recording):
        return CaptureKind.RECORDING
    from captures.trace import Trace

    if isinstance(capture, Trace):
        return CaptureKind.TRACE
    from captures.dumps import ByteDump, Snapshots

    if isinstance(capture, Snapshots):
        return CaptureKind.POLLS
    return CaptureKind.BYTES if isinstance(capture, ByteDump) else CaptureKind.OTHER
