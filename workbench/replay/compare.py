"""How two outputs differ: the original's and the edited program's, or a device's and the model's."""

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
    a, b = (shown_values(output, tuple(shape)) for output in (left, right))
    differs = (a != b) & ~(np.isnan(a) & np.isnan(b))
    with np.errstate(invalid="ignore"):
        return Difference(np.where(differs, b - a, np.float32(0)), differs)


def shown_values(output: Output, shape: tuple[int, ...] | None = None) -> NDArray[np.float32]:
    """The values, with NaN where nothing was written, padded so to `shape`."""
    shown = np.full(shape or output.values.shape, np.nan, np.float32)
    np.copyto(shown[tuple(map(slice, output.values.shape))], output.values, where=output.written)
    return shown
