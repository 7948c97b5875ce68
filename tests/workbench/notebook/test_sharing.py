import hashlib
import json
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decoders import limits
from decoders.errors import LimitError, WorkbenchError
from tests.workbench.notebook.conftest import OP_MODE, draft, record, set_op, snapshot, subject_of
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import Measurement
from workbench.notebook.project import Project
from workbench.notebook.search.finder import search
from workbench.notebook.sharing.bundle import BundleError
from workbench.notebook.sharing.exchange import export_bundle, import_bundle
from workbench.notebook.store.local_state import SavedTarget
from workbench.workflows.opening import field_table


def send(source, destination, **options):
    bundle = source.path.with_suffix(".zip")
    export_bundle(source, bundle, **options)
    return import_bundle(destination, bundle)


def texts(project):
    return sorted(entry.content.text for entry in project.entries.where())


TEXT = st.text(max_size=40)
NUMBER = st.integers(1, 8)
STEPS = st.one_of(
    st.tuples(
        st.sampled_from(["note", "finding", "hypothesis", "bookmark"]),
        TEXT,
        st.lists(TEXT, max_size=2),
        NUMBER,
    ),
    st.tuples(st.just("benchmark"), st.floats(allow_nan=False), TEXT),
    st.tuples(st.sampled_from(["edit", "reject"]), NUMBER, TEXT),
    st.tuples(st.sampled_from(["delete", "restore", "cite", "define", "rename", "replay"]), NUMBER, NUMBER),
    st.tuples(st.just("capture"), st.binary(max_size=50), TEXT),
)


def take(project, step, samples):
    entries, captures = project.entries, project.captures.all()
    with suppress(WorkbenchError):  # such as a step on an entry that is not there
        match step:
            case "benchmark", value, unit:
                entries.add("timed", "benchmark", measurement=Measurement(value, unit))
            case "edit", number, text:
                entries.edit(number, text=text)
            case "reject", number, reason:
                entries.edit(number, status="rejected", reason=reason)
            case "delete" | "restore" as verb, number, _:
                project.set_deleted(number, verb == "delete")
            case "cite", number, other:
                entries.cite(number, [other])
            case "define", lsb, name:
                project.fields.define(draft(f"F{name}", 22 + lsb))
            case "rename", name, _:
                project.fields.correct(OP_MODE, name=f"Op{name}")
            case "replay", mode, _:
                record(project, subject_of(project, samples / "add.hwx", set_op(mode % 4)))
            case "capture", data, name:
                project.captures.add(data, None, name=name)
            case kind, text, tags, place:
                anchors = [None, Anchor.on_field(OP_MODE), Anchor.on_field(draft())]
                anchors += [Anchor("bytes", capture.sha256, start=place) for capture in captures]
                entries.add(text, kind, tags=tags, anchor=anchors[place % len(anchors)])


@settings(max_examples=20)
@given(st.lists(STEPS, min_size=4, max_size=16))
def test_export_then_import_gives_the_same_project_and_again_changes_nothing(samples, steps):
    with (
        tempfile.TemporaryDirectory() as folder,
        Project(f"{folder}/a") as ours,
        Project(f"{folder}/b") as theirs,
    ):
        for step in steps:
            take(ours, step, samples)
        before = snapshot(ours)
        for source, destination in ((ours, theirs), (ours, theirs), (theirs, ours)):
            send(source, destination)
            assert snapshot(destination) == before
        assert Path(folder, "a.zip").read_bytes() == Path(folder, "b.zip").read_bytes()
        assert theirs.check() == []


@settings(max_examples=15)
@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0, 1, 2, 3])), max_size=10))
def test_two_projects_that_edit_and_exchange_end_alike_and_lose_no_text(moves):
    with tempfile.TemporaryDirectory() as folder, Project(f"{folder}/a") as a, Project(f"{folder}/b") as b:
        a.entries.add("start")
        send(a, b)
        written = set()
        for number, (first, entry) in enumerate(moves):
            mine, other = (a, b) if first else (b, a)
            if entry:
                mine.entries.edit(min(entry, len(texts(mine))), text=f"text {number}")
                written.add(f"text {number}")
            else:
                send(mine, other)
        send(a, b)
        send(b, a)
        assert texts(a) == texts(b)
        assert written <= {r.changes["text"] for history in snapshot(a)[1] for r in history}
        assert send(a, b).unchanged == len(texts(a))


def test_a_later_edit_updates_and_a_conflict_keeps_both_sides(make_project):
    ours, theirs = make_project(), make_project()
    for text in ("one", "two"):
        ours.entries.add(text)
    send(ours, theirs)
    theirs.entries.edit(1, text="one, continued")
    theirs.entries.edit(2, text="two, theirs")
    ours.entries.edit(2, text="two, ours")
    merged = send(theirs, ours)
    assert (merged.added, merged.updated, merged.conflicts) == (0, 1, [3])
    assert texts(ours) == ["one, continued", "two, ours", "two, theirs"]
    assert [hit.id for hit in search(ours, "status:conflict")] == [3, 2]
    ours.set_deleted(3)
    assert send(theirs, ours).unchanged == 2
    assert search(ours, "status:conflict") == []


