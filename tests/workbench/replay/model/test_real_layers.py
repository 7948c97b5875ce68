"""The layers that Apple's compiler made: what they are read as, and what the model makes of them."""

import hashlib

import numpy as np
import pytest

from decoders.containers import decode_program
from decoders.containers.anec import to_anec
from decoders.errors import WorkbenchError
from decoders.meaning.dataflow import Dataflow
from tests.layer_cases import assert_replays, layer_cases, layer_program, runnable_cases
from workbench.replay.preflight import check
from workbench.replay.run import replay


def test_every_case_gives_numpys_result(corpus):
    names = runnable_cases(corpus)
    assert len(names) >= 83
    for name in names:
        assert_replays(corpus, name, layer_program(corpus, name, ".hwx"))


def test_every_fp16_case_for_the_m1_does_so_after_conversion(corpus):
    for name in runnable_cases(corpus, "H13"):
        program = layer_program(corpus, name, ".hwx")
        if all(tensor.dtype == "float16" for tensor in program.tensors):
            assert_replays(corpus, name, decode_program(to_anec(program)))


def test_a_bare_chain_gives_its_slots_edges_and_macs(corpus):
    for name, case in layer_cases(corpus).items():
        program = layer_program(corpus, name, ".bin")
        declared = {(tensor["slot"], tensor["direction"], tensor["dtype"]) for tensor in case["tensors"]}
        assert {(tensor.slot, tensor.direction, tensor.dtype) for tensor in program.tensors} == declared, name
        if "edges" in case:
            assert Dataflow(program.meanings).edges == sorted(map(tuple, case["edges"])), name
        if "macs" in case:
            assert sum(meaning.macs for meaning in program.meanings) == case["macs"], name


def test_preflight_finds_nothing_in_apples_programs(corpus):
    names = [name for name, case in layer_cases(corpus).items() if case["generation"] == "H13"]
    paths = [path for name in names for path in corpus.glob(f"layers/{name}.*") if path.suffix != ".npz"]
    paths += [*corpus.glob("streams/*.bin"), *corpus.glob("programs/*.hwx")]
    assert [
        (path.name, finding) for path in paths for finding in check(decode_program(path.read_bytes()))
    ] == []


def test_an_add_gives_the_digest_of_an_m2(corpus):
    name = "h14_binary_add_1x512x1x1"
    result = assert_replays(corpus, name, layer_program(corpus, name, ".hwx"))
    assert hashlib.sha256(result.tobytes()).hexdigest() == layer_cases(corpus)[name]["device_sha256"]


def test_softmax_gives_the_bits_of_an_m1(corpus):
    program = layer_program(corpus, "norm_softmax_a1_1x512x1x1", ".bin")
    (result,) = replay(program, None, {4: 0.25 * (np.arange(512) % 7 - 3)}).arrays.values()
    assert result.ravel()[:7].astype(">f2").tobytes().hex(" ", 2) == "12b3 144d 1586 1717 188d 19d8 1b81"


def test_weights_that_are_an_input_can_be_given(corpus):
    program = layer_program(corpus, "rrmm_r2rr_m16_k64_n64_tx0_ty0", ".bin")
    left, right = np.random.default_rng(0).integers(-3, 4, (2, 64, 64))
    (result,) = replay(program, None, {5: right, 6: left[:16]}).arrays.values()
    np.testing.assert_array_equal(result.squeeze(), left[:16] @ right)


def test_a_bare_chain_without_its_table_is_not_run_on_zeros(corpus):
    with pytest.raises(WorkbenchError, match="slot 7, which the capture does not hold"):
        replay(layer_program(corpus, "gpt2_softmax_12_32_forward", ".bin"))


@pytest.mark.parametrize(
    ("name", "operations"),
    [
        ("chain_res_relu_d256", ["add, ReLU on source 2 first"]),
        ("encoder_transpose_r3_021", ["transpose"]),
        ("encoder_transpose_r4_0213", ["transpose"]),
        ("rrmm_r2rr_m64_k64_n64_tx0_ty0", ["interleave by 4", "matmul, 64→64"]),
    ],
)
def test_operations_are_named_for_what_they_do(corpus, name, operations):
    assert [meaning.operation for meaning in layer_program(corpus, name, ".bin").meanings] == operations


def test_softmax_shows_its_true_shapes_and_functions(corpus):
    program = decode_program((corpus / "streams/softmax.bin").read_bytes())
    assert [(meaning.operation, meaning.result.shape) for meaning in program.meanings] == [
        ("reduce (max)", (2560, 1, 1, 1)),
        ("subtract, scale by 1.442", (1, 1, 2560, 1600)),
        ("lookup table (exp2)", (1, 1, 2560, 1600)),
        ("reduce (sum), reciprocal", (2560, 1, 1, 1)),
        ("multiply", (1, 1, 2560, 1600)),
    ]


def test_a_grouped_convolution_has_its_groups_among_its_channels(corpus):
    program = layer_program(corpus, "conv_probe_k3_c64_n64_s16_st1_g4_bias1_same", ".bin")
    assert {program.meaning(0).result.shape, *(tensor.shape for tensor in program.tensors)} == {
        (1, 64, 16, 16)
    }
