"""The table of files and labels, read from CSV as spreadsheets save it, and written back."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.plugin_api import LimitError, WorkbenchError, read_text

MAX_SAMPLES = 10_000
MAX_COLUMNS = 32

_DELIMITERS = ",;\t|"
_FILE_HEADINGS = ("file", "files", "filename", "filepath", "path", "capture")
_REFUSED_HEADING = "refused"  # of the column in which `anewb vary` says why a row has no program
_MOST_TITLE_ROWS = 50
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_ASIDE = re.compile(r"#|```|(grand |sub)?total:?$|average:?$", re.IGNORECASE)
_FORMULA_START = re.compile(r"[=@'#]|[+-](?![\d.,]+$)")


@dataclass(frozen=True)
class SampleRow:
    place: str  # for messages: `sizes.csv, line 4`
    file: str
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    headings: tuple[str, ...]  # without the file's
    rows: tuple[SampleRow, ...]
    delimiter: str = ","
    refused: int = 0  # rows that were left out, since the compiler made no program of them


def read_table(path: Path) -> Table:
    try:
        text = read_text(path)
    except WorkbenchError as error:
        if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
            raise WorkbenchError(f"{error}: export the sheet as CSV") from None
        raise
    return parse_table(text, path.name)


def parse_table(text: str, name: str) -> Table:
    """The heading is the first row with a `file` cell. Titles, blank rows and comments are passed over."""
    declared = _SEPARATOR_LINE.match(text)
    found = [
        (heading, delimiter)
        for delimiter in (declared[1] if declared else _DELIMITERS)
        if (heading := _find_heading(text, delimiter, name))
    ]
    if not found:
        raise WorkbenchError(
            f"{name} has no `file` column: its heading must name one, and a column for each parameter, "
            "as in `file,width,channels`"
        )
    (first_line, headings), delimiter = max(found, key=lambda pair: sum(map(bool, pair[0][1])))
    file_at = _file_column(headings)
    assert file_at is not None
    refused_at = headings.index(_REFUSED_HEADING) if _REFUSED_HEADING in headings else None
    named = [at for at, heading in enumerate(headings) if heading and at not in (file_at, refused_at)]
    _check_headings([headings[at] for at in named], f"{name}, line {first_line}")
    rows, refused = [], 0
    for line, cells in _records(text, delimiter, name):
        place, cells = f"{name}, line {line}", cells + [""] * (len(headings) - len(cells))
        if line <= first_line or _is_aside(cells, file_at) or (cells := list(map(_plain, cells))) == headings:
            continue
        if stray := next((cell for cell in cells[len(headings) :] if cell), None):
            raise WorkbenchError(
                f"{place}: {stray[:40]!r} stands past the last heading; quote a cell that holds {delimiter!r}"
            )
        if refused_at is not None and cells[refused_at]:
            refused += 1
        elif cells[file_at]:
            rows.append(SampleRow(place, cells[file_at], tuple(cells[at] for at in named)))
        elif any(cells[at] for at in named) and (rows or re.search(r"\d", "".join(cells))):  # not just units
            raise WorkbenchError(f"{place}: the row has labels but no file")
        if len(rows) > MAX_SAMPLES:
            raise LimitError(f"{name} has more than {MAX_SAMPLES:,} rows, which is the limit")
    if not rows:
        raise WorkbenchError(f"{name} has no rows {'but refused ones' if refused else 'under its heading'}")
    return Table(tuple(headings[at] for at in named), tuple(rows), delimiter, refused)


def locate(file: str, folder: Path) -> Path:
    """A row's file: relative to the table, else to the working directory. Backslashes may part folders."""
    spellings = [os.path.expanduser(name) for name in (file, file.replace("\\", "/"))]
    places = [start / name for start in (folder, Path()) for name in spellings]
    return next((place for place in places if os.path.exists(place)), places[0])


def format_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> bytes:
    """CSV in which no cell is a formula to a spreadsheet. Each row starts with its file."""
    text = io.StringIO()
    for row in (("file", *headings), *rows):
        csv.writer(text).writerow("'" + cell if _FORMULA_START.match(cell) else cell for cell in row)
    return text.getvalue().encode("utf-8-sig", "replace")


def _find_heading(text: str, delimiter: str, name: str) -> tuple[int, list[str]] | None:
    try:
        for line, cells in _records(text, delimiter, name):
            if _file_column(headings := list(map(_plain, cells))) is not None:
                return line, headings
            if line > _MOST_TITLE_ROWS:
                break
    except WorkbenchError:  # quotes make no sense with this delimiter
        pass
    return None


def _is_aside(cells: list[str], file_at: int) -> bool:
    """A comment, a Markdown fence, or the row of totals that a spreadsheet adds."""
    in_place_of_file = file_at == 0 or not cells[file_at]
    return in_place_of_file and _ASIDE.match(cells[0]) is not None


def _file_column(cells: list[str]) -> int | None:
    folded = [re.sub(r"[\s_#-]", "", cell).casefold() for cell in cells]
    return next((folded.index(heading) for heading in _FILE_HEADINGS if heading in folded), None)


def _check_headings(headings: list[str], place: str) -> None:
    if not headings:
        raise WorkbenchError(f"{place}: beside `file`, the heading must name each parameter that was varied")
    if len(headings) > MAX_COLUMNS:
        raise LimitError(f"{place}: there are more than {MAX_COLUMNS} parameters, which is the limit")
    folded = [heading.casefold() for heading in headings]
    if twice := next((heading for heading in headings if folded.count(heading.casefold()) > 1), None):
        raise WorkbenchError(f"{place}: two columns are called {twice!r}")


def _records(text: str, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line, and its cells."""
    try:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    except (TypeError, ValueError):
        raise WorkbenchError(f"{name}: {delimiter!r} cannot part the columns") from None
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise WorkbenchError(f"{name}, line {line}: not valid CSV ({error}); is a quote left open?") from None


def _plain(cell: str) -> str:
    """Without the `'` or `="…"` with which a spreadsheet keeps a cell as text."""
    cell = cell.replace("\n", " ")
    if len(cell) > 1 and cell[0] == cell[-1] == "'" and not _FORMULA_START.match(cell[1:]):
        return cell[1:-1]
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell.removeprefix("'")
