"""An experiment's tensors, kept as one `.npz` blob."""

from __future__ import annotations

import io
import math
import zipfile
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from decoders import limits
from workbench.arrays import write_npz
from workbench.notebook.store.archives import ZIP_FAULTS
from workbench.notebook.store.blobs import Blobs
from workbench.notebook.store.connection import ProjectError

_HEADER_ROOM = 1 << 20


def store_arrays(blobs: Blobs, arrays: Mapping[str, NDArray]) -> str:
    """The blob's hash; or "" if there is nothing to keep, or too much."""
    if not arrays or sum(array.nbytes for array in arrays.values()) > limits.MAX_KEPT_ARRAY_BYTES:
        return ""
    stream = io.BytesIO()
    write_npz(stream, arrays)
    return blobs.put(stream.getvalue())


def load_arrays(blobs: Blobs, sha256: str) -> dict[str, NDArray]:
    """The blob may have come from a bundle, so only plain numbers of the declared size are read."""
    if not sha256:
        return {}
    most = limits.MAX_KEPT_ARRAY_BYTES + _HEADER_ROOM
    try:
        if (blobs.size(sha256) or 0) > most:
            raise ValueError("they are too large")
        with zipfile.ZipFile(io.BytesIO(blobs.get(sha256))) as archive:
            members = archive.infolist()
            if sum(m.file_size for m in members) > most or any(m.compress_type for m in members):
                raise ValueError("they are too large, or compressed")
            return {m.filename.removesuffix(".npy"): _read_array(archive.read(m)) for m in members}
    except (*ZIP_FAULTS, SyntaxError, TypeError) as error:
        raise ProjectError(f"the stored tensors {sha256[:12]} cannot be read: {error}") from error


def _read_array(data: bytes) -> NDArray:
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if fortran_order or dtype.kind not in "biuf":
        raise ValueError("one is not an array of numbers")
    return np.frombuffer(data, dtype, math.prod(shape), stream.tell()).reshape(shape)
