"""A task's weights as grids of fp16 values to look at and edit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from decoders.blob import Blob
from decoders.errors import WeightsError
from decoders.layer_weights.layers import WeightedLayer, layer_of
from decoders.layer_weights.reading import Arrays
from decoders.meaning.streams import LINE_BYTES, WEIGHTS_SLOT, format_shape
from decoders.patches import Patch, SetWeights
from decoders.program import Program
from decoders.weights.lookup import ENTRY_NAMES, LookupTable
from decoders.weights.packing import HALF_BYTES, Packing, WeightType
from decoders.weights.sparse import Halves

_MOST_PIXELS = 512


def sampling_steps(shape: tuple[int, int]) -> tuple[int, int]:
    """Every how many rows and columns to take of a matrix, for a picture of it."""
    return -(-shape[0] // _MOST_PIXELS) or 1, -(-shape[1] // _MOST_PIXELS) or 1


class GridRows(Protocol):
    """The values of a grid, a row at a time."""

    def __len__(self) -> int: ...

    def __getitem__(self, row: int, /) -> Halves: ...


@dataclass(frozen=True, eq=False)
class Grid:
    title: str
    note: str
    rows: GridRows
    row_name: Callable[[int], str]
    column_name: Callable[[int], str]
    edit: Callable[[int, int, np.float16], list[Patch]] | None  # the patches that give a cell a value
    table: LookupTable | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    def value(self, row: int, column: int) -> np.float16:
        return self.rows[row][column]

    def sample(self) -> Halves:
        """The values for a picture: all of a small grid, and evenly spaced ones of a large."""
        row_step, column_step = sampling_steps(self.shape)
        return np.array([self.rows[row][::column_step] for row in range(0, len(self.rows), row_step)])


class TaskGrids(NamedTuple):
    grids: list[Grid]  # the layer's own, then every section whole
    remark: str = ""  # why there are none of its own


def grids_of(program: Program, task: int, fetched: Halves | None = None) -> TaskGrids:
    """`fetched` are the task's weights in a run, if they are a tensor and so not in the file."""
    own, remark = list[Grid](), f"Task {task} fetches no weights."
    layer = layer_of(program, task)
    if layer and layer.is_tensor:
        slots = (program.slot_name(kernel.slot or 0) for kernel in layer.meaning.kernels)
        remark = f"The weights of task {task} are a tensor, in {next(slots, 'no slot')}."
        if fetched is not None:
            note = "These are the software model's values for the Replay pane's inputs."
            own = [Grid("Weights", note, *_tiles(fetched), None)]
    elif layer:
        try:
            own, remark = list(_layer_grids(layer, layer.read())), ""
        except WeightsError as error:
            own, remark = list(_stream_grids(program, task)), f"Not unpacked: {error}."
    for slot, data in program.sections.items():
        title = "All weights" if slot == WEIGHTS_SLOT else f"All weights in slot {slot}"
        if len(data) >= LINE_BYTES:
            own.append(_raw(title, "Every byte, read as fp16 whatever it holds.", slot, data, 0, len(data)))
    return TaskGrids(own, remark)


def _layer_grids(layer: WeightedLayer, arrays: Arrays) -> Iterator[Grid]:
    weights, bias, tables = arrays
    if weights is not None and weights.size:
        yield _weights_grid(layer, weights)
    if bias is not None and bias.size:

        def edit(row: int, _: int, value: np.float16) -> list[Patch]:
            return layer.patches(Arrays(bias=_with(bias, row, value)))

        yield Grid(
            "Bias", "One for each output channel.", bias[:, None], "out {}".format, lambda _: "bias", edit
        )
    for number in range(len(tables or ())):
        yield _table_grid(layer, tables or (), number)


