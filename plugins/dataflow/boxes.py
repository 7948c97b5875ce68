"""The boxes of a dataflow graph: one for each task, or folded, one for each layer."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from plugins.dataflow.flow import Flow
from workbench.plugin_api import LayerGroup, Read


class TaskBox(NamedTuple):
    tasks: tuple[int, ...]
    layer: str = ""  # its name, if the box stands for one


class Boxes:
    """They are numbered so that data flows only from a box to a later one."""

    def __init__(self, flow: Flow, layers: Sequence[LayerGroup] = ()) -> None:
        self.flow = flow
        self.all = _folded(flow, layers) if layers else [TaskBox((task,)) for task in range(len(flow))]
        self.of_task = {task: number for number, box in enumerate(self.all) for task in box.tasks}
        self.reads: list[list[Read]] = [
            [read for task in box.tasks for read in flow.reads[task] if self._writer(read) != number]
            for number, box in enumerate(self.all)
        ]
        """By box, what it reads from outside itself."""
        self.writers = [
            sorted({writer for read in reads if (writer := self._writer(read)) is not None})
            for reads in self.reads
        ]
        self.readers: dict[int, list[int]] = defaultdict(list)
        self.output_slots: dict[int, set[int]] = defaultdict(set)
        for reader, writers in enumerate(self.writers):
            for writer in writers:
                self.readers[writer].append(reader)
        for task, slot in flow.output_slots.items():
            self.output_slots[self.of_task[task]].add(slot)

    def __len__(self) -> int:
        return len(self.all)

    def _writer(self, read: Read) -> int | None:
        return None if read.writer is None else self.of_task[read.writer]


def _folded(flow: Flow, layers: Sequence[LayerGroup]) -> list[TaskBox]:
    """A task that feeds another layer before its own has finished keeps a box to itself."""
    layer_of = {task: layer for layer in layers for task in layer.tasks}
    ends: dict[int, int] = {}  # for each task, the last one in its box
    inside = defaultdict(list)
    for task in reversed(range(len(flow))):
        last = layer_of[task].tasks[-1]
        ends[task] = last if all(ends[reader] >= last for reader in flow.readers.get(task, ())) else task
        inside[ends[task]].append(task)
    return [
        TaskBox(tuple(reversed(tasks)), layer_of[end].title if end == layer_of[end].tasks[-1] else "")
        for end, tasks in sorted(inside.items())
    ]
