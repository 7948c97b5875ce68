"""Labelled programs, lined up word by word."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from plugins.correlate.labels import LabelColumn, read_parameters
from plugins.correlate.table import Table
from workbench.plugin_api import (
    FieldTable,
    Program,
    Progress,
    ReadOptions,
    RegisterKey,
    WorkbenchError,
    read_program,
)

NOT_WRITTEN, NO_TASK = -1, -2
_WORDS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class LabelledProgram:
    row: int  # in the table
    name: str
    program: Program
    task: int | None = None  # the one task that counts; None lines up all tasks by their number


@dataclass(frozen=True)
class RegisterColumn:
    """One register across the samples."""

    key: RegisterKey
    words: NDArray[np.int64]  # NOT_WRITTEN where a task does not write it; NO_TASK past a program's end
    tasks: list[int]  # all the tasks in which it reads like this


@dataclass(frozen=True)
class LabelledPrograms:
    samples: list[LabelledProgram]
    parameters: list[LabelColumn]
    warnings: list[str]

    @property
    def generation(self) -> str:
        return self.samples[0].program.generation


def load_study(
    table: Table,
    sources: Sequence[Path | Program],
    fields: FieldTable,
    progress: Progress,
    *,
    task: int | None = None,
    options: ReadOptions | None = None,
    decimal: str | None = None,
) -> LabelledPrograms:
    """Open each row's program. Columns called `task` and `submit` pick one, and are no parameters."""
    parameters, warnings = read_parameters(table, decimal)
    if table.refused:
        warnings.append(f"The table's refused rows ({table.refused:,}) have no program, and are left out.")
    pickers = {
        p.name.casefold(): p for p in parameters if p.name.casefold() in ("task", "submit") and p.numeric
    }
    samples: list[LabelledProgram] = []
    for index, row in enumerate(table.rows):
        progress(index, len(table.rows))
        try:
            picked = {name: _index(picker, index) for name, picker in pickers.items()}
            program = sources[index]
            if isinstance(program, Path):
                own: ReadOptions = {**(options or {}), "table": fields}
                if picked.get("submit") is not None:
                    own["submit"] = picked["submit"]
                program = read_program(program, own)
            program.require_intact("correlate")
            own_task = task if picked.get("task") is None else picked["task"]
            program.require_task(own_task or 0)
            if samples and program.generation != samples[0].program.generation:
                raise WorkbenchError(
                    f"{program.name} is for {program.generation} and {samples[0].name} for "
                    f"{samples[0].program.generation}, whose registers differ: correlate them apart"
                )
        except WorkbenchError as error:
            raise WorkbenchError(f"{row.place}: {error}") from None
        samples.append(LabelledProgram(index, row.file, program, own_task))
    return LabelledPrograms(samples, [p for p in parameters if p not in pickers.values()], warnings)


def _index(picker: LabelColumn, row: int) -> int | None:
    label = picker.labels[row]
    if not isinstance(label, Fraction):
        return None
    if label < 0 or label.denominator != 1:
        raise WorkbenchError(f"{picker.name} must be a whole number, counted from 0")
    return int(label)


def varying_columns(samples: Sequence[LabelledProgram], progress: Progress) -> list[RegisterColumn]:
    """Every register that is not the same in all samples."""
    keys = sorted({key for sample in samples for key in sample.program.chain.keys})
    columns: dict[tuple[int, bytes], RegisterColumn] = {}
    for first, block in _blocks(samples, keys, progress):
        differs = (block != block.max(axis=0)) & (block != NO_TASK)
        for task, at in np.argwhere(differs.any(axis=0)).tolist():
            words = block[:, task, at].copy()
            columns.setdefault((at, words.tobytes()), RegisterColumn(keys[at], words, [])).tasks.append(
                first + task
            )
    return list(columns.values())


def _blocks(
    samples: Sequence[LabelledProgram], keys: list[RegisterKey], progress: Progress
) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Words by sample, task and register, a few tasks at a time."""
    spans = [range(len(s.program.chain)) if s.task is None else range(s.task, s.task + 1) for s in samples]
    longest = max(map(len, spans))
    step = max(1, _WORDS_AT_ONCE // (len(samples) * max(len(keys), 1)))
    for first in range(0, longest, step):
        progress(first, longest)
        block = np.full((len(samples), min(step, longest - first), len(keys)), NO_TASK, np.int64)
        for rows, sample, span in zip(block, samples, spans, strict=True):
            if part := span[first : first + step]:
                words, written = sample.program.chain.matrix(keys, slice(part.start, part.stop))
                rows[: len(part)] = np.where(written, words.astype(np.int64), NOT_WRITTEN)
        yield first, block
