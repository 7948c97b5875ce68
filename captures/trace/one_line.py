"""Reading one line of a log, whatever it holds. This defines what a line means; `bulk` is only quicker."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from captures.trace.columns import NoteKind
from captures.trace.grammars import ANY_MARKER, GRAMMARS, Grammar, LineRole, Site
from captures.trace.messages import notable_kind

_MARKER = re.compile(ANY_MARKER)
_MARKERS = [(re.compile(grammar.marker), grammar) for grammar in GRAMMARS]
_REACH = 2000  # how far from its marker an access can start or end


class LoggedAccess(NamedTuple):
    site: Site
    value: int
    time: float  # in seconds; NaN if the line gives none


class Reading(NamedTuple):
    """A line with no `accesses` is a message or other text."""

    accesses: list[LoggedAccess]
    rest: NoteKind | None  # what else the line holds, if that matters
    matches: list[tuple[Grammar, re.Match[str]]]


def read_line(line: str) -> Reading:
    """Consoles mix the output of several writers, so a line can hold several accesses, whole or not."""
    accesses, matches, unread = [], [], []
    markers, position, lost_one = list(_MARKER.finditer(line)), 0, False
    for number, marker in enumerate(markers):
        stop = markers[number + 1].start() if number + 1 < len(markers) else len(line)
        start = max(position, markers[number - 1].end() if number else 0, marker.start() - _REACH)
        if (matched := _match(line, marker.start(), start, min(stop, marker.end() + _REACH))) is None:
            lost_one = True
            continue
        grammar, match = matched
        matches.append(matched)
        unread.append(line[position : match.start()])
        for found, position in _listed(grammar, match):  # noqa: B007 - the last position is kept
            if found.value >> 8 * found.site.width or found.site.address >> 64:
                lost_one = True
            else:
                accesses.append(found)
    if not accesses:
        return Reading([], None, [])
    rest = NoteKind.PARTLY_READ if lost_one else notable_kind(" ".join([*unread, line[position:]]))
    return Reading(accesses, rest, matches)


def has_access(text: str) -> bool:
    """Whether some line of `text` is an access."""
    end = 0
    for marker in _MARKER.finditer(text):
        if marker.start() >= end:
            line = text[marker.start() : marker.start() + _REACH].partition("\n")[0]
            if any(found.site.role is not LineRole.REPETITION for found in read_line(line).accesses):
                return True
            end = marker.start() + len(line)
    return False


def _match(line: str, marked: int, start: int, stop: int) -> tuple[Grammar, re.Match[str]] | None:
    for marker, grammar in _MARKERS:
        if marker.match(line, marked) and (match := grammar.regex.search(line, start, stop)):
            return grammar, match
    return None


def _listed(grammar: Grammar, match: re.Match[str]) -> Iterator[tuple[LoggedAccess, int]]:
    """The access that was matched and any that are listed after it, each with where it ends."""
    groups, site, end = match.groupdict(), grammar.site(match), match.end()
    time = math.nan
    if ticks := groups.get("ticks"):
        time = float(int(ticks, 16)) / grammar.ticks_per_second
    elif seconds := groups.get("seconds"):
        fraction = groups.get("fraction") or ""
        time = float(int(seconds + fraction)) / 10 ** len(fraction)
    yield LoggedAccess(site, int(groups.get("value") or "0", 16), time), end
    while grammar.also and (further := re.compile(grammar.also).match(match.string, end)):
        end = further.end()
        yield LoggedAccess(site._replace(name=f"\t{further['name']}"), int(further["value"], 16), time), end
