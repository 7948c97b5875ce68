"""Runs a chain's tasks in order over the buffers in its slots."""

from collections.abc import Iterator, Mapping

import numpy as np

from decoders.blob import Blob, Buffer
from decoders.errors import WorkbenchError
from decoders.meaning.settings import Settings
from decoders.meaning.streams import Place, Stream, format_shape
from decoders.meaning.task import STREAM_FIELDS, Meaning, Meanings
from decoders.progress import Progress, no_progress
from decoders.tasks.chain import Chain
from decoders.weights.layout import KernelLayout, stream_bytes, table_bytes
from decoders.weights.lookup import TABLE_BYTES, LookupTable
from workbench.replay.bounds import kernel_faults, stream_faults
from workbench.replay.hangs import recorded_hangs
from workbench.replay.model import engines
from workbench.replay.model.coverage import gaps
from workbench.replay.model.numerics import Halves

Memory = Mapping[int, Buffer | Blob]
"""Each bound slot's bytes. Those that tasks write must be writable buffers."""


class ModelError(WorkbenchError):
    def __init__(self, task: int, field: str, message: str) -> None:
        super().__init__(f"task {task}: {field}: {message}")
        self.task, self.field = task, field


class Hang(ModelError):
    """A setting that is recorded as hanging an M1."""


class BadAccess(ModelError):
    """DMA to a slot with no buffer, or past a buffer's end."""


class NotModelled(ModelError):
    """Something that the chip may well do, but the model does not."""

    def __init__(self, task: int, field: str, what: str) -> None:
        super().__init__(task, field, f"the software model does not cover {what}")


def run_chain(chain: Chain, memory: Memory, progress: Progress = no_progress) -> None:
    """Run an intact H13 chain, writing its results into `memory`. Raises a ModelError where it cannot."""
    for _ in task_results(chain, memory, progress):
        pass


def task_results(chain: Chain, memory: Memory, progress: Progress = no_progress) -> Iterator[Halves]:
    """`run_chain`, a task at a time, giving the tensor that each produces."""
    meanings = Meanings(chain)
    _vet(meanings, {slot: len(buffer) for slot, buffer in memory.items()}, progress)
    machine = _Machine(meanings, memory, progress)
    return map(machine.run, range(len(chain)))


def _vet(meanings: Meanings, sizes: dict[int, int], progress: Progress) -> None:
    """Refuse before anything runs. A hang anywhere comes first, since it is what the chip would do."""
    tasks = [(index, Settings(meanings.chain[index]), meaning) for index, meaning in meanings.distinct()]
    for index, settings, meaning in tasks:
        for field, message in recorded_hangs(settings, meaning):
            raise Hang(index, field, f"{message}; this is recorded as hanging an M1")
    for index, settings, meaning in tasks:
        progress(0, len(meanings))
        faults = [
            *stream_faults(meaning, sizes),
            *(kernel_faults(meaning, sizes) if _fetches(meaning) else ()),
        ]
        for fault in filter(lambda fault: fault.certain, faults):
            raise BadAccess(index, fault.field, fault.message)
        for field, what in gaps(settings, meaning):
            raise NotModelled(index, field, what)


def _fetches(meaning: Meaning) -> bool:
    return meaning.convolution is not None and stream_bytes(meaning.convolution, 0) > 0


class _Machine:
    """L2 is not emulated byte for byte: it holds whole tensors, by base address."""

    def __init__(self, meanings: Meanings, memory: Memory, progress: Progress) -> None:
        self.meanings, self.memory, self.progress = meanings, memory, progress
        self.resident: dict[int, Halves] = {}
        self.handed_on: Halves | None = None

    def run(self, index: int) -> Halves:
        def pause() -> None:
            self.progress(index, len(self.meanings))

        pause()
        meaning, settings = self.meanings[index], Settings(self.meanings.chain[index])
        sources = [self._read(index, stream) for stream in meaning.sources]
        if (c := meaning.convolution) is None:
            result = engines.planar(settings, sources)
        else:
            layout = KernelLayout(c, {kernel.core: kernel.base for kernel in meaning.kernels})
            kernel = Blob(self.memory[meaning.kernels[0].slot or 0]) if _fetches(meaning) else Blob()
            sums = engines.neural(settings, layout, kernel, sources[0], meaning.result.shape, pause)
            result = engines.activate(sums, c, self._tables(index, layout, kernel))
        self._write(index, meaning.result, result)
        return result

    def _tables(self, index: int, layout: KernelLayout, kernel: Blob) -> list[LookupTable]:
        cores = range(layout.convolution.busy_cores if table_bytes(layout.convolution) else 0)
        tables = [LookupTable(kernel.read(layout.bases[core], TABLE_BYTES)) for core in cores]
        for table in set(tables):
            if table.unknown:
                raise NotModelled(index, "NE.MACCfg.NonlinearMode", f"this lookup table: {table.unknown}")
        return tables

    def _read(self, index: int, stream: Stream) -> Halves:
        if stream.slot is not None:
            data = Blob(self.memory[stream.slot]).slice(stream.base, stream.end - stream.base).view()
            return np.ndarray(stream.shape, "<f2", data, 0, stream.strides)
        tensor = self.resident.get(stream.base) if stream.place is Place.L2 else self.handed_on
        if tensor is None or tensor.shape != stream.shape:
            what = (
                f"a {format_shape(stream.shape)} {stream.role} that no earlier task left in L2 in that shape"
            )
            name = STREAM_FIELDS[stream.role][2] if stream.place is Place.L2 else "L2.SourceCfg.SourceType"
            raise NotModelled(index, name, what)
        return tensor

    def _write(self, index: int, stream: Stream, result: Halves) -> None:
        self.handed_on = result if stream.place is Place.CHAINED else None
        if stream.place is Place.L2:
            self.resident[stream.base] = result
        elif stream.slot is not None:
            buffer = self.memory[stream.slot]
            if isinstance(buffer, Blob) or memoryview(buffer).readonly:
                raise NotModelled(index, "Header.WBase", "a result that overwrites the tasks or the weights")
            np.ndarray(stream.shape, "<f2", buffer, stream.base, stream.strides)[...] = result
