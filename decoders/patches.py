"""Edits. A capture never changes: undo, diff, export, replay and the notebook share a list of these."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from decoders.errors import WorkbenchError
from decoders.fields.field import Field, FieldKey, RegisterKey, Space
from decoders.fields.table import FieldTable
from decoders.fields.values import format_value
from decoders.meaning.streams import SCRATCH_SLOT, WEIGHTS_SLOT, format_shape
from decoders.meaning.tensors import Direction, Tensor


@dataclass(frozen=True)
class SetBits:
    """Set bits of a word. If the task does not write that register, it now does, with its other bits 0."""

    task: int
    register: RegisterKey
    value: int
    lsb: int = 0
    width: int = 32

    @classmethod
    def of_field(cls, task: int, field: Field, value: int) -> "SetBits":
        return cls(task, field.register_key, field.checked(value), field.lsb, field.width)


@dataclass(frozen=True)
class DropWrite:
    """Make a task no longer write a register."""

    task: int
    register: RegisterKey


@dataclass(frozen=True)
class SetSlot:
    """From H14 on: write a register relative to this slot, or with None to no slot."""

    task: int
    register: RegisterKey
    slot: int | None = None


@dataclass(frozen=True)
class InsertTask:
    """Insert a task's bytes so that it becomes task number `task`. Ids and links are rewritten."""

    task: int
    data: bytes


@dataclass(frozen=True)
class RemoveTask:
    task: int


@dataclass(frozen=True)
class MoveTask:
    """Move a task so that it becomes task number `to`."""

    task: int
    to: int


@dataclass(frozen=True)
class SetWeights:
    """Replace bytes of the weights, or of the further section in another slot."""

    offset: int
    data: bytes
    slot: int = WEIGHTS_SLOT


@dataclass(frozen=True)
class SpliceWeights:
    """Put `data` in the place of `size` bytes, so that the section grows or shrinks. No task is changed."""

    offset: int
    size: int
    data: bytes
    slot: int = WEIGHTS_SLOT


@dataclass(frozen=True)
class DeclareTensors:
    """Give the tensors in these slots a new shape and type, with buffers to fit, and size the scratch.

    It belongs after the edits of the tasks, since a bare chain takes its tensors from those.
    """

    tensors: tuple[Tensor, ...]
    scratch_bytes: int = 0

    @property
    def slot_sizes(self) -> dict[int, int]:
        sizes = {tensor.slot: tensor.size for tensor in sorted(self.tensors, key=lambda tensor: tensor.size)}
        return sizes | {SCRATCH_SLOT: self.scratch_bytes}


Patch = (
    SetBits
    | DropWrite
    | SetSlot
    | InsertTask
    | RemoveTask
    | MoveTask
    | SetWeights
    | SpliceWeights
    | DeclareTensors
)

# These names are stored in project files and bundles.
_KINDS: dict[str, type[Patch]] = {
    "set-bits": SetBits,
    "drop-write": DropWrite,
    "insert-task": InsertTask,
    "remove-task": RemoveTask,
    "move-task": MoveTask,
    "set-weights": SetWeights,
    "splice-weights": SpliceWeights,
    "set-slot": SetSlot,
    "declare-tensors": DeclareTensors,
}


def to_json(patch: Patch) -> dict[str, Any]:
    stored = {"kind": next(name for name, kind in _KINDS.items() if isinstance(patch, kind)), **asdict(patch)}
    if register := stored.pop("register", None):
        stored |= {"space": str(register.space), "address": register.address}
    if "data" in stored:
        stored["data"] = stored["data"].hex()
    if isinstance(patch, SetWeights | SetSlot) and patch.slot == type(patch).slot:  # the default is left out
        del stored["slot"]
    return stored


def from_json(stored: Mapping[str, Any]) -> Patch:
    """The reverse of `to_json`. Anything else raises WorkbenchError."""
    try:
        values = dict(stored)
        kind = _KINDS[values.pop("kind")]
        _require_integers(value for name, value in values.items() if name not in ("space", "data", "tensors"))
        if kind is DeclareTensors:
            values["tensors"] = tuple(map(_stored_tensor, values["tensors"]))
        if kind in (SetBits, DropWrite, SetSlot):
            values["register"] = RegisterKey(Space(values.pop("space")), values.pop("address"))
        if "data" in values:
            values["data"] = bytes.fromhex(values["data"])
        return kind(**values)
    except (KeyError, TypeError, ValueError) as error:
        raise WorkbenchError(f"not a stored edit: {str(stored)[:200]} ({error})") from None


def _stored_tensor(stored: Mapping[str, Any]) -> Tensor:
    (n, c, h, w), (batch, plane, row, element) = stored["shape"], stored["strides"]
    _require_integers((stored["slot"], *stored["shape"], *stored["strides"]))
    direction: Direction = "input" if stored["direction"] == "input" else "output"
    name, dtype = str(stored["name"]), str(stored["dtype"])
    return Tensor(name, direction, stored["slot"], (n, c, h, w), (batch, plane, row, element), dtype)


def _require_integers(values: Iterable[object]) -> None:
    if not all(type(value) is int for value in values):
        raise TypeError("a number is not an integer")


def weights_name(offset: int, slot: int = WEIGHTS_SLOT) -> str:
    """A place in a section of weights, as `edit` takes it: `weights[0x40]`, or `slot7[0x40]`."""
    return f"{'weights' if slot == WEIGHTS_SLOT else f'slot{slot}'}[{offset:#x}]"


def describe(patch: Patch, table: FieldTable, generation: str = "H13") -> str:
    """An edit in words, such as `task 0: PE.Cfg.OpMode = max (2)`."""
    match patch:
        case SetBits(task, key, value, lsb, width):
            if field := table.field(FieldKey(generation, key.space, key.address, lsb, width)):
                return f"task {task}: {field.full_name} = {format_value(field, value & field.max_value)}"
            bits = "" if width == 32 else f" bit {lsb}" if width == 1 else f" bits {lsb}-{lsb + width - 1}"
            return f"task {task}: {table.register(generation, key).full_name}{bits} = {value:#x}"
        case DropWrite(task, key):
            return f"task {task}: {table.register(generation, key).full_name} not written"
        case SetSlot(task, key, slot):
            name = table.register(generation, key).full_name
            return f"task {task}: {name} (slot) = {'no slot' if slot is None else slot}"
        case InsertTask(task):
            return f"insert task {task}"
        case RemoveTask(task):
            return f"remove task {task}"
        case MoveTask(task, to):
            return f"move task {task} to {to}"
        case SetWeights(offset, data, slot):
            return f"{weights_name(offset, slot)}: {len(data)} bytes replaced"
        case SpliceWeights(offset, size, data, slot):
            return f"{weights_name(offset, slot)}: {size} bytes replaced by {len(data)}"
        case DeclareTensors(tensors):
            return "declare " + ", ".join(f"{t.name} as {format_shape(t.shape)}" for t in tensors)
