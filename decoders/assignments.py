"""Edits as people write them: `OpMode=max`, `0x8800=0x80008`, `weights[0x40]=0.5`.

Names and values may also be given as a comparison prints them.
"""

import re
from dataclasses import replace

from decoders.fields.aliases import find_field
from decoders.fields.field import WORD_MASK, Field, FieldError, Register, RegisterKey
from decoders.fields.table import FieldTable
from decoders.fields.values import parse_float, parse_integer, parse_value
from decoders.meaning.streams import SCRATCH_SLOT, WEIGHTS_SLOT, dense_strides
from decoders.meaning.tensors import Tensor
from decoders.patches import DeclareTensors, DropWrite, Patch, SetBits, SetSlot, SetWeights, weights_name
from decoders.program import Program
from decoders.weights.packing import HALF_BYTES

_WEIGHT = re.compile(r"(?:weights|slot(\d{1,2}))\[(.*)\]", re.IGNORECASE)
_PART = re.compile(r"(.*?)\s*\((unnamed bits|unknown bits|slot)\)", re.IGNORECASE)
_WITH_RAW_NUMBER = re.compile(r".*\((\w+)\)")  # as in `mul (1)`
_NOT_WRITTEN, _NO_SLOT = "not written", "no slot"
_ELEMENT_BYTES = {"float16": 2, "int8": 1, "uint8": 1}


def assignments(program: Program, task: int, name: str, value: str) -> list[Patch]:
    """The patches for any name that a comparison prints: `assignment`, and what may take several or none."""
    name, value = name.strip(), value.strip()
    if tensor := _tensor_named(program, name.rpartition(".")[0]):
        return [_declaration(program, tensor, name.rpartition(".")[2], value)]
    part = _PART.fullmatch(name)
    if part is None and value.lower() != _NOT_WRITTEN:
        return [assignment(program, task, name, value)]
    program.require_task(task)
    key = register_named(program, part[1] if part else name)
    word = program.chain[task].word(key)
    if value.lower() == _NOT_WRITTEN:
        return [] if word is None else [DropWrite(task, key)]
    register = program.table.register(program.generation, key)
    if part and part[2].lower() == "slot":
        if value.lower() == _NO_SLOT:
            return [] if word is None else [SetSlot(task, key)]
        return [SetSlot(task, key, _number(f"{register.full_name} (slot)", _raw_text(value)))]
    bits = _number(name, value)
    if bits & ~register.unknown_mask:
        raise FieldError(
            f"the unnamed bits of {register.full_name} are {register.unknown_mask:#x}, not {value}"
        )
    if word is None:
        return [SetBits(task, key, bits)]
    flipped = (word ^ bits) & register.unknown_mask
    return [SetBits(task, key, bits >> bit & 1, bit, 1) for bit in range(32) if flipped >> bit & 1]


def assignment(program: Program, task: int, name: str, value: str) -> Patch:
    """The patch that gives `value` to a field, a whole register or a weight. Raises FieldError."""
    name = name.strip()
    if match := _WEIGHT.fullmatch(name):
        offset, slot = parse_integer(match[2]), int(match[1] or WEIGHTS_SLOT)
        if offset is None or offset % HALF_BYTES:
            raise FieldError(f"{name}: a weight's byte offset is an even number, as in weights[0x40]")
        bits = parse_float(value, "fp16", weights_name(offset, slot))
        return SetWeights(offset, bits.to_bytes(HALF_BYTES, "little"), slot)
    program.require_task(task)
    named = field_or_register(program.table, program.generation, name)
    if isinstance(named, Field):
        return SetBits.of_field(task, named, parse_value(named, _raw_text(value)))
    return SetBits(task, named.key, _number(f"{named.full_name} is a whole register: it", value))


def field_or_register(table: FieldTable, generation: str, name: str) -> Field | Register:
    address = name.rpartition(".")[2]  # of a register without a name, as in `TileDMASrc.0x13840`
    if (key := RegisterKey.parse(address)) and name in (address, table.register(generation, key).full_name):
        return table.find_register(address, generation)
    if table.matching_fields(name, generation) or not table.matching_registers(name, generation):
        return find_field(table, name, generation)
    return table.find_register(name, generation)


def register_named(program: Program, name: str) -> RegisterKey:
    """A register, or the register of a field."""
    named = field_or_register(program.table, program.generation, name.strip())
    return named.register_key if isinstance(named, Field) else named.key


def _raw_text(value: str) -> str:
    match = _WITH_RAW_NUMBER.fullmatch(value.strip())
    return match[1] if match and parse_integer(match[1]) is not None else value


def _number(subject: str, value: str) -> int:
    number = parse_integer(value)
    if number is None or not 0 <= number <= WORD_MASK:
        raise FieldError(f"{subject} takes 0 to {WORD_MASK:#x}, not {value!r}")
    return number


def _tensor_named(program: Program, name: str) -> Tensor | None:
    return next((t for t in program.tensors if name in (t.name, t.name.removesuffix("@output"))), None)


def _declaration(program: Program, tensor: Tensor, aspect: str, value: str) -> DeclareTensors:
    """Only what the file declares changes. No task follows, as they would in a reshape."""
    if program.kind not in ("hwx", "anec"):
        raise FieldError(f"{program.name} declares no tensors: {tensor.name} follows from its tasks")
    if aspect == "type" and value in _ELEMENT_BYTES:
        changed = replace(tensor, dtype=value, strides=(*tensor.strides[:3], _ELEMENT_BYTES[value]))
    elif aspect == "type":
        raise FieldError(f"a tensor's type is one of {', '.join(_ELEMENT_BYTES)}, not {value!r}")
    elif aspect in ("shape", "strides"):
        numbers = [int(number) for number in re.findall(r"\d{1,12}", value)]
        if len(numbers) != 4 or re.search(r"[^\d\sx,()\[\]]", value):
            raise FieldError(f"{tensor.name}.{aspect} takes four numbers, for N, C, H and W, not {value!r}")
        given = numbers[0], numbers[1], numbers[2], numbers[3]
        strides = dense_strides(given, tensor.strides[3]) if aspect == "shape" else given
        changed = replace(tensor, shape=given if aspect == "shape" else tensor.shape, strides=strides)
    else:
        raise FieldError(
            f"{tensor.name}.{aspect} cannot be set; a tensor's shape, strides and type can, "
            "and `anewb convert` renumbers slots"
        )
    return DeclareTensors((changed,), program.slot_sizes.get(SCRATCH_SLOT, 0))
