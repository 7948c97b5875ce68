"""Searches every register of a study, ranks what it finds, and says what the samples cannot show."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from plugins.correlate.chance import FAIR, arrangements, mapping_evidence
from plugins.correlate.finding import Correlation, Correlations
from plugins.correlate.fitting import Fitter, go_together, varying_bits
from plugins.correlate.labels import LabelColumn
from plugins.correlate.samples import LabelledPrograms, RegisterColumn, varying_columns
from workbench.plugin_api import FieldTable, Progress, no_progress


def correlate(
    study: LabelledPrograms, table: FieldTable, progress: Progress = no_progress
) -> tuple[LabelledPrograms, Correlations]:
    """The study without its repeated samples, to which the findings' rows refer; and the result."""
    study = _without_repeats(study)
    parameters = [p for p in study.parameters if len(set(p.labels) - {None}) > 1]
    columns = varying_columns(study.samples, progress)
    trials = len({column.words.tobytes() for column in columns}) * len(parameters)
    fitter = Fitter(parameters, trials, lambda: progress(0, 0))
    findings, leads, unexplained = [], [], dict[str, None]()
    for done, column in enumerate(columns):
        progress(done, len(columns))
        register = table.register(study.generation, column.key)
        found, maybe = fitter.fit(column, register.fields)
        findings += found
        leads += maybe
        left = varying_bits(column.words) & ~sum(f.mask for f in found if f.relation != "written")
        unexplained |= dict.fromkeys(_places(study, table, column, left))
    if len(unexplained) == len(leads) == 1 and _is_only_change(leads[0], parameters):
        findings, leads, unexplained = [*findings, *leads], [], {}
    findings, leads = ([_placed(study, table, f) for f in _merged(group)] for group in (findings, leads))
    warnings = [*study.warnings, *_warnings(study, parameters, findings, trials)]
    return study, Correlations(findings, leads, warnings, list(unexplained))


def _without_repeats(study: LabelledPrograms) -> LabelledPrograms:
    """The same tasks under the same labels are one sample, however many files hold them."""
    firsts: dict[object, int] = {}
    for row, sample in enumerate(study.samples):
        digest = hashlib.sha256(sample.program.chain.data).digest()
        firsts.setdefault((digest, sample.task, *(p.labels[row] for p in study.parameters)), row)
    rows = list(firsts.values())
    if len(rows) == len(study.samples):
        return study
    warning = f"Rows with the same tasks and the same labels count once, which leaves {len(rows)}."
    return LabelledPrograms(
        [study.samples[row] for row in rows],
        [LabelColumn(p.name, tuple(p.labels[row] for row in rows)) for p in study.parameters],
        [*study.warnings, warning],
    )


def _is_only_change(lead: Correlation, parameters: list[LabelColumn]) -> bool:
    """If one word was varied and one field changed, that is worth saying even without repeats."""
    return len(parameters) == 1 and not parameters[0].numeric and len(set(lead.values)) == len(lead.mapping)


def _merged(findings: list[Correlation]) -> list[Correlation]:
    """Best first, and once for all the tasks in which the same bits read alike."""
    merged: dict[Correlation, set[int]] = {}
    for finding in findings:
        merged.setdefault(replace(finding, tasks=()), set()).update(finding.tasks)
    whole = [replace(finding, tasks=tuple(sorted(tasks))) for finding, tasks in merged.items()]
    return sorted(whole, key=lambda f: (f.rank, f.key.space == "header", f.tasks, f.key, f.lsb))


def _placed(study: LabelledPrograms, table: FieldTable, finding: Correlation) -> Correlation:
    register = table.register(study.generation, finding.key)
    place = finding.field.full_name if finding.field else _bits_name(register.full_name, finding.mask)
    free = finding.relation != "written" and not finding.mask & ~register.unknown_mask
    return replace(finding, place=place, free=free)


def _places(study: LabelledPrograms, table: FieldTable, column: RegisterColumn, bits: int) -> Iterator[str]:
    register = table.register(study.generation, column.key)
    yield from (field.full_name for field in register.fields if field.mask & bits)
    if bits & register.unknown_mask:
        yield _bits_name(register.full_name, bits & register.unknown_mask)


def _bits_name(register: str, mask: int) -> str:
    low, high = (mask & -mask).bit_length() - 1, mask.bit_length() - 1
    bits = f"{high}:{low}" if high > low else str(low)
    return register if high - low == 31 else f"{register}[{bits}]"


def _warnings(
    study: LabelledPrograms, varied: list[LabelColumn], findings: list[Correlation], trials: int
) -> Iterator[str]:
    needed = FAIR + math.log2(max(trials, 1))
    for parameter in study.parameters:
        labels = [label for label in parameter.labels if label is not None]
        codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
        name = parameter.name
        too_few = f"Too few samples to be sure about {name}: with {len(labels)}, bits can fit by chance."
        if parameter not in varied:
            yield f"{name} never varies, so nothing can follow it."
        elif parameter.numeric and arrangements(labels) < needed:
            yield f"{too_few} Add more values."
        elif not parameter.numeric and mapping_evidence(labels, [codes[label] for label in labels]) < needed:
            yield f"{too_few} Repeat each label in programs that differ in something else."
        elif parameter.numeric and len(codes) == 2:
            yield f"{name} has only two values, which many formulas fit alike. Add a third."
    twins = {(a.name, b.name) for a, b in combinations(varied, 2) if _inseparable(a, b)}
    twins |= {
        (f.parameter, rival) for f in findings for rival in f.rivals if (rival, f.parameter) not in twins
    }
    for first, second in sorted(twins):
        yield f"{first} and {second} cannot be told apart in these samples. Vary one while the other stays."
    if len({len(sample.program.chain) for sample in study.samples if sample.task is None}) > 1:
        yield "The programs differ in length, and tasks are matched by number. A `task` column picks one."


def _inseparable(a: LabelColumn, b: LabelColumn) -> bool:
    """Numbers that never repeat go together trivially, and formulas still tell them apart."""
    repeats = len(set(a.labels)) < len(a.labels)
    return go_together(a.labels, b.labels) and (repeats or not (a.numeric and b.numeric))
