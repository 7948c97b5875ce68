"""Names for the words of a dump, by the same rules as for the addresses of a trace."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from captures.trace.bases import Bases, find_bases
from captures.trace.columns import NONE, NOTE, SITE, Columns
from captures.trace.places import Places, find_places
from decoders.fields.field import Register, RegisterKey, Space
from decoders.fields.table import FieldTable
from decoders.fields.values import format_word
from decoders.generations import H13

Addresses = NDArray[np.uint64]

_COPY_BELOW_BLOCK = 0x800  # the engine keeps a copy of the common block this far below each of the others
_COMMON_COPIES = {
    RegisterKey(Space.TASK, base - _COPY_BELOW_BLOCK + address): RegisterKey(Space.TASK, address)
    for _, base, _ in H13.blocks[1:]
    for address in range(0, 4 * H13.blocks[0][2], 4)
}


class Word(NamedTuple):
    address: int
    name: str | None
    register: Register | None  # None outside the ANE

    def decoded(self, value: int) -> str:
        return format_word(self.register, value) if self.register else f"{value:#x}"


def find_base(addresses: Addresses) -> int | None:
    """The base of the ANE that most of some addresses lie in."""
    return find_bases(_as_reads(addresses)).physical


def places_at(addresses: Addresses, base: int | None, table: FieldTable) -> Places:
    """`of_site` of the result is in the order of the addresses."""
    return find_places(_as_reads(addresses), Bases(base), table, H13.name)


def words_at(addresses: Addresses, base: int | None, table: FieldTable) -> Iterator[Word]:
    places = places_at(addresses, base, table)
    for address, place in zip(addresses.tolist(), places.of_site.tolist(), strict=True):
        register = places.register(place)
        if register and (copied := _COMMON_COPIES.get(register.key)):
            register = table.register(H13.name, copied)
            yield Word(address, f"{register.full_name} (copy)", register)
        else:
            yield Word(address, places.name(place), register)


def _as_reads(addresses: Addresses) -> Columns:
    sites = np.zeros(len(addresses), SITE)
    sites["address"], sites["name"], sites["width"] = addresses, NONE, 4
    each, zeros = np.arange(len(addresses), dtype=np.uint32), np.zeros(len(addresses), np.uint32)
    return Columns("", each, zeros, zeros, None, sites, np.empty(0, NOTE))
