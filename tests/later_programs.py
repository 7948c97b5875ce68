"""Synthetic programs for H14 to H18, and the published vectors of the corpus."""

import csv
import struct

from decoders.building.builder import wrap_hwx
from decoders.containers import decode_program
from decoders.containers.hwx_writer import write_hwx
from decoders.fields.aliases import field_by_common_name
from decoders.fields.table import builtin_table
from decoders.fields.values import as_number, parse_value
from decoders.generations import generation_named
from decoders.meaning.reading.defaults import presumed_default
from decoders.meaning.registers import STREAM_FIELDS, builtin_field
from decoders.meaning.streams import SCRATCH_SLOT
from decoders.tasks.framing import link, walk
from decoders.tasks.layout import packet_header

LATER = ("H14", "H15", "H16", "H17", "H18")
SOURCE, SECOND, RESULT = (
    "TileDMASrc.BaseAddr.Addr",
    "TileDMASrc.Src2BaseAddr.Addr",
    "TileDMADst.BaseAddr.Addr",
)
FORMATS = {
    f"{register}.{name}": value
    for register in ("TileDMASrc.Fmt", "TileDMASrc.Src2Fmt", "TileDMADst.Fmt")
    for name, value in (("FmtMode", 1), ("Truncate", 3), ("MemFmt", 2), ("Interleave", 1), ("Value", 0x3211))
}
VECTOR = {
    **dict.fromkeys(["Common.InDim.Win", "Common.InDim.Hin", "Common.OutDim.Wout", "Common.OutDim.Hout"], 1),
    **dict.fromkeys(["Common.Cin.Cin", "Common.Cout.Cout"], 64),
    **dict.fromkeys(["TileDMASrc.DMAConfig.En", "TileDMADst.DMAConfig.En"], 1),
    **dict.fromkeys(["L2.SourceCfg.SourceType", "L2.ResultCfg.ResultType"], 2),
    **dict.fromkeys(["L2.SourceCfg.DMAFmt", "L2.ResultCfg.DMAFmt"], 1),
    **dict.fromkeys([STREAM_FIELDS[role].dram.plane for role in ("source", "result")], 1),
    **FORMATS,
}
ADD = VECTOR | {
    "Common.Cfg.TaskType": 3,
    "PE.Cfg.SecSrc": 2,
    "L2.SourceCfg.Source2DMA": 1,
    "L2.Source2Cfg.SourceType": 2,
    "L2.Source2Cfg.DMAFmt": 1,
    STREAM_FIELDS["source 2"].dram.plane: 1,
}
SLOTS = {SOURCE: 6, SECOND: 8, RESULT: 7}


def later_task(generation, values=ADD, slots=SLOTS, bases=None):
    """A task with these values by common name: masked packets first, then the bases relative to slots.

    A name that the generation lacks is passed over.
    """
    chip, registers = generation_named(generation), {}
    for name, value in values.items():
        field = field_by_common_name(name, generation)
        if field is not None:
            others = builtin_table().register(generation, field.register_key).fields
            word = registers.get(
                field.address, sum(other.insert(0, presumed_default(other)) for other in others)
            )
            registers[field.address] = field.insert(word, parse_value(field, str(value)))
    words, waiting = [0] * chip.header_words, sorted(registers)
    while waiting:
        start, *rest = taken = [address for address in waiting if address <= waiting[0] + 64]
        mask = sum(1 << (address - start) // 4 - 1 for address in rest)
        words += [1 << 31 | mask << 15 | start // 4, *map(registers.get, taken)]
        waiting = waiting[len(taken) :]
    for name, slot in slots.items():
        words += [
            packet_header(chip, field_by_common_name(name, generation).address, 2, slot),
            (bases or {}).get(name, 0),
            0,
        ]
    return struct.pack(f"<{len(words)}I", *words)


def later_program(generation, *tasks, weights=b""):
    text, _ = link(tasks or [later_task(generation)], generation_named(generation))
    return decode_program(wrap_hwx(text, generation, weights), f"{generation.lower()}.hwx")


def rewritten(program, generation):
    """An H13 program with dense weights as a later chip's, field by field."""
    tasks = []
    for task, meaning in zip(program.chain, program.meanings, strict=True):
        fields = (field for field in builtin_table().fields("H13") if field.block != "Header")
        values = {field.full_name: as_number(field, task.value(field) or 0) or 0 for field in fields}
        values = {
            name: f"{value} bytes" if builtin_field(name).unit else value for name, value in values.items()
        }
        values["L2.Source2Cfg.SourceType"] = 2 * values["L2.SourceCfg.Source2DMA"]
        values |= {
            "TileDMASrc.Src2Fmt.FmtMode": 1,
            "TileDMASrc.Src2Fmt.Interleave": 1,
            "L2.Source2Cfg.DMAFmt": 1,
        }
        if generation == "H16" and values["NE.MACCfg.BinaryPoint"]:
            values["NE.MACCfg.BinaryPoint"] = 60
        streams = {STREAM_FIELDS[s.role].dram.base: s for s in meaning.streams if s.slot is not None}
        slots = {name: stream.slot for name, stream in streams.items()}
        if meaning.kernels:
            slots["KernelDMASrc.KernelBaseAddrLo.AddrLo"] = meaning.kernels[0].slot
        values = {name: value for name, value in values.items() if "BaseAddr.Addr" not in name}
        tasks.append(later_task(generation, values, slots, {name: s.base for name, s in streams.items()}))
    text, _ = link(tasks, generation_named(generation))
    scratch = program.slot_sizes.get(SCRATCH_SLOT, 0)
    chain = walk(text, generation_named(generation))
    return decode_program(write_hwx(chain, program.tensors, bytes(program.weights), scratch, style=9))


def vector_words(corpus, generation):
    with (corpus / "h14-h18-vectors.tsv").open() as stream:
        row = next(row for row in csv.DictReader(stream, delimiter="\t") if row["generation"] == generation)
    return [int(word, 16) for word in row["text_words"].split()]


def text_of(words):
    return struct.pack(f"<{len(words)}I", *words)


def vector(corpus, generation):
    data = wrap_hwx(text_of(vector_words(corpus, generation)), generation)
    return decode_program(data, f"{generation.lower()}.hwx")
