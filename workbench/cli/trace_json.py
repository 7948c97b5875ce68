"""The JSON of `anewb trace`. Its lists can hold millions, so they are written as they are made."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from typing import Any

from captures.trace import Trace
from captures.trace.export import Record, records, registers_at
from captures.trace.outcomes import LoggedSubmit
from captures.trace.rows import Rows, note_at


def summary(trace: Trace, matched: int) -> dict[str, Any]:
    base = trace.bases.physical if trace.bases else None
    error = {"error": "; ".join(trace.damage)} if trace.damage else {}
    return {
        "format": trace.format,
        "reads": trace.reads,
        "writes": trace.writes,
        "unparsed_lines": trace.unparsed_lines,
        "matched": matched,
        "event_count": len(trace),
        "synthetic": trace.synthetic,
        "base": None if base is None else f"{base:#x}",
        "virtual_bases": [hex(base) for base in trace.bases.virtual] if trace.bases else [],
        "warnings": trace.warnings,
        **error,
    }


def lists(rows: Rows, list_events: bool, state: int | None) -> dict[str, Iterable[object]]:
    trace = rows.trace
    found: dict[str, Iterable[object]] = {"submits": map(_submit, trace.submits)}
    if list_events:
        found["events"] = map(Record.as_json, records(trace, rows.listed_events(), rows.matches))
        found["other_lines"] = (_other_line(trace, index) for index in rows.notes)
    if state is not None:
        found["state"] = map(Record.as_json, registers_at(trace, state))
    return found


def finish_object(values: dict[str, Any], long_lists: dict[str, Iterable[object]]) -> None:
    """Write an object's further keys, and its closing brace."""
    sys.stdout.write(json.dumps(values)[1:-1])
    for key, items in long_lists.items():
        sys.stdout.write(f', "{key}": [')
        sys.stdout.writelines((", " if at else "") + json.dumps(item) for at, item in enumerate(items))
        sys.stdout.write("]")
    sys.stdout.write("}\n")


def _submit(submit: LoggedSubmit) -> dict[str, Any]:
    return {**vars(submit), "slots": {str(slot): f"{address:#x}" for slot, address in submit.slots.items()}}


def _other_line(trace: Trace, index: int) -> dict[str, Any]:
    note = note_at(trace, index)
    return {**note._asdict(), "kind": note.kind.name.lower(), "meaning": note.meaning}
