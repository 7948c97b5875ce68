"""What a filter can ask of any event, whatever its register."""

from enum import StrEnum, auto
from typing import assert_never

import numpy as np

from captures.trace.columns import NONE, VIRTUAL, WIDE, WRITE, Indexes
from captures.trace.events import Trace
from captures.trace.filters.terms import Known, Term, Values, register_sites
from decoders.fields.table import TRACE_SPACES


class NumberProperty(StrEnum):
    READ = auto()
    WRITE = auto()
    ADDR = auto()
    OFFSET = auto()
    VADDR = auto()
    VALUE = auto()
    WIDTH = auto()
    CHANGED = auto()
    WIDE = auto()
    NAMED = auto()
    CPU = auto()
    PC = auto()
    TIME = auto()
    EVENT = auto()
    LINE = auto()
    TASK = auto()
    SUBMIT = auto()


class TextProperty(StrEnum):
    REG = auto()
    BLOCK = auto()
    OP = auto()
    CALLER = auto()
    DEVICE = auto()
    TEXT = auto()


_ALL: list[NumberProperty | TextProperty] = [*NumberProperty, *TextProperty]
PROPERTIES = {known.value: known for known in _ALL}
_SPELLINGS = {"address": "addr", "val": "value", "register": "reg", "access": "op"}


def property_named(name: str) -> NumberProperty | TextProperty | None:
    return PROPERTIES.get(_SPELLINGS.get(name.lower(), name.lower()))


def property_term(trace: Trace, wanted: NumberProperty) -> Term:
    columns, places = trace.columns, trace.places
    sites, of_site = columns.sites, places.of_site
    flags = sites["flags"]
    match wanted:
        case NumberProperty.READ:
            return Term(flags & WRITE == 0)
        case NumberProperty.WRITE:
            return Term(flags & WRITE != 0)
        case NumberProperty.WIDE:
            return Term(flags & WIDE != 0)
        case NumberProperty.NAMED:
            in_table = register_sites(trace, trace.table.registers(trace.generation, TRACE_SPACES))
            return Term(in_table | (places.logged_name != NONE)[of_site])
        case NumberProperty.ADDR:
            return Term(places.address[of_site], (places.logged_name == NONE)[of_site])
        case NumberProperty.OFFSET:
            return Term(places.offset[of_site], places.inside[of_site])
        case NumberProperty.VADDR:
            return Term(sites["address"].copy(), flags & VIRTUAL != 0)
        case NumberProperty.WIDTH:
            return Term(sites["width"].copy())
        case NumberProperty.CPU:
            return Term(sites["cpu"].copy(), sites["cpu"] != NONE)
        case NumberProperty.PC:
            return Term(sites["pc"].copy(), sites["pc"] != 0)
        case NumberProperty.VALUE:
            return Term(read=lambda part: (columns.value[part], True))
        case NumberProperty.CHANGED:
            return Term(read=lambda part: (trace.changed_bits[part], True))
        case NumberProperty.EVENT:
            return Term(read=lambda part: (np.arange(part.start, part.stop), True))
        case NumberProperty.LINE:
            return Term(read=lambda part: (columns.line[part] + 1, True))
        case NumberProperty.TASK:
            return _numbered(trace.task_starts)
        case NumberProperty.SUBMIT:
            return Term(0, False) if trace.in_program else _numbered(trace.pushes.events)
        case NumberProperty.TIME:
            if (seconds := columns.time) is None:
                return Term(0.0, False, fractional=True)
            return Term(read=lambda part: (seconds[part], ~np.isnan(seconds[part])), fractional=True)
    assert_never(wanted)


def _numbered(starts: Indexes) -> Term:
    """For each event, the number of the last of `starts` that is not after it."""

    def read(part: slice) -> tuple[Values, Known]:
        numbers = starts.searchsorted(np.arange(part.start, part.stop), "right") - 1
        return numbers, numbers >= 0

    return Term(read=read)
