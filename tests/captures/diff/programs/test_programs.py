from dataclasses import replace

import numpy as np
import pytest

from captures.diff.programs.comparison import compare_programs
from decoders import limits
from decoders.building import samples
from decoders.building.builder import wrap_hwx
from decoders.building.network import Network
from decoders.containers import decode_program
from decoders.errors import Cancelled, LimitError, WorkbenchError
from decoders.fields.field import Field, RegisterKey, Space
from decoders.meaning.registers import Activation, builtin_field
from decoders.patches import DropWrite, InsertTask, SetBits
from tests.later_programs import (
    ADD,
    FORMATS,
    LATER,
    SECOND,
    SLOTS,
    SOURCE,
    VECTOR,
    later_program,
    later_task,
    text_of,
    vector,
    vector_words,
)
from tests.programs import edited, sample
from workbench.workflows.opening import open_program


def listed(comparison, *significances):
    wanted = (c for c in comparison.changes if not significances or c.significance in significances)
    return [(change.name, change.left, change.right) for change in wanted]


def bare(program):
    return decode_program(program.chain.data, "bare")


@pytest.fixture
def real(corpus):
    return lambda *names: compare_programs(*(open_program(next(corpus.glob(f"*/{name}"))) for name in names))


@pytest.mark.parametrize("suffixes", [("hwx", "hwx"), ("ane", "ane"), ("cmd", "cmd"), ("hwx", "cmd")])
def test_sum_against_mul_is_one_bit(real, suffixes):
    comparison = real(f"sum.{suffixes[0]}", f"mul.{suffixes[1]}")
    assert comparison.summary == "PE.Cfg.OpMode add → mul in task 0; no other behaviour change."
    assert listed(comparison, "behaviour") == listed(comparison)[:1] == [("PE.Cfg.OpMode", 0, 1)]
    assert [change.kind for change in comparison.changes] == ["field", "tensor", *["field"] * 5]


def test_macos_12_against_14_leads_with_the_outputs_slot(real):
    comparison = real("mul.hwx", "mul_macos14.hwx")
    assert comparison.summary.startswith("Output probs moves from slot 4 to 6")
    assert listed(comparison, "behaviour", "layout", "unknown") == [
        ("probs.slot", 4, 6),
        ("TileDMASrc.0x13840", 0, 0x100),
    ]
    assert "libane" in comparison.changes[0].remark
    registers = {change.part.key for change in comparison.changes if change.part}
    assert sum(key.space is Space.TASK for key in registers) == 43


def test_macos_14_against_26_only_stops_writing_32_registers(real):
    comparison = real("mul_macos14.hwx", "mul_macos26_m1.hwx")
    assert comparison.summary.startswith(
        "No behaviour change and no changed value: 32 registers no longer written"
    )
    assert [(c.significance, c.right) for c in comparison.changes] == [("idle", None)] * 32
    assert {change.part.key.address for change in comparison.changes} == set(range(0x1F848, 0x1F8C8, 4))


def test_relu_against_sigmoid_leads_with_the_mode_and_then_the_table(real):
    comparison = real("relu.hwx", "sigmoid.hwx")
    assert comparison.summary.startswith("NE.MACCfg.NonlinearMode relu → lookup table")
    assert str(comparison.changes[1]) == "lookup table on the right only"
    assert {str(c.part.key) for c in comparison.changes if c.part} == {
        "0x0c804",
        "header[9]",
        "0x1f800",
        "0x1f808",
        "0x1f888",
    }


def test_every_container_of_one_program_compares_equal(corpus, real):
    twins = [path.stem for path in corpus.glob("programs/*.ane") if path.with_suffix(".hwx").exists()]
    pairs = [(f"{name}.hwx", f"{name}.ane") for name in twins]
    pairs += [("sum.hwx", "sum.cmd"), ("sum.ane", "sum.cmd"), ("sum.hwx", "add_dump1")]
    assert len(pairs) > 10
    assert [pair for pair in pairs if real(*pair).changes] == []


def test_a_real_inserted_task(real):
    assert real("softmax.bin", "softmin.bin").summary.startswith("Task 0 (scale by -1) is inserted")


def test_a_program_equals_itself():
    assert compare_programs(sample("chain"), sample("chain")).summary == "No differences."


@pytest.mark.parametrize("container", [lambda program: program, bare])
def test_another_slot_order_is_one_change(container):
    old, new = (container(decode_program(samples.elementwise("mul", style=style))) for style in (5, 7))
    (change,) = (c for c in compare_programs(old, new).changes if c.significance in ("behaviour", "layout"))
    assert (change.kind, change.left, change.right, len(change.details["slots"])) == ("tensor", 4, 6, 3)


def test_reading_another_tensor_is_a_change_of_behaviour():
    (change,) = compare_programs(sample("add"), edited(sample("add"), "RBase1=5")).changes
    assert (change.significance, change.left_text, change.right_text) == ("behaviour", "b (6)", "a (5)")


