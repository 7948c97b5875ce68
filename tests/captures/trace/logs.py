"""Lines in every format, and all that a trace says, for comparing two ways of reading."""

from dataclasses import replace

from captures.load import load_bytes
from captures.trace import synthetic
from captures.trace.rows import note_at

_ACCESSES = [synthetic.read("TM_STATUS", IDLE=1), synthetic.write("REQ_PUSH", 0x405)]
_M1, _M2 = "ane 26bc04000.ane: ", "ane_t6021 284000000.ane: "
LINES = {
    "m1n1-print": [
        *map(str.rstrip, synthetic.m1n1_lines(_ACCESSES)),
        "# [cpu1] MMIO: W.8 + 0x26bc25540 (ane[0], offset 0x1c25540) = 0x428000004000",
        "p.write64(0x26a000000 + 0x1c25540, 0x428000004000)",
        "MMIO: R 0x284000010 = 0x100000002 // → café",
        "[cpu0] PMGR R 28e080100+0:32 = 0xf0 -> 0xff",
    ],
    "m1n1-regmap": [
        "[0x2f1a1d4c][cpu2] [Mine] MMIO: R.4   STATUS[4] = 0x1 (IN_USE=1)",
        "[Mine] MMIO: W.4   REQ_PUSH = 0x405 (QID=4, PRIORITY=0x5)",
        "[DARTTracer@/arm-io/dart-acio1] MMIO: R.1   TLB_OP = 0x11 ()",
    ],
    "ftrace-rwmmio": [
        *map(str.rstrip, synthetic.ftrace_lines(_ACCESSES)),
        "ane-4242 5.....  812.345001123: rwmmio_write:   0xffff8000 width=16 val=0 addr=0xffff800085a60008",
        "CPU:2 [LOST 15 EVENTS]",
        "# entries-in-buffer/entries-written: 85/100   #P:8",
    ],
    "mmiotrace": [
        "W 4 1279.247106 2 0x26bc24008 0x405 0x0 0",
        "R 2 1279.247112 2 0xb0600220 0x40 0xffff10 0",
        "MARK 1279.247107 Lost 3 events.",
    ],
    "kernel-log": [
        f"[  1.500000] {_M1}ANERD TM_STATUS tm+0x54 -> 0x1 (ps act 0xf)",
        f"[  1.600000] {_M2}ANERD one=00000001 two=00000002",
        f"[  1.700000] {_M1}DART fault contained: status=0x80000404",
        f"[  1.800000] {_M1}tm completion failed: -110, finish lines=0 (q4 nid=0x40)",
        "[  1.900000] SError Interrupt on CPU4",
    ],
    "strace": [
        "ioctl(3, 0xc0986443, 0x7ffe77ea6d90) = 0",
        "12 ioctl(3, 0xc0986443, 0x7ffe77ea6d90 <unfinished ...>",
        "12 <... ioctl resumed>) = -1 ETIMEDOUT (Connection timed out) <1.000012>",
    ],
}
ALL_LINES = [*(line for lines in LINES.values() for line in lines), "TTY> text", ""]


def described(trace):
    """Of a trace, or of the bytes of a log."""
    trace = load_bytes(trace, "log") if isinstance(trace, bytes) else trace
    return {
        "counts": (trace.format, trace.reads, trace.writes, trace.unparsed_lines, trace.bases),
        "events": [replace(event, place=0) for event in trace],  # places are numbered as they are met
        "changed": trace.changed_bits.tolist(),
        "notes": [note_at(trace, index) for index in range(len(trace.columns.notes))],
        "submits": list(trace.submits),
        "warnings": trace.warnings,
    }
