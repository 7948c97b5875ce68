"""What was typed into the search box. Nothing that can be typed is an error."""

from __future__ import annotations

import re
import string
from dataclasses import dataclass, field

from decoders.generations import GENERATIONS
from workbench.notebook.entries.content import KINDS, clean_tags
from workbench.notebook.entries.spelling import fold_text, hex_value, number_token
from workbench.notebook.store.cells import storable

SEARCH_KINDS = (*KINDS, "capture")
_MOST_TERMS = 100  # SQLite limits the depth of an expression
_WORD = re.compile(r'(?<!\S)"([^"]+)"(?!\S)|(\S+)')


@dataclass
class Query:
    """Every term must match. A hit has one of the kinds, statuses and generations, and all of the tags."""

    terms: list[tuple[str, ...]] = field(default_factory=list)  # each as its alternative spellings
    kinds: set[str] = field(default_factory=set)
    statuses: set[str] = field(default_factory=set)
    tags: set[str] = field(default_factory=set)
    generations: set[str] = field(default_factory=set)
    number: int | None = None  # the whole query is `#12`

    def matches(self, indexed_text: str) -> bool:
        return all(any(spelling in indexed_text for spelling in term) for term in self.terms)

    def allows(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds

    def add_filter(self, name: str, value: str) -> bool:
        """Take `kind:note,finding` and the like. False if it is no filter, and so a word to look for."""
        values = set(filter(None, value.casefold().split(",")))
        name = name.casefold()
        if name == "kind" and values <= set(SEARCH_KINDS):
            self.kinds |= values
        elif name == "status":
            self.statuses |= values
        elif name == "tag":
            self.tags.update(clean_tags(values))
        elif name in ("gen", "generation") and values <= {g.name.casefold() for g in GENERATIONS}:
            self.generations |= {name.upper() for name in values}
        else:
            return False
        return bool(values)


def parse_query(text: str) -> Query:
    """Words, "quoted phrases", and the filters `kind:`, `status:`, `tag:` and `gen:`."""
    query = Query()
    text = storable(text)
    if number := re.fullmatch(r"\s*#([0-9]{1,15})\s*", text):
        query.number = int(number[1])
    for phrase, word in _WORD.findall(text):
        name, _, value = word.partition(":")
        if not (value and query.add_filter(name, value)) and (folded := fold_text(phrase or word)):
            query.terms.append(_spellings(folded))
    query.terms = list(dict.fromkeys(query.terms))[:_MOST_TERMS]
    return query


def _spellings(term: str) -> tuple[str, ...]:
    number = hex_value(term.strip(string.punctuation.replace("$", "")))
    return (term,) if number is None else (term, number_token(number))
