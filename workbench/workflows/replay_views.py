"""A replay's tensors as they are shown: each output beside each thing to compare it with, then the inputs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from captures.recording import recorded_submit
from decoders.errors import WorkbenchError
from workbench.replay.binding import Output, output_tensors, read_output
from workbench.replay.compare import Difference, difference, shown_values
from workbench.replay.expectation import Expectation
from workbench.workflows.replaying import ReplayResult

INPUT = "Input"
_Other = tuple[str, str, Sequence[Output]]  # its title, the title of the replay beside it, and its outputs


@dataclass(frozen=True, eq=False)
class TensorView:
    """One tensor from one run, or from two with their difference. NaN marks what was not written."""

    tensor: str
    titles: tuple[str, ...]
    sides: tuple[NDArray[np.float32], ...]
    difference: Difference | None
    summary: str


@dataclass(frozen=True, eq=False)
class ShownReplay:
    result: ReplayResult
    views: tuple[TensorView, ...]  # the one that the user most likely wants comes first
    warnings: tuple[str, ...]
    beside: "ShownReplay | None" = None  # what the task that it ran to reads

    @classmethod
    def of(cls, result: ReplayResult, expectation: Expectation | None = None) -> "ShownReplay":
        """An expectation that fits no output is a warning, since the result is worth seeing without it."""
        read = tuple(
            _input_view(name, values, f"{name}, on the model") for name, values in result.beside.items()
        )
        beside = cls(result, read, ()) if read else None
        try:
            return cls(result, _views_of(result.against(expectation)), (*result.warnings,), beside)
        except WorkbenchError as error:
            return cls(result, _views_of(result), (*result.warnings, str(error)), beside)


def _views_of(result: ReplayResult) -> tuple[TensorView, ...]:
    if not result.ok:
        return ()
    others = list(_others(result))
    views = [*_expected_views(result), *(view for each in result.outputs for view in _views(each, others))]
    return (*views, *(_input_view(*pair) for pair in result.input_arrays.items()))


def _input_view(name: str, values: NDArray[np.float16], title: str = INPUT) -> TensorView:
    return TensorView(name, (title,), (values.astype(np.float32),), None, f"{values.size:,} values")


def _others(result: ReplayResult) -> Iterator[_Other]:
    if result.original:
        yield "Original", "Edited", result.original.outputs
    if result.model:
        yield "Software model", str(result.source).capitalize(), result.model.outputs
    if (submit := recorded_submit(result.program)) and not result.inputs and result.until is None:
        with suppress(KeyError):  # a submit that failed has no buffers after it
            recorded = [read_output(t, submit.after[t.slot].view()) for t in output_tensors(result.program)]
            yield f"Recorded ({submit.source})", "Replayed", recorded


def _expected_views(result: ReplayResult) -> Iterator[TensorView]:
    outputs = {output.name: output for output in result.outputs}
    for match in result.expected.outputs if result.expected else ():
        sides = match.reference, shown_values(outputs[match.name])
        yield TensorView(match.name, ("Expected", "Output"), sides, match.difference, str(match))


def _views(output: Output, others: Sequence[_Other]) -> Iterator[TensorView]:
    unwritten = output.written.size - int(output.written.sum())
    gaps = f"; {unwritten:,} never written" if unwritten else ""
    pairs = [(titles, other) for *titles, outputs in others for other in outputs if other.slot == output.slot]
    for titles, other in pairs:
        apart = difference(other, output)
        sides = tuple(shown_values(side, apart.values.shape) for side in (other, output))
        yield TensorView(output.name, tuple(titles), sides, apart, f"{apart}{gaps}")
    if not pairs:
        yield TensorView(
            output.name, ("Output",), (shown_values(output),), None, f"{output.written.size:,} values{gaps}"
        )
