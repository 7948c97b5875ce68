"""Finds the axes of a plan's buffers that must change together.

An axis of size 1 leaves no trace in a task's strides. Where the input grows along one, it is carried from
task to task here: in the same position if that is free, and never along an axis that the task folds.
"""

from dataclasses import replace

from decoders.building.plan import FOLDED_AXES, LOOPS, BufferView, PlannedBuffer, PlannedTask, Span, Use
from decoders.building.reshaping.classes import Classes
from decoders.building.reshaping.frames import task_axis

Axis = tuple[PlannedBuffer, str]
_PICKING_ORDER = "WCGHD"  # the axes with the fewest choices first


def mixes_channels(task: PlannedTask) -> bool:
    """Whether the number of its outputs is independent of that of its inputs."""
    c = task.convolution
    if c is None:
        return False
    return not c.unicast or (not c.weighted and c.fold is not None and c.outputs == 1)


def slides(task: PlannedTask, axis: str) -> bool:
    """Whether a kernel, a stride or padding comes between the sizes of its source and its result."""
    c = task.convolution
    if c is None or axis not in "HW":
        return False
    at = "HW".index(axis)
    resized = task.sources[0].size(axis) != task.result.size(axis)
    return c.kernel[at] > 1 or c.layer_stride[at] > 1 or resized


def axis_of(view: BufferView, mine: str) -> Axis:
    """What one of a task's axes changes with. A part of its own size stands for itself."""
    span = view.spans[mine]
    return view.buffer, f"{span.axis} from {view.starts.get(span.axis, 0)}" if span.own_size else span.axis


def with_own_sizes(task: PlannedTask, *, alone: bool) -> PlannedTask:
    """Marks the slice that a lone task reads, and the part of a concatenation that a task writes.

    Any other part is a share of work that is split, and changes in proportion.
    """
    if alone:
        return replace(task, sources=tuple(map(_marked, task.sources)))
    appends = all(view.whole for view in task.reads) and not mixes_channels(task)
    return replace(task, result=_marked(task.result)) if appends else task


def _marked(view: BufferView) -> BufferView:
    spans = {
        mine: span._replace(own_size=span.size * span.step < view.buffer.extents[span.axis])
        for mine, span in view.spans.items()
    }
    return replace(view, spans=spans)


