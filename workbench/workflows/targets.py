"""Where jobs run: the software model, the virtual ANE, this machine, an M1 over ssh, or a plugin's target."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.folders import project_path
from workbench.machines.machine import SSH_SCHEME, LocalMachine, Machine, SshMachine
from workbench.plugin_host import plugin_target, plugin_target_names

if TYPE_CHECKING:
    from workbench.machines.checks import Check
    from workbench.notebook.store.local_state import SavedTarget
    from workbench.replay.job import Target
    from workbench.replay.targets.interface import Device

MODEL, VIRTUAL, LOCAL = "model", "virtual", "local"
BUILT_IN = {
    MODEL: "the software model",
    VIRTUAL: "the software model behind a stand-in for the Linux driver",
    LOCAL: "this machine's Neural Engine",
}


def open_target(spec: str, project: str | Path | None = None, *, helper: str = "") -> Target:
    """The target that `--target` means, in its guard unless it is the model.

    This is quick: a device is first reached when it is first used. `helper` is the path, on the target, of a
    prebuilt helper. By default: the saved one, or $ANEWB_HELPER.
    """
    name = spec
    if saved := find_saved(spec, project):
        spec, helper = saved.spec, helper or saved.helper
    if spec == MODEL:
        from workbench.replay.model import ModelTarget

        return ModelTarget()
    if device := _open_device(name, spec, helper or os.environ.get("ANEWB_HELPER", "")):
        from workbench.replay.guard.guard import Guard

        return Guard(device)
    known = [*BUILT_IN, *(saved.name for saved in saved_targets(project)), *plugin_target_names()]
    raise WorkbenchError(f"there is no target {spec!r}: use {', '.join(known)} or ssh://[user@]host[:port]")


def _open_device(name: str, spec: str, helper: str) -> Device | None:
    from workbench.replay.targets.device import DeviceTarget
    from workbench.replay.targets.interface import PlainDevice

    if is_virtual(spec):
        from workbench.replay.virtual.behaviour import Behaviour
        from workbench.replay.virtual.target import VirtualTarget

        return VirtualTarget(Behaviour.parse(spec), name, helper)
    if machine := machine_of(spec):
        return DeviceTarget(name, machine, helper)
    target = plugin_target(spec)
    return PlainDevice(target) if target else None


def examine(target: Target, progress: Progress = no_progress) -> list[Check]:
    """Test any target, up to the first check that fails. The last is a run of the known-good program."""
    from workbench.replay.guard.guard import Guard
    from workbench.replay.targets.interface import PlainDevice

    return (target if isinstance(target, Guard) else Guard(PlainDevice(target))).examine(progress)


def is_virtual(spec: str) -> bool:
    return spec.partition(":")[0] == VIRTUAL


def machine_of(spec: str) -> Machine | None:
    """The machine of `local` or `ssh://…`."""
    if spec.startswith(SSH_SCHEME):
        return SshMachine.parse(spec)
    return LocalMachine() if spec == LOCAL else None


def saved_targets(project: str | Path | None = None) -> list[SavedTarget]:
    if not project_path(project).exists():  # spares the import, which is slow
        return []
    from workbench.notebook.project import Project

    with Project(project) as opened:
        return opened.targets.all()


def find_saved(name: str, project: str | Path | None = None) -> SavedTarget | None:
    if name in BUILT_IN or ":" in name:
        return None
    return next((saved for saved in saved_targets(project) if saved.name == name), None)


def check_savable(name: str, spec: str, project: str | Path | None = None) -> None:
    """Raises WorkbenchError unless `name` can stand for `spec` wherever a target is asked for."""
    if not name.strip() or name != name.strip() or name in BUILT_IN or ":" in name or name.startswith("-"):
        raise WorkbenchError(
            f"{name!r} cannot name a target: it cannot hold a colon, start with a dash or space, or be "
            + ", ".join(BUILT_IN)
        )
    if find_saved(spec, project):
        raise WorkbenchError(f"{spec!r} is itself a saved target: give its address")
    open_target(spec, project).close()
