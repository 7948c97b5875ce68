"""Writing a filter from something that the user points at."""

from __future__ import annotations

from collections.abc import Callable

from captures.trace.events import Event, Trace
from captures.trace.filters.names import shortest_name
from captures.trace.filters.syntax import WORDS, Syntax, parse
from decoders.errors import WorkbenchError
from decoders.fields.field import Field
from decoders.fields.values import format_raw

Likeness = Callable[[Trace, Event], str | None]
"""Gives the condition for events that share something with this one; None if it lacks that."""


def same_register(trace: Trace, event: Event) -> str | None:
    if event.name and event.register:
        return f"reg == {shortest_name(trace, event.register)}"
    return _text("reg", event.name.partition("+")[0]) if event.name else same_address(trace, event)


def same_address(trace: Trace, event: Event) -> str | None:
    return None if event.address is None else f"addr == {event.address:#x}"


def same_op(trace: Trace, event: Event) -> str:
    return event.op


def same_value(trace: Trace, event: Event) -> str:
    return f"value == {event.value:#x}"


def same_device(trace: Trace, event: Event) -> str | None:
    return _text("device", event.device)


def same_code(trace: Trace, event: Event) -> str | None:
    return _text("caller", event.caller) if event.pc is None else f"pc == {event.pc:#x}"


def same_cpu(trace: Trace, event: Event) -> str | None:
    return None if event.cpu is None else f"cpu == {event.cpu}"


def same_task(trace: Trace, event: Event) -> str | None:
    return None if event.task is None else f"task == {event.task}"


def from_event(trace: Trace, event: Event) -> str:
    return f"event >= {event.index}"


def from_time(trace: Trace, event: Event) -> str | None:
    return None if event.time is None else f"time >= {event.time!r}"


def _text(name: str, text: str | None) -> str | None:
    return f'{name} == "{text}"' if text and '"' not in text else None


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
        if tree.kind is Syntax.OR and word != "or"
        else f"{expression} {word} {condition}"
    )
