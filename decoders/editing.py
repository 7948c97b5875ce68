"""Applies patches to a task chain. Bytes that a patch does not concern stay as they are."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

from decoders.blob import Blob
from decoders.errors import WorkbenchError
from decoders.fields.field import RegisterKey, Space
from decoders.generations import Generation
from decoders.patches import DropWrite, InsertTask, MoveTask, RemoveTask, SetBits, SetSlot
from decoders.tasks.chain import Chain
from decoders.tasks.framing import SIZED_PREFIX, link
from decoders.tasks.layout import (
    MAX_PACKET_VALUES,
    PACKET_SLOTS,
    Layout,
    header_field,
    header_length,
    packet_header,
    read_layout,
)

TaskPatch = SetBits | DropWrite | SetSlot | InsertTask | RemoveTask | MoveTask


class EditError(WorkbenchError):
    """A patch that cannot be applied."""


@dataclass(frozen=True)
class EditedChain:
    data: bytes
    first_size: int
    origins: list[int | None]  # for each task, its index before the edits; None if it is new
    rebuilt: bool  # words have moved, so the container must follow


def unedited(chain: Chain) -> EditedChain:
    return EditedChain(chain.data, chain[0].size, list(range(len(chain))), rebuilt=False)


def edit_chain(chain: Chain, patches: Sequence[TaskPatch]) -> tuple[EditedChain, Sequence[TaskPatch]]:
    """Apply patches from the front of the list, and return the result with the patches that are left.

    It stops where ids and links must be rewritten before a header edit, or the reverse, so that a list
    gives the same bytes whether it is applied at once or one patch at a time.
    """
    draft, header_edited = _Draft(chain), False
    for done, patch in enumerate(patches):
        in_header = isinstance(patch, SetBits) and patch.register.space is Space.HEADER
        relink_first = in_header and (draft.reordered or draft.resized)
        if relink_first or (
            header_edited and not (isinstance(patch, SetBits) and draft.writes(patch.task, patch.register))
        ):
            return draft.finish(), patches[done:]
        draft.apply(patch)
        header_edited |= in_header
    return draft.finish(), ()


class _TaskDraft:
    """One task's words while they are edited."""

    def __init__(
        self, generation: Generation, data: bytes, origin: int | None, layout: Layout | None = None
    ) -> None:
        self.generation, self.origin = generation, origin
        self.words = list(struct.unpack(f"<{len(data) // 4}I", data))
        self.layout = layout or read_layout(generation, self.words)

    def __bytes__(self) -> bytes:
        return struct.pack(f"<{len(self.words)}I", *self.words)

    def set_bits(self, patch: SetBits) -> None:
        if not (patch.lsb >= 0 and 0 < patch.width <= 32 - patch.lsb and 0 <= patch.value < 1 << patch.width):
            raise EditError(
                f"{patch.value:#x} does not fit {patch.width} bits from bit {patch.lsb} of a word"
            )
        if patch.register not in self.layout.positions:
            self._add_write(patch.register, patch.task)
        position = self.layout.positions[patch.register]
        mask = ((1 << patch.width) - 1) << patch.lsb
        self.words[position] = self.words[position] & ~mask | patch.value << patch.lsb
        length = header_length(self.generation, self.words)
        if length != self.layout.header_words and not self.layout.fault:
            # The optional header word comes and goes with its flag, so that the packets still read.
            optional = self.generation.header_words
            self._splice(optional, self.layout.header_words, [0] * (length - optional))

    def drop_write(self, key: RegisterKey, task: int) -> None:
        if key.space is not Space.TASK or key not in self.layout.positions:
            raise EditError(f"task {task} has no write of {key} to drop")
        for packet in reversed(self.layout.packets):
            if key.address in packet.addresses:
                start, end = packet.position, packet.position + 1 + len(packet.addresses)
                writes = dict(zip(packet.addresses, self.words[start + 1 : end], strict=True))
                del writes[key.address]
                self._splice(start, end, self._packed(writes, packet.slot))

    def set_slot(self, patch: SetSlot) -> None:
        key, slot = patch.register, patch.slot
        if self.generation.framing == "linked" or key.space is not Space.TASK:
            raise EditError(f"{key} cannot be relative to a slot: only registers from H14 on can")
        if slot is not None and not 0 <= slot < PACKET_SLOTS:
            raise EditError(f"a packet names a slot from 0 to {PACKET_SLOTS - 1}, not {slot}")
        if key not in self.layout.positions:
            self._add_write(key, patch.task)
        packet = next(packet for packet in reversed(self.layout.packets) if key.address in packet.addresses)
        if packet.slot is not None and packet.addresses[0] == key.address:  # its high word goes with it
            header = packet_header(self.generation, key.address, len(packet.addresses), slot)
            self._splice(packet.position, packet.position + 1, [header])
        elif slot != packet.slot:
            write = {key.address: self.words[self.layout.positions[key]]}
            self.drop_write(key, patch.task)
            self._splice(len(self.words), len(self.words), self._packed(write, slot))

    def _add_write(self, key: RegisterKey, task: int) -> None:
        if key.space is not Space.TASK:
            raise EditError(f"task {task} has no {key}: the optional header word exists only with Header.TDE")
        if key.address % 4 or not 0 <= key.address < self.generation.address_limit:
            raise EditError(f"{key} is not a register address of {self.generation.name}")
        if self.layout.fault:
            raise EditError(f"task {task} is damaged, so no write can be added to it")
        for packet in self.layout.packets:
            count = len(packet.addresses)
            run = tuple(range(key.address - 4 * count, key.address, 4))
            if packet.addresses == run and packet.slot is None and count < MAX_PACKET_VALUES:
                self.words[packet.position] = packet_header(self.generation, run[0], count + 1)
                self._splice(packet.position + 1 + count, packet.position + 1 + count, [0])
                return
        # Not at the very end: in a bare chain the destination's packet marks the end of the first task.
        blocks = ((self.generation.block_at(p.addresses[0]), p.position) for p in self.layout.packets)
        at = next((position for block, position in blocks if block == "TileDMADst"), len(self.words))
        self._splice(at, at, self._packed({key.address: 0}, None))

    def _packed(self, writes: dict[int, int], slot: int | None) -> list[int]:
        runs: list[list[int]] = []
        for address in writes:
            if runs and address == runs[-1][-1] + 4:
                runs[-1].append(address)
            else:
                runs.append([address])
        headers = (packet_header(self.generation, run[0], len(run), slot) for run in runs)
        return [
            word
            for header, run in zip(headers, runs, strict=True)
            for word in (header, *map(writes.__getitem__, run))
        ]

    def _splice(self, start: int, end: int, words: list[int]) -> None:
        self.words[start:end] = words
        self.layout = read_layout(self.generation, self.words)


