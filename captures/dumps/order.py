"""Which way round a dump's groups are printed, and how that is known."""

from collections.abc import Callable
from typing import NamedTuple

from captures.dumps.blocks import Block
from captures.dumps.rows import BYTE_ORDERS, ByteOrder, in_memory
from decoders.errors import DecodeError

ORDER_NAMES = {"little": "little-endian values", "big": "bytes in file order"}
_VALUE_SIZES = (4, 8)  # what `xxd -e` and the kernel print as values, and `xxd -g` in file order


class AmbiguousByteOrder(DecodeError):
    """A dump that can be read two ways. `readings` has its first telling group in each, as hex bytes."""

    def __init__(self, name: str, block: Block) -> None:
        size = block.style.group_bytes
        groups = (bytes(block.printed[at : at + size]) for at in range(0, len(block.printed), size))
        self.group = next((group for group in groups if group != group[::-1]), b"")
        self.readings = {order: in_memory(self.group, size, order).hex(" ") for order in BYTE_ORDERS}
        super().__init__(
            f"{name}: the byte order of the dump at line {block.line_numbers[0]} is ambiguous, and neither "
            f"a text column nor a task settles it. {self.group.hex()} is the bytes {self.readings['little']} "
            f"if the groups are values (xxd -e), and {self.readings['big']} if they are in file order "
            f"(xxd -g{size}). Give --byte-order little or --byte-order big"
        )


class Settled(NamedTuple):
    order: ByteOrder
    reason: str  # completes "The groups are little-endian values: …"; empty where the order cannot matter


def settle(
    block: Block, chosen: ByteOrder | None, holds_tasks: Callable[[ByteOrder], bool]
) -> Settled | None:
    """A block's byte order, from the strongest evidence that there is; None if there is none."""
    style, printed = block.style, bytes(block.printed)
    if style.group_bytes == 1:
        return Settled("big", "")
    if chosen:
        return Settled(chosen, "you chose so")
    if shown := shown_by_text(block):
        return Settled(shown, "the text column shows it")
    with_tasks = [order for order in BYTE_ORDERS if holds_tasks(order)]
    if len(with_tasks) == 1:
        return Settled(with_tasks[0], "only that order gives tasks")
    if style.prefixed or (block.has_offsets and not style.colon):
        return Settled("little", "the tools that print rows of this form print values")
    if style.colon and style.group_bytes not in _VALUE_SIZES:
        return Settled("big", f"xxd prints groups of {style.group_bytes} bytes so")
    if in_memory(printed, style.group_bytes, "little") == printed:
        return Settled("big", "")
    return None


def shown_by_text(block: Block) -> ByteOrder | None:
    """The order that the text column shows. A few damaged rows do not outweigh the rest."""
    for order, votes in block.votes.most_common(1):
        if 4 * votes > 3 * block.votes.total():
            return order
    return None
