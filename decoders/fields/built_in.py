"""The built-in registers, read from tables/.

tables/released.tsv holds the name and bits of every field that has been released, and only grows. Comparing
a table with it shows what was renamed, moved or added since, so a table's rows can be edited freely.
"""

import itertools
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from decoders.fields.field import Field, Register, RegisterKey, Space
from decoders.generations import H13, generation_named

M1_BASE = 0x2_6A00_0000
"""Where the M1 has its ANE."""
ANE_BYTES = 0x200_0000

_READING = threading.Lock()
_Row = dict[str, str]
_SUPERSEDED = "These bits as an earlier release named them"


class Released(NamedTuple):
    """A register as it was released. Each field is a name, an lsb and a width."""

    block: str
    name: str
    fields: list[tuple[str, int, int]]


def built_in_registers(generation: str) -> dict[RegisterKey, Register]:
    with _READING:  # threads that want a table at the same time wait for one of them to read it
        return _read_registers(generation)


@cache
def _read_registers(generation: str) -> dict[RegisterKey, Register]:
    current = defaultdict(list)
    for file_name in generation_named(generation).tables:
        for row in _rows(file_name):
            for field in _fields(generation, row):
                current[RegisterKey(field.space, field.address)].append(field)
    released = released_registers(generation)
    return {
        key: _with_past(generation, key, current.get(key, []), released.get(key))
        for key in [*current, *(key for key in released if key not in current)]
    }


def released_registers(generation: str) -> dict[RegisterKey, Released]:
    released = {}
    for row in _rows("released.tsv", starting=generation_named(generation).tables):
        parts = (part.split(":") for part in row["fields"].split())
        fields = [(name, int(lsb), int(width)) for name, lsb, width in parts]
        for address, name in _elements(row):
            released[RegisterKey(Space(row["space"]), address)] = Released(row["block"], name, fields)
    return released


def beyond_the_ane(key: RegisterKey) -> RegisterKey:
    """An MMIO offset at which the ANE has nothing, as the physical address that it stands for on an M1."""
    if key.space is not Space.MMIO or 0 <= key.address < ANE_BYTES or key in built_in_registers(H13.name):
        return key
    return RegisterKey(Space.PHYSICAL, M1_BASE + key.address) if key.address >= -M1_BASE else key


def unnamed_register(generation: str, key: RegisterKey) -> Register:
    block = "Header" if key.space is Space.HEADER else ""
    if key.space is Space.TASK:
        block = generation_named(generation).block_at(key.address)
    return Register(generation, key, block, str(key))


def _with_past(generation: str, key: RegisterKey, current: list[Field], was: Released | None) -> Register:
    """The register of today's fields, which also answers for the released ones."""
    if was is None:
        was = Released(unnamed_register(generation, key).block, str(key), [])
    block, name = (current[0].block, current[0].register) if current else (was.block, was.name)
    current.sort(key=lambda field: field.lsb)
    register = Register(generation, key, block, name, tuple(current))
    if was == (block, name, [(field.name, field.lsb, field.width) for field in current]):
        return register
    released = {
        (lsb, width): Field(generation, *key, was.block, was.name, own, lsb, width, meaning=_SUPERSEDED)
        for own, lsb, width in was.fields
    }
    named_bits, fields = sum(field.mask for field in released.values()), []
    for field in current:
        old = released.pop((field.lsb, field.width), None)
        if old is None:
            field = replace(field, new_bits=field.mask & ~named_bits)
        elif old.full_name != field.full_name:
            field = replace(field, former_names=(old.full_name,))
        fields.append(field)
    former_names = {Register(generation, key, was.block, was.name).full_name} - {register.full_name}
    return replace(
        register, fields=tuple(fields), hidden=tuple(released.values()), former_names=tuple(former_names)
    )


def _rows(file_name: str, starting: tuple[str, ...] = ("",)) -> Iterator[_Row]:
    heading, *lines = (files("decoders.fields") / "tables" / file_name).read_text("utf-8").splitlines()
    columns = heading.split("\t")
    return (dict(zip(columns, line.split("\t"), strict=True)) for line in lines if line.startswith(starting))


def _elements(row: _Row) -> Iterator[tuple[int, str]]:
    """The address and name of a row's register. A row with a `count` stands for an array of them."""
    counts = [int(count) for count in row.get("count", "1").split(",")]
    strides = [int(stride, 0) for stride in row.get("stride", "0").split(",")]
    for index in itertools.product(*map(range, counts)):
        suffix = "" if counts == [1] else f"[{','.join(map(str, index))}]"
        yield int(row["address"], 16) + sum(map(int.__mul__, index, strides)), row["register"] + suffix


def _fields(generation: str, row: _Row) -> Iterator[Field]:
    pairs = [pair.split("=", 1) for pair in row.get("values", "").split(";") if pair]
    for address, register in _elements(row):
        yield Field(
            generation=generation,
            space=Space(row["space"]),
            address=address,
            block=row["block"],
            register=register,
            name=row["field"],
            lsb=int(row["lsb"]),
            width=int(row["width"]),
            type=row["type"],
            unit=int(row.get("unit") or 0),
            values=tuple((int(number), name) for number, name in pairs),
            meaning=row["meaning"],
            evidence=row["evidence"],
            sources=tuple(filter(None, re.split(r"[;,] *", row["sources"]))),
            conflict=row.get("conflict", ""),
        )
