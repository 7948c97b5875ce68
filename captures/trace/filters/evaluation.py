"""Running a filter's tree on a trace's columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import reduce
from typing import assert_never

import numpy as np

from captures.trace.columns import Flags, Indexes, batches
from captures.trace.events import Trace
from captures.trace.filters import names
from captures.trace.filters.properties import NumberProperty, TextProperty, property_named, property_term
from captures.trace.filters.syntax import ATOMS, FilterError, Node, Syntax, number_in, parse
from captures.trace.filters.terms import Known, Term, Values, arithmetic, both, combine, compared
from captures.trace.lines import lines_containing
from decoders.fields.field import Field, FieldError
from decoders.fields.values import as_number, parse_value
from decoders.progress import Progress, no_progress

_Pair = tuple[Values, Known]
_JOINS = {Syntax.AND: np.logical_and, Syntax.OR: np.logical_or}
_ADDRESSES = (NumberProperty.ADDR, NumberProperty.OFFSET, NumberProperty.VADDR)


def select(trace: Trace, expression: str, progress: Progress = no_progress) -> Flags:
    """Which events match. Raises FilterError, which points at the fault."""
    return Filter(trace, expression).events(progress)


class Filter:
    """Making one checks the expression and reads no event, so it can be done as the user types.

    It answers for the events from `first_event` on, and for the other lines from `first_note` on.
    """

    def __init__(self, trace: Trace, expression: str, first_event: int = 0, first_note: int = 0) -> None:
        self._trace, self._expression, self._first = trace, expression, first_event
        self._note_lines = trace.columns.notes["line"][first_note:]
        firsts = [*trace.columns.line[first_event : first_event + 1], *self._note_lines[:1]]
        self._first_line = int(min(firsts, default=0))
        self._progress: Progress = no_progress
        self._line_masks: dict[str, Flags] = {}
        self._searches_text = False
        self._tree = parse(expression)
        self._term = self._condition(self._tree) if self._tree else Term(True)

    def events(self, progress: Progress = no_progress) -> Flags:
        self._progress = progress
        mask = np.empty(len(self._trace) - self._first, np.bool_)
        for part in batches(len(self._trace), self._first):
            progress(part.start, len(self._trace))
            mask[part.start - self._first : part.stop - self._first] = self._term.at(self._trace, part)[0]
        return mask

    def notes(self) -> Flags:
        """Which other lines to show: all without a filter, and else those that a search of the text finds."""
        lines = self._note_lines

        def holds(node: Node) -> Flags:
            if node.kind in _JOINS:
                return reduce(_JOINS[node.kind], map(holds, node.parts))
            if node.kind is Syntax.NOT:
                return ~holds(node.parts[0])
            if node.kind is Syntax.CONTAINS and _text_property(node.parts[0]) is TextProperty.TEXT:
                return self._holding(node.parts[1].text, lines)
            return np.zeros(len(lines), np.bool_)

        return (
            holds(self._tree) if self._tree and self._searches_text else np.full(len(lines), not self._tree)
        )

    def _error(self, reason: str, node: Node) -> FilterError:
        return FilterError(reason, self._expression, node.start, node.end)

    def _condition(self, node: Node) -> Term:
        """True or false for every event. A comparison with something that an event lacks is false."""
        trace, parts = self._trace, node.parts
        if node.kind in _JOINS:
            return self._joined(node.kind, [self._condition(part) for part in parts])
        if node.kind is Syntax.NOT:
            return self._negated(self._condition(parts[0]))
        if node.kind is Syntax.COMPARISON:
            return self._comparison(node.text, *parts)
        if node.kind is Syntax.IN:
            return self._joined(Syntax.OR, [self._choice(parts[0], choice) for choice in parts[1:]])
        if node.kind is Syntax.CONTAINS:
            return self._contains(*parts)
        is_name = node.kind is Syntax.NAME and not property_named(node.text)
        if is_name and (sites := names.sites_named(trace, node.text)) is not None:
            return Term(sites)
        return combine(trace, lambda pair: (both(pair[0] != 0, pair[1]), True), self._number(node))

    def _joined(self, kind: Syntax, terms: Sequence[Term]) -> Term:
        join = _JOINS[kind]
        if of_sites := [term.values for term in terms if not term.read]:
            terms = [Term(reduce(join, of_sites)), *(term for term in terms if term.read)]
        if len(terms) == 1:
            return terms[0]
        return Term(read=lambda part: (reduce(join, (term.at(self._trace, part)[0] for term in terms)), True))

    def _negated(self, term: Term) -> Term:
        return combine(self._trace, lambda pair: (np.logical_not(pair[0]), True), term)

    def _choice(self, subject: Node, choice: Node) -> Term:
        if choice.kind is not Syntax.RANGE:
            return self._comparison("==", subject, choice)
        low, high = choice.parts
        return self._joined(
            Syntax.AND, [self._comparison(">=", subject, low), self._comparison("<=", subject, high)]
        )

    def _comparison(self, symbol: str, left: Node, right: Node) -> Term:
        for subject, other in ((left, right), (right, left)):
            if name := _text_property(subject):
                if symbol not in ("==", "!=") or name is TextProperty.TEXT:
                    usable = "contains" if name is TextProperty.TEXT else "==, !=, in or contains"
                    raise self._error(f"{subject.text} is text: use {usable}", subject)
                term = self._text_equals(name, other, other.text)
                return term if symbol == "==" else self._negated(term)
        if left.kind in (Syntax.NUMBER, Syntax.TEXT):
            second, first = self._sides(right, left)
        else:
            first, second = self._sides(left, right)

        def compare(one: _Pair, other: _Pair) -> _Pair:
            return both(compared(symbol, one[0], other[0]), both(one[1], other[1])), True

        return combine(self._trace, compare, first, second)

    def _sides(self, subject: Node, other: Node) -> tuple[Term, Term]:
        """Beside a field, a name may be one of its values, and a number means what it would in an edit."""
        term = self._number(subject)
        if not term.fields or other.kind not in ATOMS:
            if other.kind is Syntax.NAME and self._is_address_of(subject, other):
                raise self._error(f"{other.text} is a register: write `reg == {other.text}`", other)
            return term, self._number(other)
        field = term.fields[0]
        is_quantity = field.type == "int" or field.type.startswith("fp")
        if other.kind is Syntax.NUMBER and (not is_quantity or re.match("0[xXbB]", other.text)):
            return term, self._number(other)
        if field.type == "int" and other.kind is Syntax.NUMBER:
            return self._quantity(term, field), self._number(other)
        failures = []
        for each in term.fields:
            try:
                raw = parse_value(each, other.text)
            except FieldError as error:
                failures.append(str(error))
            else:
                return (
                    (self._quantity(term, field), Term(as_number(field, raw)))
                    if is_quantity
                    else (term, Term(raw))
                )
        if other.kind is Syntax.NAME and (
            property_named(other.text) or names.fields_named(self._trace, other.text)
        ):
            return term, self._number(other)
        raise self._error(failures[0], other)

    def _is_address_of(self, subject: Node, other: Node) -> bool:
        is_address = subject.kind is Syntax.NAME and property_named(subject.text) in _ADDRESSES
        return is_address and names.sites_named(self._trace, other.text) is not None

    def _quantity(self, term: Term, field: Field) -> Term:
        def convert(pair: _Pair) -> _Pair:
            return quantities(field, pair[0] * pair[1]), pair[1]

        return combine(self._trace, convert, term, fractional=True)

    def _contains(self, subject: Node, wanted: Node) -> Term:
        if not (name := _text_property(subject)):
            raise self._error(f"only {', '.join(TextProperty)} can contain something", subject)
        if wanted.parts:
            raise self._error("put what to look for in quotation marks", wanted)
        return self._text_equals(name, wanted, f"*{wanted.text}*")

    def _line_holds(self, text: str) -> Term:
        self._searches_text, lines = True, self._trace.columns.line
        return Term(read=lambda part: (self._holding(text, lines[part]), True))

    def _holding(self, text: str, lines: Indexes) -> Flags:
        if not len(lines):
            return np.empty(0, np.bool_)
        if text not in self._line_masks:
            self._line_masks[text] = lines_containing(
                self._trace.lines, text, self._first_line, self._progress
            )
        return self._line_masks[text][lines - self._first_line]

    def _text_equals(self, name: TextProperty, node: Node, pattern: str) -> Term:
        if node.parts:
            raise self._error(f"compare {name} with a name, or with text in quotation marks", node)
        match name:
            case TextProperty.REG:
                return self._register_is(node, pattern)
            case TextProperty.BLOCK:
                return self._block_is(node, pattern)
            case TextProperty.OP:
                return self._op_is(node, pattern)
            case TextProperty.CALLER:
                return self._caller_is(pattern)
            case TextProperty.DEVICE:
                return self._device_is(pattern)
            case TextProperty.TEXT:  # which only `contains` takes
                return self._line_holds(node.text)
        assert_never(name)

    def _op_is(self, node: Node, pattern: str) -> Term:
        both_ops = (NumberProperty.READ, NumberProperty.WRITE)
        ops = [op for op in both_ops if names.matches(pattern, op) or pattern.lower() == op[0]]
        if not ops:
            raise self._error("an access is `read` or `write`", node)
        return self._joined(Syntax.OR, [property_term(self._trace, op) for op in ops])

    def _caller_is(self, pattern: str) -> Term:
        found = [at for at, text in enumerate(self._trace.columns.strings) if _is_caller(pattern, text)]
        return Term(np.isin(self._trace.columns.sites["caller"], found))

    def _device_is(self, pattern: str) -> Term:
        found = [at for at, text in enumerate(self._trace.columns.strings) if _is_device(pattern, text)]
        return Term(np.isin(self._trace.columns.sites["device"], found))

    def _block_is(self, node: Node, pattern: str) -> Term:
        places = self._trace.places
        if "*" not in pattern and not any(names.matches(pattern, known) for known in places.block_names):
            known = ", ".join(places.block_names)
            raise self._error(f"there is no block called {pattern}: there are {known}", node)
        blocks, indexes = places.blocks
        chosen = np.array([names.matches(pattern, block) for block in blocks], np.bool_)
        return Term(chosen[indexes][places.of_site])

    def _register_is(self, node: Node, pattern: str) -> Term:
        trace = self._trace
        if node.kind is Syntax.NUMBER and "*" not in pattern:
            places = (Node(Syntax.NAME, node.start, node.end, word) for word in ("addr", "offset"))
            return self._joined(Syntax.OR, [self._comparison("==", place, node) for place in places])
        if (sites := names.sites_named(trace, pattern)) is None and "*" not in pattern:
            raise self._error(
                f"there is no register called {pattern}{names.suggestion(trace, pattern, True)}", node
            )
        return Term(False if sites is None else sites)

    def _number(self, node: Node) -> Term:
        if node.kind is Syntax.NUMBER:
            number = number_in(node.text)
            if isinstance(number, int) and number < -(1 << 63):
                raise self._error("this number does not fit 64 bits", node)
            return Term(number, fractional=isinstance(number, float))
        if node.kind is Syntax.NAME:
            return self._named(node)
        if node.kind is Syntax.CALL:
            return self._changed(node)
        if node.kind is Syntax.TEXT:
            raise self._error(f'to search the lines of the log, write: text contains "{node.text}"', node)
        if node.kind is Syntax.NEGATIVE:
            return self._arithmetic("-", node, Term(0), self._number(node.parts[0]))
        if node.kind is Syntax.INVERTED:
            return self._arithmetic("^", node, self._number(node.parts[0]), Term((1 << 64) - 1))
        if node.kind is Syntax.ARITHMETIC:
            return self._arithmetic(node.text, node, *map(self._number, node.parts))
        return self._condition(node)

    def _arithmetic(self, symbol: str, node: Node, left: Term, right: Term) -> Term:
        fractional = left.fractional or right.fractional
        if fractional and symbol not in "+-%":
            raise self._error("bit operations need whole numbers", node)

        def compute(one: _Pair, other: _Pair) -> _Pair:
            return arithmetic(symbol, one[0], other[0]), both(one[1], other[1])

        return combine(self._trace, compute, left, right, fractional=fractional)

    def _named(self, node: Node) -> Term:
        trace = self._trace
        name = property_named(node.text)
        if isinstance(name, TextProperty):
            raise self._error(f"{node.text} is text: compare it with ==, in or contains", node)
        if name:
            return property_term(trace, name)
        if fields := names.fields_named(trace, node.text):
            return names.field_term(trace, fields)
        if (sites := names.sites_named(trace, node.text)) is not None:
            return names.register_term(trace, sites)
        raise self._error(
            f"there is no field or register called {node.text}{names.suggestion(trace, node.text)}", node
        )

    def _changed(self, node: Node) -> Term:
        trace, (argument,) = self._trace, node.parts
        if node.text.lower() != "changed":
            raise self._error("the only function is changed(FIELD)", node)
        if argument.kind is not Syntax.NAME or property_named(argument.text):
            raise self._error("changed() takes the name of a field or a register", argument)
        named = self._named(argument)
        if named.fields:
            return names.field_term(trace, named.fields, changes=True)
        return Term(read=lambda part: (trace.changed_bits[part], named.at(trace, part)[1]))


def quantities(field: Field, raw: Values) -> Values:
    """`as_number` for a column."""
    distinct, indexes = np.unique(raw, return_inverse=True)
    return np.array([as_number(field, number) for number in distinct.tolist()], np.float64)[indexes]


def _text_property(node: Node) -> TextProperty | None:
    name = property_named(node.text) if node.kind is Syntax.NAME else None
    return name if isinstance(name, TextProperty) else None


def _is_caller(pattern: str, caller: str) -> bool:
    """The whole of `outer+0x18/0x40 -> inner+0x4/0x20`, or either function's name."""
    return any(names.matches(pattern, text) for text in (caller, *re.findall(r"(?:^|-> )([^+ ]+)", caller)))


def _is_device(pattern: str, device: str) -> bool:
    """With or without the index of its register window, as in `ane[0]`."""
    return names.matches(pattern, device) or names.matches(pattern, device.partition("[")[0])
