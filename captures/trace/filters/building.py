"""Writing a filter from something that the user points at."""

from __future__ import annotations

from captures.trace.events import Event, Trace
from captures.trace.filters.names import shortest_name
from captures.trace.filters.syntax import WORDS, parse
from decoders.errors import WorkbenchError
from decoders.fields.field import Field
from decoders.fields.values import format_raw


def like(trace: Trace, event: Event, aspect: str) -> str | None:
    """The condition for events that share `aspect` with this one; None if it lacks that."""
    if aspect == "reg":
        if event.name and event.register:
            return f"reg == {shortest_name(trace, event.register)}"
        return f'reg == "{event.name.partition("+")[0]}"' if event.name else like(trace, event, "addr")
    if aspect == "op":
        return event.op
    if aspect == "pc" and event.pc is None and event.caller and '"' not in event.caller:
        return f'caller == "{event.caller}"'
    if aspect == "device":
        return f'device == "{event.device}"' if event.device and '"' not in event.device else None
    if aspect in ("event", "time"):
        start = event.index if aspect == "event" else event.time
        return None if start is None else f"{aspect} >= {start!r}"
    number = {
        "addr": event.address,
        "value": event.value,
        "pc": event.pc,
        "cpu": event.cpu,
        "task": event.task,
    }[aspect]
    return None if number is None else f"{aspect} == {number if aspect in ('cpu', 'task') else hex(number)}"


def like_field(trace: Trace, event: Event, field: Field) -> str:
    raw = field.extract(event.value)
    name = dict(field.values).get(raw, "")
    is_alone = [text for _, text in field.values].count(name) == 1
    is_word = name.isidentifier() and name.lower() not in WORDS
    return f"{shortest_name(trace, field)} == {name if is_word and is_alone else format_raw(field, raw)}"


def joined(expression: str, word: str, condition: str) -> str:
    """`expression and condition`, or with `or`, keeping the meaning of the first."""
    try:
        tree = parse(expression)
    except WorkbenchError:
        tree = None
    if tree is None:
        return condition
    return (
        f"({expression}) {word} {condition}"
        if tree.kind == "or" != word
        else f"{expression} {word} {condition}"
    )
