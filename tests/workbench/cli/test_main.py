"""What every command shares, tried on the installed command in a process of its own."""

import json
import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from decoders.building import samples as builders
from workbench.cli.commands import COMMANDS

ANEWB = str(Path(sys.executable).with_name("anewb"))


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("a folder") / "長い chain é.hwx"
    path.write_bytes(builders.long_chain(500))
    return path


def imported_by(*arguments):
    script = "import sys, workbench.cli.main as m; m.run(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


def test_version(anewb):
    assert anewb("--version").out == f"anewb {version('ane-workbench')}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(anewb, name):
    outcome = anewb(name, "--help")
    assert outcome.status == 0 and outcome.out.startswith(f"Usage: anewb {name}")


def test_help_imports_no_large_library():
    assert not imported_by("--help") & {"numpy", "PySide6", "sqlalchemy", "polars", "construct"}


@pytest.mark.parametrize("command", ["show", "check", "replay", "dataflow", "roofline"])
def test_reading_commands_import_no_qt_and_make_no_project(samples, private_home, command):
    assert not imported_by(command, samples / "add.hwx") & {"PySide6", "sqlalchemy", "polars"}
    assert not list(private_home.rglob("*.anewb"))


def test_a_misspelt_command_gets_a_suggestion(anewb):
    outcome = anewb("shwo", "--json")
    assert outcome.status == 2 and "Did you mean 'show'" in outcome.json["error"]


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), (".", "directory")])
def test_a_file_that_cannot_be_read_is_named(anewb, tmp_path, name, cause):
    outcome = anewb("show", tmp_path / name, "--json")
    assert outcome.status == 2 and cause in outcome.json["error"] and str(tmp_path) in outcome.err


def test_shell_completion_offers_commands_and_flags():
    def complete(words):
        asking = {
            "_ANEWB_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(len(words.split()) - 1),
        }
        return subprocess.check_output([ANEWB], env=os.environ | asking, text=True).split()

    assert complete("anewb ro") == ["plain,roofline"]
    assert complete("anewb replay --ta") == ["plain,--target"]


def test_standard_input_and_names_outside_ascii_work_in_any_locale(long_file):
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert b"500 tasks" in subprocess.check_output([ANEWB, "show", long_file], env=environment)
    piped = subprocess.check_output([ANEWB, "show", "-", "--json"], input=long_file.read_bytes())
    assert json.loads(piped)["task_count"] == 500


@pytest.mark.parametrize(
    ("interrupt", "status", "message"), [(False, 141, b""), (True, 130, b"anewb: interrupted")]
)
def test_a_closed_pipe_and_ctrl_c_end_it_quietly(long_file, interrupt, status, message):
    with subprocess.Popen(
        [ANEWB, "show", long_file, "--fields"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.read(1)
        if interrupt:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert (process.stderr.read().strip(), process.wait()) == (message, status)
