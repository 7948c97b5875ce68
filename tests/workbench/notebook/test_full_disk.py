"""A full disk stops only writes, and the cache's copies are safe to share."""

import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import workbench
from workbench.notebook.project import Project

# No file may grow to the size of the index of SQLite's log, which even a reader makes.
NO_ROOM = """
import resource, sys
sys.dont_write_bytecode = True  # Python would keep a .pyc file that was cut short
resource.setrlimit(resource.RLIMIT_FSIZE, (16 << 10, resource.RLIM_INFINITY))
"""


@pytest.fixture
def kept(samples, tmp_path):
    """A project with a note and a capture whose file has gone, and that capture's hash."""
    path = shutil.copy(samples / "add.hwx", tmp_path / "add.hwx")
    with Project(tmp_path / "notes.anewb") as project:
        project.entries.add("Bit 2 selects multiply", "finding")
        sha256 = project.captures.add(path, workbench.load(path)).sha256
    path.unlink()
    return project.path, sha256


def without_room(code, *arguments):
    return subprocess.run([sys.executable, "-c", NO_ROOM + code, *arguments], capture_output=True, text=True)


def test_reading_and_rescuing_work_and_a_write_says_why_it_does_not(kept, samples, tmp_path):
    def anewb(*arguments):
        return without_room("from workbench.cli.main import main; main()", *arguments, "--project", kept[0])

    for command in (
        ("show", samples / "add.hwx"),
        ("trace", samples / "driver.log"),
        ("export", tmp_path / "b.zip"),
    ):
        run = anewb(*command)
        assert run.returncode == 0, run.stderr
    assert zipfile.ZipFile(tmp_path / "b.zip").testzip() is None
    assert "Bit 2 selects multiply" in anewb("search", "multiply").stdout
    refused = anewb("note", "add", "Another")
    assert refused.returncode == 2 and "the disk is full" in refused.stderr


WRITE_ONCE_THERE_IS_ROOM = """
from workbench.notebook.project import Project
project = Project(sys.argv[1])
print(project.entries.get(1).content.text)
resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
print(project.entries.add("Another").id)
"""


def test_an_open_project_is_written_again_once_there_is_room(kept):
    run = without_room(WRITE_ONCE_THERE_IS_ROOM, kept[0])
    assert run.stdout.splitlines() == ["Bit 2 selects multiply", "2"], run.stderr


def test_those_who_extract_one_capture_at_once_leave_each_others_copy(kept, samples):
    def extract(_):
        with Project(kept[0]) as project:
            path = project.captures.file(kept[1])
            return path, {path.read_bytes() for _ in range(20)}

    for _ in range(5):
        with ThreadPoolExecutor(6) as pool:
            paths, contents = zip(*pool.map(extract, range(6)), strict=True)
        assert set.union(*contents) == {(samples / "add.hwx").read_bytes()}
        paths[0].write_bytes(b"damaged")
