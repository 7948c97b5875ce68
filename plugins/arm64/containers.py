"""Reads the layout of an ELF or Mach-O file with LIEF.

LIEF is native code that holds the interpreter's lock and can crash on a damaged file, so it runs in a
program of its own: a line of JSON in, and one out. That is why this file imports nothing from the project.
"""

import json
import os
import sys
from typing import Any, TypedDict

_ELF_HEADER_BYTES = 64
_ELF_EXECUTABLE_SECTION = 0x4
_ELF_EXECUTABLE_SEGMENT = 0x1
_MACHO_INSTRUCTIONS = 0x8000_0400
_MACHO_EXECUTABLE_SEGMENT = 0x4
_MACHO_DEBUG_SYMBOL = 0xE0
_MACHO_ARM64E = 2
_LONGEST_MANGLED_NAME = 2000


class BinaryLayout(TypedDict):
    format: str
    image_base: int
    regions: list[tuple[int, int, int]]  # address, file offset and size of each stretch of code
    functions: list[tuple[int, int, str, str]]  # address, size or 0, symbol, demangled name
    relocations: list[tuple[int, str, int | None]]  # address, the name referred to, its address if defined


class ContainerError(Exception):
    """The file is not one that can be used. The message follows the file's name."""


def read_layout(data: bytes, arch: str = "") -> BinaryLayout:
    """`arch` picks `arm64` or `arm64e` from a fat file; by default the first of either is taken."""
    import lief

    lief.logging.disable()
    try:
        return _elf_layout(lief, data) if data.startswith(b"\x7fELF") else _macho_layout(lief, data, arch)
    except (RuntimeError, ValueError, TypeError, IndexError, OverflowError, MemoryError) as error:
        raise ContainerError(f"is damaged ({error})") from error


def _elf_layout(lief: Any, data: bytes) -> BinaryLayout:
    binary = lief.ELF.parse(data) if len(data) >= _ELF_HEADER_BYTES else None
    if binary is None:
        raise ContainerError("starts like an ELF file, but its headers are damaged or cut short")
    header = binary.header
    if header.machine_type != lief.ELF.ARCH.AARCH64:
        raise ContainerError(f"is an ELF file for {_short(header.machine_type)}, not for ARM64")
    if header.identity_data != lief.ELF.Header.ELF_DATA.LSB:
        raise ContainerError("is a big-endian ELF file; only little-endian ARM64 is read")
    if header.section_header_offset + header.numberof_sections * header.section_header_size > len(data):
        raise ContainerError(f"is cut short: its section table ends past its {len(data):,} bytes")
    unlinked = header.file_type == lief.ELF.Header.FILE_TYPE.REL
    regions, starts, free = [], {}, 0
    by_offset = {}
    for index, section in enumerate(binary.sections):
        if section.flags & _ELF_EXECUTABLE_SECTION and section.type == lief.ELF.Section.TYPE.PROGBITS:
            # In a .o or .ko every section claims address 0, so they are laid end to end.
            starts[index] = free if unlinked else section.virtual_address
            regions.append((starts[index], section.offset, section.size))
            free += (section.size + 15) & ~15
            if section.size:
                by_offset[section.offset] = starts[index]
    if not regions:
        loaded = [s for s in binary.segments if s.type == lief.ELF.Segment.TYPE.LOAD]
        runnable = [s for s in loaded if s.raw_flags & _ELF_EXECUTABLE_SEGMENT]
        regions = [(s.virtual_address, s.file_offset, s.physical_size) for s in runnable]

    def address_of(symbol: Any) -> int | None:
        if unlinked:
            return starts[symbol.shndx] + symbol.value if symbol.shndx in starts else None
        return symbol.value if symbol.shndx else None

    kinds = (lief.ELF.Symbol.TYPE.FUNC, lief.ELF.Symbol.TYPE.NOTYPE)
    functions = []
    for symbol in binary.symbols:
        name, address = _text(symbol.name), address_of(symbol)
        if name and address is not None and symbol.type in kinds and not name.startswith(("$", ".L")):
            functions.append((address, symbol.size, name, _demangle(lief, name.partition("@")[0])))
    relocations = []
    if unlinked:
        for relocation in binary.relocations:
            if relocation.has_section and relocation.has_symbol and relocation.section.offset in by_offset:
                target = address_of(relocation.symbol)
                relocations.append(
                    (
                        by_offset[relocation.section.offset] + relocation.address,
                        _demangle(lief, _text(relocation.symbol.name)),
                        None if target is None else target + relocation.addend,
                    )
                )
    else:  # unwind tables still say where a stripped file's functions are
        functions += [(function.address, function.size, "", "") for function in binary.functions]
    image_base = 0 if unlinked or not binary.segments else binary.imagebase
    return BinaryLayout(
        format="ELF", image_base=image_base, regions=regions, functions=functions, relocations=relocations
    )


