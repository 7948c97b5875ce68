"""A table's cells as the values of parameters: numbers, however they are spelt, or words."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from plugins.correlate.table import Table
from workbench.plugin_api import WorkbenchError

Label = Fraction | str

_MISSING = ("", "-", "--", "–", "—", "?", "n/a", "na", "nan", "null", "#n/a", "#div/0!", "#value!", "#ref!")
_BASED = re.compile(r"[+-]?0(x[0-9a-f]{1,16}|b[01]{1,64})")
_DIGITS = {
    mark: re.compile(
        rf"([+-]?)([1-9]\d{{0,2}}(?:[{group} '’_]\d{{3}}){{1,6}}|[1-9]\d?(?:,\d\d){{1,6}},\d{{3}}|\d{{0,24}})"
        rf"(?:[{mark}](\d{{0,30}}))?(?:e([+-]?\d{{1,2}}))?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_FRACTION = re.compile(r"(-?\d{1,18})/([1-9]\d{0,17})", re.ASCII)
_UNIT = re.compile(r"(?<=\d) ?(%|[a-z]{1,12})$")


@dataclass(frozen=True)
class LabelColumn:
    """One label a sample; None where it has none. All are numbers, or all are words."""

    name: str
    labels: tuple[Label | None, ...]

    @property
    def numeric(self) -> bool:
        return not any(isinstance(label, str) for label in self.labels)


def show(label: Label) -> str:
    if isinstance(label, str):
        return label
    return str(label.numerator) if label.denominator == 1 else f"{float(label):.8g}"


def read_parameters(table: Table, decimal: str | None = None) -> tuple[list[LabelColumn], list[str]]:
    """The table's parameters, and warnings. `decimal` is the decimal mark, if the user has named it."""
    places = [row.place for row in table.rows]
    columns = [_folded([row.cells[at] for row in table.rows]) for at in range(len(table.headings))]
    bare = [_without_unit(column) for column in columns]
    decimal = decimal or _decimal_mark(bare, places, table.delimiter)
    parameters, warnings = [], []
    for name, words, cells in zip(table.headings, columns, bare, strict=True):
        numbers = [_number(cell, decimal) if cell else None for cell in cells]
        odd = [at for at, cell in enumerate(cells) if cell and numbers[at] is None]
        if odd and 2 * len(odd) <= sum(map(bool, cells)):
            warnings.append(
                f"{places[odd[0]]}: {words[odd[0]][:40]!r} is no number, so {name} is read as words."
            )
        parameters.append(LabelColumn(name, tuple(word or None for word in words) if odd else tuple(numbers)))
    return parameters, warnings


def in_plain_numbers(table: Table) -> Table:
    """The table with its numbers respelt, so that they no longer depend on its decimal mark."""
    columns = [parameter.labels for parameter in read_parameters(table)[0]]

    def respelt(cell: str, label: Label | None) -> str:
        if not isinstance(label, Fraction) or _BASED.fullmatch(cell):
            return cell
        return show(label) if Fraction(show(label)) == label else str(label)

    rows = zip(table.rows, zip(*columns, strict=True), strict=True)
    return Table(
        table.headings, tuple(replace(r, cells=tuple(map(respelt, r.cells, own))) for r, own in rows)
    )


def _folded(cells: list[str]) -> list[str]:
    texts = (unicodedata.normalize("NFKC", cell).casefold().replace("−", "-") for cell in cells)
    return ["" if text in _MISSING else text for text in (" ".join(text.split()) for text in texts)]


def _without_unit(cells: list[str]) -> list[str]:
    """`64 px` is 64 if the whole column is in `px`. A percentage becomes a fraction."""
    units = {match[1] if (match := _UNIT.search(cell)) else None for cell in cells if cell}
    if len(units) != 1 or None in units or any(_BASED.fullmatch(cell) for cell in cells):
        return cells
    return [_UNIT.sub("e-2" if units == {"%"} else "", cell) for cell in cells]


def _decimal_mark(columns: Sequence[list[str]], places: list[str], delimiter: str) -> str:
    """The mark that some cell can only be read with. `1.024` alone could be either, outside plain CSV."""
    votes, doubt = {".": 0, ",": 0}, None
    for column in columns:
        for place, cell in zip(places, column, strict=True):
            point, comma = _number(cell, "."), _number(cell, ",")
            if (point is None) != (comma is None):
                votes["." if comma is None else ","] += 1
            elif point != comma:
                doubt = doubt or (place, cell)
    if doubt and votes["."] == votes[","] and delimiter != ",":
        raise WorkbenchError(
            f"{doubt[0]}: {doubt[1]} could have a decimal mark or a thousands separator; "
            "write it without the separator, or name the decimal mark with --decimal"
        )
    return "," if votes[","] > votes["."] else "."


def _number(cell: str, decimal: str) -> Fraction | None:
    if _BASED.fullmatch(cell):
        return Fraction(int(cell, 0))
    if match := _FRACTION.fullmatch(cell):
        return Fraction(int(match[1]), int(match[2]))
    if cell.startswith("(") and cell.endswith(")"):  # a negative number, as accountants write it
        cell = "-" + cell[1:-1]
    match = _DIGITS[decimal].fullmatch(cell)
    if match is None or not (match[2] or match[3]) or (decimal == "," and "," in match[2]):
        return None
    whole = re.sub(r"\D", "", match[2])
    return Fraction(f"{match[1]}{whole or 0}.{match[3] or 0}e{match[4] or 0}")
