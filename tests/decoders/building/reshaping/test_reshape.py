import json
from contextlib import suppress
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import workbench
from decoders.building.disagreements import disagreements
from decoders.building.layers import Builder
from decoders.building.network import Network
from decoders.building.operations import LayerRecipe, build_layer
from decoders.building.reshaping.reshape import main_input, reshape
from decoders.containers import decode_program
from decoders.containers.anec import to_anec
from decoders.errors import BuildError
from decoders.meaning.registers import Activation
from decoders.patches import SetBits, describe, from_json, to_json
from tests.programs import edited, sample, with_kernel_segment
from tests.random_layers import (
    ACTIVATIONS,
    assert_close,
    chains,
    convolved,
    halves,
    layer_norm,
    replayed,
    shapes,
    softmax,
)
from workbench.workflows.weights import layer_arrays


def reshaped(program, shape, **options):
    """Through the stored form of its edits, and then through its file."""
    patches = [
        from_json(json.loads(json.dumps(to_json(p)))) for p in reshape(program, shape, **options).patches
    ]
    return decode_program(bytes(program.patched(*patches).data), program.name)


def real(corpus, name):
    return workbench.load(corpus / name)


@settings(max_examples=30)
@given(chains(shapes()), shapes())
def test_random_chains_take_a_new_shape_and_replay_to_numpys_result(chain, wanted):
    shape = tuple(old if axis in chain.fixed_axes else wanted[axis] for axis, old in enumerate(chain.shape))
    assume(chain.takes(shape))
    x = halves(shape)
    assert_close(replayed(reshaped(chain.program(), shape), x=x), chain.expected(x))


@settings(max_examples=10)
@given(st.sampled_from(["multiply", "relu", "sigmoid", "edges", "chain"]), shapes())
def test_the_samples_come_back_to_the_same_meaning(name, shape):
    program = sample(name)
    original = main_input(program).shape
    shape = (shape[0], 1, *shape[2:]) if name in ("edges", "chain") else shape
    assume(1 not in shape[2:] or name not in ("edges", "chain"))
    back = reshaped(reshaped(program, shape), original)
    assert back.tensors == program.tensors
    assert not workbench.diff(program, back).changes.counts["behaviour"]


@pytest.mark.parametrize(
    ("shape", "perm"), [("1x8x1x16", (0, 1, 3, 2)), ("1x1x1x16", (0, 1, 3, 2)), ("1x8x1x16", (0, 2, 1, 3))]
)
def test_axes_of_size_1_grow_through_the_usual_transposes(shape, perm):
    program, x = build_layer(LayerRecipe("transpose", shape, perm=perm)).program, halves((2, 3, 4, 5))
    assert (replayed(reshaped(program, x.shape), x=x) == x.transpose(perm)).all()


@pytest.mark.parametrize("shape", ["1x1x1x16", "1x8x1x1", "1x1x8x16", "1x8x4x1", "1x8x4x16"])
def test_a_transpose_that_grows_is_right_or_says_that_it_guessed(shape):
    x = halves((2, 3, 4, 5))
    for perm in permutations(range(4)):
        with suppress(BuildError):
            program = build_layer(LayerRecipe("transpose", shape, perm=perm)).program
            if not any("a guess" in note for note in reshape(program, x.shape).notes):
                assert np.array_equal(replayed(reshaped(program, x.shape), x=x), x.transpose(perm)), perm


_KERNEL, _MATRIX = halves((2, 2, 3, 3), scale=0.3), halves((8, 8), scale=0.3)


@pytest.mark.parametrize(
    ("shape", "make", "compute"),
    [
        (
            "2x2x4x8",
            lambda b, x: b.conv(b.conv(x, _KERNEL), _KERNEL),
            lambda x: convolved(convolved(x, _KERNEL), _KERNEL),
        ),
        (
            "1x2x1x8",
            lambda b, x: b.conv(b.matmul(x, _MATRIX), _KERNEL),
            lambda x: convolved(x @ _MATRIX, _KERNEL),
        ),
        ("2x2x1x8", lambda b, x: b.matmul(x, b.transpose(x)), lambda x: x @ x.swapaxes(2, 3)),
    ],
)
def test_batches_and_single_rows_are_followed_through_products(shape, make, compute):
    builder, x = Builder(), halves((3, 2, 5, 8))
    builder.output("y", make(builder, builder.input("x", shape)))
    assert_close(replayed(reshaped(builder.build(), x.shape), x=x), compute(x), 0.002)