class SharedAxes:
    def __init__(self) -> None:
        self.classes = Classes[Axis]()
        self._growing: dict[Axis, str] = {}  # those of size 1, each with the tensor's axis that it came from

    def grow(self, axis: Axis, home: str) -> None:
        self._growing[axis] = home

    @property
    def any_grows(self) -> bool:
        return bool(self._growing)

    def follow(self, task: PlannedTask, *, new_outputs: bool) -> PlannedTask:
        """The task with spans along the axes that grow too. Its axes are joined with its buffers'."""
        carried: dict[str, Axis] = {}  # by the task's axis
        for view in task.sources:
            self._join(task, view, carried)
        sources = tuple(self._with_growing(task, view, carried) for view in task.sources)
        for view in sources:
            self._join(task, view, carried)
        outgoing = {
            mine: axis for mine, axis in carried.items() if not (task.reduces and mine in FOLDED_AXES)
        }
        derived = {
            mine: self._growing.get(axis, mine) for mine, axis in outgoing.items() if slides(task, mine)
        }
        if mixes_channels(task):
            outgoing.pop("C", None)
            derived |= {"C": "C"} if new_outputs else {}
        matrix = task.matrix and self._matrix(task, task.matrix, carried, outgoing)
        result = task.result
        for mine in sorted({*outgoing, *derived}, key=(_PICKING_ORDER + LOOPS).index):
            home = derived.get(mine) or self._growing.get(outgoing[mine])
            if mine not in result.spans and home:
                result = self._with_result_axis(task, result, mine, outgoing.get(mine), home)
            if mine in result.spans and mine not in derived:
                self.classes.join(outgoing[mine], axis_of(result, mine))
        return replace(task, sources=sources, result=result, matrix=matrix)

    def _join(self, task: PlannedTask, view: BufferView, carried: dict[str, Axis]) -> None:
        for mine in view.spans:
            if not (task.shifts_and_scales and mine == "H" and view.buffer is task.sources[1].buffer):
                self.classes.join(carried.setdefault(mine, axis_of(view, mine)), axis_of(view, mine))

    def _with_growing(self, task: PlannedTask, view: BufferView, carried: dict[str, Axis]) -> BufferView:
        for axis in self._unwalked(view):
            own, stored = (view.buffer, axis), task_axis(axis, transposed=view.transposed)
            if view.buffer.use is Use.INPUT and stored in view.repeated and task.size(stored) > 1:
                task.refuse("it repeats its input along the axis that would grow")
            choices = stored
            if axis != "W":
                wanted = self._carrier(own, carried) or self._open_axes(task, own, stored)
                choices = "".join(mine for mine in wanted if self._is_free(mine, own, carried))
            view = _spanning(task, view, choices, axis)
            carried.setdefault(choices[0], own)
        return view

    def _open_axes(self, task: PlannedTask, axis: Axis, stored: str) -> str:
        """The task's axes that can take one more of a tensor's, best first."""
        c, home = task.convolution, self._growing[axis]
        if task.matrix:
            return "C" if self._carrier(axis, {"C": (task.matrix.buffer, "W")}) else LOOPS
        if c and c.weighted:
            rows = "H" if home == "H" or (home == "C" and not slides(task, "H")) else ""
            inner = "W" if task.result.transposed else "C"  # a matrix product sums over its input's width
            return ("C" if home == inner else "") + rows + LOOPS
        if c and task.result.transposed and not task.steps and axis[0].extents["H"] == 1:
            stored = {"H": "C", "C": "H"}.get(stored, stored)  # it exchanges W with an H of 1
        if task.reduces or task.shifts_and_scales:
            return ("C" if stored == "C" else "") + "G" + LOOPS
        return stored.replace("D", "") + "HG" + LOOPS

    def _matrix(
        self, task: PlannedTask, matrix: BufferView, carried: dict[str, Axis], outgoing: dict[str, Axis]
    ) -> BufferView:
        """Its width is the task's input channels, and its rows are the output channels."""
        loops = {mine: axis for mine, axis in carried.items() if mine in LOOPS}
        for axis in self._unwalked(matrix):
            own = (matrix.buffer, axis)
            rows = "C" if self._growing[own] == "H" and "C" not in matrix.spans else ""
            free = "".join(loop for loop in LOOPS if loop not in loops and loop not in matrix.spans)
            matrix = _spanning(
                task, matrix, "W" if axis == "W" else self._carrier(own, loops) or rows or free, axis
            )
        for mine, span in matrix.spans.items():
            own = (matrix.buffer, span.axis)
            self.classes.join(carried.get("C", own) if mine == "W" else outgoing.setdefault(mine, own), own)
        return matrix

    def _with_result_axis(
        self, task: PlannedTask, view: BufferView, mine: str, source: Axis | None, home: str
    ) -> BufferView:
        buffer, stored = view.buffer, task_axis(mine, transposed=view.transposed)
        axes = "HCGW" if buffer.use is Use.OUTPUT else "GHDCW"
        walked = {span.axis for span in view.spans.values()}
        unit = [axis for axis in axes if buffer.extents[axis] == 1 and axis not in walked]
        shared = [a for a in unit if source and self.classes.of((buffer, a)) == self.classes.of(source)]
        liked = [home] if buffer.use is Use.OUTPUT else [stored, home]
        wanted = ["W"] if stored == "W" else [axis for axis in (*liked, *unit) if axis != "W"]
        free = shared + [axis for axis in wanted if axis in unit and (buffer, axis) not in self._growing]
        if not free:
            task.refuse("its result has no axis left for the one that grows")
        self.grow((buffer, free[0]), home)
        return _spanning(task, view, mine, free[0])

    def _unwalked(self, view: BufferView) -> list[str]:
        """The view's growing axes that it has no span for yet."""
        walked = {span.axis for span in view.spans.values()}
        return [
            axis for axis in _PICKING_ORDER if (view.buffer, axis) in self._growing and axis not in walked
        ]

    def _carrier(self, axis: Axis, carried: dict[str, Axis]) -> str:
        return "".join(
            mine for mine, other in carried.items() if self.classes.of(other) == self.classes.of(axis)
        )

    def _is_free(self, mine: str, axis: Axis, carried: dict[str, Axis]) -> bool:
        return self.classes.of(carried.get(mine, axis)) == self.classes.of(axis)


def _spanning(task: PlannedTask, view: BufferView, choices: str, axis: str) -> BufferView:
    if not choices or choices[0] in view.spans:
        task.refuse("it has no axis left for the one that grows")
    return replace(view, spans={**view.spans, choices[0]: Span(axis, 1)})
