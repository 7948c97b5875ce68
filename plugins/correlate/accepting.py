"""A finding as the notebook keeps it: with the samples that it rests on."""

from __future__ import annotations

import re

from plugins.correlate.chance import odds
from plugins.correlate.finding import Correlation
from plugins.correlate.labels import show
from plugins.correlate.samples import LabelledPrograms
from workbench.plugin_api import Field, Notebook, WorkbenchError, markdown_text

_MOST_LISTED_SAMPLES = 200
_TAGS = ("correlate",)


def suggested_name(finding: Correlation) -> str:
    words = re.findall(r"[^\W_]+", finding.parameter)
    name = "".join(word[0].upper() + word[1:] for word in words)[:48]
    return name + ("Log2" if finding.relation == "log2" else "")


def accept(notebook: Notebook, study: LabelledPrograms, finding: Correlation, name: str | None = None) -> str:
    """Keep it as a finding, or with `name` as a new field too. Returns what was done, in words."""
    field, text = _as_field(study, finding, name or ""), evidence_text(study, finding)
    if name is None:
        return f"Added finding #{notebook.add_finding(text, field=finding.field or field, tags=_TAGS)}"
    if not finding.free:
        raise WorkbenchError(f"{finding.place} is not a run of unnamed bits: accept it as a finding")
    return f"Defined {notebook.add_field(field, text, tags=_TAGS).full_name}"


def evidence_text(study: LabelledPrograms, finding: Correlation) -> str:
    parameters = [p for p in study.parameters if p.name in finding.parameters]
    tasks = ", ".join(map(str, finding.tasks[:20])) + (", …" if len(finding.tasks) > 20 else "")
    summary = [
        f"Relation: {finding.relation}. Support: {finding.support}, from {len(finding.rows)} samples; "
        f"that shuffled labels would fit as well is {odds(finding.evidence)}.",
        f"Seen in task {tasks}." if study.samples[0].task is None else "",
        "" if finding.field or finding.relation == "written" else "The field may be wider than these bits.",
        f"The samples cannot tell it from {' or '.join(finding.rivals)}." if finding.rivals else "",
    ]
    rows = [["Sample", *finding.parameters, "Value"]]
    for row, value in list(zip(finding.rows, finding.values, strict=True))[:_MOST_LISTED_SAMPLES]:
        sample = study.samples[row]
        name = sample.name + (f", task {sample.task}" if sample.task is not None else "")
        labels = (show(label) for p in parameters if (label := p.labels[row]) is not None)
        rows.append([name + (" (synthetic)" if sample.program.synthetic else ""), *labels, str(value)])
    lines = ["| " + " | ".join(map(markdown_text, row)) + " |" for row in rows]
    lines.insert(1, "|---" * len(rows[0]) + "|")
    title = f"{finding.place} follows {finding.parameter}: {finding.formula}"
    return "\n\n".join(
        (markdown_text(title), markdown_text(" ".join(filter(None, summary))), "\n".join(lines))
    )


def _as_field(study: LabelledPrograms, finding: Correlation, name: str) -> Field:
    programs = [study.samples[row].program for row in finding.rows]
    compiled = finding.support == "strong" and all(p.compiler and not p.synthetic for p in programs)
    names: dict[int, list[str]] = {}
    for label, value in finding.mapping:
        names.setdefault(value, []).append(show(label))
    kind = finding.relation if finding.relation in ("enum", "fp16", "fp19", "fp32") else "uint"
    return Field(
        study.generation,
        *finding.key,
        block="",
        register="",
        name=name,
        lsb=finding.lsb,
        width=finding.width,
        type="int" if finding.signed else kind,
        values=tuple((value, " or ".join(labels)[:200]) for value, labels in names.items()),
        meaning=(f"Follows {finding.parameter}" if finding.mapping else finding.formula)[:1000],
        evidence="compiler" if compiled else "inferred",
        sources=(f"correlation of {len(finding.rows)} programs",),
    )
