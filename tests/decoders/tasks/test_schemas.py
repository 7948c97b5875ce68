"""The two readers of the one field table, construct for a task and NumPy for a chain, agree."""

import random

import pytest

from decoders.building.builder import build_hwx, build_task
from decoders.containers import decode_program
from decoders.fields.table import builtin_table
from decoders.tasks.schemas import UNKNOWN, WORD, parse_task, task_schema

TABLE = builtin_table()
FIELDS = TABLE.fields("H13")


@pytest.fixture(scope="module")
def chain():
    """Random values in every field, in all four forms of task, mixed."""
    generator, tasks = random.Random(0), []
    for index in range(24):
        values = {field.full_name: generator.randint(0, field.max_value) for field in FIELDS}
        unnamed = {0x30: generator.getrandbits(32), 0x8800: 1 << 31}
        tasks.append(build_task(values | {"Header.TDE": index // 2 % 2}, unnamed, compact=index % 2 == 1))
    return decode_program(build_hwx(tasks, [])).chain


def test_the_forms_are_found_by_walking_packets(chain):
    assert not chain.problems
    assert [task.size for task in chain][:4] == [0x274, 0x1F8, 0x278, 0x1FC]
    assert [len(task.header) for task in chain][:4] == [10, 10, 11, 11]


def test_construct_and_numpy_give_the_same_values(chain):
    columns = chain.field_columns(FIELDS)
    for task in chain:
        parsed = {f: values[f.full_name] for r, values in parse_task(task, "H13", TABLE) for f in r.fields}
        assert parsed == {
            f: int(values[task.index]) for f, (values, written) in columns.items() if written[task.index]
        }
        assert all(task.value(field) == parsed.get(field) for field in FIELDS)


def test_a_compact_task_does_not_write_the_cores_bases(chain):
    assert chain[1].value(TABLE.find("CoeffBaseAddr[0].Addr")) is None
    assert len(chain[0].registers) - len(chain[1].registers) == 32


def test_a_schema_builds_a_task_back_from_its_fields_and_unknown_bits(chain):
    for task in chain:
        schema = task_schema(task.layout, "H13", TABLE)
        parsed = schema.parse(task.data)
        assert parsed["0x08800"][UNKNOWN] == 1 << 31
        for key in task.layout.positions:
            del parsed[str(key)][WORD]
        assert schema.build(parsed) == task.data
