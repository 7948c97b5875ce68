"""What the names in a filter stand for: registers and fields."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from captures.trace.columns import Flags
from captures.trace.events import Trace
from captures.trace.filters.properties import PROPERTIES, NumberProperty, property_term
from captures.trace.filters.terms import Known, Term, Values, register_sites
from decoders.fields.field import Field, Register, Space, folded
from decoders.fields.table import TRACE_SPACES, FieldTable

_INDEX = re.compile(r"\[[0-9,]*\]")


def fields_named(trace: Trace, name: str) -> list[Field]:
    """Every field that a name could mean. An event is at one register, so at most one applies to it."""
    found = _tails(trace.table, trace.generation).get(_fold(name), [])
    return [item for item in found if isinstance(item, Field)]


def sites_named(trace: Trace, name: str) -> Flags | None:
    """The sites at registers of this name, which may hold `*`. None if there is no such register anywhere."""
    tails, wanted = _tails(trace.table, trace.generation), _fold(name)
    names = [tail for tail in tails if matches(wanted, tail)] if "*" in name else [wanted]
    registers = [item for tail in names for item in tails.get(tail, []) if isinstance(item, Register)]
    logged = {
        index
        for index, text in _logged_names(trace).items()
        if any(matches(wanted, form) for form in (_fold(text), _INDEX.sub("", _fold(text))))
    }
    if not registers and not logged:
        return None
    return register_sites(trace, registers) | np.isin(trace.columns.sites["name"], list(logged))


def field_term(trace: Trace, fields: Sequence[Field], changes: bool = False) -> Term:
    """The fields' raw numbers, or with `changes` the bits of them that changed.

    Every write of a task counts as having the fields of the task's header.
    """
    chain = trace.chain
    if chain is not None and all(field.space is Space.HEADER for field in fields):
        in_task, written = chain.field_column(fields[0])
        if changes:
            in_task = in_task ^ np.append(in_task[:1], in_task[:-1])
        task = property_term(trace, NumberProperty.TASK)

        def read_header(part: slice) -> tuple[Values, Known]:
            tasks = task.at(trace, part)[0]
            return in_task[tasks], written[tasks]

        return Term(read=read_header, fields=(fields[0],))
    lsb, width = np.zeros((2, len(trace.places)), np.uint32)
    present = [(field, at) for field in fields if (at := trace.places.find(field.register_key)) is not None]
    for field, place in present:
        lsb[place], width[place] = field.lsb, field.width
    lsb, width = lsb[trace.places.of_site], width[trace.places.of_site]
    known = (width > 0) & (lsb + width <= 8 * trace.columns.sites["width"].astype(np.uint32))
    fields = [field for field, _ in present] or fields
    shifts = Term(lsb, known), Term(((1 << width.astype(np.uint64)) - 1).astype(np.uint32))
    if len({(field.lsb, field.width) for field in fields}) == 1:
        shifts = Term(fields[0].lsb, known), Term(fields[0].max_value)

    def read(part: slice) -> tuple[Values, Known]:
        (shift, covered), (mask, _) = (term.at(trace, part) for term in shifts)
        return (trace.changed_bits if changes else trace.value)[part] >> shift & mask, covered

    return Term(read=read, fields=tuple(fields))


def register_term(trace: Trace, sites: Flags) -> Term:
    """The value, at these sites only."""
    here = Term(sites)
    return Term(read=lambda part: (trace.value[part], here.at(trace, part)[0]))


def matches(pattern: str, text: str) -> bool:
    """In any case, with `*` for any run of characters."""
    first, *rest = pattern.casefold().split("*")
    text = text.casefold()
    if not rest or not text.startswith(first):
        return text == first
    at = len(first)
    for piece in rest[:-1]:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text[at:].endswith(rest[-1])


def register_names(trace: Trace) -> list[str]:
    """The registers that the trace touches, as a filter names them."""
    touched = [register for register in _registers(trace) if trace.places.find(register.key) is not None]
    foreign = set(trace.places.logged_name.tolist())
    logged = {text for index, text in _logged_names(trace).items() if index in foreign}
    return [*(shortest_name(trace, register) for register in touched), *sorted(logged)]


def touched_fields(trace: Trace) -> list[Field]:
    touched = (register for register in _registers(trace) if trace.places.find(register.key) is not None)
    return [field for register in touched for field in register.fields]


def shortest_name(trace: Trace, item: Field | Register) -> str:
    """The name to write in a filter. MMIO registers go without their block where that is enough."""
    space = item.space if isinstance(item, Field) else item.key.space
    short = item.full_name.removeprefix(f"{item.block}.")
    alone = len(_tails(trace.table, trace.generation).get(_fold(short), [])) == 1
    return short if space is Space.MMIO and alone else item.full_name.replace("-", "_")


def suggestion(trace: Trace, name: str, registers_only: bool = False) -> str:
    """`; did you mean …?`, or nothing."""
    known = {} if registers_only else {word: word for word in PROPERTIES}
    for tail, (item, *_) in _tails(trace.table, trace.generation).items():
        if "[" not in tail and (isinstance(item, Register) or not registers_only):
            spelled = _INDEX.sub("", item.full_name)[-len(tail) :]
            known.setdefault(tail, spelled if _fold(spelled) == tail else item.full_name)
    close = difflib.get_close_matches(_fold(name)[:80], known, n=1)
    return f"; did you mean {known[close[0]]}?" if close else ""


def _registers(trace: Trace) -> list[Register]:
    return trace.table.registers(trace.generation, TRACE_SPACES)


def _logged_names(trace: Trace) -> dict[int, str]:
    return {at: text.partition("\t")[2] for at, text in enumerate(trace.columns.strings) if "\t" in text}


def _fold(name: str) -> str:
    return folded(re.sub("[()]", "", name))


@lru_cache(4)
def _tails(table: FieldTable, generation: str) -> dict[str, list[Field | Register]]:
    """Unlike the table's own look-up, this lets an array go without its index: `BAR1` is all 256 entries."""
    index: dict[str, list[Field | Register]] = defaultdict(list)
    for register in table.registers(generation, tuple(Space)):
        items: list[Field | Register] = [register, *register.answering_fields]
        for item in items:
            names = set(map(_fold, item.names))
            parts = [form.split(".") for name in names for form in {name, _INDEX.sub("", name)}]
            for tail in {".".join(own[start:]) for own in parts for start in range(len(own))}:
                index[tail].append(item)
    return dict(index)
