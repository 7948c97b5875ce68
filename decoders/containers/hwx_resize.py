"""Fits a longer or shorter chain into an HWX file, moving everything that lies or points after it."""

from collections import defaultdict
from typing import Any

from construct import ConstructError, Struct

from decoders.blob import Blob, round_up
from decoders.containers import macho
from decoders.containers.macho import Command, text_of
from decoders.fields.field import RegisterKey
from decoders.meaning.settings import builtin_register
from decoders.meaning.streams import LINE_BYTES, PAGE_BYTES, WEIGHTS_SLOT
from decoders.meaning.task import Meanings
from decoders.program import Program
from decoders.tasks.editing import EditedChain, EditError
from decoders.tasks.framing import walk


def resize_text(program: Program, edited: EditedChain) -> Blob:
    try:
        return _Resizer(program, edited).result()
    except ConstructError:  # an address or an offset no longer fits its record
        raise EditError("its load commands do not add up, so its tasks cannot be moved or resized") from None


def weight_pointers(meanings: Meanings, index: int) -> list[int]:
    """The chain offsets of a task's words that point into the weights: each gets a relocation."""
    task = meanings.chain[index]
    cores = [kernel.core for kernel in meanings[index].kernels if kernel.slot == WEIGHTS_SLOT]
    offsets = (task.word_offset(builtin_register(f"CoeffBaseAddr[{core}]").key) for core in cores)
    return [offset for offset in offsets if offset is not None]


