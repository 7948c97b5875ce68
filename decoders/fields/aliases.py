"""The same field across generations, whose sources each name it their own way.

A field's common name is its H13 name where H13 has the field. tables/aliases.tsv maps the later names onto
common ones, first match first; a name that no row matches is its own common name.
"""

import csv
import re
from functools import cache
from importlib.resources import files

from decoders.fields.field import Field, Space
from decoders.fields.table import FieldTable, builtin_table
from decoders.fields.values import as_number, meaning_of
from decoders.generations import GENERATIONS, H13


def common_name(field: Field) -> str:
    """The name that a field shares with its twins. Renaming a built-in field does not change it."""
    field = field.original or field
    return field.full_name if field.generation == H13.name else _translated(field.full_name)


def common_number(field: Field, raw: int) -> int | float:
    """The quantity that a raw number stands for. It is equal for twins that mean the same."""
    if raw and field.values and common_name(field) == "PE.Cfg.Cond":
        # H13 has one bit for abs. Later chips have a code for it, which H15 changed, among comparisons.
        return 1 if meaning_of(field, raw) == "abs" else -raw
    return as_number(field, raw)


def field_by_common_name(name: str, generation: str) -> Field | None:
    """The built-in field of a generation that has this common name."""
    return _by_common_name(generation).get(name)


def twins(field: Field, table: FieldTable) -> list[Field]:
    """The fields of other generations that mean the same, under the names that `table` gives them."""
    name = common_name(field)
    if field.space is Space.MMIO or field_by_common_name(name, field.generation) is None:
        return []
    others = (field_by_common_name(name, g.name) for g in GENERATIONS if g.name != field.generation)
    return [table.field(other.key) or other for other in others if other]


def find_field(table: FieldTable, name: str, generation: str) -> Field:
    """`table.find`, which also takes the name that another generation gives the field."""
    if not table.matching_fields(name, generation):
        named = [field for other in GENERATIONS for field in table.matching_fields(name, other.name)]
        if len({common_name(field) for field in named}) == 1:
            for twin in twins(named[0], table):
                if twin.generation == generation:
                    return twin
    return table.find(name, generation)


@cache
def _by_common_name(generation: str) -> dict[str, Field]:
    return {common_name(field): field for field in builtin_table().fields(generation)}


@cache
def _translated(name: str) -> str:
    for pattern, common in _rows():
        if match := pattern.fullmatch(name):
            return match.expand(common)
    return name


@cache
def _rows() -> list[tuple[re.Pattern[str], str]]:
    lines = (files("decoders.fields") / "tables" / "aliases.tsv").read_text("utf-8").splitlines()
    return [(re.compile(row["pattern"]), row["common_name"]) for row in csv.DictReader(lines, delimiter="\t")]
