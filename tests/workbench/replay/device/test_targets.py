"""Naming, reaching and testing targets."""

import shutil
from pathlib import Path

import pytest

from decoders.errors import WorkbenchError
from tests.loopback_ssh import free_port
from tests.workbench.replay.device.conftest import ADD
from workbench.machines.machine import SshMachine
from workbench.replay.job import Source, Status
from workbench.replay.run import replay
from workbench.replay.targets.diagnosis import device_checks
from workbench.replay.targets.framing import Reply, Stage
from workbench.workflows.targets import open_target


def failed_check(anewb, *arguments):
    done = anewb("doctor", "--json", *arguments)
    *passed, failed = done.json["checks"]
    assert (
        done.status == 2 and done.json["error"] and all(check["ok"] for check in passed) and not failed["ok"]
    )
    return failed


def tools(folder, *names, **scripts):
    """A PATH with only these programs."""
    folder.mkdir()
    for name in names:
        (folder / name).symlink_to(shutil.which(name))
    for name, text in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    return folder


@pytest.mark.parametrize(
    ("spec", "login"),
    [
        ("ssh://m1.local", "-- m1.local"),
        ("ssh://me@m1:2222/", "-p 2222 -l me -- m1"),
        ("ssh://[::1]:22", "-p 22 -- ::1"),
    ],
)
def test_an_address_becomes_arguments_after_which_no_option_is_read(spec, login):
    command = " ".join(SshMachine.parse(spec).command("sh"))
    assert command.endswith(f"{login} sh") and "BatchMode=yes" in command and "HostKey" not in command


@pytest.mark.parametrize(
    "address",
    [
        "",
        "-V",
        "-v@m1",
        "me@-v",
        "m1 true",
        "m1;true",
        "$(true)",
        "`true`@m1",
        "m1\n",
        "m1:0",
        "m1:65536",
        "m1/x",
        "[m1]",
    ],
)
def test_an_address_that_could_be_an_option_or_a_shell_word_is_refused(address):
    with pytest.raises(WorkbenchError, match=r"not an ssh target|port must be"):
        open_target(f"ssh://{address}")


@pytest.mark.parametrize(
    "spec", ["m1", "", "virtual:abi=7", "virtual:colour=red", "virtual:fail=", "virtual:when=x"]
)
def test_an_unknown_target_is_an_error(anewb, spec):
    done = anewb("doctor", "--target", spec, "--json")
    assert done.status == 2 and "checks" not in done.json and done.json["error"]


@pytest.mark.parametrize("spec", ["model", "virtual", "virtual:abi=0"])
def test_a_sound_target_passes(anewb, spec, private_home):
    done = anewb("doctor", "--target", spec, "--json")
    assert done.status == 0 and done.json["checks"][-1]["name"] == "known-good program"
    assert all(check["ok"] and not check["fix"] for check in done.json["checks"])
    assert "hardware" not in done.out and not (private_home / "data" / "project.anewb").exists()


@pytest.mark.parametrize(
    ("settings", "name", "fix"),
    [
        ("missing=node", "device-tree node", "overlay"),
        ("missing=module", "module", "modprobe ane"),
        ("missing=permission", "permission", "chmod 666 /dev/accel/accel0"),
        ("abi=2", "ABI", "needs an M1"),
        ("abi=2,missing=module", "ABI", "needs an M1"),
        ("fail=wedge", "not wedged", "/sys/class/accel/accel0/device/reset"),
        ("fail=garble", "known-good program", "reboot"),
    ],
)
def test_each_fault_of_a_device_is_told_apart_with_its_fix(anewb, target, settings, name, fix):
    failed = failed_check(anewb, "--target", f"virtual:{settings}")
    assert failed["name"] == name and fix in failed["fix"]
    if not settings.startswith("fail"):
        done = replay(ADD, target(f"virtual:{settings}"))
        assert (done.status, done.source) == (Status.ERROR, Source.VIRTUAL) and fix in done.message


@pytest.mark.parametrize(("page_size", "fix"), [("4096", "16 KiB"), ("16384", "dmesg")])
def test_a_module_that_made_no_device_is_explained(page_size, fix):
    facts = {"compatible": "apple,t6000-ane", "module": "1", "page_size": page_size}
    *_, failed = device_checks(Reply(Stage.OPEN, 2, 0, facts, {}))
    assert failed.name == "module" and fix in failed.fix


