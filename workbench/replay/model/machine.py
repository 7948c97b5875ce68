"""Runs a chain's tasks in order over the buffers in its slots."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from decoders import limits
from decoders.errors import WeightsError
from decoders.meaning.description import Meaning
from decoders.meaning.registers import CORE_FIELDS, STREAM_FIELDS, name_in
from decoders.meaning.streams import L2_BYTES, RESULT, Place, Stream, format_shape
from decoders.meaning.task import Meanings
from decoders.progress import Progress, no_progress
from decoders.tasks.chain import Chain
from decoders.weights.codec import Kernel, unpack
from decoders.weights.lookup import LookupTable
from decoders.weights.numerics import Halves
from workbench.replay.bounds import access_faults
from workbench.replay.model import engines
from workbench.replay.model.errors import BadAccess, Hang, NotModelled
from workbench.replay.model.memory import Memory, Slots

Alter = Callable[[int, np.ndarray], np.ndarray]
"""Given a task's index and its result, gives the result to store. The virtual ANE plants faults so."""


def run_chain(
    chain: Chain, slots: Slots, progress: Progress = no_progress, alter: Alter | None = None
) -> None:
    """Run an intact chain, writing its results into `slots`. Raises a ModelError where it cannot."""
    ModelMachine(chain, slots, progress, alter).run_all()


def _refuse_hangs(index: int, meaning: Meaning) -> None:
    for field, text in meaning.hangs:
        raise Hang(index, field, f"{text}; this is recorded as hanging an M1")


