"""Naming registers outside the ANE, grouping them into devices, and importing maps."""

import json

import pytest

import workbench

LOG = """\
[cpu0] [0xfffffe0012345678] MMIO: R.4   0x23c500048 (phy[1], offset 0x48) = 0x{first:x}
[cpu0] [0xfffffe0012345678] MMIO: W.4   0x23c500104 (phy[1], offset 0x104) = 0x80000002
[cpu0] [0xfffffe0012345678] MMIO: R.4   0x23c600048 (phy[2], offset 0x48) = 0x31
[cpu0] [0xfffffe0012345678] MMIO: W.8   0x23c500200 (phy[1], offset 0x200) = 0x500000007
[cpu0] [0xfffffe0012345678] MMIO: W.4   0x26bc24800 (ane[0], offset 0x1c24800) = 0x3
"""
MAP = """\
from ..utils import *
open("ran", "w")

class E_RATE(IntEnum):
    SLOW = 1
    FAST = 2

class R_CTRL(Register32):
    STATE = 7, 4  # where it is
    BUSY = 5
    RATE = 1, 0, E_RATE

class R_LANE(Register32):
    EN = 31

class R_MESSAGE(Register64):
    COUNT = 35, 32

class PHYRegs(RegMap):
    CTRL = 0x48, R_CTRL
    LANE = irange(0x100, 4, 4), R_LANE
    MESSAGE = 0x200, R_MESSAGE
"""
PHY = ("--device", "phy", "--base", "0x23c500000")


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "phy.py").write_text(MAP)
    (tmp_path / "other.log").write_text(LOG.format(first=0x52))
    (path := tmp_path / "phy.log").write_text(LOG.format(first=0x42))
    return path


@pytest.fixture
def events(anewb, log):
    def decoded(*options, path=log):
        done = anewb("trace", path, "-o", "events.jsonl", *options)
        assert done.status == 0, done.err
        rows = map(json.loads, log.with_name("events.jsonl").read_text().splitlines())
        return [(row["register"], row["fields"]) for row in rows]

    return decoded


def define(anewb, name, register, *options, lsb=4):
    return anewb("field", "define", name, "--register", register, "--lsb", lsb, "--width", 4, *options)


def test_a_field_outside_the_ane_decodes_and_keeps_its_name_when_its_register_gains_one(anewb, events):
    assert "0x23c500048.PHY" in define(anewb, "PHY", "0x23c500048", "--space", "mmio").out
    assert events("--filter", "PHY == 4") == [(None, "PHY=4 unknown=0x2")]
    anewb("note", "add", "polled", "--on", "0x23c500048")
    assert anewb("field", "register", "CTRL", "--register", "0x23c500048").status == 0
    for expression in ("CTRL.PHY == 4", "0x23c500048.PHY == 4", "reg == CTRL"):
        assert events("--filter", expression) == [("CTRL", "PHY=4 unknown=0x2")]
    assert anewb("search", "polled", "--json").json["results"][0]["on"] == "CTRL"
    (change,) = anewb("diff", "phy.log", "other.log", "--json").json["changes"]
    assert (change["field"], change["left"], change["right"]) == ("CTRL.PHY", 4, 5)
    assert anewb("field", "remove", "CTRL").status == 0
    assert events()[0] == (None, "PHY=4 unknown=0x2")


def test_registers_of_the_ane_and_of_tasks_can_be_named_and_renamed(anewb, events, samples):
    anewb("field", "register", "MYSTERY", "--register", "0x26bc24800")
    assert events("--filter", "reg == MYSTERY") == [("MYSTERY", "")]
    anewb("field", "register", "Setup", "--register", "PE.Cfg")
    fields = anewb("show", samples / "multiply.hwx", "--fields", "--json").json["tasks"][0]["fields"]
    assert fields["PE.Setup.OpMode"] == fields["PE.Cfg.OpMode"] == 1
    changes = anewb("diff", samples / "add.hwx", samples / "multiply.hwx", "--json").json["changes"]
    assert ("PE.Setup.OpMode", "behaviour") in [(c["field"], c["significance"]) for c in changes]
    assert "already a register" in anewb("field", "register", "Setup", "--register", "0x8804").err


def test_a_kernel_address_can_be_named(anewb):
    assert anewb("field", "register", "HIGH", "--register", "0xffff800080001000").status == 0
    assert "HIGH.Bits" in define(anewb, "Bits", "HIGH").out


def test_one_map_serves_several_instances(anewb, events):
    anewb("field", "register", "CTRL", "--register", "0x23c500048")
    anewb("field", "device", "phy1", "--base", "0x23c500000")
    anewb("field", "device", "phy2", "--base", "0x23c600000", "--like", "phy1")
    define(anewb, "STATE", "phy2+0x48")
    assert events("--filter", "STATE > 0") == [
        ("phy1.CTRL", "STATE=4 unknown=0x2"),
        ("phy2.CTRL", "STATE=3 unknown=0x1"),
    ]
    assert len(events("--filter", "block == phy1")) == 4
    anewb("field", "edit", "phy1.CTRL.STATE", "--name", "MODE")
    assert len(events("--filter", "phy2.CTRL.MODE == 3")) == 1
    assert "overlap" in define(anewb, "Other", "phy1.CTRL", lsb=6).err
    anewb("field", "remove", "phy1")
    assert events()[0] == ("CTRL", "")


