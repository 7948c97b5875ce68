"""Text exports. An input is a recipe that alters a valid folder: its bytes choose files, lines and values."""

import json
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from decoders.building import samples
from decoders.errors import WorkbenchError
from decoders.fields.devices import Instance, MapField, MappedDevice, MapRegister
from decoders.fields.field import Field, Space
from decoders.fields.table import FieldTable, builtin_table
from fuzz.recipes import Recipe, altered_json
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import Content, Measurement, fold
from workbench.notebook.project import Project
from workbench.notebook.search.finder import search
from workbench.notebook.sharing.exchange import merge
from workbench.notebook.sharing.folder import folder_members, read_folder
from workbench.notebook.sharing.folder_export import export_folder
from workbench.notebook.sharing.reports import entry_report
from workbench.notebook.sharing.shared import with_hand_edit
from workbench.workflows.opening import field_table, open_bytes

_ONE_IN = 16  # a project is slow to make, so only some inputs go on into one
_LINES = (
    *(
        "<<<<<<< HEAD",
        "=======",
        "---",
        "",
        "text",
        "tags: a, B",
        "tags: [1, {}]",
        "kind: finding",
        "kind: field",
    ),
    *("status: rejected", "status:", "measurement: {value: 1}", "definition: 3", "? [a]: b", "x: &a [*a]"),
    *("  lsb: 30", "  width: 0", "  name: Other", "  space: mmio", "  address: -0x4", "  generation: H99"),
    *("  size: 0x1", "  - {name: two, base: 0x100}", "written: 2024-13-45", "anewb: " + "0" * 32, "\udcff"),
)


class _InMemory:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.name, self._files = "folder", files
        self.sizes: Mapping[str, int] = {name: len(data) for name, data in files.items()}

    def chunks(self, member: str) -> Iterator[bytes]:
        yield self._files[member]


def seeds() -> list[bytes]:
    return [b"", *(bytes([number, kind, 5, 4]) for number in range(0, len(_example()), 3) for kind in (1, 2))]


def check(data: bytes) -> None:
    """What is imported must show, must change nothing a second time, and must export and read again."""
    files, recipe = dict(_example()), Recipe(data)
    for _ in range(3):  # more would leave hardly a folder valid
        if recipe:
            _alter(files, recipe)
    shared = read_folder(_InMemory(files))
    contents = (fold(with_hand_edit(entry, shared.edits[entry.uid])) for entry in shared.entries)
    FieldTable(addition for content in contents if (addition := content.addition))
    if zlib.crc32(data) % _ONE_IN:
        return
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder, "project.anewb")) as project:
        merge(project, shared)
        stamp = project.stamp()
        try:
            merge(project, shared)
            assert project.stamp() == stamp
            field_table(project.path).registers("H13", tuple(Space))
            for hit in search(project, ""):
                entry_report(project, int(hit.id))
            export_folder(project, out := Path(folder, "out"))
            again = read_folder(folder_members(out))
        except WorkbenchError as error:
            raise AssertionError("a text export left the project unusable") from error
        assert not any(again.edits.values())


def _alter(files: dict[str, bytes], recipe: Recipe) -> None:
    name, action = recipe.choice(list(files)), recipe.number(8)
    lines = files[name].split(b"\n")
    at = recipe.number(len(lines))
    if action == 0:
        del files[name]
    elif action == 1:
        lines.insert(at, recipe.choice(_LINES).encode(errors="surrogateescape"))
    elif action == 2:
        lines[at] = recipe.choice(_LINES).encode(errors="surrogateescape")
    elif action == 3:
        lines.insert(at, lines[at])
    elif action == 4:
        cut = recipe.number(len(lines[at]) + 1)
        lines[at] = (
            lines[at][:cut]
            + bytes(recipe.number(256) for _ in range(recipe.number(6)))
            + lines[at][cut + 1 :]
        )
    else:
        try:
            if isinstance(json.loads(lines[at]), dict):
                lines[at] = altered_json(lines[at].decode(), recipe).encode()
        except ValueError:
            del lines[at]
    if name in files:
        files[name] = b"\n".join(lines)


@cache
def _example() -> dict[str, bytes]:
    op_mode = builtin_table().find("PE.Cfg.OpMode")
    register = MapRegister("LANE", 0x10, 64, (2,), (8,), fields=(MapField("ADDR", 14, 26),))
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder, "project.anewb")) as project:
        sha256 = project.captures.add(
            samples.add(), open_bytes(samples.add(), "add.hwx", table=builtin_table())
        ).sha256
        time = project.entries.add(
            "time", "benchmark", anchor=Anchor("task", sha256), measurement=Measurement(0.5)
        )
        guess = project.entries.add("*min*", "hypothesis", anchor=Anchor.on_field(op_mode), cites=[time.id])
        project.entries.edit(guess.id, status="rejected", reason="max", tags=["pe"])
        project.entries.add_content(
            Content("device", device=MappedDevice((Instance("phy", 1 << 33),), registers=(register,)))
        )
        field = project.fields.define(
            Field("H13", Space.PHYSICAL, 1 << 33, "", "", "Odd", 28, 2, values=((1, "on"),))
        )
        project.fields.name_register(builtin_table().register("H13", field.register_key), "CTRL")
        export_folder(project, out := Path(folder, "out"))
        members = folder_members(out)
        names = sorted(members.sizes, key=lambda name: (name.split("/")[0], members.sizes[name]))
        return {name: b"".join(members.chunks(name)) for name in names}
