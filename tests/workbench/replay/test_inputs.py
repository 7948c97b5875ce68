import numpy as np
import pytest
from PIL import Image

from decoders import limits
from decoders.errors import LimitError, WorkbenchError
from tests.programs import edited, sample
from workbench.replay.compare import difference
from workbench.replay.inputs import input_values
from workbench.replay.run import replay

SHAPE = (1, 3, 2, 4)


def test_generated_inputs():
    assert (input_values("-1.5", SHAPE) == -1.5).all()
    assert input_values("ramp:0:23", SHAPE).ravel().tolist() == list(range(24))
    assert input_values("RAMP", SHAPE).ravel()[[0, -1]].tolist() == [-4, 4]
    assert (input_values("random:7", SHAPE) == input_values("random:7", SHAPE, default_seed=1)).all()
    assert (input_values("random:7", SHAPE) != input_values("random:8", SHAPE)).any()
    card = input_values("testcard", (1, 1, 64, 64))
    assert (card.min(), card.max()) == (0, 1)


def test_two_bare_random_inputs_differ():
    a, b = replay(sample("add"), None, {"a": "random", "b": "random"}).input_arrays.values()
    assert (a != b).any()


@pytest.mark.parametrize("shape", [(1, 3, 2, 4), (3, 2, 4), (24,), (3, 1, 2, 4)])
@pytest.mark.parametrize("dtype", ["<f2", ">f8", "u1"])
def test_an_array_file_is_known_by_content_in_any_number_format(tmp_path, shape, dtype):
    with (tmp_path / "no suffix é").open("wb") as stream:
        np.save(stream, np.asfortranarray(np.arange(24).reshape(shape).astype(dtype)))
    assert input_values(str(tmp_path / "no suffix é"), SHAPE).ravel().tolist() == list(range(24))


@pytest.mark.parametrize(
    ("mode", "colour", "channels", "expected"),
    [
        ("RGB", (255, 0, 51), 3, [1, 0, 0.2]),
        ("L", 51, 3, [0.2] * 3),
        ("RGB", (255, 255, 255), 1, [1]),
        ("I;16", 13107, 2, [0.2] * 2),
    ],
)
def test_a_picture_is_scaled_to_the_tensor(tmp_path, mode, colour, channels, expected):
    Image.new(mode, (30, 10), colour).save(tmp_path / "picture.png")
    values = input_values(tmp_path / "picture.png", (1, channels, 2, 4))
    np.testing.assert_allclose(values[0, :, 1, 3], expected, atol=1e-3)


def test_bad_inputs_say_what_is_wrong(tmp_path):
    np.save(tmp_path / "hwc.npy", np.zeros((2, 4, 3)))
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.save(tmp_path / "words.npy", np.array(["a"]))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "hwc.npy").read_bytes()[:-8])
    (tmp_path / "text.png").write_text("hello")
    Image.effect_noise((64, 64), 99).save(tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:500])
    for value, message in [
        (tmp_path / "hwc.npy", "is 2x4x3, but the tensor is 1x3x2x4"),
        (tmp_path / "objects.npy", "holds objects"),
        (tmp_path / "words.npy", "not real numbers"),
        (tmp_path / "cut.npy", "cut.npy is a damaged"),
        (tmp_path / "text.png", "neither a .npy array nor a picture"),
        (tmp_path / "cut.png", "cut.png is a damaged picture"),
        ("rmap", "'rmap' is not a number"),
        ("ramp:1", "ramp:LOW:HIGH"),
        ("random:x", "random:SEED"),
        ("70000", "does not fit fp16"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            input_values(value, SHAPE)


def test_an_input_goes_by_name_or_slot_and_only_once():
    assert (replay(sample("add"), None, {"5": 1, "slot6": 2}).arrays["out"] == 3).all()
    with pytest.raises(WorkbenchError, match="given twice"):
        replay(sample("add"), None, {"a": 1, 5: 2})
    with pytest.raises(
        WorkbenchError, match=r"no tensor or slot 'c'; its inputs are a \(slot 5\), b \(slot 6\)"
    ):
        replay(sample("add"), None, {"c": 1})


def test_never_written_differs_from_zero():
    full, narrow = (
        replay(p, None, {"x": -1}).outputs[0] for p in (sample("relu"), edited(sample("relu"), "Wout=7"))
    )
    assert (full.written.sum(), narrow.written.sum()) == (77, 7)
    assert not full.values.any() and not narrow.values.any()
    assert str(difference(full, narrow)) == "70 of 77 values differ"


def test_any_slot_can_be_read_back_and_a_redirected_result_is():
    assert replay(sample("chain"), None, {"picture": 1}, read=["scratch"]).arrays["scratch"].any()
    redirected = replay(edited(sample("add"), "WBase=6"), None, {"a": 1, "b": 2})
    assert [(o.name, o.written.sum(), o.values.max()) for o in redirected.outputs] == [
        ("out", 0, 0),
        ("b", 64, 3),
    ]


def test_the_limit_on_one_buffer(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TENSOR_BYTES", 0x4000)
    assert replay(sample("add")).ok
    monkeypatch.setattr(limits, "MAX_TENSOR_BYTES", 0x3FFF)
    with pytest.raises(LimitError, match="limit of 16,383"):
        replay(sample("add"))


@pytest.mark.parametrize("channels", [1, 3])
def test_black_lines_on_a_transparent_picture_are_seen_on_white(tmp_path, channels):
    picture = Image.new("RGBA", (4, 1))
    picture.putpixel((1, 0), (0, 0, 0, 255))
    picture.save(tmp_path / "lines.png")
    assert input_values(tmp_path / "lines.png", (1, channels, 1, 4))[0, -1, 0].tolist() == [1, 0, 1, 1]
