import struct

import numpy as np
import pytest

from decoders.building.builder import wrap_hwx
from decoders.containers import decode_program
from decoders.errors import DecodeError
from decoders.fields.aliases import common_name, field_by_common_name, twins
from decoders.fields.field import Field, RegisterKey, Space
from decoders.fields.table import builtin_table
from decoders.generations import GENERATIONS, generation_named
from decoders.meaning.registers import INPUT_SIZES, OUTPUT_SIZES, STREAM_FIELDS
from decoders.patches import DropWrite, InsertTask, MoveTask, RemoveTask, SetBits
from decoders.tasks.framing import walk
from decoders.tasks.layout import read_packet
from tests.later_programs import (
    ADD,
    LATER,
    RESULT,
    SOURCE,
    VECTOR,
    later_program,
    later_task,
    text_of,
    vector,
    vector_words,
)
from tests.programs import edited, sample

each_generation = pytest.mark.parametrize("generation", LATER)
H17 = generation_named("H17")


@pytest.mark.parametrize(
    ("header", "addresses", "slot"),
    [
        (0x00018440, (0x1100, 0x1104, 0x1108, 0x110C), None),
        (0x80480540, (0x1500, 0x1514, 0x1520), None),
        (0x95418005, (0x14, 0x18, 0x1C, 0x34, 0x3C, 0x44, 0x4C), None),
        (0xA0839340, (0x4D00, 0x4D04, 0x4D08, 0x4D0C, 0x4D24, 0x4D3C), None),  # bit 29 is part of the mask
        (0x23009344, (0x4D10, 0x4D14), 6),
        (0x22001340, (0x4D00,), 4),
        (0, (0,), None),
    ],
)
def test_dense_masked_and_slot_relative_packets(header, addresses, slot):
    packet = read_packet(H17, 0, header)
    assert (packet.addresses, packet.slot) == (addresses, slot)


@pytest.mark.parametrize(("generation", "words"), list(zip(LATER, (61, 67, 72, 75, 75), strict=True)))
def test_a_published_vector_reads_as_its_add(corpus, generation, words):
    program = vector(corpus, generation)
    source, second, result = (4, 6, 5) if generation == "H14" else (6, 8, 7)
    assert (program.generation, program.problems, program.chain[0].size) == (generation, (), 4 * words)
    meaning = program.meaning(0)
    assert meaning.operation == "add"
    assert [(stream.slot, stream.shape) for stream in meaning.streams] == [
        (slot, (1, 64, 1, 1)) for slot in (source, second, result)
    ]
    unnamed = [
        key.address for key in program.chain.keys if not program.table.register(generation, key).fields
    ]
    assert set(unnamed) - {0x1C} == ({0x1524} if generation == "H14" else set())  # 0x1c: header word 7


@each_generation
def test_an_edit_changes_one_byte_and_its_reverse_restores_the_file(corpus, generation):
    program = vector(corpus, generation)
    changed = edited(program, "PE.Config.Operation=max")
    before, after = (np.frombuffer(bytes(each.data), np.uint8) for each in (program, changed))
    assert (changed.meaning(0).operation, np.count_nonzero(before != after)) == ("max", 1)
    assert bytes(edited(changed, "PE.Config.Operation=add").data) == bytes(program.data)


def test_both_writes_of_an_address_are_kept_and_the_later_wins(corpus):
    program = vector(corpus, "H14").patched(SetBits(0, RegisterKey(Space.TASK, 0x1524), 7))
    assert program.chain[0].registers[0x1524] == 7
    assert program.chain[0].words.count(0xDEAD) == 1


@each_generation
def test_a_bare_chain_needs_its_generation_named(corpus, generation):
    text = text_of(vector_words(corpus, generation))
    with pytest.raises(DecodeError, match="--generation"):
        decode_program(text)
    assert (
        decode_program(text, generation=generation).chain[0].data == vector(corpus, generation).chain[0].data
    )


UNARY = VECTOR | {"Common.Cfg.TaskType": 2}
NEURAL = VECTOR | {"NE.PostScale.PostScale": 1, "NE.MACCfg.OpMode": 0}


