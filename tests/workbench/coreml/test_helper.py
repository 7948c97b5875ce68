"""The helper's C: clean under the sanitizers, and fit to be built for a Mac."""

import struct
import subprocess
import sys
from pathlib import Path

import pytest

from tests.workbench.coreml.stand_in import StandIn, build_libraries, write_model
from workbench.coreml import compiler, native
from workbench.coreml.native import MAC_HELPER
from workbench.folders import cache_folder

STRICT = ("-Wall", "-Wextra", "-Werror")
SANITIZERS = "-g -fsanitize=address,undefined -fno-sanitize-recover=all"
BARE_SDK = Path(__file__).parent / "bare_sdk"


def build(command, output, *flags):
    arguments = [*command, "-o", output, *STRICT, *flags, *MAC_HELPER.arguments]
    subprocess.run(arguments, cwd=Path(native.__file__).parent, check=True)


def require_arm64_macos(path):
    data = path.read_bytes()
    magic, cpu_type, _, file_type = struct.unpack_from("<4I", data)
    assert (magic, cpu_type, file_type) == (0xFEEDFACF, 0x0100000C, 2)  # a 64-bit Mach-O executable for arm64
    assert b"_dlopen\0" in data and b"/usr/lib/libSystem.B.dylib\0" in data


def test_every_call_and_its_failures_are_clean_under_the_sanitizers(
    anewb, require_tool, tmp_path, monkeypatch
):
    """A sanitizer's report, of a leak too, changes the helper's exit status, and so what the command says."""
    clang = require_tool("clang")
    build_libraries(clang, tmp_path, *SANITIZERS.split())
    stand_in = StandIn(tmp_path / "root", tmp_path)
    for name, value in (stand_in.environment | {"CC": f"{clang} {SANITIZERS} {' '.join(STRICT)}"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(compiler, "LATE_RESULT_SECONDS", 30)
    (tmp_path / "bad.mlmodel").write_bytes(b"\xff")
    network, package = write_model(tmp_path / "m.mlmodel"), write_model(tmp_path / "m.mlpackage")
    for model, fault, said in (
        (network, "", "Wrote"),
        (package, "late", "Wrote"),
        (package, "status 22", "with status 22"),
        (package, "status is no property list", "with status 1"),
        (network, "plan fails", "espresso_plan_build returned"),
        (tmp_path / "bad.mlmodel", "", "Failed to parse"),
        (package, "missing class", "has no MLModel"),
    ):
        stand_in.fail(fault)
        done = anewb("compile", model, "-o", tmp_path / "out.hwx")
        assert said in done.out + done.err and "Sanitizer" not in done.err and "runtime error" not in done.err
    (helper,) = cache_folder().glob("mac-helper-*")
    assert b"__asan_init" in helper.read_bytes()


@pytest.mark.skipif(sys.platform == "darwin", reason="here it is built against the real SDK")
def test_it_links_for_arm64_macos_with_clang_and_lld(require_tool, tmp_path):
    require_tool("ld.lld")
    for header in ("dlfcn", "errno", "poll", "pthread", "stdio", "stdlib", "string", "sys/stat", "unistd"):
        (path := tmp_path / "usr/include" / f"{header}.h").parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(BARE_SDK / "libc.h")
    (tmp_path / "usr/lib").mkdir()
    for library in ("libSystem.tbd", "libdl.tbd"):
        (tmp_path / "usr/lib" / library).symlink_to(BARE_SDK / "libSystem.tbd")
    clang = [require_tool("clang"), "--target=arm64-apple-macos12", "-isysroot", tmp_path, "-fuse-ld=lld"]
    build(clang, tmp_path / "helper")
    require_arm64_macos(tmp_path / "helper")


def test_it_links_against_the_real_macos_headers_that_zig_carries(tmp_path):
    pytest.importorskip("ziglang")
    build([sys.executable, "-m", "ziglang", "cc", "-target", "aarch64-macos"], tmp_path / "helper")
    require_arm64_macos(tmp_path / "helper")
