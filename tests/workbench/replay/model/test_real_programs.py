"""The model against what others recorded on an M1, and against the functions that real programs compute."""

import math

import numpy as np
import pytest

from decoders.containers import decode_program
from tests.hardware_results import assert_result, edited_program, matched_results, records
from tests.layer_cases import relative_error
from tests.programs import edited
from workbench.replay.run import replay

WIDTH = 1600
EXACT, ROUNDING, TABLE = 0, 1e-3, 0.007


def test_every_matched_hardware_result_is_exact(corpus):
    cases = matched_results(corpus)
    assert len(cases) == 29
    for case in cases:
        assert assert_result(corpus, case).source == "model"


def test_every_recorded_hang_is_reported_as_one(corpus):
    assert [replay(edited_program(corpus, case)).status for case in records(corpus)["hangs"]] == ["hang"] * 18


def test_edits_that_had_no_effect_have_none(corpus):
    runs = [
        replay(edited_program(corpus, case), None, {5: np.pad([-3, 5], (0, 75))})
        for case in records(corpus)["no_effect"]
    ]
    outputs = [run.outputs[0].values.ravel()[:2].tolist() for run in runs if run.ok]
    assert outputs == [[0, 5]] * 118


def one_row(corpus, name):
    program = decode_program((corpus / f"streams/{name}.bin").read_bytes(), name)
    for task in range(len(program.chain)):
        program = edited(program, "Hin=1", "Hout=1", task=task)
    return program


@pytest.mark.parametrize(
    ("name", "function", "low", "high", "tolerance"),
    [
        ("abs", np.abs, -9, 9, EXACT),
        ("relu", lambda x: np.maximum(x, 0), -9, 9, EXACT),
        ("square", np.square, -9, 9, ROUNDING),
        ("leakyrelu", lambda x: np.where(x > 0, x, 0.01 * x), -9, 9, TABLE),
        ("rrelu", lambda x: np.where(x > 0, x, (1 / 8 + 1 / 3) / 2 * x), -9, 9, TABLE),
        ("sigmoid", lambda x: 1 / (1 + np.exp(-x)), -12, 12, TABLE),
        ("tanh", np.tanh, -6, 6, TABLE),
        ("gelu", lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2, -6, 6, TABLE),
        ("exp2", np.exp2, -12, 12, TABLE),
        ("log", np.log, 0.01, 500, TABLE),
        ("log2", np.log2, 0.01, 500, TABLE),
        ("sqrt", np.sqrt, 0, 500, TABLE),
        ("inv", np.reciprocal, 0.1, 50, TABLE),
        ("inv", np.reciprocal, -50, -0.1, TABLE),
        ("atan", np.arctan, -20, 20, 0.028),
    ],
)
def test_a_named_stream_computes_its_function(corpus, name, function, low, high, tolerance):
    x = np.linspace(low, high, WIDTH).astype(np.float16).astype(np.float64)
    result = replay(one_row(corpus, name), None, {5: x}).arrays["slot4"].ravel()
    assert (np.abs(result - function(x)) <= tolerance * np.maximum(1, np.abs(function(x)))).all()


@pytest.mark.parametrize(
    ("name", "function"), [("add", np.add), ("mul", np.multiply), ("max", np.maximum), ("sub", np.subtract)]
)
def test_a_named_stream_combines_two_inputs_exactly(corpus, name, function):
    done = replay(one_row(corpus, name), None, {5: "ramp", 6: "random"})
    np.testing.assert_array_equal(done.arrays["slot4"], function(*done.input_arrays.values()))


def test_frac_takes_the_floor_of_the_magnitude_and_the_number(corpus):
    x = np.linspace(1, 9, WIDTH).astype(np.float16) * np.resize(np.float16([1, -1]), WIDTH)
    result = replay(one_row(corpus, "frac"), None, {5: np.floor(np.abs(x)), 6: x}).arrays["slot4"].ravel()
    np.testing.assert_array_equal(result, x - np.trunc(x))


def test_the_log_of_zero_is_the_recorded_number(corpus):
    assert replay(one_row(corpus, "log"), None, {5: 0}).arrays["slot4"].flat[0] == -45440


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


@pytest.mark.parametrize(
    ("name", "function", "tolerance"),
    [
        ("ceil", np.ceil, EXACT),
        ("softmax", softmax, 0.01),
        ("softmin", lambda x: softmax(-x), 0.01),
        ("logsoftmax", lambda x: np.log(softmax(x)), 0.003),
        ("norm", lambda x: x / np.sqrt((x * x).sum(-1, keepdims=True)), 0.003),
    ],
)
def test_a_named_stream_of_several_tasks_computes_its_function(corpus, name, function, tolerance):
    program = decode_program((corpus / f"streams/{name}.bin").read_bytes())
    for task in range(len(program.chain)):  # 3 rows in place of 2560
        fewer = [f"{size}=3" for size in ("Hin", "Hout", "NumGroups") if program.value(task, size) > 1]
        program = edited(program, *fewer, task=task)
    x = np.random.default_rng(0).normal(0, 1, (1, 1, 3, WIDTH)).astype(np.float16)
    expected = function(x.astype(np.float64))
    assert relative_error(replay(program, None, {5: x}).arrays["slot4"], expected) <= tolerance


def test_the_matmul_stream_multiplies_its_two_inputs(corpus):
    left, right = np.arange(40).reshape(5, 8) - 20, np.arange(24).reshape(8, 3) - 9
    done = replay(decode_program((corpus / "streams/matmul.bin").read_bytes()), None, {5: left, 6: right})
    np.testing.assert_array_equal(done.arrays["slot4"].reshape(5, 3), left @ right)


def test_the_atan2_tail_gives_its_formula(corpus):
    program = decode_program((corpus / "programs/atan2_macos14.hwx").read_bytes())
    done = replay(program, None, {slot: f"random:{slot}" for slot in range(4, 11)})
    atan, mul_0, mul_1, mul_2, mul_3, sub_0, sub_1 = done.input_arrays.values()
    start = (atan.astype(np.float64) + mul_0 - mul_1).astype(np.float16)
    np.testing.assert_array_equal(done.arrays["var_3"], (start * sub_0 + mul_2) * sub_1 + mul_3)
