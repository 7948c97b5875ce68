"""How tasks follow each other: linked by pointers on H13, sized and in sequence from H14 on."""

import struct
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from decoders import limits
from decoders.blob import round_up
from decoders.errors import LimitError, Problem, WorkbenchError
from decoders.generations import H13, Generation
from decoders.progress import Progress, no_progress
from decoders.tasks.chain import Chain, Words
from decoders.tasks.layout import (
    Layout,
    Packet,
    extension_bits,
    header_field,
    header_length,
    read_layout,
    read_packet,
)

LINKED_ALIGNMENT = 0x100
SIZED_ALIGNMENT = 16
SIZED_PREFIX = struct.pack("<4I", 1, 0, 0, 0)


def walk(
    data: bytes,
    generation: Generation = H13,
    *,
    first_size: int | None = None,
    count: int | None = None,
    progress: Progress = no_progress,
    earlier: Chain | None = None,
) -> Chain:
    """Read the chain in `data`, keeping every task that is readable and listing the faults.

    `first_size` (H13 only) and `count` are what the container declares, where there is one.
    `earlier` is the same chain before values in it were edited. It is walked again only if links were.
    """
    _check_count(count or 0)
    walker = _Walker(data, generation, progress)
    linked = generation.framing == "linked"
    size = walker.first_size(first_size) if linked else None
    if earlier and not (earlier.problems or walker.problems) and (not linked or size == earlier[0].size):
        chain = replace(earlier, data=data)
        if np.array_equal(_links(chain), _links(earlier)):
            return chain
    whole = walker.follow_links(size) if linked else walker.follow_sizes()
    found = len(walker.offsets)
    if whole and (not found or count not in (None, found)):
        message = f"the chain has {found} tasks, but {count} are declared" if count else "no task is declared"
        walker.problems.append(
            Problem(walker.offsets[-1] if found else 0, message if found else "there is no task")
        )
    offsets, layout_ids = np.array(walker.offsets, np.int64), np.array(walker.layout_ids, np.int64)
    return Chain(generation, data, offsets, tuple(walker.layouts), layout_ids, tuple(walker.problems))


