"""Event numbers as the first release counted them, which stored notes may still hold.

It read one access of a line, no `PMGR` line, and only the plainest of the drivers' lines. A grammar that
reads more lines renumbers the events after them, so it needs a new `Anchor.numbering` and a rule here.
"""

import re
from weakref import WeakKeyDictionary

import numpy as np

from captures.trace.columns import RELATIVE, WIDE, Indexes
from captures.trace.events import Trace

_READ_AT_FIRST = re.compile(
    r"MMIO:|ANE(?:RD|WR)[ \t]+(?:[^ \t]+[ \t]+)?t[mq]\+0x[0-9a-fA-F]{1,4}[ \t]+(?:->|<-)[ \t]"
)
_added: WeakKeyDictionary[Trace, Indexes] = WeakKeyDictionary()


def renumbered(trace: Trace, span: range) -> range:
    """Where the events are now that the first release numbered `span`."""
    if trace not in _added:
        _added[trace] = _added_events(trace)
    added = _added[trace]
    old_before = added - np.arange(len(added))  # for each added event, how many of the others precede it
    first, last = (old + int(old_before.searchsorted(old, "right")) for old in (span.start, span.stop - 1))
    return range(first, last + 1)


def _added_events(trace: Trace) -> Indexes:
    if trace.in_program:
        return np.empty(0, np.int64)
    columns, sites = trace.columns, trace.columns.sites
    labels = [at for at, text in enumerate(columns.strings) if text == "pmgr" or text.startswith("\t")]
    in_doubt = (
        (sites["flags"] & RELATIVE != 0) | np.isin(sites["device"], labels) | np.isin(sites["name"], labels)
    )
    added = np.append(False, columns.line[1:] == columns.line[:-1])
    added[1:] &= added[:-1] | ~trace.by_site(sites["flags"] & WIDE != 0)[:-1]  # a 64-bit one has two halves
    for event in np.flatnonzero(trace.by_site(in_doubt)).tolist():
        added[event] |= not _READ_AT_FIRST.search(trace.original_line(event))
    return np.flatnonzero(added)
