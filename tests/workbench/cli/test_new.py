import numpy as np
import pytest

import workbench
from tests.random_layers import assert_close, convolved, halves, replayed, softmax


@pytest.fixture
def saved(tmp_path):
    def save(name, array):
        np.save(tmp_path / name, array)
        return tmp_path / name

    return save


def test_a_convolution_with_every_option(anewb, tmp_path, saved):
    weights, bias, x, out = halves((32, 4, 3, 3)), halves(32), halves((1, 8, 10, 10)), tmp_path / "y.hwx"
    files = "--weights", saved("w.npy", weights), "--bias", saved("b.npy", bias)
    options = "--stride", 2, "--groups", 2, "--pad", "valid", "--activation", "relu"
    result = anewb("new", "conv", "--shape", "1x8x10x10", *files, *options, "-o", out, "--json").json
    assert [(t["name"], t["shape"]) for t in result["tensors"]] == [
        ("x", [1, 8, 10, 10]),
        ("y", [1, 32, 4, 4]),
    ]
    assert (result["synthetic"], result["task_count"], result["notices"]) == (True, 1, [])
    expected = np.maximum(convolved(x, weights, bias, 2, 2, "valid"), 0)
    assert_close(replayed(workbench.load(out), x=x), expected, 0.001)


@pytest.mark.parametrize(("text", "axis"), [("1", 1), ("-2", 2), ("hw", (2, 3)), ("2, 3", (2, 3))])
def test_axes_are_given_by_number_or_letter(anewb, tmp_path, text, axis):
    assert anewb("new", "softmax", "--shape", "1×3×4×5", "--axis", text, "-o", tmp_path / "y.hwx").status == 0
    x = halves((1, 3, 4, 5))
    assert_close(replayed(workbench.load(tmp_path / "y.hwx"), x=x), softmax(x, axis), 0.002)


def test_several_axes_add_up(anewb, tmp_path):
    result = anewb(
        "new", "reduce_sum", "--shape", "2x3x4", "--axis", 2, "--axis", 3, "-o", tmp_path / "y.hwx"
    )
    assert "output y: 1x2x1x1" in result.out


def test_a_table_reports_its_error_and_made_up_weights_are_announced(anewb, tmp_path):
    out = tmp_path / "y.hwx"
    table = anewb("new", "table", "--shape", "64", "--function", "math.cos", "--span", "-4,4", "-o", out)
    assert table.status == 0 and "from -4 to 4 the table is off by at most 0.00" in table.err
    assert (
        "random ones of 5x8x3x3"
        in anewb("new", "conv", "--shape", "8x4x4", "--outputs", 5, "--kernel", 3, "-o", out).err
    )


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["max_pool", "--shape", "4"], "the operations are conv, matmul"),
        (["add", "--shape", "1x2x3x4x5"], "is no shape"),
        (["add", "--shape", "1x0x3x4"], "each size must be from 1"),
        (["conv", "--shape", "4x4x4", "--stride", "two"], "the stride must be a whole number"),
        (["conv", "--shape", "4x4x4", "--groups", "0"], "0 equal groups"),
        (["conv", "--shape", "4x4x4", "--weights", "missing.npy"], "cannot read missing.npy"),
        (["table", "--shape", "4", "--function", "math.nothing"], "cannot find the function"),
    ],
)
def test_a_refusal_gives_the_reason_and_writes_nothing(anewb, tmp_path, arguments, reason):
    result = anewb("new", *arguments, "-o", tmp_path / "y.hwx", "--json")
    assert result.status == 2 and reason in result.json["error"] and not (tmp_path / "y.hwx").exists()


def test_edit_takes_a_shape_with_weights_and_then_sets_fields(anewb, samples, tmp_path, saved):
    weights, x, out = halves((4, 8, 1, 1)), halves((1, 8, 16, 16)), tmp_path / "y.hwx"
    options = "--shape", "1x8x16x16", "--weights", saved("w.npy", weights), "--set", "NonlinearMode=relu"
    result = anewb("edit", samples / "matvec.hwx", *options, "-o", out)
    assert "spectrum: 1x64x1x1 → 1x4x16x16" in result.out and not result.err
    assert_close(replayed(workbench.load(out), signal=x), np.maximum(convolved(x, weights), 0), 0.001)


def test_edit_says_what_became_of_the_old_weights(anewb, samples, tmp_path):
    result = anewb("edit", samples / "matvec.hwx", "--shape", "1x8x1x1", "-o", tmp_path / "y.hwx", "--json")
    assert "cut to the first 8" in result.json["notices"][0]


def test_weights_with_more_outputs_need_no_shape(anewb, samples, tmp_path, saved):
    weights = saved("w.npy", halves((80, 64, 1, 1)))
    assert (
        "1x80x1x1"
        in anewb("edit", samples / "matvec.hwx", "--weights", weights, "-o", tmp_path / "y.hwx").out
    )


def test_sizes_set_by_hand_are_answered_with_the_reshape(anewb, samples, tmp_path):
    result = anewb(
        "edit", samples / "add.hwx", "--set", "Cin.Cin=128", "Cout.Cout=128", "-o", tmp_path / "y.hwx"
    )
    assert result.status == 0 and "anewb edit --shape 1x128x1x1" in result.err
