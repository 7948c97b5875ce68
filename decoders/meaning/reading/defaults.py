"""What a task means by a field that it does not write. defaults.tsv has the values; any other is 0.

From H14 on, the compiler leaves out every register that holds its default, in every task. The values are
those that the programs in joshuaswarren/mil-hwx-compiler imply.
"""

import csv
import re
from functools import cache
from importlib.resources import files

from decoders.fields.aliases import common_name
from decoders.fields.field import Field
from decoders.fields.values import parse_value


@cache
def known_default(field: Field) -> int | None:
    """The raw value of a field that is not written, or None if nobody knows it."""
    field = field.original or field
    for row in _rows():
        if re.fullmatch(row["generations"], field.generation) and re.fullmatch(
            row["fields"], common_name(field)
        ):
            return None if row["default"] == "unknown" else parse_value(field, row["default"])
    return 0


def presumed_default(field: Field) -> int:
    return known_default(field) or 0


@cache
def _rows() -> list[dict[str, str]]:
    lines = (files("decoders.meaning.reading") / "defaults.tsv").read_text("utf-8").splitlines()
    return list(csv.DictReader(lines, delimiter="\t"))
