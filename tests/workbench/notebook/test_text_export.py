"""The notebook as a folder of text: for git, for reading, and for editing by hand."""

import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decoders.errors import WorkbenchError
from decoders.fields.field import Space
from tests.workbench.notebook.conftest import OP_MODE, draft, record, set_op, snapshot, subject_of
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import Measurement
from workbench.notebook.project import Project
from workbench.notebook.search.finder import search
from workbench.workflows.exporting import export_project
from workbench.workflows.importing import import_paths
from workbench.workflows.opening import field_table

SAMPLE = Path(__file__).with_name("text-1")


def export(project, folder, captures="stored"):
    return export_project(project, folder, "text", captures)


def load(project, folder):
    imported = import_paths(project, [folder])
    if imported.failed:
        raise WorkbenchError(imported.failed[0][1])
    return imported.bundles[0][1]


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def texts(project):
    return sorted(hit.text for hit in search(project, ""))


def rewrite(folder, pattern, old, new):
    (path,) = folder.glob(pattern)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def folder(project, tmp_path, samples):
    run = record(project, subject_of(project, samples / "add.hwx", set_op(2)))
    project.entries.add(
        "Code 2 is **min**\n\nSee the run.", "hypothesis", anchor=Anchor.on_field(OP_MODE), cites=[run.id]
    )
    project.entries.add("Zebra crossing", tags=["pe"])
    project.fields.define(draft(type="enum", values=((1, "clamp"),)))
    project.fields.place_device("phy", 0x2_3C50_0000)
    export(project, tmp_path / "findings")
    return tmp_path / "findings"


def test_it_comes_back_whole_and_gives_the_same_bytes(project, folder, make_project, tmp_path):
    load(other := make_project(), folder)
    assert snapshot(other) == snapshot(project)
    export(other, tmp_path / "again")
    assert files(tmp_path / "again") == files(folder)
    (page,) = folder.glob("hypotheses/code-2-is-min-*.md")
    assert "about: H13 PE.Cfg.OpMode\n" in page.read_text() and page.read_text().endswith("See the run.\n")
    export(project, tmp_path / "light", "none")
    assert not (tmp_path / "light" / "data").exists()


_TEXT = st.lists(
    st.text(max_size=8)
    | st.sampled_from(["\n", "---\n", "<<<<<<< x\n", "../", " ", "\x85", "anewb: 1", "é"]),
    max_size=6,
).map("".join)
_STEP = st.tuples(
    st.sampled_from(["note", "hypothesis", "benchmark", "edit", "delete", "field", "register"]), _TEXT, _TEXT
)


@settings(max_examples=20)
@given(st.lists(_STEP, min_size=1, max_size=6))
def test_export_then_import_gives_the_same_project(steps):
    with (
        tempfile.TemporaryDirectory() as name,
        Project(Path(name, "a")) as mine,
        Project(Path(name, "b")) as other,
    ):
        last = mine.entries.add("first")
        for number, (step, text, word) in enumerate(steps):
            if step == "edit":
                mine.entries.edit(last.id, text=f"{text}.", reason=word)
            elif step == "delete":
                mine.set_deleted(last.id, not mine.entries.get(last.id).content.deleted)
            elif step == "field":
                mine.fields.define(
                    draft(f"F{number}", number, 1, address=0x100, meaning=text, sources=(word,))
                )
            elif step == "register":
                register = mine.fields.names().table.find_register(
                    hex(1 << 63 | number), spaces=(Space.PHYSICAL,)
                )
                mine.fields.name_register(register, f"R{number}", text)
            else:
                measurement = Measurement(1e-7, word) if step == "benchmark" else None
                last = mine.entries.add(f"{word}x{text}", step, tags=[word], measurement=measurement)
            export(mine, Path(name, "folder"))
        load(other, Path(name, "folder"))
        assert snapshot(other) == snapshot(mine)
        export(other, Path(name, "fresh"))
        assert files(Path(name, "fresh")) == files(Path(name, "folder"))


def test_a_change_touches_only_the_files_of_its_entry(project, folder):
    (folder / "README.md").write_text("mine")
    (folder / "notes" / "todo.md").write_text("mine too")
    before = files(folder)
    project.entries.edit(3, text="Pelican crossing")
    project.fields.correct(OP_MODE, name="Operation")
    project.set_deleted(project.fields.entry_for(OP_MODE).id)
    export(project, folder)
    after = files(folder)
    changed = {
        name.split("-")[0].split("/")[0] + name[-3:]
        for name in {*before, *after}
        if before.get(name) != after.get(name)
    }
    assert changed == {"notes.md", "historyonl"}
    assert [path.name[:7] for path in sorted(folder.glob("notes/*"))] == ["pelican", "todo.md"]
    assert after["README.md"] == b"mine" and after["notes/todo.md"] == b"mine too"


def test_edits_by_hand_become_revisions(project, folder, make_project):
    rewrite(folder, "notes/*", "Zebra", "Pelican")
    rewrite(folder, "notes/*", "tags: [pe]", "tags: PE, dma")
    rewrite(folder, "fields/*", "name: Mystery", "name: Clamp")
    assert len(export(project, folder).not_written) == 2  # they are not lost to an export meanwhile
    assert (load(project, folder).updated, load(project, folder).updated) == (2, 0)
    assert (project.entries.get(3).content.tags, len(project.entries.history(3))) == (("pe", "dma"), 2)
    assert field_table(project.path).find("Clamp").lsb == 28
    load(other := make_project(), folder)
    assert snapshot(other) == snapshot(project)
    rewrite(folder, "notes/*", "Pelican", "Toucan")
    assert load(project, folder).conflicts == [] and project.entries.get(3).title == "Toucan crossing"
    assert export(project, folder).not_written == [] and len([*folder.glob("notes/toucan-*")]) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_that_windows_saved_are_no_edit(project, folder, encoding):
    for path in folder.rglob("*.*"):
        path.write_text(path.read_text(), encoding, newline="\r\n")
    assert load(project, folder).unchanged == 5


