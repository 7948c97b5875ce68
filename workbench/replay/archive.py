"""Writing tensors as an .npz archive."""

import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from workbench.files import output_file


def write_archive(
    path: str | Path, arrays: Mapping[str, NDArray], *, inputs: Iterable[str | Path] = ()
) -> None:
    """Not `numpy.savez`, which would take a tensor called `file` or `allow_pickle` for its own argument."""
    with output_file(path, inputs=inputs) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
