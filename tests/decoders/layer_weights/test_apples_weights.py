import json

import numpy as np
import pytest

from decoders.containers import decode_program
from decoders.layer_weights.layers import layers_of
from decoders.layer_weights.reading import fetch, read_kernel
from decoders.weights.codec import pack


@pytest.fixture
def cases(corpus):
    return json.loads((corpus / "layers/index.json").read_text())


def stored_layers(path):
    program = decode_program(path.read_bytes())
    layers = layers_of(program, range(len(program.chain)))
    return [layer for layer in layers if layer.packing and not layer.is_tensor]


def test_unpacking_and_packing_gives_apples_bytes(corpus, cases):
    names = [name for name, case in cases.items() if case["generation"] == "H13"]
    layers = [layer for name in names for layer in stored_layers(corpus / f"layers/{name}.bin")]
    assert len(layers) > 25
    for layer in layers:
        for meaning in map(layer.program.meaning, layer.tasks):
            streams = [fetch(layer.program.sections, stream) for stream in meaning.kernels]
            assert pack(meaning.packing, read_kernel(meaning, layer.program.sections)) == streams


def test_numbered_weights_come_out_in_their_order(corpus):
    for path in corpus.glob("layers/encoder_conv_idx_*.bin"):
        (layer,) = stored_layers(path)
        weights, bias, _ = layer.read()
        values = np.concatenate([weights.ravel(), *([] if bias is None else [bias])]).view(np.uint16)
        np.testing.assert_array_equal(values, np.arange(1, len(values) + 1), path.name)


def test_a_split_layer_starts_with_the_published_marks(corpus):
    (layer,) = stored_layers(corpus / "layers/conv_probe_k3_c256_n256_s64_st1_g1_bias1_same.bin")
    assert (layer.tasks, layer.shape) == ((1, 0), (256, 256, 3, 3))
    assert layer.read().weights.ravel().view(np.uint16)[32:34].tolist() == [0xBEEF, 0xDEAD]


def test_every_generations_weights_are_those_that_went_in(corpus):
    for path in corpus.glob("layers/*.npz"):
        given, layers = np.load(path), stored_layers(path.with_suffix(".hwx"))
        if "weights" in given and layers:
            weights, bias, _ = layers[-1].read()
            np.testing.assert_array_equal(weights.ravel(), given["weights"].ravel(), path.name)
            np.testing.assert_array_equal(bias, given.get("bias"), path.name)