def test_m1n1_classes_are_read_and_never_run(anewb, events, tmp_path):
    done = anewb("field", "import", "phy.py", *PHY, "--json").json
    assert done == {
        "devices": ["phy"], "registers": 7, "fields": 7, "skipped": ["line 10: R_CTRL.BUSY overlaps STATE"],
    }  # fmt: skip
    assert not (tmp_path / "ran").exists()
    assert events()[:2] == [("phy.CTRL", "RATE=FAST STATE=4"), ("phy.LANE[1]", "EN=1 unknown=0x2")]
    assert events("--filter", "phy.MESSAGE.COUNT == 5") == [("phy.MESSAGE_HI", "COUNT=5")]
    assert len(events("--filter", "phy.LANE.EN")) == len(events("--filter", "RATE == FAST")) == 1
    assert anewb("field", "import", "phy.py", *PHY).out.startswith("Nothing is new")
    anewb("field", "import", "phy.py", "--device", "dp-phy", "--base", "0x23c600000")
    assert events("--filter", "dp_phy.CTRL.RATE == SLOW") == [("dp-phy.CTRL", "RATE=SLOW STATE=3")]
    assert len(anewb("search", "kind:device", "--json").json["results"]) == 1


def test_an_imported_field_is_corrected_like_a_built_in_one(anewb, events):
    anewb("field", "import", "phy.py", *PHY)
    assert "would overlap phy.CTRL.STATE" in define(anewb, "Mine", "phy.CTRL").err
    anewb("field", "edit", "phy.CTRL.STATE", "--name", "PHASE")
    assert events("--filter", "STATE == 4") == [("phy.CTRL", "RATE=FAST PHASE=4")]
    anewb("field", "remove", "PHASE")
    assert "STATE=4" in events()[0][1]


@pytest.mark.parametrize(
    ("export", "load"),
    [
        (("field", "export", "-o", "all.json"), ("field", "import", "all.json")),
        (("export", "all.zip"), ("import", "all.zip")),
    ],
)
def test_names_travel(anewb, events, export, load):
    anewb("field", "import", "phy.py", *PHY)
    anewb("field", "device", "phy2", "--base", "0x23c600000", "--like", "phy")
    anewb("field", "register", "MYSTERY", "--register", "0x26bc24800")
    anewb("field", "edit", "phy.CTRL.STATE", "--name", "PHASE")
    anewb("field", "edit", "PE.Cfg.OpMode", "--name", "Operation")
    define(anewb, "LOW", "MYSTERY", lsb=0)
    anewb(*export)
    done = anewb(*load, "--project", "new.anewb")
    assert done.status == 0 and "skipped" not in done.out
    assert events("--project", "new.anewb") == events()
    assert anewb("field", "export", "--project", "new.anewb").out == anewb("field", "export").out
    anewb(*load, "--project", "new.anewb")
    assert len(anewb("search", "--project", "new.anewb", "--json").json["results"]) == 5


@pytest.mark.parametrize("exported", ["all.json", "all.py"])
def test_an_exported_device_can_be_placed_at_another_base(anewb, events, exported):
    anewb("field", "import", "phy.py", *PHY)
    anewb("field", "export", "-o", exported)
    anewb("field", "import", exported, "--device", "phy", "--base", "0x23c600000", "--project", "new.anewb")
    assert len(events("--filter", "phy.CTRL.STATE == 3", "--project", "new.anewb")) == 1


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (MAP, (), "give its name and base"),
        (MAP, (*PHY, "--map", "Other"), "it has PHYRegs"),
        ("class A(RegMap:\n", PHY, "line 1"),
        ("x = 1\n", PHY, "no RegMap class"),
        ('{"fields": 3}', (), "not a field table"),
        ('{"version": 9}', (), "newer"),
        ("class A(RegMap):\n  B = irange(0, 1 << 40, 4), Register32\n", PHY, "limit"),
        ("x = " + "(" * 9999, PHY, "bad.py"),
    ],
    ids=range(8),
)
def test_a_bad_map_is_refused_and_makes_no_project(anewb, log, text, options, message):
    log.with_name("bad.py").write_text(text)
    done = anewb("field", "import", "bad.py", *options, "--project", "new.anewb")
    assert done.status == 2 and message in done.err and not log.with_name("new.anewb").exists()


def test_a_real_display_phy_log_decodes_with_a_map(anewb, corpus, events):
    anewb("field", "import", "phy.py", *PHY)
    real = corpus / "traces" / "real-m1n1-display-phy.log"
    assert events("--filter", "phy.CTRL.STATE == 7", path=real)[0] == (
        "phy.CTRL",
        "RATE=0 STATE=7 unknown=0x404",
    )


def test_a_script_imports_names_and_shares_them_as_text(log):
    assert workbench.import_fields("phy.py", device="phy", base=0x2_3C50_0000).registers == 7
    assert workbench.name_register("OTHER", 0x2_3C60_0048).full_name == "OTHER"
    assert workbench.export_notebook("findings", format="text").entries == 2
    workbench.import_notebook("findings", project="new.anewb")
    trace = workbench.load_trace(log, project="new.anewb")
    assert [trace[index].name for index in (0, 2)] == ["phy.CTRL", "OTHER"]
    with pytest.raises(workbench.WorkbenchError):
        workbench.import_notebook("missing.zip")
