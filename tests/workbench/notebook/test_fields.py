import json
import subprocess
import sys
import types

import pytest
from markdown_it import MarkdownIt

from decoders.fields.field import FieldError, RegisterKey, Space
from decoders.fields.table import builtin_table
from decoders.generations import GENERATIONS
from decoders.patches import SetBits
from tests.workbench.notebook.conftest import OP_MODE, draft
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import Content
from workbench.notebook.entries.definitions import Definition, parse_values
from workbench.notebook.entries.note_index import NoteIndex, read_notes
from workbench.notebook.fields.table_export import export_table
from workbench.workflows.coverage import CoverageCounter
from workbench.workflows.opening import field_table, open_capture, open_program

NASTY = '*/ #error /* ??/\n"""\\\r import os | <script>alert(1)</script> ![x](http://h.example/x) \\'


def test_a_defined_field_decodes_in_every_capture(project, samples):
    project.fields.define(draft(type="enum", values=((2, "two"),)))
    for name in ("add.hwx", "multiply.hwx"):
        program = open_program(samples / name, project=project.path)
        assert program.patched(SetBits(0, OP_MODE.register_key, 1, 29, 1)).value(0, "pe.cfg.mystery") == 2


@pytest.mark.parametrize(
    ("field", "message"),
    [
        (draft(lsb=3, width=1), "would overlap PE.Cfg.OpMode"),
        (draft("Other", lsb=29), "would overlap PE.Cfg.Mystery"),
        (draft("mystery", lsb=30), "already a field called"),
        (draft("two words", lsb=30), "cannot name a field"),
        (draft("Wide", lsb=31), "do not fit 32 bits"),
        (draft("Odd", address=0x8801), "multiple of 4"),
        (draft("Enum", lsb=30, values=((4, "big"),)), "does not fit"),
    ],
)
def test_a_field_that_cannot_be_is_refused_by_name(project, field, message):
    project.fields.define(draft())
    with pytest.raises(FieldError, match=message):
        project.fields.define(field)
    assert len(project.fields.all()) == 1


def test_a_correction_keeps_the_original_and_can_be_taken_back(project):
    corrected = project.fields.correct(OP_MODE, name="Op", width=2, values=((0, "plus"),))
    table = field_table(project.path)
    assert table.find("PE.Cfg.Op") == table.find("PE.Cfg.OpMode") == corrected
    assert (corrected.original, corrected.evidence) == (OP_MODE, "inferred")
    freed = project.fields.define(draft("Top", lsb=4, width=1))
    with pytest.raises(FieldError, match=r"Top would overlap PE\.Cfg\.OpMode"):
        project.fields.remove(corrected)
    project.fields.remove(freed)
    entry = project.fields.remove(corrected)
    assert field_table(project.path).find("PE.Cfg.OpMode") == OP_MODE
    project.set_deleted(entry.id, False)
    assert field_table(project.path).find("PE.Cfg.OpMode").name == "Op"


def test_enum_values_are_read_as_people_type_them():
    assert parse_values("0=off, 0x2 = max, then min;3=x\n\n4 = y") == (
        (0, "off"),
        (2, "max, then min"),
        (3, "x"),
        (4, "y"),
    )
    with pytest.raises(FieldError, match="as in 1=mul"):
        parse_values("off")


def test_coverage_ranks_the_unnamed_bits_that_most_captures_set(project, samples):
    add = open_program(samples / "add.hwx")
    for word in (0b011 << 28, 0b111 << 28):
        edited = add.patched(SetBits(0, OP_MODE.register_key, word >> 28, 28, 4))
        project.captures.add(bytes(edited.data), edited, name=f"{word:x}.hwx")
    project.captures.add(b"\x01\x02 no capture", None, name="junk")
    counter = CoverageCounter(project)

    def runs():
        counted = counter.count(field_table(project.path))
        assert len(counted.skipped) == 1
        in_register = (run for run in counted.unnamed if run.register.key == OP_MODE.register_key)
        return [(run.bits, run.captures, run.varies) for run in in_register]

    assert runs() == [("29:28", 2, False), ("30", 1, True)]
    project.fields.define(draft())
    assert runs() == [("30", 1, True)]