@pytest.mark.parametrize("name", ["Theirs", "Ours"])
def test_fields_that_clash_are_both_kept_and_each_project_goes_on_using_its_own(make_project, name):
    ours, theirs = make_project(), make_project()
    own = ours.fields.define(draft("Ours"))
    theirs.fields.define(draft(name))
    assert send(theirs, ours).unused_fields == [
        f"#2 is kept but not used: PE.Cfg.{name} would overlap PE.Cfg.Ours"
    ]
    send(ours, theirs)
    assert [[f.name for f in field_table(p.path).added] for p in (ours, theirs)] == [["Ours"], [name]]
    with pytest.raises(WorkbenchError, match="would overlap"):
        ours.fields.define(draft("Third"))
    ours.fields.remove(own)
    assert [field.name for field in field_table(ours.path).added] == [name]


def test_the_user_chooses_whose_bytes_are_shared_and_no_target_or_path_is(make_project, samples):
    ours = make_project()
    ours.targets.save(SavedTarget("m1", "ssh://secret.example"))
    ours.captures.add(samples / "add.hwx", None)
    ours.captures.add(samples / "relu.hwx", None, store=False)
    for choice, stored in (("none", [False, False]), ("stored", [True, False]), ("all", [True, True])):
        send(ours, theirs := make_project(), captures=choice)
        assert [capture.stored for capture in theirs.captures.all()] == stored
        assert (theirs.targets.all(), theirs.captures.locations()) == ([], [])


def test_an_export_never_replaces_the_project_or_a_capture(project, tmp_path):
    (capture := tmp_path / "capture").write_bytes(b"mine")
    project.captures.add(capture, None)
    for path in (project.path, capture):
        with pytest.raises(WorkbenchError, match="choose another name"):
            export_bundle(project, path)
    assert (capture.read_bytes(), project.check()) == (b"mine", [])


@pytest.fixture
def altered(make_project, tmp_path):
    """Writes a bundle of one note and one capture, after `change(members, manifest, entry)`."""

    def write(change):
        source, path = make_project(), tmp_path / "altered.zip"
        source.entries.add("note", anchor=Anchor("capture", source.captures.add(b"data", None).sha256))
        export_bundle(source, path)
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        manifest, entry = json.loads(members.pop("bundle.json")), json.loads(members.pop("entries.jsonl"))
        change(members, manifest, entry)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in (
                {"bundle.json": json.dumps(manifest), "entries.jsonl": json.dumps(entry)} | members
            ).items():
                archive.writestr(name, data)
        return path

    return write


def test_a_bundle_cannot_write_outside_the_project_or_add_a_target(altered, project, tmp_path, private_home):
    def change(members, manifest, entry):
        members.update({"../escaped": b"x", str(tmp_path / "escaped"): b"x", "data/../../escaped": b"x"})
        manifest["targets"] = [{"name": "m1", "spec": "ssh://evil.example"}]
        manifest["captures"][0] |= {"name": "../../../escaped", "path": str(tmp_path / "escaped")}

    assert import_bundle(project, altered(change)).added == 1
    copy = project.captures.file(hashlib.sha256(b"data").hexdigest())
    assert copy.resolve().parent.parent == (private_home / "cache" / "captures").resolve()
    assert project.targets.all() == []
    assert not [*tmp_path.rglob("escaped"), *tmp_path.parent.glob("escaped")]


def first_changes(entry):
    return entry["revisions"][0]["changes"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda members, manifest, entry: manifest.update(version=99), "newer ANE Workbench"),
        (lambda members, manifest, entry: manifest.update(format="other"), "bundle.json"),
        (lambda members, manifest, entry: manifest["captures"][0].update(sha256="../x"), "bundle.json"),
        (lambda members, manifest, entry: members.update(dict.fromkeys(members, b"swapped")), "its hash"),
        (lambda members, manifest, entry: members.update({"entries.jsonl": b"[" * 99999}), "line 1"),
        (lambda members, manifest, entry: entry.update(revisions=[]), "line 1"),
        (lambda members, manifest, entry: first_changes(entry).update(kind="field"), "line 1"),
        (lambda members, manifest, entry: first_changes(entry)["anchor"].update(start=1 << 70), "line 1"),
        (lambda members, manifest, entry: entry["revisions"][0].update(time="0001-01-01T00:00:00Z"), "date"),
    ],
)
def test_a_bad_bundle_is_refused_before_anything_is_written(altered, project, change, message):
    with pytest.raises(BundleError, match=message):
        import_bundle(project, altered(change))
    assert not project.path.exists()


def test_a_bundle_that_was_cut_short_is_refused(altered, project):
    path = altered(lambda *_: None)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(BundleError, match="cut short"):
        import_bundle(project, path)


@pytest.mark.parametrize(("limit", "size_of"), [("MAX_BUNDLE_BYTES", sum), ("MAX_BUNDLE_INDEX_BYTES", max)])
def test_what_a_bundle_expands_to_is_limited(altered, project, monkeypatch, limit, size_of):
    path = altered(lambda *_: None)
    with zipfile.ZipFile(path) as archive:
        size = size_of(member.file_size for member in archive.infolist())
    monkeypatch.setattr(limits, limit, size - 1)
    with pytest.raises(LimitError, match=f"limit of {size - 1} bytes"):
        import_bundle(project, path)
    monkeypatch.setattr(limits, limit, size)
    assert import_bundle(project, path).added == 1
