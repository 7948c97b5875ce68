"""Where each value of a trace differs from the last one seen in its register."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from captures.trace.columns import Columns, Indexes, batches, extended
from captures.trace.places import Places


class ChangedBits(NamedTuple):
    bits: NDArray[np.uint32]  # for each event; 0 at a register's first access
    last: Indexes  # for each place, its last event


def find_changes(columns: Columns, places: Places, earlier: ChangedBits | None = None) -> ChangedBits:
    """`earlier` is of the same log when it was shorter."""
    known = 0 if earlier is None else len(earlier.bits)
    last = np.full(len(places), -1, np.int32)
    if earlier is not None:
        last[places.of_site[columns.site[earlier.last]]] = earlier.last
    of_site = places.of_site.astype(np.min_scalar_type(len(places)), copy=False)
    changed, widths = np.empty(len(columns.site) - known, np.uint32), columns.sites["width"]
    masks = np.array([(1 << 8 * min(width, 4)) - 1 for width in range(9)], np.uint32)
    for part in batches(len(columns.site), known):
        place = of_site.take(columns.site[part])
        order = np.argsort(place, kind="stable")
        place, values = place[order], columns.value[part][order]
        firsts = np.flatnonzero(np.append(True, place[1:] != place[:-1]))
        met, before = place[firsts], np.roll(values, 1)
        before[firsts] = np.where(last[met] >= 0, columns.value[last[met]], values[firsts])
        own = changed[part.start - known : part.stop - known]
        own[order] = values ^ before
        own &= masks.take(widths[columns.site[part]])
        last[met] = order[np.append(firsts[1:], len(order)) - 1] + part.start
    return ChangedBits(changed if earlier is None else extended(earlier.bits, changed), last)
