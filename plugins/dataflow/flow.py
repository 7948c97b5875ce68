"""A program's dataflow, with its parts named as the user knows them."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from workbench.plugin_api import (
    KERNEL,
    SCRATCH_SLOT,
    Dataflow,
    Place,
    Program,
    Progress,
    Read,
    Stream,
    counted,
    format_bytes,
    markdown_text,
    no_progress,
    number_list,
)

_MOST_LISTED = 200  # tasks of one finding


def memory_of(where: Read | Stream) -> str:
    """`DRAM`, `scratch`, `L2`, `chained` or `unknown`."""
    return "scratch" if where.slot == SCRATCH_SLOT else str(where.place)


def named_tasks(tasks: list[int], most: int | None = None) -> str:
    """`task 3` or `tasks 0-15, 20`."""
    listed = number_list(tasks[:most])
    more = ", …" if most is not None and len(tasks) > most else ""
    return f"tasks {listed}{more}" if len(tasks) > 1 else f"task {listed}"


def _by_first(edges: list[tuple[int, int]]) -> dict[int, list[int]]:
    grouped = defaultdict(list)
    for earlier, later in edges:
        grouped[earlier].append(later)
    return dict(grouped)


class Flow:
    def __init__(self, program: Program, progress: Progress = no_progress) -> None:
        self.program = program
        self.dataflow = Dataflow(program.meanings, progress)
        self.reads: list[list[Read]] = [[] for _ in program.chain.offsets]
        """By task."""
        for read in self.dataflow.reads:
            self.reads[read.task].append(read)
        self.readers = _by_first(self.dataflow.edges)
        self.output_slots = {
            task: slot for slot, tasks in self.dataflow.final_writers.items() for task in tasks
        }
        """The slot of each task whose result is still in an output when the chain ends."""
        self.overwriters = _by_first(self.dataflow.ordering)
        self.unwritten = [read for read in self.dataflow.reads if read.unwritten]
        self.unused = [
            task
            for task, meaning in enumerate(program.meanings)
            if task not in self.readers and task not in self.output_slots
            if meaning.result.place is not Place.UNKNOWN
        ]
        """The tasks whose result no task reads and no output keeps."""
        self._names: dict[tuple[int | None, bool], str] = {}

    def __len__(self) -> int:
        return len(self.reads)

    def writers(self, task: int) -> list[int]:
        return sorted({read.writer for read in self.reads[task] if read.writer is not None})

    def slot_name(self, slot: int | None, *, written: bool) -> str:
        if (slot, written) not in self._names:
            direction = "output" if written else "input"
            self._names[slot, written] = (
                "no slot" if slot is None else self.program.slot_name(slot, direction)
            )
        return self._names[slot, written]

    def name(self, read: Read) -> str:
        """The tensor or the memory that a read lies in."""
        if read.place is Place.DRAM:
            return self.slot_name(read.slot, written=read.writer is not None)
        return {Place.L2: "L2", Place.CHAINED: "chained input"}.get(read.place, "unknown place")

    def span(self, read: Read) -> str:
        """`scratch 0x0-0x3fffff (4 MiB)`."""
        if read.place not in (Place.DRAM, Place.L2) or not read.size:
            return self.name(read)
        if not read.exact:
            return f"{self.name(read)}+{read.start:#x} (extent unsure)"
        gaps = ", with gaps" if read.size < read.end - read.start else ""
        return f"{self.name(read)} {read.start:#x}-{read.end - 1:#x} ({format_bytes(read.size)}{gaps})"

    def describe(self, read: Read) -> str:
        """`kernel: scratch 0x0-0xff (256 B) from task 2`."""
        origin = ", which no task wrote" if read.unwritten else ""
        if read.writer is not None:
            origin = f" from task {read.writer}"
        return f"{KERNEL + ': ' if read.role == KERNEL else ''}{self.span(read)}{origin}"

    @cached_property
    def caveat(self) -> str:
        """Why edges may be missing or wrong, if there is a reason."""
        if self.program.damaged:
            return "The file is damaged: these are the tasks that could be read."
        meanings = self.program.meanings
        if doubted := [task for task, meaning in meanings.distinct() if meaning.doubts]:
            first = f"Task {doubted[0]} is in doubt ({meanings[doubted[0]].doubts[0]})"
            return (
                f"{first}, and others too: edges may be wrong."
                if doubted[1:]
                else f"{first}: its edges may be wrong."
            )
        return ""

    def warnings(self) -> list[str]:
        found = [self.caveat] if self.caveat else []
        if self.unwritten:
            first, more = self.unwritten[0], len(self.unwritten) - 1
            text = f"Task {first.task} reads {self.describe(first)}"
            found.append(text + (f"; there are {more:,} more such reads." if more else "."))
        return found

    def summary(self) -> str:
        return f"{counted(len(self), 'task')}, {counted(len(self.dataflow.edges), 'data edge')}"

    def finding(self) -> str:
        """The graph as a notebook entry, in Markdown, with the byte ranges behind each edge."""
        lines = [f"Dataflow: {self.summary()}", ""]
        lines += ["From the tasks' registers, by the last writer of each byte range. Nothing was run.", ""]
        for task in range(min(len(self), _MOST_LISTED)):
            reads = "; ".join(map(self.describe, self.reads[task][:_MOST_LISTED]))
            operation = self.program.meaning(task).operation
            line = f"{task} {operation}: reads {reads}; writes {self.program.writes(task)}"
            lines.append("    " + " ".join(line.split()))  # a code block, which no name can break out of
        if len(self) > _MOST_LISTED:
            lines.append(f"    and {len(self) - _MOST_LISTED:,} more tasks")
        return "\n".join([*lines, "", *map(markdown_text, self.warnings())]).strip()

    def to_json(self) -> dict[str, Any]:
        return {
            "edges": self.dataflow.edges,
            "ordering": self.dataflow.ordering,
            "tasks": list(map(self._task_json, range(len(self)))),
            "unused": self.unused,
            "warnings": self.warnings(),
        }

    def _task_json(self, task: int) -> dict[str, Any]:
        meaning = self.program.meaning(task)
        reads = [
            {
                "role": read.role,
                "name": self.name(read),
                "memory": memory_of(read),
                "slot": read.slot,
                "start": hex(read.start),
                "end": hex(read.end),
                "bytes": read.size,
                "writer": read.writer,
                "exact": read.exact,
            }
            for read in self.reads[task]
        ]
        return {"operation": meaning.operation, "reads": reads, "writes": self.program.writes(task)}
