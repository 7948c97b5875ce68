"""Reads one task into its meaning, with the reader of its generation."""

from dataclasses import replace
from functools import lru_cache

from decoders.meaning import harmless
from decoders.meaning.description import Engine, Meaning, Remark
from decoders.meaning.prose import describe
from decoders.meaning.reading.bits import TaskBits
from decoders.meaning.reading.h13 import H13Reader
from decoders.meaning.reading.later import H14Reader, H15Reader, H16Reader, H18Reader
from decoders.meaning.reading.neural import read_neural
from decoders.meaning.reading.planar import read_planar
from decoders.meaning.reading.reader import TaskReader
from decoders.meaning.registers import INPUT_SIZES, OUTPUT_SIZES, PLACES, STREAM_FIELDS, WIDEST_TILE, TaskType
from decoders.meaning.streams import L2_LINE_BYTES, RESULT, SECOND_SOURCE, SOURCE, Dims, Place, Stream
from decoders.tasks.chain import Task

_READERS: dict[str, type[TaskReader]] = {
    "H13": H13Reader,
    "H14": H14Reader,
    "H15": H15Reader,
    "H16": H16Reader,
    "H17": H16Reader,
    "H18": H18Reader,
}
_TYPE = "Common.Cfg.TaskType"
_SOURCE_DMA, _RESULT_DMA = "TileDMASrc.DMAConfig.En", "TileDMADst.DMAConfig.En"
_KERNEL_DMA = "KernelDMASrc.MasterConfig.MasterEnable"
_KNOWN_TYPES = frozenset(TaskType)


def read_task(task: Task, generation: str) -> Meaning:
    reader = _READERS[generation](task, generation)
    bits = reader.bits
    kind = bits[_TYPE]
    if kind not in _KNOWN_TYPES:
        bits.doubt(_TYPE, f"task type {kind}")
    domain, output = _dims(reader, INPUT_SIZES), _dims(reader, OUTPUT_SIZES)
    if task.layout.fault:
        result = Stream(RESULT, Place.UNKNOWN, (*output[:2], *output[3:]), exact=False)
        return Meaning(
            Engine.UNKNOWN, "damaged task", (), result, doubts=(Remark("Header", "a damaged task"),)
        )
    kernels, table = reader.kernels(), reader.shared_table()
    if kind == TaskType.NEURAL:
        meaning = read_neural(reader, domain, output, kernels, table)
    elif kind in _KNOWN_TYPES:
        meaning = read_planar(reader, kind, domain, output)
    else:
        meaning = _of_unknown_type(reader, domain, output)
    _check_transfers(reader, meaning, fetches=bool(kernels or table))
    reader.check_slots()
    excuses = _shared(frozenset(reader.excuses))
    doubts = bits.doubts if meaning.engine is Engine.UNKNOWN else [*bits.doubts, *bits.left_over(excuses)]
    return replace(
        meaning,
        operation=describe(meaning, doubts),
        kernels=kernels,
        shared_table=table,
        doubts=tuple(dict.fromkeys(doubts)),
        hangs=tuple(reader.hangs(meaning)),
        oddities=tuple(reader.oddities(meaning)),
        tile=_tile(bits, meaning),
        excuses=excuses,
    )


@lru_cache(1024)
def _shared(excuses: frozenset[harmless.Excuse]) -> frozenset[harmless.Excuse]:
    """One copy for the thousands of tasks that have the same."""
    return excuses


def _dims(reader: TaskReader, names: tuple[str, ...]) -> Dims:
    groups, channels, depth, height, width = dims = [reader.bits[name] for name in names]
    if 0 in dims:
        reader.bits.doubt(names[dims.index(0)], "a size of 0")
    return groups, channels, depth, height, width


def _tile(bits: TaskBits, meaning: Meaning) -> tuple[int, int]:
    columns = 1 << bits.peek("Common.PatchCfg.PatchWidth")
    if meaning.convolution:  # as wide as a channel's room in L2
        room = bits.peek(STREAM_FIELDS[SOURCE].l2.plane) * L2_LINE_BYTES // meaning.sources[0].element_bytes
        columns = min(room or WIDEST_TILE, WIDEST_TILE)
    return bits.peek("Common.TileCfg.TileHeight"), columns


def _of_unknown_type(reader: TaskReader, domain: Dims, output: Dims) -> Meaning:
    """Its streams are taken to lie as in any task, and it may use either engine."""
    sources = [reader.stream(SOURCE, domain)]
    if PLACES[reader.second_source_type()] is Place.DRAM:
        sources.append(reader.stream(SECOND_SOURCE, domain))
    *guessed, result = (replace(stream, exact=False) for stream in (*sources, reader.stream(RESULT, output)))
    return Meaning(Engine.UNKNOWN, "", tuple(guessed), result, domain=domain)


def _check_transfers(reader: TaskReader, meaning: Meaning, *, fetches: bool) -> None:
    """Each DMA must be on exactly when a stream needs it. One that is off excuses its registers."""
    bits, excuses = reader.bits, reader.excuses
    in_dram = {stream.role for stream in meaning.streams if stream.place is Place.DRAM}
    if len(meaning.sources) == 1:
        excuses.append(harmless.NO_TRANSFER[SECOND_SOURCE])
        if meaning.engine is not Engine.UNKNOWN:
            excuses.append(harmless.ONE_SOURCE)
    if SECOND_SOURCE not in in_dram:
        excuses.append(harmless.NOT_IN_DRAM[SECOND_SOURCE])
    else:
        excuses.append(harmless.SECOND_SOURCE_DMA)
    if SOURCE in in_dram:
        bits.expect(_SOURCE_DMA, 1, "a source in DRAM whose DMA is off")
    elif SECOND_SOURCE in in_dram:
        excuses.append(harmless.NOT_IN_DRAM[SOURCE])
    elif bits.expect(_SOURCE_DMA, 0, "a source in L2 whose DMA is on"):
        excuses.append(harmless.SOURCE_DMA_OFF)
    if RESULT in in_dram:
        bits.expect(_RESULT_DMA, 1, "a result in DRAM whose DMA is off")
    elif bits.expect(_RESULT_DMA, 0, "a result in L2 whose DMA is on"):
        excuses.append(harmless.NOT_IN_DRAM[RESULT])
    if meaning.packing or meaning.shared_table:
        bits.expect(_KERNEL_DMA, 1, "weights or a table with the kernel DMA off")
    if not fetches:
        excuses.append(harmless.NO_FETCH)
        if not bits.peek(_KERNEL_DMA) and set(harmless.EXTRA_STREAM_OFF).issubset(excuses):
            excuses.append(harmless.KERNEL_DMA_OFF)
