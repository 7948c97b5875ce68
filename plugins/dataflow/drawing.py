"""How the graph looks. The pane and the SVG export draw through this, each on a surface of its own."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from plugins.dataflow.flow import Flow, memory_of
from plugins.dataflow.layout import TASK_HEIGHT, GraphLink, GraphNode, NodeKind
from workbench.plugin_api import Engine, format_shape

Point = tuple[float, float]
Style = Literal["title", "body", "small"]
FONT_PIXELS: dict[Style, int] = {"title": 13, "body": 12, "small": 11}

_MEMORIES = ("DRAM", "scratch", "L2", "chained")
_DASHES: dict[str, tuple[float, ...]] = {"L2": (5, 2.5), "chained": (1.5, 2), "unknown": (1.5, 4)}
_TITLE_LETTERS = 14
_FOOTER_HEIGHT, _PADDING, _ARROW, _PORT_GAP = 17, 6, 6, 9


@dataclass(frozen=True)
class Palette:
    """The defaults are those of exported pictures."""

    background: str = "#ffffff"
    text: str = "#1d2229"
    muted: str = "#646d7a"
    neural: str = "#1763cf"
    planar: str = "#0b8491"
    output: str = "#19773a"
    scratch: str = "#b8500a"
    on_chip: str = "#8546cf"
    error: str = "#c62a32"

    def tint(self, colour: str, strength: float) -> str:
        """The background, with some of `colour` in it."""
        pairs = zip(bytes.fromhex(self.background[1:]), bytes.fromhex(colour[1:]), strict=True)
        return "#" + bytes(round(under + (over - under) * strength) for under, over in pairs).hex()

    def of_memory(self, memory: str) -> str:
        return {"scratch": self.scratch, "L2": self.on_chip, "chained": self.on_chip}.get(memory, self.muted)

    def of_engine(self, engine: Engine) -> str:
        return {Engine.NEURAL: self.neural, Engine.PLANAR: self.planar}.get(engine, self.error)

    def of_kind(self, kind: NodeKind) -> str:
        return {NodeKind.OUTPUT: self.output, NodeKind.UNWRITTEN: self.error}.get(kind, self.muted)


class Pen(NamedTuple):
    colour: str
    width: float = 1
    dashes: tuple[float, ...] = ()


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Surface(Protocol):
    def box(self, box: Box, radius: float, fill: str, pen: Pen | None) -> None: ...

    def text(self, box: Box, text: str, style: Style, colour: str, align: str = "left") -> None:
        """One line, shortened to fit. `align` is left, centre or right."""

    def curve(self, points: list[Point], pen: Pen) -> None:
        """A line that passes level through each point."""

    def polygon(self, points: list[Point], fill: str) -> None: ...


def box_of(node: GraphNode) -> Box:
    return Box(node.x, node.y - node.height / 2, node.width, node.height)


def describe_node(flow: Flow, node: GraphNode, most_reads: int = 12) -> str:
    """A node's tooltip: all that it may have had no room for."""
    program = flow.program
    if node.kind is NodeKind.OUTPUT:
        return f"Output {node.label}"
    if node.box and node.box.layer:
        lines = [f"Task {task}: {program.meaning(task).operation}" for task in node.box.tasks[:most_reads]]
        more = ["…"] if len(node.box.tasks) > most_reads else []
        return "\n".join([node.box.layer, *lines, *more])
    reads = flow.reads[node.task] if node.kind is NodeKind.TASK else node.reads
    lines = [f"Task {read.task} reads {flow.describe(read)}" for read in reads[:most_reads]]
    lines += [f"and {len(reads) - most_reads:,} more"] if len(reads) > most_reads else []
    if node.kind is NodeKind.TASK:
        meaning = program.meaning(node.task)
        lines = [line.replace(f"Task {node.task} reads", "Reads") for line in lines]
        lines.insert(0, f"Task {node.task}: {meaning.operation} ({meaning.engine})")
        lines.append(f"Writes {program.writes(node.task)}, {format_shape(meaning.result.shape)}")
    return "\n".join(lines)


