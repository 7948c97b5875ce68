"""Turns changes into the edits that make one side of a comparison like the other."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from captures.diff.programs.changes import LEFT, RIGHT, Change
from captures.diff.programs.comparison import Comparison
from captures.diff.programs.parts import STREAM_SLOTS, RegisterPart
from captures.diff.programs.values import StoredValues, TaskValues
from decoders.blob import Blob
from decoders.containers.bare import BareChain
from decoders.editing import EditError
from decoders.errors import WeightsError
from decoders.fields.aliases import common_number
from decoders.fields.field import FieldError, RegisterKey, Space
from decoders.fields.values import parse_value
from decoders.layer_weights.reading import Arrays, read_arrays
from decoders.layer_weights.writing import array_patches, changed_bytes
from decoders.meaning.liveness import Liveness
from decoders.meaning.registers import builtin_field
from decoders.patches import DropWrite, InsertTask, MoveTask, Patch, RemoveTask, SetBits, SetSlot
from decoders.tasks.chain import Task


def patches_for(comparison: Comparison, changes: Iterable[Change], onto: int = LEFT) -> list[Patch]:
    """The edits that give side `onto` (LEFT or RIGHT) what the other has in these changes.

    Raises EditError, saying why, for a change that no edit can make.
    """
    return _Copier(comparison, onto).patches(list(changes))


class _Copier:
    def __init__(self, comparison: Comparison, onto: int) -> None:
        self.comparison, self.onto, self.origin = comparison, onto, RIGHT - onto
        self.target, self.source = comparison.programs[onto], comparison.programs[self.origin]
        self.source_liveness = Liveness(self.source.chain)
        # The target's slot for each of the source's.
        self.slots = {pair[self.origin]: pair[onto] for pair in comparison.slots.items()}

    def patches(self, changes: list[Change]) -> list[Patch]:
        kinds = {
            kind: [c for c in changes if c.kind == kind] for kind in ("tensor", "task", "field", "weights")
        }
        patches: list[Patch] = [patch for change in kinds["tensor"] for patch in self._slot_order(change)]
        patches += self._weights(kinds["weights"])
        reordering, numbers = self._reordering(kinds["task"])
        edits = dict.fromkeys(patch for change in kinds["field"] for patch in self._field(change))
        # Header words last, in order: a flag there makes room for the optional word after it.
        in_order = sorted(edits, key=lambda patch: (patch.register.space is Space.HEADER, patch.register))
        return patches + reordering + [replace(patch, task=numbers[patch.task]) for patch in in_order]

    def _slot_order(self, change: Change) -> Iterator[Patch]:
        if "slots" not in change.details:
            raise self._refusal(
                change, "the file declares its tensors, and an edit changes only tasks and weights"
            )
        both_h13 = self.target.generation == self.source.generation == "H13"
        if not (both_h13 and isinstance(self.target.container, BareChain)):
            raise self._refusal(change, "its slot table would not follow (`anewb convert` renumbers slots)")
        renumbered = {target: source for source, target in self.slots.items() if source != target}
        liveness = Liveness(self.target.chain)
        for field in map(builtin_field, STREAM_SLOTS):
            slots = liveness.values(field.full_name)
            moving = liveness.live(field.register_key, field) & np.isin(slots, list(renumbered))
            for task in np.flatnonzero(moving).tolist():
                yield SetBits.of_field(task, field, renumbered[int(slots[task])])
        self.slots = {}

    def _reordering(self, changes: list[Change]) -> tuple[list[Patch], dict[int, int]]:
        """The patches that remove, move and insert tasks, and each surviving task's number after them."""
        order = list(range(len(self.target.chain)))  # a new task is there as ~(its number in the source)
        patches: list[Patch] = []
        pairing = self.comparison.pairing
        paired = pairing.left[~pairing.moved].tolist(), pairing.right[~pairing.moved].tolist()
        settled = dict(zip(paired[self.origin], paired[self.onto], strict=True))
        arrivals = {task: change for change in changes if (task := change.tasks[self.origin]) is not None}
        inserted = []
        for task, change in sorted(arrivals.items()):
            present = change.tasks[self.onto]
            start = None if present is None else order.index(present)
            if start is not None:
                del order[start]
            before = next((settled[other] for other in range(task - 1, -1, -1) if other in settled), None)
            place = 0 if before is None else order.index(before) + 1
            settled[task] = ~task if present is None else present
            order.insert(place, settled[task])
            if start is None:
                self._require_one_generation(change)
                inserted.append(task)
                patches.append(InsertTask(place, self.source.chain[task].data))
            else:
                patches.append(MoveTask(start, place))
        for change in changes:
            if change.tasks[self.origin] is None and (gone := change.tasks[self.onto]) is not None:
                patches.append(RemoveTask(order.index(gone)))
                order.remove(gone)
        numbers = {task: number for number, task in enumerate(order)}
        patches += (patch for task in inserted for patch in self._rebound(task, numbers[~task]))
        return patches, numbers

    def _rebound(self, task: int, number: int) -> Iterator[Patch]:
        """An inserted task must name its buffers as its new program does."""
        stored = self.source.chain[task]
        if any(self.slots.get(slot, slot) != slot for slot in stored.layout.slots.values()):
            raise EditError(
                f"task {task} cannot be copied: its packets name slots that mean other buffers there"
            )
        for _, slot, base, size in self.source.meaning(task).fetches:
            fetched = {p.sections.get(slot or 0, Blob()).read(base, size) for p in self.comparison.programs}
            if len(fetched) > 1:
                raise EditError(f"task {task} cannot be copied: {self.target.name} does not hold its weights")
        for field in map(builtin_field, STREAM_SLOTS if self.source.generation == "H13" else ()):
            slot = stored.value(field) or 0
            if self.source_liveness.live(field.register_key, field)[task] and self._slot(slot) != slot:
                yield SetBits.of_field(number, field, self._slot(slot))

    def _field(self, change: Change) -> Iterator[SetBits | DropWrite | SetSlot]:
        part, twin = change.parts[self.onto], change.parts[self.origin]
        number, source_number = change.tasks[self.onto], change.tasks[self.origin]
        assert number is not None and source_number is not None
        if part is None or twin is None:
            raise self._refusal(change, "only one of the two generations has it")
        task, source = self.target.chain[number], self.source.chain[source_number]
        word, wanted = task.word(part.key), twin.value(source)
        dropped = source.word(twin.key) is None and twin == part  # the slot goes with its register
        if part.is_packet_slot and not dropped:
            yield SetSlot(number, part.key, None if wanted is None else self._slot(wanted))
        elif self.target.generation != self.source.generation:
            yield self._across_generations(change, number, part, twin, wanted)
        elif wanted is None:
            if part.key.space is Space.TASK:
                yield DropWrite(number, part.key)
            else:
                yield self._extension_flag(number, source)
        elif word is None:
            yield from self._whole_register(change, number, part.key, source)
        elif part.field is None:
            flipped = (word ^ wanted) & part.mask
            yield from (
                SetBits(number, part.key, wanted >> bit & 1, bit, 1)
                for bit in range(32)
                if flipped >> bit & 1
            )
        else:
            is_slot = part.holds_slot and self.source_liveness.live(part.key, part.field)[source_number]
            yield SetBits.of_field(number, part.field, self._slot(wanted) if is_slot else wanted)

    def _whole_register(
        self, change: Change, number: int, key: RegisterKey, source: Task
    ) -> Iterator[SetBits]:
        if key.space is Space.HEADER:
            yield self._extension_flag(number, source)
        elif key.address in source.layout.slots:
            raise self._refusal(change, "it is written relative to a slot, and such a packet cannot be added")
        yield SetBits(number, key, source.word(key) or 0)

    def _extension_flag(self, number: int, source: Task) -> SetBits:
        """The optional header word comes and goes with this flag."""
        flag = builtin_field("Header.TDE", self.source.generation)
        return SetBits.of_field(number, flag, source.value(flag) or 0)

    def _across_generations(
        self, change: Change, number: int, part: RegisterPart, twin: RegisterPart, wanted: int | None
    ) -> SetBits:
        if part.field is None or wanted is None or self.target.chain[number].word(part.key) is None:
            raise self._refusal(
                change, "across generations, only a named field that both sides write can be copied"
            )
        if part.holds_slot or twin.field is None:
            return SetBits.of_field(number, part.field, self._slot(wanted))
        quantity = common_number(twin.field, wanted)
        for raw, _ in part.field.values:
            if common_number(part.field, raw) == quantity:
                return SetBits.of_field(number, part.field, raw)
        try:
            raw = parse_value(part.field, f"{quantity} bytes" if part.field.unit else str(quantity))
        except FieldError as error:
            raise self._refusal(change, str(error)) from None
        return SetBits.of_field(number, part.field, raw)

    def _weights(self, changes: list[Change]) -> list[Patch]:
        """Streams may change size, so all tasks' weights go in one step, and after the edits in place."""
        patches: list[Patch] = []
        arrays = {}
        for change in changes:
            assert change.weights is not None
            target, source = change.weights.values[self.onto], change.weights.values[self.origin]
            if target is None or source is None or change.weights.differing is None:
                raise self._refusal(change, "the two sides need values of one shape")
            if isinstance(target, StoredValues) and isinstance(source, StoredValues):
                patches += self._stored(change, target, source)
            elif isinstance(target, TaskValues) and isinstance(source, TaskValues):
                weights, bias, _ = read_arrays(source.program, source.task)
                own = self.target.meaning(target.task).packing
                if (
                    own is None
                    or weights is None
                    or (own.shape, own.bias) != (weights.shape, bias is not None)
                ):
                    raise self._refusal(change, "the two sides need values of one shape")
                arrays[target.task] = Arrays(weights, bias)
        try:
            return patches + array_patches(self.target.patched(*patches), arrays)
        except WeightsError as error:
            raise self._refusal(changes[0], str(error)) from None

    def _stored(self, change: Change, target: StoredValues, source: StoredValues) -> Iterator[Patch]:
        position, wanted = 0, source.data
        for start, end in target.spans:
            data = wanted.read(position, end - start)
            position += end - start
            room = max(min(end, len(target.section)) - start, 0)
            if any(data[room:]) or target.slot is None:
                raise self._refusal(change, "the values lie outside its sections of weights")
            for copy in target.copies or (start,):
                before = target.section.read(copy, room)
                yield from changed_bytes(target.slot, copy, before, data[:room].ljust(room, b"\0"))

    def _slot(self, slot: int) -> int:
        if slot not in self.slots and slot in self.slots.values():
            raise EditError(f"{self.target.name} has no buffer that stands for {self.source.slot_name(slot)}")
        return self.slots.get(slot, slot)

    def _require_one_generation(self, change: Change) -> None:
        if self.target.generation != self.source.generation:
            raise self._refusal(
                change, f"an {self.source.generation} task is no {self.target.generation} task"
            )

    def _refusal(self, change: Change, reason: str) -> EditError:
        return EditError(f"cannot copy {change.name} to {self.target.name}: {reason}")
