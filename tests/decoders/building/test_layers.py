import math

import numpy as np
import pytest
from hypothesis import given, settings

import workbench
from decoders.building.layers import Builder
from decoders.building.writer import field_values
from decoders.errors import BuildError, LimitError
from decoders.explain.explanation import explain
from decoders.meaning.registers import builtin_field
from tests.programs import sample
from tests.random_layers import assert_close, chains, convolved, halves, layer_norm, replayed, shapes, softmax


def built(make, **inputs):
    builder = Builder()
    builder.output("y", make(builder, *(builder.input(name, array.shape) for name, array in inputs.items())))
    return builder.build()


@settings(max_examples=40)
@given(chains(shapes()))
def test_random_chains_pass_the_check_and_replay_to_numpys_result(chain):
    program, x = chain.program(), halves(chain.shape)
    assert_close(replayed(program, x=x), chain.expected(x))
    assert_the_writer_inverts_the_reader(program)


def assert_the_writer_inverts_the_reader(program):
    for task, meaning in zip(program.chain, program.meanings, strict=True):
        wanted = field_values(meaning)
        assert {name: task.value(builtin_field(name)) for name in wanted} == wanted


@pytest.mark.parametrize(
    "name", ["softmax_a3_1x8x1x64", "layer_norm_ax1_1x64x1x1", "layer_norm_ax1_2_3_1x32x4x4"]
)
def test_the_writer_gives_apples_fields_for_apples_meanings(corpus, name):
    assert_the_writer_inverts_the_reader(workbench.load(corpus / f"layers/norm_{name}.hwx"))


@pytest.mark.parametrize("other", [(2, 3, 4, 5), (1, 3, 1, 1), (2, 1, 4, 1), (1, 1, 1, 1)])
def test_either_operand_is_broadcast(other):
    x, z = halves((2, 3, 4, 5)), halves(other, 1)
    assert_close(replayed(built(Builder.sub, x=x, z=z), x=x, z=z), x - z, 0.001)
    assert_close(replayed(built(Builder.sub, z=z, x=x), x=x, z=z), z - x, 0.001)


@pytest.mark.parametrize("rows", [1, 16, 17, 64, 160])
def test_a_product_of_two_tensors_takes_any_number_of_rows(rows):
    a, b = halves((1, 2, rows, 24)), halves((1, 2, 24, 10), 1)
    assert_close(replayed(built(Builder.matmul, a=a, b=b), a=a, b=b), a @ b, 0.001)


def test_activations_are_folded_into_their_neighbours_unless_the_value_is_needed():
    x, weights = halves((1, 4, 6, 6)), halves((4, 4, 3, 3))
    fused = built(lambda b, x: b.activation(b.conv(x, weights), "tanh"), x=x)
    residual = built(lambda b, x: b.add(x, b.activation(x, "relu")), x=x)
    shared = built(lambda b, x: b.mul(b.activation(y := b.conv(x, weights), "relu"), y), x=x)
    assert [len(program.chain) for program in (fused, residual, shared)] == [1, 1, 3]
    y = convolved(x, weights)
    assert_close(replayed(shared, x=x), np.maximum(y, 0) * y)


def test_a_program_may_have_several_outputs_and_drops_what_leads_to_none():
    builder, x = Builder(), halves((1, 1, 2, 8))
    given_x = builder.input("x", "2x8")
    builder.softmax(given_x)
    builder.output("same", given_x)
    builder.output("twice", twice := builder.mul(given_x, 2))
    builder.output("positive", builder.compare(twice, "greater", 0))
    program = builder.build()
    outputs = workbench.run(program, {"x": x}).arrays
    assert len(program.chain) == 4 and workbench.check(program) == []
    assert (outputs["same"] == x).all() and (outputs["twice"] == 2 * x).all()
    assert (outputs["positive"] == (x > 0)).all()


