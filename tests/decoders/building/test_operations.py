import json
import math
import re

import numpy as np
import pytest

import workbench
from decoders.building.operations import OPERATIONS, LayerRecipe, build_layer
from decoders.building.tables import LOG2, NAMED_TABLES
from decoders.errors import BuildError
from decoders.explain.explanation import explain
from tests.random_layers import (
    ACTIVATIONS,
    BINARY,
    REDUCTIONS,
    assert_close,
    halves,
    layer_norm,
    replayed,
    softmax,
)

SHAPE = (1, 3, 4, 10)
OF_POSITIVES = {"sqrt": np.sqrt, "rsqrt": lambda x: x**-0.5, "log": np.log, "inverse": np.reciprocal}
OF_ONE = {
    **ACTIVATIONS,
    **OF_POSITIVES,
    **{name: lambda x, fold=fold: fold(x, -1, keepdims=True) for name, fold in REDUCTIONS.items()},
    "square": np.square,
    "exp": np.exp,
    "exp2": np.exp2,
    "sign": np.sign,
    "erf": np.vectorize(math.erf),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(x, 0),
    "softmax": softmax,
    "layer_norm": layer_norm,
    "transpose": lambda x: x.swapaxes(2, 3),
    "logical_not": np.logical_not,
    "cast": lambda x: x,
}
OF_TWO = {
    **BINARY,
    **{
        name: getattr(np, name)
        for name in ("less", "less_equal", "equal", "not_equal", "greater_equal", "greater")
    },
    "real_div": np.divide,
    "pow": np.power,
}


def test_every_operation_is_tried():
    assert set(OPERATIONS) - {*OF_ONE, *OF_TWO} == {"conv", "matmul", "linear", "tile", "table"}


@pytest.mark.parametrize("op", OF_ONE)
def test_operations_of_one_input(op):
    x = halves(SHAPE)
    x = np.abs(x) + 0.25 if op in OF_POSITIVES else (x > 0) * 1.0 if op in ("cast", "logical_not") else x
    x = x.astype(np.float16).astype(float)
    assert_close(
        replayed(build_layer(LayerRecipe(op, SHAPE)).program, x=x),
        OF_ONE[op](x),
        0.02 if op == "silu" else 0.008,
    )


@pytest.mark.parametrize("op", OF_TWO)
def test_operations_of_two_take_a_tensor_a_constant_or_a_number(op):
    x, z = (np.abs(np.round(halves(SHAPE, seed) * 2)) / 2 + 0.5 for seed in (0, 1))
    assert_close(replayed(build_layer(LayerRecipe(op, SHAPE)).program, x=x, z=z), OF_TWO[op](x, z), 0.005)
    for second, layer in (
        (z[0, :, :1], LayerRecipe(op, SHAPE, z[0, :, :1])),
        (1.5, LayerRecipe(op, SHAPE, value=1.5)),
    ):
        assert_close(replayed(build_layer(layer).program, x=x), OF_TWO[op](x, second), 0.005)


@pytest.mark.parametrize(
    "op", ["conv", "softmax", "layer_norm", "reduce_mean", "sub", "less", "relu6", "gelu", "exp"]
)
def test_explain_names_what_was_asked_for(op):
    assert [layer.op for layer in explain(build_layer(LayerRecipe(op, SHAPE)).program).layers] == [op]


def test_matmul_takes_a_matrix_either_way_round_or_a_kernel():
    x, matrix = halves(SHAPE), halves((10, 6), 1)
    for weights in (matrix, matrix.T, matrix.T[:, :, None, None]):
        assert_close(
            replayed(build_layer(LayerRecipe("matmul", SHAPE, weights)).program, x=x), x @ matrix, 0.001
        )


def test_layer_norm_takes_gamma_and_beta_along_its_axis():
    x, gamma, beta = halves((1, 12, 2, 3)), halves(12, 1), halves(12, 2)
    program = build_layer(LayerRecipe("layer_norm", x.shape, gamma, beta, axis=1)).program
    assert_close(replayed(program, x=x), layer_norm(x, 1) * gamma[:, None, None] + beta[:, None, None], 0.005)


def test_an_option_that_the_operation_does_not_take_is_refused():
    with pytest.raises(BuildError, match="cannot build relu: it takes no stride"):
        build_layer(LayerRecipe("relu", SHAPE, stride=2))


def _apples_layer(case, program):
    """A case's one layer, with any ReLU after it, from its MIL and its weights."""
    mil, shape = case["mil"], case["tensors"][0]["shape"]
    op, *later = (op for op in re.findall(r"> \w+ = (\w+)\(", mil) if op != "const")
    if later not in ([], ["relu"]) or op not in OPERATIONS or op == "matmul":
        return None
    options = {"activation": later[0] if later else None}
    if numbers := re.search(r"(?:axes|perm) = const.*?\(\[([-\d, ]+)\]\)", mil):
        axes = [int(number) for number in numbers[1].split(",")]
        options |= (
            {"perm": [0, *(a + 1 for a in axes)] if len(axes) == 3 else axes}
            if op == "transpose"
            else {"axis": axes}
        )
    if op == "conv":
        options |= {
            **workbench.weights(program),
            "stride": int(re.search(r"(?:strides|st) = const.*?\(\[(\d)", mil)[1]),
            "groups": int(re.search(r"(?:groups|gp) = const.*?int32\((\d+)", mil)[1]),
            "pad": re.search(r'"(same|valid)"', mil)[1],
        }
    if scalar := re.search(r"fp16 z = const.*?fp16\((\S+?)\)", mil):
        options["value"] = float.fromhex(scalar[1])
    return LayerRecipe(op, shape, other=case["tensors"][1]["shape"] if op == "tile" else None, **options)


def test_apples_layers_of_one_task_are_built_with_no_behaviour_change_and_no_notice(corpus):
    changed, count = {}, 0
    for name, case in json.loads((corpus / "layers/index.json").read_text()).items():
        path = corpus / "layers" / f"{name}.hwx"
        if (
            case["generation"] != "H13"
            or not path.exists()
            or len((apples := workbench.load(path)).chain) > 1
        ):
            continue
        if layer := _apples_layer(case, apples):
            ours, notes = build_layer(layer)
            changed[name] = workbench.diff(apples, ours).changes.counts["behaviour"] + len(notes)
            count += 1
    assert count == 27 and not any(changed.values()), changed


@pytest.mark.parametrize(
    ("file", "name"),
    [("programs/sigmoid.hwx", "sigmoid"), ("streams/inv.bin", "inverse"), ("streams/log2.bin", None)]
    + [(f"streams/{name}.bin", name) for name in ("gelu", "tanh", "sqrt", "exp2")],
)
def test_named_tables_are_apples(corpus, file, name):
    assert bytes(workbench.load(corpus / file).weights)[:128] == NAMED_TABLES.get(name, LOG2).data
