"""One replay, from pre-flight to output tensors, on any target."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from decoders.containers.anec import as_libane_binds
from decoders.program import Program
from decoders.progress import Progress, no_progress
from workbench.replay import preflight
from workbench.replay.binding import (
    Inputs,
    Output,
    declared_outputs,
    find_tensor,
    make_job,
    marker_of,
    output_tensors,
    read_output,
    resolve_inputs,
)
from workbench.replay.job import Source, Status, Target
from workbench.replay.model.target import ModelTarget, result_of_task

Binding = Literal["tasks", "libane"]
"""Whose word the buffers are bound by."""


@dataclass(frozen=True, eq=False)
class Replay:
    program: Program = field(repr=False)  # as it ran, edits included
    target: str
    inputs: Inputs = field(repr=False)  # as they were given
    input_arrays: Mapping[str, NDArray[np.float16]] = field(repr=False)  # and their values, by tensor name
    source: Source | None  # None if pre-flight stopped it before any device was reached
    status: Status
    message: str = ""  # why it is not OK
    seconds: float | None = None
    outputs: tuple[Output, ...] = ()
    findings: tuple[preflight.Finding, ...] = ()
    read: tuple[str | int, ...] = ()  # what was read back besides the outputs
    bind: Binding = "tasks"
    stamped: tuple[str, ...] = ()  # these three as in `JobResult`
    driver: str | None = None
    engine_seconds: float | None = None

    @property
    def ok(self) -> bool:
        return self.status is Status.OK

    @property
    def forceable(self) -> bool:
        """Whether pre-flight stopped it for recorded hangs alone."""
        return self.source is None and not preflight.blocking(self.findings, force=True)

    @property
    def source_label(self) -> str:
        return self.source.label if self.source else "pre-flight"

    @property
    def origin(self) -> str:
        """The source, with the driver and, on hardware, the times."""
        times = (self.seconds, "ms"), (self.engine_seconds, "ms in the engine")
        facts = [self.source_label, *([f"driver {self.driver}"] if self.driver else [])]
        facts += [
            f"{1000 * time:.3g} {unit}" for time, unit in times if time and self.source is Source.HARDWARE
        ]
        return ", ".join(facts)

    @property
    def arrays(self) -> dict[str, NDArray[np.float16]]:
        """The outputs by tensor name, NCHW. Elements that were never written are 0."""
        return {output.name: output.values for output in self.outputs}


def bound(program: Program, bind: Binding) -> Program:
    """The program with the tensors that a replay fills and reads."""
    return as_libane_binds(program) if bind == "libane" else program


def replay(
    program: Program,
    target: Target | None = None,
    inputs: Inputs | None = None,
    *,
    force: bool = False,
    read: Iterable[str | int] = (),
    bind: Binding = "tasks",
    label: str = "",
    progress: Progress = no_progress,
) -> Replay:
    """Run a program, by default on the software model. A run that fails or is refused is a result.

    `force` sends a device what is recorded as hanging it. `read` names more slots to read back, and `label`
    says in the device's journal what was run. Raises WorkbenchError for a damaged program or bad inputs.
    """
    target, inputs, read = target or ModelTarget(), inputs or {}, tuple(read)
    if isinstance(target, ModelTarget):
        program.require_modelled()
    else:
        program.require_h13(f"replay on {target.name}")
    program.require_intact("replay")
    program = bound(program, bind)
    values = resolve_inputs(program, inputs)
    arrays = {tensor.name: array for tensor, array in values.items()}
    findings = tuple(preflight.check(program, progress)) if program.generation == "H13" else ()
    outcome = Replay(
        program, target.name, inputs, arrays, None, Status.REFUSED, findings=findings, read=read, bind=bind
    )
    # The model needs no protection, and says for itself what it cannot run.
    if not isinstance(target, ModelTarget) and (blockers := preflight.blocking(findings, force=force)):
        more = f" (and {len(blockers) - 1} more)" if len(blockers) > 1 else ""
        return replace(outcome, message=f"{blockers[0]}{more}")
    wanted = declared_outputs(program) if bind == "libane" else output_tensors(program)
    tensors = list(dict.fromkeys((*wanted, *(find_tensor(program, key) for key in read))))
    result = target.run(make_job(program, values, tensors, label), progress)
    outputs = (
        tuple(read_output(t, result.buffers[t.slot], marker_of(program, t)) for t in tensors)
        if result.status is Status.OK
        else ()
    )
    return replace(
        outcome,
        source=result.source,
        status=result.status,
        message=result.message,
        seconds=result.seconds,
        outputs=outputs,
        stamped=result.stamped,
        driver=result.driver,
        engine_seconds=result.engine_seconds,
    )


def on_model(done: Replay, progress: Progress = no_progress) -> Replay:
    """The same program and inputs on the software model, to lay beside a device's result."""
    return replay(done.program, None, done.input_arrays, read=done.read, bind=done.bind, progress=progress)


def task_result(done: Replay, task: int, progress: Progress = no_progress) -> NDArray[np.float16]:
    """The tensor that the software model gives for one task of a replay, wherever that task puts it.

    Raises a ModelError if the model cannot run that task or one before it.
    """
    program = done.program
    program.require_task(task)
    job = make_job(program, resolve_inputs(program, done.input_arrays), output_tensors(program))
    return result_of_task(job, task, progress)
