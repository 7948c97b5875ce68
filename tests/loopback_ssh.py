"""A throwaway sshd on loopback, with keys of its own, and an `ssh` that knows only that server."""

import os
import shlex
import shutil
import socket
import subprocess
import time
from pathlib import Path


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class LoopbackSsh:
    """With `bin` first on PATH, ssh://m1 reaches it. `m1-stranger` has an unknown host key, and `m1-keyless`
    no key to log in with. Sessions start in `home`, with the variables last given to `set_environment`."""

    def __init__(self, folder: Path):
        self.folder, self.bin, self.home, self.port = folder, folder / "bin", folder / "home", free_port()
        for place in (self.bin, self.home):
            place.mkdir()
        for key in ("host_key", "user_key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        self.set_environment({})
        self._write_client()
        self._server = self._start_server()

    def set_environment(self, variables, greeting=""):
        """`greeting` is printed at each login, as by a chatty profile."""
        variables = {"HOME": self.home, **variables}
        exports = "".join(f"export {name}={shlex.quote(str(value))}\n" for name, value in variables.items())
        (self.folder / "session").write_text(
            f'{exports}cd "$HOME"\nprintf %s {shlex.quote(greeting)}\n'
            f'echo $$ >>{self.folder}/logins\nexec /bin/sh -c "exec $SSH_ORIGINAL_COMMAND"\n'
        )
        (self.folder / "logins").write_text("")

    @property
    def logins(self):
        """The process of each session since `set_environment`."""
        return [int(line) for line in (self.folder / "logins").read_text().split()]

    def close(self):
        self._server.terminate()
        self._server.wait()

    def _write_client(self):
        folder = self.folder
        (folder / "known_hosts").write_text(f"loopback {(folder / 'host_key.pub').read_text()}")
        (folder / "ssh_config").write_text(
            f"Host m1-stranger\n HostKeyAlias stranger\n"
            f"Host !m1-keyless *\n IdentityFile {folder}/user_key\n"
            f"Host *\n HostName 127.0.0.1\n Port {self.port}\n HostKeyAlias loopback\n"
            f" KexAlgorithms curve25519-sha256\n"  # several times as quick as the default
            f" IdentityFile {folder}/no_key\n IdentitiesOnly yes\n IdentityAgent none\n"
            f" UserKnownHostsFile {folder}/known_hosts\n GlobalKnownHostsFile /dev/null\n"
        )
        (self.bin / "ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {folder}/ssh_config "$@"\n')
        (self.bin / "ssh").chmod(0o755)

    def _start_server(self):
        folder = self.folder
        (folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {folder}/host_key\nPidFile none\n"
            f"AuthorizedKeysFile {folder}/user_key.pub\nStrictModes no\nUsePAM no\nPermitUserRC no\n"
            f"PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
            f"SetEnv HOME={self.home}\n"  # or the shell would run the user's own start-up files
            f"ForceCommand exec /bin/sh {folder}/session\n"
        )
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        sshd = shutil.which("sshd") or "/usr/sbin/sshd"
        server = subprocess.Popen([sshd, "-D", "-f", folder / "sshd_config", "-E", folder / "sshd.log"])
        deadline = time.monotonic() + 30
        while server.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return server
            time.sleep(0.02)
        server.kill()
        raise RuntimeError(f"sshd did not start: {(folder / 'sshd.log').read_text()}")
