"""One task's weights, bias and lookup table, from the sections of its program."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decoders.blob import Blob
from decoders.errors import WeightsError
from decoders.meaning.description import Meaning
from decoders.meaning.streams import KernelStream, Place, Stream
from decoders.program import Program
from decoders.weights.codec import Kernel, unpack
from decoders.weights.lookup import TABLE_BYTES, LookupTable
from decoders.weights.packing import Packing
from decoders.weights.sparse import Halves

_PACKING_REGISTERS = ("NE.KernelCfg", "NE.MACCfg", "Common.ConvCfg")


class Arrays(NamedTuple):
    """What a task or a layer has; the rest is None. 8-bit weights are held as fp16."""

    weights: Halves | None = None  # output, input, y, x; or a constant operand, in its own shape
    bias: Halves | None = None
    tables: tuple[LookupTable, ...] | None = None  # one, or one for each core where they differ

    @property
    def empty(self) -> bool:
        return all(part is None for part in self)


def read_arrays(program: Program, task: int) -> Arrays:
    """Raises WeightsError if the file lacks them, or their order is not known."""
    meaning, sections = program.meaning(task), program.sections
    if operand := constant_operand(program, meaning):
        return Arrays(operand_view(operand, fetch(sections, operand_range(operand))).copy())
    tables = read_tables(meaning, sections)
    if not (meaning.packing and meaning.packing.inputs):
        return Arrays(tables=tables)
    kernel = read_kernel(meaning, sections)
    weights, bias = kernel.layer_weights, kernel.layer_bias
    if meaning.packing.phases > 1 and not kernel.same_values(Kernel.of(meaning.packing, weights, bias)):
        raise WeightsError("its output columns have different kernels, so they are not one layer's weights")
    return Arrays(weights, bias, tables)


def read_kernel(meaning: Meaning, sections: Mapping[int, Blob]) -> Kernel:
    packing = known_packing(meaning)
    return unpack(packing, [fetch(sections, stream) for stream in busy_streams(meaning, packing)])


def read_tables(meaning: Meaning, sections: Mapping[int, Blob]) -> tuple[LookupTable, ...] | None:
    tables = tuple(LookupTable(fetch(sections, stream)) for stream in table_streams(meaning))
    return tables[:1] if len(set(tables)) == 1 else tables or None


def table_streams(meaning: Meaning) -> list[KernelStream]:
    """Where each copy of the task's lookup table lies."""
    if meaning.table is None:
        return []
    busy = meaning.packing.busy_cores if meaning.packing else 0
    streams = [meaning.shared_table] if meaning.shared_table else meaning.kernels[:busy]
    return [stream._replace(size=TABLE_BYTES) for stream in streams]


def known_packing(meaning: Meaning) -> Packing:
    assert meaning.packing
    doubts = (doubt.text for doubt in meaning.doubts if doubt.field.startswith(_PACKING_REGISTERS))
    if unknown := meaning.packing.unknown or next(doubts, ""):
        raise WeightsError(f"the order of its weights is not known, since it has {unknown}")
    return meaning.packing


def busy_streams(meaning: Meaning, packing: Packing) -> tuple[KernelStream, ...]:
    for core in range(packing.busy_cores):
        if core >= len(meaning.kernels) or meaning.kernels[core].core != core:
            raise WeightsError(f"core {core} owns output channels, but fetches nothing")
    return meaning.kernels[: packing.busy_cores]


def fetch(sections: Mapping[int, Blob], stream: KernelStream) -> bytes:
    if stream.slot is None or stream.slot not in sections:
        raise WeightsError(f"the file holds nothing for slot {stream.slot}, from which it fetches")
    data = sections[stream.slot].read(stream.base, stream.size)
    if len(data) < stream.size:
        held = len(sections[stream.slot])
        raise WeightsError(
            f"it fetches up to byte {stream.base + stream.size:,}, and the file holds {held:,}"
        )
    return data


def constant_operand(program: Program, meaning: Meaning) -> Stream | None:
    """The source that a task without a kernel reads from the weights, as in a product with a constant."""
    plain = (s for s in meaning.sources if s.exact and (s.element_bytes, s.interleave, s.depth) == (2, 1, 1))
    constants = (s for s in plain if s.place is Place.DRAM and s.slot in program.sections)
    sized = (s for s in constants if 0 < 2 * s.elements <= s.end - s.base)  # so no stride repeats an element
    return None if meaning.fetches else next(sized, None)


def operand_range(operand: Stream) -> KernelStream:
    return KernelStream(0, operand.slot, operand.base, operand.end - operand.base)


def operand_view(operand: Stream, data: bytes | bytearray) -> NDArray[np.float16]:
    return np.ndarray(operand.shape, "<f2", data, 0, operand.strides)
