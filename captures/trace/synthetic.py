"""Made-up logs of the Linux drivers, for the demo, tests and benchmarks. No ANE produced any of them.

The order of accesses follows the source of eiln/ane and joshuaswarren/omarchy-ane (ABI 1).
"""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from captures.trace.bases import M1_BASE, QUEUE_PRIORITIES, mmio_register, offset_of
from captures.trace.messages import SYNTHETIC_MARK
from decoders.meaning.streams import PAGE_BYTES, SLOT_COUNT

QUEUE, NID = 4, 0x40
VIRTUAL_BASE = 0xFFFF_8000_83E3_C000
_READ_PC, _WRITE_PC = 0xFFFF_8000_7A0C_1080, 0xFFFF_8000_7A0C_1040
_ADD_SLOTS = {0: 0x4000, 1: 0x4280, 4: 0xC000, 5: 0x1_0000, 6: 0x1_4000}


class SyntheticAccess(NamedTuple):
    write: bool
    offset: int
    value: int


def read(name: str, value: int = 0, **fields: int) -> SyntheticAccess:
    register = mmio_register(name)
    for field in register.fields if fields else ():
        value = field.insert(value, fields.get(field.name, field.extract(value)))
    return SyntheticAccess(False, register.key.address, value)


def write(name: str, value: int = 0, **fields: int) -> SyntheticAccess:
    return read(name, value, **fields)._replace(write=True)


def enable() -> list[SyntheticAccess]:
    """What the drivers do on every wake."""
    priorities = [write(f"PRTY[{queue}]", priority) for queue, priority in enumerate(QUEUE_PRIORITIES)]
    interrupts = [write("UNK_IRQ_EN1", 0x400_0000), write("UNK_IRQ_EN2", 6)]
    return [read("TQ_EN", UNK13=1), write("TQ_EN", UNK13=1, ENABLE=1), *priorities, *interrupts]


def submit(
    td_count: int = 1,
    td_size: int = 0x274,
    slots: Mapping[int, int] = _ADD_SLOTS,
    *,
    polls: int = 3,
    abi: int = 0,
    hang: bool = False,
    ticks: int = 0,
) -> list[SyntheticAccess]:
    """One submit, with `polls` rounds of waiting."""
    bootstrap, words = max(slots.values()) + PAGE_BYTES, td_size // 4 - 1
    ack = [read("UNK_IRQ_ACK"), write("UNK_IRQ_ACK", 2)]
    drain = [read("IRQ_EVT1_CNT"), read("IRQ_EVT2_CNT"), *ack]
    errors = [read(f"dart{dart}.ERROR") for dart in range(3)]
    first, second = (
        [
            read(f"IRQ_EVT{line}_CNT", 1),
            read(f"IRQ_EVT{line}_DAT_INFO", KIND=5, NID=NID, TID=td_count - 1),
            read(f"IRQ_EVT{line}_DAT_UNK1"),
            read(f"IRQ_EVT{line}_DAT_TIME", ticks + line),
            read(f"IRQ_EVT{line}_DAT_UNK2"),
        ]
        for line in (1, 2)
    )
    table = offset_of(f"BAR1[{QUEUE},0]")
    start = [
        write(f"STATUS[{QUEUE}]", IN_USE=1),
        *(SyntheticAccess(True, table + 4 * slot, slots.get(slot, 0)) for slot in range(SLOT_COUNT)),
        write(f"REQ_SIZE1[{QUEUE}]", TDSIZE=words),
        write(f"REQ_ADDR1[{QUEUE}]", bootstrap),
        write(f"REQ_NID1[{QUEUE}]", NID=NID, VALID=1),
        *(drain if abi else ()),
        read(f"REQ_ADDR1[{QUEUE}]", bootstrap),
        write("REQ_ADDR", bootstrap),
        read(f"REQ_SIZE1[{QUEUE}]", TDSIZE=words),
        write("REQ_INFO", TDSIZE=words, TDCOUNT=td_count),
        write("REQ_PUSH", QID=QUEUE, PRIORITY=QUEUE_PRIORITIES[QUEUE]),
    ]
    idle, release = read("TM_STATUS", IDLE=1), write(f"STATUS[{QUEUE}]")
    if abi:
        retire = [read(f"REQ_NID1[{QUEUE}]", NID=NID, VALID=1), write(f"REQ_NID1[{QUEUE}]", NID=NID)]
        end = [] if hang else [*errors, *first, *second, *ack, idle, *errors, *retire, release]
        return [*start, *(errors + drain) * polls, *end]
    end = [drain[0], *ack, drain[1]] if hang else [idle, *first, drain[0], *ack, *second, drain[1]]
    return [*start, *[read("TM_STATUS")] * polls, *end, release]


