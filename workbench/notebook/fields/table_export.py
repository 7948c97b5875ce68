"""The field table as JSON, Markdown, a C header or m1n1 register classes. Names and meanings stay text."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath
from typing import Any

from decoders.fields.devices import RegisterName
from decoders.fields.field import Field, Register, Space
from decoders.fields.table import FieldTable
from decoders.generations import H13
from workbench.notebook.entries.anchors import bit_range
from workbench.notebook.entries.note_index import NoteIndex
from workbench.notebook.store.cells import to_json

JSON_VERSION = 1
_CAUTION = "Written by ANE Workbench. Each field carries its evidence: hardware, compiler, model or inferred."


def field_json(field: Field, notes: NoteIndex) -> dict[str, Any]:
    original = field.original
    return {
        "name": field.full_name,
        "former_names": list(field.former_names),
        "generation": field.generation,
        "space": str(field.space),
        "register": str(field.register_key),
        "lsb": field.lsb,
        "width": field.width,
        "type": field.type,
        "unit": field.unit,
        "values": {str(number): name for number, name in field.values},
        "meaning": field.meaning,
        "evidence": field.evidence,
        "sources": [source.strip() for source in field.sources],
        "conflict": field.conflict or None,
        "original": original and {"name": original.full_name, "lsb": original.lsb, "width": original.width},
        "notes": [note.as_json() for note in notes.on_field(field)],
    }


def names_json(table: FieldTable, generation: str) -> dict[str, Any]:
    """The registers that the user named, and their devices."""
    names = (item for item in table.additions if isinstance(item, RegisterName))
    registers = [
        {
            "name": n.name,
            "generation": n.generation,
            "space": str(n.space),
            "register": str(n.key),
            "meaning": n.meaning,
        }
        for n in names
        if n.generation == generation
    ]
    return {"registers": registers, "devices": to_json(table.devices.all if generation == H13.name else [])}


def _json(table: FieldTable, generation: str, notes: NoteIndex) -> Iterator[str]:
    own = {field.key for field in table.added}
    fields = [
        field_json(field, notes) | {"built_in": field.key not in own and field.space is not Space.PHYSICAL}
        for field in table.fields(generation, tuple(Space))
    ]
    document = {"version": JSON_VERSION, "generation": generation, "fields": fields}
    yield json.dumps(document | names_json(table, generation), indent=1, ensure_ascii=False)


def _markdown(table: FieldTable, generation: str, notes: NoteIndex) -> Iterator[str]:
    yield from (f"# {generation} register fields", "", _CAUTION)
    for block, members in _by_block(table, generation).items():
        yield from ("", f"## {_markdown_text(block)}", "")
        yield "| Address | Register | Bits | Field | Type | Meaning | Evidence | Sources | Notes |"
        yield "|---" * 9 + "|"
        for register in members:
            if not register.fields:
                cells = (str(register.key), register.name, "", "", "", register.meaning, "", "", "")
                yield f"| {' | '.join(map(_markdown_text, cells))} |"
            for field in register.fields:
                cells = (
                    *(str(register.key), register.name, bit_range(field.lsb, field.width), field.name),
                    *(field.type, _explained(field), field.evidence, ", ".join(field.sources)),
                    "; ".join(map(str, notes.on_field(field))),
                )
                yield f"| {' | '.join(map(_markdown_text, cells))} |"


def _c_header(table: FieldTable, generation: str, notes: NoteIndex) -> Iterator[str]:
    prefix, names = f"ANE_{generation}", _Identifiers()
    guard = names.new(f"{prefix}_FIELDS_H")
    yield from (
        _c_comment(f"{generation} register fields. {_CAUTION}"),
        f"#ifndef {guard}",
        f"#define {guard}",
    )
    for register in table.registers(generation, tuple(Space)):
        stem = names.new(f"{prefix}_{_label(register)}")
        yield from (
            "",
            _c_comment(f"{register.full_name}: byte address among the {register.key.space} words"),
        )
        yield f"#define {stem} ({register.key.address:#x})"
        for field in register.fields:
            name = names.new(f"{stem}_{field.name}", ("_SHIFT", "_WIDTH", "_MASK"))
            yield _c_comment(f"[{field.evidence}] {field.meaning}")
            yield f"#define {name}_SHIFT {field.lsb}"
            yield f"#define {name}_WIDTH {field.width}"
            yield f"#define {name}_MASK {field.mask:#010x}u"
            yield from (f"#define {names.new(f'{name}_{text}')} {number}u" for number, text in field.values)
    yield from ("", "#endif")


def _m1n1(table: FieldTable, generation: str, notes: NoteIndex) -> Iterator[str]:
    yield from (f"# {generation} register fields. {_CAUTION}", "from m1n1.utils import RegMap, Register32")
    classes = _Identifiers()
    for block, members in _by_block(table, generation).items():
        in_map, rows = _Identifiers(), []
        device = table.devices.at(members[0].key)
        base = device[1].base if device else 0
        if base:
            rows.append(f"    # Its base is {base:#x}.\n")
        for register in members:
            name = classes.new(f"R_{_label(register)}") if register.fields else "Register32"
            rows.append(f"    {in_map.new(register.name)} = {register.key.address - base:#x}, {name}")
            fields = _Identifiers()
            if register.fields:
                yield from ("", "", f"class {name}(Register32):")
            for field in reversed(register.fields):
                bits = bit_range(field.lsb, field.width).replace(":", ", ")
                remark = _one_line(f"[{field.evidence}] {_explained(field)}")
                yield f"    {fields.new(field.name)} = {bits}  # {remark}"
        yield from ("", "", f"class {classes.new(block)}Regs(RegMap):", *rows)


_Writer = Callable[[FieldTable, str, NoteIndex], Iterator[str]]
_WRITERS: dict[str, _Writer] = {"json": _json, "markdown": _markdown, "c": _c_header, "m1n1": _m1n1}
SUFFIXES = {"json": ".json", "markdown": ".md", "c": ".h", "m1n1": ".py"}


def export_table(table: FieldTable, generation: str, format_name: str, notes: NoteIndex) -> str:
    """Every field of a generation. `format_name` is a key of SUFFIXES."""
    return "\n".join(_WRITERS[format_name](table, generation, notes)) + "\n"


def format_for(path: PurePath) -> str | None:
    return next((name for name, suffix in SUFFIXES.items() if suffix == path.suffix.lower()), None)


class _Identifiers:
    """Upper-case ASCII names for C and Python, each given out once."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, text: str, suffixes: Sequence[str] = ("",)) -> str:
        spelt = re.sub(r"[^\W\x00-\x7f]", lambda letter: f"U{ord(letter[0]):04X}", text)
        stem = re.sub(r"[^A-Z0-9]+", "_", spelt.upper()).strip("_")
        name = stem = stem if stem[:1].isalpha() else f"N{stem}"
        number = 1
        while any(name + suffix in self._taken for suffix in suffixes):
            number += 1
            name = f"{stem}_{number}"
        self._taken.update(name + suffix for suffix in suffixes)
        return name


def _by_block(table: FieldTable, generation: str) -> dict[str, list[Register]]:
    blocks = defaultdict(list)
    built_in = {register.block for register in table.registers(generation, (Space.MMIO,))}
    for register in table.registers(generation, tuple(Space)):
        block = register.block or f"other {register.key.space}"
        shared = register.key.space is Space.PHYSICAL and block in built_in
        blocks[f"{block} (device)" if shared else block].append(register)
    return blocks


def _label(register: Register) -> str:
    return f"MMIO_{register.full_name}" if register.key.space is Space.MMIO else register.full_name


def _explained(field: Field) -> str:
    values = ", ".join(f"{number} = {name}" for number, name in field.values)
    was = f"built in as {field.original.name}" if field.original else ""
    return "; ".join(filter(None, (field.meaning, values, was)))


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _c_comment(text: str) -> str:
    """Spaces break up what would end the comment, nest one, or make a trigraph."""
    return "/* " + re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", _one_line(text)) + " */"


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))