class Clone:
    def __init__(self, folder, project):
        self.folder, self.project = folder, project

    def git(self, *arguments, check=True):
        identity = (
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        )
        return subprocess.run(
            ["git", *identity, *map(str, arguments)], cwd=self.folder, check=check, capture_output=True
        )

    def commit(self):
        export(self.project, self.folder)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "findings")

    def pull(self, other):
        return self.git("pull", "--no-rebase", "--no-edit", other.folder, check=False).returncode


@pytest.fixture
def clones(project, folder, make_project, tmp_path, require_tool):
    require_tool("git")
    mine, theirs = Clone(folder, project), Clone(tmp_path / "theirs", make_project())
    mine.git("init")
    mine.commit()
    mine.git("clone", folder, theirs.folder)
    load(theirs.project, theirs.folder)
    return mine, theirs


def test_two_peoples_exports_merge_in_git(clones, samples):
    mine, theirs = clones
    mine.project.entries.edit(3, text="Pelican crossing")
    theirs.project.entries.edit(2, status="rejected", reason="it is max")
    for number, clone in enumerate(clones):
        clone.project.entries.add(f"Same title\n\nfrom {number}")
        clone.project.fields.define(draft(f"Own{number}", 30 + number, 1))
        subject_of(clone.project, samples / "relu.hwx")
        clone.commit()
    assert mine.pull(theirs) == theirs.pull(mine) == 0
    for clone in clones:
        merged = load(clone.project, clone.folder)
        assert (merged.added, merged.updated, merged.conflicts) == (2, 1, [])
        export(clone.project, clone.folder)
        assert clone.git("status", "--porcelain").stdout == b""
    assert texts(mine.project) == texts(theirs.project)


def test_a_conflict_is_named_and_once_resolved_both_sides_are_kept(clones):
    mine, theirs = clones
    for number, clone in enumerate(clones):
        clone.project.entries.edit(3, text=f"Zebra crossing\n\nside {number}")
        clone.commit()
    assert mine.pull(theirs) == 1
    before = snapshot(mine.project)
    with pytest.raises(
        WorkbenchError, match=r"notes/zebra-crossing-\w+\.md: git conflict markers on line \d+"
    ):
        load(mine.project, mine.folder)
    assert snapshot(mine.project) == before
    mine.git("checkout", "--theirs", ".")
    assert len(load(mine.project, mine.folder).conflicts) == 1
    mine.commit()
    assert theirs.pull(mine) == 0
    load(theirs.project, theirs.folder)
    export(theirs.project, theirs.folder)
    assert texts(mine.project) == texts(theirs.project) and files(theirs.folder) == files(mine.folder)


@pytest.mark.parametrize(
    ("pattern", "old", "new", "message"),
    [
        ("anewb-notebook.json", '"version": 1', '"version": 99', "newer ANE Workbench"),
        ("hypotheses/*", "status: open", "status: maybe", "open or confirmed or rejected"),
        ("hypotheses/*", "status: open", "status: [open", "is not YAML"),
        ("hypotheses/*", "status: open", "status: &a [*a]", "alias"),
        ("hypotheses/*", "status: open", "status: !!python/name:os.system ''", "tag"),
        ("fields/*", "width: 2", "width: 20", "do not fit 32 bits"),
        ("captures/*", '"sha256": "', '"sha256": "../', "sha256"),
    ],
)
def test_a_bad_folder_is_refused_before_anything_is_written(folder, make_project, pattern, old, new, message):
    rewrite(folder, pattern, old, new)
    with pytest.raises(WorkbenchError, match=message):
        load(other := make_project(), folder)
    assert not other.path.exists()


def test_links_are_not_followed(project, folder, tmp_path):
    shutil.move(folder / "notes", tmp_path / "elsewhere")
    (folder / "notes").symlink_to(tmp_path / "elsewhere")
    for work in (load, export):
        with pytest.raises(WorkbenchError, match="is a link"):
            work(project, folder)


def test_a_name_that_promises_another_format_is_refused(project, tmp_path):
    with pytest.raises(WorkbenchError, match="--format text"):
        export_project(project, tmp_path / "notes.md")
    assert not (tmp_path / "notes.md").exists()


def test_an_unzipped_bundle_is_a_bundle(project, folder, make_project, tmp_path):
    export_project(project, tmp_path / "all.zip")
    zipfile.ZipFile(tmp_path / "all.zip").extractall(tmp_path / "unzipped")
    load(other := make_project(), tmp_path / "unzipped")
    assert snapshot(other) == snapshot(project)
    with pytest.raises(WorkbenchError, match="import all of"):
        load(other, tmp_path / "unzipped" / "entries.jsonl")


def test_the_committed_folder_of_version_1_opens(project):
    """Never write that folder again: a new version gets one of its own."""
    assert load(project, SAMPLE).added == 15
    assert project.check() == [] and len(search(project, "status:conflict")) == 2
    assert {len(project.entries.history(hit.id)) for hit in search(project, "kind:device")} == {2}
    table = field_table(project.path)
    assert table.find("Mystery").values == ((1, "clamp"),)
    assert table.find("phy1.CTRL.STATE", spaces=(Space.PHYSICAL,)).address == 0x2_3C60_0048
