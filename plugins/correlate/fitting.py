"""Finds, in one register, the runs of bits that follow a parameter."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from plugins.correlate.chance import FAIR, STRONG, arrangements, mapping_evidence
from plugins.correlate.finding import Correlation
from plugins.correlate.formulas import FieldFormula, Numbers, Terms, patterns
from plugins.correlate.labels import Label, LabelColumn, show
from plugins.correlate.samples import NO_TASK, NOT_WRITTEN, RegisterColumn
from workbench.plugin_api import Field

Rows = tuple[int, ...]

_ENUM_COST = 8
_CROSSING_COST = 16  # of going against the field table
_WIDEST_GAP = 3  # constant bits that an unnamed enum may have inside it
_SPAN_TRIALS = 5  # the evidence that choosing where unnamed bits lie uses up
_MOST_SHOWN_VALUES = 8


class _Span(NamedTuple):
    lsb: int
    width: int
    field: Field | None = None
    signed: bool = False

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1 << self.lsb


class Fitter:
    def __init__(
        self, parameters: Sequence[LabelColumn], trials: int, pause: Callable[[], None] = lambda: None
    ) -> None:
        """`trials` is how many different things are being tried: each could fit by luck.

        `pause` is called during long work, and may raise to stop it.
        """
        self._pause = pause
        self._parameters = parameters
        self._penalty = math.log2(max(trials, 1))
        self._terms: dict[Rows, dict[Rows, Terms]] = {}

    def fit(
        self, column: RegisterColumn, fields: Sequence[Field]
    ) -> tuple[list[Correlation], list[Correlation]]:
        """The findings, which do not overlap, and the leads among the other bits.

        Named fields come first, then unnamed bits; if some are left, the table may be wrong.
        """
        moving = varying_bits(column.words)
        named = [_Span(f.lsb, f.width, f, f.type == "int") for f in fields if f.mask & moving]
        free = 0xFFFF_FFFF & ~sum(field.mask for field in fields)
        found = _disjoint([*self._formulas(column, named), *self._formulas(column, _spans(column, free))])
        taken = sum(finding.mask for finding in found)
        enums = list(self._enums(column, [span for span in named if not span.mask & taken], free & ~taken))
        found += _disjoint([finding for finding, claimed in enums if claimed])
        taken = sum(finding.mask for finding in found)
        if moving & ~taken & ~free:
            anywhere = self._formulas(column, _spans(column, 0xFFFF_FFFF))
            sure = [f for f in anywhere if f.evidence >= STRONG and len(set(f.values)) > 3]
            found = _disjoint([*found, *(replace(f, cost=f.cost + _CROSSING_COST) for f in sure)])
            taken = sum(finding.mask for finding in found)
        found += self._presence(column)
        return found, [finding for finding, _ in enums if not finding.mask & taken]

    def _formulas(self, column: RegisterColumn, spans: list[_Span]) -> Iterator[Correlation]:
        moving = varying_bits(column.words)
        for rows, terms in self._terms_for(_written(column)).items() if spans else ():
            words = column.words[list(rows)]
            tried = spans + [s._replace(signed=True) for s in spans if terms.signed and not s.signed]
            values = _values(words, tried)
            varies = np.flatnonzero((values != values[:, :1]).any(axis=1))
            fits: dict[_Span, list[FieldFormula]] = {}
            for at, pattern in zip(varies.tolist(), patterns(values[varies]), strict=True):
                if pattern in terms and (formulas := terms.fit(pattern, values[at].tolist())):
                    fits[tried[at]] = formulas
            for formula, width, bits in terms.floats:
                for at in np.flatnonzero((values == bits).all(axis=1)).tolist():
                    if tried[at].width == width or tried[at].field:
                        fits.setdefault(tried[at], []).append(formula)
            for span, formulas in fits.items():
                formulas.sort(key=lambda formula: formula.cost)
                finding = self._finding(column, span, rows, formulas[0])
                rivals = dict.fromkeys(
                    "*".join(f.parameters) for f in formulas if f.cost < formulas[0].cost + 3
                )
                if self._credible(finding, formulas[0], alone=_stands_alone(span, moving)):
                    yield replace(finding, rivals=tuple(rivals)[1:])

    def _finding(self, column: RegisterColumn, span: _Span, rows: Rows, formula: FieldFormula) -> Correlation:
        values = tuple(_values(column.words[list(rows)], [span])[0].tolist())
        penalty = self._penalty + math.log2(len(self._parameters)) * (len(formula.parameters) - 1)
        if not _stands_alone(span, varying_bits(column.words)):
            penalty += _SPAN_TRIALS
        return Correlation(
            column.key, span.lsb, span.width, formula.parameters, formula.relation, formula.text,
            max(arrangements(values) - penalty, 0), formula.cost, rows, values, tuple(column.tasks),
            span.field, signed=span.signed,
        )  # fmt: skip

    def _credible(self, finding: Correlation, formula: FieldFormula, alone: bool) -> bool:
        """Weak support is enough only for a plain formula that the labels could not support any better."""
        distinct = len(set(finding.values))
        if not alone and distinct < 4 and formula.relation != "equal":
            return False  # a bit or two, cut from something larger, can be bent to fit
        if finding.evidence >= FAIR:
            return True
        if finding.field and finding.field.type == "enum" and formula.relation != "equal":
            return False  # codes are no quantities
        named = [p for p in self._parameters if p.name in finding.parameters]
        settings = {tuple(p.labels[row] for p in named) for row in finding.rows}
        if distinct == len(settings):
            return formula.usual and (alone or distinct > 2 + formula.constants)
        return formula.usual and alone and distinct > 2 + formula.constants

    def _enums(
        self, column: RegisterColumn, named: list[_Span], free: int
    ) -> Iterator[tuple[Correlation, bool]]:
        """Bits that are the same wherever a label is, each with whether that can be claimed."""
        moving = varying_bits(column.words)
        for parameter in self._parameters:
            rows, labels = _labelled(parameter, _written(column))
            words = column.words[list(rows)]
            unsteady = _unsteady_bits(labels, words.tolist())
            steady = varying_bits(words) & ~unsteady
            spans = [span for span in named if span.mask & steady and not span.mask & unsteady]
            for span in (*spans, *_enum_spans(steady & free, free & ~unsteady)):
                finding = self._finding(
                    column, span, rows, FieldFormula("enum", (parameter.name,), "", _ENUM_COST)
                )
                if judged := self._judge_enum(finding, labels, _stands_alone(span, moving)):
                    yield judged

    def _judge_enum(
        self, finding: Correlation, labels: list[Label], alone: bool
    ) -> tuple[Correlation, bool] | None:
        mapping = dict(sorted(zip(labels, finding.values, strict=True), key=lambda pair: pair[::-1]))
        evidence = mapping_evidence(labels, finding.values) - self._penalty - (0 if alone else _SPAN_TRIALS)
        one_to_one = len(set(mapping.values())) == len(mapping)
        claimed = evidence >= FAIR or (one_to_one and alone and min(Counter(labels).values()) > 1)
        cost, text = finding.cost, _mapping_text([f"{show(k)} → {v}" for k, v in mapping.items()])
        meant = {
            label: value for label in mapping if (value := _named_value(finding.field, label)) is not None
        }
        if any(mapping[label] != value for label, value in meant.items()):
            if evidence < FAIR:
                return None
            text += " (the field table names these values otherwise)"
        elif len(set(meant.values())) > 1:  # the table foretold these values, so they were not fitted
            foretold = [value for label, value in zip(labels, finding.values, strict=True) if label in meant]
            claimed, cost, evidence = True, 0, max(evidence, arrangements(foretold) - self._penalty)
        if not claimed and len(mapping) == len(labels) and not _could_follow(mapping):
            return None
        rivals = tuple(
            other.name
            for other in self._parameters
            if other.name not in finding.parameters
            and go_together([other.labels[row] for row in finding.rows], labels)
        )
        changes = {"formula": text, "mapping": tuple(mapping.items()), "rivals": rivals}
        return replace(finding, evidence=max(evidence, 0), cost=cost, **changes), claimed  # type: ignore[arg-type]

    def _presence(self, column: RegisterColumn) -> list[Correlation]:
        """Whether the register is written at all may follow a parameter."""
        findings = []
        for parameter in self._parameters if NOT_WRITTEN in column.words else ():
            rows, labels = _labelled(parameter, np.flatnonzero(column.words != NO_TASK).tolist())
            written = tuple(int(column.words[row] != NOT_WRITTEN) for row in rows)
            if len(set(written)) > 1 and not _unsteady_bits(labels, written):
                evidence = mapping_evidence(labels, written) - self._penalty
                when = sorted({label for label, flag in zip(labels, written, strict=True) if flag})
                text = "written only for " + _mapping_text([show(label) for label in when])
                findings.append(
                    Correlation(
                        column.key, 0, 32, (parameter.name,), "written", text, evidence, _ENUM_COST + 1,
                        rows, written, tuple(column.tasks),
                    )
                )  # fmt: skip
        return _disjoint([finding for finding in findings if finding.evidence >= FAIR])

    def _terms_for(self, written: Rows) -> dict[Rows, Terms]:
        """The terms, by the samples that they can be tested on: parameters may lack different labels."""
        if written not in self._terms:
            numeric = [parameter for parameter in self._parameters if parameter.numeric]
            groups: dict[Rows, tuple[dict[str, Numbers], list[dict[str, Numbers]]]] = {}
            for chosen in (*combinations(numeric, 1), *combinations(numeric, 2)):
                rows = tuple(row for row in written if all(p.labels[row] is not None for p in chosen))
                numbers = {p.name: _numbers(p, rows) for p in chosen}
                if all(len(set(labels)) > 1 for labels in numbers.values()):
                    singles, pairs = groups.setdefault(rows, ({}, []))
                    singles.update(numbers) if len(chosen) == 1 else pairs.append(numbers)
            self._terms[written] = {rows: Terms(*group, self._pause) for rows, group in groups.items()}
        return self._terms[written]


def varying_bits(words: NDArray[np.int64]) -> int:
    written = words[words >= 0]
    return int(np.bitwise_or.reduce(written ^ written[:1]))


def go_together(left: Sequence[Label | None], right: Sequence[Label | None]) -> bool:
    """Whether each label of one parameter always comes with the same label of the other."""
    return len(set(zip(left, right, strict=True))) == len(set(left)) == len(set(right))


def _written(column: RegisterColumn) -> Rows:
    return tuple(np.flatnonzero(column.words >= 0).tolist())


def _labelled(parameter: LabelColumn, rows: Sequence[int]) -> tuple[Rows, list[Label]]:
    labels = {row: label for row in rows if (label := parameter.labels[row]) is not None}
    return tuple(labels), list(labels.values())


def _numbers(parameter: LabelColumn, rows: Rows) -> Numbers:
    labels = [cast(Fraction, parameter.labels[row]) for row in rows]
    return [label.numerator if label.denominator == 1 else label for label in labels]


def _values(words: NDArray[np.int64], spans: list[_Span]) -> NDArray[np.int64]:
    """One row for each span."""
    lsb, width, signed = np.array([(span.lsb, span.width, span.signed) for span in spans], np.int64).T[
        ..., None
    ]
    values = words >> lsb & (1 << width) - 1
    return values - signed * (values >> width - 1 << width)


def _spans(column: RegisterColumn, allowed: int) -> list[_Span]:
    """Every run of allowed bits with one that varies. Only a float may have zeros at its top."""
    moving, ever_set = varying_bits(column.words), int(np.bitwise_or.reduce(column.words.clip(0)))
    if not moving & allowed:
        return []
    spans = (_Span(lsb, width) for lsb in range(32) for width in range(1, 33 - lsb))
    return [
        span
        for span in spans
        if span.mask & moving and not span.mask & ~allowed
        if ever_set >> (span.lsb + span.width - 1) & 1 or span.width in (16, 19, 32)
    ]


def _enum_spans(steady: int, allowed: int) -> Iterator[_Span]:
    bits = [bit for bit in range(32) if steady >> bit & 1]
    while bits:
        low = high = bits.pop(0)
        while bits and bits[0] - high <= _WIDEST_GAP + 1 and not _Span(low, bits[0] - low).mask & ~allowed:
            high = bits.pop(0)
        yield _Span(low, high - low + 1)


def _stands_alone(span: _Span, moving: int) -> bool:
    """Whether its ends are given by the field table or by bits that never change."""
    return span.field is not None or not (span.mask << 1 | span.mask >> 1) & ~span.mask & moving


def _unsteady_bits(labels: Sequence[Label], words: Sequence[int]) -> int:
    """The bits that differ between two samples with the same label."""
    first: dict[Label, int] = {}
    unsteady = 0
    for label, word in zip(labels, words, strict=True):
        unsteady |= word ^ first.setdefault(label, word)
    return unsteady


def _could_follow(mapping: dict[Label, int]) -> bool:
    """Words can stand for any values. Numbers hint at a formula only if the values rise or fall with them."""
    values = [value for _, value in sorted(mapping.items())]
    return isinstance(next(iter(mapping)), str) or sorted(values) in (values, values[::-1])


def _named_value(field: Field | None, label: Label) -> int | None:
    """The value that the field table calls by this label, or by its start: `multiply` is `mul`."""
    if field is None or not isinstance(label, str):
        return None
    word = re.sub(r"[\W_]", "", label)
    names = {value: re.sub(r"[\W_]", "", name.casefold()) for value, name in field.values}
    exact = [value for value, name in names.items() if name == word]
    close = [value for value, name in names.items() if len(name) > 2 and word.startswith(name)]
    return (exact or close)[0] if len(exact or close) == 1 else None


def _mapping_text(parts: list[str]) -> str:
    return ", ".join(parts[:_MOST_SHOWN_VALUES]) + (", …" if len(parts) > _MOST_SHOWN_VALUES else "")


def _disjoint(findings: list[Correlation]) -> list[Correlation]:
    """The best supported, then the simplest, of those that share bits."""

    def order(finding: Correlation) -> tuple[float, ...]:
        is_formula = finding.relation not in ("enum", "written")
        evidence = arrangements(finding.values) if is_formula else finding.evidence
        width = -finding.width if finding.signed else finding.width  # copies of a sign belong to it
        return -round(evidence, 6), finding.cost, width

    chosen, taken = [], 0
    for finding in sorted(findings, key=order):
        if not finding.mask & taken:
            chosen.append(finding)
            taken |= finding.mask
    return chosen