def first_task_size(data: bytes) -> int | None:
    """The size of the H13 task that starts `data`, where nothing declares it; None if there is none.

    A task has no end marker, but compilers write the destination's registers last.
    """
    longest = min(len(data) // 4, max_task_words(H13))
    words = struct.unpack_from(f"<{longest}I", data)
    if longest <= H13.header_words:
        return None
    position, blocks = header_length(H13, words), [""]
    while position < longest:
        packet = read_packet(H13, position, words[position])
        block = H13.block_at(packet.addresses[0])
        if blocks[-1] == "TileDMADst" != block:
            break
        blocks.append(block)
        position += 1 + len(packet.addresses)
    known = set(blocks) - {""}
    return 4 * position if blocks[-1] == "TileDMADst" and len(known) >= 3 else None


def max_task_words(generation: Generation) -> int:
    if generation.framing == "linked":
        return header_field(generation.name, "NextSize").max_value + 1
    return header_field(generation.name, "TaskSize").max_value


def link(
    tasks: Sequence[bytes | bytearray], generation: Generation, *, renumber: bool = True
) -> tuple[bytes, list[int]]:
    """Join tasks into a chain as the compiler does, and return it with each task's offset.

    Sizes and pointers are always rewritten; `renumber` also rewrites ids and the first and last flags.
    """
    _check_count(len(tasks))
    if not tasks:
        raise WorkbenchError("a program needs at least one task")
    sizes = np.array([len(task) // 4 for task in tasks])
    if sizes.max() > max_task_words(generation):
        raise LimitError(
            f"task {sizes.argmax()} has {sizes.max()} words; the limit is {max_task_words(generation)}"
        )
    linked = generation.framing == "linked"
    text, offsets = bytearray(b"" if linked else SIZED_PREFIX), []
    for task in tasks:
        text += bytes(-len(text) % (LINKED_ALIGNMENT if linked else SIZED_ALIGNMENT))
        offsets.append(len(text))
        text += task
    words, starts, index = np.frombuffer(text, "<u4"), np.array(offsets) // 4, np.arange(len(tasks))
    links: dict[str, np.ndarray] = {"TID": index} if renumber else {}
    if linked:
        links |= {"NextSize": np.append(sizes[1:] - 1, 0), "NextPointer": np.append(4 * starts[1:], 0)}
        if renumber:
            links |= {"LNID": index > 0, "EON": index == index[-1], "TBE": index < index[-1]}
    else:
        links["TaskSize"] = sizes
    for name, values in links.items():
        field = header_field(generation.name, name)
        at = starts + field.address // 4
        words[at] = words[at] & ~np.uint32(field.mask) | values.astype(np.uint32) << field.lsb
    return bytes(text), offsets


def _links(chain: Chain) -> list[Words]:
    """The fields by which each task leads to the next."""
    names = ("NextPointer", "NextSize") if chain.generation.framing == "linked" else ("TaskSize",)
    return [chain.field_column(header_field(chain.generation.name, name))[0] for name in names]


def _check_count(count: int) -> None:
    if count > limits.MAX_TASKS:
        raise LimitError(f"the chain has more tasks than the limit of {limits.MAX_TASKS:,}")


class _Walker:
    def __init__(self, data: bytes, generation: Generation, progress: Progress) -> None:
        self.data, self.generation, self.progress = data, generation, progress
        self.words = memoryview(data)[: len(data) // 4 * 4].cast("I")
        self.offsets: list[int] = []
        self.layout_ids: list[int] = []
        self.layouts: list[Layout] = []
        self.problems: list[Problem] = []
        self._extension = extension_bits(generation)
        self._latest: dict[tuple[int, bool], int] = {}  # the last layout seen of each size
        self._known: dict[tuple[int, int, tuple[Packet, ...], object], int] = {}

    def first_size(self, declared: int | None) -> int | None:
        """Some converters count the padding after the first task as part of it."""
        found = first_task_size(self.data)
        if declared is None or found is None:
            return found if declared is None else declared
        if found >= declared or any(self.data[found : min(declared, found + 8)].ljust(4, b"\1")):
            return declared
        message = (
            f"the first task has {found:#x} bytes, but {declared:#x} are declared. Fetching the padding is "
            "reported to hang an M1, so replay and `anewb convert` use the true size"
        )
        self.problems.append(Problem(found, message, "warning"))
        return found

    def follow_links(self, size: int | None) -> bool:
        if size is None:
            return self._fail(
                0, "task 0 has no end: no destination packet follows its header; was it cut short?"
            )
        pointer, next_size = (
            header_field(self.generation.name, name) for name in ("NextPointer", "NextSize")
        )
        pointer_at, size_at = pointer.address // 4, next_size.address // 4
        offset, reach, words = 0, 0, self.words
        while self._add(offset, size):
            reach = max(reach, offset + size)
            target = words[offset // 4 + pointer_at]
            if not target:
                return True
            size = 4 * (next_size.extract(words[offset // 4 + size_at]) + 1)
            suspect = target < reach or target % 4 or target >= len(self.data)
            if suspect and (fault := self._pointer_fault(target, size)):
                return self._fail(offset + pointer.address, f"task {len(self.offsets) - 1} {fault}")
            offset = target
        return False

    def follow_sizes(self) -> bool:
        task_size = header_field(self.generation.name, "TaskSize")
        offset = 0
        while offset + 4 <= len(self.data):
            size = 4 * task_size.extract(self.words[offset // 4])
            if size and not self._add(offset, size):
                return False
            offset = round_up(offset + max(size, 1), SIZED_ALIGNMENT)  # size 0 is the prefix, or padding
        return True

    def _pointer_fault(self, target: int, size: int) -> str:
        if target >= len(self.data):
            return f"points to {target:#x}, past the end of the chain ({len(self.data):#x} bytes)"
        if target % 4:
            return f"points to {target:#x}, which is not a multiple of 4"
        starts = np.array(self.offsets)
        ends = starts + 4 * np.array([layout.size_words for layout in self.layouts])[self.layout_ids]
        for index in np.flatnonzero((starts < target + size) & (target < ends))[:1]:
            if starts[index] != target:
                return f"points to {target:#x}, where a task would overlap task {index}"
            where = "to itself" if index == len(starts) - 1 else f"back to task {index}"
            return f"points {where}: the chain is a loop"
        return ""

    def _add(self, offset: int, size: int) -> bool:
        index = len(self.offsets)
        if index % 1024 == 0:
            self.progress(offset, len(self.data))
        if index >= limits.MAX_TASKS:
            _check_count(index + 1)
        if size % 4 or size < 4 * self.generation.header_words:
            return self._fail(
                offset, f"task {index} is said to have {size} bytes, which cannot hold its header"
            )
        if offset + size > len(self.data):
            left = len(self.data) - offset
            return self._fail(
                offset, f"task {index} needs {size} bytes, but only {left} are left; was it cut short?"
            )
        position, mask = self._extension
        form = size, self.words[offset // 4 + position] & mask == mask
        layout_id = self._latest.get(form)
        if layout_id is None or not self.layouts[layout_id].fits(self.data, offset):
            layout_id = self._read_layout(offset, size)
            if fault := self.layouts[layout_id].fault:
                self._fail(offset + 4 * fault[0], f"task {index}: {fault[1]}")
            else:
                self._latest[form] = layout_id
        self.offsets.append(offset)
        self.layout_ids.append(layout_id)
        return True

    def _read_layout(self, offset: int, size: int) -> int:
        layout = read_layout(self.generation, self.words[offset // 4 : (offset + size) // 4])
        identity = layout.size_words, layout.header_words, layout.packets, layout.fault
        if identity not in self._known:
            self._known[identity] = len(self.layouts)
            self.layouts.append(layout)
        return self._known[identity]

    def _fail(self, offset: int, message: str) -> bool:
        self.problems.append(Problem(offset, message))
        return False