class Painter:
    def __init__(self, flow: Flow, surface: Surface, palette: Palette, selected: int | None = None) -> None:
        self._flow, self._surface, self._palette, self._selected = flow, surface, palette, selected

    def draw(self, nodes: Iterable[GraphNode], links: Collection[GraphLink]) -> None:
        for link in sorted(links, key=self._is_selected):
            self.link(link)
        for node in nodes:
            self.node(node)

    def _is_selected(self, link: GraphLink) -> bool:
        ends = link.path[0], link.path[-1]
        return any(end.stands_for(self._selected) for end in ends)

    def link(self, link: GraphLink) -> None:
        source, *lanes, target = link.path
        points = [(source.x + source.width, source.y)]
        for lane in lanes:
            points += [(lane.x, lane.y), (lane.x + lane.width, lane.y)]
        points.append((target.x, _port(link.path[-2], target)))
        _arrow(self._surface, self._palette, points, link.memory, 2.2 if self._is_selected(link) else 1.2)

    def node(self, node: GraphNode) -> None:
        if node.kind is NodeKind.TASK:
            self._task(node)
            return
        palette, box = self._palette, box_of(node)
        colour = palette.of_kind(node.kind)
        hollow = node.kind in (NodeKind.FAR, NodeKind.WEIGHTS)
        pen = Pen(palette.tint(colour, 0.6), 1, (3, 2) if node.kind is NodeKind.FAR else ())
        radius = 3 if node.kind is NodeKind.WEIGHTS else box.height / 2
        self._surface.box(box, radius, palette.tint(colour, 0 if hollow else 0.1), pen)
        self._surface.text(
            _inset(box), node.caption, "body", palette.muted if hollow else palette.text, "centre"
        )

    def _task(self, node: GraphNode) -> None:
        palette, surface, program = self._palette, self._surface, self._flow.program
        meaning, box = program.meaning(node.task), box_of(node)
        colour, memory = palette.of_engine(meaning.engine), memory_of(meaning.result)
        selected = node.stands_for(self._selected)
        if selected:
            halo = Box(box.x - 3, box.y - 3, box.width + 6, box.height + 6)
            surface.box(halo, 9, palette.tint(colour, 0.3), None)
        pen = Pen(colour, 2) if selected else Pen(palette.tint(colour, 0.7))
        surface.box(box, 6, palette.tint(colour, 0.11), pen)
        top = box.y + TASK_HEIGHT - _FOOTER_HEIGHT - 2
        footer = Box(box.x + 2, top, box.width - 4, _FOOTER_HEIGHT)
        surface.box(footer, 4, palette.background, None)
        inner = _inset(box)
        title = _short_operation(meaning.operation)
        number = f"{node.task} {meaning.engine if meaning.engine is not Engine.UNKNOWN else '?'}"
        if node.box and node.box.layer:
            first, last = node.box.tasks[0], node.task
            title, number = node.box.layer, number if first == last else f"{first}…{last}"
        surface.text(inner._replace(y=box.y + 3, height=17), title, "title", palette.text)
        second = inner._replace(y=box.y + 19, height=14)
        surface.text(second, number, "small", colour)
        taken = 6.6 * len(number) + 2
        shape = second._replace(x=second.x + taken, width=second.width - taken)
        surface.text(shape, _short_shape(meaning.result.shape), "small", palette.muted, "right")
        written = inner._replace(y=top, height=_FOOTER_HEIGHT)
        surface.text(written, program.writes(node.task), "small", palette.of_memory(memory))
        if node.far_readers:
            x, y = box.x + box.width, node.y + (16 if node.near_readers else 0)
            _arrow(surface, palette, [(x, y), (x + 16, y)], memory)


def draw_legend(surface: Surface, palette: Palette, x: float, y: float) -> None:
    """The key to the lines, centred on the height `y`."""
    for memory in _MEMORIES:
        _arrow(surface, palette, [(x, y), (x + 28, y)], memory)
        width = 7.0 * len(memory) + 8
        surface.text(Box(x + 32, y - 8, width, 16), memory, "small", palette.muted)
        x += 38 + width


def _arrow(surface: Surface, palette: Palette, points: list[Point], memory: str, width: float = 1.2) -> None:
    (x, y), colour = points[-1], palette.of_memory(memory)
    surface.curve([*points[:-1], (x - _ARROW, y)], Pen(colour, width, _DASHES.get(memory, ())))
    surface.polygon([(x, y), (x - _ARROW - 1, y - 3.5), (x - _ARROW - 1, y + 3.5)], colour)


def _inset(box: Box) -> Box:
    return box._replace(x=box.x + _PADDING, width=box.width - 2 * _PADDING)


def _short_operation(operation: str) -> str:
    """Where there is no room for all, a convolution's channels go first: its shape is on the next line."""
    return re.sub(r", \d+→\d+", "", operation) if len(operation) > _TITLE_LETTERS else operation


def _short_shape(shape: tuple[int, int, int, int]) -> str:
    """Channels, height and width, after the groups if there are several."""
    return format_shape(shape).removeprefix("1x")


def _port(source: GraphNode, target: GraphNode) -> float:
    """Where a line meets its target: level with the source if that is the only one, else in its turn."""
    if target.kind is not NodeKind.TASK or abs(source.y - target.y) < 1:
        return target.y
    same_side = sum(
        1 <= (other.y - target.y) * (1 if source.y > target.y else -1) <= abs(source.y - target.y)
        for other in target.sources
    )
    return target.y + min(same_side * _PORT_GAP, 2.4 * _PORT_GAP) * (1 if source.y > target.y else -1)
