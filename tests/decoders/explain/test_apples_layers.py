"""`explain` against the MIL that Apple's compiler was given."""

import json
import re

import pytest

import workbench

OTHERWISE = {
    "gpt2_layernorm_32_768_forward": {"layer_norm", "mul", "add"},  # its MIL spells the norm out
    "gpt2_layernorm_32_768_backward_dgamma": {"layer_norm", "mul", "reduce_sum"},
    "gpt2_linear_32_768_768_backward_dw": {"matmul"},  # a transposed operand is part of its matmul
}


def test_the_layers_are_the_mils(corpus):
    for name, case in json.loads((corpus / "layers/index.json").read_text()).items():
        path = next(
            filter(lambda p: p.exists(), (corpus / f"layers/{name}.{kind}" for kind in ("hwx", "bin")))
        )
        explanation = workbench.explain(program := workbench.load(path))
        ops = set(re.findall(r" = (\w+)\(.*\)\[name", case["mil"])) - {"const"}
        assert {layer.op for layer in explanation.layers} == OTHERWISE.get(name, ops), name
        assert {task for layer in explanation.layers for task in layer.tasks} == set(
            range(len(program.chain))
        )
        assert [step.doubts for step in explanation.steps] == [()] * len(program.chain), name


@pytest.mark.parametrize(
    ("path", "layers"),
    [
        ("streams/atan.bin", [("atan", (0, 1, 2))]),
        ("streams/ceil.bin", [("ceil", (0, 1, 2, 3))]),
        ("streams/sigmoid.bin", [("sigmoid", (0, 1))]),
        ("streams/inv.bin", [("inverse", (0,))]),
        ("streams/leakyrelu.bin", [("leaky_relu", (0,))]),
        ("streams/logsoftmax.bin", [("softmax", (0, 1, 2, 3, 4)), ("log", (5, 6))]),
        ("streams/matmul.bin", [("matmul", (0, 1, 2, 3, 4))]),
        ("programs/concat.hwx", [("concat", (0, 1))]),
        ("layers/h14_env_chain_softmax_h1_s256.hwx", [("softmax", tuple(range(8)))]),
        ("layers/chain_pair_mm_gelu_d256_s64.hwx", [("matmul", (0, 1)), ("gelu", (1,))]),
    ],
)
def test_split_and_fused_layers_have_their_tasks(corpus, path, layers):
    explanation = workbench.explain(workbench.load(corpus / path))
    assert [(layer.op, layer.tasks) for layer in explanation.layers] == layers


@pytest.mark.parametrize(
    ("name", "task", "text"),
    [
        ("gpt2_softmax_12_32_forward.hwx", 2, "v2 = max(v1, W)"),
        ("gpt2_linear_32_768_768_backward_dw.hwx", 1, "v1 = v0 @ t0 → t3[:, :, 640:768, :]"),
        ("norm_layer_norm_ax1_2_3_1x32x4x4.hwx", 0, "t0 = sum(x, CHW) * 0.001953"),
        ("norm_layer_norm_ax1_2_3_1x32x4x4.hwx", 2, "t2 = (x - t0) * t1 → y"),
        ("less_bool_rr_375x1x1.hwx", 2, "t2 = uint8(t1 - t0 < 0) → z  # a table, exact"),
        ("binary_maximum_c64_constant_scalar.hwx", 0, "t0 = maximum(x, 0.5) → y  # a table, exact"),
    ],
)
def test_formulas(corpus, name, task, text):
    assert workbench.explain(workbench.load(corpus / "layers" / name)).steps[task].text == text
