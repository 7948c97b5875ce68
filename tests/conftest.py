"""Fixtures for the whole suite. No test touches the user's own project, settings or caches."""

import gc
import json
import os
import shutil
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.loopback_ssh import LoopbackSsh

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command that a test starts compiles everything
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # every core has tests to run already
gc.set_threshold(50_000)  # as the command does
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


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests also wait: for the disk, a timer or another process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores + 1, 8)


def pytest_collection_finish():
    """What is imported by now lives to the end, so the collection after each window can pass it by."""
    gc.freeze()


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """Apart from the tests' other folders, which pytest lists each time that it numbers a new one."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def private_home(homes, monkeypatch):
    home = Path(tempfile.mkdtemp(dir=homes))
    monkeypatch.setenv("ANEWB_HOME", str(home))
    for name in ("ANEWB_PROJECT", "ANEWB_MAC"):
        monkeypatch.delenv(name, raising=False)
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


@pytest.fixture(scope="session")
def sshd(tmp_path_factory, require_tool):
    for tool in ("ssh", "ssh-keygen", "sshd"):
        require_tool(tool)
    with closing(LoopbackSsh(tmp_path_factory.mktemp("ssh"))) as server:
        yield server


@pytest.fixture(scope="session")
def stand_in_builds(tmp_path_factory, require_tool):
    """A folder of the stand-ins for Apple's libraries, with the Mac helper in its `cache`."""
    from tests.workbench.coreml.stand_in import build_helper, build_libraries

    folder = tmp_path_factory.mktemp("stand-in")
    build_libraries(require_tool("clang"), folder)
    build_helper(folder)
    return folder


@pytest.fixture
def stand_in(stand_in_builds, private_home, tmp_path_factory, monkeypatch):
    """This machine compiles Core ML models, with stand-ins for Apple's libraries."""
    from tests.workbench.coreml.stand_in import StandIn

    shutil.copytree(stand_in_builds / "cache", private_home / "cache", dirs_exist_ok=True)
    made = StandIn(tmp_path_factory.mktemp("mac"), stand_in_builds)
    for name, value in made.environment.items():
        monkeypatch.setenv(name, value)
    return made


@pytest.fixture
def remote_mac(stand_in, sshd, private_home, monkeypatch):
    """The address at which the stand-in is, in place of on this machine."""
    monkeypatch.setenv("PATH", f"{sshd.bin}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("ANEWB_MAC_ROOT")
    sshd.set_environment({"ANEWB_HOME": private_home, **stand_in.environment}, "Last login: never\n")
    return "ssh://mac"
