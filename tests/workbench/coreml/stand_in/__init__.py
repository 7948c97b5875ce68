"""Stand-ins for Apple's libraries, against which the real helper runs. Nothing here is Apple's."""

import hashlib
import json
import plistlib
import shlex
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import workbench
from decoders.building import samples
from decoders.containers import decode_program
from decoders.progress import no_progress
from workbench.coreml.layers import LayerSettings
from workbench.coreml.native import MAC_HELPER
from workbench.machines.machine import LocalMachine
from workbench.machines.shell import Shell

HERE = Path(__file__).parent
LIBRARIES = {
    "System": "usr/lib/libSystem.B.dylib",
    "objc": "usr/lib/libobjc.A.dylib",
    "CoreFoundation": "System/Library/Frameworks/CoreFoundation.framework/CoreFoundation",
    "CoreML": "System/Library/Frameworks/CoreML.framework/CoreML",
    "Espresso": "System/Library/PrivateFrameworks/Espresso.framework/Espresso",
    "ANECompiler": "System/Library/PrivateFrameworks/ANECompiler.framework/ANECompiler",
}
CONV = LayerSettings("conv", {"channels": (4,), "bias": (1,)}).source()
PACKAGE_MIL = CONV.mil.replace("weights.bin", "weights/weight.bin")
NEURAL_NETWORK, ML_PROGRAM, PIPELINE = b"\xa2\x1f", b"\xb2\x1f", b"\xd2\x0c"  # keys of a specification


def build_libraries(clang, folder, *flags):
    for name in LIBRARIES:
        options = [
            "-shared",
            "-fPIC",
            "-fblocks",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-Wno-unused-function",
            *flags,
        ]
        command = [clang, *options, f"-DLIBRARY_{name}", "-o", folder / name, HERE / "libraries.c"]
        subprocess.run(command, check=True)


def build_helper(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANEWB_HOME", str(home))
        shell = Shell(LocalMachine(), no_progress)
        with closing(shell.link):
            shell.build(MAC_HELPER, no_progress)


class StandIn:
    """A root folder for ANEWB_MAC_ROOT. `temporary` is the TMPDIR that goes with it."""

    def __init__(self, root, libraries):
        self.root, self.temporary = root, root / "it's temporary"
        self.environment = {"ANEWB_MAC_ROOT": str(root), "TMPDIR": str(self.temporary)}
        for name, path in LIBRARIES.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).symlink_to(libraries / name)
        for folder in (self.temporary, root / "outputs", root / "System/Library/CoreServices"):
            folder.mkdir()
        judge = shlex.join([sys.executable, "-S", str(HERE / "judge.py")])
        (root / "judge").write_text(f"#!/bin/sh\nexec {judge}\n")
        (root / "judge").chmod(0o755)
        (root / "calls").touch()
        (root / "package.mil").write_text(PACKAGE_MIL)
        self.fail("")
        self.set_version("26.1")
        self.give(samples.add())

    def fail(self, fault):
        (self.root / "fault").write_text(fault)

    def set_version(self, version):
        keys = {"ProductVersion": version, "ProductBuildVersion": "0A0"}
        (self.root / "System/Library/CoreServices/SystemVersion.plist").write_bytes(plistlib.dumps(keys))

    def give(self, data, chip="h13", mil=None):
        """The output for a chip, or for one text."""
        name = hashlib.sha256(mil.encode()).hexdigest() if mil else chip
        (self.root / "outputs" / name).write_bytes(bytes(data))

    @property
    def calls(self):
        """The chip of each call to the compiler so far."""
        return (self.root / "calls").read_text().split()

    @property
    def leftovers(self):
        return list(self.temporary.iterdir())


def specification(kind):
    """The least that is a .mlmodel: a version, a description with one input, and an empty model of a kind."""
    return b"\x08\x07\x12\x05\x0a\x03\x0a\x01x" + kind + b"\0"


def write_model(path):
    """A small model of the kind that the suffix names."""
    files = {
        ".mil": {"": CONV.mil.encode(), "../weights.bin": CONV.files()["weights.bin"]},
        ".mlmodel": {"": specification(NEURAL_NETWORK)},
        ".mlmodelc": {
            "coremldata.bin": b"",
            "model.mil": PACKAGE_MIL.encode(),
            "weights/weight.bin": CONV.files()["weights.bin"],
        },
        ".mlpackage": {
            "Manifest.json": json.dumps(
                {
                    "rootModelIdentifier": "A",
                    "itemInfoEntries": {"A": {"path": "com.apple.CoreML/model.mlmodel"}},
                }
            ).encode(),
            "Data/com.apple.CoreML/model.mlmodel": specification(ML_PROGRAM),
            "Data/com.apple.CoreML/weights/weight.bin": CONV.files()["weights.bin"],
        },
    }[path.suffix]
    for name, data in files.items():
        (file := (path / name).resolve()).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    return path


def give_widths(stand_in, widths):
    """Each of these variants of relu gets a program that says its width."""
    add = decode_program(samples.add())
    for width in widths:
        mil = LayerSettings("relu", {"width": (width,)}).source().mil
        stand_in.give(workbench.edit(add, {"Common.InDim.Win": width}).data, mil=mil)
