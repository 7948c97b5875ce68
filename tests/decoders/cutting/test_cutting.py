"""A task gives the same tensor in its whole chain, in a chain cut after it, and extracted."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from decoders.building import samples
from decoders.building.network import Network
from decoders.containers import decode_program
from decoders.cutting.cut import OTHER_RESULTS, cut_chain
from decoders.cutting.extraction import extract_tasks
from decoders.errors import WorkbenchError
from decoders.meaning.registers import Activation
from tests.later_programs import later_program
from tests.layer_cases import layer_program, small_cases
from tests.programs import edited, sample, with_kernel_segment
from tests.random_layers import chains, shapes
from workbench.replay.binding import input_tensors
from workbench.replay.preflight import check
from workbench.replay.run import replay
from workbench.replay.stepping import extract_inputs


def random_inputs(program):
    return {tensor.name: "random" for tensor in input_tensors(program)}


def assert_same_everywhere(program, tasks, loaders=0):
    inputs, (task, name) = random_inputs(program), (tasks[-1], f"task{tasks[-1]}")
    wanted = replay(program, None, inputs, until=task).arrays[name]
    cut = replay(cut_chain(program, task), None, inputs)
    assert (cut.findings, cut.outputs[0].name) == ((), name)
    np.testing.assert_array_equal(cut.arrays[name], wanted)
    extract = extract_tasks(program, tasks)
    alone = replay(extract.program, None, extract_inputs(program, extract, inputs))
    assert (alone.findings, len(extract.program.chain)) == ((), len(tasks) + loaders)
    if name in alone.arrays:
        np.testing.assert_array_equal(alone.arrays[name], wanted)
    else:  # the tasks make a whole output of the program
        whole = replay(program, None, inputs).arrays
        np.testing.assert_equal(alone.arrays, {key: whole[key] for key in alone.arrays})


@settings(max_examples=12)
@given(chains(shapes()))
def test_every_task_of_a_random_chain(chain):
    program = chain.program()
    for task in range(min(len(program.chain), 8)):
        assert_same_everywhere(program, range(task, task + 1))


def test_every_task_of_apples_smaller_layers(corpus):
    for name in small_cases(corpus):
        program = layer_program(corpus, name, ".hwx")
        for task in range(len(program.chain)):
            assert_same_everywhere(program, range(task, task + 1))


@pytest.mark.parametrize("tasks", [range(3), range(1, 4), range(2, 5), range(5)])
def test_a_run_of_tasks(tasks):
    assert_same_everywhere(sample("chain"), tasks)


def test_an_extract_has_only_its_own_weights_and_names_its_tensors_by_their_tasks():
    program = decode_program(samples.transformer_token(256))
    task = next(
        task
        for task in range(1, len(program.chain))
        if program.meaning(task).result.slot == 3 and program.meaning(task).kernels
    )
    extract = extract_tasks(program, range(task, task + 1)).program
    assert len(extract.weights) == sum(kernel.size for kernel in program.meaning(task).kernels)
    assert [tensor.name for tensor in extract.tensors if tensor.direction == "output"] == [f"task{task}"]


def test_weights_come_along_from_a_kernel_segment():
    assert_same_everywhere(with_kernel_segment(sample("sigmoid")), range(1))


def test_a_task_that_the_model_refuses_keeps_its_bits_and_gets_its_inputs():
    program = edited(sample("chain"), "0x4800=0x20", task=2)
    extract = extract_tasks(program, range(2, 3))
    assert extract.program.meaning(0).doubts == program.meaning(2).doubts != ()
    before = replay(program, None, random_inputs(program), until=1).arrays["task1"]
    np.testing.assert_array_equal(extract_inputs(program, extract, random_inputs(program))["task1"], before)


def test_a_tensor_that_is_written_partly_before_the_extract_is_loaded_first():
    net = Network()
    x, y, both = net.input("x", (1, 2, 3, 5)), net.output("y", (1, 4, 3, 5)), net.scratch((1, 4, 3, 5))
    for half, function in enumerate((Activation.RELU, Activation.NONE)):
        net.activate(x, replace(both, shape=x.shape, base=2 * half * both.strides[1]), function)
    net.activate(both, y, Activation.NONE)
    assert_same_everywhere(decode_program(net.hwx()), range(1, 3), loaders=1)


def test_so_is_the_mean_in_apples_layer_norm(corpus):
    assert_same_everywhere(
        layer_program(corpus, "norm_layer_norm_ax1_2_3_1x32x4x4", ".hwx"), range(1, 3), loaders=1
    )


def test_results_that_would_be_overwritten_go_side_by_side():
    cut = cut_chain(decode_program(samples.long_chain(6, 6)), 3, also=[0, 1])
    done = replay(cut, None, {"a": 3, "b": 2})
    others = next(output for output in done.outputs if output.name == OTHER_RESULTS)
    assert check(cut) == [] and others.values[others.written].tolist() == [6] * 64 + [5] * 64
    assert (done.arrays["task3"] == 2).all() and (done.arrays["out"] == 3).all()


def test_a_buffer_past_the_limit_is_refused():
    with pytest.raises(WorkbenchError, match="over the limit"):
        extract_tasks(edited(sample("chain"), "TileDMADst.BaseAddr.Addr=0x3ffffff"), range(2))


def test_only_m1_programs_are_cut():
    with pytest.raises(WorkbenchError, match="H14"):
        extract_tasks(later_program("H14"), range(1))
