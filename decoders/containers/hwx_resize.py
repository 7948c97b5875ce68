"""Fits a new chain, weights or tensors into an HWX file, and moves all that lies or points after them."""

import re
from typing import Any

from construct import ConstructError, Struct

from decoders.blob import Blob, round_up
from decoders.containers import macho
from decoders.containers.hwx_relocations import moved_relocations
from decoders.containers.hwx_segments import Section, Segment, Segments, unusual
from decoders.containers.macho import LoadCommand, text_of
from decoders.editing import EditError
from decoders.meaning.streams import PAGE_BYTES, SCRATCH_SLOT, WEIGHTS_SLOT, extent
from decoders.meaning.tensors import Tensor
from decoders.patches import DeclareTensors
from decoders.program import Contents, Program

_LAYOUT_SYMBOL = 0x20  # its name spells out a tensor's axes, as in `image:t11=ar1;0;3;13=s64c:…`
_AXIS = re.compile(rb"ar1;0;\d+;(\d+)=s\d+([nchw]):")


def rebuild_hwx(program: Program, contents: Contents) -> Blob:
    try:
        return _Rebuilder(program, contents).result()
    except ConstructError:  # an address or an offset no longer fits its record
        raise unusual("its load commands do not add up") from None


def _changed(schema: Struct, data: bytes, /, **changes: Any) -> bytes:
    """Bytes that start with a record, with some of its members changed."""
    return schema.build({**schema.parse(data), **changes}) + data[schema.sizeof() :]


