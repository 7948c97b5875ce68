"""What a plot of millions of events needs: a few numbers for each pixel, quickly at any zoom."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from captures.trace.columns import Flags, Indexes, batches, extended
from captures.trace.events import Trace
from captures.trace.filters.evaluation import quantities
from decoders.fields.field import Field

_BUCKETS = 1 << 16  # at most
_BUCKETS_A_BIN = 4  # from here on, a bucket's edge is too fine to see


class Activity:
    """How many events each block has in each stretch of a trace. `mask` chooses the events that count.

    `earlier` is of the same log when it was shorter.
    """

    def __init__(self, trace: Trace, mask: Flags | None = None, earlier: Activity | None = None) -> None:
        self.blocks, of_place = trace.places.blocks
        self._of_site, self._site, self._mask = of_place[trace.places.of_site], trace.columns.site, mask
        self._bucket: int = 1 << (len(trace) // _BUCKETS).bit_length()
        self._before: NDArray[np.int64] = np.zeros(
            (len(trace) // self._bucket + 2, len(self.blocks)), np.int64
        )
        known = 0  # buckets
        if earlier is not None and set(earlier.blocks) <= set(self.blocks):
            known, lanes = len(earlier._site) // self._bucket, list(map(self.blocks.index, earlier.blocks))
            self._before[: known + 1, lanes] = earlier._before[:: self._bucket // earlier._bucket][
                : known + 1
            ]
        for part in batches(len(trace), known * self._bucket):
            buckets = np.arange(part.start, part.stop) // self._bucket
            found = self._tally(part, buckets - buckets[0], int(buckets[-1] - buckets[0]) + 1)
            self._before[buckets[0] + 1 : buckets[-1] + 2] += found
        np.cumsum(self._before[known:], axis=0, out=self._before[known:])

    def counts(self, start: int, stop: int, bins: int) -> NDArray[np.int64]:
        """One row a bin and one column a block. `bins` is at most `stop - start`."""
        if stop - start < bins * _BUCKETS_A_BIN * self._bucket:
            return self._tally(slice(start, stop), np.arange(stop - start) * bins // (stop - start), bins)
        edges = (start + np.arange(bins + 1) * (stop - start) // bins) // self._bucket
        edges[-1] = -(-stop // self._bucket)
        return np.diff(self._before[edges], axis=0)

    def _tally(self, part: slice, bin_of: Indexes, bins: int) -> NDArray[np.int64]:
        cells = bin_of * len(self.blocks) + self._of_site.take(self._site[part])
        if self._mask is not None:
            cells = cells[self._mask[part]]
        return np.bincount(cells, minlength=bins * len(self.blocks)).reshape(bins, len(self.blocks))


class ValueHistory:
    """A field's value, or a whole register's, at each access to the register of one event.

    `earlier` is of the same log when it was shorter.
    """

    def __init__(
        self, trace: Trace, event: int, field: Field | None = None, earlier: ValueHistory | None = None
    ) -> None:
        self.trace, self.event, self.field = trace, event, field
        events = trace.accesses(trace[event].place, len(earlier.trace) if earlier else 0)
        values = trace.value[events]
        if field is not None:
            covered = 8 * trace.columns.sites["width"][trace.columns.site[events]] >= field.lsb + field.width
            events, values = events[covered], values[covered] >> field.lsb & field.max_value
            if field.type == "int" or field.type.startswith("fp"):
                values = quantities(field, values)
        self.events: Indexes = extended(earlier.events, events) if earlier else events
        self.values: NDArray[Any] = extended(earlier.values, values) if earlier else values

    def outline(self, start: int, stop: int, bins: int) -> tuple[Indexes, NDArray[np.float64]]:
        """The accesses in a range and one either side; where they are many, each bin's extremes and last."""
        first, last = self.events.searchsorted([start, stop]).tolist()
        shown = slice(max(first - 1, 0), last + 1)
        events, values = self.events[shown], self.values[shown]
        if len(events) > 3 * bins:
            starts = np.unique(
                np.append(0, events.searchsorted(np.linspace(start, stop, bins).astype(np.int64)))
            )
            starts = starts[starts < len(events)]
            ends = np.append(starts[1:], len(events)) - 1
            extremes = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts), values[ends]
            events, values = (
                np.column_stack([events[starts], events[starts], events[ends]]).ravel(),
                np.column_stack(extremes).ravel(),
            )
        return events, values.astype(np.float64)
