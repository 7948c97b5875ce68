"""Register maps for `field import`: m1n1's classes, and our JSON export.

A mutated byte seldom leaves valid Python or JSON, so an input that starts with a NUL is a recipe instead:
its bytes choose among the parts that such files are made of.
"""

import json
import tempfile
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from decoders.errors import WorkbenchError
from decoders.fields.field import Field, Space
from decoders.fields.table import FieldTable, builtin_table
from fuzz.recipes import Recipe, altered_json
from workbench.notebook.entries.note_index import NoteIndex
from workbench.notebook.fields.field_store import Names
from workbench.notebook.fields.json_maps import JsonExport
from workbench.notebook.fields.table_export import SUFFIXES, export_table
from workbench.notebook.project import Project
from workbench.workflows.field_import import import_fields, parse_map, plan_import
from workbench.workflows.opening import field_table

_ONE_IN = 64  # a project is slow to make, so only some inputs go on into one
_BASE = 0x2_3C50_0000
_CLASSES = """\
STRIDE = 0x10 << 2
class E_RATE(IntEnum):
    SLOW = 1
    FAST = auto()
class R_CTRL(Register32):
    # what it does
    STATE = 7, 4
    RATE = 1, 0, E_RATE  # guessed
class R_WIDE(Register64):
    ADDR = 39, 14
class BaseRegs(RegMap):
    CTRL = 0x48, R_CTRL
class PHYRegs(BaseRegs):
    LANE = (irange(0x100, 2, STRIDE), range(0, 8, 4)), R_CTRL
    TABLE = 0x200, R_WIDE
"""
_NAMES = ("A", "B", "a", "A_HI", "_x", "__WIDTH__", "R_CTRL", "STRIDE", "名", "Z" * 70)
_BASES = (
    "RegMap",
    "Register32",
    "Register64",
    "Register8",
    "IntEnum",
    "R_CTRL",
    "PHYRegs",
    "A",
    "Far",
    "x.Enum",
)
_ATOMS = (
    *_BASES,
    *_NAMES,
    "0",
    "1",
    "4",
    "31",
    "32",
    "63",
    "0x48",
    "1 << 62",
    "-1",
    "auto()",
    "'s'",
    "E_RATE",
)
_FORMS = (
    "({}, {})",
    "({}, {}, {})",
    "irange({}, {}, {})",
    "range({}, {})",
    "{} + {}",
    "{} // {}",
    "{} * {}",
    "{}.SLOW",
)


def seeds() -> list[bytes]:
    return [_CLASSES.encode(), _export().encode(), b"\0\0" + bytes(range(60)), b"\0\1" + bytes(range(12))]


def check(data: bytes) -> None:
    """What is imported must export in every format, and importing it again must change nothing."""
    if data.startswith(b"\0"):
        recipe = Recipe(data[1:])
        text = altered_json(_export(), recipe) if recipe.number(2) else "\n".join(_classes(recipe))
        data = text.encode()
    source = parse_map(data, Path("map"))
    as_it_is = isinstance(source, JsonExport) and len(data) % 2
    place = (None, None, None) if as_it_is else ("new", _BASE, None)
    changes, _ = plan_import(Names([], []), source, Path("map"), *place)
    for _, content in changes:
        content.check_naming()
    table = FieldTable().with_fields(addition for _, content in changes if (addition := content.addition))
    table.matching_fields("x", "H13", (Space.PHYSICAL,))
    if zlib.crc32(data) % _ONE_IN == 0:
        _store(data, *place[:2])


def _store(data: bytes, device: str | None, base: int | None) -> None:
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder, "project.anewb")) as project:
        (path := Path(folder, "map")).write_bytes(data)
        import_fields(project, path, device=device, base=base)
        stamp = project.stamp()
        try:
            import_fields(project, path, device=device, base=base)
            table = field_table(project.path)
            export_table(table, "H13", [*SUFFIXES][len(data) % len(SUFFIXES)], NoteIndex())
        except WorkbenchError as error:
            raise AssertionError("a map left the project unusable") from error
        assert not table.refused and project.stamp() == stamp


def _classes(recipe: Recipe) -> Iterator[str]:
    yield _CLASSES
    while recipe:
        yield f"class {recipe.choice(('New', *_NAMES))}({recipe.choice(_BASES)}):\n    pass"
        for _ in range(recipe.number(6)):
            yield f"    {recipe.choice(_NAMES)} = {_expression(recipe, 3)}"
    yield "class NewRegs(New): pass"


def _expression(recipe: Recipe, depth: int) -> str:
    if not depth or recipe.number(2):
        return recipe.choice(_ATOMS)
    form = recipe.choice(_FORMS)
    return form.format(*(f"({_expression(recipe, depth - 1)})" for _ in range(form.count("{}"))))


@cache
def _export() -> str:
    """With the user's names of each kind, and few of the built-in rows."""
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder, "project.anewb")) as project:
        (path := Path(folder, "map.py")).write_text(_CLASSES)
        import_fields(project, path, device="phy", base=_BASE)
        project.fields.place_device("phy2", _BASE + 0x10000, like="phy")
        for address in (_BASE + 0x10, _BASE * 2):
            field = project.fields.define(Field("H13", Space.PHYSICAL, address, "", "", "Own", 0, 2))
            project.fields.name_register(builtin_table().register("H13", field.register_key), f"R{address}")
        project.fields.correct(builtin_table().find("PE.Cfg.OpMode"), name="Op")
        document = json.loads(export_table(field_table(project.path), "H13", "json", NoteIndex()))
    rows = [row for row in document["fields"] if not row["built_in"] or "REQ_PUSH" in row["name"]]
    return json.dumps(document | {"fields": rows})
