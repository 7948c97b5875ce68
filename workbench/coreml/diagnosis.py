"""Telling apart the reasons why a Mac cannot be used, each with its fix."""

from decoders.errors import WorkbenchError
from workbench.coreml.mac import NotAMac
from workbench.machines.checks import CACHE_FIX, COMPILER, Check, unreachable
from workbench.machines.machine import Machine
from workbench.machines.shell import BuildFailed, CacheUnusable, NoCompiler

MACOS = "macOS"


def failed_check(machine: Machine, error: WorkbenchError) -> Check:
    """`error` is what connecting raised."""
    match error:
        case NotAMac():
            fix = "Give --mac ssh://HOST for a Mac that has Remote Login on and the Command Line Tools."
            return Check(MACOS, False, str(error), fix)
        case CacheUnusable():
            return Check(COMPILER, False, str(error), CACHE_FIX)
        case NoCompiler() | BuildFailed():  # without the tools, macOS has a `cc` that only asks for them
            fix = "Install the Command Line Tools there: `xcode-select --install`."
            return Check(COMPILER, False, str(error), fix)
    return unreachable(machine, error)
