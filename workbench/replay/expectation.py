"""A replay's outputs beside arrays from elsewhere: from NumPy, from Core ML, or from an earlier run."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decoders.errors import WorkbenchError
from workbench.arrays import read_arrays
from workbench.replay.binding import Output
from workbench.replay.compare import Difference, difference_of, relative_errors, shown_values
from workbench.replay.inputs import shaped

DEFAULT_TOLERANCE = 0.002
"""About two steps of fp16."""

Expected = str | os.PathLike[str] | Mapping[str, ArrayLike] | ArrayLike
"""A `.npy` or `.npz` file, arrays by output name, or one array."""


@dataclass(frozen=True, eq=False)
class Match:
    """One output against its reference."""

    name: str
    reference: NDArray[np.float32]
    difference: Difference  # in which only what is past the tolerance differs
    max_error: float
    worst: tuple[int, ...]  # the NCHW index of that error

    @classmethod
    def of(cls, output: Output, reference: NDArray[np.float32], tolerance: float) -> "Match":
        apart = difference_of(reference, shown_values(output))
        errors = relative_errors(reference, apart)
        worst = np.unravel_index(errors.argmax(), errors.shape) if errors.size else ()
        past = Difference(apart.values, errors > tolerance)
        return cls(output.name, reference, past, float(errors.max(initial=0)), tuple(map(int, worst)))

    def __str__(self) -> str:
        count, size = self.difference.count, self.reference.size
        if not self.max_error:
            return f"all {size:,} values are the same"
        verdict = (
            f"{count:,} of {size:,} values differ" if count else f"all {size:,} values are within tolerance"
        )
        return f"{verdict}; the largest error is {self.max_error:.3g}, at {list(self.worst)}"


@dataclass(frozen=True)
class Verdict:
    outputs: tuple[Match, ...]
    tolerance: float

    @property
    def matches(self) -> bool:
        return not any(match.difference.count for match in self.outputs)

    @property
    def max_error(self) -> float:
        return max(match.max_error for match in self.outputs)

    def to_json(self) -> dict[str, Any]:
        outputs = [
            {
                "name": match.name,
                "mismatches": match.difference.count,
                "max_error": _finite(match.max_error),
                "max_difference": _finite(match.difference.largest),
                "worst": match.worst,
            }
            for match in self.outputs
        ]
        summary = {"matches": self.matches, "max_error": _finite(self.max_error), "tolerance": self.tolerance}
        return summary | {"outputs": outputs}


class Expectation:
    """It reads its file at once, so that no device is made to run for a file that cannot be read."""

    def __init__(self, expected: Expected, tolerance: float | None = None) -> None:
        self.tolerance = checked_tolerance(DEFAULT_TOLERANCE if tolerance is None else tolerance)
        self.name = "the expected values"
        if isinstance(expected, str | os.PathLike):
            self.name, self._arrays = os.fspath(expected), read_arrays(os.fspath(expected))
        elif isinstance(expected, Mapping):
            self._arrays = {name: np.asarray(array) for name, array in expected.items()}
        else:
            self._arrays = {"": np.asarray(expected)}

    def judge(self, outputs: Sequence[Output]) -> Verdict:
        """Outputs that the file does not name are left out. Raises WorkbenchError if it fits none."""
        pairs = [(output, name) for output in outputs if (name := self._name_of(output)) is not None]
        if outputs and not pairs:
            # With no name to go by, a lone array or one called `expected` is the first output's.
            pairs = [
                (outputs[0], name) for name in self._arrays if len(self._arrays) == 1 or name == "expected"
            ]
        if not pairs:
            raise WorkbenchError(
                f"{self.name} holds {', '.join(self._arrays) or 'no arrays'}, but the outputs are "
                f"{', '.join(output.name for output in outputs) or 'none'}"
            )
        return Verdict(tuple(self._match(output, name) for output, name in pairs), self.tolerance)

    def _name_of(self, output: Output) -> str | None:
        names = (output.name, output.name.removesuffix("@output"))
        return next((name for name in names if name in self._arrays), None)

    def _match(self, output: Output, name: str) -> Match:
        what, shape = f"{name} in {self.name}" if name else self.name, output.values.shape
        with np.errstate(over="ignore"):
            reference = shaped(self._arrays[name], shape, what).astype(np.float32)
        return Match.of(output, np.broadcast_to(reference, shape), self.tolerance)


def mismatches(
    references: Mapping[str, Output], outputs: Mapping[str, Output], tolerance: float
) -> list[str]:
    """A phrase for each reference that the output of its name does not match."""
    found = []
    for name, reference in references.items():
        output = outputs.get(name)
        if output is None or output.values.shape != reference.values.shape:
            found.append(f"{name}: there is no output of its shape")
        elif (match := Match.of(output, shown_values(reference), tolerance)).difference.count:
            found.append(f"{name}: {match}")
    return found


def checked_tolerance(tolerance: float) -> float:
    if not 0 <= tolerance < math.inf:
        raise WorkbenchError(f"a tolerance is a number from 0 up, not {tolerance}")
    return tolerance


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
