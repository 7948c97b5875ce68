"""`explain` on programs from our builder."""

from inspect import signature

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench
from decoders.building.layers import Builder
from tests.random_layers import halves

SHAPE = (1, 16, 32, 32)


def built(make, shape=SHAPE):
    """`make(builder, x, z)` gives the output. It need not take z."""
    builder, names = Builder(), [name for name in signature(make).parameters if name in ("x", "z")]
    builder.output("y", make(builder, *(builder.input(name, shape) for name in names)))
    return builder.build()


def ops(program):
    return [layer.op for layer in workbench.explain(program).layers]


def spelt_out_softmax(b, x, largest=-1, summed=-1):
    powers = b.activation(b.sub(x, b.reduce_max(x, largest)), "exp")
    return b.real_div(powers, b.reduce_sum(powers, summed))


def spelt_out_norm(b, x, mean=-1, variance=-1):
    centred = b.sub(x, b.reduce_mean(x, mean))
    spread = b.add(b.reduce_mean(b.mul(centred, centred), variance), 1e-5)
    return b.mul(centred, b.activation(spread, "rsqrt"))


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        *((lambda b, x, axis=axis: b.softmax(x, axis), ["softmax"]) for axis in (1, 2, 3)),
        *((lambda b, x, axis=axis: b.layer_norm(x, axis), ["layer_norm"]) for axis in (1, 3, (1, 2, 3))),
        *((lambda b, x, axis=axis: b.reduce_mean(x, axis), ["reduce_mean"]) for axis in (1, 2, (2, 3))),
        *(
            (lambda b, x, name=name: b.activation(x, name), [name])
            for name in ("relu", "relu6", "exp", "rsqrt", "gelu", "silu", "sign", "log", "inverse", "abs")
        ),
        (lambda b, x: spelt_out_softmax(b, x), ["softmax"]),
        (lambda b, x: spelt_out_norm(b, x), ["layer_norm"]),
        (lambda b, x: b.layer_norm(x, gamma=halves(32), beta=halves(32, 1)), ["layer_norm"]),
        (lambda b, x: b.activation(b.conv(x, halves((8, 16, 3, 3)), halves(8)), "relu"), ["conv", "relu"]),
        (lambda b, x: b.matmul(x, halves((32, 16))), ["matmul"]),
        (lambda b, x, z: b.matmul(b.softmax(b.matmul(x, z)), z), ["matmul", "softmax", "matmul"]),
        (lambda b, x, z: b.real_div(x, z), ["real_div"]),
        (lambda b, x, z: b.pow(x, z), ["pow"]),
        (lambda b, x, z: b.compare(x, "less", z), ["less"]),
        (lambda b, x: b.clip(x, -1, 2), ["clip"]),
        (lambda b, x: b.transpose(x), ["transpose"]),
        (lambda b, x: b.transpose(x, (0, 2, 1, 3)), ["transpose"]),
        (lambda b, x: b.table(x, lambda v: v**3 / 50), ["unknown"]),
    ],
)
def test_layers_are_named(make, expected):
    assert ops(built(make)) == expected


@pytest.mark.parametrize(
    "make",
    [
        lambda b, x: spelt_out_softmax(b, x, largest=2),
        lambda b, x, z: b.real_div(b.activation(x, "exp"), b.reduce_sum(b.activation(z, "exp"))),
        lambda b, x: spelt_out_norm(b, x, variance=(2, 3)),
        lambda b, x, z: b.mul(b.sub(x, b.reduce_mean(x)), b.activation(b.reduce_mean(b.mul(z, z)), "rsqrt")),
    ],
)
def test_what_only_resembles_a_layer_is_not_named_as_it(make):
    layers = workbench.explain(program := built(make)).layers
    assert not any(len(layer.tasks) == len(program.chain) for layer in layers)
    assert "layer_norm" not in ops(program)


def test_formulas_name_values_axes_and_tables(anewb, tmp_path):
    workbench.save(built(lambda b, x: b.softmax(x)), tmp_path / "softmax.hwx")
    steps = anewb("explain", tmp_path / "softmax.hwx", "--json").json["steps"]
    assert [step["text"].partition("  #")[0] for step in steps] == [
        "t0 = max(x, W)",
        "t1 = (x - t0) * 1.442",
        "t2 = exp2(t1)",
        "t3 = reciprocal(sum(t2, W))",
        "t4 = t3 * t2 → y",
    ]
    assert 0 < float(steps[2]["text"].rpartition("within ")[2]) < 0.002
    assert (steps[0]["shape"], steps[4]["shape"]) == ([1, 16, 32, 1], list(SHAPE))
    assert "softmax (0-4)" in anewb("explain", tmp_path / "softmax.hwx").out


def test_a_task_in_doubt_is_no_known_layer():
    program = workbench.edit(built(lambda b, x: b.softmax(x)), {"0x8800": 0x800C0000}, task=1)
    assert "unknown" in ops(program) and "softmax" not in ops(program)
    assert [bool(step.doubts) for step in workbench.explain(program).steps] == [
        False,
        True,
        False,
        False,
        False,
    ]


ATTENTION = built(lambda b, x, z: b.layer_norm(b.matmul(b.softmax(b.matmul(x, z)), z)), (1, 2, 32, 32))


@given(st.data())
def test_whatever_bit_is_flipped_every_task_is_in_a_layer(data):
    task = data.draw(st.integers(0, len(ATTENTION.chain) - 1))
    address, word = data.draw(st.sampled_from(sorted(ATTENTION.chain[task].registers.items())))
    flipped = workbench.edit(ATTENTION, {hex(address): word ^ 1 << data.draw(st.integers(0, 31))}, task=task)
    explanation = workbench.explain(flipped)
    assert sorted(task for group in explanation.groups for task in group.tasks) == [
        *range(len(flipped.chain))
    ]
