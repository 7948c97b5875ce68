"""Fixtures for the whole suite. No test touches the user's own project, settings or caches."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent
CORPUS = Path(os.environ.get("ANEWB_CORPUS", ROOT.parent / "shared" / "corpus"))


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("ANEWB_HOME", str(home))
    monkeypatch.delenv("ANEWB_PROJECT", raising=False)
    return home


@pytest.fixture(scope="session")
def corpus():
    """The folder of other people's real captures, which is not part of this project."""
    if not (CORPUS / "expected.json").is_file():
        pytest.skip("the corpus of real captures is absent: set ANEWB_CORPUS to its folder")
    return CORPUS


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """A folder of the synthetic samples: add.hwx, multiply.hwx, relu.hwx and so on. Do not write to it."""
    from workbench.demo import write_samples

    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder)
    return folder


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def anewb(capsys):
    """Run a command in this process: `anewb("show", path, "--json").json`."""
    from workbench.cli.main import run

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def require_tool():
    """The path of a program. If it is missing the test skips, or fails under ANEWB_REQUIRE_TOOLS=1."""

    def find(name):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
        if path is None:
            give_up = pytest.fail if os.environ.get("ANEWB_REQUIRE_TOOLS") else pytest.skip
            give_up(f"{name} is not installed")
        return path

    return find