def test_the_same_shape_is_no_edit():
    assert reshape(sample("chain"), "1x1x128x128").patches == []


def test_bits_that_need_not_change_are_kept():
    program = edited(
        sample("multiply"), "ExeCycles=77", "TileDMADst.DMAConfig.CacheHint=9", "BiasScale.Bias=2"
    )
    patches = reshape(program, "1x128x1x1").patches
    names = {describe(p, program.table).split()[2].split(".")[1] for p in patches if isinstance(p, SetBits)}
    assert all(name in ("Cin", "Cout") or name.endswith(("Stride", "Base")) for name in names), names
    a, b = halves((1, 128, 1, 1)), halves((1, 128, 1, 1), 1)
    assert_close(replayed(program.patched(*patches), a=a, b=b), a * b + 2)


@pytest.mark.parametrize("form", [lambda p: decode_program(to_anec(p)), with_kernel_segment])
def test_other_containers_follow_too(form):
    program = reshaped(form(sample("matvec")), "1x24x3x5", weights=(weights := halves((40, 24, 1, 1))))
    x = halves((1, 24, 3, 5))
    assert_close(replayed(program, **{main_input(program).name: x}), convolved(x, weights))


def test_old_weights_are_cut_or_padded_and_the_notes_say_so():
    old = workbench.weights(sample("matvec"))["weights"]
    fewer, more = (reshape(sample("matvec"), (1, channels, 1, 1)) for channels in (40, 80))
    assert "64x64x1x1 to 64x40x1x1: the input channels were cut to the first 40" in fewer.notes[0]
    assert "padded with zeros" in more.notes[0]
    assert (workbench.weights(sample("matvec").patched(*fewer.patches))["weights"] == old[:, :40]).all()
    padded = workbench.weights(sample("matvec").patched(*more.patches))["weights"]
    assert (padded[:, :64] == old).all() and not padded[:, 64:].any()


def test_new_weights_may_bring_another_kernel_and_a_bias():
    weights, bias, x = halves((32, 8, 3, 3)), halves(32), halves((2, 8, 6, 7))
    program = reshaped(sample("matvec"), x.shape, weights=weights, bias=bias)
    assert_close(replayed(program, signal=x), convolved(x, weights, bias))


def test_a_layer_is_split_and_joined_as_its_weights_need():
    weights = halves((256, 256, 3, 3), scale=0.02)
    small = build_layer(LayerRecipe("conv", (1, 256, 2, 2), weights)).program
    large, x = reshaped(small, (1, 256, 12, 12)), halves((1, 256, 12, 12))
    assert [meaning.convolution.outputs for meaning in large.meanings] == [32, 224]
    assert_close(replayed(large, x=x), convolved(x, weights))
    assert len(reshaped(large, (1, 256, 2, 2)).chain) == 1


def test_a_result_that_outgrows_l2_moves_to_scratch():
    program, x = build_layer(LayerRecipe("softmax", "1x2x4x8")).program, halves((1, 6, 300, 300))
    done = reshape(program, x.shape)
    assert "now goes to scratch memory" in done.notes[0]
    assert_close(replayed(program.patched(*done.patches), x=x), softmax(x), 0.002)


def test_a_second_input_follows_along_the_axes_that_it_has_and_can_be_named():
    program = build_layer(LayerRecipe("add", "1x8x4x4", other="1x8x1x1")).program
    for shape, expected in (("1x6x2x9", (1, 6, 2, 9)), ("z=1x5x1x1", (1, 5, 4, 4))):
        shapes_by_name = {tensor.name: tensor.shape for tensor in reshaped(program, shape).tensors}
        assert shapes_by_name == {"x": expected, "y": expected, "z": (1, expected[1], 1, 1)}


@pytest.mark.parametrize(
    "edits", [("Cin.Cin=128", "Cout.Cout=128"), ("Cin.Cin=128",), ("Hin=5", "Hout=5", "Win=40", "Wout=40")]
)
def test_the_reshape_that_preflight_offers_mends_a_hand_edit(edits):
    program = edited(sample("multiply"), *edits)
    offer = next(f.message for f in workbench.check(program) if "--shape" in f.message)
    mended = reshaped(program, offer.split("--shape ")[1].split()[0].strip("`"))
    shape = program.meaning(0).sources[0].shape
    a, b = halves(shape), halves(shape, 1)
    assert_close(replayed(mended, a=a, b=b), a * b)


