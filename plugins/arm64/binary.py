"""An ARM64 binary: its code by address, and its functions by address and by name."""

from __future__ import annotations

import bisect
import difflib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import capstone

from plugins.arm64.containers import BinaryLayout
from plugins.arm64.lief_process import read_layout
from plugins.arm64.names import qualified_name
from workbench.plugin_api import Progress, WorkbenchError, no_progress, read_bytes

ADDRESS_MASK = (1 << 64) - 1
_ADDRESS = re.compile(r"(0x[0-9a-f]{1,16}|[0-9]{1,15})|[0-9a-f]{8,16}", re.IGNORECASE)
_CONTAINER_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


class NeedsLoadAddress(WorkbenchError):
    """The file is in no container, so nothing says where its code was."""


class Instruction(NamedTuple):
    address: int
    word: int
    mnemonic: str  # `.word` if it is no instruction
    operands: str

    def __str__(self) -> str:
        return f"{self.mnemonic} {self.operands}".strip()


class Relocation(NamedTuple):
    name: str
    target: int | None  # None unless it is code in this file


@dataclass(frozen=True)
class CodeFunction:
    address: int
    size: int
    symbol: str  # as the file has it; empty if there is none
    name: str  # demangled, or `sub_ADDRESS`

    @property
    def end(self) -> int:
        return self.address + self.size


