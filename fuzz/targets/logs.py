"""Text logs: reading, whole and as they grow; naming, submits, folding, context and listing."""

import gzip
import io
from unittest import mock

import numpy as np

from captures.load import load_bytes
from captures.text import find_encoding
from captures.trace import Trace, parsing, synthetic
from captures.trace.export import export, records
from captures.trace.folding import find_loops
from captures.trace.following import GrowingLog
from captures.trace.matching import EventQuery, find_matches
from captures.trace.overview import Activity
from captures.trace.rows import Rows
from captures.trace.study import study_of
from captures.trace.summary import headline, submit_line

_OTHERS = """\
[0x2f1a1d4c][cpu2] [ANETracer@/arm-io/ane] MMIO: W.8   BAR1[(4, 0)] = 0x428000004000 (ADDR=0x4000)
# MMIO: W 0x26bc24008 = 0x405 // push
p.write32(0x26a000000 + 0x1c24008, 0x405)
W 4 1279.247106 2 0xb0600228 0x1f932000 0x0 0
MARK 1279.247107 Lost 3 events.
CPU:0 [LOST 12 EVENTS]
[4517.840202] ane 285c04000.ane: ANERD TM_STATUS tm+0x54 -> 0x1 (ps act 0xffffff)
[4517.840203] ane 285c04000.ane: tm completion failed: -110, finish lines=0 (q4 nid=0x40)
[4517.9] apple-dart 285810000.iommu: translation fault: status:0x800c0002
[4518.0] ane_t6021 284000000.ane: ANERD pmgr+0x2e0 act=000001ff
[4518.1] ane_t6021 284000000.ane: ANERD one=00000001 two=00000002
[4518.2] SError Interrupt on CPU4
[cpu0] PMGR R 28e080100+0:32 = 0xf0 -> 0xff[cpu1] MMIO: W.4 0x26bc24008 (ane[0], offset 0x8) = 0x405
"""
_STRACE = """\
12 ioctl(3, 0xc0986443, 0x7ffe77ea6d90 <unfinished ...>
12 <... ioctl resumed>) = -1 ETIMEDOUT (Connection timed out) <1.000012>
"""


def seeds() -> list[bytes]:
    accesses = synthetic.submit()[-24:]
    texts = [
        "".join(synthetic.m1n1_lines(accesses)),
        "".join(synthetic.ftrace_lines(accesses[:10])),
        _OTHERS,
        _STRACE,
    ]
    return [
        *(text.encode() for text in texts),
        gzip.compress(_OTHERS.encode(), mtime=0),
        _OTHERS.encode("utf-16"),
    ]


def check(data: bytes) -> None:
    trace = load_bytes(data, "fuzzed")
    if not isinstance(trace, Trace):
        return
    headline(trace)
    for submit in trace.submits:
        submit_line(submit)
    assert trace.reads + trace.writes <= len(trace) == len(trace.changed_bits)
    assert not len(trace) or Activity(trace).counts(0, len(trace), 1).sum() == len(trace)
    for matches in (None, find_matches(trace, EventQuery('write or text contains "e"', 2, 1))):
        export(Rows(trace, matches, find_loops(trace)), "text", io.BytesIO())
    if trace.log_bytes:
        _check_in_pieces(data, trace)


def _check_in_pieces(data: bytes, whole: Trace) -> None:
    """The pieces are read in bulk however short they are, so this checks that reader against the other."""
    log, study = GrowingLog("fuzzed"), None
    with mock.patch.object(parsing, "FEWEST_IN_BULK", 2):
        step = len(data) // 3 + 1
        for start in range(0, len(data), step):
            log.add(iter([data[start : start + step]]))
            study = study_of(log.so_far(whole.table), earlier=study)
    if log.encoding == find_encoding(data):  # a start can look like another encoding than the whole does
        assert _said(log.finish(whole.table)) == _said(whole)


def _said(trace: Trace) -> object:
    events = list(records(trace, np.arange(len(trace))))
    return events, list(trace.submits), trace.warnings, trace.columns.notes.tolist()
