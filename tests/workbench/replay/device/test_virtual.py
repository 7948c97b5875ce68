"""The virtual ANE, as other people's programs meet it."""

import json
import shlex
import signal
import subprocess
import sys

import pytest

from tests.workbench.replay.device.conftest import ANEWB, CLIENTS, driver_script, run
from workbench.replay.virtual.behaviour import Behaviour, Failure


def printed(code):
    done = run(*driver_script(code))
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_c_program_runs_although_every_path_has_spaces(
    c_client, add_anec, tmp_path, private_home, monkeypatch
):
    home, temporary = tmp_path / "my hôme: 1", tmp_path / "my tmp"
    private_home.rename(home)
    temporary.mkdir()
    monkeypatch.setenv("ANEWB_HOME", str(home))
    monkeypatch.setenv("TMPDIR", str(temporary))
    done = run(*ANEWB, "virtual", "--", c_client, add_anec)
    assert (done.returncode, done.stdout, done.stderr) == (0, "4500\n", "")  # 5.0


def test_a_script_may_share_its_bootstrap_buffer_and_read_after_closing(plug_in, add_anec):
    plug_in()
    code = f"p = Loaded({str(add_anec)!r}); p.maps[0].close(); p.run(); os.close(p.device); print(p.result)"
    assert printed(code) == ["5.0"]


def test_the_first_task_is_fetched_from_the_bootstrap_buffer(plug_in, add_anec):
    plug_in()
    code = f"""
p = Loaded({str(add_anec)!r}, own_bootstrap=True)
p.maps[0][0x22c] |= 4; print(p.run())
p.maps["boot"][0x22c] |= 4; print(p.run())
"""
    assert printed(code) == ["5.0", "6.0"]


def test_threads_and_forks_share_the_device(plug_in, add_anec):
    plug_in()
    code = f"""
from concurrent.futures import ThreadPoolExecutor
print(*ThreadPoolExecutor(4).map(lambda n: Loaded({str(add_anec)!r}).run(n, 1), range(4)), flush=True)
p = Loaded({str(add_anec)!r})
if not os.fork():
    p.run(10, 1); os._exit(0)
os.wait(); print(p.result)
"""
    assert printed(code) == ["1.0", "2.0", "3.0", "4.0", "11.0"]


def test_it_is_found_in_the_usual_ways(plug_in):
    plug_in()
    code = """
import glob, stat
print(*glob.glob("/dev/accel/*"), os.access("/dev/accel/accel0", os.R_OK))
print(os.path.exists("/dev/accel/accel1"))
with open("/dev/accel/accel0", "r+b", buffering=0) as device:
    print(stat.S_ISCHR(os.fstat(device.fileno()).st_mode))
    print(*(hex(bo_init(device, size)[1]) for size in (0x4001, 1)))
"""
    assert printed(code) == ["/dev/accel/accel0", "True", "False", "True", "0x100000000", "0x100008000"]


# Each call, with its outcome on the original driver, ABI 1 and the M2's.
CHECKS = {
    "bo_init(d, pad=1)": "EINVAL EINVAL EINVAL",
    "bo_init(d, 0)": "ENOSPC EINVAL EINVAL",
    "bo_init(d, 4 << 30)": "ENOSPC ENOSPC ENOSPC",
    "bo_init(d, 1 << 60)": "ENOMEM ENOMEM ENOMEM",
    "bo_free(d, 99)": "EINVAL EINVAL EINVAL",
    "bo_free(d, 1, pad=1)": "EINVAL EINVAL EINVAL",
    "bo_free(open_device(), 1)": "EINVAL EINVAL EINVAL",
    "call(d, GEM_CLOSE, '<II', bo_init(d)[0], 0)": "ok ENOTTY ENOTTY",
    "mmap.mmap(d, 0x4000, offset=0x200000000)": "EINVAL EINVAL EINVAL",
    "mmap.mmap(d, 0xc000, offset=0x100000000)": "EINVAL EINVAL EINVAL",
    "mmap.mmap(open_device(), 0x4000, offset=0x100000000)": "EACCES EACCES EACCES",
    "p.run()": "ok ok ENOTTY",
    "p.run(pad=1)": "EINVAL EINVAL ENOTTY",
    "p.run(tsk_size=0)": "EINVAL EINVAL ENOTTY",
    "p.run(td_count=0)": "EINVAL EINVAL ENOTTY",
    "p.run(td_size=0)": "EINVAL EINVAL ENOTTY",
    "p.run(tsk_size=0x7fff)": "ok ok ENOTTY",
    "p.run(tsk_size=0x8000)": "EINVAL EINVAL ENOTTY",
    "submit(d, {**p.slots, 0: 0}, 1)": "EINVAL EINVAL ENOTTY",
    "submit(d, {**p.slots, 1: 2}, 1)": "EINVAL EINVAL ENOTTY",
    "submit(d, {**p.slots, 9: 99}, 1)": "EINVAL EINVAL ENOTTY",
    "submit(d, p.slots, 0)": "EINVAL EINVAL ENOTTY",
    "submit(d, p.slots, 99)": "EINVAL EINVAL ENOTTY",
    "submit(d, {**p.slots, 5: 0}, 1)": "ETIMEDOUT EIO ENOTTY",
    "p.run(td_count=0x10000)": "ETIMEDOUT EINVAL ENOTTY",
    "p.run(td_size=0x276)": "ETIMEDOUT EINVAL ENOTTY",
    "p.run(td_size=0x8004)": "ETIMEDOUT EINVAL ENOTTY",
    "p.run(td_count=2)": "ETIMEDOUT ETIMEDOUT ENOTTY",
    "p.run(td_size=0x27c)": "ETIMEDOUT ETIMEDOUT ENOTTY",
    "p.run(td_size=0x280)": "ETIMEDOUT ETIMEDOUT ENOTTY",
}


