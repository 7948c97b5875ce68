"""Edits as people write them: `OpMode=max`, `0x8800=0x80008`, `weights[0x40]=0.5`."""

import re

from decoders.fields.aliases import find_field
from decoders.fields.field import WORD_MASK, FieldError, RegisterKey
from decoders.fields.values import parse_float, parse_integer, parse_value
from decoders.patches import Patch, SetBits, SetWeights
from decoders.program import Program
from decoders.weights.layout import WEIGHT_BYTES


def assignment(program: Program, task: int, name: str, value: str) -> Patch:
    """The patch that gives `value` to a field, a whole register or a weight. Raises FieldError."""
    name, table, generation = name.strip(), program.table, program.generation
    if match := re.fullmatch(r"weights\[(.*)\]", name, re.IGNORECASE):
        offset = parse_integer(match[1])
        if offset is None or offset % WEIGHT_BYTES:
            raise FieldError(f"{name}: a weight's byte offset is an even number, as in weights[0x40]")
        return set_weight(offset, value)
    program.require_task(task)
    is_register = RegisterKey.parse(name) is not None or table.matching_registers(name, generation)
    if table.matching_fields(name, generation) or not is_register:
        field = find_field(table, name, generation)
        return SetBits.of_field(task, field, parse_value(field, value))
    register, word = table.find_register(name, generation), parse_integer(value)
    if word is None or not 0 <= word <= WORD_MASK:
        raise FieldError(
            f"{register.full_name} is a whole register: it takes 0 to {WORD_MASK:#x}, not {value!r}"
        )
    return SetBits(task, register.key, word)


def set_weight(offset: int, value: str) -> SetWeights:
    """`value` is an fp16 number, or its bits as `0x…`."""
    return SetWeights(
        offset, parse_float(value, "fp16", f"weights[{offset:#x}]").to_bytes(WEIGHT_BYTES, "little")
    )
