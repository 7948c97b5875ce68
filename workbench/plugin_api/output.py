"""Text output for plugins: tables for the terminal, and text for notes."""

import re
from collections.abc import Iterable, Sequence

from workbench.cli.common import echo


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. A column of numbers is set to the right; None is left blank."""
    rows = list(rows)
    numeric = [all(isinstance(row[at], int | float | None) for row in rows) for at in range(len(headings))]
    lines = [list(headings), *(["" if cell is None else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, numeric, strict=True)
        echo("  ".join(cell.rjust(n) if right else cell.ljust(n) for cell, n, right in cells).rstrip())


def markdown_text(text: str) -> str:
    """`text` on one line, escaped so that a note shows it as it is. A name such as `a_b` stays searchable."""
    return re.sub(r"[\\`*\[\]<>|&~#!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