class ModelMachine:
    """Arrays are as stored, with the `dims` and `dtype` of their streams."""

    def __init__(self, chain: Chain, slots: Slots, progress: Progress, alter: Alter | None = None) -> None:
        self.meanings, self.generation = Meanings(chain), chain.generation.name
        self.memory, self.sizes = Memory(slots), {slot: len(buffer) for slot, buffer in slots.items()}
        self.progress, self.alter = progress, alter

    def run_all(self) -> None:
        """What the tasks alone show is refused before anything runs, and a hang anywhere comes first."""
        distinct = list(self.meanings.distinct(self.progress))
        for index, meaning in distinct:
            _refuse_hangs(index, meaning)
        for index, meaning in distinct:
            self._vet(index, meaning)
        for index in range(len(self.meanings)):
            self._run(index)

    def run_before(self, task: int) -> None:
        for index in range(task):
            self.step(index)

    def step(self, index: int) -> np.ndarray:
        """Run the next task, and give its result."""
        if self.meanings.first_alike[index] == index:
            _refuse_hangs(index, self.meanings[index])
            self._vet(index, self.meanings[index])
        return self._run(index)

    def sources(self, index: int) -> dict[str, np.ndarray]:
        """By role, what the next task would read, as far as that can be had. The task may be in doubt."""
        found = {}
        for stream in self.meanings[index].sources:
            size = self.sizes.get(stream.slot, 0) if stream.slot is not None else L2_BYTES
            inside = stream.end <= size and (stream.slot is not None or stream.place is not Place.DRAM)
            readable = stream.exact and inside and 0 < 2 * stream.elements <= limits.MAX_TENSOR_BYTES
            if readable and (values := self.memory.read(stream)) is not None:
                found[stream.role] = values
                if stream.kept and stream.kept.end <= L2_BYTES:
                    self.memory.keep(stream.kept, values)
        return found

    def _vet(self, index: int, meaning: Meaning) -> None:
        faults = access_faults(meaning, self.sizes, self.generation)
        needs_kernel = meaning.packing or meaning.table
        for fault in (fault for fault in faults if fault.certain and (needs_kernel or not fault.of_kernel)):
            raise BadAccess(index, fault.field, fault.message)
        for field, text in meaning.doubts:
            raise NotModelled(index, field, text)
        if not self.memory.is_writable(meaning.result):
            name = STREAM_FIELDS[RESULT].slot
            raise self._not_modelled(index, name, "a result that overwrites the tasks or the weights")
        for name, shape in _working_shapes(meaning):
            if 2 * math.prod(shape) > limits.MAX_TENSOR_BYTES:
                what = f"a {format_shape(shape)} tensor, over the limit of {limits.MAX_TENSOR_BYTES:,} bytes"
                raise self._not_modelled(index, name, what)

    def _run(self, index: int) -> np.ndarray:
        def pause() -> None:
            self.progress(index, len(self.meanings))

        pause()
        meaning = self.meanings[index]
        sources = tuple(self._read(index, stream) for stream in meaning.sources)
        kernel = self._kernel(index, meaning)
        turned = [_turned(*pair) for pair in zip(meaning.sources, sources, strict=True)]
        values = engines.compute(meaning, turned, kernel, pause)
        if meaning.table:
            values = self._look_up(index, meaning, kernel, values)
        result = self._as_stored(index, meaning.result, values)
        if self.alter:
            result = self.alter(index, result)
        self.memory.write_result(meaning.result, result)
        return result

    def _read(self, index: int, stream: Stream) -> np.ndarray:
        values = self.memory.read(stream)
        if values is None:
            name = (
                STREAM_FIELDS[stream.role].l2.base if stream.place is Place.L2 else "L2.SourceCfg.SourceType"
            )
            what = f"a {format_shape(stream.shape)} {stream.role} that no earlier task left in L2"
            raise self._not_modelled(index, name, what)
        if stream.kept:
            self.memory.keep(stream.kept, values)
        return values

    def _kernel(self, index: int, meaning: Meaning) -> Kernel | None:
        if meaning.packing is None:
            return None
        try:
            return unpack(meaning.packing, [self.memory.fetch(kernel) for kernel in meaning.kernels])
        except WeightsError as error:
            raise self._not_modelled(index, CORE_FIELDS[0].base, f"these weights: {error}") from None

    def _look_up(self, index: int, meaning: Meaning, kernel: Kernel | None, values: Halves) -> Halves:
        if meaning.shared_table:
            tables = [LookupTable(bytes(self.memory.fetch(meaning.shared_table)))]
            owners: np.ndarray = np.zeros(values.shape[1], np.int64)
        else:
            assert kernel and meaning.packing
            tables, owners = list(kernel.tables), meaning.packing.owners()
        for table in set(tables):
            if table.unknown:
                raise self._not_modelled(
                    index, "NE.MACCfg.NonlinearMode", f"this lookup table: {table.unknown}"
                )
        return engines.look_up_by_channel(values, tables, owners)

    def _as_stored(self, index: int, stream: Stream, values: Halves) -> np.ndarray:
        stored = _turned(stream, values).reshape(stream.dims)
        if stream.element_bytes == 2:
            return stored
        if not np.isin(stored, np.arange(256)).all():
            what = "a one-byte result that is no whole number from 0 to 255"
            raise self._not_modelled(index, STREAM_FIELDS[RESULT].element_format, what)
        return stored.astype(np.uint8)

    def _not_modelled(self, index: int, common_name: str, what: str) -> NotModelled:
        return NotModelled(index, name_in(self.generation, common_name), what)


def _turned(stream: Stream, values: np.ndarray) -> np.ndarray:
    """From the stream's axes to the task's, or back."""
    return values.swapaxes(1, 4) if stream.transposed else values


def _working_shapes(meaning: Meaning) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Strides of 0 let a small buffer stand for a huge tensor, so each array that a task needs is checked."""
    yield "Common.OutDim.Wout", meaning.result.dims
    yield "Common.InDim.Win", meaning.domain
    if meaning.convolution:
        yield "Common.OutDim.Wout", (*meaning.domain[:2], *meaning.convolution.span)
    if meaning.packing:
        yield "Common.Cout.Cout", meaning.packing.stored_shape
