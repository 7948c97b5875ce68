"""The patches that take a program's tasks to their new placement. Bits that need not change are kept."""

from collections.abc import Sequence
from dataclasses import replace

from decoders.building import layout
from decoders.building.builder import fitting
from decoders.building.placement import PlacedTask, Placement
from decoders.building.writer import Values, addressing, field_values
from decoders.errors import BuildError
from decoders.meaning.description import Meaning
from decoders.meaning.registers import STREAM_FIELDS, builtin_field
from decoders.meaning.streams import SCRATCH_SLOT, Place, Stream, dense_strides
from decoders.patches import InsertTask, Patch, RemoveTask, SetBits
from decoders.program import Program
from decoders.tasks.chain import Task


def task_patches(program: Program, placement: Placement) -> tuple[list[Patch], int]:
    """Also the bytes of scratch memory that the tasks then need."""
    origins = [task.origin or 0 for task in placement.tasks]
    gone = set(range(len(program.chain))).difference(origins)
    patches: list[Patch] = [RemoveTask(index) for index in sorted(gone, reverse=True)]
    for index, origin in enumerate(origins):
        if index and origin == origins[index - 1]:
            patches.append(InsertTask(index, program.chain[origin].data))
    chain, scratch_bytes = program.patched(*patches).chain, placement.scratch_bytes
    for index, (origin, placed) in enumerate(zip(origins, placement.tasks, strict=True)):
        spills = _spills(chain[index], placed.meaning, placement.scratch_bytes)
        scratch_bytes = max([scratch_bytes, *(stream.end for stream in spills)])
        try:
            values = _changes(program, origin, placed)
            for stream in spills:
                values |= addressing(STREAM_FIELDS[stream.role].dram, stream)
            patches += set_fields(chain[index], values)
        except BuildError as error:
            raise BuildError(f"task {origin}: {error}") from None
    return patches, scratch_bytes


def set_fields(task: Task, values: Values) -> list[Patch]:
    """Only for those that differ."""
    fields = ((builtin_field(name), value) for name, value in values.items())
    return [
        SetBits.of_field(task.index, field, fitting(field, value))
        for field, value in fields
        if value != (task.value(field) or 0)
    ]


def _changes(program: Program, origin: int, placed: PlacedTask) -> Values:
    """The fields for which our rules give another value than they would for the task as it was."""
    task, old = program.chain[origin], program.meaning(origin)
    new = _keeping_unused_strides(placed.meaning, old)
    position = layout.Position(
        origin == 0, origin == len(program.chain) - 1, task.value(builtin_field("DTID"))
    )
    before = layout.habits(old, position) | layout.patch_shape(old) | field_values(old)
    after = layout.habits(new, placed.position) | layout.patch_shape(new) | field_values(new)
    changes = {
        name: after.get(name, 0) for name in after | before if after.get(name, 0) != before.get(name, 0)
    }
    if _places(old) != _places(new):  # what lay idle in a stream's registers counts from now on
        changes |= field_values(new)
    if placed.position.kernel_writer is not None:
        changes["Header.DTID"] = placed.position.kernel_writer
    buffered = changes.get("L2.ResultCfg.L2BfrMode", task.value(builtin_field("L2.ResultCfg.L2BfrMode")))
    return changes | layout.tiling(new, placed.l2_start, buffered=bool(buffered))


def _places(meaning: Meaning) -> Sequence[tuple[Place, bool]]:
    return [(stream.place, stream.kept is None) for stream in meaning.streams]


def _keeping_unused_strides(new: Meaning, old: Meaning) -> Meaning:
    """Compilers up to macOS 12 give a single group no stride."""
    *sources, result = (
        replace(now, strides=(0, *now.strides[1:])) if now.shape[0] == 1 and not was.strides[0] else now
        for now, was in zip(new.streams, old.streams, strict=True)
    )
    return replace(new, sources=tuple(sources), result=result)


def _spills(task: Task, meaning: Meaning, base: int) -> list[Stream]:
    """Apple's compiler gives some results in L2 room in scratch memory too, though no transfer uses it."""
    spills = []
    for stream in meaning.streams:
        fields = STREAM_FIELDS[stream.role]
        slot, enabled = (task.value(builtin_field(name)) for name in (fields.slot, fields.slot_enable))
        if stream.place is Place.L2 and enabled and slot == SCRATCH_SLOT:
            strides = dense_strides(stream.shape, stream.element_bytes)
            spills.append(replace(stream, base=base, strides=strides, depth_stride=strides[0]))
    return spills
