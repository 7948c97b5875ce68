"""What comes back from a Mac: the helper's report, two property lists, and the compiler's output."""

import plistlib

from decoders.blob import Blob
from decoders.building import samples
from workbench.coreml.chips import Chip, check_output
from workbench.coreml.compiler import compiler_errors
from workbench.coreml.mac import macos_version, parse_report


def seeds() -> list[bytes]:
    keys = {"ErrorList": ["CompilationFailure"], "ProductVersion": "26.1", "ProductBuildVersion": "0A0"}
    plists = [plistlib.dumps(keys, fmt=form) for form in (plistlib.FMT_XML, plistlib.FMT_BINARY)]
    return [bytes(samples.add()), *plists, b"returned=0\nstatus=1\ncompiled=/a=b\n"]


def check(data: bytes) -> None:
    parse_report(data)
    assert all(isinstance(text, str) for text in (macos_version(data), *compiler_errors(data)))
    program = check_output(Blob(data), "output", Chip("h13"))
    assert program is not None and program.generation == "H13" and not program.damaged
