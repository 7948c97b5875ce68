"""The inside of one task: a header, then packets of register writes. Found by walking, never assumed."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from decoders.fields.field import Field, RegisterKey, Space
from decoders.fields.table import builtin_table
from decoders.generations import Generation

_LINKED_ADDRESS_BITS = 26
_MASKED, _SLOT_RELATIVE = 1 << 31, 1 << 29
_UNSEEN_DENSE_BITS = 1 << 21 | 1 << 22 | 1 << 30
MAX_PACKET_VALUES = 64
PACKET_SLOTS = 64


class Packet(NamedTuple):
    position: int  # index of its header among the task's words
    header: int
    addresses: tuple[int, ...]  # one for each value that follows
    slot: int | None = None  # from H14 on: the values are relative to this slot


@dataclass(frozen=True, eq=False)
class Layout:
    """Which word of a task is which register. Tasks of the same form share one."""

    size_words: int
    header_words: int
    packets: tuple[Packet, ...]
    fault: tuple[int, str] | None = None  # the word at which the packets stop making sense, and why

    @cached_property
    def positions(self) -> dict[RegisterKey, int]:
        """Each word's index, header first. Where an address is written twice, the later write wins."""
        found = {RegisterKey(Space.HEADER, 4 * index): index for index in range(self.header_words)}
        for packet in self.packets:
            for position, address in enumerate(packet.addresses, packet.position + 1):
                found[RegisterKey(Space.TASK, address)] = position
        return found

    @cached_property
    def slots(self) -> dict[int, int]:
        """The slot that each slot-relative write names, by register address."""
        last = {address: packet.slot for packet in self.packets for address in packet.addresses}
        return {address: slot for address, slot in last.items() if slot is not None}

    def key_at(self, position: int) -> RegisterKey | None:
        """The register of a word, superseded writes included. None for a packet's header."""
        if 0 <= position < self.header_words:
            return RegisterKey(Space.HEADER, 4 * position)
        for packet in self.packets:
            if 0 < position - packet.position <= len(packet.addresses):
                return RegisterKey(Space.TASK, packet.addresses[position - packet.position - 1])
        return None

    def fits(self, data: bytes, offset: int) -> bool:
        """Whether the task at `offset`, of this size and header length, has these very packets."""
        reader, headers = self._packet_headers
        return reader.unpack_from(data, offset) == headers

    @cached_property
    def _packet_headers(self) -> tuple[struct.Struct, tuple[int, ...]]:
        form, end = "<", 0
        for packet in self.packets:
            form += f"{4 * (packet.position - end)}xI"
            end = packet.position + 1
        return struct.Struct(form), tuple(packet.header for packet in self.packets)


@cache
def header_field(generation: str, name: str) -> Field:
    """A built-in header field, such as `NextPointer`."""
    return builtin_table().find(f"Header.{name}", generation)


@cache
def extension_bits(generation: Generation) -> tuple[int, int]:
    """The header word, and the bits of it that are all set when one more header word follows."""
    names = ("TDE",) if generation.framing == "linked" else ("TSR", "TDE")
    fields = [header_field(generation.name, name) for name in names]
    return fields[0].address // 4, sum(field.mask for field in fields)


def header_length(generation: Generation, words: Sequence[int]) -> int:
    position, mask = extension_bits(generation)
    return generation.header_words + (words[position] & mask == mask)


def read_packet(generation: Generation, position: int, header: int) -> Packet:
    if generation.framing == "linked":
        start = header & (1 << _LINKED_ADDRESS_BITS) - 1
        return Packet(position, header, _run(start, (header >> _LINKED_ADDRESS_BITS) + 1))
    start = 4 * (header & 0x7FFF)
    if header & _MASKED:  # tested first: here bit 29 is part of the mask
        chosen = (start + 4 * (bit + 1) for bit in range(16) if header >> (15 + bit) & 1)
        return Packet(position, header, (start, *chosen))
    slot = header >> 23 & 0x3F if header & _SLOT_RELATIVE else None
    return Packet(position, header, _run(start, (header >> 15 & 0x3F) + 1), slot)


def packet_header(generation: Generation, address: int, count: int, slot: int | None = None) -> int:
    """The header of a packet that writes `count` consecutive registers."""
    if generation.framing == "linked":
        return (count - 1) << _LINKED_ADDRESS_BITS | address
    return (0 if slot is None else _SLOT_RELATIVE | slot << 23) | (count - 1) << 15 | address // 4


def read_layout(generation: Generation, words: Sequence[int]) -> Layout:
    """Walk a task's packets. There is no end marker, and a zero word is a valid packet header."""
    header_words = header_length(generation, words)
    if header_words > len(words):
        return Layout(len(words), len(words), (), (len(words) - 1, "its header runs past its end"))
    packets: list[Packet] = []
    position, fault = header_words, None
    while position < len(words):
        packet = read_packet(generation, position, words[position])
        if reason := _packet_fault(generation, packet, len(words) - position - 1):
            fault = (position, f"packet {packet.header:#010x} {reason}")
            break
        packets.append(packet)
        position += 1 + len(packet.addresses)
    return Layout(len(words), header_words, tuple(packets), fault)


def _packet_fault(generation: Generation, packet: Packet, words_left: int) -> str:
    if len(packet.addresses) > words_left:
        return f"claims {len(packet.addresses)} words, but the task has {words_left} left"
    if packet.addresses[0] % 4:
        return "writes an address that is not a multiple of 4"
    if generation.framing == "sized" and not packet.header & _MASKED and packet.header & _UNSEEN_DENSE_BITS:
        return "sets bit 21, 22 or 30, whose meaning is unknown"
    return ""


def _run(start: int, count: int) -> tuple[int, ...]:
    return tuple(range(start, start + 4 * count, 4))
