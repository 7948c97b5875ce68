"""A program: a task chain with its weights and tensors, from any container."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from decoders.blob import Blob
from decoders.errors import DecodeError, Problem, WorkbenchError
from decoders.fields.aliases import find_field
from decoders.fields.table import FieldTable, builtin_table
from decoders.meaning.streams import SCRATCH_SLOT, WEIGHTS_SLOT, Place, Stream
from decoders.meaning.task import Meaning, Meanings
from decoders.meaning.tensors import Tensor
from decoders.patches import Patch, SetWeights
from decoders.tasks.chain import Chain
from decoders.tasks.editing import EditedChain, EditError, TaskPatch, edit_chain


class Container(Protocol):
    """A file format, as far as editing needs it."""

    def decode(self, data: Blob, name: str) -> Program: ...

    def rebuild(self, program: Program, edited: EditedChain) -> Program:
        """The program with a chain whose tasks have moved or changed size."""


@dataclass(frozen=True, eq=False)
class Program:
    """It never changes: `patched` gives a new one. `data` is the file, byte for byte."""

    name: str
    kind: str  # "hwx", "anec" or "raw-payload"; a reader may put its own
    container: Container = field(repr=False)
    data: Blob = field(repr=False)
    chain: Chain = field(repr=False)
    chain_offset: int  # in `data`
    weights: Blob = field(repr=False)
    weights_offset: int
    tensors: tuple[Tensor, ...]
    slot_sizes: Mapping[int, int]  # the buffer of each slot from 2 on, in whole pages
    problems: tuple[Problem, ...] = ()  # at offsets in `data`
    constants: Mapping[int, Blob] = field(default_factory=dict, repr=False)  # further weights, by slot
    unbound_weights: Mapping[str, Blob] = field(default_factory=dict, repr=False)  # in no slot, by section
    compiler: str | None = None
    synthetic: bool = False
    table: FieldTable = field(default_factory=builtin_table, repr=False)

    @property
    def generation(self) -> str:
        return self.chain.generation.name

    @property
    def damaged(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    @cached_property
    def meanings(self) -> Meanings:
        return Meanings(self.chain)

    def meaning(self, task: int) -> Meaning:
        return self.meanings[task]

    def value(self, task: int, name: str) -> int | None:
        """A field's raw number in a task, or None if the task does not write it."""
        self.require_task(task)
        return self.chain[task].value(find_field(self.table, name, self.generation))

    def slot_name(self, slot: int, direction: str = "input") -> str:
        """The tensor in a slot, or the slot's role."""
        tensors = sorted((t for t in self.tensors if t.slot == slot), key=lambda t: t.direction != direction)
        roles = {0: "commands", WEIGHTS_SLOT: "weights", SCRATCH_SLOT: "scratch"}
        return tensors[0].name if tensors else roles.get(slot, f"slot{slot}")

    def stream_name(self, stream: Stream) -> str:
        """Where a stream lies, as in `image`, `scratch+0x400000` or `L2+0x80`."""
        is_result = stream.role == "result"
        if stream.place is Place.CHAINED:
            return "next task" if is_result else "previous task"
        if stream.place is Place.UNKNOWN:
            return "unknown"
        name = "L2" if stream.place is Place.L2 else "no slot"
        if stream.slot is not None:
            name = self.slot_name(stream.slot, "output" if is_result else "input")
        return f"{name}+{stream.base:#x}" if stream.base else name

    def reads(self, task: int) -> list[str]:
        meaning = self.meaning(task)
        kernels = dict.fromkeys(self.slot_name(k.slot) for k in meaning.kernels if k.slot is not None)
        return [*map(self.stream_name, meaning.sources), *kernels]

    def writes(self, task: int) -> str:
        return self.stream_name(self.meaning(task).result)

    def require_task(self, task: int) -> None:
        if not 0 <= task < len(self.chain):
            raise WorkbenchError(f"{self.name} has no task {task}: it has {len(self.chain)}, counted from 0")

    def require_intact(self, action: str) -> None:
        """Raise DecodeError, naming the first fault, if the file is damaged."""
        for problem in self.problems:
            if problem.severity == "error":
                raise DecodeError(f"cannot {action} {self.name}: it is damaged {problem}", problem.offset)

    def require_h13(self, action: str) -> None:
        if self.generation != "H13":
            chips = self.chain.generation.chips
            raise WorkbenchError(
                f"cannot {action} {self.name}: it is an {self.generation} ({chips}) program, "
                "and only H13 (M1) is supported"
            )

    def with_table(self, table: FieldTable) -> Program:
        return replace(self, table=table)

    def patched(self, *patches: Patch) -> Program:
        """The program with these edits, in order. Raises EditError for one that cannot be applied."""
        program = self
        pending: Sequence[TaskPatch] = [patch for patch in patches if not isinstance(patch, SetWeights)]
        try:
            while pending:
                edited, pending = edit_chain(program.chain, pending)
                program = program._with_chain(edited)
            return program._with_weights([patch for patch in patches if isinstance(patch, SetWeights)])
        except EditError as error:
            raise EditError(f"{self.name}: {error}") from None

    def _with_chain(self, edited: EditedChain) -> Program:
        if not edited.rebuilt:
            fresh = self.container.decode(self.data.replace(self.chain_offset, edited.data), self.name)
        elif self.damaged:
            raise EditError("the file is damaged, so its tasks cannot be moved or resized")
        else:
            fresh = self.container.rebuild(self, edited)
        return replace(fresh, kind=self.kind, table=self.table, synthetic=self.synthetic)

    def _with_weights(self, patches: list[SetWeights]) -> Program:
        if not patches:
            return self
        for patch in patches:
            if not 0 <= patch.offset <= len(self.weights) - len(patch.data):
                raise EditError(
                    f"weights[{patch.offset:#x}] lies outside its {len(self.weights)} bytes of weights"
                )
        weights = self.weights.replace_all((patch.offset, patch.data) for patch in patches)
        return replace(self, weights=weights, data=self.data.replace(self.weights_offset, weights))
