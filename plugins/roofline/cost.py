"""What each task costs, counted from its meaning. Every time here is an estimate, and only for the M1."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import StrEnum

from workbench.plugin_api import (
    CORE_COUNT,
    LINE_BYTES,
    Meaning,
    Place,
    Program,
    Progress,
    Stream,
    no_progress,
)

# Measured on an M1 under macOS by sbryngelson/ane-guide (part-3-performance/09-roofline.md).
COMPUTE_ROOF = 12e12  # FLOP/s, the slope over a fused chain
BANDWIDTH_ROOF = 85e9  # bytes/s, from DRAM counters
DISPATCH_SECONDS = 0.23e-3  # once a chain; not known to hold on Linux
LOWER_COMPUTE_ROOFS = {"one large matrix product": 4.8e12, "one convolution, end to end": 1.8e12}
LOWER_BANDWIDTH_ROOFS = {"weight streaming": 51e9, "one ReLU": 10e9}
RIDGE = COMPUTE_ROOF / BANDWIDTH_ROOF

KERNEL_MEMORY_BYTES = 1 << 20
TILE_MEMORY_BYTES = 2 << 20


class Bound(StrEnum):
    COMPUTE = "compute"
    BANDWIDTH = "bandwidth"
    DISPATCH = "dispatch"


@dataclass(frozen=True)
class Cost:
    """Of one task, or of a whole program. For a program, the two memory figures are its tasks' largest."""

    operation: str
    macs: int
    element_ops: int
    read_bytes: int
    kernel_bytes: int
    written_bytes: int
    cores: float  # for a program, the mean over its MACs
    kernel_memory_bytes: int
    tile_memory_bytes: int
    work_seconds: float
    roof: Bound  # what limits the work itself: never dispatch
    exact: bool  # False if something about a task is in doubt
    has_roofs: bool  # it is for the M1. Otherwise times, bounds and shares of memory mean nothing
    dispatch_seconds: float = 0  # paid by the program, not by its tasks
    dispatch_bound: bool = False  # the whole chain's work takes less time than its dispatch

    @property
    def seconds(self) -> float | None:
        return self.dispatch_seconds + self.work_seconds if self.has_roofs else None

    @property
    def flop(self) -> int:
        return 2 * self.macs

    @property
    def bytes_moved(self) -> int:
        return self.read_bytes + self.kernel_bytes + self.written_bytes

    @property
    def intensity(self) -> float | None:
        """FLOP for each byte of DRAM traffic; None if there is no traffic."""
        return self.flop / self.bytes_moved if self.bytes_moved else None

    @property
    def bound(self) -> Bound | None:
        if not self.has_roofs:
            return None
        return Bound.DISPATCH if self.dispatch_bound else self.roof

    @property
    def kernel_memory_use(self) -> float | None:
        return self.kernel_memory_bytes / KERNEL_MEMORY_BYTES if self.has_roofs else None

    @property
    def tile_memory_use(self) -> float | None:
        return self.tile_memory_bytes / TILE_MEMORY_BYTES if self.has_roofs else None


@dataclass(frozen=True)
class Roofline:
    name: str
    generation: str
    synthetic: bool
    tasks: list[Cost]  # tasks that are alike share one object
    total: Cost


def estimate(program: Program, progress: Progress = no_progress) -> Roofline:
    program.require_intact("estimate the cost of")
    has_roofs = program.generation == "H13"
    distinct = program.meanings.answers(_task_cost, has_roofs, progress=progress)  # they outlast an edit
    for task, meaning in program.meanings.distinct(progress):
        if meaning.operation != distinct[task].operation:  # it names its table's function
            distinct[task] = replace(distinct[task], operation=meaning.operation)
    total = _total([distinct[first] for first in program.meanings.first_alike])
    if total.dispatch_bound:
        distinct = {task: replace(cost, dispatch_bound=True) for task, cost in distinct.items()}
    tasks = [distinct[first] for first in program.meanings.first_alike]
    return Roofline(program.name, program.generation, program.synthetic, tasks, total)