def residual():
    builder = Builder()
    x = builder.input("x", (1, 4, 8, 8))
    builder.output("y", builder.add(builder.conv(x, halves((4, 4, 1, 1))), x))
    return builder.build()


@pytest.mark.parametrize(
    ("make", "shape", "options", "reason"),
    [
        (
            lambda: edited(sample("chain"), "PE.Cfg.OpMode=7", task=2),
            "1x1x8x8",
            {},
            "task 2 is not understood",
        ),
        (
            lambda: edited(sample("chain"), "Hout=64", task=1),
            "1x1x8x8",
            {},
            "task 1: .* undo that edit first",
        ),
        (
            lambda: build_layer(LayerRecipe("conv", "1x8x8x8", groups=4)).program,
            "1x6x8x8",
            {},
            "task 0: .*4 equal groups",
        ),
        (
            lambda: build_layer(LayerRecipe("conv", "8x8", kernel=(3, 3), pad="valid")).program,
            "2x2",
            {},
            "task 0: its kernel",
        ),
        (
            lambda: build_layer(LayerRecipe("tile", "8x1", other="8x8")).program,
            "8x2",
            {},
            "task 0: it repeats",
        ),
        (residual, "1x4x8x8", {"weights": halves((6, 4, 1, 1))}, "task 0: .*axes that it needs to be equal"),
        (residual, "1x8x8x8", {"weights": halves((8, 4, 1, 1))}, "task 0: it needs weights of 8x8x1x1"),
        (lambda: sample("add"), "1x8x8x8", {"weights": halves((8, 8))}, "no task has weights"),
        (lambda: sample("add"), "1x1x1x40000", {}, "task 0: .*Win would be 40,000"),
        (lambda: sample("add"), "q=1x1x1x4", {}, "no input 'q', only a, b"),
    ],
)
def test_what_cannot_follow_is_refused_with_its_task(make, shape, options, reason):
    with pytest.raises(BuildError, match=f"cannot reshape .*{reason}"):
        reshape(make(), shape, **options)


def test_a_strided_convolution_becomes_apples_own(corpus):
    name = "layers/conv_probe_k3_c64_n64_s{}_st2_g1_bias1_same.hwx"
    ours, apples = reshaped(real(corpus, name.format(1)), "1x64x8x8"), real(corpus, name.format(8))
    assert ours.tensors == apples.tensors
    differing = {c.name for c in workbench.diff(ours, apples).changes if c.kind == "field"}
    assert {name for name in differing if "Coeff" not in name} <= {"Header.ExeCycles"}


@pytest.mark.parametrize("shape", [(1, 128, 1, 1), (1, 64, 5, 40)])
@pytest.mark.parametrize("name", ["mul.hwx", "mul.ane", "mul_macos26_m1.hwx"])
def test_apples_multiply_takes_other_shapes(corpus, name, shape):
    program, a, b = reshaped(real(corpus, f"programs/{name}"), shape), halves(shape), halves(shape, 1)
    names = [tensor.name for tensor in program.tensors if tensor.direction == "input"]
    assert_close(replayed(program, **dict(zip(names, (a, b), strict=True))), a * b, 0.001)


def test_apples_smallest_convolution_becomes_8_to_4_on_16x16(corpus):
    weights, x = halves((4, 8, 1, 1)), halves((1, 8, 16, 16))
    program = reshaped(real(corpus, "programs/conv.hwx"), x.shape, weights=weights)
    assert_close(replayed(program, **{main_input(program).name: x}), convolved(x, weights), 0.001)


def test_a_concatenation_is_as_long_as_its_parts(corpus):
    program = reshaped(real(corpus, "programs/concat.hwx"), "1x100x2x3")
    inputs = {t.name: halves(t.shape, t.slot) for t in program.tensors if t.direction == "input"}
    parts = sorted(inputs.values(), key=np.size, reverse=True)
    assert [part.shape[1] for part in parts] == [100, 16]
    assert (replayed(program, **inputs) == np.concatenate(parts, 1)).all()


def test_a_slice_keeps_its_size_while_that_fits():
    net = Network()
    x, y = net.input("x", (1, 2, 3, 40)), net.output("y", (1, 2, 3, 20))
    net.activate(replace(x, shape=y.shape), y, Activation.NONE)
    for shape in ((1, 5, 2, 33), (1, 2, 3, 9)):
        values = halves(shape)
        assert (replayed(reshaped(decode_program(net.hwx()), shape), x=values) == values[..., :20]).all()


