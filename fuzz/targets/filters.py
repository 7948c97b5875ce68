"""The filter language: parsing, evaluation and completion."""

from functools import cache

from captures.load import load_bytes
from captures.trace import Trace, synthetic
from captures.trace.filters import Filter, complete
from captures.trace.programs import as_trace
from decoders.building import samples


@cache
def _traces() -> list[Trace]:
    log = "".join(synthetic.ftrace_lines(synthetic.submit())) + "[X] MMIO: R.1   UNK = 0x1 ()\nother text\n"
    return [load_bytes(log.encode(), "log"), as_trace(load_bytes(samples.add(), "add.hwx"))]


def seeds() -> list[bytes]:
    return [
        b"write and addr == 0x26bc24008 || !(value & 0x400 >> 2)",
        b'reg in {REQ_PUSH, BAR1[4,0], "IRQ*", 0x8800} and not changed(IDLE) or block != tq',
        b"812.0 < time - 1 <= 1e+3 and ~pc % 4 ^ cpu | -offset + vaddr << width in 1..2",
        b"text contains 'other' or caller == ane_submit and op == read and submit == task",
        b"PE.Cfg.OpMode == add and Header.TID < line and PreScale >= -0.5 and named != wide and UNK == event",
    ]


def check(data: bytes) -> None:
    expression = data.decode("utf-8", "replace")
    for trace in _traces():
        complete(trace, expression, len(expression) // 2)
        chosen = Filter(trace, expression)
        assert len(chosen.events()) == len(trace)
        assert len(chosen.notes()) == len(trace.columns.notes)
