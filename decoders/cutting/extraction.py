"""Makes a program of its own from a run of tasks: with only their weights, and what they read as inputs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePath
from typing import NamedTuple

from decoders import limits
from decoders.blob import round_up
from decoders.building.builder import build_task
from decoders.building.layout import UNNAMED_BITS, Position
from decoders.building.placement import PlacedTask
from decoders.containers import decode_program
from decoders.containers.hwx_writer import write_hwx
from decoders.cutting.rerouting import (
    chain_of,
    free_slot,
    in_own_buffer,
    rerouted,
    result_name,
    result_shape,
    setting,
    tensor_for,
)
from decoders.cutting.views import moved_view
from decoders.errors import LimitError, WorkbenchError
from decoders.meaning.dataflow import Dataflow, Read
from decoders.meaning.description import Engine, Meaning
from decoders.meaning.registers import CORE_FIELDS, builtin_field
from decoders.meaning.streams import (
    KERNEL,
    L2_LINE_BYTES,
    LINE_BYTES,
    SCRATCH_SLOT,
    SOURCE,
    WEIGHTS_SLOT,
    KernelStream,
    Place,
    Stream,
    dense_strides,
)
from decoders.meaning.task import Meanings
from decoders.meaning.tensors import Tensor, derive_slot_sizes
from decoders.patches import SetBits
from decoders.program import Program
from decoders.progress import Progress, no_progress


class Feed(NamedTuple):
    """An input that only the extract has, and where the whole program holds its values."""

    tensor: Tensor
    origin: int | Stream  # the result of this task, or what lies here when the first extracted task starts


@dataclass(frozen=True, eq=False)
class Extract:
    program: Program
    tasks: range  # their numbers in the whole program
    feeds: tuple[Feed, ...]

    @property
    def loaders(self) -> int:
        """The copying tasks that stand before the extracted ones. Few extracts need any."""
        return len(self.program.chain) - len(self.tasks)


def extract_tasks(program: Program, tasks: range, progress: Progress = no_progress) -> Extract:
    """The tasks keep every bit but those that say where their data lies.

    An input or output of the whole program keeps its name. The result of task N is called `taskN`.
    """
    program.require_h13("extract from")
    program.require_intact("extract from")
    if not tasks:
        raise WorkbenchError(f"the range of tasks to extract from {program.name} is empty")
    program.require_task(tasks[0])
    program.require_task(tasks[-1])
    return _Extractor(program, tasks, Dataflow(program.meanings, progress)).extract(progress)


class _Extractor:
    def __init__(self, program: Program, tasks: range, flow: Dataflow) -> None:
        self.program, self.tasks, self.flow = program, tasks, flow
        self.sections = {WEIGHTS_SLOT: program.weights, **program.constants}
        self.reads: dict[tuple[int, str], list[Read]] = defaultdict(list)
        self.readers: dict[int, list[Read]] = defaultdict(list)
        for read in flow.reads:
            self.reads[read.task, read.role].append(read)
            if read.writer is not None:
                self.readers[read.writer].append(read)
        used = {slot for task in tasks for slot in program.meaning(task).reach}
        copied = {
            stream.slot
            for task in range(tasks.start)
            for stream in program.meaning(task).sources
            if stream.kept
        }
        self.taken = {tensor.slot for tensor in program.tensors if tensor.slot in used | copied}
        self.weights = bytearray()
        self.copies: dict[tuple[int, int, int], int] = {}  # where each range of weights now starts
        self.feeds: dict[int | Stream, Feed] = {}
        self.outputs: list[Tensor] = []
        self.loaded = sorted(set(self._to_load()))

    def extract(self, progress: Progress) -> Extract:
        patches = []
        for task in self.tasks:
            progress(task - self.tasks.start, len(self.tasks))
            meaning = self.program.meaning(task)
            moved = [self._source(task, source) for source in meaning.sources]
            moved.append(self._result(task, meaning))
            patches += rerouted(self.program.chain[task], meaning, filter(None, moved))
            patches += self._kernels(task, meaning) + self._waits(task, meaning)
        chain = chain_of(self.program.chain, self.tasks, patches, list(self._loaders()))
        meanings = Meanings(chain)
        used = {slot for _, meaning in meanings.distinct() for slot in meaning.reach}
        kept = {tensor.slot: tensor for tensor in self.program.tensors if tensor.slot in used & self.taken}
        tensors = [*self.outputs, *(feed.tensor for feed in self.feeds.values() if feed.tensor.slot in used)]
        tensors += [tensor for slot, tensor in kept.items() if slot not in {each.slot for each in tensors}]
        scratch_bytes = derive_slot_sizes(meanings).get(SCRATCH_SLOT, 0)
        if max(scratch_bytes, *(tensor.size for tensor in tensors), 0) > limits.MAX_TENSOR_BYTES:
            limit = f"the limit of {limits.MAX_TENSOR_BYTES:,} bytes"
            raise LimitError(f"cannot extract from {self.program.name}: a buffer would be over {limit}")
        data = write_hwx(chain, tensors, bytes(self.weights), scratch_bytes)
        which = f"{self.tasks[0]}-{self.tasks[-1]}" if len(self.tasks) > 1 else str(self.tasks[0])
        extracted = decode_program(data, f"{PurePath(self.program.name).stem}-task{which}.hwx")
        feeds = tuple(feed for feed in self.feeds.values() if feed.tensor.slot in used)
        return Extract(extracted.with_table(self.program.table), self.tasks, feeds)

    def _outside_writers(self, task: int, role: str) -> list[int | None]:
        """Who wrote what a task reads, if all of that came before the extract. None stands for nobody."""
        writers = list(dict.fromkeys(read.writer for read in self.reads[task, role]))
        return [] if any(writer in self.tasks for writer in writers if writer is not None) else writers

    def _to_load(self) -> Iterator[int]:
        """The earlier tasks whose results must be put back: extracted ones write the rest of the tensor."""
        for (task, role), reads in list(self.reads.items()):
            if task in self.tasks and not self._outside_writers(task, role):
                for read in reads:
                    if read.writer is None or read.writer in self.tasks:
                        continue
                    result = self.program.meaning(read.writer).result
                    if not (result.exact and _overlaps(read, result)):
                        raise WorkbenchError(
                            f"cannot extract from {self.program.name}: the {role} of task {task} is written "
                            f"partly by task {read.writer}. Start there, or at task {task}"
                        )
                    yield read.writer

    def _loaders(self) -> Iterator[bytes]:
        """For each such result, a task that copies it from an input to where it was."""
        results = [self.program.meaning(writer).result for writer in self.loaded]
        free = max(
            (
                each.end
                for result in results
                for each in (result, result.kept)
                if each and each.place is Place.L2
            ),
            default=0,
        )
        for writer, result in zip(self.loaded, results, strict=True):
            result = replace(result, transposed=False)
            source = replace(
                in_own_buffer(result, self._result_feed(writer).tensor.slot), role=SOURCE, kept=None
            )
            copy = Meaning(Engine.PLANAR, "", (source,), result, domain=result.dims)
            position = Position(first=writer == self.loaded[0], last=False)
            yield build_task(PlacedTask(copy, position, round_up(free, L2_LINE_BYTES)).values(), UNNAMED_BITS)

    def _result_feed(self, writer: int) -> Feed:
        result = self.program.meaning(writer).result
        return self.feeds.get(writer) or self._add_feed(writer, result, result_name(writer))

    def _is_input(self, slot: int | None, writers: list[int | None]) -> bool:
        return writers == [None] and slot in self.taken

    def _source(self, task: int, source: Stream) -> Stream | None:
        """Where it must lie instead, or None if it can stay."""
        writers = self._outside_writers(task, source.role)
        if not writers or self._is_input(source.slot, writers):
            return None
        if writers == [None] and source.slot is not None and source.slot in self.sections:
            base = self._copy(task, source.slot, source.base, source.end - source.base)
            return replace(source, slot=WEIGHTS_SLOT, base=base)
        if len(writers) == 1 and writers[0] is not None:
            for before, after in self._written_by(writers[0]):
                if view := moved_view(source, before, after):
                    return view
        origin = replace(source, role="", kept=None, transposed=False, repeated="")
        feed = self.feeds.get(origin) or self._add_feed(origin, origin, self._name(writers, source.role))
        return in_own_buffer(source, feed.tensor.slot)

    def _written_by(self, writer: int) -> Iterator[tuple[Stream, Stream]]:
        """Each tensor that a task wrote, where it did and where the extract would have it."""
        meaning = self.program.meaning(writer)
        for source in meaning.sources:
            from_input = [read.writer for read in self.reads[writer, source.role]] == [None]
            if (
                source.kept
                and from_input
                and source.slot in self.taken
                and self._still_holds(source.kept, meaning)
            ):
                yield source.kept, source
        result = meaning.result
        if result.exact:
            feed = self._result_feed(writer)
            for place in filter(None, (result, result.kept)):
                yield place, in_own_buffer(result, feed.tensor.slot)

    @staticmethod
    def _still_holds(copy: Stream, meaning: Meaning) -> bool:
        """Whether a task's result leaves alone the copy of its source in L2."""
        result = meaning.result.kept or meaning.result
        return result.place is not Place.L2 or result.end <= copy.base or copy.end <= result.base

    def _add_feed(self, origin: int | Stream, stream: Stream, name: str) -> Feed:
        shape = result_shape(self.program.meaning(origin)) if isinstance(origin, int) else None
        tensor = tensor_for(in_own_buffer(stream, self._free_slot()), name, "input", shape)
        self.feeds[origin] = Feed(tensor, origin)
        return self.feeds[origin]

    def _name(self, writers: list[int | None], role: str) -> str:
        """Of an input that is not just one task's result."""
        known = sorted(writer for writer in writers if writer is not None)
        parts = [
            f"task{known[0]}" if known else "unwritten",
            *map(str, known[1:][-1:]),
            role.replace(" ", ""),
        ]
        names = ("_".join([*parts, str(number)] if number > 1 else parts) for number in count(1))
        return next(name for name in names if name not in {feed.tensor.name for feed in self.feeds.values()})

    def _free_slot(self) -> int:
        tensors = (*self.outputs, *(feed.tensor for feed in self.feeds.values()))
        return free_slot({*self.taken, *(tensor.slot for tensor in tensors)})

    def _result(self, task: int, meaning: Meaning) -> Stream | None:
        """The last result becomes an output, and so does any that only the rest of the program wants."""
        result = meaning.result
        finals = self.flow.final_writers.get(result.slot or 0, [])
        if task in finals and finals[0] in self.tasks and finals[-1] in self.tasks:
            return None  # these tasks make the whole of that output
        readers = [read.task for read in self.readers[task] if _overlaps(read, result)]
        if task != self.tasks[-1] and (
            not (readers or task in finals) or any(r in self.tasks for r in readers)
        ):
            return None
        stream = in_own_buffer(result, self._free_slot())
        self.outputs.append(tensor_for(stream, result_name(task), "output", result_shape(meaning)))
        return stream

    def _kernels(self, task: int, meaning: Meaning) -> list[SetBits]:
        writers = self._outside_writers(task, KERNEL)
        slot = meaning.kernels[0].slot if meaning.kernels else None
        if not writers or slot is None or self._is_input(slot, writers):
            return []
        if writers == [None] and slot != SCRATCH_SLOT:
            bases = [self._copy(task, slot, kernel.base, kernel.size) for kernel in meaning.kernels]
            slot = WEIGHTS_SLOT
        else:
            slot, start = self._weights_input(slot, meaning.kernels, writers)
            bases = [kernel.base - start for kernel in meaning.kernels]
        pairs = zip(meaning.kernels, bases, strict=True)
        values = {CORE_FIELDS[kernel.core].base: base // LINE_BYTES for kernel, base in pairs}
        return setting(task, values | {"Header.KBase0": slot})

    def _weights_input(
        self, slot: int, kernels: tuple[KernelStream, ...], writers: list[int | None]
    ) -> tuple[int, int]:
        """The slot of the input for weights that earlier tasks wrote, and where that started before."""
        start, end = min(k.base for k in kernels), max(k.base + k.size for k in kernels)
        if len(writers) == 1 and (writer := writers[0]) is not None:
            result = self.program.meaning(writer).result
            usual = in_own_buffer(result, slot, result.base)
            if (
                result.interleave == 1
                and result.ranges() == usual.ranges()
                and result.strides[1:] == usual.strides[1:]
            ):
                return self._result_feed(writer).tensor.slot, result.base
        lines = (1, 1, (end - start) // LINE_BYTES, LINE_BYTES // 2)
        origin = Stream("", Place.DRAM, lines, start, dense_strides(lines), slot)
        feed = self.feeds.get(origin) or self._add_feed(origin, origin, self._name(writers, "weights"))
        return feed.tensor.slot, start

    def _waits(self, task: int, meaning: Meaning) -> list[SetBits]:
        """A task must not wait for one that is left behind."""
        descriptor, values = self.program.chain[task], dict[str, int]()
        if (awaited := descriptor.value(builtin_field("Header.DTID"))) is not None:
            inside = awaited in range(self.tasks.start, task)
            values = (
                {"Header.DTID": awaited - self.tasks.start + len(self.loaded)}
                if inside
                else {"Header.TDE": 0}
            )
        if all(self._outside_writers(task, source.role) for source in meaning.sources):
            values |= {"TileDMASrc.DMAConfig.DependencyMode": 0, "L2.SourceCfg.Dependent": 0}
        return setting(task, values)

    def _copy(self, task: int, slot: int, start: int, size: int) -> int:
        if (slot, start, size) not in self.copies:
            data = self.sections[slot].read(start, size) if slot in self.sections else b""
            if len(data) < size:
                raise WorkbenchError(
                    f"cannot extract from {self.program.name}: it does not hold the weights that task {task} "
                    f"reads from slot {slot}"
                )
            self.copies[slot, start, size] = len(self.weights)
            self.weights += data.ljust(round_up(size, LINE_BYTES), b"\0")
        return self.copies[slot, start, size]


def _overlaps(read: Read, result: Stream) -> bool:
    """Whether a read from a task is of its result, and not of the copy that it kept of a source."""
    places = (
        stream
        for stream in (result, result.kept)
        if stream and (stream.place, stream.slot) == (read.place, read.slot)
    )
    return any(
        stream.place is Place.CHAINED or (stream.base < read.end and read.start < stream.end)
        for stream in places
    )
