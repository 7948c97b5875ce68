"""A comparison or an entry as one HTML file, with no script and nothing to load."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby, islice
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from workbench.notebook.entries.markup import Html, markdown, table
from workbench.notebook.entries.note_index import NoteIndex

if TYPE_CHECKING:
    from captures.diff.programs.comparison import Comparison
    from captures.diff.traces.rows import TraceDiff
    from captures.diff.traces.states import StateDiff
    from decoders.program import Program
    from workbench.notebook.entries.content import Entry
    from workbench.notebook.project import Project

_MOST_ROWS = 5000
_FIRST_VALUES = 16
_PICTURE_SIDE = 256
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
:root { color-scheme: light dark; --line: #8884; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; overflow-wrap: anywhere; } h2 { font-size: 1.15rem; margin-top: 2rem; }
table { border-collapse: collapse; margin: .75rem 0; } th { text-align: left; }
td, th { padding: .25rem 1rem .25rem 0; vertical-align: top; overflow-wrap: break-word; }
table:not(.facts) tr { border-bottom: 1px solid var(--line); } .grid { width: 100%; }
.label, .muted { opacity: .7; } .label { white-space: nowrap; } pre { overflow-x: auto; }
.source { border-left: 4px solid #d29922; background: #d2992222; padding: .5rem .75rem; }
img { image-rendering: pixelated; width: 16rem; min-height: 1.5rem; max-height: 16rem; }
"""
_SIGNIFICANCE = {
    "behaviour": "Behaviour: what is computed",
    "layout": "Layout: slots, addresses, strides and padding",
    "unknown": "Unknown: bits whose meaning is not known",
    "idle": "Idle: settings that the task does not use",
}


def comparison_report(comparison: Comparison, notes: NoteIndex) -> str:
    """Every change, most significant first, with the evidence and the notes of its field."""
    left, right = comparison.left, comparison.right
    parts = [f"<p><strong>{escape(comparison.summary)}</strong></p>"]
    parts += (f'<p class="source">{escape(remark)}</p>' for remark in comparison.remarks)
    parts.append(table(map(_program_row, (left, right)), ("Capture", "Kind", "Compiler", "Tasks", "SHA-256")))
    for significance, heading in _SIGNIFICANCE.items():
        groups = [group for group in comparison.changes.groups if group.change.significance == significance]
        rows = []
        for group in groups[:_MOST_ROWS]:
            change, field = group.change, group.change.field
            remarks = filter(None, (change.remark, *map(str, notes.on_field(field) if field else ())))
            evidence = field.evidence if field else ""
            rows.append(
                (group.where, change.name, change.left_text, change.right_text, evidence, _lines(remarks))
            )
        if rows:
            headings = ("Where", "What", left.name, right.name, "Evidence", "Notes")
            parts += (f"<h2>{heading}</h2>", table(rows, headings), _rest(len(groups), "changes"))
    return _page(f"{left.name} compared with {right.name}", parts)


def trace_report(diff: TraceDiff | StateDiff, notes: NoteIndex) -> str:
    """The changes between two traces or register states, most significant first, with their fields' notes."""
    from captures.diff.traces.changes import noise_names

    parts = [f"<p><strong>{escape(diff.summary)}</strong></p>"]
    parts += (f'<p class="source">{escape(remark)}</p>' for remark in diff.notes)
    parts.append(f"<p>Ignored: {noise_names(diff.ignored)}.</p>")
    if not diff.unrelated:
        for significance, changes in groupby(islice(diff.changes(), _MOST_ROWS), lambda c: c.significance):
            rows = (
                (
                    change.place,
                    str(change),
                    ", ".join(dict.fromkeys(field.evidence for field in change.fields)),
                    _lines(map(str, notes.on_fields(change.fields))),
                )
                for change in changes
            )
            parts += (
                f"<h2>{significance.capitalize()}</h2>",
                table(rows, ("Event", "Change", "Evidence", "Notes")),
            )
        parts.append(_rest(diff.change_count, "changes"))
    return _page(" compared with ".join(diff.titles), parts)


def entry_report(project: Project, entry_id: int) -> str:
    """An experiment with its tensors; or any other entry, followed by the experiments that it cites."""
    entry = project.entries.get(entry_id)
    parts = list(_entry_parts(project, entry))
    for cited in project.entries.cited(entry):
        parts += (f"<hr><h1>Evidence: {escape(cited.title)}</h1>", *_entry_parts(project, cited))
    return _page(entry.title, parts)