class _Draft:
    """A chain while it is edited. A task stays a bare index into the chain until a patch touches it."""

    def __init__(self, chain: Chain) -> None:
        self.chain, self.generation = chain, chain.generation
        self.tasks: list[int | _TaskDraft] = list(range(len(chain)))
        self.reordered = self.resized = False

    def apply(self, patch: TaskPatch) -> None:
        self._check_index(patch.task, extra=isinstance(patch, InsertTask))
        match patch:
            case SetBits() | DropWrite() | SetSlot():
                task = self._open(patch.task)
                before = task.layout
                if isinstance(patch, SetBits):
                    task.set_bits(patch)
                elif isinstance(patch, SetSlot):
                    task.set_slot(patch)
                else:
                    task.drop_write(patch.register, patch.task)
                self.resized |= task.layout is not before
                return
            case InsertTask(index, data):
                self.tasks.insert(index, self._new_task(data))
            case RemoveTask(index):
                if len(self.tasks) == 1:
                    raise EditError("a program's only task cannot be removed")
                del self.tasks[index]
            case MoveTask(index, to):
                self._check_index(to)
                self.tasks.insert(to, self.tasks.pop(index))
        self.reordered = True

    def writes(self, index: int, key: RegisterKey) -> bool:
        self._check_index(index)
        return key in self._open(index).layout.positions

    def finish(self) -> EditedChain:
        origins = [task if isinstance(task, int) else task.origin for task in self.tasks]
        if not (self.reordered or self.resized):
            tasks_at = zip(self.chain.offsets.tolist(), self.tasks, strict=True)
            edits = ((offset, bytes(task)) for offset, task in tasks_at if isinstance(task, _TaskDraft))
            data = Blob(self.chain.data).replace_all(edits)
            return EditedChain(bytes(data), self.chain[0].size, origins, rebuilt=False)
        if self.chain.problems:
            raise EditError("the chain is damaged, so its tasks cannot be moved or resized")
        if self.reordered:
            self._follow_dependencies(origins)
        tasks = [self.chain[task].data if isinstance(task, int) else bytes(task) for task in self.tasks]
        text, _ = link(tasks, self.generation, renumber=self.reordered)
        if self.generation.framing == "sized":  # keep the file's own prefix, whose meaning is unknown
            text = self.chain.data[: self.chain.offsets[0]] + text[len(SIZED_PREFIX) :]
        return EditedChain(text, len(tasks[0]), origins, rebuilt=True)

    def _follow_dependencies(self, origins: list[int | None]) -> None:
        """Keep each DTID pointing at the same task once the tasks are renumbered."""
        tid, dtid = (header_field(self.generation.name, name) for name in ("TID", "DTID"))
        old_ids, depends = self.chain.field_column(tid)[0], self.chain.column(dtid.register_key)[1]
        new_ids = {int(old_ids[origin]): index for index, origin in enumerate(origins) if origin is not None}
        for index, origin in enumerate(origins):
            if origin is not None and depends[origin]:
                task = self._open(index)
                if (position := task.layout.positions.get(dtid.register_key)) is not None:
                    old = dtid.extract(task.words[position])
                    task.words[position] = dtid.insert(task.words[position], new_ids.get(old, old))

    def _open(self, index: int) -> _TaskDraft:
        task = self.tasks[index]
        if isinstance(task, int):
            stored = self.chain[task]
            task = self.tasks[index] = _TaskDraft(self.generation, stored.data, task, stored.layout)
        return task

    def _new_task(self, data: bytes) -> _TaskDraft:
        if len(data) % 4 or len(data) < 4 * self.generation.header_words:
            raise EditError(f"{len(data)} bytes are not an {self.generation.name} task")
        task = _TaskDraft(self.generation, data, None)
        if task.layout.fault:
            raise EditError(f"the task to insert is damaged: {task.layout.fault[1]}")
        return task

    def _check_index(self, index: int, *, extra: bool = False) -> None:
        if not 0 <= index < len(self.tasks) + extra:
            raise EditError(f"there is no task {index}: the program has {len(self.tasks)}, counted from 0")
