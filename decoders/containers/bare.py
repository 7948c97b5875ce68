"""A task chain with no header: the chain, then any weights from the next multiple of 16 bytes."""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from decoders import limits
from decoders.blob import Blob, round_up
from decoders.editing import EditError
from decoders.errors import DecodeError, Problem
from decoders.fields.field import Space
from decoders.generations import H13, Generation
from decoders.meaning.task import Meanings
from decoders.meaning.tensors import derive_slot_sizes, derive_tensors
from decoders.program import Contents, Program
from decoders.progress import Progress, no_progress
from decoders.tasks.chain import Chain
from decoders.tasks.framing import first_task_size, max_task_words, walk
from decoders.tasks.layout import header_length, packet_header, read_packet

WEIGHTS_ALIGNMENT = 16  # the driver puts slot 1 at the chain's size rounded up to this
_FULL_TASK_WORDS = H13.header_words + sum(1 + count for _, _, count in H13.blocks)


def looks_like_chain(head: bytes) -> bool:
    """A whole H13 task, or a cut one that starts as compilers start them, with the kernel DMA's packet."""
    if len(head) < 4 * (H13.header_words + 2):
        return False
    words = struct.unpack_from(f"<{H13.header_words + 2}I", head)
    first = read_packet(H13, 0, words[header_length(H13, words)])
    kernel_base = next(base for name, base, _ in H13.blocks if name == "KernelDMASrc")
    return (first.addresses[0] == kernel_base and len(first.addresses) > 1) or first_task_size(
        head
    ) is not None


def refuse_end_of_task(head: bytes, name: str) -> None:
    """Raise DecodeError if `head` starts inside an H13 task, whose zeros may pass for header and packets."""
    words = struct.unpack_from(f"<{min(len(head) // 4, _FULL_TASK_WORDS - 1)}I", head)
    base, count = next((base, count) for block, base, count in H13.blocks if block == "TileDMADst")
    closing = packet_header(H13, base, count)
    if closing not in words[:-count] or _starts_as_tasks_do(words):
        return
    size = 4 * (words.index(closing) + 1 + count)
    raise DecodeError(
        f"{name}: at 0x0: this is no whole task, but the last {size} bytes of one; dump it from its start", 0
    )


def _starts_as_tasks_do(words: tuple[int, ...]) -> bool:
    """With a packet for the kernel DMA or, in a task that leaves that out, for the sizes."""
    if len(words) < H13.header_words + 2:
        return False
    addresses = read_packet(H13, 0, words[header_length(H13, words)]).addresses
    block = H13.block_at(addresses[0])
    return block == "KernelDMASrc" or (block == "Common" and len(addresses) > 1)


@dataclass(frozen=True)
class BareChain:
    """A reader that knows more than the bytes say, as from a recorded submit, passes that in.

    `BareChain(first_size=…, count=…, chain_size=…, slot_sizes=…).decode(Blob(slot_0), name)`
    """

    generation: Generation = H13
    first_size: int | None = None  # the driver's td_size
    count: int | None = None  # td_count
    chain_size: int | None = None  # tsk_size
    slot_sizes: Mapping[int, int] | None = None  # the buffers that were bound, from slot 2 on

    def decode(
        self, data: Blob, name: str, progress: Progress = no_progress, *, earlier: Chain | None = None
    ) -> Program:
        if self.generation is H13 and self.first_size is None:
            refuse_end_of_task(data.read(0, 4 * _FULL_TASK_WORDS), name)
        longest_chain = 4 * max_task_words(self.generation) * (limits.MAX_TASKS + 1)
        text = data.read(0, min(self.chain_size or longest_chain, longest_chain))
        chain = walk(
            text,
            self.generation,
            first_size=self.first_size,
            count=self.count,
            progress=progress,
            earlier=earlier,
        )
        size = self.chain_size or (len(text) if chain.problems else chain.end)
        chain = replace(chain, data=text[:size])
        meanings = Meanings(chain)
        weights_offset = round_up(size, WEIGHTS_ALIGNMENT)
        return Program(
            name=name,
            kind="raw-payload",
            container=self,
            data=data,
            chain=chain,
            chain_offset=0,
            weights=data.slice(weights_offset),
            weights_offset=weights_offset,
            tensors=derive_tensors(meanings),
            slot_sizes=derive_slot_sizes(meanings) if self.slot_sizes is None else self.slot_sizes,
            problems=(*chain.problems, *_doubts(chain)),
        )

    def rebuild(self, program: Program, contents: Contents) -> Program:
        if contents.splices and self.generation is not H13:
            raise EditError(f"a bare {self.generation.name} chain has no place for weights")
        edited = contents.chain
        container = replace(
            self,
            first_size=edited.first_size,  # the edit may have dropped the packet by which its end was found
            count=self.count and len(edited.origins),
            chain_size=self.chain_size and len(edited.data),
        )
        return container.decode(payload(edited.data, contents.weights(program)), program.name)


def _doubts(chain: Chain) -> Iterator[Problem]:
    """The later generations share a framing, so the wrong one of them can read without a fault."""
    chip = chain.generation
    blocks = [chip.block_at(key.address) for key in chain.keys if key.space is Space.TASK]
    if chip is not H13 and 2 * blocks.count("") > len(blocks):
        message = f"most of its writes lie outside every block of {chip.name}; is --generation right?"
        yield Problem(0, message, "warning")


def payload(text: bytes, weights: Blob) -> Blob:
    """Slot 0 as the driver wants it."""
    return Blob(text, bytes(-len(text) % WEIGHTS_ALIGNMENT), weights) if len(weights) else Blob(text)
