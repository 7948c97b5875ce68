"""The lines of a log that are understood but are no access: ioctls, kernel messages and tracers' own.

The patterns are valid both for `re` and for polars. The messages are those of eiln/ane and
joshuaswarren/omarchy-ane.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from captures.trace.bases import DART_OFFSETS, KNOWN_BASES
from captures.trace.columns import NoteKind

SYNTHETIC_MARK = "Synthetic trace from ANE Workbench"
LONGEST_MESSAGE = 1000

DEVICE_CLUE = r"[1-9a-f][0-9a-f]{8,9}\.ane\b"
"""Linux names the ANE after an address in it."""
_M2_CLUES = (
    r"\bane_t(?:602[0-9x]|8112)\b",
    r"\bapple,t(?:602[0-9]|8112)\b",
    r"Initialized ane 2\.[0-9]",
    r"Chip-ID: 0x(?:602[0-9]|8112)\b",
    r"\bMac14,[0-9]+",
)
ANY_CLUE = "|".join((DEVICE_CLUE, *_M2_CLUES))
"""Text that tells which machine a log is from."""

_ANE_DART = f"(?:{'|'.join(f'{base + offset:x}' for base in KNOWN_BASES for offset in DART_OFFSETS)})"
_CRASH = "SError Interrupt on CPU|Kernel panic - not syncing|Internal error: [^:]*abort|Exception: SError"


@dataclass(frozen=True)
class Message:
    pattern: str
    meaning: str = ""
    format: str | None = None  # set where the line alone shows that the file is a capture
    kind: NoteKind = NoteKind.MESSAGE
    wait_seconds: float = 5  # of a failed submit: how long before this line its fault can have been logged


def _ioctl(
    number: int, size: int, meaning: str, borrowed: str = "", kind: NoteKind = NoteKind.MESSAGE
) -> Message:
    """strace prints a request as a number, as `_IOC(…)`, or under the name that another driver gave it."""
    forms = [
        f"{0xC000_6400 | size << 16 | number:#x}",
        rf"_IOC\([^,]*, 0x64, {number:#x}, {size:#x}\)",
        borrowed,
    ]
    return Message(
        rf"ioctl\([0-9]+(?:<[^,]*>)?, (?:{'|'.join(filter(None, forms))})", meaning, "strace", kind
    )


def _kernel(pattern: str, meaning: str = "", kind: NoteKind = NoteKind.MESSAGE) -> Message:
    return Message(pattern, meaning, "kernel-log", kind)


def _lost(pattern: str) -> Message:
    return Message(pattern, "events were lost here", kind=NoteKind.LOST)


MESSAGES = (
    _ioctl(0x43, 0x98, "SUBMIT", kind=NoteKind.SUBMIT),
    _ioctl(0x41, 0x18, "BO_INIT"),
    _ioctl(0x42, 0x8, "BO_FREE", "DRM_IOCTL_(?:SAVAGE_BCI_EVENT_EMIT|TEGRA_SYNCPT_READ|VIA_AGP_INIT)"),
    _ioctl(0, 0x40, "VERSION", "DRM_IOCTL_VERSION"),
    _ioctl(0x44, 0x20, "PROG_LOAD (M2 driver)"),
    _ioctl(0x45, 0x8, "PROC_CREATE (M2 driver)"),
    _ioctl(0x46, 0x20, "EXEC (M2 driver)", kind=NoteKind.SUBMIT),
    _ioctl(0x47, 0x18, "PROG_LOOKUP (M2 driver)"),
    Message(r"<\.\.\. ioctl resumed>|\+\+\+ (?:exited with|killed by) "),
    _kernel("tm (?:execution|completion) failed", "a submit failed", NoteKind.SUBMIT),
    Message("call completion wait failed", "a call failed", "kernel-log", NoteKind.SUBMIT, wait_seconds=60),
    _kernel("wedged: refusing submit", "a submit was refused", NoteKind.SUBMIT),
    _kernel("recovering: power-cycling", "recovery begins"),
    _kernel("tm recovered: ", "recovered"),
    _kernel("recovery: (?:tm not idle|ane set islands)|recovery failed; ", "still wedged"),
    _kernel("wedged: (?:refusing|preserving) bo", "a call while wedged"),
    _kernel("DART fault contained", "a task used a bad address", NoteKind.FAULT),
    _kernel(f"apple-dart {_ANE_DART}.iommu: translation fault", "the ANE used a bad address", NoteKind.FAULT),
    _kernel(_CRASH, "the machine crashed", NoteKind.CRASH),
    _kernel(r"out of ANE space|\.ane: iommu_map failed", "BO_INIT failed"),
    _kernel(r"loaded ane!?$|\[drm\] Initialized ane ", "the driver is bound"),
    _kernel("apple-dart [0-9a-f]+.iommu: translation fault", "a device used a bad address"),
    _kernel(r"[0-9a-f]{9}\.ane: |ANE(?:RD|WR) "),
    _lost(r"\[LOST (?:[0-9]+ )?EVENTS\]|\[(?:[0-9]+ )?EVENTS DROPPED\]"),
    _lost(r"MARK [0-9.]+ Lost [0-9]+ events"),
    _lost(r"[0-9]+ printk messages dropped|Missed [0-9]+ kernel messages"),
    Message(r"entries-in-buffer/entries-written: [0-9]+/[0-9]+"),
    Message(
        r"(?:^|[ \t#/])(?:cpus=[0-9]+$|VERSION 20070824|(?:MAP|UNMAP|MARK|UNKNOWN) [0-9]+\.[0-9]{6} |PCIDEV )"
    ),
    Message(SYNTHETIC_MARK),
)


def _any_of(messages: Iterable[Message]) -> str:
    return "|".join(f"(?:{message.pattern})" for message in messages)


ANY_MESSAGE = _any_of(MESSAGES)
TELLING_MESSAGE = _any_of(message for message in MESSAGES if message.format)
ANY_REPORT = _any_of(message for message in MESSAGES if message.kind is NoteKind.SUBMIT)
_NOTABLE = [message for message in MESSAGES if message.kind is not NoteKind.MESSAGE]
_ANY_NOTABLE = _any_of(_NOTABLE)


def message_in(line: str) -> Message | None:
    line = line[:LONGEST_MESSAGE].rstrip()
    return next((message for message in MESSAGES if re.search(message.pattern, line)), None)


def notable_kind(text: str) -> NoteKind | None:
    """The kind of the message in what surrounds an access, if it is one that must not be passed over."""
    if not text.strip() or not re.search(_ANY_NOTABLE, text):
        return None
    return next(message.kind for message in _NOTABLE if re.search(message.pattern, text))
