"""A recovered accessor as the notebook keeps it: with the code that it was read from."""

from __future__ import annotations

import re

from plugins.arm64.binary import Binary
from plugins.arm64.listing import list_code
from plugins.arm64.recover import Accessor
from workbench.plugin_api import Field, FieldTable, Notebook, Space, WorkbenchError, markdown_text

_TAGS = ("arm64",)


def accept(
    notebook: Notebook, table: FieldTable, binary: Binary, accessor: Accessor, register: str | None
) -> str:
    """Keep it as a finding, or with `register` as a field of that register. Returns what was done, in words.

    `register` is a name or an address, perhaps after `H16:` or `mmio:`.
    """
    text = evidence_text(binary, accessor)
    if register is None:
        return f"Added finding #{notebook.add_finding(text, tags=_TAGS)}"
    field = _as_field(table, binary, accessor, register)
    if known := table.field(field.key):
        number = notebook.add_finding(text, field=known, tags=_TAGS)
        return f"Added finding #{number} to {known.full_name}, which has these bits"
    return f"Defined {notebook.add_field(field, text, tags=_TAGS).full_name}"


def evidence_text(binary: Binary, accessor: Accessor) -> str:
    function = accessor.function
    title = (
        f"{accessor.name}: lsb {accessor.lsb}, width {accessor.width}, in the word at +{accessor.offset:#x}"
    )
    source = f"Read from the {accessor.kind} {function.name} at {function.address:#x} in {binary.name}"
    source += f" ({accessor.remarks})." if accessor.remarks else "."
    code = (line.instruction for line in list_code(binary, function.address).lines)
    listing = "\n".join(f"    {each.address:x}  {' '.join(str(each).split())}" for each in code)
    return f"{markdown_text(title)}\n\n{markdown_text(source)}\n\n{listing}"


def _as_field(table: FieldTable, binary: Binary, accessor: Accessor, register: str) -> Field:
    if accessor.lsb + accessor.width > 32:
        raise WorkbenchError(
            f"{accessor.name} runs into the next word, so it is no field: accept it as a finding"
        )
    match = re.fullmatch(r"(?:(H\d+):)?(mmio:)?(.*)", register.strip(), re.IGNORECASE | re.DOTALL)
    assert match
    generation = (match[1] or "H13").upper()
    key = table.find_register(
        match[3], generation, (Space.MMIO,) if match[2] else (Space.HEADER, Space.TASK)
    ).key
    shift = accessor.bits.shift
    return Field(
        generation,
        *key,
        block="",
        register="",
        name=accessor.name[:64],
        lsb=accessor.lsb,
        width=accessor.width,
        type="int" if accessor.bits.signed else "uint",
        meaning=f"From {accessor.function.name[:500]}" + (f"; holds the value >> {shift}" if shift else ""),
        evidence="inferred",  # the bits are certain, but which register they are in is the user's word
        sources=(f"disassembly of {binary.name}",),
    )
