"""The bits that the project's captures set, and that no field names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from captures.recording import Recording
from captures.trace import Trace
from decoders.errors import Cancelled, WorkbenchError
from decoders.fields.field import Register, RegisterKey, Space
from decoders.fields.table import FieldTable
from decoders.program import Program
from decoders.progress import Progress, no_progress
from decoders.wording import counted
from workbench.notebook.entries.anchors import NUMBERING, Anchor, bit_range
from workbench.notebook.project import Project
from workbench.notebook.store.capture_store import StoredCapture
from workbench.workflows import opening as workspace

_KEYS_AT_ONCE = 256


@dataclass(frozen=True)
class _Use:
    """How one capture, or one submit of it, uses one register."""

    generation: str
    key: RegisterKey
    words: int
    bits: dict[int, tuple[int, Anchor]]  # for each bit that is ever set: how often, and the first place


@dataclass(frozen=True)
class UnnamedBits:
    """Neighbouring bits with the same counts. `times` of the register's `words` tasks or events set each."""

    register: Register
    lsb: int
    width: int
    captures: int
    times: int
    words: int
    example: Anchor
    example_name: str

    @property
    def bits(self) -> str:
        return bit_range(self.lsb, self.width)

    @property
    def varies(self) -> bool:
        return self.times < self.words


@dataclass
class Coverage:
    """`unnamed` is ranked: the bits that most captures set come first."""

    unnamed: list[UnnamedBits] = field(default_factory=list)
    named_bits: int = 0
    captures: int = 0
    skipped: list[str] = field(default_factory=list)

    @property
    def unnamed_bits(self) -> int:
        return sum(run.width for run in self.unnamed)

    def __str__(self) -> str:
        total = self.named_bits + self.unnamed_bits
        where = counted(self.captures, "capture")
        verb = "has" if self.unnamed_bits == 1 else "have"
        return f"{self.unnamed_bits:,} of the {total:,} bits that are set in {where} {verb} no name."


class CoverageCounter:
    """Reads each capture once, so that counting again after a new field is quick."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._uses: dict[str, list[_Use]] = {}

    def count(self, table: FieldTable, progress: Progress = no_progress) -> Coverage:
        coverage, captures = Coverage(), self._project.captures.all()
        by_register = defaultdict(list)
        for done, capture in enumerate(captures):
            try:
                uses = self._read(capture, table, lambda *_, done=done: progress(done, len(captures)))
            except Cancelled:
                raise
            except WorkbenchError as error:
                coverage.skipped.append(f"{capture.name}: {error}")
                continue
            coverage.captures += bool(uses)
            for use in uses:
                by_register[use.generation, use.key].append(use)
        names = {capture.sha256: capture.name for capture in captures}
        for place, uses in sorted(by_register.items()):
            register = table.register(*place)
            ever_set = {bit for use in uses for bit in use.bits}
            unnamed = sorted(bit for bit in ever_set if register.unknown_mask >> bit & 1)
            coverage.named_bits += len(ever_set) - len(unnamed)
            coverage.unnamed += _runs(register, unnamed, uses, names)
        coverage.unnamed.sort(key=lambda run: (-run.captures, not run.varies, -run.times))
        return coverage

    def _read(self, stored: StoredCapture, table: FieldTable, progress: Progress) -> list[_Use]:
        progress(0, 0)
        if stored.sha256 not in self._uses:
            path = self._project.captures.file(stored.sha256, progress)
            capture = workspace.open_capture(
                path, table=table, generation=stored.bare_generation, progress=progress
            )
            self._uses[stored.sha256] = list(_uses_of(capture, stored.sha256, progress))
        return self._uses[stored.sha256]


def _uses_of(capture: object, sha256: str, progress: Progress) -> Iterator[_Use]:
    if isinstance(capture, Program):
        yield from _program_uses(capture, Anchor("task", sha256), progress)
    elif isinstance(capture, Recording):
        for submit in range(len(capture.submits)):
            yield from _program_uses(capture.program(submit), Anchor("task", sha256, submit), progress)
    elif isinstance(capture, Trace):
        in_log = Anchor("events", sha256, numbering=NUMBERING)
        order = np.argsort(capture.place, kind="stable")
        counts = np.bincount(capture.place, minlength=len(capture.places))
        ends = counts.cumsum()
        named = (
            capture.places.find(r.key) for r in capture.table.registers(capture.generation, (Space.PHYSICAL,))
        )
        for place in sorted(
            {*np.flatnonzero(capture.places.inside).tolist(), *(at for at in named if at is not None)}
        ):
            progress(0, 0)
            events = order[ends[place] - counts[place] : ends[place]]
            if (key := capture.places.key(place)) and key.address % 4 == 0:
                yield _use(capture.generation, key, capture.value[events], events, in_log)


def _program_uses(program: Program, place: Anchor, progress: Progress) -> Iterator[_Use]:
    keys = program.chain.keys
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        progress(0, 0)
        some = keys[start : start + _KEYS_AT_ONCE]
        words, written = program.chain.matrix(some)
        for column, key in enumerate(some):
            tasks = np.flatnonzero(written[:, column])
            yield _use(program.generation, key, words[tasks, column], tasks, place)


def _use(generation: str, key: RegisterKey, words: NDArray[np.uint32], at: NDArray, place: Anchor) -> _Use:
    ever_set, bits = int(np.bitwise_or.reduce(words)), {}
    for bit in range(ever_set.bit_length()):
        if ever_set >> bit & 1:
            is_set = words & np.uint32(1 << bit) != 0
            bits[bit] = int(np.count_nonzero(is_set)), replace(place, start=int(at[is_set.argmax()]))
    return _Use(generation, key, len(words), bits)


def _runs(register: Register, bits: list[int], uses: list[_Use], names: dict[str, str]) -> list[UnnamedBits]:
    runs: list[UnnamedBits] = []
    words = sum(use.words for use in uses)
    for bit in bits:
        seen = [use.bits[bit] for use in uses if bit in use.bits]
        captures, example = len({place.capture for _, place in seen}), seen[0][1]
        times = sum(count for count, _ in seen)
        run = UnnamedBits(register, bit, 1, captures, times, words, example, names[example.capture])
        if runs and runs[-1] == replace(run, lsb=bit - runs[-1].width, width=runs[-1].width):
            runs[-1] = replace(runs[-1], width=runs[-1].width + 1)
        else:
            runs.append(run)
    return runs