def test_the_same_slot_number_can_be_another_tensor():
    def difference(first, second):
        net = Network()
        out, tensors = (
            net.output("out", (1, 1, 1, 8)),
            {name: net.input(name, (1, 1, 1, 8)) for name in (first, second)},
        )
        net.combine("subtract", tensors[first], tensors[second], out)
        return decode_program(net.hwx())

    comparison = compare_programs(difference("a", "b"), difference("b", "a"))
    assert listed(comparison, "behaviour") == [("Header.RBase0", 5, 5), ("Header.RBase1", 6, 6)]
    assert comparison.summary.startswith("Header.RBase0 a (5) → b (5)")


def test_tensors_that_are_resized_renamed_or_new():
    wide = decode_program(samples.elementwise("add", (1, 64, 1, 8)))
    assert compare_programs(sample("add"), wide).summary.startswith("a.shape 1x64x1x1 → 1x64x1x8")
    texts = [str(c) for c in compare_programs(sample("relu"), sample("add")).changes if c.kind == "tensor"]
    assert {"input b is on the right only", "x.name x → a"} <= set(texts)


@pytest.mark.parametrize(
    ("program", "edit", "significance"),
    [
        ("add", "NonlinearMode=relu", "idle"),
        ("relu", "NonlinearMode=none", "behaviour"),
        ("add", "DebugLogEvents=0x23", "idle"),
        ("add", "DebugLogEvents=1", "behaviour"),  # the driver would miss the finish event
        ("add", "LogEvents=0x400", "behaviour"),
        ("add", "TileDMASrc.RowStride.Stride=2", "layout"),
        ("add", "Header.EON=0", "behaviour"),
        ("add", "0x8800=0x84000", "unknown"),
        ("relu", "0x8800=0x1000", "idle"),
        ("add", "0x30000=0", "unknown"),
        ("sigmoid", "CoeffDMAConfig[0].En=0", "behaviour"),
    ],
)
def test_one_edit_is_one_ranked_change(program, edit, significance):
    for original in (sample(program), bare(sample(program))):
        changes = compare_programs(original, edited(original, edit)).changes
        assert [change.significance for change in changes] == [significance]


def test_not_written_differs_from_zero():
    key = builtin_field("TileDMASrc.BaseAddr.Addr").register_key
    comparison = compare_programs(sample("add"), sample("add").patched(DropWrite(0, key)))
    assert listed(comparison) == [("TileDMASrc.BaseAddr.Addr", 0, None)]
    assert "1 register no longer written (0x13808)" in comparison.summary


def test_a_users_field_names_the_change():
    table = sample("add").table.with_fields([Field("H13", Space.TASK, 0x8800, "", "", "Mine", 12, 1)])
    left = sample("add").with_table(table)
    assert listed(compare_programs(left, edited(left, "Mine=1")), "unknown") == [("PE.Cfg.Mine", 0, 1)]


def test_two_tasks_of_one_file_differ_in_no_id_or_link():
    chain = decode_program(samples.long_chain(5, 2))
    assert not compare_programs(chain, chain, (0, 4)).changes
    (change,) = compare_programs(chain, chain, (0, 3)).changes
    assert (change.name, change.left_task, change.right_task) == ("PE.Cfg.OpMode", 0, 3)
    with pytest.raises(WorkbenchError, match="no task 5"):
        compare_programs(chain, chain, (0, 5))


def test_a_dependency_follows_its_task():
    left = edited(decode_program(samples.long_chain(4, 4)), "TDE=1", "DTID=1", task=3)
    right = left.patched(InsertTask(0, sample("relu").chain[0].data))
    assert right.value(4, "DTID") == 2
    assert len(compare_programs(left, right).changes) == 1
    assert listed(compare_programs(left, edited(right, "DTID=1", task=4)))[1:] == [("Header.DTID", 1, 1)]


def test_weights_that_shift_with_an_inserted_task_are_no_change():
    def layers(*seeds):
        net, shape = Network(), (1, 16, 1, 1)
        out, x = net.output("out", shape), net.input("x", shape)
        for seed in seeds:
            net.convolve(x, np.random.default_rng(seed).random((16, 16, 1, 1)), out, function=Activation.RELU)
        return decode_program(net.hwx())

    (change,) = compare_programs(layers(1, 2, 3, 4), layers(1, 9, 2, 3, 4)).changes
    assert (change.kind, change.left_task, change.right_task) == ("task", None, 1)


def test_changes_read_as_a_sequence():
    left = decode_program(samples.long_chain(6))
    right = left.patched(
        *(
            SetBits.of_field(task, builtin_field(name), task)
            for task in range(6)
            for name in ("ExeCycles", "Cin.Cin")
        )
    )
    changes = compare_programs(left, right).changes
    assert [changes[index] for index in range(len(changes))] == list(changes) == changes[:]
    assert (changes[-1].name, changes.groups[0].where, changes.groups[0].uniform) == (
        "Header.ExeCycles",
        "6 tasks",
        False,
    )
    assert [change.name for change in changes.in_task(1, 3)] == ["Common.Cin.Cin", "Header.ExeCycles"]


