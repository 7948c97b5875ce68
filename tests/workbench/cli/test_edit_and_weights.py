"""`anewb weights`, and `edit` with arrays, ranges and the names that `diff` prints."""

import numpy as np
import pytest

import workbench
from decoders.building import samples as builders
from decoders.containers import decode_program
from tests.later_programs import SLOTS, SOURCE, later_program, later_task
from tests.programs import edited, sample, with_kernel_segment
from tests.weighted_programs import sparse_layer, twice


@pytest.fixture
def saved(tmp_path):
    def save(program, name="in.hwx"):
        (tmp_path / name).write_bytes(bytes(program.data))
        return tmp_path / name

    return save


def test_weights_that_go_out_and_come_back_leave_the_bytes_unchanged(anewb, saved, tmp_path):
    path, arrays, out = saved(sparse_layer()), tmp_path / "w.npz", tmp_path / "out.hwx"
    report = anewb("weights", path, "-o", arrays, "--json").json
    assert [array["name"] for array in report["arrays"]] == list(np.load(arrays)) == ["weights", "bias"]
    assert "the same as before" in anewb("edit", path, "--weights", arrays, "-o", out).out
    assert out.read_bytes() == path.read_bytes()


def test_arrays_are_given_to_edit_and_to_replay(anewb, samples, tmp_path):
    weights, bias, out = tmp_path / "w.npy", tmp_path / "b.npy", tmp_path / "out.hwx"
    np.save(weights, np.ones((1, 1, 3, 3)))
    np.save(bias, [0.5])
    anewb("edit", samples / "edges.hwx", "--weights", weights, "--bias", bias, "-o", out)
    for arguments, want in (([out], 9.5), ([samples / "edges.hwx", "--weights", weights], 9)):
        assert anewb("replay", *arguments, "--input", "5=1", "-o", tmp_path / "y.npz").status == 0
        assert max(array.max() for array in np.load(tmp_path / "y.npz").values()) == want


def test_a_capture_lends_its_kernel_segment_to_a_bare_chain(anewb, saved):
    whole = with_kernel_segment(sample("sigmoid"))
    bare = saved(decode_program(whole.chain.data), "bare.bin")
    assert anewb("replay", bare).status != 0
    assert anewb("replay", bare, "--weights", saved(whole)).status == 0


def test_a_task_without_weights_names_those_that_have_them(anewb, samples, tmp_path):
    outcome = anewb("weights", samples / "chain.hwx", "--task", 1, "-o", tmp_path / "w.npz")
    assert outcome.status == 2 and "see task 0" in outcome.err and not (tmp_path / "w.npz").exists()


@pytest.mark.parametrize(
    ("arguments", "order"),
    [
        (["--task", "all"], [0, 1, 2, 3]),
        (["--task", "1-2", "--remove"], [0, 3]),
        (["--task", "0-1", "--move-to", 2], [2, 3, 0, 1]),
        (["--task", "2-3", "--move-to", 1], [0, 2, 3, 1]),
        (["--task", "2-3", "--copy-to", 0], [2, 3, 0, 1, 2, 3]),
    ],
)
def test_a_range_of_tasks_is_edited_together(anewb, saved, tmp_path, arguments, order):
    program = decode_program(builders.long_chain(4))
    for task in range(4):
        program = edited(program, f"ExeCycles={task}", task=task)
    anewb("edit", saved(program), *arguments, "--set", "PE.Cfg.OpMode=min", "-o", tmp_path / "out.hwx")
    result = workbench.load(tmp_path / "out.hwx")
    assert [result.value(task, "ExeCycles") for task in range(len(result.chain))] == order
    chosen = range(4) if arguments[1] == "all" else range(int(arguments[1][0]), int(arguments[1][2]) + 1)
    assert [result.value(task, "PE.Cfg.OpMode") == 3 for task in range(len(order))] == [
        n in chosen for n in order
    ]


@pytest.mark.parametrize("tasks", ["2-1", "0-9", "some", "-1"])
def test_a_bad_range_is_refused(anewb, samples, tmp_path, tasks):
    assert anewb("edit", samples / "chain.hwx", f"--task={tasks}", "-o", tmp_path / "out.hwx").status == 2


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (sample("add"), edited(sample("relu"), "0x13840=0x80000100", "0x13844=5")),
        (sample("add"), sample("multiply")),
        (sample("relu"), edited(sample("relu"), "Header.RBase0=4")),
        (later_program("H14"), later_program("H14", later_task("H14", slots=SLOTS | {SOURCE: 8}))),
    ],
)
def test_edit_takes_the_names_and_values_that_diff_prints(anewb, saved, tmp_path, left, right):
    paths, out = (saved(left), saved(right, "right.hwx")), tmp_path / "out.hwx"
    changes = [c for c in anewb("diff", *paths, "--all", "--json").json["changes"] if c["kind"] == "field"]
    assert changes
    assert (
        anewb("edit", paths[0], *(f"--set={c['field']}={c['right_text']}" for c in changes), "-o", out).status
        == 0
    )
    assert workbench.load(out).chain[0].registers == right.chain[0].registers
    assert workbench.load(out).chain[0].layout.slots == right.chain[0].layout.slots


def test_a_register_is_dropped_and_a_tensor_declared_by_the_words_of_diff():
    values = {"CoeffBaseAddr[3].Addr": "not written", "out.shape": "1x64x2x2", "a.type": "uint8"}
    program = workbench.edit(sample("add"), values)
    tensors = {tensor.name: tensor for tensor in program.tensors}
    assert program.value(0, "CoeffBaseAddr[3].Addr") is None
    assert (tensors["out"].shape, tensors["a"].dtype) == ((1, 64, 2, 2), "uint8")


def test_show_gives_each_tasks_doubts(anewb, saved):
    path = saved(edited(sample("chain"), "GroupKernelReuse=1"))
    doubts = [task["doubts"] for task in anewb("show", path, "--json").json["tasks"]]
    assert [doubt["field"] for doubt in doubts[0]] == ["NE.KernelCfg.GroupKernelReuse"] and not any(
        doubts[1:]
    )
    assert "task 0: NE.KernelCfg.GroupKernelReuse" in anewb("show", path).out


def test_a_register_becomes_relative_to_a_slot_and_plain_again():
    name = "KernelDMASrc.KernelBaseAddrLo (slot)"
    relative = workbench.edit(later_program("H14"), {name: "weights (1)", "KernelBaseAddrLo.AddrLo": 64})
    plain = workbench.edit(relative, {name: "no slot"})
    assert [
        (p.chain[0].layout.slots.get(0x1908), p.chain[0].registers[0x1908]) for p in (relative, plain)
    ] == [(1, 64), (None, 64)]


def test_a_replay_does_not_guess_which_layer_gets_the_arrays(anewb, saved, tmp_path):
    np.save(tmp_path / "w.npy", np.ones((3, 3)))
    outcome = anewb("replay", saved(twice(sample("edges"), continued=False)), "--weights", tmp_path / "w.npy")
    assert outcome.status == 2 and "fits 2 layers" in outcome.err
