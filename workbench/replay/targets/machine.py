"""Names that the target editor still imports from here."""

from workbench.machines.machine import SSH_SCHEME, SshMachine

__all__ = ["SSH_SCHEME", "SshMachine"]
