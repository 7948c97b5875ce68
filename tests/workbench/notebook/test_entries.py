import shutil

import pytest

from decoders import limits
from decoders.fields.aliases import twins
from decoders.fields.table import builtin_table
from tests.workbench.notebook.conftest import OP_MODE, draft
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.note_index import read_notes
from workbench.notebook.store.capture_store import MissingCapture
from workbench.notebook.store.connection import ProjectError
from workbench.notebook.store.local_state import OpenCapture, SavedTarget
from workbench.workflows.opening import open_capture


def test_an_entry_keeps_its_author_tags_and_every_earlier_text(project, monkeypatch):
    monkeypatch.setenv("ANEWB_AUTHOR", "first")
    entry = project.entries.add("one\r\ntwo\0", tags=["#DMA, todo", "dma"])
    monkeypatch.setenv("ANEWB_AUTHOR", "second")
    edited = project.entries.edit(entry.id, text="three")
    assert (edited.author, edited.content.tags, edited.content.text) == ("first", ("dma", "todo"), "three")
    history = [(r.author, r.changes["text"]) for r in project.entries.history(entry.id)]
    assert history == [("first", "one\ntwo\ufffd"), ("second", "three")]


def test_a_hypothesis_is_open_until_it_is_settled_with_a_reason(project):
    entry = project.entries.add("bit 5 is a clamp", "hypothesis")
    assert entry.content.status == "open"
    with pytest.raises(ProjectError, match="give the reason"):
        project.entries.edit(entry.id, status="rejected")
    project.entries.edit(entry.id, status="rejected", reason="no effect")
    project.entries.edit(entry.id, status="open", reason="inputs were positive")
    steps = [(r.changes["status"], r.reason) for r in project.entries.history(entry.id)]
    assert steps == [("open", ""), ("rejected", "no effect"), ("open", "inputs were positive")]


def test_deleting_can_be_undone(project):
    entry = project.entries.add("note", anchor=Anchor.on_field(OP_MODE))
    project.set_deleted(entry.id)
    assert read_notes(project.path).on_field(OP_MODE) == []
    assert project.set_deleted(entry.id, False).content == entry.content
    assert [note.id for note in read_notes(project.path).on_field(OP_MODE)] == [entry.id]


@pytest.mark.parametrize("arguments", [(" ", "note"), ("x", "field"), ("x", "poem"), ("", "bookmark")])
def test_a_refused_entry_does_not_make_the_project(project, arguments):
    with pytest.raises(ProjectError):
        project.entries.add(*arguments)
    assert not project.path.exists()


def test_the_length_of_a_text_is_limited(project, monkeypatch):
    monkeypatch.setattr(limits, "MAX_NOTE_CHARACTERS", 10)
    project.entries.add("x" * 10)
    with pytest.raises(ProjectError, match="limited to 10 characters"):
        project.entries.add("x" * 11)


def test_a_note_follows_its_field_through_a_rename_and_into_other_generations(project):
    entry = project.entries.add("selects the operation", anchor=Anchor.on_field(OP_MODE))
    renamed = project.fields.correct(OP_MODE, name="Operation")
    notes, others = read_notes(project.path), twins(OP_MODE, builtin_table())
    assert others
    for field in (OP_MODE, renamed, *others):
        assert [note.id for note in notes.on_field(field)] == [entry.id]
    assert notes.on_field(builtin_table().find("PE.Cfg.ReluEn")) == []
    assert project.entries.get(entry.id).place == "PE.Cfg.Operation"


def test_a_note_on_unnamed_bits_stays_with_them_once_they_have_a_name(project):
    entry = project.entries.add("odd bit", anchor=Anchor.on_field(draft(lsb=29, width=1)))
    assert entry.place == "PE.Cfg[29]"
    field = project.fields.define(draft(lsb=28, width=2))
    assert [note.id for note in read_notes(project.path).on_field(field)] == [entry.id]


def test_ranges_find_the_notes_that_they_overlap(project):
    capture = "a" * 64
    project.entries.add("loop", anchor=Anchor("events", capture, start=10, count=5))
    notes = read_notes(project.path, captures=True)
    assert [
        event for event in range(20) if notes.on_range(capture, 0, "events", range(event, event + 1))
    ] == [*range(10, 15)]
    assert not notes.on_range(capture, 0, "bytes", range(20))
    assert not notes.on_range(capture, 1, "events", range(20))


def test_a_stored_capture_outlives_its_file(project, samples, tmp_path):
    path = shutil.copy(samples / "add.hwx", tmp_path / "mine.hwx")
    stored = project.captures.add(path, open_capture(path))
    assert (stored.kind, stored.synthetic, project.captures.file(stored.sha256)) == ("hwx", True, path)
    path.write_bytes(b"something else")
    assert project.captures.file(stored.sha256).read_bytes() == (samples / "add.hwx").read_bytes()
    assert project.captures.add(samples / "add.hwx", None) == stored


def test_a_large_capture_is_referenced_and_can_be_found_again(project, samples, tmp_path, monkeypatch):
    (tmp_path / "logs").mkdir()
    path = shutil.copy(samples / "driver.log", tmp_path / "logs" / "big.log")
    monkeypatch.setattr(limits, "MAX_STORED_BYTES", path.stat().st_size - 1)
    capture = project.captures.add(path, open_capture(path))
    assert (capture.kind, capture.stored) == ("trace", False)
    renamed = path.rename(path.with_name("renamed.log"))
    assert project.captures.file(capture.sha256) == renamed
    (tmp_path / "far" / "away").mkdir(parents=True)
    moved = renamed.rename(tmp_path / "far" / "away" / "x")
    with pytest.raises(MissingCapture, match=r"big\.log"):
        project.captures.file(capture.sha256)
    assert project.captures.locate(tmp_path / "far") == [(capture, moved)]
    assert project.captures.file(capture.sha256) == moved
    monkeypatch.setattr(limits, "MAX_STORED_BYTES", moved.stat().st_size)
    assert project.captures.add(moved, None).stored


def test_targets_and_open_captures_are_there_for_the_next_reader(make_project):
    first = make_project("shared.anewb")
    document = OpenCapture(
        "key", first.captures.add(b"bytes", None).sha256, "x", {"submit": 1}, [{"kind": "k"}]
    )
    first.open_captures.save(document)
    first.targets.save(SavedTarget("m1", "ssh://m1.example"))
    second = make_project("shared.anewb")
    assert second.open_captures.all() == [document]
    assert second.targets.all() == [SavedTarget("m1", "ssh://m1.example")]
