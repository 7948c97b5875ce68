"""The layers that a program's tasks make up."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from decoders.explain.graph import Held, ValueGraph
from decoders.explain.movement import movement
from decoders.explain.values import CONSTANT, INPUT, UNKNOWN, Value, leading_to
from decoders.explain.wiring import Wiring
from decoders.meaning.tensors import Tensor
from decoders.progress import Progress

_TASKS_PER_REPORT = 128


@dataclass(frozen=True)
class Layer:
    op: str  # MIL's name for it, or "unknown"
    tasks: tuple[int, ...]  # with those that only bring it its operands, or carry its result away


@dataclass(frozen=True)
class LayerGroup:
    """What a view shows as one when it folds by layer: a layer, with those that are fused into its tasks."""

    title: str
    tasks: tuple[int, ...]


def find_layers(wiring: Wiring, progress: Progress) -> list[Layer]:
    """In the order that they finish. Every task is in one at least."""
    graph, task_count = ValueGraph(wiring), len(wiring.meanings)
    for task in range(task_count):
        if task % _TASKS_PER_REPORT == 0:
            progress(task, task_count)
        graph.add_task()
    ends = [(wiring.output(slot), tasks) for slot, tasks in wiring.final_writers.items()]
    kept = graph.used.union(*wiring.final_writers.values())
    ends += [(None, [task]) for task in range(task_count) if task not in kept]
    results = [_finished(graph, tasks, output) for output, tasks in ends]
    layers = [
        (Layer(value.op, _with_movers(graph, value.tasks)), value.position)
        for value in leading_to(results)
        if value.tasks
    ]
    covered = {task for layer, _ in layers for task in layer.tasks}
    layers += [(Layer(UNKNOWN, (task,)), 0) for task in range(task_count) if task not in covered]
    return [layer for layer, _ in sorted(layers, key=lambda pair: (pair[0].tasks[-1], pair[1]))]


def _finished(graph: ValueGraph, tasks: list[int], output: Tensor | None) -> Value:
    """The value that these tasks leave, with any last copies given to its layer or made one of their own."""
    held = graph.joined([graph.results[task] for task in tasks])
    value = held.value
    if value.op == "mul" and len(set(value.inputs)) == 1:
        value.op = "square"
    if not held.movers:
        return value
    if op := _last_movement(graph, held, tasks, output):
        return Value(op, (value,), tasks=set(held.movers), position=value.position + 1)
    value.tasks |= held.movers
    return value


def _last_movement(graph: ValueGraph, held: Held, tasks: list[int], output: Tensor | None) -> str | None:
    """None where the copies only undo a layer's own layout, or carry its result out."""
    wiring = graph.wiring
    if held.value.op in (INPUT, CONSTANT):
        source = next((t for slot, t in wiring.inputs.items() if slot == held.value.details), None)
        return movement(wiring, tasks, source, output) if source and output else "identity"
    copies = [wiring.meanings[task] for task in _with_movers(graph, held.movers)]
    if any(copy.sources[0].repeated for copy in copies):
        return "tile"
    if any(copy.sources[0].dtype != copy.result.dtype for copy in copies):
        return "cast"
    transposes = any(copy.sources[0].transposed != copy.result.transposed for copy in copies)
    return "transpose" if transposes and held.turned else None


def _with_movers(graph: ValueGraph, tasks: Iterable[int]) -> tuple[int, ...]:
    found, waiting = set[int](), list(tasks)
    while waiting:
        if (task := waiting.pop()) not in found:
            found.add(task)
            waiting += graph.earlier_movers.get(task, ())
    return tuple(sorted(found))


def group_layers(layers: Sequence[Layer]) -> list[LayerGroup]:
    """Each task goes to the largest layer that it is in. The groups are in the order that they start."""
    owners: dict[int, int] = {}
    for at in sorted(range(len(layers)), key=lambda at: -len(layers[at].tasks)):
        for task in layers[at].tasks:
            owners.setdefault(task, at)
    tasks, ops = defaultdict[int, list[int]](list), defaultdict[int, list[str]](list)
    for task, owner in sorted(owners.items()):
        tasks[owner].append(task)
    for at, layer in enumerate(layers):
        ops[at if at in tasks else owners[layer.tasks[-1]]].append(layer.op)
    return [LayerGroup(" + ".join(ops[owner]), tuple(inside)) for owner, inside in tasks.items()]
