"""A bisection in words and as JSON."""

from typing import Any

from decoders.wording import counted
from workbench.replay.bisection.steps import Bisection

HEADINGS = ("Tried", "Outcome", "Detail")


def cost(bisection: Bisection) -> str:
    """`12 replays, 3 hangs`."""
    return f"{counted(bisection.replays, 'replay')}, {counted(bisection.hangs, 'hang')}"


def finding(bisection: Bisection) -> str:
    """A notebook entry, in Markdown."""
    method = f"{bisection.title}: {cost(bisection)}. {bisection.origin}"
    return "\n\n".join([bisection.summary, method, *bisection.remarks])


def to_json(bisection: Bisection) -> dict[str, Any]:
    answer: dict[str, Any] = {"task": bisection.task}
    if bisection.bad:
        answer = {
            "culprits": [change.to_json() for change in bisection.culprits],
            "untested": [change.to_json() for change in bisection.untested],
        }
    return answer | {
        "summary": bisection.summary,
        "symptom": bisection.symptom,
        "replays": bisection.replays,
        "hangs": bisection.hangs,
        "steps": [{"tried": s.label, "outcome": s.outcome, "detail": s.detail} for s in bisection.steps],
        "target": bisection.target,
        "source": bisection.source,
        "note": bisection.origin,
        "remarks": bisection.remarks,
        "resumed": bisection.resumed,
        "interrupted": bisection.interrupted or None,
        "experiment": bisection.experiment,
    }
