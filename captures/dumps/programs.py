"""Finds the program in a dump's bytes, and keeps it tied to the text that it came from."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass, field, replace
from itertools import islice

from captures.dumps.blocks import Block
from captures.dumps.byte_dump import ByteDump
from captures.dumps.libane import LibaneHeading
from decoders.blob import Blob, round_up
from decoders.containers import decode_program, looks_like_program
from decoders.containers.bare import BareChain, looks_like_chain
from decoders.errors import Problem
from decoders.generations import H13, generation_named
from decoders.meaning.streams import SCRATCH_SLOT
from decoders.program import Container, Contents, Program
from decoders.progress import Progress
from decoders.tasks.chain import Chain
from decoders.tasks.framing import LINKED_ALIGNMENT, SIZED_PREFIX, first_task_size, max_task_words, walk
from decoders.tasks.layout import header_field, header_length

KIND = "text-dump"
_KERNEL_BASE = next(base for name, base, _ in H13.blocks if name == "KernelDMASrc")
_KERNEL_PACKET = re.compile(re.escape(_KERNEL_BASE.to_bytes(3, "little")))  # compilers start a task with it
_PLACES_TRIED = 256
_LONGEST_TASK = 4 * max_task_words(H13)


@dataclass(frozen=True, eq=False)
class DumpContainer:
    """The container of a "text-dump" program, around that of the bytes which were dumped."""

    inner: Container
    dump: ByteDump
    skipped: int  # bytes of the dump before the program
    text: bytes = field(repr=False)  # the whole file, as it was saved
    prefix: re.Pattern[str] | None  # what a logger put before its rows
    index: int  # among the dumps of the file that hold tasks
    count: int  # of those
    problems: tuple[Problem, ...]  # of the dump, at offsets in the program's data

    def decode(self, data: Blob, name: str, *, earlier: Chain | None = None) -> Program:
        return self.wrap(self.inner.decode(data, name, earlier=earlier))

    def rebuild(self, program: Program, contents: Contents) -> Program:
        return self.wrap(self.inner.rebuild(replace(program, container=self.inner), contents))

    def wrap(self, program: Program) -> Program:
        container = replace(self, inner=program.container)
        return replace(program, kind=KIND, container=container, problems=self.problems + program.problems)


def find_program(data: bytes, block: Block, generation: str | None) -> int | None:
    """Where in a dump's bytes a container or a chain starts."""
    if generation and generation_named(generation) is not H13:
        marked = data.startswith(SIZED_PREFIX) or looks_like_program(data)
        return 0 if marked or not walk(data, generation_named(generation)).problems else None
    if data and "td_size" in _declared(block).sizes:
        return 0
    if not looks_like_program(data):
        return _find_task(data, len(data))
    # Other bytes can pass for a header and a packet, and so seem to start a task that follows them.
    size = first_task_size(data) if looks_like_chain(data) else None
    return _find_task(data, size or 0) or 0


def _find_task(data: bytes, end: int) -> int | None:
    """The first task before `end` that starts as compilers start them."""
    for packet in islice(_KERNEL_PACKET.finditer(data, 0, end), _PLACES_TRIED):
        for header_words in (H13.header_words, H13.header_words + 1):
            start = packet.start() - 4 * header_words
            task = data[max(start, 0) : start + _LONGEST_TASK]
            if start >= 0 and first_task_size(task) and _header_words(task) == header_words:
                return start
    return None


def _header_words(task: bytes) -> int:
    return header_length(H13, struct.unpack_from(f"<{H13.header_words}I", task))


def decode_dumped(
    data: bytes, block: Block, name: str, generation: str | None, progress: Progress
) -> Program:
    """The program that `data` starts with."""
    heading = _declared(block)
    if (generation and generation_named(generation) is not H13) or not (
        heading.sizes or looks_like_chain(data)
    ):
        return decode_program(data, name, generation=generation, progress=progress)
    if not heading.sizes and (size := _size_of_stray_task(data)):
        program = BareChain(chain_size=size).decode(Blob(data), name, progress)
        message = (
            "the dump starts inside a chain, so its pointers cannot be followed; dump it from its first task"
        )
        return replace(program, problems=(Problem(0, message),))
    if not heading.sizes:
        return decode_program(data, name, progress=progress)
    buffers = {slot: size for slot, size in heading.slot_sizes.items() if slot >= SCRATCH_SLOT}
    chain = BareChain(
        first_size=heading.sizes.get("td_size"),
        count=heading.sizes.get("td_count"),
        chain_size=heading.sizes.get("tsk_size"),
        slot_sizes=buffers or None,
    )
    return chain.decode(Blob(data), name, progress)


def _declared(block: Block) -> LibaneHeading:
    """What libane says of the chain, which lies in slot 0."""
    heading = block.heading
    return heading if isinstance(heading, LibaneHeading) and heading.slot == 0 else LibaneHeading()


def _size_of_stray_task(data: bytes) -> int | None:
    """Pointers count from the chain's start. From a later task they would lead to the wrong one."""
    size = first_task_size(data)
    if size is None:
        return None
    task_id, pointer = (
        field.extract(struct.unpack_from("<I", data, field.address)[0])
        for field in (header_field(H13.name, "TID"), header_field(H13.name, "NextPointer"))
    )
    return size if task_id and pointer > round_up(size, LINKED_ALIGNMENT) else None
