"""A task's weights as grids of fp16 values to look at and edit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decoders.blob import Blob
from decoders.meaning.settings import Settings
from decoders.meaning.streams import LINE_BYTES, WEIGHTS_SLOT
from decoders.meaning.task import Convolution, Meaning
from decoders.program import Program
from decoders.weights.layout import (
    WEIGHT_BYTES,
    KernelLayout,
    read_halves,
    stream_bytes,
    table_bytes,
    unknown_packing,
)
from decoders.weights.lookup import ENTRY_NAMES, TABLE_BYTES, LookupTable

Offsets = range | NDArray[np.int64]
_MOST_PIXELS = 512


def sampling_steps(shape: tuple[int, int]) -> tuple[int, int]:
    """Every how many rows and columns to take of a matrix, for a picture of it."""
    return -(-shape[0] // _MOST_PIXELS) or 1, -(-shape[1] // _MOST_PIXELS) or 1


@dataclass(frozen=True, eq=False)
class Grid:
    """The value in a cell lies at `rows[row] + columns[column]` of `data`."""

    title: str
    note: str
    data: Blob
    rows: Offsets
    columns: Offsets
    row_name: Callable[[int], str]
    column_name: Callable[[int], str]
    editable: bool  # `data` is the program's weights, which patches can change
    table: LookupTable | None = None
    copies: Sequence[int] = (0,)  # how far on each identical copy lies: every core has its own table

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def offset(self, row: int, column: int) -> int:
        return int(self.rows[row] + self.columns[column])

    def value(self, row: int, column: int) -> np.float16:
        return np.frombuffer(self.data.read(self.offset(row, column), WEIGHT_BYTES), "<f2")[0]

    def sample(self) -> NDArray[np.float16]:
        """The values for a picture: all of a small grid, and evenly spaced ones of a large."""
        row_step, column_step = sampling_steps(self.shape)
        return read_halves(self.data, np.add.outer(self.rows[::row_step], self.columns[::column_step]))


def grids_of(program: Program, task: int) -> list[Grid]:
    """The task's own weights, bias and table where their layout is known, then all the program's weights."""
    meaning = program.meaning(task)
    grids = list(_task_grids(program, task, meaning, meaning.convolution)) if meaning.convolution else []
    if len(program.weights) >= LINE_BYTES:
        note = "Every byte of the weights, read as fp16 whatever it holds."
        grids.append(_raw("All weights", note, program.weights, 0, len(program.weights), editable=True))
    for slot, data in program.constants.items():
        if len(data) >= LINE_BYTES:
            note = "A further weight segment, read as fp16. It cannot be edited."
            grids.append(_raw(f"Slot {slot}", note, data, 0, len(data), editable=False))
    return grids


def _task_grids(program: Program, task: int, meaning: Meaning, c: Convolution) -> Iterator[Grid]:
    slot = meaning.kernels[0].slot if meaning.kernels else None
    editable = slot == WEIGHTS_SLOT
    data = program.weights if editable else program.constants.get(slot or 0, Blob())
    kernels = [k for k in meaning.kernels if 0 < k.size <= len(data) - k.base]
    whole = {k.core: k.base for k in kernels if k.core < c.busy_cores and k.size >= stream_bytes(c, k.core)}
    if c.weighted:
        unknown = unknown_packing(Settings(program.chain[task]), c)
        if not unknown and len(whole) == c.busy_cores and c.groups * c.outputs * c.inputs:
            yield from _convolution(KernelLayout(c, whole), data, editable)
        else:
            why = (
                f"Their order is unknown: {unknown[1]}." if unknown else "They do not fill the task's kernel."
            )
            for k in kernels:
                yield _raw(f"Core {k.core}'s stream", f"Read as fp16. {why}", data, k.base, k.size, editable)
    if table_bytes(c):
        yield from _tables([k.base for k in kernels if k.size >= TABLE_BYTES], data, editable)


def _convolution(layout: KernelLayout, data: Blob, editable: bool) -> Iterator[Grid]:
    """Each kernel is a tile, with output channels down and input channels across."""
    c = layout.convolution
    (height, width), step = c.kernel, c.lanes * WEIGHT_BYTES
    starts = layout.bias_offsets().ravel()
    rows = np.add.outer(starts, step * (c.bias + width * np.arange(height))).ravel()
    columns = step * np.add.outer(height * width * np.arange(c.inputs), np.arange(width)).ravel()

    def namer(channel: str, axis: str, size: int) -> Callable[[int], str]:
        return lambda index: f"{channel} {index // size}" + f" {axis}{index % size}" * (size > 1)

    note = f"{len(starts):,} output × {c.inputs:,} input channels, {height}x{width} kernel."
    yield Grid(
        "Weights", note, data, rows, columns, namer("out", "y", height), namer("in", "x", width), editable
    )
    if c.bias:
        note = "One for each output channel."
        yield Grid("Bias", note, data, starts, range(1), namer("out", "", 1), lambda _: "bias", editable)


def _tables(bases: Sequence[int], data: Blob, editable: bool) -> Iterator[Grid]:
    places: dict[LookupTable, list[int]] = {}
    for base in bases:
        places.setdefault(LookupTable(data.read(base, TABLE_BYTES)), []).append(base)
    for number, (table, (first, *others)) in enumerate(places.items(), 1):
        title = "Lookup table" + f" {number}" * (len(places) > 1)
        note = (
            f"Its curve cannot be drawn: {table.unknown}."
            if table.unknown
            else "The curve is the software model's."
        )
        rows = range(first, first + WEIGHT_BYTES * len(ENTRY_NAMES), WEIGHT_BYTES)
        copies = [0, *(other - first for other in others)]
        yield Grid(
            title,
            note,
            data,
            rows,
            range(1),
            ENTRY_NAMES.__getitem__,
            lambda _: "value",
            editable,
            table,
            copies,
        )


def _raw(title: str, note: str, data: Blob, start: int, size: int, editable: bool) -> Grid:
    rows = range(start, start + size - LINE_BYTES + 1, LINE_BYTES)
    columns = range(0, LINE_BYTES, WEIGHT_BYTES)
    return Grid(
        title,
        note,
        data,
        rows,
        columns,
        lambda row: f"{rows[row]:#x}",
        lambda c: f"+{columns[c]:#x}",
        editable,
    )
