"""Explaining a program."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

from decoders.explain.formulas import Formula, Formulas
from decoders.explain.layers import Layer, LayerGroup, find_layers, group_layers
from decoders.explain.wiring import Wiring
from decoders.program import Program
from decoders.progress import Progress, no_progress

_TASKS_PER_REPORT = 128


@dataclass(frozen=True, eq=False)
class Explanation:
    """It comes from the tasks' registers and the capture's tables. Nothing is run."""

    steps: tuple[Formula, ...]  # by task
    layers: tuple[Layer, ...]

    @cached_property
    def groups(self) -> list[LayerGroup]:
        return group_layers(self.layers)

    @cached_property
    def group_of(self) -> dict[int, LayerGroup]:
        """By task."""
        return {task: group for group in self.groups for task in group.tasks}

    def label(self, task: int) -> str:
        """For a listing: its layer's name, or nothing where the task before it is in the same."""
        group = self.group_of[task]
        return "" if self.group_of.get(task - 1) is group else group.title


_explained: WeakKeyDictionary[Program, Explanation] = WeakKeyDictionary()


def explain(program: Program, progress: Progress = no_progress) -> Explanation:
    """It is worked out once for a program, however many views ask. Of a damaged one, the readable tasks'."""
    if program not in _explained:
        wiring = Wiring(program, progress)
        formulas, steps = Formulas(wiring), []
        for task in range(len(program.chain)):
            if task % _TASKS_PER_REPORT == 0:
                progress(task, len(program.chain))
            steps.append(formulas.of_task(task))
        explanation = Explanation(tuple(steps), tuple(find_layers(wiring, progress)))
        _ = explanation.group_of  # or a view would work it out as it paints
        _explained[program] = explanation
    return _explained[program]
