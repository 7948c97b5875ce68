"""Moves an H13 program's buffers to other slots, as libane needs, and says when that is not safe."""

from collections.abc import Iterator, Mapping

import numpy as np

from decoders.blob import Blob, round_up
from decoders.errors import WorkbenchError
from decoders.fields.table import builtin_table
from decoders.meaning.registers import CORE_FIELDS, STREAM_FIELDS
from decoders.meaning.streams import LINE_BYTES, RESULT, SCRATCH_SLOT, SECOND_SOURCE, SOURCE, WEIGHTS_SLOT
from decoders.meaning.tensors import derive_tensors
from decoders.patches import SetBits
from decoders.program import Program
from decoders.tasks.chain import Chain

_SOURCES = [STREAM_FIELDS[role] for role in (SOURCE, SECOND_SOURCE)]
# Each field of the header that names a slot, with its switch. Then, where constants may lie in that slot, the
# addresses that count from it, each with its own switch.
_SLOT_FIELDS: dict[tuple[str, str], list[tuple[str, str]]] = {
    **{(fields.slot, fields.slot_enable): [(fields.dram.base, fields.slot_enable)] for fields in _SOURCES},
    (STREAM_FIELDS[RESULT].slot, STREAM_FIELDS[RESULT].slot_enable): [],
    ("Header.KBase0", "Header.KBE0"): [(core.base, core.enable) for core in CORE_FIELDS],
    **{(f"Header.KBase{n}", f"Header.KBE{n}"): [] for n in (1, 2, 3)},
}


def named_slots(chain: Chain) -> Iterator[tuple[int, tuple[str, str], int]]:
    """The task, the header's fields and the slot, wherever a header names one."""
    for names in _SLOT_FIELDS:
        slots, enabled = (chain.field_column(builtin_table().find(name))[0] for name in names)
        tasks = np.flatnonzero(enabled)
        yield from (
            (task, names, slot) for task, slot in zip(tasks.tolist(), slots[tasks].tolist(), strict=True)
        )


def renumbering(chain: Chain, moves: Mapping[int, int]) -> list[SetBits]:
    """The edits that make the tasks name new slots for old ones."""
    fields = {names: builtin_table().find(names[0]) for names in _SLOT_FIELDS}
    return [
        SetBits.of_field(task, fields[names], moves[slot])
        for task, names, slot in named_slots(chain)
        if slot in moves
    ]


def joined_weights(program: Program) -> tuple[Blob, list[SetBits]]:
    """All the sections of weights as one for slot 1, and the edits of the addresses that this moves.

    Where a program has a `__KERN_0`, slot 1 is mostly zeros that no task reads. Then no address moves.
    """
    if not program.constants:
        return program.weights, []
    named = list(named_slots(program.chain))
    unused = WEIGHTS_SLOT not in {slot for _, _, slot in named} and not any(
        map(any, program.weights.chunks())
    )
    weights, starts = Blob() if unused else program.weights, {}
    for slot, section in program.constants.items():
        starts[slot] = round_up(len(weights), LINE_BYTES)
        weights = Blob(weights, bytes(starts[slot] - len(weights)), section)
    patches = []
    for index, names, slot in named:
        if not starts.get(slot):
            continue
        if not _SLOT_FIELDS[names]:
            raise _unsure(program, f"task {index} names the weights of slot {slot} in {names[0]}")
        task = program.chain[index]
        for address, switch in (map(builtin_table().find, pair) for pair in _SLOT_FIELDS[names]):
            if task.value(switch):
                moved = (task.value(address) or 0) + (starts[slot] >> address.lsb)
                patches.append(SetBits.of_field(index, address, moved))
    return weights, patches


def require_known_slots(program: Program) -> None:
    """Raise WorkbenchError unless each slot is known to be an input, an output, scratch or weights."""
    declared = {(tensor.slot, tensor.direction) for tensor in program.tensors}
    known = {WEIGHTS_SLOT, SCRATCH_SLOT, *program.constants, *(slot for slot, _ in declared)}
    first_alike = program.meanings.first_alike
    for task, (name, _), slot in named_slots(program.chain):
        if first_alike[task] != task or slot in (WEIGHTS_SLOT, SCRATCH_SLOT):
            continue
        meaning = program.meaning(task)
        used = slot in meaning.reach
        if used and slot not in known:
            raise _unsure(program, f"task {task} uses slot {slot}, and the file holds nothing for that slot")
        if not used and meaning.doubts:
            raise _unsure(
                program, f"task {task} names slot {slot} in {name}, and how it uses it is not known"
            )
    outputs = {slot for slot, direction in declared if direction == "output"}
    for tensor in derive_tensors(program.meanings):
        if tensor.direction == "input" and tensor.slot in outputs:
            raise WorkbenchError(
                f"cannot convert {program.name}: its tasks read slot {tensor.slot} before they write it. "
                "libane binds a slot as an input or as an output, so the program would read its own output"
            )
        if tensor.direction == "output" and tensor.slot not in outputs:
            raise _unsure(
                program, f"its tasks write slot {tensor.slot}, which the file declares as no output"
            )


def _unsure(program: Program, why: str) -> WorkbenchError:
    return WorkbenchError(f"cannot convert {program.name}: {why}, so its slots cannot be renumbered safely")
