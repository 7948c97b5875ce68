"""Weights out to arrays and back in."""

import json

import numpy as np
import pytest

import workbench
from decoders.containers import decode_program
from decoders.containers.anec import to_anec
from decoders.errors import WorkbenchError
from decoders.patches import InsertTask, from_json, to_json
from tests.programs import edited, sample, with_kernel_segment
from tests.weighted_programs import SPARSE, random_like, repacked, sparse_layer, twice
from workbench.workflows.editing import Edit, edit_program

PROGRAMS = {
    "dense": lambda: sample("cnn_layer"),
    "sparse": sparse_layer,
    "sparse in ANEC": lambda: decode_program(to_anec(sparse_layer())),
    "sparse and bare": lambda: decode_program(to_anec(sparse_layer()).slice(0x1000)),
    "sparse in __KERN_0": lambda: with_kernel_segment(sparse_layer()),
    "split": lambda: twice(sparse_layer(), continued=True),
}


def output(program):
    inputs = {tensor.slot: "random" for tensor in program.tensors if tensor.direction == "input"}
    (array,) = workbench.run(program, inputs).arrays.values()
    return array


@pytest.mark.parametrize("name", PROGRAMS)
def test_new_weights_are_saved_and_the_old_give_the_old_file_again(name):
    program = PROGRAMS[name]()
    old = workbench.weights(program)
    assert not edit_program(program, Edit(weights=old)).patches
    new = {"weights": random_like(old["weights"]), "bias": random_like(old["bias"], 1)}
    stored = json.dumps([to_json(patch) for patch in edit_program(program, Edit(weights=new)).patches])
    saved = decode_program(program.patched(*map(from_json, json.loads(stored))).data)
    np.testing.assert_equal(workbench.weights(saved), new)
    assert (sum(map(len, saved.sections.values())) == sum(map(len, program.sections.values()))) == (
        name == "dense"
    )
    assert bytes(workbench.set_weights(saved, old).data) == bytes(program.data)


def test_sparse_and_dense_weights_compute_the_same():
    weights = random_like(workbench.weights(sample("cnn_layer"))["weights"]) / 16
    dense, sparse = (workbench.set_weights(p, weights) for p in (sample("cnn_layer"), sparse_layer()))
    np.testing.assert_array_equal(output(dense), output(sparse))
    assert not workbench.check(sparse)


def test_a_later_layers_weights_move_with_their_addresses():
    program = twice(sparse_layer(), continued=False)
    first = workbench.weights(program, 0)
    thinner = workbench.set_weights(program, 0 * abs(first["weights"]), task=0)
    assert thinner.meaning(1).kernels[0].base < program.meaning(1).kernels[0].base
    np.testing.assert_equal(workbench.weights(thinner, 1), first)


def test_a_split_layer_is_one_array_with_its_last_task_first():
    program, half = twice(sample("cnn_layer"), continued=True), workbench.weights(sample("cnn_layer"))
    whole = np.concatenate([half["weights"], 2 * half["weights"]])
    changed = workbench.set_weights(program, whole, task=1)
    np.testing.assert_array_equal(workbench.weights(changed, 0)["weights"], whole)
    size = len(sample("cnn_layer").weights)
    assert changed.weights.read(size, size) == program.weights.read(size, size)


def test_of_several_layers_the_first_is_taken_with_a_notice_and_a_range_takes_each():
    program = twice(sample("cnn_layer"), continued=False)
    with pytest.warns(UserWarning, match="layer of task 0.*task 1"):
        zeros = 0 * abs(workbench.weights(program)["weights"])
    assert not workbench.weights(workbench.set_weights(program, zeros, task="all"), 1)["weights"].any()


def test_weights_that_another_task_shares_are_said_to_change_there_too():
    shared = sample("edges").patched(InsertTask(1, sample("edges").chain[0].data))
    assert "task 1" in edit_program(shared, Edit(0, weights=np.ones((3, 3)))).notices[0]


def test_a_layer_without_a_bias_gains_one():
    biased = workbench.set_weights(sample("edges"), bias=[4])
    np.testing.assert_allclose(output(biased), output(sample("edges")) + 4, atol=0.01)


def test_a_dump_without_weights_is_given_them():
    bare = decode_program(sample("edges").chain.data)
    np.testing.assert_array_equal(
        output(workbench.set_weights(bare, workbench.weights(sample("edges")))), output(sample("edges"))
    )
    assert bytes(workbench.set_weights(bare, sample("edges")).weights) == bytes(sample("edges").weights)


def test_int8_weights_go_out_as_int8():
    program = repacked(sample("edges"), {"KernelFmt": "int8", "BinaryPoint": 0})
    assert workbench.weights(program)["weights"].dtype == np.int8
    np.testing.assert_array_equal(output(program), output(sample("edges")))


def test_a_table_goes_out_and_comes_back_in_any_section():
    program = with_kernel_segment(sample("sigmoid"))
    table = workbench.weights(program)["table"].copy()
    table[4:37] = 0.25
    assert np.unique(output(workbench.set_weights(program, {"table": table}))).tolist() == [0.25]


def test_a_constant_operand_is_weights_too():
    program = edited(sample("multiply"), "Header.RBase1=1")
    shape = workbench.weights(program)["weights"].shape
    x = np.arange(64).reshape(shape)
    (result,) = workbench.run(workbench.set_weights(program, x), {"a": 2}).arrays.values()
    np.testing.assert_array_equal(result, 2 * x)


@pytest.mark.parametrize(
    ("program", "weights", "message"),
    [
        (sample("edges"), np.ones((2, 2)), r"must be 1x1x3x3 \(output, input, y, x\), not 2x2"),
        (sample("edges"), np.full((3, 3), 1e6), "past the largest fp16"),
        (sample("edges"), np.full((3, 3), "a"), "real numbers"),
        (sample("edges"), {"a": 1, "b": 2}, "no array named weights; it has a, b"),
        (sample("edges"), {"table": np.ones(64)}, "no lookup table"),
        (sample("add"), np.ones(3), "no task with weights"),
        (edited(sample("edges"), "GroupKernelReuse=1"), np.ones((3, 3)), "order of its weights is not known"),
        (edited(sample("edges"), "RuntimeKernel=1"), np.ones((3, 3)), "are a tensor"),
    ],
)
def test_what_does_not_fit_is_refused(program, weights, message):
    with pytest.raises(WorkbenchError, match=message):
        workbench.set_weights(program, weights)


def test_sparse_bytes_that_do_not_add_up_are_not_passed_off_as_weights():
    with pytest.raises(WorkbenchError, match="task 0: core 0"):
        workbench.weights(workbench.edit(sample("cnn_layer"), SPARSE))
