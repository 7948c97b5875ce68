"""The distinct registers that a trace touches, and their names."""

from __future__ import annotations

import re
import zlib
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from captures.trace.bases import ANE_BYTES, LINUX_WINDOW, M1_BASE, Bases
from captures.trace.columns import NONE, RELATIVE, VIRTUAL, Columns, Flags, Indexes, gather
from decoders.fields.field import Register, RegisterKey, Space
from decoders.fields.table import FieldTable, builtin_table
from decoders.generations import generation_named

OUTSIDE, UNKNOWN_BLOCK = "outside", "unknown"
TASK_MIRROR = range(0x1C0_0000, 0x1C2_0000)
"""The MMIO offsets at which the running task's registers can be read."""

_OTHERS = (UNKNOWN_BLOCK, OUTSIDE)
_PAGE_BYTES = 0x1000
_ANE_TRACER = re.compile(r"(?<![A-Za-z])[Aa]ne(?![a-z])|(?<![A-Z])ANE")


@dataclass(frozen=True, eq=False)
class Places:
    """One entry a register. `of_site` gives each site's entry."""

    table: FieldTable
    generation: str
    in_program: bool
    strings: tuple[str, ...]
    of_site: Indexes
    address: NDArray[np.uint64]  # physical inside the ANE, else as logged
    logged_name: NDArray[np.int32]  # NONE, unless the log gave a name that is not the ANE's, and no address
    offset: NDArray[np.int64]  # from the ANE's base, where `inside`; in a program, the address
    inside: Flags

    def __len__(self) -> int:
        return len(self.address)

    def key(self, place: int) -> RegisterKey | None:
        """None if the log gave no address. A user's device comes before the ANE's own map."""
        if self.logged_name[place] != NONE:
            return None
        physical, offset = RegisterKey(Space.PHYSICAL, int(self.address[place])), int(self.offset[place])
        if self.in_program:
            return RegisterKey(Space.TASK, offset)
        return ane_key(offset) if self.inside[place] and not self._is_users(physical) else physical

    def find(self, key: RegisterKey) -> int | None:
        """The place of a register, or None if the trace never touches it."""
        if key.space is Space.HEADER or (self.in_program and key.space is not Space.TASK):
            return None
        if key.space is Space.PHYSICAL:
            return _place_of(key.address, self._addressed_in_order, self.address)
        start = TASK_MIRROR.start if key.space is Space.TASK and not self.in_program else 0
        return _place_of(start + key.address, self._inside_in_order, self.offset)

    def register(self, place: int) -> Register | None:
        """None outside the ANE, unless the user has named it. One that the table lacks has no fields."""
        key = self.key(place)
        if key is None or (key.space is Space.PHYSICAL and not self._is_users(key)):
            return None
        return self.table.register(self.generation, key)

    def name(self, place: int) -> str | None:
        """m1n1's name for an MMIO register, the full name of any other, or the name in the log."""
        if self.logged_name[place] != NONE:
            name = self.strings[self.logged_name[place]].partition("\t")[2]
            return f"{name}+{self.address[place]}" if self.address[place] else name
        register = self.register(place)
        if register is None or not register.is_named:
            return None
        return register.name if register.key.space is Space.MMIO else register.full_name

    def _is_users(self, key: RegisterKey) -> bool:
        return bool(self.table.additions) and self.table.has_register(self.generation, key)

    def block(self, place: int) -> str:
        names, indexes = self.blocks
        return names[indexes[place]]

    @cached_property
    def _spans(self) -> list[tuple[str, int, int]]:
        start = 0 if self.in_program else TASK_MIRROR.start
        spans = [(n, start + at, 4 * words) for n, at, words in generation_named(self.generation).blocks]
        pages = {} if self.in_program else _mmio_pages()
        return [(block, page, _PAGE_BYTES) for page, block in pages.items()] + spans

    @cached_property
    def _device_spans(self) -> list[tuple[str, int, int]]:
        """Lowest base first, so that where devices lie inside one another the nearest base comes last."""
        instances = [] if self.in_program else reversed(self.table.devices.instances)
        return [(instance.name, instance.base, device.size) for device, instance in instances]

    @cached_property
    def block_names(self) -> list[str]:
        """Every block that a trace of this kind could touch."""
        names = [*(name for name, _, _ in self._spans), *(name for name, _, _ in self._device_spans)]
        return [*dict.fromkeys(name for name in names if name not in _OTHERS), *_OTHERS]

    @cached_property
    def blocks(self) -> tuple[list[str], Indexes]:
        """The blocks that the trace touches, and each place's index among them."""
        names = self.block_names
        indexes = np.where(self.inside, np.uint8(len(names) - 2), np.uint8(len(names) - 1))
        for name, first, size in self._spans:
            indexes[self.inside & (self.offset >= first) & (self.offset < first + size)] = names.index(name)
        for name, base, size in self._device_spans:
            within = (self.address >= np.uint64(base)) & (self.address <= np.uint64(base + size - 1))
            within &= (self.logged_name == NONE) & (~self.inside | (indexes == len(names) - 2))
            indexes[within] = names.index(name)
        used = np.zeros(len(names), np.bool_)
        used[indexes] = True
        return list(compress(names, used)), gather((np.cumsum(used) - 1).astype(np.uint8), indexes)

    @cached_property
    def identity(self) -> NDArray[np.uint64]:
        """A number that is the same for the same register in any trace, wherever its ANE lies."""
        identity = np.where(self.inside, self.offset.astype(np.uint64) + np.uint64(1 << 62), self.address)
        for place in np.flatnonzero(self.logged_name != NONE):
            identity[place] += np.uint64(
                3 << 61 | zlib.crc32(self.strings[self.logged_name[place]].encode()) << 8
            )
        return identity

    @cached_property
    def _inside_in_order(self) -> Indexes:
        """Places with no logged name are sorted by address, and so these by offset."""
        return np.flatnonzero(self.inside)

    @cached_property
    def _addressed_in_order(self) -> Indexes:
        return np.flatnonzero(self.logged_name == NONE)