class _Resizer:
    def __init__(self, program: Program, edited: EditedChain) -> None:
        self.program, self.edited, self.data = program, edited, program.data
        _, self.commands = macho.read_commands(self.data, program.name)
        self.flavor = macho.program_flavor(program.chain.generation)
        segments = [(c, c.parse(macho.SEGMENT_RECORD)) for c in self.commands if c.kind == macho.SEGMENT]
        self.text_command, self.segment, self.text = next(
            (command, segment, section)
            for command, segment in segments
            for _, section in command.sections()
            if (text_of(section.segment), text_of(section.name)) == ("__TEXT", "__text")
        )
        self.head_size = min((segment.fileoff for _, segment in segments if segment.filesize), default=0)
        self.head = bytearray(self.data.read(0, self.head_size))
        self.tables_end = self._tables_end()
        if sum(command.flavor == self.flavor for command in self.commands) > 1:
            raise EditError("it holds several programs, so its tasks cannot be moved or resized")
        starts_segment = (self.text.addr, self.text.offset) == (self.segment.vmaddr, self.segment.fileoff)
        tables_end = max(self.tables_end, self.text.reloff + self.text.nreloc * macho.RELOCATION.sizeof())
        if not starts_segment or tables_end > self.head_size or self.segment.vmsize != self.segment.filesize:
            raise EditError("it is not laid out as compilers do, so its tasks cannot be moved or resized")

        # What follows the chain in its segment keeps its 64-byte alignment; later segments move by pages.
        later = [s for _, s in self.text_command.sections() if s.addr > self.text.addr]
        self.rest_start = min((s.addr - self.text.addr for s in later), default=self.text.size)
        self.rest_size = (
            max((s.addr + s.size - self.text.addr for s in later), default=self.rest_start) - self.rest_start
        )
        if self.rest_start + self.rest_size > self.segment.filesize:
            raise EditError("a section runs past its segment, so its tasks cannot be moved or resized")
        self.rest_shift = round_up(len(edited.data), LINE_BYTES) - self.rest_start
        self.segment_size = round_up(self.rest_start + self.rest_shift + self.rest_size, PAGE_BYTES)
        self.segment_shift = self.segment_size - self.segment.vmsize

        self.relocations = self._moved_relocations()
        self.reloff = self.text.reloff or round_up(self.tables_end, 8)
        self.head_shift = max(round_up(self.reloff + len(self.relocations), PAGE_BYTES) - self.head_size, 0)

    def result(self) -> Blob:
        for command in self.commands:
            if command.kind == macho.SEGMENT:
                self._move_segment(command)
            elif command.kind in macho.PORT_RECORDS:
                port = command.parse(macho.PORT_RECORDS[command.kind])
                self._store(
                    macho.PORT_RECORDS[command.kind], command.offset, port, vmaddr=self._address(port.vmaddr)
                )
            elif command.kind == macho.SYMTAB:
                self._move_symbols(command.parse(macho.SYMTAB_RECORD))
            elif command.flavor == self.flavor:
                self._update_program(command)
        self.head += bytes(self.head_shift)
        table = self.relocations.ljust(self.text.nreloc * macho.RELOCATION.sizeof(), b"\0")
        self.head[self.reloff : self.reloff + len(table)] = table
        start = self.segment.fileoff
        contents = Blob(
            self.edited.data.ljust(self.rest_start + self.rest_shift, b"\0"),
            self.data.slice(start + self.rest_start, self.rest_size),
        )
        before = self.data.slice(self.head_size, start - self.head_size)
        after = self.data.slice(start + self.segment.filesize)
        return Blob(bytes(self.head), before, contents, bytes(self.segment_size - len(contents)), after)

    def _shift(self, from_text: int) -> int:
        if from_text >= self.segment.vmsize:
            return self.segment_shift
        return self.rest_shift if from_text >= self.rest_start else 0

    def _address(self, address: int) -> int:
        return address + self._shift(address - self.text.addr)

    def _file_offset(self, offset: int) -> int:
        return offset and offset + self.head_shift + self._shift(offset - self.text.offset)

    def _move_segment(self, command: Command) -> None:
        segment, holds_text = command.parse(macho.SEGMENT_RECORD), command is self.text_command
        changes = {"vmaddr": self._address(segment.vmaddr), "fileoff": self._file_offset(segment.fileoff)}
        gains_or_loses = holds_text and bool(self.relocations) != bool(self.text.nreloc)
        if holds_text:
            flags = segment.flags ^ macho.SEGMENT_NO_RELOCATIONS * gains_or_loses
            changes |= {"vmsize": self.segment_size, "filesize": self.segment_size, "flags": flags}
        self._store(macho.SEGMENT_RECORD, command.offset, segment, **changes)
        for at, section in command.sections():
            changes = {"addr": self._address(section.addr), "offset": self._file_offset(section.offset)}
            if holds_text and section.addr == self.text.addr:
                changes |= {
                    "size": len(self.edited.data),
                    "nreloc": len(self.relocations) // macho.RELOCATION.sizeof(),
                    "reloff": self.reloff if self.relocations else 0,
                    "flags": section.flags ^ macho.SECTION_HAS_RELOCATIONS * gains_or_loses,
                }
            self._store(macho.SECTION_RECORD, command.offset + at, section, **changes)

    def _move_symbols(self, symtab: Any) -> None:
        size = macho.SYMBOL.sizeof()
        for offset in range(symtab.symoff, symtab.symoff + size * symtab.nsyms, size):
            symbol = macho.SYMBOL.parse(self.head[offset : offset + size])
            if symbol.section:
                self._store(macho.SYMBOL, offset, symbol, value=self._address(symbol.value))

    def _update_program(self, command: Command) -> None:
        schema = macho.PROGRAM_RECORDS[self.flavor]
        record, step = command.parse(schema), macho.slot_step(self.program.chain.generation)
        record.slots[::step] = [self._address(address) for address in record.slots[::step]]
        sizes = {
            "first_words_minus_1": self.edited.first_size // 4 - 1,
            "text_words": len(self.edited.data) // 4,
        }
        self._store(schema, command.offset, record, task_count=len(self.edited.origins), **sizes)

    def _tables_end(self) -> int:
        """Where the load commands, symbols and strings end."""
        ends = [command.offset + len(command.data) for command in self.commands]
        for symtab in (c.parse(macho.SYMTAB_RECORD) for c in self.commands if c.kind == macho.SYMTAB):
            ends += [symtab.symoff + symtab.nsyms * macho.SYMBOL.sizeof(), symtab.stroff + symtab.strsize]
        return max(ends)

    def _moved_relocations(self) -> bytes:
        """Each relocation follows its task and register. A new task gets those that compilers give."""
        old = self.program.chain
        new = walk(self.edited.data, old.generation, first_size=self.edited.first_size)
        by_task: dict[int | None, list[tuple[RegisterKey, int]]] = defaultdict(list)
        for entry in macho.RELOCATION[self.text.nreloc].parse(self.head[self.text.reloff :]):
            index = old.task_at(entry.offset)
            key = None if index is None else old[index].layout.key_at((entry.offset - old[index].offset) // 4)
            if key is None:
                raise EditError(f"a relocation points at {entry.offset:#x}, where there is no register")
            by_task[index].append((key, entry.info))
        entries, meanings = [], Meanings(new)
        for index, origin in enumerate(self.edited.origins):
            if origin is None:
                entries += [(offset, macho.WEIGHTS_RELOCATION) for offset in weight_pointers(meanings, index)]
            for key, info in by_task.get(origin, ()):
                if (offset := new[index].word_offset(key)) is not None:
                    entries.append((offset, info))
        return b"".join(macho.RELOCATION.build({"offset": offset, "info": info}) for offset, info in entries)

    def _store(self, schema: Struct, offset: int, record: Any, /, **changes: int) -> None:
        self.head[offset : offset + schema.sizeof()] = schema.build({**record, **changes})