@each_generation
@pytest.mark.parametrize(
    ("values", "operation"),
    [
        (ADD | {"PE.Cfg.SecSrc": 3}, "subtract"),
        (ADD | {"Common.Cfg.TaskType": 4}, "add and multiply by channel"),
        (UNARY | {"PE.BiasScale.Scale": 0.5}, "scale by 0.5"),
        (UNARY | {"PE.BiasScale.Bias": 0.5}, "add 0.5"),
        (UNARY | {"PE.Cfg.Cond": "abs"}, "abs"),
        (UNARY | {"Common.Cfg.TaskType": 5, "PE.Cfg.PoolMode": 2}, "reduce (max)"),
        (NEURAL, "conv 1x1, 64→64"),
        (NEURAL | {"NE.MACCfg.OpMode": 4, "NE.MACCfg.NonlinearMode": 2}, "lookup table"),
        (VECTOR | {"Common.Cfg.TaskType": 9}, "unknown task type 9"),
    ],
)
def test_operations_are_named_from_registers_and_defaults(generation, values, operation):
    named = later_program(generation, later_task(generation, values)).meaning(0).operation
    assert named.partition(" (in doubt")[0] == operation


@pytest.mark.parametrize(
    ("generation", "code", "text"),
    [("H14", 3, "greater than 0 (gt)"), ("H16", 2, "greater than 0 (gt)"), ("H16", 5, "or equal to 0 (le)")],
)
def test_a_comparison_is_named_by_its_generations_code(generation, code, text):
    meaning = later_program(generation, later_task(generation, ADD | {"PE.Cfg.Cond": code})).meaning(0)
    assert text in meaning.operation and meaning.doubts


@pytest.mark.parametrize("generation", LATER[1:])
def test_planar_constants_are_whole_floats_and_abs_is_code_7(generation):
    program = edited(later_program(generation), "PE.Bias.Value=0.5", "PE.Config.Condition=abs")
    assert (program.chain[0].registers[0x4504], program.chain[0].registers[0x4500] & 0x1C0) == (
        0x3F000000,
        0x1C0,
    )


@pytest.mark.parametrize("generation", LATER[2:])
def test_a_width_that_is_left_out_is_256(generation):
    values = {name: value for name, value in UNARY.items() if not name.endswith((".Win", ".Wout"))}
    program = later_program(generation, later_task(generation, values))
    assert (program.meaning(0).result.shape, program.value(0, "Wout")) == ((1, 64, 1, 256), None)


@each_generation
def test_a_result_that_stays_in_l2_is_shown_there(generation):
    values = UNARY | {"L2.ResultCfg.ResultType": 0, "L2.ResultBase.Addr": 8}
    assert later_program(generation, later_task(generation, values, {SOURCE: 6})).writes(0) == "L2+0x80"


@each_generation
def test_writes_and_tasks_come_and_go(generation):
    program = later_program(
        generation, later_task(generation), later_task(generation, UNARY, {SOURCE: 7, RESULT: 7})
    )
    cin = program.table.find("Cin", generation).register_key
    fewer = program.patched(DropWrite(0, cin))
    assert fewer.chain[0].registers == {
        a: v for a, v in program.chain[0].registers.items() if a != cin.address
    }
    assert fewer.chain[0].layout.slots == program.chain[0].layout.slots
    more = program.patched(InsertTask(0, program.chain[1].data), MoveTask(1, 2))
    assert [meaning.operation for meaning in more.meanings] == ["copy", "copy", "add"]
    assert [more.value(task, "TID") for task in range(3)] == [0, 1, 2]
    assert not (fewer.problems or more.problems)
    assert more.patched(RemoveTask(0), MoveTask(1, 0)).chain.data == program.chain.data


