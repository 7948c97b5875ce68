"""The graph as SVG, laid out as the pane shows it, and as DOT for Graphviz."""

import html
import re
from collections import defaultdict
from itertools import pairwise
from unicodedata import east_asian_width

from plugins.dataflow.drawing import (
    FONT_PIXELS,
    Box,
    Painter,
    Palette,
    Pen,
    Point,
    Style,
    describe_node,
    draw_legend,
)
from plugins.dataflow.flow import Flow, memory_of
from plugins.dataflow.layout import MARGIN, Picture
from workbench.plugin_api import Read, format_shape

_LEGEND_HEIGHT, _LEGEND_WIDTH = 24, 360
_CHARACTER_WIDTH = 0.56  # of the font's size, on average
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def _xml(text: str) -> str:
    return html.escape(_printable(text))


def _shortened(text: str, room: float) -> str:
    """`text` within the width of `room` average characters."""
    for count, character in enumerate(text):
        room -= 2 if east_asian_width(character) in "WF" else 1
        if room < 0:
            return text[: max(count - 1, 0)] + "…"
    return text


class _Svg:
    def __init__(self) -> None:
        self.parts: list[str] = []

    def box(self, box: Box, radius: float, fill: str, pen: Pen | None) -> None:
        place = f'x="{box.x:.1f}" y="{box.y:.1f}" width="{box.width:.1f}" height="{box.height:.1f}"'
        self.parts.append(f'<rect {place} rx="{radius:g}" fill="{fill}"{_stroke(pen)}/>')

    def text(self, box: Box, text: str, style: Style, colour: str, align: str = "left") -> None:
        size = FONT_PIXELS[style]
        anchor, across = {"left": ("start", 0), "centre": ("middle", 0.5), "right": ("end", 1)}[align]
        place = f'x="{box.x + across * box.width:.1f}" y="{box.y + box.height / 2 + 0.35 * size:.1f}"'
        look = f'font-size="{size}" fill="{colour}" text-anchor="{anchor}"'
        look += ' font-weight="600"' if style == "title" else ""
        shown = _shortened(text, box.width / (size * _CHARACTER_WIDTH))
        self.parts.append(f"<text {place} {look}>{_xml(shown)}</text>")

    def curve(self, points: list[Point], pen: Pen) -> None:
        steps = (
            f"C{(x0 + x1) / 2:.1f} {y0:.1f} {(x0 + x1) / 2:.1f} {y1:.1f} {x1:.1f} {y1:.1f}"
            for (x0, y0), (x1, y1) in pairwise(points)
        )
        start = f"M{points[0][0]:.1f} {points[0][1]:.1f}"
        self.parts.append(f'<path d="{start}{"".join(steps)}" fill="none"{_stroke(pen)}/>')

    def polygon(self, points: list[Point], fill: str) -> None:
        corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.parts.append(f'<polygon points="{corners}" fill="{fill}"/>')


def _stroke(pen: Pen | None) -> str:
    if pen is None:
        return ""
    dashes = f' stroke-dasharray="{" ".join(map(str, pen.dashes))}"' if pen.dashes else ""
    return f' stroke="{pen.colour}" stroke-width="{pen.width:g}"{dashes}'


def to_svg(flow: Flow, picture: Picture) -> bytes:
    svg, palette = _Svg(), Palette()
    painter = Painter(flow, svg, palette)
    width, height = max(picture.width, _LEGEND_WIDTH), picture.height + _LEGEND_HEIGHT
    svg.box(Box(0, 0, width, height), 0, palette.background, None)
    painter.draw((), picture.links)
    for node in picture.nodes:
        svg.parts.append(f'<g class="{node.kind}"><title>{_xml(describe_node(flow, node))}</title>')
        painter.node(node)
        svg.parts.append("</g>")
    draw_legend(svg, palette, MARGIN, height - _LEGEND_HEIGHT / 2 - 4)
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="Helvetica, Arial, sans-serif">'
    )
    title = f"<title>Dataflow of {_xml(flow.program.name)}</title>"
    return "\n".join([head, title, *svg.parts, "</svg>\n"]).encode()


def _quoted(*lines: str) -> str:
    escaped = (re.sub(r'["\\]', r"\\\g<0>", _printable(line)).replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(line.replace("\n", " ") for line in escaped) + '"'


def to_dot(flow: Flow) -> bytes:
    """One node for each task and tensor. Data edges carry their byte ranges; ordering edges are dotted."""
    program, palette = flow.program, Palette()
    nodes, edges, tensors = [], [], dict[tuple[str, bool], str]()

    def tensor(label: str, *, output: bool, colour: str) -> str:
        if (label, output) not in tensors:
            tensors[label, output] = name = f"tensor{len(tensors)}"
            look = f'shape=oval, color="{colour}", fillcolor="{palette.tint(colour, 0.1)}"'
            nodes.append(f"{name} [label={_quoted(label)}, {look}];")
        return tensors[label, output]

    for task, meaning in enumerate(program.meanings):
        colour = palette.of_engine(meaning.engine)
        result = f"{format_shape(meaning.result.shape)} → {program.writes(task)}"
        label = _quoted(f"{task}: {meaning.operation} ({meaning.engine})", result)
        nodes.append(
            f'task{task} [label={label}, color="{colour}", fillcolor="{palette.tint(colour, 0.11)}"];'
        )
        by_source: dict[str, list[Read]] = defaultdict(list)
        for read in flow.reads[task]:
            if read.writer is not None:
                source = f"task{read.writer}"
            elif read.unwritten:
                source = tensor(f"unwritten {flow.name(read)}", output=False, colour=palette.error)
            else:
                source = tensor(flow.name(read), output=False, colour=palette.muted)
            by_source[source].append(read)
        for source, reads in by_source.items():
            label = _quoted(*dict.fromkeys(map(flow.span, reads)))
            edges.append(
                f'{source} -> task{task} [label={label}, color="{palette.of_memory(memory_of(reads[0]))}"];'
            )
        if (slot := flow.output_slots.get(task)) is not None:
            output = tensor(flow.slot_name(slot, written=True), output=True, colour=palette.output)
            edges.append(f'task{task} -> {output} [color="{palette.muted}"];')
    for earlier, later in flow.dataflow.ordering:
        edges.append(
            f'task{earlier} -> task{later} [style=dotted, color="{palette.muted}", constraint=false];'
        )
    defaults = [
        "rankdir=LR;",
        'node [shape=box, style="rounded,filled", fontname=Helvetica, fontsize=11];',
        "edge [fontname=Helvetica, fontsize=9];",
    ]
    body = "".join(f"  {line}\n" for line in (*defaults, *nodes, *edges))
    return f"digraph {_quoted(program.name)} {{\n{body}}}\n".encode()
