"""A sweep in words and as JSON."""

from collections import Counter, defaultdict
from typing import Any

from workbench.replay.series.case_journal import Outcome
from workbench.replay.series.runner import CaseResult
from workbench.replay.sweep.engine import Sweep
from workbench.replay.sweep.plan import Case

_MOST_LISTED = 64  # cases of one outcome, in a finding
HEADINGS = ("Case", "Field", "Word", "Outcome", "Detail")


def cells(case: Case, result: CaseResult) -> tuple[str, ...]:
    return (case.label, _field_name(case), f"{case.word:#010x}", result.outcome, result.detail)


def _field_name(case: Case) -> str:
    return case.field.name if case.field else "unnamed"


def tally(sweep: Sweep) -> str:
    """`27 same, 3 changed, 2 refused`."""
    counts = Counter(result.outcome for result in sweep.results)
    return ", ".join(f"{counts[o]:,} {o.replace('-', ' ')}" for o in Outcome if counts[o])


def remarks(sweep: Sweep) -> list[str]:
    """What a reader of the outcomes should know, besides where they came from."""
    lines = sweep.run_remarks
    if sweep.plan.word is None:
        lines.append("The task does not write this register: each case adds it, with its other bits 0.")
    return lines


def finding(sweep: Sweep) -> str:
    """A notebook entry, in Markdown: the cases by outcome."""
    groups = defaultdict(list)
    for case, result in sweep.pairs():
        is_flip = case.bit is not None and result.outcome is not Outcome.SAME
        groups[result.outcome].append(f"{case.label} ({_field_name(case)})" if is_flip else case.label)
    lines = [
        f"- **{outcome}:** {', '.join(labels[:_MOST_LISTED])}{', …' if len(labels) > _MOST_LISTED else ''}"
        for outcome in (
            Outcome.CHANGED,
            Outcome.HANG,
            Outcome.REFUSED,
            Outcome.SAME,
            Outcome.NOT_TESTED,
            Outcome.NOT_RUN,
        )
        if (labels := groups[outcome])
    ]
    start = "" if sweep.plan.word is None else f" The register was {sweep.plan.word:#010x}."
    paragraphs = [f"{sweep.plan.title}: {tally(sweep)}", "\n".join(lines), sweep.origin + start]
    return "\n\n".join([*paragraphs, *remarks(sweep)])


def to_json(sweep: Sweep) -> dict[str, Any]:
    plan = sweep.plan
    cases = [
        {
            "bit": case.bit,
            "value": case.value,
            "outcome": result.outcome,
            "word": f"{case.word:#010x}",
            "field": case.field.full_name if case.field else None,
            "detail": result.detail,
        }
        for case, result in sweep.pairs()
    ]
    return {
        "task": plan.task,
        "register": str(plan.key),
        "word": None if plan.word is None else f"{plan.word:#010x}",
        "target": sweep.target,
        "source": sweep.source,
        "note": sweep.origin,
        "resumed": sweep.resumed,
        "interrupted": sweep.interrupted or None,
        "cases": cases,
    }
