"""The steps of testing a machine, each with its fix, and the first of them: whether it can be reached."""

import shlex
from dataclasses import dataclass

from decoders.errors import WorkbenchError
from workbench.machines.machine import Machine, SshMachine

REACHABLE, COMPILER = "reachable", "compiler"
CACHE_FIX = (
    "Set XDG_CACHE_HOME there (or ANEWB_HOME, if you use that) to a folder in which you can write and run "
    "programs. Over ssh, set it in a file that the shell reads for commands, such as ~/.bashrc."
)


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.detail.rstrip('.')}. {self.fix}".strip()


def reached(machine: Machine) -> Check:
    return Check(REACHABLE, True, "ssh logs in" if isinstance(machine, SshMachine) else "this machine")


def unreachable(machine: Machine, error: WorkbenchError) -> Check:
    return Check(REACHABLE, False, f"it is unreachable: {error}", _reach_fix(machine, str(error)))


def _reach_fix(machine: Machine, complaint: str) -> str:
    if not isinstance(machine, SshMachine):
        return "Check that `sh` is on the PATH."
    login = shlex.join(machine.typed_login)
    if "cannot run ssh" in complaint:
        return "Install the OpenSSH client."
    if "Host key" in complaint:
        return f"Run `ssh {login}` in a terminal, and accept the host key only if it is that machine's."
    if "Permission denied" in complaint:
        return f"No password is ever asked for: send your key with `ssh-copy-id {login}`, and `ssh-add` it."
    firewall = f"on Omarchy: `sudo ufw allow {machine.port or 22}/tcp`"
    return (
        f"Check that the machine is on and runs sshd (on a Mac: Remote Login), that its firewall lets ssh in "
        f"({firewall}), and that `ssh {login} true` works without a prompt."
    )