def test_a_chain_whose_axes_cannot_be_followed_is_refused(corpus):
    with pytest.raises(BuildError, match=r"task [01]"):
        reshape(real(corpus, "layers/layout_reshape_1x375x1024_to_1x375x64x16.hwx"), "1x1x8x1024")


def _linear(x, weights):
    return x @ weights[:, :, 0, 0].T


APPLES_CHAINS = {
    "norm_softmax_a1_1x512x1x1": (lambda x: softmax(x, 1), ["1x100x1x1", "2x24x3x5"]),
    "norm_softmax_a3_1x8x1x64": (softmax, ["1x5x1x100", "2x12x7x32"]),
    "norm_layer_norm_ax1_1x64x1x1": (lambda x: layer_norm(x, 1), ["1x200x1x1", "2x24x3x5"]),
    "norm_layer_norm_ax1_2_3_1x32x4x4": (lambda x: layer_norm(x, (1, 2, 3)), ["2x10x6x9"]),
    "reduce_sum_axes_1": (lambda x: x.sum(1, keepdims=True), ["2x20x5x11"]),
    "reduce_mean_axes_2_3": (lambda x: x.mean((2, 3), keepdims=True), ["2x20x5x11"]),
    "reduce_probe_sum_ax2_1x32x4x4": (lambda x: x.sum(2, keepdims=True), ["2x20x5x11"]),
    "encoder_transpose_r4_0213": (lambda x: x.swapaxes(1, 2), ["2x20x5x11"]),
    "matmul_m8_k256_n512_ty1": (_linear, ["1x1x1x256", "2x3x20x100"]),
    "chain_pair_mm_add_d256_s64": (lambda x, weights: x + _linear(x, weights), ["1x2x10x48"]),
    "chain_pair_mm_gelu_d256_s64": (
        lambda x, weights: ACTIVATIONS["gelu"](_linear(x, weights)),
        ["1x1x20x64"],
    ),
    "gpt2_gelu_32_3072_forward": (ACTIVATIONS["gelu"], ["1x3x5x100"]),
    "encoder_conv_idx_c1024_n1024_k1x9_s1_g1024_bias1_same_wmaj": (
        lambda x, weights, bias: convolved(x, weights, bias, groups=x.shape[1]),
        ["1x20x2x33", "1x20x1x40"],
    ),
    "encoder_conv_c1024_n1024_k1x1_s1_g1_bias0_valid": (convolved, ["1x1024x1x8", "1x40x3x50"]),
    "rrmm_r2rr_m64_k64_n64_tx0_ty0": (lambda x, w: x @ w, ["1x1x5x20", "1x2x96x32"]),
    "rrmm_r2rr_m16_k64_n64_tx0_ty0": (lambda x, w: x @ w, ["1x1x40x20"]),
    "less_bool_rr_375x1x1": (np.less, ["1x20x3x5"]),
    "env_bcast_add_1x64x8x8_runtime_1x64x1x1": (np.add, ["2x20x5x11"]),
    "gpt2_layernorm_32_768_forward": (lambda x, gamma, beta: layer_norm(x) * gamma + beta, ["1x2x10x100"]),
    "gpt2_softmax_12_32_forward": (lambda x, mask: softmax(x / 8 + mask), ["1x3x10x20"]),
}


@pytest.mark.parametrize("name", APPLES_CHAINS)
def test_apples_chains_take_other_shapes(corpus, name):
    function, wanted = APPLES_CHAINS[name]
    original = real(corpus, f"layers/{name}.hwx")
    first = main_input(original).name
    for shape in wanted:
        program = reshaped(original, shape)
        inputs = {t.name: halves(t.shape, t.slot) for t in program.tensors if t.direction == "input"}
        operands = [inputs[first], *(inputs[other] for other in sorted(inputs) if other != first)]
        if "layernorm" in name:
            operands[1:] = inputs["t1"], inputs["t0"]
        if len(inputs) == 1 and any(m.convolution and m.convolution.weighted for m in program.meanings):
            arrays = layer_arrays(program).arrays
            operands += [arrays[role].astype(float) for role in ("weights", "bias") if role in arrays]
        assert_close(replayed(program, **inputs), function(*operands), 0.01)


def test_none_of_apples_programs_disagrees_with_itself(corpus):
    files = [*corpus.glob("programs/*"), *corpus.glob("streams/*"), *corpus.glob("layers/*.hwx")]
    programs = [program for program in map(workbench.load, files) if program.generation == "H13"]
    assert len(programs) > 90
    assert [(program.name, found) for program in programs for found in disagreements(program)] == []
