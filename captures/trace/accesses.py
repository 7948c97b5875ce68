"""A trace from accesses that come as numbers, as those of a plugin's reader do."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from captures.reader import LoadOptions
from captures.trace.columns import WIDE, WRITE, Columns, batches
from captures.trace.events import Trace
from captures.trace.grammars import Site
from captures.trace.joining import Joiner
from captures.trace.one_line import LoggedAccess
from captures.trace.parsing import Piece, as_bulk
from decoders.errors import WorkbenchError
from decoders.progress import Progress

_AT_ONCE = 10_000


def trace_of_accesses(
    name: str, accesses: Iterable[tuple[Site, int]], options: LoadOptions, progress: Progress
) -> Trace:
    """Each access is a site and a value. Access N stands in for line N of a log."""
    joiner, numbered = Joiner(name), enumerate(accesses)
    while found := [_checked(number, *access) for number, access in islice(numbered, _AT_ONCE)]:
        progress(joiner.event_count, 0)
        joiner.add(Piece(len(found), as_bulk(range(len(found)), found)))
    if not joiner.event_count:
        raise WorkbenchError(f"{name} holds no register accesses")
    columns = joiner.finish()[0]
    return Trace(name, columns, _AccessLines(columns), options.table, options.base)


def _checked(number: int, site: Site, value: int) -> LoggedAccess:
    if site.width not in (1, 2, 4, 8) or not 0 <= value < 1 << 8 * site.width:
        raise WorkbenchError(f"access {number}: {value:#x} is no value of {site.width} bytes")
    for address in (site.address, site.pc):
        if not 0 <= address < 1 << 64:
            raise WorkbenchError(f"access {number}: {address:#x} is no address")
    return LoggedAccess(site, value, math.nan)


class _AccessLines:
    """In place of a log's text: each access in a few words."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns

    def line(self, number: int) -> str:
        columns = self._columns
        event = int(columns.line.searchsorted(np.uint32(number)))
        site, value = columns.sites[columns.site[event]], int(columns.value[event])
        width = site["width"]
        if site["flags"] & WIDE:
            width, value = 8, value | int(columns.value[event + 1]) << 32
        return f"{'W' if site['flags'] & WRITE else 'R'}.{width} {site['address']:#x} = {value:#x}"

    def blocks(self, first: int = 0) -> Iterator[str]:
        for part in batches(int(self._columns.line[-1]) + 1, first):
            yield "".join(self.line(number) + "\n" for number in range(part.start, part.stop))
