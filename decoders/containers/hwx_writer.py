"""Writes a new HWX file, laid out as one of Apple's compilers would, and marked as synthetic."""

from collections.abc import Sequence
from dataclasses import dataclass

from decoders.blob import Blob, round_up
from decoders.containers import macho
from decoders.containers.hwx_relocations import weight_pointers
from decoders.meaning.streams import COMMANDS_SLOT, LINE_BYTES, PAGE_BYTES, SCRATCH_SLOT, WEIGHTS_SLOT
from decoders.meaning.tensors import Tensor
from decoders.tasks.chain import Chain

COMPILER_STYLES = (4, 5, 7, 9)
"""The major versions whose layouts differ: those of 2020, macOS 12, macOS 14 and macOS 26."""

_FIRST_ADDRESS = 0x3000_0000
_NETWORK = "net"


@dataclass(eq=False)
class _Section:
    name: str
    slot: int
    size: int
    align: int
    flags: int
    start: int = 0  # in its segment
    address: int = 0


@dataclass(eq=False)
class _Segment:
    name: str
    protection: int
    flags: int
    sections: list[_Section]

    @property
    def size(self) -> int:
        return round_up(max(section.start + section.size for section in self.sections), PAGE_BYTES)


def write_hwx(
    chain: Chain, tensors: Sequence[Tensor], weights: bytes = b"", scratch_bytes: int = 0, style: int = 5
) -> bytes:
    return _Writer(chain, tensors, weights or bytes(PAGE_BYTES), scratch_bytes, style).write()


