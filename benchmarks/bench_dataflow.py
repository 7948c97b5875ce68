"""The dataflow graph and the roofline of a long program, and how quickly the graph is painted."""

import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.bench_window import LONGEST_STALL_S
from benchmarks.harness import ANEWB, Figure, best_time, run_process
from decoders.building.builder import build_hwx
from decoders.building.network import Network
from decoders.containers import decode_program
from decoders.meaning.dataflow import Dataflow
from decoders.meaning.registers import Activation
from decoders.meaning.streams import LINE_BYTES
from decoders.meaning.task import Meanings
from decoders.progress import no_progress

_SHAPE = (1, 32, 64, 256)  # 1 MiB
_BUFFERS = 41  # in scratch, used in turn; it shares no factor with a block's three tasks


def _residual_network(count: int) -> bytes:
    """Blocks of a ReLU, a multiplication by an input, and an addition of the block's own input."""
    net = Network()
    gain, scratch = net.input("gain", _SHAPE), [net.scratch(_SHAPE) for _ in range(_BUFFERS)]
    net.activate(gain, scratch[0], Activation.NONE)
    for block in range(_BUFFERS):
        x, hidden, scaled, out = (scratch[(3 * block + step) % _BUFFERS] for step in range(4))
        net.combine("add", x, net.combine("mul", net.activate(x, hidden, Activation.RELU), gain, scaled), out)
    first, *cycle = net.tasks
    return build_hwx([first, *(cycle[index % len(cycle)] for index in range(count - 1))], net.tensors)


def _edges_by_line(meanings: Meanings, scratch_bytes: int) -> list[tuple[int, int]]:
    """The plain way: an array with the last writer of every line of scratch."""
    writers, edges = np.full(scratch_bytes // LINE_BYTES, -1, np.int32), set()
    for task, meaning in enumerate(meanings):
        for source in meaning.sources:
            if source.slot == meaning.result.slot:
                found = np.unique(writers[source.base // LINE_BYTES : source.end // LINE_BYTES])
                edges.update((writer, task) for writer in found.tolist() if writer >= 0)
        writers[meaning.result.base // LINE_BYTES : meaning.result.end // LINE_BYTES] = task
    return sorted(edges)


def _painting(data: bytes, few: bytes, tasks: str) -> list[Figure]:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtWidgets import QApplication

    from plugins.dataflow.flow import Flow
    from plugins.dataflow.view import GraphView, IndexedPicture

    application = QApplication.instance() or QApplication([])
    view, graphs = GraphView(), []
    view.resize(1280, 400)
    view.show()
    application.processEvents()
    making = best_time(lambda: graphs.append(IndexedPicture(Flow(decode_program(data)), no_progress)), 1)

    def frame(graph: IndexedPicture) -> float:
        view.show_graph(graph, keep_view=False)
        view.select(len(graph.flow) // 2)
        return best_time(view.grab, 5)

    small, near = frame(IndexedPicture(Flow(decode_program(few)), no_progress)), frame(graphs[0])
    slowest = 0.0
    for _ in range(16):
        view.zoom_by(0.7)
        slowest = max(slowest, best_time(view.grab))
    view.close()
    return [
        Figure(f"Decode, follow and lay out {tasks}", making),
        Figure(f"Paint the graph of {tasks}", near, baseline=small, baseline_name="200 tasks", at_most=2),
        Figure("Paint it at the slowest zoom", slowest, at_most=LONGEST_STALL_S),
    ]


def run(quick: bool) -> list[Figure]:
    count = 2_000 if quick else 20_000
    data, tasks = _residual_network(count), f"{count:,} tasks"
    program = decode_program(data)
    meanings, scratch_bytes = program.meanings, max(program.slot_sizes.values())
    if Dataflow(meanings).edges != _edges_by_line(meanings, scratch_bytes):
        raise AssertionError("the two ways find different edges")
    figures = [
        Figure(
            f"Dataflow edges of {tasks}",
            best_time(lambda: Dataflow(meanings).edges),
            baseline=best_time(lambda: _edges_by_line(meanings, scratch_bytes), 1),
            baseline_name="a NumPy array of last writers, line by line",
            at_most=0.5,
        ),
        *_painting(data, _residual_network(200), tasks),
    ]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "long.hwx").write_bytes(data)
        for command in ("dataflow", "roofline"):
            figures.append(
                Figure(
                    f"`anewb {command} --json`, {tasks}",
                    run_process([*ANEWB, command, path, "--json"]).seconds,
                )
            )
    return figures
