"""Finding where the ANE lies among a log's addresses.

The bases are from eiln/m1n1 and the device trees of joshuaswarren/omarchy-ane.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from captures.trace.columns import NONE, RELATIVE, VIRTUAL, WRITE, Columns, Flags, batches, gather
from decoders.errors import WorkbenchError
from decoders.fields.built_in import ANE_BYTES as ANE_BYTES
from decoders.fields.built_in import M1_BASE as M1_BASE
from decoders.fields.field import Register, Space
from decoders.fields.table import builtin_table
from decoders.fields.values import parse_integer

KNOWN_BASES = (M1_BASE, 0x2_8400_0000, 0x5_0800_0000, 0x22_8400_0000, 0x25_0800_0000)
LINUX_WINDOW = range(0x1C0_4000, 0x1C2_8000)
"""The offsets that the Linux driver maps. The device is named after the first."""

DART_OFFSETS = (0x180_0000, 0x181_0000, 0x182_0000)
_M2_MAX_POWER_WORDS = range(0x2_8E08_4008, 0x2_8E08_4034)

QUEUES = 8
QUEUE_PRIORITIES = (1, 2, 3, 4, 5, 6, 0x1E, 0x1F)
_PAGE_BYTES = 0x4000  # a mapping keeps the address bits below this


@dataclass(frozen=True)
class Bases:
    physical: int | None
    virtual: tuple[int, ...] = ()  # where offset 0 would be, for each load of the driver
    warnings: tuple[str, ...] = ()


@cache
def mmio_register(name: str) -> Register:
    return builtin_table().find_register(name, spaces=(Space.MMIO,))


def offset_of(name: str) -> int:
    """The offset of a built-in MMIO register from the ANE's base."""
    return mmio_register(name).key.address


def parse_base(text: str) -> int:
    """Hex needs no `0x` if it has a letter, so that what /proc and device names print can be pasted."""
    address = parse_integer(text[:40])
    if address is None:
        address = parse_integer(f"0x{text.strip()}")
    if address is None or not 0 <= address < 1 << 64:
        raise WorkbenchError(f"{text!r} is not an address: write it in hex, as in {M1_BASE:#x}")
    return address


def find_bases(columns: Columns, given: int | None = None) -> Bases:
    """`given` may be the base, the start of the driver's mapping, or the task manager's address."""
    sites = columns.sites
    addressed = (sites["name"] == NONE) & (sites["flags"] & RELATIVE == 0)
    virtual = addressed & (sites["flags"] & VIRTUAL != 0)
    physical = addressed & ~virtual
    warnings = []
    given_virtual = given is not None and virtual.any() and given not in KNOWN_BASES
    mappings: tuple[int, ...] = ()
    if given is not None and given_virtual:
        mappings = (_as_meant(columns, virtual, given),)
    elif virtual.any():
        mappings = _from_sequences(columns, virtual)
        if not mappings:
            warnings.append(
                "the ANE was not found among these kernel addresses, so no register is named: "
                "if it is there, give its base address"
            )
    if given is not None and not given_virtual:
        base: int | None = _as_meant(columns, physical, given)
    else:
        inside = {known: _within(columns, physical, known, range(ANE_BYTES)) for known in KNOWN_BASES}
        found = [known for known in inside if inside[known].any()]
        if len(found) > 1:
            found.sort(key=lambda known: -np.count_nonzero(gather(inside[known], columns.site)))
        base = (
            found[0] if found else columns.device_base or next(iter(_from_sequences(columns, physical)), None)
        )
        warnings += [
            f"there are also accesses to a second ANE, at {other:#x}: give that base to name them"
            for other in found[1:]
        ]
    if given is not None:
        chosen, start = (virtual, mappings[0]) if given_virtual else (physical, base)
        if chosen.any() and start is not None and not _within(columns, chosen, start, range(ANE_BYTES)).any():
            warnings.append(f"no access falls inside an ANE at {given:#x}")
    clue = columns.m2_clue
    if clue is None and _within(columns, physical, 0, _M2_MAX_POWER_WORDS).any():
        clue = "it uses the power registers of an M2 Max's ANE"
    if clue:
        warnings.append(
            f"this log is from an M2 ({clue}), but registers are named from the M1's table: "
            "their names, fields and submits may be wrong"
        )
    return Bases(base, mappings, tuple(warnings))


def _within(columns: Columns, chosen: Flags, base: int, offsets: range) -> Flags:
    """Which of the chosen sites lie at these offsets from a base."""
    address = columns.sites["address"]
    return chosen & (address >= base + offsets.start) & (address < base + offsets.stop)


def _as_meant(columns: Columns, chosen: Flags, given: int) -> int:
    manager = range(offset_of("REQ_ADDR"), LINUX_WINDOW.stop)
    readings = [given - offset for offset in (0, manager.start, LINUX_WINDOW.start) if given >= offset]
    if given in KNOWN_BASES:
        return given
    return max(readings, key=lambda base: np.count_nonzero(_within(columns, chosen, base, manager)))


def _from_sequences(columns: Columns, chosen: Flags) -> tuple[int, ...]:
    """The bases that explain a push, or the queue priorities that are written at power-up."""
    found: list[int] = []
    push = [(offset_of(name), None) for name in ("REQ_ADDR", "REQ_INFO", "REQ_PUSH")]
    priorities = [(offset_of(f"PRTY[{queue}]"), value) for queue, value in enumerate(QUEUE_PRIORITIES)]
    sites = columns.sites
    written = chosen & (sites["flags"] & WRITE != 0) & (sites["width"] == 4)
    addresses = np.unique(sites["address"][written])
    for steps in (push, priorities):
        first = steps[0][0]
        starts = addresses[(addresses % _PAGE_BYTES == first % _PAGE_BYTES) & (addresses >= first)]
        for offset, _ in steps[1:]:
            starts = starts[np.isin(starts + np.uint64(offset - first), addresses)]
        for start in starts[:64].tolist():
            base = start - first
            if any(abs(base - other) < len(LINUX_WINDOW) for other in found):
                continue
            seen = [_values(columns, written & (sites["address"] == base + offset)) for offset, _ in steps]
            expected = (wanted in values for (_, wanted), values in zip(steps, seen, strict=True))
            if _is_push(*seen) if steps is push else all(expected):
                found.append(base)
    return tuple(found)


def _is_push(addresses: set[int], sizes: set[int], pushes: set[int]) -> bool:
    """Other devices also have three registers in a row, so each value must make sense."""
    push, info = mmio_register("REQ_PUSH"), mmio_register("REQ_INFO")
    priority, queue = push.fields
    valid = {queue.insert(priority.insert(0, value), index) for index, value in enumerate(QUEUE_PRIORITIES)}
    return (
        bool(pushes & valid)
        and any(address % 4 == 0 for address in addresses)
        and any(all(field.extract(word) for field in info.fields) for word in sizes)
    )


def _values(columns: Columns, chosen: Flags) -> set[int]:
    """The values of the first few events at some sites."""
    for part in batches(len(columns.site)):
        if len(values := columns.value[part][chosen.take(columns.site[part])]):
            return set(values[:256].tolist())
    return set()
