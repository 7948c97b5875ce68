"""Places a dataflow graph in columns from left to right, wrapping a long one into bands like lines of text.

No line is long: a source that is far away, or in another band, is repeated as a small node beside its reader.
So the work is linear in the tasks, and any part of the picture can be read on its own.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from plugins.dataflow.boxes import Boxes, TaskBox
from plugins.dataflow.flow import Flow, memory_of
from workbench.plugin_api import FIRST_TENSOR_SLOT, KERNEL, LayerGroup, Progress, Read, no_progress

TASK_HEIGHT, MARGIN = 54, 10
_TASK_WIDTH, _TENSOR_HEIGHT, _LETTER_WIDTH = 128, 22, 7.4
_COLUMN_GAP, _ROW_GAP, _BAND_GAP, _LANE_HEIGHT = 28, 8, 44, 6
_STUB_WIDTH = 8  # of the arrow that leaves a task for far readers, past the margin
_MOST_ROWS = 16  # tasks in one column
_MOST_FAR_SOURCES = 6  # drawn one by one for a task; more become one node
_REACH = 6  # columns that a line may span
_LEAST_BAND_COLUMNS = 12
_BAND_SHAPE = 2.0  # times the square root of the columns: a page some four times as wide as high
_TASKS_PER_REPORT = 1024


class NodeKind(StrEnum):
    TASK = "task"
    INPUT = "input"
    WEIGHTS = "weights"
    OUTPUT = "output"
    UNWRITTEN = "unwritten"  # memory that no task wrote
    FAR = "far"  # stands for tasks that are drawn elsewhere
    LANE = "lane"  # not drawn: where a line crosses a column


@dataclass(slots=True, eq=False)
class GraphNode:
    kind: NodeKind
    task: int  # the task itself; else the one that a click on it selects
    label: str = ""
    x: float = 0  # left edge
    y: float = 0  # centre
    width: float = _TASK_WIDTH
    sources: list["GraphNode"] = field(default_factory=list, repr=False)
    targets: list["GraphNode"] = field(default_factory=list, repr=False)
    reads: list[Read] = field(default_factory=list, repr=False)  # what is read through a node that is no task
    near_readers: bool = False
    far_readers: bool = False
    box: TaskBox | None = None  # of a TASK node, whose `task` is the last in it

    def stands_for(self, task: int | None) -> bool:
        return task in self.box.tasks if self.box else self.kind is NodeKind.FAR and task == self.task

    @property
    def caption(self) -> str:
        return f"unwritten {self.label}" if self.kind is NodeKind.UNWRITTEN else self.label

    @property
    def height(self) -> int:
        return _HEIGHTS.get(self.kind, _TENSOR_HEIGHT)


_HEIGHTS = {NodeKind.TASK: TASK_HEIGHT, NodeKind.LANE: _LANE_HEIGHT}
_WEIGHTS = {NodeKind.TASK: 1000.0, NodeKind.LANE: 10.0}  # in a crowded column, the light nodes give way


class GraphLink(NamedTuple):
    path: tuple[GraphNode, ...]  # the source, any lanes, and the target
    memory: str


class Picture(NamedTuple):
    tasks: list[GraphNode]  # by task
    nodes: list[GraphNode]  # everything but the lanes
    links: list[GraphLink]
    width: float
    height: float


def lay_out(flow: Flow, progress: Progress = no_progress, layers: Sequence[LayerGroup] = ()) -> Picture:
    """With `layers`, each is drawn as one box."""
    boxes = Boxes(flow, layers)
    columns = _columns(boxes)
    count = max(columns, default=0) + 1
    per_band = max(_LEAST_BAND_COLUMNS, round(_BAND_SHAPE * math.sqrt(max(count, len(boxes) / 2))))
    per_band = math.ceil(count / math.ceil(count / per_band))  # the last band about as long as the others
    builder = _Builder(boxes, columns, per_band)
    for box in range(len(boxes)):
        if box % _TASKS_PER_REPORT == 0:
            progress(box, 2 * len(boxes))
        builder.join(box)
    top, width, nodes = float(MARGIN), 0.0, list[GraphNode]()
    for number, band in sorted(builder.bands.items()):
        progress(len(builder.bands) + number, 2 * len(builder.bands))
        members = _arrange(band)
        highest = min(node.y - node.height / 2 for node in members)
        for node in members:
            node.y += top - highest
        top = max(node.y + node.height / 2 for node in members) + _BAND_GAP
        width = max(width, _spread(band))
        nodes += (node for node in members if node.kind is not NodeKind.LANE)
    for node in {node for link in builder.links for node in link.path}:
        node.near_readers, node.targets = (
            bool(node.targets),
            [],
        )  # a cycle would keep an old graph alive
    by_task = [builder.nodes[boxes.of_task[task]] for task in range(len(flow))]
    return Picture(
        by_task, nodes, builder.links, width + MARGIN + _STUB_WIDTH, max(top - _BAND_GAP, 0) + MARGIN
    )


def _columns(boxes: Boxes) -> list[int]:
    """Each box's column. Parts that share no data follow one another, with room between for tensors."""
    columns, start = [0] * len(boxes), 0
    for part in _parts(boxes):
        rows: Counter[int] = Counter()
        full: dict[int, int] = {}  # from a full column to a later one that may have room
        for box in part:
            column = wanted = max((columns[writer] + 1 for writer in boxes.writers[box]), default=start)
            while column in full:
                column = full[column]
            if column != wanted:
                full[wanted] = column
            columns[box] = column
            rows[column] += 1
            if rows[column] == _MOST_ROWS:
                full[column] = column + 1
        for box in reversed(part):  # then as close to its first reader as there is room for
            latest = min((columns[reader] for reader in boxes.readers.get(box, ())), default=0) - 1
            if latest > columns[box] and rows[latest] < _MOST_ROWS and not boxes.writers[box]:
                rows[columns[box]] -= 1
                rows[latest] += 1
                columns[box] = latest
        start = max(rows) + 2 + any(box in boxes.output_slots for box in part)
    return columns


