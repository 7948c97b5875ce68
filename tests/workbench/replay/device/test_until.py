"""Running to a task on a device, whose chain is cut there."""

import numpy as np

from tests.layer_cases import layer_program, small_cases
from tests.programs import sample
from workbench.replay.binding import input_tensors
from workbench.replay.run import replay


def assert_as_on_the_model(program, device):
    inputs = {tensor.name: "random" for tensor in input_tensors(program)}
    for task in range(len(program.chain)):
        there, here = (replay(program, target, inputs, until=task) for target in (device, None))
        assert there.ok and not there.stamped and f"result of task {task}" in there.changed
        assert not here.changed and list(here.arrays) == [f"task{task}"]
        np.testing.assert_equal(there.arrays, here.arrays)


def test_every_task_of_a_sample(plug_in, target):
    plug_in()
    assert_as_on_the_model(sample("chain"), target("local"))


def test_every_task_of_apples_smaller_layers(corpus, plug_in, target):
    plug_in()
    device = target("local")
    for name in small_cases(corpus):
        assert_as_on_the_model(layer_program(corpus, name, ".hwx"), device)