class _Writer:
    def __init__(
        self, chain: Chain, tensors: Sequence[Tensor], weights: bytes, scratch_bytes: int, style: int
    ) -> None:
        self.chain, self.tensors, self.weights, self.style = chain, tensors, weights, style
        pointers = weight_pointers(chain).tolist()
        self.relocations = [{"offset": at, "info": macho.WEIGHTS_RELOCATION} for at in pointers]
        self.text = _Section("__text", COMMANDS_SLOT, len(chain.data), 14, 0x28)
        self.const = _Section(
            "__const", WEIGHTS_SLOT, len(weights), 6, 0x26, round_up(len(chain.data), LINE_BYTES)
        )
        self.code = _Segment("__TEXT", 5, macho.SEGMENT_NO_RELOCATIONS, [self.text, self.const])
        if self.relocations:
            self.code.flags, self.text.flags = 0, self.text.flags | macho.SECTION_HAS_RELOCATIONS
        buffers = [_Segment("__DATA", 3, 4, [_Section("__bss", SCRATCH_SLOT, scratch_bytes, 6, 0x25)])]
        buffers = buffers * bool(scratch_bytes) + [_tensor_segment(tensor) for tensor in tensors]
        self.segments = [*buffers, self.code] if style >= 9 else [self.code, *buffers]
        self.addresses: dict[int, int] = {}
        address = _FIRST_ADDRESS
        for segment in self.segments:
            for section in segment.sections:
                self.addresses[section.slot] = section.address = address + section.start
            address += segment.size

    def write(self) -> bytes:
        strings, symbols = bytearray(1), b""
        sections = [section.slot for segment in self.segments for section in segment.sections]
        for tensor in self.tensors:
            symbol = {"name_offset": len(strings), "type": 0x0F, "section": sections.index(tensor.slot) + 1}
            symbols += macho.build_record(macho.SYMBOL, value=self.addresses[tensor.slot], **symbol)
            strings += _string(tensor.name)
        # No command's length depends on these offsets, so a first pass with zeros finds them.
        symoff = macho.HEADER.sizeof() + sum(map(len, self._commands(0, 0, 0, len(strings))))
        reloff = round_up(symoff + len(symbols) + len(strings), 8)
        relocations = b"".join(map(macho.RELOCATION.build, self.relocations))
        fileoff = round_up(reloff + len(relocations), PAGE_BYTES)
        commands = self._commands(symoff, reloff, fileoff, len(strings))
        header = macho.build_record(
            macho.HEADER,
            magic=macho.MAGIC,
            cputype=macho.CPU_TYPE,
            subtype=self.chain.generation.subtype,
            filetype=2,
            ncmds=len(commands),
            sizeofcmds=sum(map(len, commands)),
            flags=0x200000,
        )
        head = b"".join((header, *commands, symbols, strings)).ljust(reloff, b"\0") + relocations
        text = self.chain.data.ljust(self.const.start, b"\0")
        padding = bytes(self.code.size - len(text) - len(self.weights))
        return bytes(Blob(head.ljust(fileoff, b"\0"), text, self.weights, padding))

    def _commands(self, symoff: int, reloff: int, fileoff: int, strsize: int) -> list[bytes]:
        count = len(self.tensors)
        stroff = symoff + count * macho.SYMBOL.sizeof()
        by_name = sorted(self.tensors, key=lambda tensor: (tensor.direction, tensor.name))
        ident = f"ANEC v1\n{macho.SYNTHETIC_MARK}\n\t-t {self.chain.generation.name.lower()}\n"
        return [
            macho.build_command(
                macho.SEGMENT,
                macho.SEGMENT_RECORD,
                name=macho.padded_name("__PAGEZERO"),
                vmsize=PAGE_BYTES,
                flags=4,
            ),
            *(self._segment(segment, reloff, fileoff) for segment in self.segments),
            *map(self._port, self.tensors),
            self._program(),
            *map(self._tensor, by_name),
            macho.build_command(macho.IDENT, macho.COMMAND, _string(ident)),
            macho.build_command(
                macho.SYMTAB, macho.SYMTAB_RECORD, symoff=symoff, nsyms=count, stroff=stroff, strsize=strsize
            ),
        ]

    def _segment(self, segment: _Segment, reloff: int, fileoff: int) -> bytes:
        in_file, sections = segment is self.code, b""
        for section in segment.sections:
            relocations = len(self.relocations) if section is self.text else 0
            sections += macho.build_record(
                macho.SECTION_RECORD,
                name=macho.padded_name(section.name),
                segment=macho.padded_name(segment.name),
                addr=section.address,
                size=section.size,
                offset=(fileoff + section.start) * in_file,
                align=section.align,
                reloff=relocations and reloff,
                nreloc=relocations,
                flags=section.flags,
            )
        return macho.build_command(
            macho.SEGMENT,
            macho.SEGMENT_RECORD,
            sections,
            name=macho.padded_name(segment.name),
            vmaddr=segment.sections[0].address,
            vmsize=segment.size,
            fileoff=fileoff * in_file,
            filesize=segment.size * in_file,
            maxprot=segment.protection,
            initprot=segment.protection,
            nsects=len(segment.sections),
            flags=segment.flags,
        )

    def _port(self, tensor: Tensor) -> bytes:
        kind = macho.PORT if self.style >= 7 else macho.OLD_PORT
        record = macho.PORT_RECORDS[kind]
        address = self.addresses[tensor.slot]
        return macho.build_command(
            kind, record, _string(tensor.name), name_offset=record.sizeof(), vmaddr=address
        )

    def _program(self) -> bytes:
        chain, words = self.chain, 0x21A if self.style >= 7 else 0x214
        flavor, step = macho.program_flavor(chain.generation), macho.slot_step(chain.generation)
        record = macho.PROGRAM_RECORDS[flavor]
        slots = [0 if index % step else self.addresses.get(index // step, 0) for index in range(256)]
        return macho.build_command(
            macho.THREAD,
            record,
            bytes(_strings_offset(words) - record.sizeof()) + _string(_NETWORK),
            flavor=flavor,
            count=words,
            slots=slots,
            text_address=self.text.address,
            first_words_minus_1=chain[0].size // 4 - 1,
            text_words=len(chain.data) // 4,
            task_count=len(chain),
        )

    def _tensor(self, tensor: Tensor) -> bytes:
        words = 0x34A if self.style >= 5 else 0x1E
        start, network = _strings_offset(words), _string(_NETWORK)
        long_name = _string(tensor.name + ("@output" if tensor.direction == "output" else ""))
        return macho.build_command(
            macho.THREAD,
            macho.TENSOR_RECORD,
            bytes(start - macho.TENSOR_RECORD.sizeof()) + network + long_name + _string(tensor.name),
            flavor=macho.TENSOR,
            count=words,
            version=3,
            direction=1 if tensor.direction == "input" else 2,
            network_offset=start,
            long_name_offset=start + len(network),
            port_name_offset=start + len(network) + len(long_name),
            element_type=macho.element_type(tensor),
            shape=tensor.shape,
            depth=1,
            strides=tensor.strides,
            depth_stride=tensor.strides[0],
            interleave=1,
            size=tensor.size,
        )


def _tensor_segment(tensor: Tensor) -> _Segment:
    name, protection, flags = ("__const", 1, 0x21) if tensor.direction == "input" else ("__data", 2, 0x23)
    return _Segment("__FVMLIB", protection, 6, [_Section(name, tensor.slot, tensor.size, 14, flags)])


def _strings_offset(words: int) -> int:
    return macho.THREAD_RECORD.sizeof() + 4 * words


def _string(text: str) -> bytes:
    return text.encode() + b"\0"
