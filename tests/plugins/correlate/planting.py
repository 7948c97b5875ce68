"""Programs with values planted in chosen bits, and tables that label them."""

import csv
from functools import cache

from decoders.building import samples
from decoders.containers import decode_program
from decoders.fields.field import RegisterKey, Space
from decoders.fields.table import builtin_table
from decoders.patches import SetBits
from plugins.correlate.samples import load_study
from plugins.correlate.search import correlate
from plugins.correlate.table import SampleRow, Table
from workbench.plugin_api import no_progress

UNNAMED = RegisterKey(Space.TASK, 0x13840)
"""No field claims any of its bits."""


@cache
def base():
    return decode_program(samples.add(), "add.hwx")


def planted(value, lsb=0, width=32, register=UNNAMED):
    return base().patched(SetBits(0, register, value, lsb, width))


def search(programs, **labels):
    rows = (
        SampleRow(f"row {at}", f"{at}.hwx", tuple(str(column[at]) for column in labels.values()))
        for at in range(len(programs))
    )
    study = load_study(Table(tuple(labels), tuple(rows)), programs, builtin_table(), no_progress)
    return correlate(study, builtin_table())[1]


def write_study(folder, programs, **labels):
    """Write the programs and their table, and return the table's path."""
    names = [f"run{at}.hwx" for at in range(len(programs))]
    for name, program in zip(names, programs, strict=True):
        (folder / name).write_bytes(bytes(program.data))
    with (folder / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", *labels), *zip(names, *labels.values(), strict=True)])
    return folder / "table.csv"
