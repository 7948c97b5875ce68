"""What would hang or fault the device, found before anything is sent to it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from decoders import limits
from decoders.building.disagreements import disagreements, reshape_advice
from decoders.errors import Problem
from decoders.meaning.dataflow import unwritten_reads
from decoders.meaning.description import Meaning
from decoders.meaning.streams import COMMANDS_SLOT, WEIGHTS_SLOT, Place
from decoders.program import Program
from decoders.progress import Progress, no_progress
from decoders.tasks.finish_event import finish_corrections
from decoders.tasks.layout import header_field
from workbench.replay.bounds import access_faults

Severity = Literal["error", "hang", "warning"]
SEVERITIES: tuple[Severity, ...] = ("error", "hang", "warning")


@dataclass(frozen=True)
class Finding:
    """An `error` blocks replay on a device; so does a `hang`, unless forced; a `warning` does not."""

    severity: Severity
    task: int | None
    field: str | None  # a field's or a register's full name
    message: str

    def __str__(self) -> str:
        task = None if self.task is None else f"task {self.task}"
        return ": ".join(filter(None, (task, self.field, self.message)))


def check(program: Program, progress: Progress = no_progress) -> list[Finding]:
    """Every finding, worst first. Tasks that are alike share one, at the first of them."""
    findings = [_of_problem(program, problem) for problem in program.problems]
    if program.generation != "H13":
        message = f"this is an {program.generation} program, and only H13 (M1) programs can be replayed"
        findings.append(Finding("error", None, None, message))
    else:
        findings += _size_findings(program)
        findings += _task_findings(program, progress)
        findings += _shape_findings(program)
        findings += _chain_findings(program, progress)
    return sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), finding.task or 0))


def blocking(findings: Iterable[Finding], *, force: bool = False) -> list[Finding]:
    return [f for f in findings if f.severity == "error" or (f.severity == "hang" and not force)]


def bound_sizes(program: Program) -> dict[int, int]:
    """The bytes of every slot that a replay binds."""
    return {COMMANDS_SLOT: len(program.chain.data), WEIGHTS_SLOT: len(program.weights), **program.slot_sizes}


def _of_problem(program: Program, problem: Problem) -> Finding:
    return Finding(
        problem.severity, program.chain.task_at(problem.offset - program.chain_offset), None, str(problem)
    )


def _size_findings(program: Program) -> Iterator[Finding]:
    total = sum(bound_sizes(program).values())
    if total > limits.MAX_JOB_BYTES:
        message = f"its buffers take {total:,} bytes, over the device's limit of {limits.MAX_JOB_BYTES:,}"
        yield Finding("error", None, None, message)


def _task_findings(program: Program, progress: Progress) -> Iterator[Finding]:
    meanings, sizes = program.meanings, bound_sizes(program)
    if not meanings.answers(_reaches_commands, progress=progress):
        del sizes[COMMANDS_SLOT]  # so that a longer chain leaves the other tasks' findings as they were
    alike = Counter(meanings.first_alike)
    for index, findings in meanings.answers(_of_task, tuple(sizes.items()), progress=progress).items():
        others = f" (and in {alike[index] - 1:,} more like it)" if alike[index] > 1 else ""
        for finding in findings:
            yield Finding(finding.severity, index, finding.field, finding.message + others)


def _reaches_commands(meaning: Meaning) -> bool:
    return COMMANDS_SLOT in meaning.reach


def _of_task(meaning: Meaning, sizes: tuple[tuple[int, int], ...]) -> tuple[Finding, ...]:
    if not meaning.sources:  # it is damaged, and among the program's problems
        return ()
    findings = [
        Finding("error" if fault.certain else "warning", None, fault.field, fault.message)
        for fault in access_faults(meaning, dict(sizes), "H13")
    ]
    for field, text in meaning.hangs:
        findings.append(Finding("hang", None, field, f"{text}; this is recorded as hanging an M1"))
    for field, text in () if meaning.hangs else meaning.doubts:
        message = f"not understood, so the checks of this task are unsure: {text}"
        findings.append(Finding("warning", None, field, message))
    if meaning.result.slot in (COMMANDS_SLOT, WEIGHTS_SLOT):
        message = "the result overwrites the program's own tasks or weights"
        findings.append(Finding("warning", None, "Header.WBase", message))
    return (*findings, *(Finding("warning", None, field, text) for field, text in meaning.oddities))


def _shape_findings(program: Program) -> Iterator[Finding]:
    if not program.damaged and (found := list(disagreements(program))):
        advice = reshape_advice(program)
        yield from (Finding("warning", task, field, f"{message}. {advice}") for task, field, message in found)


def _chain_findings(program: Program, progress: Progress) -> Iterator[Finding]:
    if program.damaged:
        return
    ends = program.chain.field_column(header_field("H13", "EON"))[0].astype(bool)
    for index in np.flatnonzero(ends[:-1])[:1]:
        yield Finding("warning", int(index), "Header.EON", "it is marked as the last task, but others follow")
    if not ends[-1]:
        yield Finding("warning", len(ends) - 1, "Header.EON", "the last task is not marked as the last")
    for field, needed in finish_corrections(program.chain).items():
        message = (
            f"the last task needs {needed:#x} here to raise the finish event that the ABI 1 driver "
            "waits for; replay stamps it, but with libane the driver would time out"
        )
        yield Finding("warning", len(ends) - 1, field.full_name, message)
    reported = set()
    for read in unwritten_reads(program.meanings, progress):
        if (kind := (program.meanings.first_alike[read.task], read.role)) not in reported:
            reported.add(kind)
            where = "scratch memory" if read.place is Place.DRAM else "L2"
            yield Finding(
                "warning", read.task, None, f"its {read.role} is in {where}, where no task has put it"
            )
