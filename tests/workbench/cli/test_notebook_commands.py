"""`note`, `search`, `field`, `import` and `export`."""

import json
import shutil
import subprocess
import sys

import pytest

from workbench.folders import project_path
from workbench.workflows.opening import open_program

DEFINE = ("field", "define", "Mystery", "--register", "0x8800", "--lsb", "28", "--width", "2")


def found(anewb, *query):
    return [
        (hit["id"], hit["kind"], hit["status"], hit["text"])
        for hit in anewb("search", *query, "--json").json["results"]
    ]


def test_a_note_is_found_again_with_the_keys_of_the_contract(anewb):
    added = anewb(
        "note",
        "add",
        "zebra?",
        "--on",
        "pe.cfg.opmode",
        "--kind",
        "hypothesis",
        "--status",
        "rejected",
        "--json",
    )
    assert (added.status, added.json["id"], added.json["results"][0]["on"]) == (0, 1, "PE.Cfg.OpMode")
    assert (
        found(anewb, "zebr")
        == found(anewb, "--status", "rejected")
        == [(1, "hypothesis", "rejected", "zebra?")]
    )
    assert "PE.Cfg.OpMode" in anewb("search", "zebra").out


def test_reading_commands_and_refusals_do_not_make_the_project(anewb, tmp_path, samples):
    readers = (
        ["search", "x"],
        ["field", "list"],
        ["field", "coverage"],
        ["field", "export"],
        ["note", "verify"],
    )
    for command in (*readers, ["export", tmp_path / "empty.zip"]):
        assert anewb(*command, "--json").json is not None
    for command in (
        ["note", "add", "x", "--on", "NoSuchField"],
        ["note", "add", "x", "--on", samples / "add.hwx", "--status", "maybe"],
        ["note", "add", "x", "--on", samples / "add.hwx", "--task", "1"],
        ["note", "add", "x", "--on", samples / "add.hwx", "--cite", "7"],
        ["note", "add", "x", "--task", "0"],
        ["note", "delete", "1"],
        ["note", "show", "9" * 30],
        ["search", "--kind", "poem"],
        ["import", tmp_path / "missing"],
        ["field", "define", "X", "--register", "0x8800", "--lsb", "2", "--width", "1"],
        [
            "field",
            "define",
            "X",
            "--register",
            "0x8800",
            "--lsb",
            "30",
            "--width",
            "1",
            "--generation",
            "H99",
        ],
    ):
        done = anewb(*command, "--json")
        assert (done.status, "error" in done.json) == (2, True), command
    assert not project_path().exists()


