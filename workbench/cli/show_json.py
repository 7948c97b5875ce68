"""A program as JSON, written a task at a time so that long chains take little memory."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from decoders.errors import Problem
from decoders.fields.field import Space
from decoders.program import Program
from decoders.tasks.chain import Task
from decoders.tasks.layout import Layout


def problems_json(problems: Iterable[Problem]) -> list[dict[str, Any]]:
    return [asdict(problem) for problem in problems]


def program_json(
    program: Program, tasks: Iterable[int], fields: bool, extra: Mapping[str, Any]
) -> Iterator[str]:
    """Pieces of one JSON object."""
    head = {
        **extra,
        "kind": program.kind,
        "generation": program.generation,
        "compiler": program.compiler,
        "synthetic": program.synthetic,
        "task_count": len(program.chain),
        "chain_offset": program.chain_offset,
        "payload_offset": program.chain_offset if program.kind == "anec" else None,
        "weights_size": len(program.weights),
        "tensors": [asdict(tensor) for tensor in program.tensors],
        "problems": problems_json(program.problems),
    }
    yield json.dumps(head)[:-1] + ', "tasks": ['
    form_of = cache(lambda layout: _Form(program, layout))

    @cache
    def meaning_of(first: int) -> str:
        flow = {"reads": program.reads(first), "writes": program.writes(first)}
        meaning = program.meaning(first)
        doubts = [doubt._asdict() for doubt in meaning.doubts]
        return json.dumps({"operation": meaning.operation, **flow, "doubts": doubts})[1:-1]

    for count, index in enumerate(tasks):
        task = program.chain[index]
        form = form_of(task.layout)
        yield (
            f'{"," if count else ""}\n{{"index": {index}, "offset": {task.offset}, "size": {task.size}, '
            f"{meaning_of(program.meanings.first_alike[index])}, {form.words(task)}"
            f"{', ' + form.fields(task) if fields else ''}}}"
        )
    yield "]}\n"


class _Form:
    """The JSON of tasks of one layout, as templates to fill with numbers."""

    def __init__(self, program: Program, layout: Layout) -> None:
        self._keys = keys = sorted(layout.positions)
        self._positions = [layout.positions[key] for key in keys]
        header = ", ".join(['"0x%08x"'] * layout.header_words)
        written = ", ".join(f'"{key}": "0x%08x"' for key in keys if key.space is Space.TASK)
        self._words = f'"header": [{header}], "registers": {{{written}}}'
        registers = [program.table.register(program.generation, key) for key in keys]
        named = {  # a key that was released stays, beside the field's new name
            name: field
            for register in registers
            for field in register.answering_fields
            for name in (field.full_name, *field.former_names)
        }
        fields = list(named.values())
        names = (json.dumps(name).replace("%", "%%") for name in named)
        self._fields = f'"fields": {{{", ".join(f"{name}: %d" for name in names)}}}'
        rows = [(layout.positions[field.register_key], field.lsb, field.max_value) for field in fields]
        self._field_positions, self._shifts, self._masks = np.array(rows, np.int64).reshape(-1, 3).T
        self._unknown_masks = np.array([register.unknown_mask for register in registers], np.int64)

    def words(self, task: Task) -> str:
        return self._words % tuple(map(task.words.__getitem__, self._positions))

    def fields(self, task: Task) -> str:
        words = np.frombuffer(task.data, "<u4")
        values = words[self._field_positions] >> self._shifts & self._masks
        unknown = words[self._positions] & self._unknown_masks
        masks = ", ".join(f'"{self._keys[at]}": "0x{unknown[at]:08x}"' for at in np.flatnonzero(unknown))
        return f'{self._fields % tuple(values.tolist())}, "unknown_bits": {{{masks}}}'