def test_a_closed_port_is_unreachable(anewb, remote, target):
    remote()
    spec = f"ssh://127.0.0.1:{free_port()}"
    failed = failed_check(anewb, "--target", spec)
    assert failed["name"] == "reachable" and "refused" in failed["detail"] and "runs sshd" in failed["fix"]
    assert replay(ADD, target(spec)).status is Status.ERROR


@pytest.mark.parametrize(
    ("host", "fix"), [("m1-stranger", "accept the host key"), ("m1-keyless", "ssh-copy-id")]
)
def test_ssh_never_prompts_or_trusts_an_unknown_host(anewb, remote, host, fix):
    server = remote()
    known = (server.folder / "known_hosts").read_text()
    failed = failed_check(anewb, "--target", f"ssh://{host}")
    assert failed["name"] == "reachable" and fix in failed["fix"]
    assert not server.logins and (server.folder / "known_hosts").read_text() == known


def test_a_machine_with_no_compiler_needs_a_prebuilt_helper(anewb, remote, compiled_cache, tmp_path):
    path = tools(tmp_path / "bin", "sh", "uname")
    server = remote({"PATH": path, "ANEWB_HOME": tmp_path})
    failed = failed_check(anewb, "--target", "ssh://m1")
    assert failed["name"] == "compiler" and "install gcc" in failed["fix"]
    name = "it's a $(helper); é"
    shutil.copy(next(compiled_cache.glob("helper-*")), server.home / name)
    assert anewb("target", "add", "lab M1", "ssh://m1", "--helper", f"~/{name}").status == 0
    assert anewb("doctor", "--target", "lab M1").status == 0
    assert "not an executable" in failed_check(anewb, "--target", "lab M1", "--helper", "-gone")["detail"]


@pytest.mark.parametrize(
    ("scripts", "name", "detail"),
    [
        ({"uname": "echo Darwin"}, "reachable", "runs macOS"),
        (
            {"uname": "echo Linux", "cc": "echo stdio.h is missing >&2; exit 1"},
            "compiler",
            "stdio.h is missing",
        ),
    ],
)
def test_other_faults_of_a_machine(anewb, monkeypatch, tmp_path, scripts, name, detail):
    monkeypatch.setenv(
        "PATH", str(tools(tmp_path / "bin", "sh", "mkdir", "mktemp", "cat", "rm", "chmod", **scripts))
    )
    monkeypatch.delenv("CC", raising=False)
    failed = failed_check(anewb)
    assert failed["name"] == name and detail in failed["detail"]


def test_a_helper_that_is_some_other_program_is_an_error(anewb):
    assert failed_check(anewb, "--target", "virtual", "--helper", shutil.which("yes"))["name"] == "compiler"


def test_the_helper_is_compiled_there_once_and_jobs_share_a_connection(remote, target, tmp_path):
    server = remote(
        {"ANEWB_HOME": "", "XDG_CACHE_HOME": tmp_path / "a cache"}, greeting="Welcome!\nNo newline"
    )
    m1 = target("ssh://m1")
    assert all(replay(ADD, m1).ok for _ in range(3)) and len(server.logins) == 1
    (helper,) = (tmp_path / "a cache" / "ane-workbench").iterdir()
    built = helper.stat().st_ino
    assert replay(ADD, target("ssh://m1")).ok and helper.stat().st_ino == built


def test_targets_are_saved_listed_and_removed(anewb, samples, tmp_path):
    project = ("--project", tmp_path / "p.anewb")
    assert anewb("target", "add", "old", "virtual:abi=0", *project).status == 0
    assert anewb(*project, "target", "list", "--json").json["targets"][-1] == {
        "name": "old",
        "spec": "virtual:abi=0",
        "helper": "",
        "saved": True,
    }
    assert "original driver" in anewb("doctor", "--target", "old", *project).out
    assert (
        anewb("replay", samples / "add.hwx", "--target", "old", "--json", *project).json["source"]
        == "virtual"
    )
    for name, spec in [
        ("model", "local"),
        ("a:b", "local"),
        ("x", "ssh://-v"),
        ("x", "old"),
        ("x", "nowhere"),
    ]:
        assert anewb("target", "add", name, spec, *project).status == 2
    assert [anewb("target", "remove", "old", *project).status for _ in range(2)] == [0, 2]
    assert "old" not in anewb("target", "list", *project).out.split()


def test_closing_a_target_removes_its_device(target):
    virtual = target("virtual")
    assert replay(ADD, virtual).ok
    folder = Path(virtual._device._device.environment["ANEWB_VIRTUAL"])
    virtual.close()
    assert not folder.exists()
