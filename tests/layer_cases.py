"""The layers that Apple's compiler made, in the corpus, with their right answers."""

import json

import numpy as np

from decoders.containers import decode_program


def layer_cases(corpus):
    return json.loads((corpus / "layers/index.json").read_text())


def layer_program(corpus, name, suffix):
    data = (corpus / f"layers/{name}{suffix}").read_bytes()
    return decode_program(data, name, generation=layer_cases(corpus)[name]["generation"])


def relative_error(result, expected):
    expected = np.asarray(expected, np.float64)
    scale = np.maximum(np.abs(expected), np.abs(expected).mean())
    return (np.abs(result.astype(np.float64).reshape(expected.shape) - expected) / scale).max()
