"""`doctor` names the true cause, and the commands that it advises work."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from captures.recording.records import LinuxErrno
from decoders.errors import WorkbenchError
from tests.workbench.replay.device.conftest import run
from workbench.machines.checks import unreachable
from workbench.machines.machine import SshMachine
from workbench.replay.targets.diagnosis import device_checks, wedged_check
from workbench.replay.targets.framing import Reply, Stage
from workbench.replay.targets.status import DeviceStatus
from workbench.replay.virtual.behaviour import Missing


def failed_check(anewb):
    outcome = anewb("doctor", "--json")
    assert outcome.status == 2
    return outcome.json["checks"][-1]


def commands(fix):
    return re.findall(r"`([^`]+)`", fix)


def unopened(errno, **facts):
    facts = {"node": "/dev/accel/accel0", "compatible": "apple,t8103-ane", **facts}
    return [*device_checks(Reply(Stage.OPEN, errno, 0, facts, {}))][-1]


def test_the_advised_logins_reach_the_machine(remote, require_tool, tmp_path, monkeypatch):
    remote()
    machine = SshMachine("m1", run("id", "-un").stdout.strip())
    login = commands(unreachable(machine, WorkbenchError("Connection timed out")).fix)[-1]
    assert run(*shlex.split(login)).returncode == 0

    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".ssh").mkdir()
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / ".ssh/id_ed25519")
    program, *words = shlex.split(commands(unreachable(machine, WorkbenchError("Permission denied")).fix)[0])
    dry_run = run(require_tool(program), "-n", "-f", *words)
    assert (dry_run.returncode, words) == (0, [f"{machine.user}@m1"]), dry_run.stderr
    assert "ssh-ed25519" in dry_run.stdout + dry_run.stderr


def test_every_advised_command_is_valid_shell():
    machine = SshMachine("m1", "me", 2222)
    checks = [
        *(
            unreachable(machine, WorkbenchError(text))
            for text in ("Host key", "Permission denied", "timed out")
        ),
        *(unopened(errno) for errno in (LinuxErrno.EACCES, LinuxErrno.ENOENT, LinuxErrno.EIO)),
        unopened(LinuxErrno.ENOENT, compatible=""),
        *(wedged_check(DeviceStatus({"abi": abi, "version": "0.5.10"}), "") for abi in "01"),
    ]
    advised = [command for check in checks for command in commands(check.fix)]
    assert {"ssh-copy-id -p 2222 me@m1", "sudo ufw allow 2222/tcp"} <= set(advised)
    assert [command for command in advised if run("sh", "-n", "-c", command).returncode] == []


def test_a_home_that_cannot_be_written_is_not_a_missing_compiler(anewb, private_home):
    shutil.rmtree(private_home / "cache")
    (private_home / "cache").symlink_to("/proc/self")  # which not even root can write
    failed = failed_check(anewb)
    assert "cannot be written" in failed["detail"] and "XDG_CACHE_HOME" in failed["fix"]


def test_a_home_that_runs_no_programs_is_not_a_missing_compiler(anewb, private_home, tmp_path, monkeypatch):
    shutil.rmtree(private_home / "cache")
    (tmp_path / "chmod").symlink_to(shutil.which("true"))  # so that, as under noexec, nothing can be run
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    failed = failed_check(anewb)
    assert "noexec" in failed["detail"] and "gcc" not in failed["fix"]


def test_another_accelerators_node_is_not_blamed(anewb, plug_in):
    folder = Path(plug_in(missing=Missing.PERMISSION).environment["ANEWB_VIRTUAL"])
    assert failed_check(anewb)["name"] == "permission"
    (folder / "sys/class/accel/accel0/device/of_node/compatible").write_text("rockchip,rk3588-rknn-core\0")
    shutil.rmtree(folder / "sys/module/ane")
    failed = failed_check(anewb)
    assert failed["name"] == "module" and "chmod" not in failed["fix"]


def test_einval_at_open_is_a_driver_too_old_for_the_kernel():
    check = unopened(LinuxErrno.EINVAL)
    assert "FOP_UNSIGNED_OFFSET" in check.fix and "reboot" not in check.fix


@pytest.mark.parametrize(
    ("facts", "remedy"),
    [
        ({"abi": "1", "version": "0.5.10"}, "/reset"),
        ({"abi": "1", "version": "0.5.7"}, "rmmod"),
        ({"abi": "1"}, "rmmod"),
        ({"abi": "1", "version": "0.5.10", "compatible": "apple,t6000-ane"}, "rmmod"),
        ({"abi": "0"}, "rmmod"),
    ],
)
def test_reset_is_advised_only_where_it_does_something(facts, remedy):
    (command,) = commands(wedged_check(DeviceStatus(facts), "").fix)
    assert remedy in command