def _dram_bytes(stream: Stream) -> int:
    """Rows move in whole lines."""
    if stream.place is not Place.DRAM:
        return 0
    length, counts, _ = stream.rows
    return math.prod(counts) * math.ceil(length / LINE_BYTES) * LINE_BYTES


def _tile_bytes(meaning: Meaning) -> int:
    """What is resident in L2 counts whole. Of what passes through, a source counts for one tile of one group,
    and a result, which leaves as it is made, for one row of that.
    """
    groups, _, _, *size = meaning.domain
    height, width = (max(count, 1) for count in (meaning.convolution.size if meaning.convolution else size))
    rows, columns = meaning.tile
    row_share = min(columns / width, 1) / height / max(groups, 1)
    resident, passing = dict[int, int](), 0.0
    for stream in meaning.streams:
        size_bytes = stream.elements * stream.element_bytes
        if stream.kept or stream.place is Place.L2:
            resident[(stream.kept or stream).base] = size_bytes
        elif stream.place is Place.DRAM:
            passing += size_bytes * row_share * (1 if stream is meaning.result else min(rows, height))
    return sum(resident.values()) + round(passing)


def _task_cost(meaning: Meaning, has_roofs: bool) -> Cost:
    convolution, macs = meaning.convolution, meaning.macs
    read_bytes, written_bytes = sum(map(_dram_bytes, meaning.sources)), _dram_bytes(meaning.result)
    kernel_bytes = sum(kernel.size for kernel in meaning.fetches)
    compute_seconds = 2 * macs / COMPUTE_ROOF
    transfer_seconds = (read_bytes + kernel_bytes + written_bytes) / BANDWIDTH_ROOF
    elements = meaning.result.elements if convolution else math.prod(meaning.domain)
    return Cost(
        operation=meaning.operation,
        macs=macs,
        element_ops=0 if convolution and convolution.weighted else elements,
        read_bytes=read_bytes,
        kernel_bytes=kernel_bytes,
        written_bytes=written_bytes,
        cores=min(convolution.busy_cores, CORE_COUNT) if convolution else 0,
        kernel_memory_bytes=kernel_bytes,
        tile_memory_bytes=_tile_bytes(meaning),
        work_seconds=max(compute_seconds, transfer_seconds),
        roof=Bound.COMPUTE if compute_seconds >= transfer_seconds else Bound.BANDWIDTH,
        exact=not meaning.doubts,
        has_roofs=has_roofs,
    )


def _total(tasks: list[Cost]) -> Cost:
    """Its roof is the one under which most of the time is spent."""
    macs = sum(task.macs for task in tasks)
    work_seconds = math.fsum(task.work_seconds for task in tasks)
    computing = math.fsum(task.work_seconds for task in tasks if task.roof is Bound.COMPUTE)
    most_cores = max((task.cores for task in tasks), default=0)
    return Cost(
        operation="whole program",
        macs=macs,
        element_ops=sum(task.element_ops for task in tasks),
        read_bytes=sum(task.read_bytes for task in tasks),
        kernel_bytes=sum(task.kernel_bytes for task in tasks),
        written_bytes=sum(task.written_bytes for task in tasks),
        cores=sum(task.cores * task.macs for task in tasks) / macs if macs else most_cores,
        kernel_memory_bytes=max((task.kernel_memory_bytes for task in tasks), default=0),
        tile_memory_bytes=max((task.tile_memory_bytes for task in tasks), default=0),
        work_seconds=work_seconds,
        dispatch_seconds=DISPATCH_SECONDS,
        dispatch_bound=work_seconds < DISPATCH_SECONDS,
        roof=Bound.COMPUTE if 2 * computing > work_seconds else Bound.BANDWIDTH,
        exact=all(task.exact for task in tasks),
        has_roofs=all(task.has_roofs for task in tasks),
    )
