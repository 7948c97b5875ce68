"""A .npy or .npz file, as `--expect` takes it."""

import io
import tempfile
from pathlib import Path

import numpy as np

from workbench.replay.binding import Output
from workbench.replay.expectation import Expectation

_VALUES = np.arange(6, dtype=np.float16).reshape(1, 2, 1, 3)
_OUTPUT = Output("out", 4, _VALUES, np.ones(_VALUES.shape, bool))


def seeds() -> list[bytes]:
    streams = io.BytesIO(), io.BytesIO(), io.BytesIO()
    np.save(streams[0], _VALUES)
    np.savez(streams[1], out=_VALUES.T, other=1)
    np.savez_compressed(streams[2], expected=_VALUES.ravel().astype(">f8"))
    return [stream.getvalue() for stream in streams]


def check(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "expected")).write_bytes(data)
        verdict = Expectation(path).judge([_OUTPUT])
        assert verdict.matches == (verdict.max_error <= verdict.tolerance)
