import gzip
import signal
import struct
import subprocess

import pytest

from decoders.errors import WorkbenchError
from plugins.arm64 import lief_process, listing
from plugins.arm64.binary import open_binary, parse_address
from plugins.arm64.listing import list_access, list_code
from plugins.arm64.recover import recover
from tests.plugins.arm64.conftest import DRIVER
from workbench.plugin_api import Access

FIELDS = [(0, 2, 3), (0, 2, 3), (8, 8, 6), (8, 8, 6)]


def fields(binary):
    return [(a.offset, a.lsb, a.width) for a in recover(binary)]


def marked(code):
    return str(next(line.instruction for line in code.lines if line.instruction.address == code.access))


def fat(*slices):
    """A universal file of (cputype, cpusubtype, bytes)."""
    head, body = struct.pack(">II", 0xCAFEBABE, len(slices)), b""
    for cpu, subtype, data in slices:
        head += struct.pack(">5I", cpu, subtype, 0x4000 + len(body), len(data), 14)
        body += data.ljust(-(-len(data) // 0x4000) * 0x4000, b"\0")
    return head.ljust(0x4000, b"\0") + body


def test_an_unlinked_module_has_its_calls_named(driver):
    binary = open_binary(driver)
    assert fields(binary) == FIELDS
    calls = [line for line in list_code(binary, binary.locate("tm_run")).lines if line.target is not None]
    assert [(line.comment, line.target) for line in calls] == [("tm_push", binary.locate("tm_push"))] * 2
    assert "bl log_mmio" in [
        str(line.instruction) for line in list_code(binary, binary.locate("tm_push")).lines
    ]


def test_a_compressed_module_opens(driver, tmp_path):
    (tmp_path / "ane.ko.gz").write_bytes(gzip.compress(driver.read_bytes()))
    assert fields(open_binary(tmp_path / "ane.ko.gz")) == FIELDS


def test_a_stripped_library_keeps_its_functions_and_moves_to_its_load_address(compile_to):
    path = compile_to("a.so", DRIVER, "gcc", "-O2", "-shared", "-fPIC", "-s", "-fvisibility=hidden")
    plain, moved = open_binary(path), open_binary(path, 0xFFFF_8000_0000_0000)
    assert [a.function.name for a in recover(plain)] == [f"sub_{f.address:x}" for f in plain.functions[:4]]
    assert fields(moved) == FIELDS
    assert moved.functions[0].address - plain.functions[0].address == 0xFFFF_8000_0000_0000


def test_a_linked_mach_o_library(compile_to, require_tool, tmp_path):
    thin, output = compile_to("a.o", DRIVER, "clang-macho", "-O2"), tmp_path / "a.dylib"
    flags = "-flavor darwin -arch arm64 -platform_version macos 11 11 -dylib -undefined dynamic_lookup"
    subprocess.run([require_tool("lld"), *flags.split(), thin, "-o", output], check=True)
    binary = open_binary(output)
    assert fields(binary) == FIELDS
    assert binary.locate("_set_mode") == binary.locate("set_mode") > 0


def test_a_fat_file_gives_its_arm64_slice(compile_to, tmp_path):
    arm = compile_to("arm.o", DRIVER, "clang-macho", "-O2").read_bytes()
    intel = compile_to(
        "intel.o", "int f() { return 1; }", "clang", "--target=x86_64-apple-macos11"
    ).read_bytes()
    (tmp_path / "fat").write_bytes(fat((0x01000007, 3, intel), (0x0100000C, 0, arm)))
    assert fields(open_binary(tmp_path / "fat")) == FIELDS
    with pytest.raises(WorkbenchError, match="is a Mach-O file for x86_64, arm64, not for arm64e"):
        open_binary(tmp_path / "fat", arch="arm64e")


def test_raw_code_needs_a_load_address(compile_to, tmp_path):
    linked = open_binary(compile_to("a.o", DRIVER, "gcc", "-O2"))
    (tmp_path / "raw").write_bytes(linked.code(0, linked.locate("tm_push")))
    with pytest.raises(WorkbenchError, match="give its load address"):
        open_binary(tmp_path / "raw")
    binary = open_binary(tmp_path / "raw", 0x8_0000_0000)
    assert (fields(binary), binary.functions[0].name) == (FIELDS, "sub_800000000")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:30], "damaged or cut short"),
        (lambda data: data[:-100], "cut short"),
        (lambda data: data[:18] + b"\x3e\0" + data[20:], "ELF file for x86_64, not for ARM64"),
        (lambda data: b"", "is empty"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(driver, damage, message):
    driver.write_bytes(damage(driver.read_bytes()))
    with pytest.raises(WorkbenchError, match=f"ane.ko .*{message}"):
        open_binary(driver)


def test_reading_symbols_has_a_time_limit(driver, monkeypatch):
    functions = open_binary(driver).functions
    (stuck := lief_process._idle[-1]).send_signal(signal.SIGSTOP)
    with monkeypatch.context() as patch, pytest.raises(WorkbenchError, match="took over 0 s"):
        patch.setattr(lief_process, "LAYOUT_TIMEOUT_S", 0)
        open_binary(driver)
    assert stuck.returncode is not None and open_binary(driver).functions == functions


def test_a_crash_of_lief_is_an_error_and_spares_the_next_file(driver):
    functions = open_binary(driver).functions
    (child := lief_process._idle[-1]).send_signal(signal.SIGSTOP)
    with pytest.raises(WorkbenchError, match="LIEF stopped while reading it"):
        open_binary(driver, progress=lambda *_: child.kill())
    assert open_binary(driver).functions == functions
    (child := lief_process._idle[-1]).kill()  # while it waits
    child.wait()
    assert open_binary(driver).functions == functions


def test_places_and_accesses(driver, monkeypatch):
    binary = open_binary(driver)
    start = binary.locate("tm_push")
    assert binary.locate("tm_push+0x8/0x40 [ane]") == binary.locate(hex(start + 8)) == start + 8
    for place, message in (("tm_psh", "did you mean tm_push"), ("tm_push+0x400", "is it the same build")):
        with pytest.raises(WorkbenchError, match=message):
            binary.locate(place)

    near = list_access(
        binary, Access("write", 0, 5, symbol="tm_run+0x10/0x30 [ane] -> tm_push+0x0/0x40 [ane]")
    )
    before = near.lines[(near.access - start) // 4 - 1]
    assert (marked(near)[:5], before.instruction.mnemonic, "approximate" in near.remark) == (
        "str w",
        "dmb",
        True,
    )
    exact = list_access(binary, Access("write", 0, 5, pc=near.access))
    assert (exact.access, exact.remark) == (near.access, "")
    wrong = list_access(binary, Access("read", 0, 5, pc=near.access))
    assert (wrong.access, wrong.remark[:36]) == (None, "This instruction is no 4-byte load: ")
    with pytest.raises(WorkbenchError, match="is the load address right"):
        list_access(binary, Access("write", 0, 5, pc=0xFFFF_0000))

    length = len(near.lines)
    for limit, shown in ((length, length), (length - 1, length - 1), (3, 3)):
        monkeypatch.setattr(listing, "MAX_LINES", limit)
        addresses = [line.instruction.address for line in list_code(binary, near.access).lines]
        assert len(addresses) == shown and near.access in addresses


def test_addresses_as_people_write_them():
    assert [parse_address(text) for text in ("0x1_000", "4096", "ffff800000001000")] == [
        4096,
        4096,
        0xFFFF800000001000,
    ]
    with pytest.raises(WorkbenchError, match="not an address"):
        parse_address("-4")