def busy_driver(seed: int = 0) -> Iterator[SyntheticAccess]:
    """Submits without end, whose sizes, buffers, waits and event times all vary."""
    chance = random.Random(seed)
    yield from enable()
    while True:
        slots = {slot: PAGE_BYTES * chance.randrange(1, 1 << 17) for slot in range(chance.randrange(6, 12))}
        count, polls, ticks = chance.randrange(1, 2000), chance.randrange(12), chance.getrandbits(31)
        yield from submit(count, chance.choice((0x1F8, 0x274)), slots, polls=polls, abi=1, ticks=ticks)


def m1n1_lines(accesses: Iterable[SyntheticAccess], base: int = M1_BASE) -> Iterator[str]:
    """As m1n1's PrintTracer prints them."""
    for is_write, offset, value in accesses:
        start = f"[cpu2] [{_WRITE_PC:#x}] MMIO: W.4" if is_write else f"[cpu2] [{_READ_PC:#x}] MMIO: R.4"
        yield f"{start}   {base + offset:#x} (ane[0], offset {offset:#04x}) = {value:#x}\n"


def ftrace_lines(accesses: Iterable[SyntheticAccess], base: int = VIRTUAL_BASE) -> Iterator[str]:
    """As `trace_pipe` prints them with every rwmmio event on: two lines an access."""
    for index, (is_write, offset, value) in enumerate(accesses):
        start = f"      ane-replay-4242    [002] .....  {812 + index * 2e-6:.6f}: rwmmio_"
        caller = "ane_submit+0x188/0x2f0 [ane] -> ane_tm_execute+0x40/0x1c8 [ane] width=32"
        place = f"addr={base + offset:#x}\n"
        yield (
            f"{start}write: {caller} val={value:#x} {place}" if is_write else f"{start}read: {caller} {place}"
        )
        yield f"{start}post_{'write' if is_write else 'read'}: {caller} val={value:#x} {place}"


def driver_log() -> str:
    """A short session under m1n1: three submits that finish, and one that hangs."""
    chain = {0: 0x2_0000, 1: 0x2_1780, 3: 0x2_8000, 4: 0x6_8000, 5: 0x7_0000}
    power_up = [
        read("ANE_SYS_CPU", WAS_PWRGATED=1),
        write("ANE_SYS_CPU", TARGET=15),
        read("ANE_SYS_CPU", TARGET=15, ACTUAL=15),
    ]
    tables = [write(f"dart{dart}.TTBR[0,0]", VALID=1, ADDR=0x80_4A10) for dart in range(3)]
    parts = (
        (f"# {SYNTHETIC_MARK}: no ANE produced it", power_up + tables + enable()),
        ("TTY> add: one task", submit(polls=12, ticks=1_200)),
        ("TTY> multiply: one task", submit(td_size=0x1F8, polls=14, ticks=3_500)),
        ("TTY> a chain of eight tasks", submit(8, slots=chain, polls=90, ticks=19_000)),
        ("TTY> add, with an edit that hangs the engine", submit(polls=400, hang=True)),
    )
    text = "".join(f"{heading}\n{''.join(m1n1_lines(accesses))}" for heading, accesses in parts)
    return f"{text}TTY> [   42.113907] ane 26bc04000.ane: tm execution failed w/ -110\n"