@each_generation
def test_the_optional_header_word_needs_both_flags(generation):
    length = generation_named(generation).header_words
    one = edited(later_program(generation), "TDE=1")
    both = edited(one, "TSR=1", "DTID=5")
    assert (len(one.chain[0].header), both.chain[0].header[length:]) == (length, (5,))
    assert both.chain[0].registers == one.chain[0].registers


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        ([4 << 16, 0, 0, 0], "cannot hold its header"),
        ([40 << 16, *[0] * 12], "only 52 are left"),
        ([11 << 16, *[0] * 8, 3 << 15, 0], "claims 4 words"),
        ([11 << 16, *[0] * 8, 1 << 21, 0], "bit 21, 22 or 30"),
        ([0, 0, 0, 0], "there is no task"),
    ],
)
def test_damage_is_named(words, fault):
    (problem,) = walk(text_of([1, 0, 0, 0, *words]), H17).problems
    assert fault in problem.message


@pytest.mark.parametrize("subtype", [0, 1, 3, 8, 11, 99])
def test_an_unknown_subtype_is_not_read_as_a_known_one(subtype):
    data = bytearray(wrap_hwx(later_program("H16").chain.data, "H16"))
    struct.pack_into("<I", data, 8, subtype)
    with pytest.raises(DecodeError, match=f"cpusubtype {subtype} is"):
        decode_program(data)


@each_generation
@pytest.mark.parametrize("command", [("replay", "--target", "virtual"), ("convert",)])
def test_devices_and_export_refuse_by_name(anewb, tmp_path, generation, command):
    path, out = tmp_path / "later.hwx", tmp_path / "out"
    path.write_bytes(bytes(later_program(generation).data))
    outcome = anewb(*command, path, "-o", out)
    assert (outcome.status, out.exists()) == (2, False)
    assert generation in outcome.err + outcome.out


@each_generation
def test_show_edit_and_annotate(anewb, tmp_path, generation):
    path, out = tmp_path / "later.hwx", tmp_path / "max.hwx"
    path.write_bytes(bytes(later_program(generation).data))
    assert anewb("edit", path, "--set", "Operation=max", "-o", out).status == 0
    shown = anewb("show", out, "--fields", "--json").json
    assert (shown["generation"], shown["tasks"][0]["fields"]["PE.Config.Operation"]) == (generation, 2)
    anewb("note", "add", "Seen on the M1", "--on", "PE.Cfg.OpMode")
    text = anewb("show", out, "--fields").out
    assert generation_named(generation).checked in text
    assert "Seen on the M1" in text


@pytest.mark.parametrize("generation", [each.name for each in GENERATIONS])
def test_common_names_are_distinct_and_cover_what_a_task_computes(generation):
    names = [common_name(field) for field in builtin_table().fields(generation)]
    assert len(set(names)) == len(names)
    assert {*INPUT_SIZES, *OUTPUT_SIZES, "PE.Cfg.SecSrc"} <= set(names)
    assert all({*fields.dram, *fields.l2} <= set(names) for fields in STREAM_FIELDS.values())


def test_twins_go_by_meaning_and_not_by_name():
    table = builtin_table()
    scales = twins(table.find("PE.PreScale.SrcScale"), table)
    assert [field.full_name for field in scales] == ["PE.PreScale.PreScale", *["PE.PreScale.Value"] * 4]
    assert twins(table.find("AccDoubleBufEn"), table) == []
    assert table.find("PE.Cfg.OpMode") in twins(table.find("Operation", "H18"), table)
    assert twins(Field("H13", Space.TASK, 0x30, "Common", "0x00030", "Mine", 0, 1), table) == []


@pytest.mark.parametrize("generation", LATER)
def test_a_field_can_be_edited_by_another_generations_name(generation):
    program = edited(later_program(generation), "pe.cfg.opmode=max")
    assert program.chain[0].value(field_by_common_name("PE.Cfg.OpMode", generation)) == 2
    assert program.value(0, "PE.Cfg.OpMode") == 2
    assert edited(sample("add"), "PE.Config.Operation=max").value(0, "PE.Cfg.OpMode") == 2


def test_a_bare_chain_read_as_the_wrong_generation_is_doubted():
    text = later_program("H14").chain.data
    assert not decode_program(text, generation="H14").problems
    assert "is --generation right?" in decode_program(text, generation="H15").problems[-1].message
