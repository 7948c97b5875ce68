from dataclasses import replace

import numpy as np
import pytest

import workbench
from captures.diff.programs.comparison import compare_programs
from captures.diff.programs.copying import patches_for
from captures.diff.programs.weight_pictures import pictures_of
from decoders.blob import Blob
from decoders.building.network import Network
from decoders.containers import decode_program
from decoders.patches import SetWeights
from tests.later_programs import VECTOR, later_program, later_task
from tests.programs import edited, sample, with_kernel_segment
from tests.weighted_programs import sparse_layer


def half(value):
    return np.float16(value).tobytes()


def layer(weights, fields=None):
    net = Network()
    out, x = net.output("out", (1, len(weights), 1, 1)), net.input("x", (1, weights.shape[1], 1, 1))
    net.convolve(x, weights[:, :, None, None], out, fields=fields)
    return decode_program(net.hwx())


def weight_changes(left, right):
    return [change for change in compare_programs(left, right).changes if change.kind == "weights"]


def test_how_many_differ_and_by_how_much():
    before = np.arange(9.0).reshape(3, 3)
    after = before + np.array([[0, 0.5, 0], [0, 0, 0], [-2, 0, 0]])
    comparison = compare_programs(layer(before), layer(after))
    assert comparison.summary == "2 of 9 weights differ by up to 2 in task 0; no other behaviour change."
    (change,) = comparison.changes
    assert (change.left, change.right) == (1, 1.5)
    left, right, difference = pictures_of(change.weights)
    assert [each.sample.tolist() for each in (left, right, difference)] == [
        m.tolist() for m in (before, after, after - before)
    ]


def test_one_changed_weight_among_a_million_stays_in_the_picture():
    before = np.zeros((1024, 1024))
    after = before.copy()
    after[777, 333] = 3
    (change,) = weight_changes(layer(before), layer(after))
    picture = pictures_of(change.weights)[2]
    assert (picture.shape, picture.sample.shape, picture.sample.sum()) == ((1024, 1024), (512, 512), 3)


def test_other_shapes_are_told_and_pictured_apart():
    (change,) = weight_changes(layer(np.ones((3, 3))), layer(np.ones((2, 5))))
    assert str(change) == "weights: 3x3 values against 2x5 values"
    assert [picture and picture.shape for picture in pictures_of(change.weights)] == [(3, 3), (2, 5), None]


def test_a_packing_that_is_not_known_is_compared_as_it_lies():
    left = layer(np.ones((3, 3)), {"SparseFmt": 1})
    (change,) = weight_changes(left, left.patched(SetWeights(10, half(4))))
    assert (change.significance, change.details["total"]) == ("behaviour", 96)
    assert pictures_of(change.weights)[2].sample[0, 5] == 4


def test_a_lookup_table():
    (change,) = weight_changes(sample("sigmoid"), sample("sigmoid").patched(SetWeights(2 * 20, half(1))))
    assert (str(change), change.left, change.right) == ("1 of 64 lookup table entries differs by 0.5", 0.5, 1)


def test_values_that_are_not_finite_stay_valid_json():
    left = layer(np.ones((3, 3)))
    (change,) = weight_changes(left, left.patched(SetWeights(0, half(np.nan))))
    assert (change.to_json()["right"], change.details["largest_difference"]) == ("nan", 0)


@pytest.mark.parametrize(("program", "offset"), [(sample("add"), 100), (layer(np.ones((3, 3))), 20)])
def test_bytes_that_no_task_uses_are_idle(program, offset):
    (change,) = compare_programs(program, program.patched(SetWeights(offset, half(1)))).changes
    assert (change.name, change.significance) == ("unused weights", "idle")


def test_a_constant_that_is_read_as_a_source_matters():
    left = edited(sample("add"), "RBase1=1")
    (change,) = weight_changes(left, left.patched(SetWeights(64, half(1))))
    assert change.significance == "behaviour"


def test_a_dump_without_weights_says_what_was_not_compared():
    dump = decode_program(sample("matvec").chain.data, "dump")
    comparison = compare_programs(sample("matvec"), dump)
    assert comparison.summary == "No differences in what was compared."
    assert comparison.remarks == ["dump holds no weights, so weights and lookup tables were not compared."]


def test_padding_to_a_page_is_no_change():
    program = sample("matvec")
    assert not compare_programs(program, replace(program, weights=Blob(program.weights, bytes(5000)))).changes


def test_a_later_chips_weights_are_compared_whole():
    task = later_task("H16", VECTOR | {"KernelDMASrc.MasterConfig.MasterEnable": 1})
    left, right = (later_program("H16", task, weights=half(value) * 32) for value in (1, 3))
    assert [str(change) for change in weight_changes(left, right)] == ["32 of 32 weights differ by up to 2"]
    left, right = (replace(left, constants={slot: Blob(half(slot))}) for slot in (8, 9))
    assert [str(change) for change in weight_changes(left, right)] == [
        "1 of 1 weights in slot 8 differs by 1"
    ]


def test_the_same_values_are_no_change_however_they_are_packed_and_wherever_they_lie():
    for other in (sparse_layer(), with_kernel_segment(sample("cnn_layer"))):
        assert not weight_changes(sample("cnn_layer"), other)


def test_sparse_weights_are_compared_and_copied_in_logical_order():
    left = with_kernel_segment(sparse_layer())
    weights = workbench.weights(left)["weights"].copy()
    weights[5, :40] = 0
    right = workbench.set_weights(left, weights)
    comparison = compare_programs(left, right)
    (change,) = weight_changes(left, right)
    assert change.details["differing"] == 40 * 9 and change.weights.first_index == 5 * (1 + 128 * 9) + 1
    assert bytes(left.patched(*patches_for(comparison, [change])).data) == bytes(right.data)


def test_a_bare_chain_without_its_kernel_segment_says_what_was_not_compared():
    whole = with_kernel_segment(sample("sigmoid"))
    comparison = compare_programs(whole, decode_program(whole.chain.data.ljust(0x400, b"\0"), "bare"))
    assert "bare holds nothing for slot 6" in comparison.remarks[0]
    assert not comparison.changes.counts["behaviour"]
