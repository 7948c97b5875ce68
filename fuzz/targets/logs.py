"""Text logs: reading, naming, submits, folding and listing."""

import gzip
import io

from captures.load import load_bytes
from captures.trace import Trace, synthetic
from captures.trace.export import export
from captures.trace.folding import find_loops
from captures.trace.overview import Activity
from captures.trace.rows import Rows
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
    export(Rows(trace, loops=find_loops(trace)), "text", io.BytesIO())
