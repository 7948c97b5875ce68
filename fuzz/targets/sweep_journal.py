"""The journal of a sweep or a bisection, which a crash may have left in any state."""

from functools import cache

from decoders.building import samples
from decoders.containers import decode_program
from decoders.program import Program
from workbench.replay.series.case_journal import SweepHeader, read_history
from workbench.replay.sweep.plan import Plan

_RECORDS = b"""\
{"type":"control","source":"virtual","outputs":"ab"}
{"type":"started","case":2,"label":"bit 2"}
{"type":"ended","case":2,"outcome":"changed","detail":"out differs","outputs":"cd"}
{"type":"started","case":3,"label":"bit 3"}
"""
_HEADER = (
    b'{"type":"sweep","format":1,"title":"Sweep","program":"ef","task":0,"space":"task","address":34816,'
    b'"lsb":0,"msb":31,"values":%s,"target":"virtual","inputs":{"a":"random"}}\n'
)
_BISECTION = (
    b'{"type":"bisection","format":1,"title":"Bisection","program":"ef","bad":null,"tolerance":null,'
    b'"target":"virtual","inputs":null}\n'
)


def seeds() -> list[bytes]:
    return [header + _RECORDS for header in (_HEADER % b"null", _HEADER % b"[0,1,2,7]", _BISECTION)]


@cache
def _program() -> Program:
    return decode_program(samples.add())


def check(data: bytes) -> None:
    if (history := read_history(data, "journal")) and isinstance(history.header, SweepHeader):
        plan = Plan.of_journal(_program(), history.header)
        assert plan.title
        assert len(plan.cases) == history.header.case_count
