"""Where a helper can run: this machine, or one that ssh reaches."""

import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from decoders.errors import WorkbenchError
from workbench.folders import cache_folder

SSH_SCHEME = "ssh://"

# ssh hands the user and the host to a shell in a ProxyCommand, so only plain names get through.
_SSH_ADDRESS = re.compile(
    r"(?:(?P<user>\w[\w.+@-]*)@)?"
    r"(?:(?P<host>\w[\w.+-]*)|\[(?P<ipv6>[\w:.%-]+)\])"
    r"(?::(?P<port>[0-9]{1,5}))?/?"
)
_SSH_OPTIONS = (
    "BatchMode=yes",  # fail rather than ask; an unknown or changed host key stays an error
    "ConnectTimeout=10",
    "ServerAliveInterval=5",  # an M1 that has locked up closes nothing
    "ServerAliveCountMax=3",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
)


class Machine(Protocol):
    @property
    def cache(self) -> str | None:
        """The folder for what is compiled there; None lets the machine choose."""

    @property
    def is_virtual(self) -> bool:
        """Whether it is known, without asking its device, to have the virtual ANE."""

    def command(self, *words: str) -> list[str]:
        """What runs `words` there. They must be our own plain words, since a login shell may read them."""

    def environment(self) -> dict[str, str]: ...


@dataclass(frozen=True)
class LocalMachine:
    added_environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def cache(self) -> str:
        return str(cache_folder())

    @property
    def is_virtual(self) -> bool:
        return bool(self.environment().get("ANEWB_VIRTUAL"))

    def command(self, *words: str) -> list[str]:
        return list(words)

    def environment(self) -> dict[str, str]:
        return {**os.environ, **self.added_environment}


@dataclass(frozen=True)
class SshMachine:
    host: str
    user: str | None = None
    port: int | None = None

    cache = None
    is_virtual = False

    @classmethod
    def parse(cls, spec: str) -> "SshMachine":
        match = _SSH_ADDRESS.fullmatch(spec.removeprefix(SSH_SCHEME))
        if not match or (match["ipv6"] and not _is_ipv6(match["ipv6"])):
            raise WorkbenchError(
                f"{spec!r} is not an ssh target: write ssh://[user@]host[:port], with an IPv6 address in "
                "brackets. Keys and other options go in ~/.ssh/config"
            )
        port = int(match["port"]) if match["port"] else None
        if port is not None and not 0 < port < 65536:
            raise WorkbenchError(f"{spec!r}: the port must be 1 to 65535")
        return cls(match["host"] or match["ipv6"], match["user"], port)

    @property
    def login(self) -> list[str]:
        """The arguments of ssh that say where to go."""
        return [*self._port_option, *(["-l", self.user] if self.user else []), "--", self.host]

    @property
    def typed_login(self) -> list[str]:
        """The same as people type it, which ssh-copy-id takes too."""
        return [*self._port_option, f"{self.user}@{self.host}" if self.user else self.host]

    @property
    def _port_option(self) -> list[str]:
        return ["-p", str(self.port)] if self.port else []

    def command(self, *words: str) -> list[str]:
        options = [word for option in _SSH_OPTIONS for word in ("-o", option)]
        return ["ssh", "-T", "-x", *options, *self.login, *words]

    def environment(self) -> dict[str, str]:
        # A jump host's ssh does not inherit BatchMode, and would ask through a dialog.
        return {**os.environ, "SSH_ASKPASS_REQUIRE": "never"}


def _is_ipv6(text: str) -> bool:
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    return True