def test_coverage_counts_the_events_of_a_trace(project, tmp_path):
    access = "[cpu0] [0xfffffe0013a1c2d4] MMIO: W.4   0x26bc24008 (ane[0], offset 0x1c24008) = {:#x}\n"
    (path := tmp_path / "t.log").write_text(access.format(0x405) + access.format(0x4000_0405))
    project.captures.add(path, open_capture(path))
    (run,) = CoverageCounter(project).count(builtin_table()).unnamed
    assert run.register.key == RegisterKey(Space.MMIO, 0x1C24008)
    assert (run.bits, run.times, run.words, run.example.kind, run.example.start) == ("30", 1, 2, "events", 1)


@pytest.fixture
def exported(project):
    values = ((0, NASTY), (1, "a b"), (2, "a-b"), (3, "mask"))
    field = project.fields.define(draft("謎", type="enum", values=values, meaning=NASTY, sources=(NASTY,)))
    project.fields.define(draft("class", lsb=30))
    project.entries.add(NASTY, anchor=Anchor.on_field(field))
    return lambda name: export_table(field_table(project.path), "H13", name, read_notes(project.path))


def test_json_has_every_field_with_its_evidence_and_notes(exported):
    fields = {field["name"]: field for field in json.loads(exported("json"))["fields"]}
    assert len(fields) == len(builtin_table().fields("H13", tuple(Space))) + 2
    assert (fields["PE.Cfg.OpMode"]["evidence"], fields["PE.Cfg.OpMode"]["register"]) == (
        "hardware",
        "0x08800",
    )
    assert [note["id"] for note in fields["PE.Cfg.謎"]["notes"]] == [3]


def test_markdown_keeps_text_inside_its_cell(exported):
    html = MarkdownIt("commonmark").enable("table").render(exported("markdown"))
    row = next(row for row in html.split("<tr>") if "謎" in row)
    assert row.count("<td>") == 9
    assert row.count("&lt;script&gt;") == 3
    assert "<script" not in html
    assert "<img" not in html


def test_the_c_headers_compile_together_and_hold_the_right_masks(exported, require_tool):
    later = "".join(export_table(builtin_table(), g.name, "c", NoteIndex()) for g in GENERATIONS[1:])
    checks = (
        "ANE_H13_PE_CFG == 0x8800 && ANE_H13_PE_CFG_OPMODE_MASK == 0x1c && ANE_H13_PE_CFG_OPMODE_MUL == 1"
        " && ANE_H13_PE_CFG_U8B0E_SHIFT == 28 && ANE_H13_PE_CFG_U8B0E_MASK == 0x30000000"
    )
    source = f'{exported("c")}{later}_Static_assert({checks}, "wrong");\n'
    command = [require_tool("cc"), "-std=c11", "-Wall", "-Werror", "-fsyntax-only", "-xc", "-"]
    done = subprocess.run(command, input=source.encode(), capture_output=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_m1n1_classes_load_and_give_bits_as_m1n1_does(exported, monkeypatch):
    monkeypatch.setitem(sys.modules, "m1n1.utils", types.SimpleNamespace(Register32=object, RegMap=object))
    names = {}
    exec(exported("m1n1"), names)
    register = names["R_PE_CFG"]
    assert (register.OPMODE, register.RELUEN, register.U8B0E, register.CLASS) == (
        (4, 2),
        5,
        (29, 28),
        (31, 30),
    )
    assert (0x8800, register) == names["PERegs"].CFG
    assert "os" not in names


def test_a_field_that_was_stored_at_a_negative_offset_is_at_its_physical_address(project):
    stored = Definition("PHY", "H13", Space.MMIO, -0x2DAF_FFB8, 0, 4)
    project.entries.add_content(Content("field", definition=stored))
    assert field_table(project.path).find("PHY", spaces=(Space.PHYSICAL,)).address == 0x2_3C50_0048
