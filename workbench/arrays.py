"""NumPy's `.npy` and `.npz` files, read without trusting them and written whole."""

import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from decoders import limits
from decoders.errors import LimitError, WorkbenchError
from workbench.files import output_file

ARRAY_MAGIC, ARCHIVE_MAGIC = np.lib.format.MAGIC_PREFIX, b"PK"


def write_npz(stream: BinaryIO, arrays: Mapping[str, NDArray]) -> None:
    """Not `numpy.savez`, which would take a tensor called `file` for its own argument, and stamp the time."""
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.ascontiguousarray(array), allow_pickle=False)


def save_arrays(
    path: str | Path, arrays: Mapping[str, NDArray], *, inputs: Iterable[str | Path] = ()
) -> None:
    with output_file(path, inputs=inputs) as stream:
        write_npz(stream, arrays)


def holds_arrays(path: str | Path) -> bool:
    """Whether a file is named or starts as NumPy's do. A pipe is not looked into, as that would drain it."""
    if Path(path).suffix.lower() in (".npy", ".npz"):
        return True
    with suppress(OSError):
        if Path(path).is_file():
            with open(path, "rb") as stream:
                return stream.read(len(ARRAY_MAGIC)).startswith((ARRAY_MAGIC, ARCHIVE_MAGIC))
    return False


def read_arrays(path: str | Path) -> dict[str, NDArray]:
    """The arrays of a `.npz` by name, or the one of a `.npy` under the name "". Nothing is unpickled."""
    try:
        with open(path, "rb") as stream:
            magic = stream.read(len(ARRAY_MAGIC))
        if magic == ARRAY_MAGIC:
            return {"": np.load(path, mmap_mode="r", allow_pickle=False)}
        if not magic.startswith(ARCHIVE_MAGIC):
            raise WorkbenchError(f"{path} is neither a .npy array nor a .npz archive")
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            if (size := sum(member.file_size for member in members)) > limits.MAX_JOB_BYTES:
                raise LimitError(f"{path} holds {size:,} bytes, over the limit of {limits.MAX_JOB_BYTES:,}")
            return {member.filename.removesuffix(".npy"): _read_member(archive, member) for member in members}
    except WorkbenchError:
        raise
    except OSError as error:
        raise WorkbenchError(f"cannot read {path}: {error.strerror or error}") from error
    except Exception as error:  # NumPy parses a header as Python, and lets that parser's errors out
        raise WorkbenchError(f"{path} is a damaged NumPy file, or holds objects: {error}") from error


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray:
    """NumPy would allocate whatever the header claims; this takes only the bytes that are there."""
    with archive.open(member) as stream:
        is_first_version = np.lib.format.read_magic(stream) == (1, 0)
        header = (
            np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        )
        shape, fortran_order, dtype = header(stream)
        return np.frombuffer(stream.read(), dtype).reshape(shape, order="F" if fortran_order else "C")