def _entry_parts(project: Project, entry: Entry) -> Iterator[str]:
    from workbench.notebook.details import details_of, headline, history_rows
    from workbench.notebook.store.arrays import load_arrays

    details, run = details_of(project, entry.id), entry.content.run
    yield f'<p class="muted">{escape(headline(entry))} · {escape(details.byline)}</p>'
    if details.basis == "model":
        yield '<p class="source">This result comes from a software model. It is not hardware evidence.</p>'
    if entry.content.text.strip() != entry.title:
        yield markdown(entry.content.text)
    facts = [*details.facts, *((how, f"{headline(other)}: {other.title}") for how, other in details.related)]
    for capture in project.captures.named(run.capture) if run else ():
        sample = ", a synthetic sample" if capture.synthetic else ""
        facts.append(("Capture", f"{capture.sha256} (SHA-256{sample})"))
    yield table(facts)
    if run and run.cases:
        rows = ((case.case, case.outcome, case.detail) for case in islice(run.cases, _MOST_ROWS))
        yield from (
            "<h2>Cases</h2>",
            table(rows, ("Case", "Outcome", "Detail")),
            _rest(len(run.cases), "cases"),
        )
    for heading, sha256 in (("Inputs", run.inputs), ("Outputs", run.outputs_data)) if run else ():
        if sha256 and project.blobs.size(sha256) is not None:
            tensors = (_tensor_row(*named) for named in load_arrays(project.blobs, sha256).items())
            headings = ("Tensor", "Shape", "Range", "First values", "Picture (low is dark)")
            yield from (f"<h2>{heading}</h2>", table(tensors, headings))
    if len(details.history) > 1:
        yield from ("<h2>History</h2>", table(history_rows(details.history), ("When", "Who", "What", "Why")))


def _program_row(program: Program) -> tuple[object, ...]:
    kind = f"{program.generation} {program.kind}{', synthetic' if program.synthetic else ''}"
    return program.name, kind, program.compiler or "unknown", len(program.chain), program.data.sha256()[:16]


def _tensor_row(name: str, array: NDArray) -> tuple[object, ...]:
    finite = array[np.isfinite(array)]
    extent = f"{float(finite.min()):g} to {float(finite.max()):g}" if finite.size else "no finite value"
    if 0 < finite.size < array.size:
        extent += f", and {array.size - finite.size:,} not finite"
    first = ", ".join(f"{float(value):g}" for value in array.flat[:_FIRST_VALUES])
    picture = _picture(array, float(finite.min()), float(finite.max())) if finite.size else ""
    return (
        name,
        "×".join(map(str, array.shape)),
        extent,
        f"{first}, …" if array.size > _FIRST_VALUES else first,
        picture,
    )


def _picture(array: NDArray, low: float, high: float) -> Html:
    """The first plane, or the one row that a vector makes."""
    from PIL import Image

    plane = np.atleast_2d(array.squeeze())
    plane = plane[(0,) * (plane.ndim - 2)]
    rows, columns = (-(-side // _PICTURE_SIDE) for side in plane.shape)
    with np.errstate(all="ignore"):
        scaled = (plane[::rows, ::columns].astype(np.float64) - low) / (high - low or 1)
    stream = io.BytesIO()
    Image.fromarray((np.nan_to_num(scaled).clip(0, 1) * 255).astype(np.uint8)).save(stream, "PNG")
    return Html(
        f'<img alt="First plane" src="data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}">'
    )


def _lines(texts: Iterator[str]) -> Html:
    return Html("<br>".join(map(escape, texts)))


def _rest(count: int, noun: str) -> str:
    return f"<p>{count - _MOST_ROWS:,} more {noun} are left out.</p>" if count > _MOST_ROWS else ""


def _page(title: str, parts: Sequence[str]) -> str:
    page = "\n".join(
        (
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n<h1>{escape(title)}</h1>",
            *filter(None, parts),
            '<p class="muted">Written by ANE Workbench.</p>\n</body>\n</html>\n',
        )
    )
    return page.encode(errors="replace").decode()  # a file name may hold bytes that are no text
