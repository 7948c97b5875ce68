"""The text table: rows lined up for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from workbench.cli.common import echo


def columns(rows: Sequence[Sequence[str]], right: Sequence[bool] = ()) -> Iterator[str]:
    """A line for each row. A column that is empty in every row takes no room; `right` aligns some right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if at < len(right) and right[at] else str.ljust for at in range(len(widths))]
    for row in rows:
        cells = zip(pads, row, widths, strict=True)
        yield "  ".join(pad(cell, width) for pad, cell, width in cells if width).rstrip()


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. A column of numbers is set to the right; None is left blank."""
    rows = list(rows)
    numeric = [all(isinstance(row[at], int | float | None) for row in rows) for at in range(len(headings))]
    texts = [["" if cell is None else str(cell) for cell in row] for row in rows]
    for line in columns([headings, *texts], numeric):
        echo(line)
