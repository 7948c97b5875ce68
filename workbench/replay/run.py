"""One replay, from pre-flight to output tensors, on any target."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from decoders.containers.anec import as_libane_binds
from decoders.cutting.cut import cut_chain, describe_cut, spare_slot
from decoders.cutting.rerouting import result_name
from decoders.errors import Cancelled, WorkbenchError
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
from workbench.replay.model.target import ModelTarget, Stop
from workbench.replay.stepping import as_result, named_sources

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
    until: int | None = None  # the task that it ran to. Its result is then the first output
    changed: str = ""  # in words, how the program was changed so that a device would stop there
    task_inputs: Mapping[str, NDArray[np.float16]] = field(default_factory=dict, repr=False)  # on the model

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
    def origin(self) -> list[str]:
        """The source, then the driver and, on hardware, the times."""
        times = (self.seconds, "ms"), (self.engine_seconds, "ms in the engine")
        facts = [self.source_label, *([f"driver {self.driver}"] if self.driver else [])]
        facts += [
            f"{1000 * time:.3g} {unit}" for time, unit in times if time and self.source is Source.HARDWARE
        ]
        return facts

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
    until: int | None = None,
    label: str = "",
    progress: Progress = no_progress,
) -> Replay:
    """Run a program, by default on the software model. A run that fails or is refused is a result.

    `force` sends a device what is recorded as hanging it. `read` names more slots to read back, and `label`
    says in the device's journal what was run. With `until`, it stops after that task, and gives its result
    in place of the program's outputs. Raises WorkbenchError for a damaged program or bad inputs.
    """
    target, inputs, read = target or ModelTarget(), inputs or {}, tuple(read)
    if isinstance(target, ModelTarget):
        program.require_modelled()
    else:
        program.require_h13("send a device")
    program.require_intact("replay")
    if until is not None:
        program.require_task(until)
    program = bound(program, bind)
    values = resolve_inputs(program, inputs)
    arrays = {tensor.name: array for tensor, array in values.items()}
    # The model can stop at any task, but a device must be sent a chain that ends there.
    sent, changed = program, ""
    if until is not None and not isinstance(target, ModelTarget):
        sent, changed = cut_chain(program, until), describe_cut(program, until)
    findings = preflight.check(sent, progress) if program.generation == "H13" else []
    findings = [each for each in findings if until is None or (each.task or 0) <= until]
    outcome = Replay(
        program,
        target.name,
        inputs,
        arrays,
        None,
        Status.REFUSED,
        findings=tuple(findings),
        read=read,
        bind=bind,
        until=until,
        changed=changed,
    )
    # The model needs no protection, and says for itself what it cannot run.
    if not isinstance(target, ModelTarget) and (blockers := preflight.blocking(findings, force=force)):
        more = f" (and {len(blockers) - 1} more)" if len(blockers) > 1 else ""
        return replace(outcome, message=f"{blockers[0]}{more}")
    if until is None:
        wanted = declared_outputs(program) if bind == "libane" else output_tensors(program)
    else:
        wanted = declared_outputs(sent)[:1] if changed else []
    tensors = list(dict.fromkeys((*wanted, *(find_tensor(program, key) for key in read))))
    job = make_job(sent, values, tensors, label)
    if isinstance(target, ModelTarget) and until is not None:
        stop = target.run_until(job, until, progress)
        result, outcome = stop.outcome, _stopped(outcome, until, stop)
    else:
        result = target.run(job, progress)
    outputs = outcome.outputs
    if result.status is Status.OK:
        outputs += tuple(read_output(t, result.buffers[t.slot], marker_of(sent, t)) for t in tensors)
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


def _stopped(outcome: Replay, task: int, stop: Stop) -> Replay:
    """The result has the slot that a device would bring it out in."""
    program, outputs = outcome.program, []
    if stop.result is not None:
        values = as_result(program, task, stop.result)
        outputs.append(
            Output(result_name(task), spare_slot(program), values, np.ones(values.shape, np.bool_))
        )
    return replace(outcome, outputs=tuple(outputs), task_inputs=named_sources(program, task, stop.sources))


def on_model(done: Replay, progress: Progress = no_progress) -> Replay:
    """The same program and inputs on the software model, to lay beside a device's result."""
    return replay(
        done.program,
        None,
        done.input_arrays,
        read=done.read,
        bind=done.bind,
        until=done.until,
        progress=progress,
    )


def task_result(done: Replay, task: int, progress: Progress = no_progress) -> NDArray[np.float16]:
    """The tensor that the software model gives for one task of a replay, wherever that task puts it.

    Raises WorkbenchError if the model cannot run that task or one before it.
    """
    stopped = on_model(replace(done, until=task, read=()), progress)
    if stopped.status is Status.CANCELLED:
        raise Cancelled
    if not stopped.ok:
        raise WorkbenchError(stopped.message)
    return stopped.outputs[0].values
