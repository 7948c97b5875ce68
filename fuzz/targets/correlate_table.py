"""The CSV table of `anewb correlate`, and the formulas that its labels give."""

import numpy as np

from captures.text import clean_text
from decoders.fields.field import RegisterKey, Space
from plugins.correlate.fitting import Fitter
from plugins.correlate.labels import in_plain_numbers, read_parameters
from plugins.correlate.samples import RegisterColumn
from plugins.correlate.table import parse_table


def seeds() -> list[bytes]:
    return [
        b"file,width,op\na.hwx,1,add\nb.hwx,0x20,mul\nc.hwx,1e3,n/a\n",
        b'sep=;\nTitle\nFile;Scale;Size\n"a;b.hwx";0,5;1.024\nb.hwx;(2);64\nTotal;1;2\n',
        b"# note\nfile\tratio\tpad\na\t1/3\t50%\nb\t-2\t100%\n",
    ]


def check(data: bytes) -> None:
    table = in_plain_numbers(parse_table(clean_text(data), "fuzz.csv"))
    parameters = read_parameters(table)[0]
    if len(table.rows) <= 8:
        words = np.arange(len(table.rows), dtype=np.int64)
        Fitter(parameters[:2], 1).fit(RegisterColumn(RegisterKey(Space.TASK, 0x30), words, [0]), ())