def _macho_layout(lief: Any, data: bytes, arch: str) -> BinaryLayout:
    fat = lief.MachO.parse(data, config=lief.MachO.ParserConfig.quick)
    if fat is None or not fat.size:
        raise ContainerError("starts like a Mach-O file, but its headers are damaged or cut short")
    slices = [(_arch_name(lief, binary.header), binary) for binary in fat]
    wanted = (arch,) if arch else ("arm64", "arm64e")
    binary = next((binary for name, binary in slices if name in wanted), None)
    if binary is None:
        has = ", ".join(name for name, _ in slices)
        raise ContainerError(f"is a Mach-O file for {has}, not for {arch or 'ARM64'}")
    for segment in binary.segments:
        if binary.fat_offset + segment.file_offset + segment.file_size > len(data):
            raise ContainerError(f"is cut short: a segment ends past its {len(data):,} bytes")
    table = binary.symbol_command
    if table is not None and binary.fat_offset + table.strings_offset + table.strings_size > len(data):
        raise ContainerError(f"is cut short: its symbol table ends past its {len(data):,} bytes")
    sections = {
        number: section
        for number, section in enumerate(binary.sections, start=1)
        if int(section.flags) & _MACHO_INSTRUCTIONS
    }
    regions = [(s.virtual_address, binary.fat_offset + s.offset, s.size) for s in sections.values()] or [
        (s.virtual_address, binary.fat_offset + s.file_offset, s.file_size)
        for s in binary.segments
        if s.init_protection & _MACHO_EXECUTABLE_SEGMENT
    ]

    def address_of(symbol: Any) -> int | None:
        is_code = symbol.numberof_sections in sections and not symbol.raw_type & _MACHO_DEBUG_SYMBOL
        return symbol.value if is_code else None

    def name_of(symbol: Any) -> str:
        return _demangle(lief, _text(symbol.name).removeprefix("_"))

    functions = []
    for symbol in binary.symbols:
        name, address = _text(symbol.name), address_of(symbol)
        if name and address is not None and not name.startswith(("ltmp", "L")):
            functions.append((address, 0, name, name_of(symbol)))
    image_base, relocations = 0, []
    if binary.header.file_type == lief.MachO.Header.FILE_TYPE.OBJECT:
        for section in sections.values():
            for relocation in section.relocations:  # LIEF gives their place as a file offset
                address = section.virtual_address + relocation.address - section.offset
                symbol = relocation.symbol
                relocations.append(
                    (address, name_of(symbol), address_of(symbol)) if symbol else (address, "", None)
                )
    else:
        image_base = binary.imagebase
        if binary.function_starts is not None:
            functions += [(image_base + offset, 0, "", "") for offset in binary.function_starts.functions]
    return BinaryLayout(
        format="Mach-O", image_base=image_base, regions=regions, functions=functions, relocations=relocations
    )


def _arch_name(lief: Any, header: Any) -> str:
    if header.cpu_type != lief.MachO.Header.CPU_TYPE.ARM64:
        return _short(header.cpu_type)
    return "arm64e" if header.cpu_subtype & 0xFF == _MACHO_ARM64E else "arm64"


def _short(member: object) -> str:
    return str(member).rpartition(".")[2].lower()


def _text(name: str | bytes) -> str:
    """LIEF hands back bytes for a name that is not UTF-8."""
    return name.decode(errors="replace") if isinstance(name, bytes) else name


def _demangle(lief: Any, name: str) -> str:
    """LIEF demangles only ELF symbols, so every name is passed through one."""
    if not name.startswith("_Z") or len(name) > _LONGEST_MANGLED_NAME:
        return name
    symbol = lief.ELF.Symbol()
    symbol.name = name
    return _text(symbol.demangled_name) or name


def _limit_memory(allowed: int) -> None:
    """A damaged count can make LIEF ask for all the memory there is."""
    if sys.platform == "linux":
        import resource

        ceiling = resource.getrlimit(resource.RLIMIT_AS)[1]
        if ceiling == resource.RLIM_INFINITY or allowed < ceiling:
            resource.setrlimit(resource.RLIMIT_AS, (allowed, ceiling))


def _answer(path: str, arch: str) -> object:
    _limit_memory((2 << 30) + 16 * os.path.getsize(path))
    try:
        with open(path, "rb") as stream:
            return read_layout(stream.read(), arch)
    except ContainerError as error:
        return {"error": str(error)}


if __name__ == "__main__":
    for request in sys.stdin:
        print(json.dumps(_answer(*json.loads(request))), flush=True)
