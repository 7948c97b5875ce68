"""Released names answer for ever, whatever happens to the rows of the tables."""

import hashlib
from dataclasses import replace
from importlib.resources import files

import pytest

from decoders.fields import built_in
from decoders.fields.field import Field, FieldError, FieldKey, RegisterKey, Space
from decoders.fields.table import FieldTable, builtin_table
from decoders.generations import GENERATIONS
from workbench import find_events, load_trace

FIRST_RELEASE_LINES, FIRST_RELEASE_SHA256 = (
    1227,
    "eff0e0434690c1bb8ff5402899857ad80a81581566c3c9f166b6005e59c42192",
)


def test_the_list_of_released_names_only_grows():
    lines = (files("decoders.fields") / "tables" / "released.tsv").read_bytes().splitlines(keepends=True)
    assert hashlib.sha256(b"".join(lines[:FIRST_RELEASE_LINES])).hexdigest() == FIRST_RELEASE_SHA256


@pytest.mark.parametrize("generation", GENERATIONS, ids=lambda generation: generation.name)
def test_every_released_name_keeps_its_place(generation):
    """A field may grow upwards under its name. Any other change of bits needs a new name."""
    table = builtin_table()
    for key, was in built_in.released_registers(generation.name).items():
        register = f"{was.block}.{was.name}"
        if key.space is Space.HEADER:
            register = "Header"
        else:
            assert table.find_register(register, generation.name, (key.space,)).key == key
        for name, lsb, width in was.fields:
            now = table.find(f"{register}.{name}", generation.name, (key.space,))
            assert (now.register_key, now.lsb) == (key, lsb) and now.width >= width, f"{register}.{name}"
            assert table.field(FieldKey(generation.name, *key, lsb, width))


@pytest.fixture
def later_table(monkeypatch):
    """H13 as a later release might have it, with one change of each kind."""
    rows = built_in._rows

    def edited_rows(name, starting=("",)):
        if name != "h13.tsv":
            yield from rows(name, starting)
            return
        row = {"space": "task", "type": "uint", "meaning": "", "evidence": "inferred", "sources": "test"}
        for address, block, register, field, lsb, width in (
            ("0x8800", "PE", "Config", "Operation", 2, 3),  # was PE.Cfg.OpMode
            ("0x8800", "PE", "Config", "Fresh", 27, 3),
            ("0x0", "Common", "InDim", "WinLow", 0, 4),  # was part of Win
            ("0x30", "Common", "Named", "Hin", 0, 8),  # the register had no name
        ):
            yield row | {
                "address": address,
                "block": block,
                "register": register,
                "field": field,
                "lsb": lsb,
                "width": width,
            }

    monkeypatch.setattr(built_in, "_rows", edited_rows)
    registers = built_in._read_registers.__wrapped__("H13")
    monkeypatch.setattr("decoders.fields.table.built_in_registers", lambda generation: registers)
    return FieldTable()


def own(address, name, lsb, width):
    return Field("H13", Space.TASK, address, "", "", name, lsb, width)


def test_renamed_and_split_fields_and_registers_answer_to_their_old_names(later_table):
    assert later_table.find("PE.Cfg.OpMode").full_name == "PE.Config.Operation"
    assert later_table.find_register("PE.Cfg").full_name == "PE.Config"
    assert later_table.find("Win").key[3:] == (0, 15)
    assert later_table.find("Hin").address == 0  # a newer namesake does not make it ambiguous


def test_a_field_on_bits_that_were_named_later_stays_and_hides_the_built_in_one(later_table):
    table = later_table.with_fields([own(0x8800, "Mystery", 28, 4), own(0x30, "Hin", 8, 2)])
    assert [f.name for f in table.register("H13", RegisterKey(Space.TASK, 0x8800)).fields] == [
        "Operation",
        "Mystery",
    ]
    assert table.find("PE.Cfg.Mystery") == table.find("PE.Config.Mystery")
    assert table.find("Fresh").lsb == 27
    assert table.find("Common.0x00030.Hin").lsb == table.find("Common.Named.Hin").lsb == 8
    with pytest.raises(FieldError, match=r"would overlap PE\.Config\.Operation"):
        later_table.with_fields([own(0x8800, "Mystery", 3, 1)])


def test_a_correction_of_a_field_that_was_split_later_stays(later_table):
    win = later_table.find("Win")
    table = later_table.with_fields([replace(win, name="Width", original=win)])
    assert table.find("Win").name == "Width" and table.find("WinLow").width == 4


def test_the_commands_take_the_names_that_a_project_of_the_first_release_used(anewb, samples, tmp_path):
    """That release had no register at 0x30, and called PE.PreScale.Epsilon PreScale."""
    assert anewb("field", "define", "Mine", "--register", "0x30", "--lsb", 0, "--width", 6).status == 0
    edited = tmp_path / "edited.hwx"
    old = {"Common.0x00030.Mine": 3, "PE.PreScale.PreScale": 0x3C00}
    sets = [word for name, value in old.items() for word in ("--set", f"{name}={value:#x}")]
    assert anewb("edit", samples / "add.hwx", *sets, "-o", edited).status == 0
    fields = anewb("show", edited, "--fields", "--json").json["tasks"][0]["fields"]
    changes = anewb("diff", samples / "add.hwx", edited, "--json").json["changes"]
    assert {change["field"] for change in changes} == {"Common.PECfg.Mine", "PE.PreScale.Epsilon"}
    for name, value in old.items():
        assert fields[name] == value
        assert len(find_events(load_trace(edited), f"{name} == {value:#x}")) == 1
        assert anewb("note", "add", "seen", "--on", name).status == 0
