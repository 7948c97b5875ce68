"""Telling apart the reasons why a target cannot be used, each with its fix."""

from collections.abc import Iterator

from captures.recording.records import LinuxErrno, errno_name
from decoders.errors import WorkbenchError
from workbench.machines.checks import CACHE_FIX, COMPILER, REACHABLE, Check, reached, unreachable
from workbench.machines.machine import Machine
from workbench.machines.shell import BuildFailed, CacheUnusable, NoCompiler, NotLinux
from workbench.replay.job import Source
from workbench.replay.targets.framing import Reply, Stage
from workbench.replay.targets.status import M1_FAMILY, DeviceStatus

NODE, MODULE = "device-tree node", "module"
PERMISSION, ABI, NOT_WEDGED, KNOWN_GOOD = "permission", "ABI", "not wedged", "known-good program"

_ONLY_M1 = "Replay needs an M1, M1 Pro, Max or Ultra: later chips run firmware programs, not raw tasks."


def connection_checks(machine: Machine, prebuilt: str, error: WorkbenchError | None) -> Iterator[Check]:
    """`error` is what starting the helper raised."""
    if isinstance(error, NotLinux):
        fix = "Use ssh://HOST for an M1 that runs Asahi Linux. The model target works anywhere."
        yield Check(REACHABLE, False, str(error), fix)
        return
    if error and not isinstance(error, NoCompiler | BuildFailed):
        yield unreachable(machine, error)
        return
    yield reached(machine)
    if error is None:
        yield Check(
            COMPILER, True, f"not needed: the helper is {prebuilt}" if prebuilt else "the helper is built"
        )
    elif isinstance(error, CacheUnusable):
        yield Check(COMPILER, False, str(error), CACHE_FIX)
    elif prebuilt:
        fix = "Give a helper that was built for that machine from this version, or none to have one compiled."
        yield Check(COMPILER, False, str(error), fix)
    else:
        fix = (
            "Install a C compiler and libc's headers there (`sudo dnf install gcc`, `sudo pacman -S gcc` or "
            "`sudo apt install gcc libc6-dev`), or give the path of a prebuilt helper."
        )
        yield Check(COMPILER, False, str(error), fix)


def device_checks(probe: Reply) -> Iterator[Check]:
    """In order, up to the first that fails."""
    for check in _device_checks(probe):
        yield check
        if not check.ok:
            return


def wedged_check(device: DeviceStatus, detail: str) -> Check:
    node = device.facts.get("node", "").rpartition("/")[2]
    if device.can_reset and device.is_base_m1:
        remedy = f"try `echo 1 | sudo tee /sys/class/accel/{node}/device/reset`"
    else:
        remedy = "reload the module (`sudo rmmod ane && sudo modprobe ane`)"
    fix = (
        f"Leave it idle for a few seconds so that it powers down, then {remedy}. "
        "If that does not help, or a fault caused it, reboot. Do not force the module out."
    )
    return Check(NOT_WEDGED, False, f"the device is wedged: {detail}", fix)


def _device_checks(probe: Reply) -> Iterator[Check]:
    facts, opened = probe.facts, probe.stage is not Stage.OPEN
    compatible, node = facts.get("compatible", ""), facts.get("node", "")
    denied = probe.errno in (LinuxErrno.EACCES, LinuxErrno.EPERM)
    if opened or compatible or denied:
        yield Check(NODE, True, compatible or "present")
    else:
        fix = (
            "On an M1, add the driver's device-tree overlay. On Fedora, install allbilly/ane's kmod and run "
            "`sudo modprobe ane`. On Omarchy, run `sudo omarchy-ane-dt apply` and `sudo update-m1n1`, and "
            "reboot. With no M1, use the model or virtual target."
        )
        yield Check(NODE, False, "there is no Neural Engine node in the device tree", fix)
    if not opened and compatible and compatible not in M1_FAMILY:
        yield Check(ABI, False, f"this Neural Engine is {compatible}, which is not an M1's", _ONLY_M1)
    yield Check(MODULE, True, "ane is loaded") if opened or denied else _module_fault(probe)
    if denied:
        fix = (
            'If its group is render, as on Fedora, run `sudo usermod -aG render "$USER"` and log in again. '
            f"Otherwise `sudo chmod 666 {node}` lasts until the next reboot."
        )
        yield Check(PERMISSION, False, f"there is no permission to open {node}", fix)
    yield Check(PERMISSION, True, f"{node} opens")
    device = DeviceStatus(facts)
    if probe.stage is Stage.ABI:
        yield Check(ABI, False, f"the driver has ABI {facts.get('abi')}, as on an M2 or later", _ONLY_M1)
    kind = "the virtual ANE, acting as " if device.source is Source.VIRTUAL else ""
    yield Check(ABI, True, kind + ("the original driver (ABI 0)" if device.abi == 0 else f"{device.driver}"))


def _module_fault(probe: Reply) -> Check:
    if probe.errno == LinuxErrno.EINVAL:
        detail = f"{probe.facts.get('node')} does not open (EINVAL): the driver is too old for this kernel"
        fix = (
            "eiln/ane lacks FOP_UNSIGNED_OFFSET, which current kernels require. Install "
            "joshuaswarren/omarchy-ane or allbilly/ane's kmod in its place."
        )
        return Check(MODULE, False, detail, fix)
    if probe.errno != LinuxErrno.ENOENT:
        detail = f"{probe.facts.get('node')} does not open ({errno_name(probe.errno)})"
        return Check(MODULE, False, detail, "Read `sudo dmesg` for the driver's reason; a reboot resets it.")
    if probe.facts.get("module") != "1":
        fix = "Build and install the driver for the running kernel, then run `sudo modprobe ane`."
        return Check(MODULE, False, "the ane module is not loaded", fix)
    fix = "Read `sudo dmesg` for why its probe failed."
    if probe.facts.get("page_size") != "16384":
        fix = "Boot a kernel with 16 KiB pages, which the driver needs."
    return Check(MODULE, False, "the ane module is loaded, but has made no device in /dev/accel", fix)
