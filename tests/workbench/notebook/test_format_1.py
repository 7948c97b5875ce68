"""A project and a bundle of format 1, made from the demo samples. Every later version must open them.

Never write these two files again: a new format gets a folder of its own.
"""

import shutil
from pathlib import Path

import pytest

from decoders.patches import from_json
from tests.workbench.notebook.conftest import OP_MODE, set_op
from workbench.notebook.entries.note_index import read_notes
from workbench.notebook.experiments.precedents import find_precedents
from workbench.notebook.search.finder import search
from workbench.notebook.sharing.exchange import import_bundle
from workbench.notebook.store.capture_store import MissingCapture
from workbench.notebook.store.local_state import SavedTarget
from workbench.replay.subject import Subject
from workbench.workflows.opening import field_table, open_program
from workbench.workflows.rerun import rerun_experiment

FOLDER = Path(__file__).with_name("format-1")


@pytest.fixture
def old_project(make_project, tmp_path):
    shutil.copy(FOLDER / "project.anewb", tmp_path)
    return make_project("project.anewb")


@pytest.fixture(params=["project", "bundle"])
def old(request, make_project):
    if request.param == "project":
        return request.getfixturevalue("old_project")
    import_bundle(project := make_project(), FOLDER / "bundle.zip")
    return project


def test_its_entries_are_all_there(old):
    assert old.check() == []
    assert [(hit.id, hit.state, hit.place) for hit in reversed(search(old, ""))] == [
        (1, "experiment, ok, model", "add.hwx"),
        (2, "hypothesis, rejected", "PE.Cfg.Operation"),
        (3, "finding", "PE.Cfg"),
        (4, "note", "driver.log, events 0-7"),
        (5, "bookmark", "add.hwx, bytes 0x10-0x1f"),
        (6, "benchmark, model", "add.hwx, task 0"),
        (7, "field", "PE.Cfg.Mystery"),
        (8, "field", "PE.Cfg.Operation"),
        (10, "experiment, ok, model", "PE.Cfg.Operation"),
        (11, "note", "driver.log, events 0-7"),
    ]
    queries = {"乗算 8800h": [3], "larger tag:pe": [2], "status:deleted": [9], "status:conflict": [11, 4]}
    assert {query: [hit.id for hit in search(old, query) if hit.entry] for query in queries} == queries
    assert [note.id for note in read_notes(old.path).on_field(OP_MODE)] == [2, 10]
    assert [revision.author for revision in old.entries.history(2)] == ["example", "example"]


def test_its_fields_decode_its_capture_and_its_experiment_runs_again(old):
    (add,), (log,) = old.captures.named("add.hwx"), old.captures.named("driver.log")
    program = open_program(old.captures.file(add.sha256), table=field_table(old.path))
    assert (program.value(0, "Operation"), program.table.find("Mystery").values) == (0, ((1, "clamp"),))
    with pytest.raises(MissingCapture):
        old.captures.file(log.sha256)
    (precedent,) = find_precedents(old, Subject(program, patches=[set_op(2)]))
    assert precedent.entry == 2
    assert rerun_experiment(old, 1)[1] is True


def test_the_project_keeps_its_targets_and_edits_and_knows_its_own_bundle(old_project):
    assert old_project.targets.all() == [SavedTarget("m1", "ssh://m1.example")]
    (document,) = old_project.open_captures.all()
    assert [from_json(patch) for patch in document.patches] == [set_op(2)]
    assert import_bundle(old_project, FOLDER / "bundle.zip").unchanged == 11
