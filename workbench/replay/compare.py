"""How two tensors differ: the original's and the edited program's, or an output and what was expected."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.replay.binding import Output


@dataclass(frozen=True, eq=False)
class Difference:
    values: NDArray[np.float32]  # right minus left; 0 where they agree, NaN where only one side wrote
    differs: NDArray[np.bool_]

    @property
    def count(self) -> int:
        return int(self.differs.sum())

    @property
    def largest(self) -> float:
        return float(np.fmax.reduce(np.abs(self.values), axis=None, initial=0))

    def __str__(self) -> str:
        if not self.count:
            return f"all {self.differs.size:,} values are the same"
        by = f", by up to {self.largest:.4g}" if self.largest else ""
        return f"{self.count:,} of {self.differs.size:,} values differ{by}"


def difference(left: Output, right: Output) -> Difference:
    """Where the shapes differ, each side counts as not having written what lies outside its own."""
    shape = np.maximum(left.values.shape, right.values.shape)
    return difference_of(*(shown_values(output, tuple(shape)) for output in (left, right)))


def difference_of(left: NDArray[np.float32], right: NDArray[np.float32]) -> Difference:
    differs = (left != right) & ~(np.isnan(left) & np.isnan(right))
    with np.errstate(invalid="ignore", over="ignore"):
        return Difference(np.where(differs, right - left, np.float32(0)), differs)


def relative_errors(reference: NDArray[np.float32], apart: Difference) -> NDArray[np.float32]:
    """Each |difference| over the larger of |reference| and its mean, so that values near 0 do not dominate.

    It is infinite where one side is NaN or infinite and the other is not the same.
    """
    sizes = np.abs(reference)
    finite = sizes[np.isfinite(sizes)]
    mean = np.float32(finite.mean(dtype=np.float64) if finite.size else 0)
    with np.errstate(all="ignore"):
        errors = np.abs(apart.values) / np.maximum(sizes, mean)
    return np.where(apart.differs, np.where(np.isnan(errors), np.float32(np.inf), errors), np.float32(0))


def shown_values(output: Output, shape: tuple[int, ...] | None = None) -> NDArray[np.float32]:
    """The values, with NaN where nothing was written, padded so to `shape`."""
    shown = np.full(shape or output.values.shape, np.nan, np.float32)
    np.copyto(shown[tuple(map(slice, output.values.shape))], output.values, where=output.written)
    return shown