@pytest.mark.parametrize("abi", [0, 1, 2])
def test_it_makes_the_drivers_checks_with_the_drivers_errnos(plug_in, add_anec, abi):
    plug_in(abi=abi)
    calls = "".join(f"print(outcome(lambda: {call}))\n" for call in CHECKS)
    major, *outcomes = printed(
        f"p = Loaded({str(add_anec)!r}); d = p.device\nprint(call(d, VERSION, '<i60x', 0)[0])\n{calls}"
    )
    assert int(major) == abi
    assert dict(zip(CHECKS, outcomes, strict=True)) == {
        call: text.split()[abi] for call, text in CHECKS.items()
    }


@pytest.mark.parametrize(
    ("settings", "outcomes"),
    [
        ("fail=timeout", "ETIMEDOUT ETIMEDOUT ETIMEDOUT ok"),
        ("fail=fault,submit=1", "ok EIO ok ok"),
        ("fail=wedge,submit=1", "ok ETIMEDOUT ECANCELED ENODEV"),
        ("abi=0,submit=0", "ETIMEDOUT ETIMEDOUT ETIMEDOUT ok"),
        ("when=PE.Cfg.OpMode=0", "ETIMEDOUT ETIMEDOUT ETIMEDOUT ok"),
        ("when=0x8800=0x80004", "ok ok ok ok"),
    ],
)
def test_it_fails_as_it_is_told(plug_in, add_anec, settings, outcomes):
    plug_in(**vars(Behaviour.parse(f"virtual:{settings}")))
    code = f"""
p = Loaded({str(add_anec)!r})
print(*(outcome(p.run) for _ in range(3)), outcome(bo_init, p.device))
"""
    assert printed(code) == outcomes.split()


def test_a_closed_file_gives_its_address_space_back(plug_in):
    plug_in()
    code = """
import time
d = open_device(); bo_init(d, 3 << 30); other = open_device()
print(outcome(bo_init, other, 3 << 30)); os.close(d)
print(any(outcome(bo_init, other, 3 << 30) == "ok" or time.sleep(0.01) for _ in range(2000)))
"""
    assert printed(code) == ["ENOSPC", "True"]


def test_the_command_keeps_its_input_output_options_and_status():
    done = run(*ANEWB, "virtual", "sh", "-c", "cat; echo oops >&2; exit 7", "--json", input="hello")
    assert (done.returncode, done.stdout, done.stderr) == (7, "hello", "oops\n")


def test_it_says_why_a_call_failed(c_client, add_anec):
    done = run(*ANEWB, "virtual", "--fail", "fault", "--when", "PE.Cfg.OpMode=0", "--", c_client, add_anec)
    assert done.returncode == 1
    assert "virtual ANE: EIO: the virtual ANE was told to fail submit 0" in done.stderr


def test_a_signal_reaches_the_command_and_sets_the_status():
    code = "import time; print('up', flush=True); time.sleep(100)"
    with subprocess.Popen([*ANEWB, "virtual", "--", *driver_script(code)], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM


def test_a_local_replay_under_it_says_virtual(samples):
    done = run(*ANEWB, "virtual", "--", *ANEWB, "replay", samples / "add.hwx", "--target", "local", "--json")
    assert {key: json.loads(done.stdout)[key] for key in ("source", "status")} == {
        "source": "virtual",
        "status": "ok",
    }


def test_a_static_program_is_pointed_out(anewb, tmp_path):
    subprocess.run(
        f"cc -static -o {shlex.quote(str(tmp_path))}/static {CLIENTS}/run_anec.c", shell=True, check=True
    )
    assert (
        "statically linked" in anewb("virtual", "--", tmp_path / "static").err
    )  # with no file it stops at once
    assert anewb("virtual", "--", "true").err == ""


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--", "no-such-program"], "cannot run no-such-program"),
        (["--when", "OpMode", "--", "true"], "FIELD=VALUE"),
        (["--when", "NoSuchField=1", "--", "true"], "NoSuchField"),
        (["--when", "0x8800=-1", "--", "true"], "32-bit"),
        (["--delay", "nan", "--", "true"], "delay"),
    ],
)
def test_bad_arguments_are_refused(anewb, arguments, complaint):
    done = anewb("virtual", *arguments)
    assert done.status == 2 and complaint in done.err


@pytest.mark.parametrize("command", [["virtual"], ["record", "-o", "run.anerec"]])
def test_on_macos_it_says_that_it_needs_linux(anewb, monkeypatch, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "platform", "darwin")
    done = anewb(*command, "--", "true")
    assert done.status == 2 and "only on Linux" in done.err and not list(tmp_path.iterdir())
    assert "model target works anywhere" in anewb("doctor", "--target", "virtual").out


def test_settings_are_read_from_a_target():
    assert Behaviour.parse("virtual:fail=wedge,submit=1,submit=3,when=a=b") == Behaviour(
        fail=Failure.WEDGE, submit=(1, 3), when=("a=b",)
    )
