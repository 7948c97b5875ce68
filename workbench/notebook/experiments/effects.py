"""What a list of patches comes to, so that one edit is recognised however it was made."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence

from decoders.blob import Blob
from decoders.fields.field import WORD_MASK, RegisterKey
from decoders.fields.table import builtin_table
from decoders.meaning.streams import WEIGHTS_SLOT
from decoders.patches import (
    DeclareTensors,
    DropWrite,
    InsertTask,
    MoveTask,
    Patch,
    RemoveTask,
    SetBits,
    SetSlot,
    SetWeights,
    SpliceWeights,
)
from decoders.program import Program
from workbench.notebook.entries.anchors import Anchor

_WEIGHTS = "weights"
_BITS = re.compile(r"(H\d\d) (\w+) (-?0x[0-9a-f]+) (\d{1,2})\+(\d{1,2}) = ")


def effects_of(original: Program, patches: Sequence[Patch]) -> tuple[str, ...]:
    """One line for each built-in field or unnamed bit that ends up changed, and for each other edit.

    These lines are stored. They leave out the task, so that the same edit to another task is a repeat too.
    """
    effects: list[str] = []
    named = [
        patch.task for patch in patches if isinstance(patch, SetBits | DropWrite | RemoveTask | MoveTask)
    ]
    # Where each task came from; inserted ones are negative. A header edit can make more tasks readable.
    tasks = list(range(len(original.chain) + max(named, default=0) + 1))
    words: dict[tuple[int, RegisterKey], int | None] = {}

    def before(task: int, key: RegisterKey) -> int | None:
        return original.chain[task].word(key) if 0 <= task < len(original.chain) else None

    for number, patch in enumerate(patches):
        match patch:
            case SetBits(task, key, value, lsb, width):
                word = words.get((tasks[task], key), before(tasks[task], key)) or 0
                words[tasks[task], key] = word & ~(((1 << width) - 1) << lsb) | value << lsb
            case DropWrite(task, key):
                words[tasks[task], key] = None
            case InsertTask(task, data):
                tasks.insert(task, -1 - number)
                effects.append(f"insert {task} {_digest(data)}")
            case RemoveTask(task):
                effects.append(f"remove {tasks.pop(task)} of {_digest(original.chain.data)}")
            case MoveTask(task, to):
                tasks.insert(to, tasks.pop(task))
                effects.append(f"move {tasks[to]} to {to} of {_digest(original.chain.data)}")
            case SetWeights(offset, data, slot) | SpliceWeights(offset, _, data, slot):
                old = original.sections.get(slot, Blob()).read(offset, len(data))
                if isinstance(patch, SpliceWeights) or old != data:
                    section = "" if slot == WEIGHTS_SLOT else f" in slot {slot}"
                    effects.append(f"{_WEIGHTS} {offset:#x} {_digest(data)}{section}")
            case SetSlot(_, key, slot):
                effects.append(f"slot {key} = {slot}")
            case DeclareTensors(tensors):
                effects += [f"tensor {t.slot} {t.shape} {t.strides}" for t in tensors]
    remaining = set(tasks) if words else set()
    for (task, key), final in words.items():
        if task in remaining:
            effects += _changed_bits(original.generation, key, before(task, key), final)
    return tuple(sorted(set(effects)))


def changes_weights(effects: Iterable[str]) -> bool:
    return any(effect.startswith(_WEIGHTS) for effect in effects)


def changes_place(effects: Iterable[str], anchor: Anchor) -> bool:
    """Whether the edit changes the register or the bits that an entry is on."""
    place = (anchor.generation, anchor.space, anchor.address)
    return any(
        (match[1], match[2], int(match[3], 16)) == place
        and (anchor.kind == "register" or anchor.touches(int(match[4]), int(match[5])))
        for match in map(_BITS.match, effects)
        if match
    )


def chain_hash(program: Program) -> str:
    """The same for the same tasks in any container."""
    return hashlib.sha256(memoryview(program.chain.data)[: program.chain.end]).hexdigest()


def _changed_bits(generation: str, key: RegisterKey, old: int | None, new: int | None) -> Iterator[str]:
    place = f"{generation} {key.space} {key.address:#x}"
    if old == new:
        return
    if new is None or (old is None and new == 0):
        yield f"{place} 0+32 = {'dropped' if new is None else 0}"
        return
    register = builtin_table().register(generation, key)
    changed = ((old or 0) ^ new) & WORD_MASK
    for bit in range(32):
        if changed >> bit & 1:
            field = register.field_at(bit)
            lsb, width = (field.lsb, field.width) if field else (bit, 1)
            yield f"{place} {lsb}+{width} = {new >> lsb & (1 << width) - 1}"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
