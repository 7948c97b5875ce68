"""What the commands refuse to write, since it would lose something."""

import gzip
import sqlite3
from contextlib import closing

import pytest

from decoders.containers.anec import to_anec
from decoders.errors import WorkbenchError
from tests.programs import sample
from workbench import files
from workbench.notebook.project import Project

DROP_DESTINATION = [word for address in range(0x17800, 0x1781C, 4) for word in ("--drop", hex(address))]


def test_a_bare_chain_that_could_not_be_read_back_is_not_saved(anewb, tmp_path):
    bare, anec, out = (tmp_path / name for name in ("add.bin", "add.anec", "out"))
    bare.write_bytes(sample("add").chain.data)
    refused = anewb("edit", bare, *DROP_DESTINATION, "-o", out, "--json")
    assert (refused.status, "Convert it to ANEC" in refused.json["error"], out.exists()) == (2, True, False)
    anewb("convert", bare, "-o", anec)
    assert anewb("edit", anec, *DROP_DESTINATION, "-o", out).status == 0
    assert anewb("show", out, "--json").json["tasks"][0]["size"] == 0x254


@pytest.mark.parametrize("data", [sample("add").data, to_anec(sample("add")), sample("add").chain.data])
def test_a_submit_that_a_file_lacks_is_refused(anewb, tmp_path, data):
    (tmp_path / "add").write_bytes(bytes(data))
    outcome = anewb("show", tmp_path / "add", "--submit", 1, "--json")
    assert (outcome.status, "no submit 1" in outcome.json["error"]) == (2, True)


def test_a_project_file_is_never_replaced(anewb, samples, tmp_path):
    project = tmp_path / "project"
    with closing(sqlite3.connect(project)) as database:
        database.execute("create table notes (text)")
    before = project.read_bytes()
    assert anewb("convert", samples / "add.hwx", "-o", project).status == 2
    assert project.read_bytes() == before


def test_a_program_is_replaced_only_by_a_program(anewb, samples, tmp_path):
    other = tmp_path / "other"
    anewb("convert", samples / "relu.hwx", "-o", other)
    before = other.read_bytes()
    assert anewb("diff", samples / "add.hwx", samples / "relu.hwx", "--html", other).status == 2
    assert (other.read_bytes(), list(tmp_path.glob(".anewb-*"))) == (before, [])
    assert anewb("convert", samples / "add.hwx", "-o", other).status == 0


CAPTURES = {
    "program": lambda samples: (samples / "relu.hwx").read_bytes(),
    "packed program": lambda samples: gzip.compress((samples / "relu.hwx").read_bytes()),
    "log": lambda samples: (samples / "driver.log").read_bytes(),
    "dump": lambda samples: b"00000000: 0102 0304 0506 0708 090a 0b0c 0d0e 0f10  ................\n",
}


@pytest.mark.parametrize("kind", CAPTURES)
@pytest.mark.parametrize(
    "command",
    ["edit add.hwx --set PE.Cfg.OpMode=max", "convert add.hwx", "replay add.hwx", "trace driver.log"],
)
def test_no_output_replaces_another_capture(anewb, samples, tmp_path, command, kind):
    name, file, *rest = command.split()
    (out := tmp_path / "out.txt").write_bytes(before := CAPTURES[kind](samples))
    refused = anewb(name, samples / file, *rest, "-o", out)
    assert (refused.status, "holds a capture" in refused.err, out.read_bytes()) == (2, True, before)


def test_an_output_is_replaced_until_something_else_changes_it(anewb, samples, tmp_path):
    def edit(value):
        return anewb("edit", samples / "add.hwx", "--set", f"PE.Cfg.OpMode={value}", "-o", out).status

    (out := tmp_path / "out.hwx").write_text("no capture")
    assert (edit("max"), edit("min")) == (0, 0)
    out.write_bytes((samples / "chain.hwx").read_bytes())
    assert edit("max") == 2


def test_a_sample_is_a_capture(anewb, tmp_path):
    anewb("demo", tmp_path)
    assert anewb("convert", tmp_path / "add.hwx", "-o", tmp_path / "relu.hwx").status == 2


def test_an_open_project_is_refused_without_being_read(tmp_path, monkeypatch):
    with Project(tmp_path / "open.anewb") as project:
        project.entries.add("a note")
        monkeypatch.setattr(files, "_head", lambda path: pytest.fail("reading it would drop SQLite's locks"))
        with pytest.raises(WorkbenchError, match="is a database"):
            files.write_file(project.path, b"")
