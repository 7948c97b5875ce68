"""Virtual devices, a loopback sshd, and programs that use the driver as other people's do."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from decoders.building import samples as sample_programs
from decoders.containers import decode_program
from decoders.progress import no_progress
from workbench.machines.machine import LocalMachine
from workbench.machines.shell import Shell
from workbench.replay import native
from workbench.replay.targets import device
from workbench.replay.virtual.behaviour import Behaviour
from workbench.replay.virtual.device import VirtualDevice
from workbench.workflows.targets import open_target

CLIENTS = Path(__file__).parent / "clients"
SOURCES = Path(native.__file__).parent
ANEWB = (sys.executable, "-m", "workbench")
STRICT = ("-Wall", "-Wextra", "-Werror")
ADD = decode_program(sample_programs.add(), "add.hwx")
MULTIPLY = decode_program(sample_programs.multiply(), "multiply.hwx")


def build(compiler, program, output, *flags):
    subprocess.run([compiler, "-o", output, *STRICT, *flags, *program.arguments], cwd=SOURCES, check=True)
    return str(output)


def run(*command, **options):
    return subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, timeout=120, **options
    )


def kill_once_journalled(arguments, folder, text):
    """Run a command, and kill it and its helpers as soon as a journal in `folder` has this text."""
    process = subprocess.Popen([*ANEWB, *map(str, arguments)], start_new_session=True)
    try:
        while not any(text in path.read_bytes() for path in folder.glob("*")):
            assert process.poll() is None
            time.sleep(0.005)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def driver_script(code):
    """A command that runs Python code with the names of clients/driver.py."""
    return (
        sys.executable,
        "-S",
        "-c",
        f"import sys; sys.path[:0] = [{str(CLIENTS)!r}]\nfrom driver import *\n{code}",
    )


@pytest.fixture(scope="session")
def compiled_cache(tmp_path_factory, require_tool):
    if sys.platform != "linux":
        pytest.skip("the driver, and so the virtual ANE, are Linux's")
    require_tool("cc")
    home = tmp_path_factory.mktemp("compiled")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANEWB_HOME", str(home))
        shell = Shell(LocalMachine(), no_progress)
        with closing(shell.link):
            for program in (native.HELPER, native.PRELOAD):
                shell.build(program, no_progress)
    return home / "cache"


@pytest.fixture(autouse=True)
def quick_devices(compiled_cache, private_home, monkeypatch):
    """Nothing is compiled again for each test, and a doubtful device is not left to idle."""
    shutil.copytree(compiled_cache, private_home / "cache", dirs_exist_ok=True)
    monkeypatch.setitem(device.IDLE_SECONDS, 1, (0, 0))


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def target(stack):
    """`target(spec)` opens one, and closes it after the test."""
    return lambda spec, **options: stack.enter_context(closing(open_target(spec, **options)))


@pytest.fixture
def plug_in(stack, monkeypatch):
    """`plug_in(**behaviour)` gives this machine, for the processes that a test starts, a virtual ANE."""

    def plug(**behaviour):
        virtual = stack.enter_context(VirtualDevice(Behaviour(**{"strict": True, **behaviour})))
        for name, value in virtual.environment.items():
            monkeypatch.setenv(name, value)
        return virtual

    return plug


@pytest.fixture
def remote(sshd, stack, monkeypatch, private_home):
    """`remote(**behaviour)` puts a virtual ANE behind ssh://m1, and returns the server."""
    monkeypatch.setenv("PATH", f"{sshd.bin}{os.pathsep}{os.environ['PATH']}")

    def plug(variables=None, greeting="", **behaviour):
        virtual = stack.enter_context(VirtualDevice(Behaviour(**{"strict": True, **behaviour})))
        sshd.set_environment(
            {"ANEWB_HOME": private_home, **virtual.environment, **(variables or {})}, greeting
        )
        return sshd

    return plug


@pytest.fixture(scope="session")
def c_client(tmp_path_factory, require_tool):
    """A libane-style program, built as distributions build: fortified, with 64-bit offsets."""
    path = tmp_path_factory.mktemp("client") / "run anec"
    flags = ["-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64", *STRICT]
    subprocess.run([require_tool("cc"), *flags, "-o", path, CLIENTS / "run_anec.c"], check=True)
    return path


@pytest.fixture(scope="session")
def add_anec(tmp_path_factory):
    from decoders.containers.anec import to_anec

    path = tmp_path_factory.mktemp("anec") / "add.anec"
    path.write_bytes(bytes(to_anec(ADD)))
    return path
