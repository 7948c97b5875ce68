"""One search over entries, captures and the field table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, column, func, or_, table

from decoders.fields.field import Field, Space
from decoders.fields.table import FieldTable, builtin_table
from decoders.generations import GENERATIONS
from workbench.notebook.entries.content import Entry
from workbench.notebook.entries.rows import ENTRIES, address_spellings, entry_of
from workbench.notebook.entries.spelling import indexed
from workbench.notebook.search.query import Query, parse_query
from workbench.notebook.store.capture_store import StoredCapture
from workbench.notebook.store.models import EntryRow
from workbench.replay.job import Source

if TYPE_CHECKING:
    from workbench.notebook.project import Project

_TRIGRAM = 3
_INDEX = table("entries_fts", column("rowid"), column("search_text"))


@dataclass(frozen=True)
class Hit:
    """`id` is an entry's number, a capture's SHA-256, or a built-in field as `H13:PE.Cfg.OpMode`."""

    id: int | str
    kind: str
    status: str
    title: str
    text: str
    place: str
    generation: str
    found: Entry | StoredCapture | Field

    @property
    def entry(self) -> Entry | None:
        return self.found if isinstance(self.found, Entry) else None

    @property
    def source(self) -> Source | None:
        """Where an experiment ran, or a benchmark was measured."""
        result = self.entry and (self.entry.content.run or self.entry.content.measurement)
        return result.source if result else None

    @property
    def state(self) -> str:
        """`hypothesis, open`; `experiment, ok, model`."""
        return ", ".join(filter(None, (self.kind, self.status, self.source)))

    @classmethod
    def of(cls, found: Entry | StoredCapture | Field) -> Hit:
        if isinstance(found, Field):
            text, name = _with_meaning(found.full_name, found.meaning), found.full_name
            place = str(found.register_key)
            return cls(f"{found.generation}:{name}", "field", "", text, text, place, found.generation, found)
        if isinstance(found, StoredCapture):
            place = f"{found.kind}, synthetic" if found.synthetic else found.kind
            status = "" if found.stored else "referenced"
            return cls(
                found.sha256, "capture", status, found.name, found.name, place, found.generation, found
            )
        content, title = found.content, found.title
        text = content.text or found.place
        if content.definition:
            title = _with_meaning(found.place, content.definition.meaning)
            text = f"{title}\n\n{content.text}".strip()
        status = "deleted" if content.deleted else content.status
        return cls(found.id, content.kind, status, title, text, found.place, found.generation, found)


def search(
    project: Project, query: str | Query, fields: FieldTable | None = None, limit: int | None = None
) -> list[Hit]:
    """Entries, newest first; then captures; then the fields of `fields` that the project did not define.

    With no words and no kind, it lists the entries alone.
    """
    query = parse_query(query) if isinstance(query, str) else query
    found: Iterator[Entry | StoredCapture | Field] = iter(_entries(project, query, limit))
    if (query.terms or query.kinds) and not (query.statuses or query.tags):
        found = chain(found, _captures(project, query), _fields(project, query, fields or builtin_table()))
    return [Hit.of(item) for item in islice(found, limit)]


def _entries(project: Project, query: Query, limit: int | None) -> list[Entry]:
    if not project.database.exists:
        return []
    # The index holds runs of three characters, so shorter terms are tested row by row.
    long_terms = [term for term in query.terms if min(map(len, term)) >= _TRIGRAM]
    short_terms = (term for term in query.terms if term not in long_terms)
    filters = list(_filters(query))
    statement = ENTRIES.where(
        *filters, *(or_(*(func.instr(EntryRow.search_text, s) > 0 for s in term)) for term in short_terms)
    ).limit(limit)
    if long_terms:
        wanted = " AND ".join(f"({' OR '.join(map(_phrase, term))})" for term in long_terms)
        # Ordered by the index's own row number, SQLite walks the index and stops at the limit.
        statement = statement.join_from(_INDEX, EntryRow, _INDEX.c.rowid == EntryRow.id)
        statement = statement.where(_INDEX.c.search_text.match(wanted)).order_by(_INDEX.c.rowid.desc())
    else:
        statement = statement.order_by(EntryRow.id.desc())
    with project.database.read() as connection:
        rows = list(connection.execute(ENTRIES.where(EntryRow.id == query.number))) if query.number else []
        rows += (row for row in connection.execute(statement) if row.id != query.number)
        return [entry_of(row) for row in rows]


def _filters(query: Query) -> Iterator[ColumnElement[bool]]:
    yield EntryRow.deleted == ("deleted" in query.statuses)
    if query.kinds:
        yield EntryRow.kind.in_(sorted(query.kinds))
    if statuses := sorted(query.statuses - {"deleted"}):
        conflicted = ENTRIES.with_only_columns(EntryRow.origin).where(
            EntryRow.uid != EntryRow.origin, ~EntryRow.deleted
        )
        either = [EntryRow.origin.in_(conflicted.correlate(None))] if "conflict" in statuses else []
        yield or_(EntryRow.status.in_(statuses), *either)
    yield from map(_tagged, sorted(query.tags))
    if generations := sorted(query.generations):
        yield or_(EntryRow.generation.in_(generations), *(_tagged(name.lower()) for name in generations))


def _tagged(tag: str) -> Any:
    return func.instr(EntryRow.tags, f" {tag} ") > 0


def _phrase(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _captures(project: Project, query: Query) -> Iterator[StoredCapture]:
    for capture in reversed(project.captures.all()) if query.allows("capture") else ():
        text = indexed(capture.name, capture.kind, capture.compiler)
        by_hash = len(query.terms) == 1 and capture.has_hash(query.terms[0][0])
        if (query.matches(text) or by_hash) and capture.generation in (
            query.generations or [capture.generation]
        ):
            yield capture


def _fields(project: Project, query: Query, fields: FieldTable) -> Iterator[Field]:
    """A name that several generations share is one hit, in the oldest of those asked for."""
    if not (query.allows("field") and query.matches(_whole_table_text(fields))):
        return
    names = (g.name for g in GENERATIONS if not query.generations or g.name in query.generations)
    rows = [row for name in names for row in field_texts(fields, name)]
    for term in query.terms:
        rows = [row for row in rows if term[0] in row[0] or term[-1] in row[0]]
    own = {field.key for _, field, reason in project.fields.all() if not reason} if rows else set()
    seen = set()
    for _, field in rows:
        if field.key not in own and field.full_name not in seen:
            seen.add(field.full_name)
            yield field


@lru_cache(maxsize=2 * len(GENERATIONS))
def field_texts(fields: FieldTable, generation: str) -> list[tuple[str, Field]]:
    """A generation's fields, each after the text that it is found by."""
    return [(_indexed_field(field), field) for field in fields.fields(generation, tuple(Space))]


@lru_cache(maxsize=2)
def _whole_table_text(fields: FieldTable) -> str:
    """One look at this rules out most queries."""
    return " ".join({text for g in GENERATIONS for text, _ in field_texts(fields, g.name)})


@lru_cache(maxsize=1 << 13)
def _indexed_field(field: Field) -> str:
    return indexed(
        *field.names,
        address_spellings(field.space, field.address),
        field.meaning,
        *dict(field.values).values(),
    )


def _with_meaning(name: str, meaning: str) -> str:
    return f"{name}: {meaning}" if meaning else name
