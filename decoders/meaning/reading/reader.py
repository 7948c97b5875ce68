"""What the readers of all generations share: where a task's streams lie."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import StrEnum
from typing import ClassVar

from decoders.meaning import harmless
from decoders.meaning.description import Meaning, Remark
from decoders.meaning.harmless import Excuse
from decoders.meaning.reading.bits import TaskBits
from decoders.meaning.registers import (
    BROADCAST_AXES,
    CORE_FIELDS,
    DRAM_FORMATS,
    ELEMENT_BYTES,
    FP16_BINARY_POINT,
    PLACES,
    STREAM_FIELDS,
    Addressing,
    StreamType,
)
from decoders.meaning.streams import L2_BYTES, RESULT, SOURCE, Dims, KernelStream, Place, Stream
from decoders.tasks.chain import Task

_TYPE_FIELDS = {SOURCE: "L2.SourceCfg.SourceType", RESULT: "L2.ResultCfg.ResultType"}


class Feature(StrEnum):
    """What is understood on H13, but on some later generation is in no published task."""

    BYTES = "one-byte elements"
    CHAINING = "a result handed straight to the next task"
    INT8_WEIGHTS = "int8 weights"
    PALETTE = "a palette"
    WIDE_KERNEL = "several output columns a step"
    PLANAR_RELU = "a ReLU in the planar engine"
    PLANAR_CONSTANTS = "a planar bias or scale"
    BIAS = "a bias"
    SPARSE = "sparse weights"
    REDUCTION = "a reduction"


class TaskReader(ABC):
    """Reads one task. A generation's reader says what differs there; `engines` reads the operation."""

    unseen: ClassVar[frozenset[Feature]] = frozenset()
    sparse_mask_bits: ClassVar[int]
    fp16_binary_point: ClassVar[int] = FP16_BINARY_POINT
    planar_ties_away: ClassVar[bool]

    def __init__(self, task: Task, generation: str) -> None:
        self.bits = TaskBits(task, generation)
        self.excuses: list[Excuse] = []

    @abstractmethod
    def second_source_type(self) -> int:
        """A StreamType."""

    @abstractmethod
    def slot(self, role: str) -> int | None:
        """Of a stream in DRAM."""

    @abstractmethod
    def kernel_origin(self) -> tuple[int | None, int]:
        """The slot of the cores' streams, and the offset in it that their bases count from."""

    @abstractmethod
    def shared_table(self) -> KernelStream | None:
        """Also accounts for the other streams that the kernel DMA has besides the cores'."""

    @abstractmethod
    def check_slots(self) -> None:
        """Account for the slots that the task names but does not use."""

    def hangs(self, meaning: Meaning) -> Iterable[Remark]:
        return ()

    def oddities(self, meaning: Meaning) -> Iterable[Remark]:
        return ()

    def uses(self, feature: Feature, name: str) -> None:
        if feature in self.unseen:
            self.bits.doubt(name, f"{feature}, which no published {self.bits.generation} task has")

    def stream(self, role: str, dims: Dims, *, transposed: bool = False, broadcast: int = 0) -> Stream:
        """`dims` are the task's own. They shrink, then two are exchanged, and then the strides apply."""
        bits, fields = self.bits, STREAM_FIELDS[role]
        repeated = ""
        if broadcast:
            repeated = "".join(axis for axis in "CDHW" if broadcast >> BROADCAST_AXES.index(axis) & 1)
            groups, *rest = dims
            c, d, h, w = (1 if axis in repeated else size for axis, size in zip("CDHW", rest, strict=True))
            dims = groups, c, d, h, w
        groups, channels, depth, height, width = dims
        shape = (groups, width, height, channels) if transposed else (groups, channels, height, width)
        kind = bits[_TYPE_FIELDS[role]] if role in _TYPE_FIELDS else self.second_source_type()
        element = ELEMENT_BYTES.get(bits[fields.element_format])
        if element is None:
            bits.doubt(fields.element_format, "a format other than fp16 and uint8")
        elif element == 1:
            self.uses(Feature.BYTES, fields.element_format)

        def view(
            place: Place, at: Addressing, exact: bool, interleave: int = 1, kept: Stream | None = None
        ) -> Stream:
            base, group, plane, depth_stride, row = map(bits.size, at)
            slot = self.slot(role) if place is Place.DRAM else None
            strides = group, plane, row, element or 1
            exact = exact and element is not None
            return Stream(
                role,
                place,
                shape,
                base,
                strides,
                slot,
                exact,
                depth,
                depth_stride,
                interleave,
                transposed,
                repeated,
                kept,
            )

        resident = None
        if kind in (StreamType.RESIDENT, StreamType.DRAM_AND_KEPT):
            resident = view(Place.L2, fields.l2, True)
            if resident.end > L2_BYTES:
                bits.doubt(fields.l2.base, f"a {role} that runs past the end of L2")
        else:
            self.excuses.append(harmless.STAGED[role])
        if PLACES[kind] is Place.DRAM:
            interleave = self.dram_interleave(role, element or 1)
            if interleave is None:
                self._doubt_format(role)
            return view(Place.DRAM, fields.dram, interleave is not None, interleave or 1, resident)
        self.excuses.append(harmless.NO_TRANSFER[role])
        if resident:
            return resident
        self.uses(Feature.CHAINING, _TYPE_FIELDS.get(role, f"{fields.l2_config}.SourceType"))
        return Stream(
            role,
            Place.CHAINED,
            shape,
            strides=(0, 0, 0, element or 1),
            depth=depth,
            transposed=transposed,
            repeated=repeated,
        )

    def dram_interleave(self, role: str, element_bytes: int) -> int | None:
        """How many channels of a DRAM stream share a plane. None if its format is not understood."""
        bits, fields = self.bits, STREAM_FIELDS[role]
        interleave = bits[f"{fields.dram_format}.Interleave"]
        understood = self.has_plain_format(role, element_bytes) and interleave > 0
        if bits.field(staged := f"{fields.l2_config}.DMAInterleave"):
            understood &= bits[staged] == interleave
            bits.expect(f"{fields.l2_config}.DMAFmt", element_bytes - 1, "elements of another size in L2")
        return interleave if understood else None

    def has_plain_format(self, role: str, element_bytes: int) -> bool:
        bits, register = self.bits, STREAM_FIELDS[role].dram_format
        wanted = ((f"{register}.{name}", value) for name, value in DRAM_FORMATS[element_bytes].items())
        return not [name for name, value in wanted if bits.field(name) and bits[name] != value]

    def _doubt_format(self, role: str) -> None:
        register = STREAM_FIELDS[role].dram_format
        field = self.bits.field(f"{register}.MemFmt") or self.bits.field(f"{register}.Value")
        assert field
        self.bits.doubts.append(Remark(f"{field.block}.{field.register}", "this layout in memory"))

    def kernels(self) -> tuple[KernelStream, ...]:
        bits = self.bits
        on = [bits[fields.enable] for fields in CORE_FIELDS]
        self.excuses += [excuse for excuse, enabled in zip(harmless.CORE_OFF, on, strict=True) if not enabled]
        if not any(on):
            return ()
        slot, origin = self.kernel_origin()
        return tuple(
            KernelStream(core, slot, origin + bits.size(fields.base), bits.size(fields.size))
            for core, fields in enumerate(CORE_FIELDS)
            if on[core]
        )