def ane_key(offset: int) -> RegisterKey:
    """The register at an offset from the ANE's base."""
    if offset in TASK_MIRROR:
        return RegisterKey(Space.TASK, offset - TASK_MIRROR.start)
    return RegisterKey(Space.MMIO, offset)


def _place_of(wanted: int, in_order: Indexes, column: NDArray[np.integer]) -> int | None:
    at = bisect_left(in_order, wanted, key=column.item)
    return int(in_order[at]) if at < len(in_order) and column.item(in_order[at]) == wanted else None


def find_places(columns: Columns, bases: Bases | None, table: FieldTable, generation: str) -> Places:
    """`bases` is None for a program, whose addresses are those of task registers."""
    sites = columns.sites
    address, name = sites["address"].copy(), sites["name"].copy()
    base = 0 if bases is None else M1_BASE if bases.physical is None else bases.physical
    if bases is not None:
        address[sites["flags"] & RELATIVE != 0] += np.uint64(base)
        for mapping in bases.virtual:
            offset = sites["address"] - np.uint64(mapping)
            mapped = (
                (sites["flags"] & VIRTUAL != 0)
                & (offset >= LINUX_WINDOW.start)
                & (offset < LINUX_WINDOW.stop)
            )
            address[mapped] = offset[mapped] + np.uint64(base)
        offsets, resolved = _named_offsets(columns)
        named = resolved[name]
        address[named] += offsets[name[named]].astype(np.uint64) + np.uint64(base)
        name[named] = NONE
    order = np.lexsort((address, name))
    address, name = address[order], name[order]
    first = np.ones(len(order), np.bool_)
    first[1:] = (address[1:] != address[:-1]) | (name[1:] != name[:-1])
    of_site = np.empty(len(order), np.uint32)
    of_site[order] = np.cumsum(first) - 1
    address, name = address[first], name[first]
    offset = (address - np.uint64(base)).astype(np.int64)
    inside = name == NONE
    if bases is not None:
        power = [at for at in _mmio_offsets().values() if at < 0] if base == M1_BASE else []
        inside &= (offset >= 0) & (offset < ANE_BYTES) | np.isin(offset, power)
    return Places(table, generation, bases is None, columns.strings, of_site, address, name, offset, inside)


def _named_offsets(columns: Columns) -> tuple[NDArray[np.int64], Flags]:
    """The offset of each string that names a register of the ANE. The extra last entry serves NONE.

    Other devices have a STATUS too, so a name counts only from a tracer that is the ANE's: by its device,
    else by its class name or because it names a task-manager register.
    """
    offsets, resolved = (
        np.zeros(len(columns.strings) + 1, np.int64),
        np.zeros(len(columns.strings) + 1, np.bool_),
    )
    used = np.unique(columns.sites["name"][columns.sites["name"] != NONE])
    names = {index: columns.strings[index].split("\t", 1) for index in used.tolist()}
    known = _mmio_offsets() if names else {}
    telling = {tracer for tracer, name in names.values() if ("tm", name) in known or name.startswith("BAR1[")}
    for index, (tracer, name) in names.items():
        device = tracer.partition("@")[2]
        if not (_ANE_TRACER.search(device) if device else _ANE_TRACER.search(tracer) or tracer in telling):
            continue
        blocks = ("dart0",) if "dart" in tracer.lower() else ("tm", "tq", "asc", "tunables", "dart0")
        if (key := next(((b, name) for b in blocks if (b, name) in known), None)) is not None:
            offsets[index], resolved[index] = known[key], True
    return offsets, resolved


@cache
def _mmio_offsets() -> dict[tuple[str, str], int]:
    return {(r.block, r.name): r.key.address for r in builtin_table().registers("H13", (Space.MMIO,))}


@cache
def _mmio_pages() -> dict[int, str]:
    return {offset - offset % _PAGE_BYTES: block for (block, _), offset in _mmio_offsets().items()}
