"""A program as a trace of its register writes. Descriptors travel by DMA, so no MMIO log shows these."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from captures.reader import Capture
from captures.recording import Recording, recorded_submit
from captures.trace.columns import NONE, NOTE, SITE, WRITE, Columns, Indexes, NoteKind, batches
from captures.trace.events import Trace
from captures.trace.outcomes import LoggedSubmit
from decoders import limits
from decoders.errors import LimitError, WorkbenchError
from decoders.program import Program

_OUTCOMES = {
    "ok": "ok",
    "timed out": "hang",
    "never returned": "possible hang",
    "fault": "fault",
    "not run": "unknown",
}


def as_trace(capture: Capture, submit: int = 0) -> Trace:
    """A trace itself, a program's register writes, or those of one submit of a recording."""
    if isinstance(capture, Trace):
        return capture
    program = capture.program(submit) if isinstance(capture, Recording) else capture
    if not isinstance(program, Program):
        name = getattr(capture, "name", "this capture")
        raise WorkbenchError(f"{name} holds no register accesses and no tasks")
    trace, made = _program_trace(program), recorded_submit(program)
    if made is None:
        return trace
    reason = f"source: {made.source}; {made.outcome}" if made.source else made.outcome
    outcome = _OUTCOMES.get(made.outcome, "failed")
    first = 0 if len(trace) else None
    listed = LoggedSubmit(
        first, None, made.sizes.td_count, made.sizes.td_size, outcome, reason, {}, len(trace), made.seconds
    )
    return replace(trace, recorded_submits=(listed,))


def _program_trace(program: Program) -> Trace:
    """Writes keep their order, superseded ones included. Each task's header is a line, not events."""
    chain = program.chain
    packets = [layout.packets for layout in chain.layouts]
    counts = np.array([sum(len(packet.addresses) for packet in own) for own in packets], np.int64)
    task_counts = counts[chain.layout_ids]
    if (total := int(task_counts.sum())) > limits.MAX_EVENTS:
        raise LimitError(f"{program.name} has more than {limits.MAX_EVENTS:,} writes, the limit for a trace")
    written = [
        (p.position + 1 + at, address)
        for own in packets
        for p in own
        for at, address in enumerate(p.addresses)
    ]
    positions, addresses = np.array(written, np.int64).reshape(-1, 2).T
    addresses, site_of = np.unique(addresses, return_inverse=True)
    starts = np.cumsum(task_counts) - task_counts
    task = np.repeat(np.arange(len(chain), dtype=np.uint32), task_counts)
    to_layout = (np.cumsum(counts) - counts)[chain.layout_ids] - starts
    site, word = np.empty(total, np.min_scalar_type(len(addresses))), np.empty(total, np.uint32)
    for part in batches(total):
        in_layout = np.arange(part.start, part.stop) + to_layout[task[part]]
        site[part], word[part] = site_of[in_layout], chain.offsets[task[part]] // 4 + positions[in_layout]
    sites = np.zeros(len(addresses), SITE)
    sites["address"] = addresses
    sites["name"] = sites["caller"] = sites["device"] = sites["cpu"] = NONE
    sites["width"], sites["flags"] = 4, WRITE
    notes = np.zeros(len(chain), NOTE)
    notes["line"], notes["event"], notes["kind"] = starts + np.arange(len(chain)), starts, NoteKind.HEADING
    columns = Columns(
        format=program.kind,
        site=site,
        value=np.frombuffer(chain.data, "<u4", len(chain.data) // 4)[word],
        line=np.arange(1, total + 1, dtype=np.uint32) + task,
        time=None,
        sites=sites,
        notes=notes,
        writes=total,
        synthetic=program.synthetic,
        warnings=tuple(str(problem) for problem in program.problems if problem.severity == "warning"),
    )
    damage = tuple(
        f"{program.name}: {problem}" for problem in program.problems if problem.severity == "error"
    )
    return Trace(
        program.name, columns, _TaskLines(program, columns, word), program.table, chain=chain, damage=damage
    )


class _TaskLines:
    """In place of a log's text: a heading for each task, and where each word is in the file."""

    def __init__(self, program: Program, columns: Columns, word: NDArray[np.uint32]) -> None:
        self._program, self._value, self._word = program, columns.value, word
        self._headings: Indexes = columns.notes["line"].astype(np.int64)

    def line(self, number: int) -> str:
        program, task = self._program, int(self._headings.searchsorted(number, "right")) - 1
        if number == self._headings[task]:
            header = " ".join(f"{word:08x}" for word in program.chain[task].header)
            return f"task {task}: {program.meaning(task).operation}; header {header}"
        event = number - task - 1
        offset = program.chain_offset + 4 * int(self._word[event])
        return f"task {task}, offset {offset:#x}: {self._value[event]:#010x}"

    def blocks(self, first: int = 0) -> Iterator[str]:
        for part in batches(len(self._word) + len(self._headings), first):
            yield "".join(self.line(number) + "\n" for number in range(part.start, part.stop))
