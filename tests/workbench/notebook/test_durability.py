"""What was acknowledged is never lost, and what cannot be written is explained."""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from workbench.notebook.project import Project
from workbench.notebook.search.finder import search
from workbench.notebook.store import database
from workbench.notebook.store.connection import ProjectError

# For each line of input it forks a writer, which says its id and then each note once it has been added.
WRITERS = """
import itertools, os, sys
from workbench.notebook.project import Project

with Project(sys.argv[1]) as warm_up:
    warm_up.entries.add("so that the writers have nothing left to import")
for line in sys.stdin:
    name, path = line.rstrip("\\n").split(" ", 1)
    if not (pid := os.fork()):
        os.write(1, b"%d\\n" % os.getpid())
        project = Project(path)
        for number in itertools.count():
            project.entries.add(f"{name}-{number} " + "filler " * (number % 4 * 3000))
            os.write(1, f"{name}-{number}\\n".encode())
            project.blobs.put(os.urandom(20000))
    print("ended", os.WTERMSIG(os.waitpid(pid, 0)[1]), flush=True)
"""
ADD_NOTES = """
import sys
from workbench.notebook.project import Project

print(flush=True)
sys.stdin.readline()
with Project(sys.argv[1]) as project:
    for number in range(40):
        project.entries.add(f"{sys.argv[2]}-{number}")
"""
RESTRICTED = """
import os, resource, sys
import workbench.cli.note, workbench.cli.search
from workbench.cli.main import run

how, warm_up, *arguments = sys.argv[1:]
for command in (["note", "add", "import everything"], ["search", "everything"]):
    run([*command, "--project", warm_up])
print("restricted", flush=True)
if how == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (40000, 40000))
elif os.getuid() == 0:  # who may write anywhere
    os.setuid(65534)
sys.exit(run(arguments))
"""


def python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)


def names_in(project):
    return [entry.content.text.split()[0] for entry in project.entries.of_kind("note")]


def run_restricted(how, tmp_path, *arguments):
    command = [sys.executable, "-c", RESTRICTED, how, tmp_path / "warm-up.anewb", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stdout.partition("restricted\n")[2], done.stderr


def test_a_kill_at_fifty_points_loses_no_acknowledged_note(tmp_path):
    chance, acknowledged, total = random.Random(5), set(), 0
    with python(WRITERS, tmp_path / "warm-up.anewb") as writers:
        for point in range(50):
            path = tmp_path / f"{point // 5}.anewb"
            while_creating = point % 5 == 0
            if while_creating:
                acknowledged = set()
            writers.stdin.write(f"kill{point} {path}\n")
            pid = int(writers.stdout.readline())
            if not while_creating:
                acknowledged.add(writers.stdout.readline().strip())
            time.sleep(chance.uniform(0, 0.06 if while_creating else 0.02))
            os.kill(pid, signal.SIGKILL)
            while not (line := writers.stdout.readline()).startswith("ended"):
                acknowledged.add(line.strip())
            assert line.split() == ["ended", str(int(signal.SIGKILL))]
            with Project(path) as project:
                assert project.check() == []
                assert acknowledged <= set(names_in(project))
                assert len(search(project, "kind:note kill")) == len(names_in(project))
            total += len(acknowledged)
    assert total >= 40


def test_two_processes_that_make_and_write_one_project_lose_nothing(project):
    with python(ADD_NOTES, project.path, "left") as left, python(ADD_NOTES, project.path, "right") as right:
        for writer in (left, right):
            writer.stdout.readline()
        for writer in (left, right):
            writer.stdin.write("go\n")
    assert (left.returncode, right.returncode) == (0, 0)
    assert sorted(names_in(project)) == sorted(f"{side}-{n}" for side in ("left", "right") for n in range(40))
    assert project.check() == []


def test_threads_that_change_one_entry_keep_every_change(project):
    claim = project.entries.add("claim", "finding")
    evidence = [project.entries.add(f"evidence {number}") for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda entry: project.entries.cite(claim.id, [entry.id]), evidence))
    assert project.entries.cited(project.entries.get(claim.id)) == evidence


