"""The lines of a log that are register accesses. Each format is one entry of `GRAMMARS`.

Patterns are searched for, not anchored, so prompts, comment marks and remarks around an access do no harm.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from captures.trace.bases import offset_of
from captures.trace.columns import NONE, RELATIVE, VIRTUAL

_HEX = "[0-9a-fA-F]{1,16}"
_END = r"(?![0-9A-Za-z])"
_SECONDS = r"(?P<seconds>[0-9]{1,10})(?:\.(?P<fraction>[0-9]{1,9})[0-9]{0,3})?"
_CPU = r"\[cpu ?(?P<cpu>[0-9]{1,4})\][ \t]*"
_M1N1_PREFIX = rf"(?:(?:\[0x(?P<ticks>{_HEX})\] ?)?{_CPU})?"
_STATEMENT = r"p\.(?:read|write)(?:8|16|32|64)\(0x"
_KERNEL_PREFIX = rf"(?:\[ *{_SECONDS}\][^\[]{{0,200}}?)?(?:(?P<device>[0-9a-f]{{9,10}}\.ane): )?"


class LineRole(IntEnum):
    """Some tracers log an access more than once."""

    ACCESS = 0
    BEFORE_READ = 1
    AFTER_READ = 2
    BEFORE_WRITE = 3
    AFTER_WRITE = 4
    REPETITION = 5  # of the access before it, in other words


class Site(NamedTuple):
    """All that a line says of an access, but its value and time."""

    format: str
    write: bool
    width: int  # in bytes
    address: int = 0
    name: str | None = None  # in place of an address: the tracer, a tab, and the register
    flags: int = 0  # VIRTUAL or RELATIVE
    cpu: int = NONE
    pc: int = 0
    caller: str | None = None
    device: str | None = None  # the log's own label
    role: LineRole = LineRole.ACCESS


@dataclass(frozen=True)
class Grammar:
    """One way to log an access.

    The parser reads these groups of `pattern` itself, where there are any: the hex `value`, and the time as
    `seconds` and `fraction` or as hex `ticks`. `site` reads the rest. It runs once for all the lines that
    differ only in those digits, in the digits of an `ignored` group, and in the hex `address`, which it
    must add to the site's address unchanged.
    """

    marker: str  # what every such access holds, once. It is valid both for `re` and for polars
    pattern: str
    site: Callable[[re.Match[str]], Site]
    ticks_per_second: int = 1
    also: str | None = None  # a further `name` and `value` that a line may list right after the first
    cut_short: str | None = None  # how a last line ends if it matches although it has certainly been cut

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)


def _number(digits: str | None, base: int, absent: int = 0) -> int:
    return absent if digits is None else int(digits, base)


def _m1n1(found: re.Match[str]) -> Site:
    name = found["name"] and re.sub("[ ()]", "", found["name"])
    unstated_width = 8 if len(found["value"]) > 8 else 4  # the earliest m1n1 printed none
    return Site(
        "m1n1-regmap" if found["tracer"] else "m1n1-print",
        write=found["op"] == "W",
        width=_number(found["bytes"], 10, unstated_width),
        address=_number(found["address"], 16),
        name=name and f"{found['tracer'] or ''}\t{name}",
        cpu=_number(found["cpu"], 10, NONE),
        pc=_number(found["pc"], 16),
        device=found["device"] or (found["tracer"] or "").rpartition("/")[2] or None,
    )


M1N1 = Grammar(
    r"MMIO:[ \t]+[RW][. \t]",
    rf"{_M1N1_PREFIX}(?:\[0x(?P<pc>{_HEX})\][ \t]*)?(?:\[(?P<tracer>[^\]\[ \t]{{1,200}})\][ \t]*)?"
    r"MMIO:[ \t]+(?P<op>[RW])(?:\.(?P<bytes>[1248]))?[ \t+]+"
    rf"(?:0x(?P<address>{_HEX})"
    rf"(?:[ \t]+\((?:(?P<device>.{{1,200}}?), offset 0x(?P<ignored>{_HEX})|.{{0,200}}?)\))?"
    r"|(?P<name>[A-Za-z_][0-9A-Za-z_]*(?:\[[0-9, ()]*\])?))"
    rf"[ \t]+=[ \t]+0x(?P<value>{_HEX})(?:{_END}|(?=TTY>))",
    _m1n1,
    ticks_per_second=24_000_000,
)
M1N1_STATEMENT = Grammar(  # m1n1's log file repeats each access, so that it can be run as a script
    _STATEMENT,
    _STATEMENT,
    lambda found: Site("", write=False, width=4, role=LineRole.REPETITION),
)
M1N1_POWER = Grammar(  # a power register that the hypervisor guards. A read's value is what the guest saw
    r"PMGR [RW] [0-9a-f]+\+",
    rf"{_M1N1_PREFIX}PMGR (?P<op>[RW]) (?P<address>{_HEX})\+(?P<offset>[0-9a-f]{{1,8}}):(?P<bits>8|16|32|64)"
    rf" = (?:0x{_HEX} -> )?0x(?P<value>{_HEX}){_END}(?! -)",
    lambda found: Site(
        "m1n1-print",
        write=found["op"] == "W",
        width=int(found["bits"]) // 8,
        address=int(found["address"], 16) + int(found["offset"], 16),
        cpu=_number(found["cpu"], 10, NONE),
        device="pmgr",
    ),
    ticks_per_second=24_000_000,
)

_FTRACE_ROLES = {
    "read": LineRole.BEFORE_READ,
    "post_read": LineRole.AFTER_READ,
    "write": LineRole.BEFORE_WRITE,
    "post_write": LineRole.AFTER_WRITE,
}


def _ftrace(found: re.Match[str]) -> Site:
    bare_caller = re.search(f"(?:^|-> )0x({_HEX})$", found["caller"])
    return Site(
        "ftrace-rwmmio",
        write=found["op"].endswith("write"),
        width=int(found["bits"]) // 8,
        address=int(found["address"], 16),
        flags=VIRTUAL,
        cpu=_number(found["cpu"] or found["joined_cpu"], 10, NONE),
        pc=int(bare_caller[1], 16) if bare_caller else 0,
        caller=found["caller"] or None,
        role=_FTRACE_ROLES[found["op"]],
    )


FTRACE = Grammar(
    r"rwmmio_(?:post_)?(?:read|write):",
    r"(?:(?:\[(?P<cpu>[0-9]{1,4})\](?:[ \t]+[.0-9A-Za-z]{4,6})?"
    r"|-[0-9]{1,10}[ \t]+(?P<joined_cpu>[0-9]{1,4})[.A-Za-z][.0-9A-Za-z]{3,5})[ \t]+)?"
    rf"(?:{_SECONDS}:[ \t]+)?"
    r"(?:rwmmio:)?rwmmio_(?P<op>(?P<unanswered>read)|post_read|write|post_write):[ \t]+"
    r"(?![ \t])(?P<caller>[^=\t]{0,1000}?)[ \t]*width=(?P<bits>8|16|32|64)[ \t]+"
    rf"(?(unanswered)|val=(?:0x)?(?P<value>{_HEX})[ \t]+)addr=(?:0x)?(?P<address>{_HEX}){_END}",
    _ftrace,
    cut_short=r"addr=(?:0|0xf[0-9a-f]{0,14})\Z",  # a kernel address has 16 digits
)
MMIOTRACE = Grammar(
    r"[RW][ \t]+[1248][ \t]+[0-9]+\.[0-9]",
    rf"(?<![A-Za-z])(?P<op>[RW])[ \t]+(?P<bytes>[1248])[ \t]+{_SECONDS}[ \t]+-?[0-9]+[ \t]+"
    rf"0x(?P<address>{_HEX})[ \t]+0x(?P<value>{_HEX})[ \t]+0x(?P<pc>{_HEX})[ \t]+[0-9]",
    lambda found: Site(
        "mmiotrace",
        write=found["op"] == "W",
        width=int(found["bytes"]),
        address=int(found["address"], 16),
        pc=int(found["pc"], 16),
    ),
)

_KERNEL_BLOCKS = {"tm": "REQ_ADDR", "tq": "STATUS[0]"}  # and the first register of each


def _m1_driver(found: re.Match[str]) -> Site:
    site = Site("kernel-log", write=found["op"] == "WR", width=4, device=found["device"])
    if first := _KERNEL_BLOCKS.get(found["block"]):
        return site._replace(address=offset_of(first) + int(found["offset"], 16), flags=RELATIVE)
    return site._replace(name=f"\t{found['block']}+0x{found['offset']}")


M1_DRIVER = Grammar(  # words may stand before and after the place: `TM_TQ_EN stop tm+0x0c (drain)`
    r"ANE(?:RD|WR)[ \t]",
    rf"{_KERNEL_PREFIX}ANE(?P<op>RD|WR)[ \t]+(?:[^ \t]+[ \t]+){{0,4}}?"
    r"(?P<block>[a-z]+)\+(?:0x)?(?P<offset>[0-9a-fA-F]{1,8})(?:[ \t]+[^ \t]+){0,4}?"
    rf"[ \t]+(?:->|<-)[ \t]+(?:0x)?(?P<value>{_HEX}){_END}",
    _m1_driver,
)
M2_DRIVER = Grammar(  # it gives names, and no addresses
    M1_DRIVER.marker,
    rf"{_KERNEL_PREFIX}ANERD[ \t]+(?P<name>[a-z]\w*(?:\+(?:0x)?[0-9a-f]{{1,8}})?)(?:[ \t]act)?"
    rf"=(?P<value>[0-9a-f]{{8}}){_END}",
    lambda found: Site("kernel-log", write=False, width=4, name=f"\t{found['name']}", device=found["device"]),
    also=rf"[ \t](?P<name>[a-z]\w*)=(?P<value>[0-9a-f]{{8}}){_END}",
)

GRAMMARS = (M1N1, M1N1_STATEMENT, M1N1_POWER, FTRACE, MMIOTRACE, M1_DRIVER, M2_DRIVER)
ANY_MARKER = "|".join(dict.fromkeys(grammar.marker for grammar in GRAMMARS))
SUPERSEDED_FORMATS = {"m1n1-print": "m1n1-regmap"}
"""A log with lines in both formats is said to be in the second."""