def test_text_may_start_with_a_dash(anewb):
    assert anewb("note", "add", "- hangs with --force").status == 0
    assert (
        found(anewb, "--force")
        == found(anewb, "- hangs", "kind:note")
        == [(1, "note", None, "- hangs with --force")]
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_can_be_piped_in(anewb, encoding):
    command = [sys.executable, "-m", "workbench", "note", "add", "-"]
    subprocess.run(
        command, input="# 乗算\r\nbody\r\n".encode(encoding), check=True, capture_output=True, timeout=120
    )
    assert found(anewb, "乗算") == [(1, "note", None, "# 乗算\nbody")]


@pytest.mark.parametrize(
    ("place", "label"),
    [
        (["add.hwx"], "add.hwx"),
        (["chain.hwx", "--task", "3"], "chain.hwx, task 3"),
        (["add.hwx", "--bytes", "0x10-0x1f"], "add.hwx, bytes 0x10-0x1f"),
        (["driver.log", "--events", "4-9"], "driver.log, events 4-9"),
        (["0x8800"], "PE.Cfg"),
        (["header[8]"], "header[8]"),
        (["REQ_PUSH"], "tm.REQ_PUSH"),
        (["0x26bc24008"], "tm.REQ_PUSH"),
        (["TDCOUNT"], "tm.REQ_INFO.TDCOUNT"),
    ],
)
def test_a_note_can_be_on_anything(anewb, samples, monkeypatch, place, label):
    monkeypatch.chdir(samples)
    assert anewb("note", "add", "x", "--on", *place, "--json").json["results"][0]["on"] == label


def test_notes_survive_a_deleted_capture(anewb, samples, tmp_path):
    path = shutil.copy(samples / "chain.hwx", tmp_path / "gone.hwx")
    anewb("note", "add", "first", "--on", path)
    path.unlink()
    assert anewb("note", "add", "second", "--on", "gone.hwx", "--task", "2").status == 0
    assert [hit[1] for hit in found(anewb, "gone.hwx")] == ["note", "note", "capture"]


def test_the_life_of_a_hypothesis(anewb, samples, tmp_path, monkeypatch):
    assert anewb("replay", samples / "add.hwx", "--json").json["experiment"] is None
    assert not project_path().exists()
    monkeypatch.setenv("ANEWB_PROJECT", str(tmp_path / "named.anewb"))
    anewb("edit", samples / "add.hwx", "--set", "PE.Cfg.OpMode=max", "-o", edited := tmp_path / "max.hwx")
    assert anewb("replay", edited, "--input", "a=1", "--input", "b=ramp", "--json").json["experiment"] == 1
    anewb("note", "add", "It takes the minimum", "--kind", "hypothesis")
    anewb("note", "cite", "2", "#1")
    assert anewb("note", "edit", "2", "--status", "rejected").status == 2
    anewb("note", "edit", "2", "--status", "rejected", "--reason", "the larger came out")
    shown = anewb("note", "show", "2", "--json", "--html", tmp_path / "r.html").json
    assert (shown["basis"], shown["evidence"], shown["history"][-1]["reason"]) == (
        "model",
        [1],
        "the larger came out",
    )
    assert "the larger came out" in (tmp_path / "r.html").read_text() + anewb("note", "show", "2").out
    assert "Hypothesis #2 was rejected" in anewb("replay", edited).err
    edited.unlink()
    again = anewb("note", "rerun", "1", "--json").json
    assert (again["same_outputs"], again["results"][0]["source"]) == (True, "model")
    anewb("note", "delete", "2")
    assert found(anewb, "kind:hypothesis") == []
    anewb("note", "restore", "2")
    assert len(found(anewb, "kind:hypothesis")) == 1


def test_a_rerun_borrows_the_same_weights(anewb, samples, tmp_path):
    project, weights_source = (
        ("--project", tmp_path / "p.anewb"),
        shutil.copy(samples / "edges.hwx", tmp_path / "weights_source"),
    )
    (chain := tmp_path / "chain").write_bytes(open_program(weights_source).chain.data)
    slot = next(tensor.slot for tensor in open_program(chain).tensors if tensor.direction == "input")
    assert (
        anewb("replay", chain, "--weights", weights_source, "--input", f"{slot}=testcard", *project).status
        == 0
    )
    weights_source.unlink()
    assert anewb("note", "rerun", "1", *project, "--json").json["same_outputs"] is True


def test_a_hang_on_a_target_is_recorded_and_warned_of(anewb, samples, tmp_path, require_tool):
    require_tool("cc")
    replay = ("replay", samples / "add.hwx", "--project", tmp_path / "p.anewb")
    assert anewb(*replay, "--target", "virtual:fail=timeout", "--json").json["status"] == "hang"
    assert "This program hung the virtual ANE (software model)" in anewb(*replay).err


def test_a_benchmark_keeps_its_figure_and_source(anewb):
    anewb(
        "note", "add", "add", "--kind", "benchmark", "--value", "0.25", "--unit", "ms", "--source", "virtual"
    )
    assert "0.25 ms (virtual ANE (software model))" in anewb("note", "show", "1").out
    assert anewb("note", "add", "x", "--kind", "benchmark", "--value", "nan").status == 2


def test_a_defined_field_appears_wherever_fields_do(anewb, samples, tmp_path):
    assert anewb(*DEFINE, "--value", "2=odd", "--json").json["name"] == "PE.Cfg.Mystery"
    anewb("note", "add", "worth a sweep", "--on", "Mystery")
    edited = tmp_path / "e.hwx"
    assert anewb("edit", samples / "add.hwx", "--set", "Mystery=odd", "-o", edited).status == 0
    assert anewb("show", edited, "--fields", "--json").json["tasks"][0]["fields"]["PE.Cfg.Mystery"] == 2
    assert (
        anewb("diff", samples / "add.hwx", edited, "--json").json["changes"][0]["field"] == "PE.Cfg.Mystery"
    )
    for command in (
        ["show", edited, "--fields"],
        ["diff", samples / "add.hwx", edited],
        ["field", "list", "myst"],
    ):
        assert "worth a sweep" in anewb(*command).out
    anewb("field", "edit", "Mystery", "--name", "Clamp")
    assert [field["name"] for field in anewb("field", "list", "--user", "--json").json["fields"]] == [
        "PE.Cfg.Clamp"
    ]
    anewb("field", "remove", "Clamp")
    assert anewb("field", "list", "--user", "--json").json["fields"] == []


@pytest.mark.parametrize(
    ("place", "name"),
    [
        (["--register", "0x13840"], "TileDMASrc.0x13840.X"),
        (["--register", "header[1]"], "Header.X"),
        (["--register", "pe.cfg"], "PE.Cfg.X"),
        (["--register", "0x26bc24008"], "tm.REQ_PUSH.X"),
        (["--register", "0x1c24008", "--space", "mmio"], "tm.REQ_PUSH.X"),
        (["--register", "0x7000", "--generation", "h16"], "0x07000.X"),
    ],
)
def test_a_field_can_be_defined_in_any_space(anewb, place, name):
    assert anewb("field", "define", "X", *place, "--lsb", "31", "--width", "1", "--json").json["name"] == name


def test_an_mmio_offset_without_its_space_is_pointed_out(anewb):
    done = anewb("field", "define", "X", "--register", "0x1c24008", "--lsb", "31", "--width", "1")
    assert "for tm.REQ_PUSH, give --space mmio" in done.err


def test_a_field_of_an_mmio_register_can_be_filtered_on(anewb, samples):
    anewb("field", "define", "Top", "--register", "REQ_PUSH", "--lsb", "31", "--width", "1")
    matched = [
        anewb("trace", samples / "driver.log", "--filter", f, "--json").json["matched"]
        for f in ("Top == 0", "reg == REQ_PUSH")
    ]
    assert matched[0] == matched[1] > 0


def test_the_table_is_exported_in_the_format_of_the_name(anewb, tmp_path):
    anewb(*DEFINE)
    for name, words in (
        ("f.h", "#define ANE_H13_PE_CFG_MYSTERY_SHIFT 28"),
        ("f.py", "MYSTERY = 29, 28"),
        ("f.md", "| Mystery |"),
    ):
        assert anewb("field", "export", "-o", tmp_path / name).status == 0
        assert words in (tmp_path / name).read_text()
    assert json.loads(anewb("field", "export").out)["generation"] == "H13"
    assert anewb("field", "export", "-o", tmp_path / "f.txt").status == 2


def test_a_folder_is_imported_once_and_what_is_no_capture_is_skipped(anewb, samples, tmp_path):
    folder = tmp_path / "captures é"
    (folder / "deeper").mkdir(parents=True)
    shutil.copy(samples / "add.hwx", folder)
    shutil.copy(samples / "driver.log", folder / "deeper")
    (folder / "README").write_text("These are my captures.\n")
    project = ("--project", folder / "p.anewb")
    first, second = (anewb("import", folder, *project, "--json") for _ in range(2))
    assert [(c["kind"], c["new"]) for c in first.json["captures"]] == [("hwx", True), ("trace", True)]
    assert [(c["kind"], c["new"]) for c in second.json["captures"]] == [("hwx", False), ("trace", False)]
    assert (first.status, second.status, len(first.json["skipped"])) == (0, 0, 1)
    mixed = anewb("import", folder / "README", samples / "relu.hwx", *project, "--json")
    assert (mixed.status, len(mixed.json["captures"]), "README" in mixed.json["error"]) == (2, 1, True)
    assert anewb("field", "coverage", *project, "--json").json["captures"] == 3


def test_a_damaged_capture_is_imported_and_reported(anewb, samples, tmp_path):
    (cut := tmp_path / "cut.hwx").write_bytes((samples / "chain.hwx").read_bytes()[:0x4400])
    done = anewb("import", cut, "--json")
    assert (done.status, len(done.json["captures"]), "it is damaged" in done.json["error"]) == (2, 1, True)


def test_a_referenced_capture_is_located(anewb, samples, tmp_path):
    anewb("import", "--reference", samples / "add.hwx")
    copy = shutil.copy(samples / "add.hwx", tmp_path / "renamed")
    assert [c["path"] for c in anewb("import", "--locate", tmp_path, "--json").json["captures"]] == [
        str(copy)
    ]


def test_a_bundle_carries_notes_and_fields_to_another_project(anewb, samples, tmp_path):
    anewb(*DEFINE)
    anewb("note", "add", "zebra", "--on", samples / "add.hwx")
    assert anewb("export", bundle := tmp_path / "shared", "--json").json["entries"] == 2
    other = ("--project", tmp_path / "other.anewb")
    assert [anewb("import", bundle, *other, "--json").json["bundles"][0]["added"] for _ in range(2)] == [2, 0]
    assert found(anewb, "zebra", *other) == [(2, "note", None, "zebra")]
    assert "Mystery" in anewb("show", samples / "add.hwx", "--fields", *other).out


@pytest.mark.parametrize("address", ["8800", "08800", "8800h", "$8800", "34816", "0X8800"])
def test_a_register_address_needs_no_0x(anewb, address):
    assert anewb("note", "add", "x", "--on", address, "--json").json["results"][0]["on"] == "PE.Cfg"
    assert "PE.Cfg.Mystery" in anewb(*DEFINE[:4], address, *DEFINE[5:]).out


def test_an_address_that_may_be_hex_or_decimal_is_refused(anewb):
    done = anewb(*DEFINE[:4], "20", *DEFINE[5:])
    assert done.status == 2 and "write 0x20 or 0x14" in done.err