def _parts(boxes: Boxes) -> list[list[int]]:
    """The boxes that are joined by data, or by an input or an output, in chain order."""
    leaders = list(range(len(boxes)))

    def leader(box: int) -> int:
        while leaders[box] != box:
            leaders[box] = box = leaders[leaders[box]]
        return box

    users: dict[int, int] = {}  # by slot, the first box
    uses = [
        (box, read.slot) for box, reads in enumerate(boxes.reads) for read in reads if read.writer is None
    ]
    uses += [(box, slot) for box, slots in boxes.output_slots.items() for slot in slots]
    edges = [(writer, box) for box, writers in enumerate(boxes.writers) for writer in writers]
    shared = [
        (users.setdefault(slot, box), box)
        for box, slot in uses
        if slot is not None and slot >= FIRST_TENSOR_SLOT
    ]
    for first, second in (*edges, *shared):
        leaders[leader(second)] = leader(first)
    parts = defaultdict(list)
    for box in range(len(boxes)):
        parts[leader(box)].append(box)
    return list(parts.values())


class _Builder:
    """Makes the nodes and links. In a band, column 0 is kept for what its first tasks read."""

    def __init__(self, boxes: Boxes, columns: list[int], per_band: int) -> None:
        self._boxes = boxes
        self._places = [(column // per_band, column % per_band + 1) for column in columns]
        self._shared: dict[tuple[int, int, NodeKind, object], GraphNode] = {}
        self.bands: dict[int, dict[int, list[GraphNode]]] = defaultdict(lambda: defaultdict(list))
        self.links: list[GraphLink] = []
        self.nodes: list[GraphNode] = []
        """By box."""
        for place, box in zip(self._places, boxes.all, strict=True):
            self.nodes.append(self._node(*place, NodeKind.TASK, box, box.tasks[-1]))
            self.nodes[-1].box = box

    def _node(
        self, band: int, column: int, kind: NodeKind, key: object, task: int, label: str = ""
    ) -> GraphNode:
        node = self._shared.get((band, column, kind, key))
        if node is None:
            node = self._shared[band, column, kind, key] = GraphNode(kind, task, label)
            self.bands[band][column].append(node)
        return node

    def _link(self, memory: str, *path: GraphNode) -> None:
        self.links.append(GraphLink(path, memory))
        for source, target in pairwise(path):
            source.targets.append(target)
            target.sources.append(source)

    def join(self, box: int) -> None:
        """Link a box to all that it reads, and to its outputs."""
        boxes, node, (band, column) = self._boxes, self.nodes[box], self._places[box]
        flow, task, writers = boxes.flow, node.task, boxes.writers[box]
        reach = _REACH if len(writers) <= _MOST_ROWS else 1  # or the lanes would dwarf the tasks
        leftmost = column - reach
        far = {writer for writer in writers if not (band, leftmost) <= self._places[writer]}
        linked: set[GraphNode] = set()
        for read in boxes.reads[box]:
            if read.writer is None:
                label = flow.name(read)
                kind = (
                    NodeKind.UNWRITTEN
                    if read.unwritten
                    else NodeKind.WEIGHTS
                    if read.role == KERNEL
                    else NodeKind.INPUT
                )
                path = [self._node(band, column - 1, kind, label, task, label)]
            elif (writer := boxes.of_task[read.writer]) in far:
                self.nodes[writer].far_readers = True
                label = (
                    f"from {len(far):,} tasks" if len(far) > _MOST_FAR_SOURCES else f"from task {read.writer}"
                )
                key = (task,) if len(far) > _MOST_FAR_SOURCES else read.writer
                path = [self._node(band, column - 1, NodeKind.FAR, key, read.writer, label)]
            else:
                crossed = range(self._places[writer][1] + 1, column)
                path = [self.nodes[writer]]
                path += (self._node(band, lane, NodeKind.LANE, writer, read.writer) for lane in crossed)
            if path[0].kind is not NodeKind.TASK:
                path[0].reads.append(read)
            if path[0] not in linked:
                linked.add(path[0])
                self._link(memory_of(read), *path, node)
        for slot in sorted(boxes.output_slots.get(box, ())):
            label = flow.slot_name(slot, written=True)
            self._link("DRAM", node, self._node(band, column + 1, NodeKind.OUTPUT, slot, task, label))


def _spread(band: dict[int, list[GraphNode]]) -> float:
    """Set the columns side by side, and return where they end. One of tensors alone may be narrower."""
    x = MARGIN - _COLUMN_GAP
    for _, column in sorted(band.items()):
        needed = max(_TASK_WIDTH if not n.label else 24 + _LETTER_WIDTH * len(n.caption) for n in column)
        width = min(round(needed), _TASK_WIDTH)
        for node in column:
            node.x, node.width = x + _COLUMN_GAP, width
        x += _COLUMN_GAP + width
    return x


_BESIDE_READER = (NodeKind.INPUT, NodeKind.WEIGHTS, NodeKind.UNWRITTEN, NodeKind.FAR)


def _arrange(band: dict[int, list[GraphNode]]) -> list[GraphNode]:
    """Give each node its height: first the tasks, level with their neighbours, then what they read."""
    columns = [band[column] for column in sorted(band)]
    spine = [[node for node in column if node.kind not in _BESIDE_READER] for column in columns]
    if any(len(column) > 1 for column in spine):
        for column in spine:
            _settle(column, [_level(_in_spine(node.sources), node) for node in column])
        for column in reversed(spine):
            _settle(column, [_level(node.targets, node) for node in column])
        for column in spine:
            _settle(column, [_level(_in_spine(node.sources), node) for node in column])
    for column in reversed(columns):
        _settle(column, [_beside(node) if node.kind in _BESIDE_READER else node.y for node in column])
    return [node for column in columns for node in column]


def _in_spine(nodes: list[GraphNode]) -> list[GraphNode]:
    return [node for node in nodes if node.kind not in _BESIDE_READER]


def _level(neighbours: list[GraphNode], node: GraphNode) -> float:
    """The height of a node's neighbours, where tasks count most so that chains of them stay straight."""
    if not neighbours:
        return node.y
    weights = [_WEIGHTS.get(neighbour.kind, 1.0) for neighbour in neighbours]
    return sum(other.y * weight for other, weight in zip(neighbours, weights, strict=True)) / sum(weights)


def _beside(node: GraphNode) -> float:
    """Level with its readers, or just below the tasks that feed the first of them."""
    feeders = [source.y for source in node.targets[0].sources if source.kind is NodeKind.TASK]
    return max(feeders) + 0.5 if feeders else _level(node.targets, node)


def _settle(nodes: list[GraphNode], wanted: list[float]) -> None:
    """Put the nodes as near their wanted heights as they can be without touching (isotonic regression)."""
    if len(nodes) == 1:
        nodes[0].y = wanted[0]
        return
    blocks: list[tuple[float, float, list[tuple[GraphNode, float]]]] = []  # shift, weight, nodes with offsets
    bottom = 0.0
    for index in sorted(range(len(nodes)), key=wanted.__getitem__):
        node = nodes[index]
        offset = bottom + node.height / 2
        bottom += node.height + _ROW_GAP
        shift, weight, members = wanted[index] - offset, _WEIGHTS.get(node.kind, 1.0), [(node, offset)]
        while blocks and blocks[-1][0] > shift:
            above, above_weight, above_members = blocks.pop()
            shift = (shift * weight + above * above_weight) / (weight + above_weight)
            above_members += members
            weight, members = weight + above_weight, above_members
        blocks.append((shift, weight, members))
    for shift, _, members in blocks:
        for node, offset in members:
            node.y = shift + offset
