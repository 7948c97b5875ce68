"""What may be typed next in a filter."""

from __future__ import annotations

import re

import numpy as np

from captures.trace.columns import NONE
from captures.trace.events import Trace
from captures.trace.filters import names
from captures.trace.filters.properties import PROPERTIES, TextProperty, property_named
from captures.trace.filters.syntax import WORDS, Syntax, Token, tokens

_MOST_CHOICES = 200
_TYPED = re.compile(r"(?:[\w.]|\[[0-9,]*\]?)*\Z")
_LOOKED_BACK = 200


def complete(trace: Trace, expression: str, cursor: int) -> tuple[int, list[str]]:
    """Where the word at the cursor starts, and what it could become: names that begin with it come first."""
    typed = _TYPED.search(expression, max(cursor - _LOOKED_BACK, 0), cursor)
    assert typed is not None
    before, word = list(tokens(expression[: typed.start()])), typed[0].casefold()
    if word[:1].isdigit() or any(token.kind is Syntax.STRAY for token in before):
        return typed.start(), []
    fitting = [choice for choice in dict.fromkeys(_choices(trace, before)) if word in choice.casefold()]
    fitting.sort(
        key=lambda choice: (not choice.casefold().startswith(word), f".{word}" not in choice.casefold())
    )
    return typed.start(), fitting[:_MOST_CHOICES]


def _choices(trace: Trace, before: list[Token]) -> list[str]:
    if before and (before[-1].kind is not Syntax.SYMBOL or before[-1].text in (")", "}", "]")):
        return list(WORDS)
    if (subject := _subject(before)) is not None:
        name = property_named(subject)
        if name is TextProperty.REG:
            return names.register_names(trace)
        if name is TextProperty.BLOCK:
            return trace.places.blocks[0]
        if name is TextProperty.OP:
            return ["read", "write"]
        if name is TextProperty.DEVICE:
            labels = np.setdiff1d(trace.columns.sites["device"], NONE).tolist()
            return sorted(f'"{trace.columns.strings[label]}"' for label in labels)
        fields = [] if name else names.fields_named(trace, subject)
        return [text if text.isidentifier() else f'"{text}"' for field in fields for _, text in field.values]
    field_names = (names.shortest_name(trace, field) for field in names.touched_fields(trace))
    return [*PROPERTIES, "not", *names.register_names(trace), *field_names]


def _subject(before: list[Token]) -> str | None:
    """The name that is being compared, as in `reg ==` or `reg in {A,`."""
    for at in range(len(before) - 1, 0, -1):
        token = before[at]
        if token.kind is not Syntax.SYMBOL or token.text in (",", "{", "[", "("):
            continue
        subject = before[at - 2] if at > 1 and before[at - 1].text == "not" else before[at - 1]
        return subject.text if token.text in ("==", "!=", "in") and subject.kind is Syntax.NAME else None
    return None