def test_the_limit_on_words(monkeypatch):
    program = sample("chain")
    monkeypatch.setattr(limits, "MAX_COMPARED_WORDS", len(program.chain) * len(program.chain.keys))
    assert not compare_programs(program, program).changes
    monkeypatch.setattr(limits, "MAX_COMPARED_WORDS", limits.MAX_COMPARED_WORDS - 1)
    with pytest.raises(LimitError, match="words in a comparison"):
        compare_programs(program, program)


def test_it_can_be_cancelled():
    def cancel(done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        compare_programs(sample("chain"), sample("chain"), progress=cancel)


def test_a_rewritten_masked_packet_shifts_no_row(corpus):
    words = vector_words(corpus, "H17")
    at = words.index(0x95418005)
    kept = words[at + 1 : at + 8]
    words[at : at + 8] = [0x93618005, *kept[:3], 0x14000, *kept[3:5], 2, kept[6]]
    words[4] += 1 << 16
    comparison = compare_programs(vector(corpus, "H17"), decode_program(wrap_hwx(text_of(words), "H17")))
    written = {(c.part.key.address, c.left is not None, c.right is not None) for c in comparison.changes}
    assert written == {(0x44, True, False), (0x30, False, True), (0x40, False, True)}


@pytest.mark.parametrize("generation", LATER)
def test_the_same_add_on_a_later_chip_is_no_change_of_behaviour(corpus, generation):
    for other in (open_program(corpus / "programs/sum.hwx"), vector(corpus, "H15")):
        for pair in ((other, vector(corpus, generation)), (vector(corpus, generation), other)):
            assert listed(compare_programs(*pair), "behaviour") == []


@pytest.mark.parametrize("generation", LATER)
def test_generations_compare_by_meaning(generation):
    later = later_program(
        generation,
        later_task(generation, ADD | FORMATS | {"PE.Cfg.OpMode": "mul", "PE.BiasScale.Scale": 0.5}),
    )
    comparison = compare_programs(edited(sample("add"), "BiasScale.Scale=0.5"), later)
    assert listed(comparison, "behaviour") == [("PE.Cfg.OpMode", 0, 1)]
    assert comparison.changes[0].to_json()["right_field"] == "PE.Config.Operation"
    lone = {change.name: change.details["only"] for change in comparison.changes if "only" in change.details}
    assert lone["Header.RBE0"] == "left"
    assert later.chain.generation.checked in " ".join(comparison.remarks)


def test_abs_is_abs_whatever_its_code():
    values = VECTOR | {"Common.Cfg.TaskType": 2, "PE.Cfg.Cond": "abs"}
    old, new = (later_program(generation, later_task(generation, values)) for generation in ("H14", "H17"))
    assert listed(compare_programs(old, new), "behaviour") == []
    assert listed(compare_programs(old, edited(new, "Condition=1")), "behaviour") == [
        ("PE.Config.Condition", 1, 1)
    ]


def test_a_packets_slot_is_compared():
    other = later_program("H16", later_task("H16", ADD, SLOTS | {SECOND: SLOTS[SOURCE]}))
    assert listed(compare_programs(later_program("H16"), other)) == [
        ("TileDMASrc.Src2BaseAddrLo (slot)", 8, 6)
    ]


def test_the_same_values_in_other_packets_are_remarked_on():
    program = sample("add")
    key = RegisterKey(Space.TASK, 0x13808)
    comparison = compare_programs(program, program.patched(DropWrite(0, key), SetBits(0, key, 0)))
    assert (len(comparison.changes), comparison.remarks) == (
        0,
        ["The same values are written by different packets."],
    )


def test_slots_that_hold_no_tensor_are_not_matched_by_role():
    left, right = (edited(sample("add"), f"RBase1={slot}") for slot in (9, 10))
    assert listed(compare_programs(left, right)) == [("Header.RBase1", 9, 10)]


def test_chosen_tasks_of_two_files_still_tell_the_slot_order():
    old, new = (decode_program(samples.elementwise("mul", style=style)) for style in (5, 7))
    assert listed(compare_programs(old, new, (0, 0)), "behaviour", "layout") == [("out.slot", 4, 6)]


@pytest.mark.parametrize(
    ("kind", "nid", "count"), [("recording", 0x40, 0), ("recording", 7, 1), ("hwx", 0x40, 1)]
)
def test_the_network_id_stamped_for_a_submit_is_no_change(kind, nid, count):
    stamped = replace(edited(sample("add"), f"Header.NID={nid}"), kind=kind)
    for sides in ((stamped, sample("add")), (sample("add"), stamped)):
        assert len(compare_programs(*sides).changes) == count