def test_any_function_becomes_a_table_whose_reported_error_is_the_true_one():
    builder, fit = Builder(), workbench.fit_table(math.sin, -3, 3)
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    x = x[np.abs(x) <= 3].astype(float)[:33792].reshape(1, 1, 33, -1)
    builder.output("y", builder.table(builder.input("x", x.shape), math.sin, -3, 3))
    error = np.abs(replayed(builder.build(), x=x) - np.sin(x)).max()
    assert error == pytest.approx(fit.max_error) and error < 0.003
    assert f"{error:.3g}" in builder.notes[0]


def test_a_table_calls_its_function_only_within_its_range():
    assert workbench.fit_table(math.log, 0.7, 5).max_error < 0.02
    with pytest.raises(BuildError, match="fails at x = -8"):
        workbench.fit_table(math.log)


def test_only_a_shape_unlike_apples_gets_a_notice_which_is_no_finding():
    for kernel, count in ((3, 0), (5, 1)):
        builder = Builder()
        builder.output("y", builder.conv(builder.input("x", "4x8x8"), halves((4, 4, kernel, kernel))))
        assert workbench.check(builder.build()) == []
        assert ["a kernel of 5x5" in note for note in builder.notes] == [True] * count


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda b, x: b.add(x, b.input("z", "3x3")), "cannot be broadcast"),
        (lambda b, x: b.conv(x, np.ones((4, 3, 1, 1))), "second axis must be 4"),
        (lambda b, x: b.conv(x, np.ones((4, 4, 1, 1)), stride=3), "stride must be 1 or 2"),
        (lambda b, x: b.conv(x, np.ones((4, 4, 33, 1))), "Kh would be 33"),
        (lambda b, x: b.conv(x, np.ones((4, 4, 9, 9)), pad="valid"), "does not fit a picture of 8x8"),
        (lambda b, x: b.conv(x, np.ones((4, 4, 1, 1)), [1, 2]), "bias has 2 values"),
        (lambda b, x: b.mul(x, 1e9), r"fp16 cannot hold 1e\+09"),
        (lambda b, x: b.mul(x, "2"), "real numbers"),
        (lambda b, x: b.transpose(x, (0, 1, 2, 2)), "each of the four axes once"),
        (lambda b, x: b.softmax(x, 4), "no axis"),
        (lambda b, x: b.activation(x, "swish"), "choose from relu"),
        (lambda b, x: Builder().activation(x, "relu"), "of this builder"),
        (lambda b, x: b.input("x", "4"), "name of its own"),
        (lambda b, x: b.activation(b.input("z", "4"), "relu"), "input x leads to no output"),
        (lambda b, x: b.add(x, b.reduce_max(b.reduce_max(b.input("z", "20000x1x128"), 1))), "of L2"),
    ],
)
def test_what_cannot_be_built_is_refused_with_the_reason(make, reason):
    with pytest.raises(BuildError, match=reason):
        built(make, x=np.ones((1, 4, 8, 8)))


def test_many_channels_get_narrower_tiles():
    x = halves((1, 3072, 1, 256))
    assert_close(replayed(built(Builder.add, x=x, z=x), x=x, z=x), 2 * x, 0.001)


def test_a_tensor_past_the_limit_is_refused_at_once():
    builder = Builder()
    builder.output("y", builder.activation(builder.input("x", "64x4096x4096"), "relu"))
    with pytest.raises(LimitError, match="limit of 1 GiB"):
        builder.build()


def test_the_softmax_sample_is_one_layer():
    program, x = sample("softmax"), halves((1, 8, 1, 64), scale=3)
    assert_close(replayed(program, scores=x), softmax(x), 0.002)
    assert [(layer.op, len(layer.tasks)) for layer in explain(program).layers] == [("softmax", 5)]


def test_the_attention_sample_attends():
    program, x = sample("attention"), halves((1, 1, 16, 32))
    projections = [index for index, meaning in enumerate(program.meanings) if meaning.macs][:3]
    q, k, v = (
        layer_norm(x) @ workbench.weights(program, task)["weights"][:, :, 0, 0].T for task in projections
    )
    assert_close(replayed(program, tokens=x), x + softmax(q @ k.swapaxes(2, 3) / 32**0.5) @ v, 0.005)
    assert {layer.op for layer in explain(program).layers} == {
        "layer_norm",
        "matmul",
        "mul",
        "softmax",
        "add",
    }
