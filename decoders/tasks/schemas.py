"""construct schemas for registers and tasks, generated from the field table. They parse and build."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from construct import Computed, Const, GreedyBytes, Int32ul, Rebuild, Struct

from decoders.fields.field import Register
from decoders.fields.table import FieldTable
from decoders.tasks.chain import Task
from decoders.tasks.layout import Layout

WORD, UNKNOWN = "raw word", "unknown bits"  # no field's name has a space


def register_schema(register: Register) -> Struct:
    """One word. It parses to its fields by full name, WORD and UNKNOWN; it builds from fields and UNKNOWN."""

    def pack(values: Mapping[str, int]) -> int:
        word = values.get(UNKNOWN, 0) & register.unknown_mask
        for field in register.fields:
            word = field.insert(word, values.get(field.full_name, 0))
        return word

    return Struct(
        WORD / Rebuild(Int32ul, pack),
        UNKNOWN / Computed(lambda values: values[WORD] & register.unknown_mask),
        *(f.full_name / Computed(lambda values, f=f: f.extract(values[WORD])) for f in register.fields),
    )


@lru_cache(maxsize=64)
def task_schema(layout: Layout, generation: str, table: FieldTable) -> Struct:
    """A task of this layout. Its members are named as register keys print: `header[8]`, `0x08800`."""
    headers = {packet.position: packet.header for packet in layout.packets}
    members = []
    for position in range(layout.size_words):
        key = layout.key_at(position)
        if position in headers:
            members.append(Const(headers[position], Int32ul))
        elif key is None:  # past a damaged packet
            members.append("rest" / GreedyBytes)
            break
        else:
            name = str(key) if layout.positions[key] == position else f"{key} superseded at {position}"
            members.append(name / register_schema(table.register(generation, key)))
    return Struct(*members)


def parse_task(
    task: Task, generation: str, table: FieldTable
) -> Iterable[tuple[Register, Mapping[str, Any]]]:
    """Each register that the task writes, header first and then by address, with its parsed values."""
    parsed = task_schema(task.layout, generation, table).parse(task.data)
    return [(table.register(generation, key), parsed[str(key)]) for key in sorted(task.layout.positions)]