class _Rebuilder:
    def __init__(self, program: Program, contents: Contents) -> None:
        self.program, self.edited, self.declared = program, contents.chain, contents.declared
        self.commands = macho.read_commands(program.data, program.name)[1]
        self.segments = Segments(self.commands, program.data)
        self.flavor = macho.program_flavor(program.chain.generation)
        self.slot_step = macho.slot_step(program.chain.generation)
        programs = [command for command in self.commands if command.flavor == self.flavor]
        if len(programs) > 1:
            raise unusual("it holds several programs")
        self.slots = programs[0].parse(macho.PROGRAM_RECORDS[self.flavor]).slots[:: self.slot_step]
        self.text = self._section_in_file(program.chain_offset)
        self.text.splice(0, self.text.size, self.edited.data)
        offsets = {WEIGHTS_SLOT: program.weights_offset, **program.constant_offsets}
        for splice in contents.splices:
            section = self._section_in_file(offsets[splice.slot])
            start = offsets[splice.slot] - section.record.offset
            section.splice(start + splice.offset, splice.size, splice.data)
        self.tensors = self._resize_buffers(self.declared) if self.declared else {}
        self.segments.lay_out()
        self.new_scratch = self._scratch_segment()
        old = program.data.read(self.text.record.reloff, self.text.record.nreloc * macho.RELOCATION.sizeof())
        self.relocations = moved_relocations(old[: len(old) // 8 * 8], program.chain, self.edited)
        self.symtab = next(
            (c.parse(macho.SYMTAB_RECORD) for c in self.commands if c.kind == macho.SYMTAB), None
        )

    def result(self) -> Blob:
        """The head is the header, the load commands, the symbols, their strings and the relocations."""
        data, old_end = self.program.data, self.commands[-1].offset + len(self.commands[-1].data)
        self._require_usual_head(old_end)
        symbols, strings = self._symbols()
        symoff = old_end + len(self.new_scratch)
        reloff = round_up(symoff + len(symbols) + len(strings), 8)
        head_size = max(round_up(reloff + len(self.relocations), PAGE_BYTES), self.segments.head_size)
        segments = {segment.command.offset: segment for segment in self.segments}
        commands = []
        for command in self.commands:
            if command.kind == macho.SEGMENT:
                commands.append(self._segment(segments[command.offset], head_size, reloff))
                if command.offset == max(segments) and self.new_scratch:
                    commands.append(self.new_scratch)
            elif command.kind == macho.SYMTAB:
                places = {"symoff": symoff, "stroff": symoff + len(symbols), "strsize": len(strings)}
                commands.append(_changed(macho.SYMTAB_RECORD, command.data, **places))
            else:
                commands.append(self._command(command))
        sizes = {"ncmds": len(commands), "sizeofcmds": sum(map(len, commands))}
        header = _changed(macho.HEADER, data.read(0, macho.HEADER.sizeof()), **sizes)
        head = b"".join((header, *commands, symbols, strings)).ljust(reloff, b"\0") + self.relocations
        return Blob(head.ljust(head_size, b"\0"), self.segments.body())

    def _section_in_file(self, offset: int) -> Section:
        """The section that starts at an offset of the file, else the one that holds it."""
        sections = [section for segment in self.segments for section in segment.sections]
        before = [section for section in sections if 0 < section.record.offset <= offset]
        section = max(before, key=lambda section: (section.record.offset, section.record.size), default=None)
        if section is None or (
            offset > section.record.offset and offset >= section.record.offset + section.size
        ):
            raise EditError("it has no section for weights")
        return section

    def _resize_buffers(self, declared: DeclareTensors) -> dict[tuple[str, str], Tensor]:
        """Returns the new tensors by their names in the file, and their directions."""
        for slot, size in declared.slot_sizes.items():
            section = self.segments.section_at(self.slots[slot]) if self.slots[slot] else None
            if section and not section.record.offset and size:
                section.size = size
        names = {(tensor.slot, tensor.direction): tensor.name for tensor in self.program.tensors}
        return {(names[t.slot, t.direction], t.direction): t for t in declared.tensors}

    def _scratch_segment(self) -> bytes:
        """The load command of a scratch buffer after all the rest, if one is wanted and there is none."""
        if not (self.declared and self.declared.scratch_bytes) or self.slots[SCRATCH_SLOT]:
            return b""
        size, address = self.declared.scratch_bytes, self.segments.end
        names = {"name": macho.padded_name("__bss"), "segment": macho.padded_name("__DATA")}
        section = macho.build_record(
            macho.SECTION_RECORD, addr=address, size=size, align=6, flags=0x25, **names
        )
        place = {"name": names["segment"], "vmaddr": address, "vmsize": round_up(size, PAGE_BYTES)}
        access = {"maxprot": 3, "initprot": 3, "flags": macho.SEGMENT_NO_RELOCATIONS}
        return macho.build_command(macho.SEGMENT, macho.SEGMENT_RECORD, section, nsects=1, **place, **access)

    def _require_usual_head(self, commands_end: int) -> None:
        """It is written anew, so it must hold nothing but the parts that are known."""
        rest = bytearray(self.program.data.read(0, self.segments.head_size))
        parts = [
            (0, commands_end),
            (self.text.record.reloff, self.text.record.nreloc * macho.RELOCATION.sizeof()),
        ]
        if symtab := self.symtab:
            parts += [(symtab.symoff, symtab.nsyms * macho.SYMBOL.sizeof()), (symtab.stroff, symtab.strsize)]
        for start, size in parts:
            if start + size > len(rest):
                raise unusual("it is not laid out as compilers do")
            rest[start : start + size] = bytes(size)
        if rest.strip(b"\0"):
            raise unusual("unknown bytes follow its load commands")

    def _segment(self, segment: Segment, head_size: int, reloff: int) -> bytes:
        offset = segment.record.filesize and segment.offset + head_size - self.segments.head_size
        flags, sections = segment.record.flags, b""
        for section in segment.sections:
            record = {**section.record, "addr": segment.address + section.start, "size": section.size}
            record["offset"] = section.record.offset and offset + section.start
            if section is self.text:
                record["nreloc"] = len(self.relocations) // macho.RELOCATION.sizeof()
                record["reloff"] = reloff if self.relocations else 0
                if bool(self.relocations) != bool(section.record.nreloc):
                    record["flags"] ^= macho.SECTION_HAS_RELOCATIONS
                    flags ^= macho.SEGMENT_NO_RELOCATIONS
            sections += macho.SECTION_RECORD.build(record)
        place = {"vmaddr": segment.address, "vmsize": segment.size, "fileoff": offset}
        start = macho.SEGMENT_RECORD.build(
            {**segment.record, **place, "filesize": segment.file_size, "flags": flags}
        )
        return start + sections + segment.command.data[len(start + sections) :]

    def _command(self, command: LoadCommand) -> bytes:
        if schema := macho.PORT_RECORDS.get(command.kind):
            return _changed(schema, command.data, vmaddr=self.segments.moved(command.parse(schema).vmaddr))
        if command.flavor == self.flavor:
            return self._program(command)
        return self._tensor(command) if command.flavor == macho.TENSOR else command.data

    def _program(self, command: LoadCommand) -> bytes:
        schema = macho.PROGRAM_RECORDS[self.flavor]
        record = command.parse(schema)
        record.slots = list(record.slots)
        record.slots[:: self.slot_step] = [address and self.segments.moved(address) for address in self.slots]
        if self.new_scratch:
            record.slots[SCRATCH_SLOT * self.slot_step] = self.segments.end
        return _changed(
            schema,
            command.data,
            slots=record.slots,
            text_address=self.segments.moved(record.text_address),
            task_count=len(self.edited.origins),
            first_words_minus_1=self.edited.first_size // 4 - 1,
            text_words=len(self.edited.data) // 4,
        )

    def _tensor(self, command: LoadCommand) -> bytes:
        old = command.parse(macho.TENSOR_RECORD)
        name = text_of(command.data[old.port_name_offset :])
        if (tensor := self.tensors.get((name, macho.DIRECTIONS.get(old.direction, "")))) is None:
            return command.data
        # Older compilers end an output with its last element.
        ends_early = old.size == extent(tuple(old.shape), tuple(old.strides)) < old.shape[0] * old.strides[0]
        return _changed(
            macho.TENSOR_RECORD,
            command.data,
            element_type=macho.element_type(tensor),
            shape=tensor.shape,
            strides=tensor.strides,
            depth_stride=tensor.strides[0],
            size=extent(tensor.shape, tensor.strides) if ends_early else tensor.size,
        )

    def _symbols(self) -> tuple[bytes, bytes]:
        """The symbols at their new addresses, and their strings with each tensor's new layout."""
        if not (symtab := self.symtab):
            return b"", b""
        table = self.program.data.read(symtab.symoff, symtab.nsyms * macho.SYMBOL.sizeof())
        symbols = macho.SYMBOL[symtab.nsyms].parse(table)
        strings = self.program.data.read(symtab.stroff, symtab.strsize)
        tensors = {name.encode(): tensor for (name, _), tensor in self.tensors.items()}
        for symbol in symbols:
            if symbol.section:
                symbol.value = self.segments.moved(symbol.value)
            if symbol.type == _LAYOUT_SYMBOL and tensors:
                at = symbol.name_offset
                old = strings[at:].partition(b"\0")[0]
                if tensor := tensors.get(old.partition(b":t")[0]):
                    new = _with_axes(old, tensor)
                    strings = strings[:at] + new + strings[at + len(old) :]
                    for other in symbols:
                        other.name_offset += len(new) - len(old) if other.name_offset > at else 0
        return macho.SYMBOL[symtab.nsyms].build(symbols), strings


def _with_axes(layout: bytes, tensor: Tensor) -> bytes:
    def axis(match: re.Match[bytes]) -> bytes:
        index = b"nchw".index(match[2])
        return b"ar1;0;%d;%s=s%d%s:" % (tensor.shape[index], match[1], tensor.strides[index], match[2])

    return _AXIS.sub(axis, layout)
