"""One press of Replay: the edited program, and what to lay beside its outputs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from captures.recording import recorded_submit
from decoders.errors import Cancelled, WorkbenchError
from decoders.program import Program
from decoders.progress import Progress, no_progress
from workbench.replay import preflight
from workbench.replay.binding import Inputs, Output, output_tensors, read_output
from workbench.replay.compare import Difference, difference, shown_values
from workbench.replay.job import Source, Target
from workbench.replay.model import ModelTarget
from workbench.replay.run import Replay, on_model, replay


@dataclass(frozen=True, eq=False)
class View:
    """One output tensor from one run, or from two with their difference. NaN marks what was not written."""

    tensor: str
    titles: tuple[str, ...]
    sides: tuple[NDArray[np.float32], ...]
    difference: Difference | None
    summary: str


@dataclass(frozen=True, eq=False)
class Trial:
    replay: Replay
    views: tuple[View, ...] = ()
    remarks: tuple[str, ...] = ()  # why a comparison is missing


def run_trial(
    program: Program,
    original: Program | None,
    target: Target,
    inputs: Inputs,
    *,
    force: bool = False,
    label: str = "",
    progress: Progress = no_progress,
) -> Trial:
    """`original` is the unedited program, if there are edits. It runs first: an edit may wedge the device."""
    program.require_h13("replay")
    program.require_intact("replay")
    blocked = not isinstance(target, ModelTarget) and preflight.blocking(
        preflight.check(program, progress), force=force
    )
    others: list[tuple[str, str, Sequence[Output]]] = []
    remarks = []

    def add(title: str, our_title: str, other: Replay) -> None:
        others.append((title, our_title, other.outputs))
        if not other.ok:
            remarks.append(f"{title}: {other.status}: {other.message}")

    if original is not None and not blocked:
        try:
            add("Original", "Edited", replay(original, target, inputs, progress=progress))
        except Cancelled:
            raise
        except (
            WorkbenchError
        ) as error:  # an edit has changed the tensors, and the inputs fit only the new ones
            remarks.append(f"Original: {error}")
    done = replay(program, target, inputs, force=force, label=label, progress=progress)
    if not done.ok:
        return Trial(done)
    if done.source is not Source.MODEL:
        add("Software model", str(done.source).capitalize(), on_model(done, progress))
    if (submit := recorded_submit(program)) and not inputs:
        with suppress(KeyError):  # a submit that failed has no buffers after it
            recorded = [read_output(t, submit.after[t.slot].view()) for t in output_tensors(program)]
            others.append((f"Recorded ({submit.source})", "Replayed", recorded))
    return Trial(
        done, tuple(view for output in done.outputs for view in _views(output, others)), tuple(remarks)
    )


def _views(output: Output, others: Sequence[tuple[str, str, Sequence[Output]]]) -> Iterator[View]:
    unwritten = output.written.size - int(output.written.sum())
    gaps = f"; {unwritten:,} never written" * bool(unwritten)
    pairs = [(titles, other) for *titles, outputs in others for other in outputs if other.slot == output.slot]
    for titles, other in pairs:
        apart = difference(other, output)
        sides = tuple(shown_values(side, apart.values.shape) for side in (other, output))
        yield View(output.name, tuple(titles), sides, apart, f"{apart}{gaps}")
    if not pairs:
        yield View(
            output.name, ("Output",), (shown_values(output),), None, f"{output.written.size:,} values{gaps}"
        )
