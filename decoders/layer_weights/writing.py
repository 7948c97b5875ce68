"""The edits that give tasks new weights. Streams that change size move those after them, in every task."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate

import numpy as np

from decoders.blob import Blob
from decoders.errors import WeightsError
from decoders.fields.aliases import field_by_common_name
from decoders.fields.field import Field
from decoders.layer_weights.reading import (
    Arrays,
    busy_streams,
    constant_operand,
    fetch,
    known_packing,
    operand_range,
    operand_view,
    read_kernel,
    table_streams,
)
from decoders.meaning.description import Meaning
from decoders.meaning.registers import CORE_FIELDS, STREAM_FIELDS
from decoders.meaning.streams import KernelStream, Place
from decoders.patches import Patch, SetBits, SetWeights, SpliceWeights
from decoders.program import Program
from decoders.weights.codec import Kernel, pack
from decoders.weights.lookup import LookupTable

_BIAS_SWITCH = "NE.MACCfg.BiasMode"
# From H14 on, the cores' bases count from the first of these, and a table that they share lies at the others.
_KERNEL_ORIGIN = "KernelDMASrc.KernelBaseAddrLo.AddrLo"
_TABLE_BASES = ("KernelDMASrc.NLutBaseAddrLo.AddrLo", "KernelDMASrc.NLutBaseAddrCopy.AddrCopy")

_Span = tuple[int, int, int]  # slot, base, size


def array_patches(program: Program, arrays: Mapping[int, Arrays]) -> list[Patch]:
    """For each task, the arrays that replace its own; what is None stays. Equal values give no edit."""
    contents: dict[_Span, bytes] = {}
    patches: list[Patch] = []
    for task, given in arrays.items():
        meaning = program.meaning(task)
        try:
            for stream, data in _new_streams(program, meaning, given):
                if stream.slot not in program.sections:
                    raise WeightsError(f"the file has no place for slot {stream.slot}, from which it fetches")
                if contents.setdefault((stream.slot, stream.base, stream.size), data) != data:
                    raise WeightsError("two of its cores fetch the same bytes, which cannot hold both")
        except WeightsError as error:
            raise WeightsError(f"task {task}: {error}") from None
        if given.bias is not None and meaning.packing and not meaning.packing.bias:
            patches.append(SetBits.of_field(task, _field(program, _BIAS_SWITCH), 1))
    for slot, section in program.sections.items():
        mine = {(base, size): data for (at, base, size), data in sorted(contents.items()) if at == slot}
        if any(len(data) != size for (_, size), data in mine.items()):
            patches += _Moves(program, slot, mine).patches()
        patches += _section_patches(section, slot, mine)
    return sorted(patches, key=lambda patch: not isinstance(patch, SetBits))


def changed_bytes(slot: int, offset: int, before: bytes, after: bytes) -> Iterator[SetWeights]:
    """One patch from the first differing byte to the last, if there is one."""
    differs = np.frombuffer(before, np.uint8) != np.frombuffer(after, np.uint8)
    if differs.any():
        first, last = int(differs.argmax()), len(differs) - int(differs[::-1].argmax())
        yield SetWeights(offset + first, after[first:last], slot)


def _new_streams(program: Program, meaning: Meaning, given: Arrays) -> list[tuple[KernelStream, bytes]]:
    if (operand := constant_operand(program, meaning)) and given.weights is not None:
        stream = operand_range(operand)
        data = bytearray(
            program.sections[stream.slot or 0].read(stream.base, stream.size).ljust(stream.size, b"\0")
        )
        operand_view(operand, data)[...] = given.weights
        return [(stream, bytes(data))]
    tables = table_streams(meaning)
    if given.tables and len(given.tables) not in (1, len(tables)):
        raise WeightsError(f"it takes one lookup table, or {len(tables)}, not {len(given.tables)}")
    wanted = given.tables * (len(tables) // len(given.tables)) if given.tables else ()
    only_tables = [(stream, table.data) for stream, table in zip(tables, wanted, strict=False)]
    if given.weights is None and given.bias is None:
        return only_tables
    if meaning.shared_table:
        return only_tables + _repacked(program, meaning, given, ())
    return _repacked(program, meaning, given, wanted)


def _repacked(
    program: Program, meaning: Meaning, given: Arrays, tables: tuple[LookupTable, ...]
) -> list[tuple[KernelStream, bytes]]:
    """The old kernel need not be readable if nothing of it is kept, as in a dump without its weights."""
    packing = known_packing(meaning)
    streams, old = busy_streams(meaning, packing), None
    keeps = given.weights is None or (packing.bias and given.bias is None) or (packing.table and not tables)
    with suppress(*() if keeps else (WeightsError,)):
        old = read_kernel(meaning, program.sections)
    weights = old.layer_weights if old and given.weights is None else given.weights
    bias = old.layer_bias if old and given.bias is None else given.bias
    assert weights is not None
    new_packing = replace(packing, bias=bias is not None)
    if new_packing.unknown:
        raise WeightsError(f"the packing of {new_packing.unknown} is not known")
    new = replace(Kernel.of(new_packing, weights, bias), tables=tables or (old.tables if old else ()))
    if old and new.same_values(old) and new.tables == old.tables:
        return []
    packed = pack(new_packing, new)
    if old is None or packing.sparse or new_packing != packing:
        return list(zip(streams, packed, strict=True))
    # Whatever lies in the padding of a dense stream stays.
    kept = zip(streams, pack(packing, old), packed, strict=True)
    return [
        (stream, _flipped(fetch(program.sections, stream), before, after)) for stream, before, after in kept
    ]


def _flipped(stored: bytes, before: bytes, after: bytes) -> bytes:
    data = np.frombuffer(stored, np.uint8).copy()
    data[: len(before)] ^= np.frombuffer(before, np.uint8) ^ np.frombuffer(after, np.uint8)
    return data.tobytes()


def _section_patches(section: Blob, slot: int, contents: Mapping[tuple[int, int], bytes]) -> Iterator[Patch]:
    """Room for what the file lacks, then edits in place, then splices, last first so that offsets hold."""
    end = max((base + size for base, size in contents), default=0)
    if end > len(section):
        yield SpliceWeights(len(section), 0, bytes(end - len(section)), slot)
    for (base, size), data in contents.items():
        if len(data) == size:
            yield from changed_bytes(slot, base, section.read(base, size).ljust(size, b"\0"), data)
    for (base, size), data in reversed(list(contents.items())):
        if len(data) != size:
            yield SpliceWeights(base, size, data, slot)


def _field(program: Program, name: str) -> Field:
    field = field_by_common_name(name, program.generation)
    if field is None:
        raise WeightsError(f"{name} is not known for {program.generation}")
    return field


class _Moves:
    """Where everything in a section goes when some of its streams change size."""

    def __init__(self, program: Program, slot: int, contents: Mapping[tuple[int, int], bytes]) -> None:
        self.program, self.slot = program, slot
        self.sizes = {span: len(data) for span, data in contents.items() if len(data) != span[1]}
        self.starts, self.ends = [base for base, _ in self.sizes], [base + size for base, size in self.sizes]
        self.growth = [0, *accumulate(new - old for (_, old), new in self.sizes.items())]
        if any(end > start for end, start in zip(self.ends, self.starts[1:], strict=False)):
            raise WeightsError("the cores' streams overlap, so they cannot change size")

    def patches(self) -> Iterator[SetBits]:
        for task, meaning in enumerate(self.program.meanings):
            for name, old, new in self._places(task, meaning) if self.slot in meaning.reach else ():
                if new != old:
                    field = _field(self.program, name)
                    yield SetBits.of_field(task, field, new >> field.lsb)

    def _places(self, task: int, meaning: Meaning) -> Iterator[tuple[str, int, int]]:
        """Each field that holds an address or a size in this section, with its old and new bytes."""
        generation, origin, new_origin = self.program.generation, 0, 0
        kernels = [kernel for kernel in meaning.kernels if kernel.slot == self.slot]
        if kernels and (field := field_by_common_name(_KERNEL_ORIGIN, generation)):
            origin = self.program.chain[task].value(field) or 0
            new_origin = self._moved(task, origin, 0)
            yield _KERNEL_ORIGIN, origin, new_origin
        for core, _, base, size in kernels:
            yield CORE_FIELDS[core].base, base - origin, self._moved(task, base, size) - new_origin
            yield CORE_FIELDS[core].size, size, self.sizes.get((base, size), size)
        if (table := meaning.shared_table) and table.slot == self.slot:
            for name in _TABLE_BASES:
                if field_by_common_name(name, generation):
                    yield name, table.base, self._moved(task, table.base, table.size)
        for stream in meaning.streams:
            if stream.place is Place.DRAM and stream.slot == self.slot:
                moved = self._moved(task, stream.base, stream.end - stream.base)
                yield STREAM_FIELDS[stream.role].dram.base, stream.base, moved

    def _moved(self, task: int, base: int, size: int) -> int:
        before = bisect_right(self.ends, base)
        overlaps = size and before < len(self.starts) and self.starts[before] < base + size
        if overlaps and (base, size) not in self.sizes:
            raise WeightsError(f"task {task} reads part of a stream that must change size")
        return base + self.growth[before]
