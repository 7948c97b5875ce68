"""The model on layers from the builder, as H13 tasks and rewritten for the later chips."""

import numpy as np
import pytest

from decoders.building.layers import Builder
from decoders.errors import WorkbenchError
from decoders.meaning.dataflow import Dataflow
from decoders.meaning.streams import Place
from tests.later_programs import ADD, later_program, later_task, rewritten
from tests.programs import edited, sample
from tests.random_layers import assert_close, convolved, halves, layer_norm, softmax
from workbench.replay.preflight import check
from workbench.replay.run import replay

SHAPE = (1, 16, 6, 10)
X, BIAS = halves(SHAPE), halves(32, 2)
SQUARE, GROUPED, WIDE = halves((32, 16, 3, 3), 1), halves((32, 4, 3, 3), 1), halves((16, 1, 1, 9), 1)
LAYERS = {
    "conv": (lambda b, x: b.conv(x, SQUARE, BIAS), lambda x: convolved(x, SQUARE, BIAS)),
    "grouped": (lambda b, x: b.conv(x, GROUPED, groups=4), lambda x: convolved(x, GROUPED, groups=4)),
    "softmax": (lambda b, x: b.softmax(x), softmax),
    "layer norm": (lambda b, x: b.layer_norm(x), layer_norm),
    "max of channels": (lambda b, x: b.reduce_max(x, 1), lambda x: x.max(1, keepdims=True)),
    "min of rows": (lambda b, x: b.reduce_min(x, 2), lambda x: x.min(2, keepdims=True)),
    "transpose": (lambda b, x: b.transpose(x), lambda x: x.swapaxes(2, 3)),
    "matmul": (lambda b, x: b.matmul(x, b.transpose(x)), lambda x: x @ x.swapaxes(2, 3)),
}
H13_ONLY = {
    "stride 2": (lambda b, x: b.conv(x, SQUARE, stride=2), lambda x: convolved(x, SQUARE, stride=2)),
    "wide": (lambda b, x: b.conv(x, WIDE, groups=16), lambda x: convolved(x, WIDE, groups=16)),
    "less": (lambda b, x: b.compare(x, "less", 0.5), lambda x: x < 0.5),
}


def built(name):
    builder = Builder()
    builder.output("y", (LAYERS | H13_ONLY)[name][0](builder, builder.input("x", SHAPE)))
    return builder.build()


def result(program, x=X):
    (tensor,) = (tensor for tensor in program.tensors if tensor.direction == "input")
    done = replay(program, None, {tensor.slot: x.reshape(tensor.shape)})
    assert done.ok, done.message
    return done.outputs[0].values.astype(float)


@pytest.mark.parametrize("name", LAYERS | H13_ONLY)
def test_a_layer_gives_numpys_result(name):
    assert_close(result(built(name)), (LAYERS | H13_ONLY)[name][1](X).astype(float))


@pytest.mark.parametrize("name", LAYERS)
def test_it_means_and_gives_the_same_on_the_m2(name):
    program = built(name)
    later = rewritten(program, "H14")
    for ours, theirs in zip(program.meanings, later.meanings, strict=True):
        assert (theirs.doubts, theirs.streams, theirs.steps) == ((), ours.streams, ours.steps)
    assert Dataflow(later.meanings).edges == Dataflow(program.meanings).edges
    assert_close(result(later).ravel(), LAYERS[name][1](X).ravel())


@pytest.mark.parametrize("generation", ["H15", "H16"])
def test_the_m3_and_m4_run_what_was_seen_there_and_refuse_the_rest(generation):
    assert_close(result(rewritten(built("grouped"), generation)), LAYERS["grouped"][1](X))
    refused = replay(rewritten(built("layer norm"), generation))
    assert f"a reduction, which no published {generation} task has" in refused.message


@pytest.mark.parametrize("generation", ["H17", "H18"])
def test_later_chips_are_not_run(generation):
    with pytest.raises(WorkbenchError, match=f"an {generation} .* does not run those"):
        replay(later_program(generation))


def test_the_planar_engine_of_the_m2_rounds_ties_away_from_zero():
    assert replay(later_program("H14"), None, {6: 2048, 8: 1}).arrays["slot7"].flat[0] == 2050
    assert replay(sample("add"), None, {"a": 2048, "b": 1}).arrays["out"].flat[0] == 2048


def test_h14_leaves_out_its_default_sizes():
    values = {name: value for name, value in ADD.items() if not name.startswith("Common.C") or "Cfg" in name}
    assert later_program("H14", later_task("H14", values)).meaning(0).result.shape == (1, 16, 1, 1)


def test_a_needed_register_whose_default_is_unknown_is_doubted():
    values = {name: value for name, value in ADD.items() if not name.startswith("TileDMADst.Fmt")}
    assert "default is unknown" in later_program("H14", later_task("H14", values)).meaning(0).doubts[0].text


def test_streams_of_type_1_are_in_dram_and_checked_as_strictly():
    kept = edited(sample("relu"), "SourceType=1", "ResultType=1")
    assert [(stream.place, stream.kept.place) for stream in kept.meaning(0).streams] == [
        (Place.DRAM, Place.L2)
    ] * 2
    np.testing.assert_array_equal(result(kept, np.arange(-9, 68)).ravel(), np.maximum(np.arange(-9, 68), 0))
    assert [(f.severity, f.field) for f in check(edited(kept, "RBase0=20"))] == [("error", "Header.RBase0")]


def test_bytes_are_given_as_whole_numbers_or_as_a_pattern():
    builder = Builder()
    builder.output("y", builder.logical_not(builder.input("x", SHAPE, "bool")))
    done = replay(builder.build(), None, {"x": "random"})
    assert set(np.unique(done.input_arrays["x"])) == {0, 1} and done.outputs[0].written.all()
    np.testing.assert_array_equal(done.arrays["y"], 1 - done.input_arrays["x"])
    with pytest.raises(WorkbenchError, match="whole numbers from 0 to 255"):
        replay(done.program, None, {"x": 0.5})


def test_a_maximum_with_the_binary_point_that_gave_zeros_on_an_m1_is_refused():
    assert "BinaryPoint" in replay(edited(sample("relu"), "MACCfg.OpMode=3")).message


def test_tables_are_named_by_the_function_that_they_fit():
    assert sample("sigmoid").meaning(0).operation == "lookup table (sigmoid)"
    assert edited(sample("sigmoid"), "weights[40]=3").meaning(0).operation == "lookup table"