def _weights_grid(layer: WeightedLayer, weights: Halves) -> Grid:
    outputs, inputs, height, width = shape = weights.shape

    def edit(row: int, column: int, value: np.float16) -> list[Patch]:
        (output, y), (channel, x) = divmod(row, height), divmod(column, width)
        return layer.patches(Arrays(_with(weights, (output, channel, y, x), value)))

    def edit_operand(row: int, column: int, value: np.float16) -> list[Patch]:
        return layer.patches(Arrays(_with(weights, np.unravel_index(row * width + column, shape), value)))

    if layer.packing is None:
        note = f"A constant operand of {format_shape((outputs, inputs, height, width))}."
        rows = weights.reshape(-1, width)
        return Grid("Constant", note, rows, _namer("channel", "y", height), "x{}".format, edit_operand)
    storage = _storage(layer, layer.packing)
    note = f"{outputs:,} output × {inputs:,} input channels, {height}x{width} kernel{storage}."
    return Grid("Weights", note, *_tiles(weights), edit)


def _tiles(weights: Halves) -> tuple[Halves, Callable[[int], str], Callable[[int], str]]:
    """Each kernel is a tile, with output channels down and input channels across; and the cells' names."""
    outputs, inputs, height, width = weights.shape
    tiles = weights.transpose(0, 2, 1, 3).reshape(outputs * height, inputs * width)
    return tiles, _namer("out", "y", height), _namer("in", "x", width)


def _storage(layer: WeightedLayer, packing: Packing) -> str:
    facts = {
        f"in {packing.groups} groups": packing.groups > 1,
        f"stored as {packing.weight_type}": packing.weight_type is not WeightType.FP16,
        "stored sparse": packing.sparse and not packing.sparse.palette,
        "stored as masks with a palette": packing.sparse and packing.sparse.palette,
        f"split over {layer}": len(layer.tasks) > 1,
    }
    return "".join(f", {fact}" for fact, holds in facts.items() if holds)


def _table_grid(layer: WeightedLayer, tables: tuple[LookupTable, ...], number: int) -> Grid:
    table = tables[number]

    def edit(row: int, _: int, value: np.float16) -> list[Patch]:
        changed = LookupTable(_with(np.frombuffer(table.data, "<f2"), row, value).tobytes())
        return layer.patches(Arrays(tables=(*tables[:number], changed, *tables[number + 1 :])))

    title = "Lookup table" if len(tables) == 1 else f"Core {number}'s lookup table"
    note = (
        f"Its curve cannot be drawn: {table.unknown}."
        if table.unknown
        else "The curve is the software model's."
    )
    return Grid(title, note, table.entries[:, None], ENTRY_NAMES.__getitem__, lambda _: "value", edit, table)


def _namer(channel: str, axis: str, size: int) -> Callable[[int], str]:
    return lambda at: f"{channel} {at // size} {axis}{at % size}" if size > 1 else f"{channel} {at}"


def _with(values: Halves, index: int | tuple, value: np.float16) -> Halves:
    changed = values.copy()
    changed[index] = value
    return changed


def _stream_grids(program: Program, task: int) -> Iterator[Grid]:
    for core, slot, base, size in program.meaning(task).kernels:
        if slot in program.sections and LINE_BYTES <= size <= len(data := program.sections[slot]) - base:
            yield _raw(f"Core {core}'s stream", "Its bytes, read as fp16.", slot, data, base, size)


@dataclass(frozen=True)
class _Lines:
    """Read from the file as they are asked for."""

    data: Blob

    def __len__(self) -> int:
        return len(self.data) // LINE_BYTES

    def __getitem__(self, row: int) -> Halves:
        return np.frombuffer(self.data.read(row * LINE_BYTES, LINE_BYTES), "<f2")


def _raw(title: str, note: str, slot: int, data: Blob, start: int, size: int) -> Grid:
    def edit(row: int, column: int, value: np.float16) -> list[Patch]:
        return [
            SetWeights(start + row * LINE_BYTES + column * HALF_BYTES, value.astype("<f2").tobytes(), slot)
        ]

    lines = _Lines(data.slice(start, size))
    return Grid(
        title,
        note,
        lines,
        lambda row: f"{start + row * LINE_BYTES:#x}",
        lambda at: f"+{at * HALF_BYTES:#x}",
        edit,
    )
