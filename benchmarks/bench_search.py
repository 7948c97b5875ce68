"""Searching 100,000 synthetic notes, against a LIKE scan of the same table."""

import itertools
import random
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import Figure, best_time
from workbench.notebook.entries.content import Revision
from workbench.notebook.entries.rows import EntryWriter
from workbench.notebook.project import Project
from workbench.notebook.search.finder import search
from workbench.notebook.store.cells import now
from workbench.notebook.store.database import driver_of

_WORDS_A_NOTE = 40
_PLANTED_NOTES = 20
_PLANTED = "the doorbell at 0x26bc2f008 は優先度の逆転を起こす"
# What is asked for, and whether the index can answer it: it holds runs of three characters.
_QUERIES = {
    "part of a word": ("oorbel", True),
    "a hex address": ("0x26bc2f008", True),
    "Japanese": ("優先度", True),
    "two characters, which are scanned for": ("逆転", False),
}


def run(quick: bool) -> list[Figure]:
    count = 5_000 if quick else 100_000
    figures = []
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder, "notes.anewb")) as project:
        _fill(project, count)
        for name, (query, indexed) in _QUERIES.items():
            ours, theirs = partial(search, project, query), partial(_like_scan, project, query)
            found = [hit.id for hit in ours() if hit.entry]
            assert found == theirs() and len(found) == _PLANTED_NOTES
            goal = 0.1 if indexed and not quick else None
            title = f"Search {count:,} notes for {name}"
            figures.append(Figure(title, best_time(ours, 7), "s", best_time(theirs, 7), "LIKE scan", goal))
    return figures


def _like_scan(project: Project, query: str) -> list[int]:
    with project.database.read() as connection:
        statement = "SELECT id FROM entries WHERE text LIKE ? ORDER BY id DESC"
        return [row[0] for row in driver_of(connection).execute(statement, (f"%{query}%",))]


def _fill(project: Project, count: int) -> None:
    """The words are those of the field table's meanings, with addresses and Japanese among them."""
    from decoders.fields.table import builtin_table

    chance = random.Random(1)
    words = [word for field in builtin_table().fields("H13") for word in field.meaning.split()]
    words += [hex(chance.randrange(0, 1 << 17, 4)) for _ in range(300)]
    words += ["レジスタの値を確認する", "乗算の結果", "転送が止まる", "先頭のタスク"] * 30
    planted = set(chance.sample(range(count), _PLANTED_NOTES))
    texts = (
        " ".join([*chance.choices(words, k=_WORDS_A_NOTE), _PLANTED * (n in planted)]) for n in range(count)
    )
    entries = (
        (f"{n:032x}", f"{n:032x}", [Revision(now(), "benchmark", {"kind": "note", "text": text})])
        for n, text in enumerate(texts)
    )
    while batch := list(itertools.islice(entries, 20_000)):
        with project.database.write() as connection:
            EntryWriter(connection, project.path).insert(batch)
