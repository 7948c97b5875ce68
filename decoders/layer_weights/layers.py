"""A layer's weights as one array, also where the compiler has split the layer over several tasks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from decoders.errors import WeightsError
from decoders.layer_weights.reading import Arrays, constant_operand, read_arrays
from decoders.layer_weights.writing import array_patches
from decoders.meaning.description import Meaning
from decoders.meaning.streams import FIRST_TENSOR_SLOT, Stream
from decoders.patches import Patch
from decoders.program import Program
from decoders.weights.packing import Packing, WeightType
from decoders.weights.sparse import Halves

_MOST_TASKS_BETWEEN = 2  # two parts of a layer, such as a copy of each part's result


@dataclass(frozen=True)
class WeightedLayer:
    """The tasks that hold one layer's weights or table, in the order of their output channels."""

    program: Program
    tasks: tuple[int, ...]

    def __str__(self) -> str:
        numbers = ", ".join(map(str, sorted(self.tasks)))
        return f"task {numbers}" if len(self.tasks) == 1 else f"tasks {numbers}"

    @property
    def meaning(self) -> Meaning:
        """Of its first task."""
        return self.program.meaning(self.tasks[0])

    @property
    def packing(self) -> Packing | None:
        """Of its first task, if the layer has weights in a kernel."""
        return _weights_packing(self.meaning)

    @property
    def shape(self) -> tuple[int, ...] | None:
        """Of its weights; None if it has only a table."""
        if operand := constant_operand(self.program, self.meaning):
            return operand.shape
        return (sum(map(len, self._rows())), *self.packing.shape[1:]) if self.packing else None

    @property
    def weight_type(self) -> WeightType:
        return self.packing.weight_type if self.packing else WeightType.FP16

    @property
    def is_tensor(self) -> bool:
        """Its weights are an input or an earlier result, as in a product of two tensors."""
        return bool(self.meaning.convolution and self.meaning.convolution.weights_are_tensor)

    def read(self) -> Arrays:
        parts = []
        for task in self.tasks:
            try:
                parts.append(read_arrays(self.program, task))
            except WeightsError as error:
                raise WeightsError(f"task {task}: {error}") from None
        if len(parts) == 1:
            return parts[0]
        order = np.argsort(np.concatenate(self._rows()))

        def joined(arrays: Iterable[Halves | None]) -> Halves | None:
            present = [array for array in arrays if array is not None]
            return np.concatenate(present)[order] if present else None

        if len({part.tables for part in parts}) > 1:
            raise WeightsError(f"{self} have different lookup tables")
        return Arrays(
            joined(part.weights for part in parts), joined(part.bias for part in parts), parts[0].tables
        )

    def shares(self, arrays: Arrays) -> dict[int, Arrays]:
        """Each task's part of the layer's arrays."""
        if len(self.tasks) == 1:
            return {self.tasks[0]: arrays}
        weights, bias, tables = arrays
        return {
            task: Arrays(
                None if weights is None else weights[rows], None if bias is None else bias[rows], tables
            )
            for task, rows in zip(self.tasks, self._rows(), strict=True)
        }

    def patches(self, arrays: Arrays) -> list[Patch]:
        return array_patches(self.program, self.shares(arrays))

    def _rows(self) -> list[NDArray[np.int64]]:
        """Each task's output channels in the layer. Tasks that read the same input share out every group."""
        meanings = [self.program.meaning(task) for task in self.tasks]
        packings = [meaning.packing for meaning in meanings if meaning.packing]
        groups = packings[0].groups if _same_place(meanings[0].sources[0], meanings[-1].sources[0]) else 1
        ends = np.cumsum([packing.shape[0] // max(groups, 1) for packing in packings])
        channels = np.arange(groups * ends[-1]).reshape(groups, ends[-1])
        return [rows.ravel() for rows in np.split(channels, ends[:-1], axis=1)]


def layer_of(program: Program, task: int) -> WeightedLayer | None:
    """None if the task has no weights, table or constant operand."""
    meaning = program.meaning(task)
    if not (meaning.packing or meaning.table or constant_operand(program, meaning)):
        return None
    earlier, later = (list(_parts(program, task, step)) for step in (-1, 1))
    tasks = sorted([*earlier, task, *later], key=lambda part: program.meaning(part).result.base)
    return WeightedLayer(program, tuple(tasks))


def layers_of(program: Program, tasks: Iterable[int]) -> Iterator[WeightedLayer]:
    """The layers that these tasks are part of, each once."""
    seen: set[int] = set()
    for task in tasks:
        if task not in seen and (layer := layer_of(program, task)):
            seen.update(layer.tasks)
            yield layer


def _weights_packing(meaning: Meaning) -> Packing | None:
    return meaning.packing if meaning.packing and meaning.packing.inputs else None


def _parts(program: Program, task: int, step: int) -> Iterator[int]:
    """The further parts of a task's layer, going one way along the chain."""
    while _weights_packing(program.meaning(task)):
        near = range(task + step, task + step * (_MOST_TASKS_BETWEEN + 2), step)
        weighted = (n for n in near if 0 <= n < len(program.chain) and _weights_packing(program.meaning(n)))
        if (other := next(weighted, None)) is None:
            return
        first, second = (program.meaning(index) for index in sorted((task, other)))
        # Apple's compiler does the highest channels first. In the other order, two layers' results may
        # simply be neighbours in the scratch, so only those in one tensor count.
        in_tensor = (first.result.slot or 0) >= FIRST_TENSOR_SLOT
        if not (_continues(second, first) or (in_tensor and _continues(first, second))):
            return
        yield (task := other)


def _continues(low: Meaning, high: Meaning) -> bool:
    """Whether `high` computes the output channels that follow those of `low`."""
    a, b = low.convolution, high.convolution
    if not (a and b) or low.steps != high.steps:
        return False
    if replace(a, groups=b.groups, outputs=b.outputs, cores=b.cores, lanes=b.lanes) != b:
        return False
    if _same_place(low.sources[0], high.sources[0]):
        return a.groups == b.groups and not a.unicast and _follows(low.result, high.result)
    own_inputs = a.unicast or max(a.groups, b.groups) > 1
    return own_inputs and _follows(low.sources[0], high.sources[0]) and _follows(low.result, high.result)


def _same_place(a: Stream, b: Stream) -> bool:
    """A task may read in L2 what an earlier one brought there."""
    places = [{(s.place, s.slot, s.base, s.shape) for s in (stream, stream.kept) if s} for stream in (a, b)]
    return bool(places[0] & places[1])


def _follows(low: Stream, high: Stream) -> bool:
    """Whether `high` starts at the channel after the last of `low`, in the same tensor."""
    _, channels, _, width = low.shape
    size = (
        width * low.interleave * low.element_bytes
        if low.transposed
        else channels // low.interleave * low.strides[1]
    )
    same_tensor = (low.place, low.slot, low.strides[1:]) == (high.place, high.slot, high.strides[1:])
    return same_tensor and size > 0 and high.base == low.base + size
