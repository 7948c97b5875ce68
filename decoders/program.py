"""A program: a task chain with its weights and tensors, from any container."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Protocol

from decoders import limits
from decoders.blob import Blob
from decoders.editing import EditedChain, EditError, TaskPatch, edit_chain, unedited
from decoders.errors import DecodeError, Problem, WorkbenchError
from decoders.fields.aliases import find_field
from decoders.fields.table import FieldTable, builtin_table
from decoders.meaning.description import Meaning
from decoders.meaning.streams import SCRATCH_SLOT, WEIGHTS_SLOT, Place, Stream, extent
from decoders.meaning.task import Meanings
from decoders.meaning.tensors import Tensor
from decoders.patches import DeclareTensors, Patch, SetWeights, SpliceWeights, weights_name
from decoders.tasks.chain import Chain


@dataclass(frozen=True)
class Contents:
    """What a file is rebuilt around, when something in it has moved or changed size."""

    chain: EditedChain
    splices: Sequence[SpliceWeights] = ()  # each at its offset once those before it are made
    declared: DeclareTensors | None = None

    def weights(self, program: Program) -> Blob:
        """Slot 1 after the splices."""
        weights = program.weights
        for splice in self.splices:
            if splice.slot == WEIGHTS_SLOT:
                weights = weights.splice(splice.offset, splice.size, splice.data)
        return weights


class Container(Protocol):
    """A file format, as far as editing needs it."""

    def decode(self, data: Blob, name: str, *, earlier: Chain | None = None) -> Program:
        """`earlier` is the chain that `data` held before values in it were edited in place."""

    def rebuild(self, program: Program, contents: Contents) -> Program: ...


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
    constant_offsets: Mapping[int, int] = field(default_factory=dict, repr=False)  # in `data`, by slot

    @property
    def generation(self) -> str:
        return self.chain.generation.name

    @property
    def damaged(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    @property
    def sections(self) -> dict[int, Blob]:
        """The weights and every further section of them, by slot."""
        return {WEIGHTS_SLOT: self.weights, **self.constants}

    @cached_property
    def meanings(self) -> Meanings:
        return Meanings(self.chain, {WEIGHTS_SLOT: self.weights, **self.constants})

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
        slots = dict.fromkeys(kernel.slot for kernel in meaning.fetches)
        kernels = dict.fromkeys(self.slot_name(slot) for slot in slots if slot is not None)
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

    def require_modelled(self) -> None:
        chip = self.chain.generation
        if not chip.modelled:
            raise WorkbenchError(
                f"cannot replay {self.name}: it is an {chip.name} ({chip.chips}) program, and the software "
                f"model does not run those, since its reading of them is {chip.checked}"
            )

    def with_table(self, table: FieldTable) -> Program:
        return replace(self, table=table)

    def patched(self, *patches: Patch) -> Program:
        """The program with these edits, in order. Raises EditError for one that cannot be applied."""
        program = self
        try:
            for resizes, run in groupby(
                patches, lambda patch: isinstance(patch, SpliceWeights | DeclareTensors)
            ):
                apply = program._resized if resizes else program._edited
                program = apply(list(run))
        except EditError as error:
            raise EditError(f"{self.name}: {error}") from None
        return program

    def _edited(self, patches: list[Patch]) -> Program:
        """Edits of tasks and of weights in place are independent, so each kind is done at once."""
        program = self
        pending: Sequence[TaskPatch] = [patch for patch in patches if isinstance(patch, TaskPatch)]
        while pending:
            edited, pending = edit_chain(program.chain, pending)
            if edited.rebuilt:
                program = program._rebuilt(Contents(edited))
            else:
                data = program.data.replace(program.chain_offset, edited.data)
                program = program._adopt(program.container.decode(data, self.name, earlier=program.chain))
        weights = [patch for patch in patches if isinstance(patch, SetWeights)]
        for slot in dict.fromkeys(patch.slot for patch in weights):
            program = program._with_weights(slot, [patch for patch in weights if patch.slot == slot])
        return program

    def _with_weights(self, slot: int, patches: list[SetWeights]) -> Program:
        for patch in patches:
            _require_inside(self._section_sizes(), slot, patch.offset, len(patch.data))
        section = self.sections[slot].replace_all((patch.offset, patch.data) for patch in patches)
        offsets = {WEIGHTS_SLOT: self.weights_offset, **self.constant_offsets}
        data = self.data.replace(offsets[slot], section)
        # Two slots may hold the same bytes of the file.
        sections = {other: data.slice(offsets[other], len(old)) for other, old in self.sections.items()}
        return replace(self, data=data, weights=sections.pop(WEIGHTS_SLOT), constants=sections)

    def _resized(self, patches: list[Patch]) -> Program:
        splices = [patch for patch in patches if isinstance(patch, SpliceWeights)]
        sizes, program = self._section_sizes(), self
        for splice in splices:
            _require_inside(sizes, splice.slot, splice.offset, splice.size)
            sizes[splice.slot] += len(splice.data) - splice.size
        if splices:
            program = program._rebuilt(Contents(unedited(self.chain), splices))
        for declared in (patch for patch in patches if isinstance(patch, DeclareTensors)):
            program = program._declaring(declared)
        return program

    def _declaring(self, declared: DeclareTensors) -> Program:
        for tensor in declared.tensors:
            if (tensor.slot, tensor.direction) not in {(t.slot, t.direction) for t in self.tensors}:
                raise EditError(f"it has no {tensor.direction} in slot {tensor.slot} to give a new shape")
            if min(*tensor.shape, *tensor.strides) < 0 or tensor.size > limits.MAX_TENSOR_BYTES:
                raise EditError(f"{tensor.name} would be over the limit of {limits.MAX_TENSOR_BYTES:,} bytes")
        if not 0 <= declared.scratch_bytes <= limits.MAX_TENSOR_BYTES:
            raise EditError(f"its scratch would be over the limit of {limits.MAX_TENSOR_BYTES:,} bytes")
        program = self._rebuilt(Contents(unedited(self.chain), declared=declared))
        for tensor in declared.tensors:
            if extent(tensor.shape, tensor.strides) > program.slot_sizes.get(tensor.slot, 0):
                raise EditError(
                    f"the buffer of slot {tensor.slot} cannot grow in this file; convert it first"
                )
        return program

    def _section_sizes(self) -> dict[int, int]:
        return {slot: len(section) for slot, section in self.sections.items()}

    def _rebuilt(self, contents: Contents) -> Program:
        if self.damaged:
            raise EditError("the file is damaged, so nothing in it can be moved or resized")
        return self._adopt(self.container.rebuild(self, contents))

    def _adopt(self, fresh: Program) -> Program:
        return replace(fresh, kind=self.kind, table=self.table, synthetic=self.synthetic)


def _require_inside(sizes: Mapping[int, int], slot: int, offset: int, size: int) -> None:
    if slot not in sizes:
        raise EditError(f"it holds no weights in slot {slot}")
    if not (size >= 0 and 0 <= offset <= sizes[slot] - size):
        raise EditError(f"{weights_name(offset, slot)} lies outside its {sizes[slot]} bytes of weights")