class Binary:
    """`base`, if given, is where the image was loaded; every address moves with it."""

    def __init__(self, name: str, data: bytes, layout: BinaryLayout, base: int | None = None) -> None:
        self.name, self.format = name, layout["format"]
        slide = 0 if base is None else base - layout["image_base"]
        view = memoryview(data)
        self._regions: list[tuple[int, memoryview]] = []
        for address, offset, size in sorted(layout["regions"]):
            if offset + size > len(data):
                raise WorkbenchError(f"{name} is cut short: the code at {offset:#x} ends past its last byte")
            if not 0 <= address + slide <= ADDRESS_MASK - size:
                raise WorkbenchError(f"{name} does not fit the address space at {address + slide:#x}")
            if size >= 4:
                self._regions.append((address + slide, view[offset : offset + size]))
        if not self._regions:
            raise WorkbenchError(f"{name} holds no code")
        self.relocations = {
            address + slide: Relocation(label, None if target is None else target + slide)
            for address, label, target in layout["relocations"]
        }
        self.functions = self._sized([(address + slide, *rest) for address, *rest in layout["functions"]])

    @property
    def extent(self) -> tuple[int, int]:
        """Where its code starts and ends."""
        return self._regions[0][0], self._regions[-1][0] + len(self._regions[-1][1])

    def code(self, address: int, size: int) -> bytes:
        """Up to `size` bytes of code; none if the address is outside it."""
        start, view = self._region_at(address)
        return bytes(view[address - start : address - start + size])

    def code_range(self, address: int) -> range:
        """The addresses of the stretch of code that holds `address`; empty if none does."""
        start, view = self._region_at(address)
        return range(start, start + len(view))

    def instructions(self, address: int, count: int) -> Iterator[Instruction]:
        code = self.code(address, 4 * count)
        decoder = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)  # not shared: threads call this
        offset = 0
        while offset + 4 <= len(code):
            decoded = [(m, o) for _, _, m, o in decoder.disasm_lite(code[offset:], address + offset)]
            for mnemonic, operands in decoded or [(".word", "")]:
                word = int.from_bytes(code[offset : offset + 4], "little")
                yield Instruction(address + offset, word, mnemonic, operands if decoded else f"{word:#010x}")
                offset += 4

    def function_at(self, address: int) -> CodeFunction | None:
        index = bisect.bisect_right(self.functions, address, key=lambda function: function.address)
        return self.functions[index - 1] if index and address < self.functions[index - 1].end else None

    def describe(self, address: int) -> str:
        """`name+0x10`, or the bare address outside every function."""
        function = self.function_at(address)
        if function is None:
            return f"{address:#x}"
        offset = address - function.address
        return qualified_name(function.name) + (f"+{offset:#x}" if offset else "")

    def functions_named(self, name: str) -> list[CodeFunction]:
        """By symbol, by demangled name with or without its parameters, or by the last part of that."""
        exact, loose = self._names
        return exact.get(name) or loose.get(name, [])

    def locate(self, place: str) -> int:
        """The address of `name`, `name+0x10` or `0x1234`. The kernel's `name+0x10/0x80 [ane]` will do."""
        if _ADDRESS.fullmatch(place.strip()) and not self.functions_named(place.strip()):
            return parse_address(place)
        match = re.fullmatch(
            r"(.+?)\+(0x[0-9a-fA-F]{1,16}|\d{1,18})(/0x[0-9a-fA-F]+)?( \[[\w -]+\])?", place.strip()
        )
        name = match[1] if match else place.strip()
        offset = int(match[2], 16 if match[2].startswith("0x") else 10) if match else 0
        found = self.functions_named(name)
        if not found:
            close = difflib.get_close_matches(name[:200], self._names[1], n=3, cutoff=0.75)
            hint = f"; did you mean {' or '.join(close)}?" if close else ""
            raise WorkbenchError(f"{self.name} has no function called {name!r}{hint}")
        if len({function.address for function in found}) > 1:
            choices = ", ".join(f"{function.name} at {function.address:#x}" for function in found[:5])
            raise WorkbenchError(f"{name!r} is ambiguous in {self.name}: it could be {choices}")
        if offset >= found[0].size:
            raise WorkbenchError(
                f"{name}+{offset:#x} is past the end of {name}, which has {found[0].size:#x} bytes in "
                f"{self.name}: is it the same build?"
            )
        return found[0].address + offset

    @cached_property
    def _names(self) -> tuple[dict[str, list[CodeFunction]], dict[str, list[CodeFunction]]]:
        exact, loose = defaultdict(list), defaultdict(list)
        for function in self.functions:
            qualified = qualified_name(function.name)
            for name in {function.symbol, function.name} - {""}:
                exact[name].append(function)
            for name in {qualified, qualified.rpartition("::")[2], function.symbol.removeprefix("_")} - {""}:
                loose[name].append(function)
        return dict(exact), dict(loose)

    def _region_at(self, address: int) -> tuple[int, memoryview]:
        index = bisect.bisect_right(self._regions, address, key=lambda region: region[0])
        start, view = self._regions[index - 1]
        return (start, view) if index and address - start < len(view) else (address, view[:0])

    def _sized(self, entries: list[tuple]) -> list[CodeFunction]:
        """One function for each name. One of unknown size runs to the next, or to the end of its code."""
        entries = [entry for entry in entries if entry[0] % 4 == 0 and self.code_range(entry[0])]
        named = {address for address, _, symbol, _ in entries if symbol}
        starts = sorted({entry[0] for entry in entries})
        following = dict(pairwise(starts))
        functions = {}
        for address, size, symbol, name in sorted(entries):
            if symbol or address not in named:
                limit = self.code_range(address).stop
                end = min(address + size if size else following.get(address, limit), limit)
                name = name or f"sub_{address:x}"
                functions[address, name] = CodeFunction(address, end - address, symbol, name)
        return list(functions.values())


def parse_address(text: str) -> int:
    """`0x…` or decimal; or bare hex of eight digits or more, as /proc/kallsyms prints it."""
    match = _ADDRESS.fullmatch(text.strip().replace("_", ""))
    if match is None:
        raise WorkbenchError(f"{text!r} is not an address: write it as in 0xfffffe0007004000")
    return int(match[0], 10 if match[1] and match[0].isdigit() else 16)


def open_binary(
    path: str | Path, base: int | None = None, arch: str = "", progress: Progress = no_progress
) -> Binary:
    """Open an ELF or Mach-O file, compressed or not. Anything else is raw code, and needs `base`."""
    data, name = read_bytes(path, progress), Path(path).name
    if not data:
        raise WorkbenchError(f"{name} is empty")
    if base is not None and base % 4:
        raise WorkbenchError(f"the load address {base:#x} is not a multiple of 4")
    if data.startswith(_CONTAINER_MAGIC):
        return Binary(name, data, read_layout(data, name, arch, progress), base)
    if base is None:
        raise NeedsLoadAddress(
            f"{name} is neither ELF nor Mach-O; if it is raw ARM64 code, give its load address (--base)"
        )
    from plugins.arm64.raw import raw_layout

    return Binary(name, data, raw_layout(data), base)
