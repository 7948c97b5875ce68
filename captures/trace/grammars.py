"""The lines of a log that are register accesses. Each pattern is valid both for `re` and for polars.

Patterns are searched for, not anchored, so prompts, comment marks and remarks around an access do no harm.
"""

import re
from dataclasses import dataclass

HEX_DIGITS = "0123456789abcdefABCDEF"
DECIMAL_DIGITS = "0123456789."
TICKS_PER_SECOND = 24_000_000
"""The system counter that m1n1 prints as a timestamp."""

_HEX = "[0-9a-fA-F]{1,16}"
_END = r"(?:[^0-9A-Za-z]|$)"
_SECONDS = r"[0-9]{1,12}(?:\.[0-9]{1,12})?"
_LONGEST_ACCESS = 2000


@dataclass(frozen=True)
class Grammar:
    """`pattern` alone decides what a line means. The rest only makes reading fast.

    Most lines of a log are equal but for time and value. The import cuts those two out at the markers, and
    matches `pattern` once for each kind of line that is left.
    """

    format: str
    marker: str  # a cheap pattern that every access matches
    pattern: str
    time_before: str  # the pattern that follows the time
    value_after: str | None = None  # the text that comes before the value
    ends_with_value: bool = False  # whatever follows the value means nothing
    usual: str | None = None  # `pattern` for untouched lines only, which is several times as quick


M1N1 = Grammar(
    "m1n1-print",
    "MMIO:",
    rf"(?:(?:\[0x(?P<ticks>{_HEX})\] ?)?\[cpu ?(?P<cpu>[0-9]{{1,4}})\][ \t]*)?"
    rf"(?:\[0x(?P<pc>{_HEX})\][ \t]*)?"
    r"(?:\[(?P<tracer>[^\]\[ \t]+)\][ \t]*)?"
    r"MMIO:[ \t]+(?P<op>[RW])(?:\.(?P<bytes>[1248]))?[ \t+]+"
    rf"(?:0x(?P<address>{_HEX})(?:[ \t]+\(.*?\))?|(?P<name>[A-Za-z_][0-9A-Za-z_]*(?:\[[0-9, ()]*\])?))"
    rf"[ \t]+=[ \t]+0x(?P<value>{_HEX}){_END}",
    time_before=r"\]\[cpu",
    value_after="= 0x",
    ends_with_value=True,
    usual=rf"^(?:# )?\[cpu(?P<cpu>[0-9]{{1,4}})\] \[0x(?P<pc>{_HEX})\] "
    rf"MMIO: (?P<op>[RW])\.(?P<bytes>[1248]) [ +] 0x(?P<address>{_HEX}) \([ -(*-~]*\) = 0x(?P<value>{_HEX})$",
)
FTRACE = Grammar(
    "ftrace-rwmmio",
    "rwmmio_",
    r"(?:(?:\[(?P<cpu>[0-9]{1,4})\](?:[ \t]+[.0-9A-Za-z]{4,6})?"
    r"|-[0-9]+[ \t]+(?P<joined_cpu>[0-9]{1,4})[.A-Za-z][.0-9A-Za-z]{3,5})[ \t]+)?"
    rf"(?:(?P<seconds>{_SECONDS}):[ \t]+)?"
    r"(?:rwmmio:)?rwmmio_(?P<op>write|post_write|read|post_read):[ \t]+"
    r"(?P<caller>[^=\t]*?)[ \t]*width=(?P<bits>8|16|32|64)[ \t]+"
    rf"(?:val=(?:0x)?(?P<value>{_HEX})[ \t]+)?addr=(?:0x)?(?P<address>{_HEX}){_END}",
    time_before=": rwmmio_",
    value_after="val=0x",
)
MMIOTRACE = Grammar(
    "mmiotrace",
    r"[RW][ \t]+[1248][ \t]+[0-9]",
    rf"(?:^|[^0-9A-Za-z])(?P<op>[RW])[ \t]+(?P<bytes>[1248])[ \t]+(?P<seconds>{_SECONDS})[ \t]+-?[0-9]+[ \t]+"
    rf"0x(?P<address>{_HEX})[ \t]+0x(?P<value>{_HEX})[ \t]+0x(?P<pc>{_HEX})[ \t]+[0-9]",
    time_before=" [0-9]+ 0x",
)
KERNEL = Grammar(
    "kernel-log",
    "ANE(?:RD|WR)",
    rf"(?:\[ *(?P<seconds>{_SECONDS})\][^\[]*?)?ANE(?P<op>RD|WR)[ \t]+(?:[^ \t]+[ \t]+)?"
    rf"(?P<block>t[mq])\+0x(?P<address>[0-9a-fA-F]{{1,4}})"
    rf"[ \t]+(?:->|<-)[ \t]+(?:0x)?(?P<value>{_HEX}){_END}",
    time_before=r"\] ",
)
GRAMMARS = (M1N1, FTRACE, MMIOTRACE, KERNEL)

NAMED_FORMAT = "m1n1-regmap"
REPLAY_STATEMENT = r"p\.(?:read|write)(?:8|16|32|64)\(0x"
"""What m1n1's log file writes after each access, so that the log can be run as a script."""


def has_access(text: str) -> bool:
    """Whether some line of `text` is an access."""
    for grammar in GRAMMARS:
        end = 0
        for marker in re.finditer(grammar.marker, text):
            if marker.start() >= end:
                start = max(marker.start() - 1, 0)
                line = text[start : start + _LONGEST_ACCESS].removeprefix("\n").partition("\n")[0]
                if re.search(grammar.pattern, line):
                    return True
                end = start + len(line)
    return False