def test_a_full_disk_is_named_and_the_project_stays_whole(project, monkeypatch):
    project.entries.add("kept")
    project.close()
    connect = database.connect

    def connect_to_full_disk(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the present size
        return connection

    with monkeypatch.context() as patched:
        patched.setattr(database, "connect", connect_to_full_disk)
        with Project(project.path) as full, pytest.raises(ProjectError, match="the disk is full"):
            full.entries.add("lost " * 50000)
    assert names_in(project) == ["kept"]
    assert project.check() == []


def test_a_write_that_the_system_refuses_is_not_acknowledged(project, tmp_path):
    project.entries.add("kept")
    project.close()
    text = random.Random(1).randbytes(40000).hex()
    status, out, err = run_restricted("full", tmp_path, "note", "add", text, "--project", project.path)
    assert (status, out) == (2, "")
    assert "the disk is full" in err
    assert names_in(project) == ["kept"]
    assert project.check() == []


def test_a_read_only_folder_can_be_searched_and_refuses_writes_in_words(tmp_path):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # pytest's own folders are closed to other users
        path = Path(name, "shared.anewb")
        with Project(path) as project:
            project.entries.add("readable")
        path.chmod(0o644)
        Path(name).chmod(0o555)
        for target in (path, path.with_name("new.anewb")):
            status, _, err = run_restricted("user", tmp_path, "note", "add", "no", "--project", target)
            assert status == 2
            assert f"cannot write to {target}: the file or its folder is read-only" in err
        status, out, _ = run_restricted(
            "user", tmp_path, "search", "readable", "--kind", "note", "--project", path
        )
        assert status == 0
        assert "#1" in out


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"not a database at all" * 50, "not a project file"),
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: data.replace(b"CREATE TABLE entries", b"CREATE \xffABLE entries"), "is damaged"),
        (lambda data: data[:4096] + b"\xa5" * (len(data) - 4096), "is damaged"),
    ],
)
def test_a_damaged_file_is_explained_and_left_as_it_is(project, anewb, damage, message):
    project.entries.add("a note")
    project.close()
    project.path.write_bytes(damaged := damage(project.path.read_bytes()))
    for command in (["search", "note"], ["note", "add", "more"], ["note", "verify"], ["field", "list"]):
        done = anewb(*command, "--project", project.path, "--json")
        assert done.status == 2
        assert message in done.json["error"]
        assert str(project.path) in done.json["error"]
    assert project.path.read_bytes() == damaged


@pytest.mark.parametrize(
    "damage",
    [
        "entries SET kind = 'field'",
        "revisions SET changes = x'00'",
        "blobs SET size = x'00'",
        "chunks SET data = 7",
    ],
)
def test_a_cell_of_the_wrong_kind_is_reported_as_damage(project, anewb, tmp_path, damage):
    project.entries.add("a note")
    project.captures.add(b"a capture", None)
    with closing(sqlite3.connect(project.path)) as connection, connection:
        connection.execute(f"UPDATE {damage}")
    commands = (["export", tmp_path / "out"], ["search"])
    assert "is damaged" in "".join(anewb(*command, "--project", project.path).err for command in commands)
    assert "is damaged" in anewb("note", "verify", "--project", project.path).err


def test_verify_finds_a_stored_capture_that_has_rotted(project, anewb):
    project.blobs.put(b"weights" * 100)
    assert anewb("note", "verify", "--project", project.path).status == 0
    with closing(sqlite3.connect(project.path)) as connection, connection:
        connection.execute("UPDATE chunks SET data = x'00'")
    assert "no longer matches its hash" in anewb("note", "verify", "--project", project.path).err


def test_a_project_that_was_deleted_while_open_says_so(project):
    project.entries.add("first")
    project.path.unlink()
    with pytest.raises(ProjectError, match="moved or deleted"):
        project.entries.add("second")
