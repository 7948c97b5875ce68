"""HWX: what Apple's compiler writes for Core ML."""

from dataclasses import dataclass, replace
from typing import Any

from construct import Container

from decoders.blob import Blob, round_up
from decoders.containers import macho
from decoders.containers.hwx_resize import rebuild_hwx
from decoders.containers.macho import LoadCommand, text_of
from decoders.errors import DecodeError, Problem, WorkbenchError
from decoders.generations import GENERATIONS, Generation
from decoders.meaning.streams import PAGE_BYTES, WEIGHTS_SLOT
from decoders.meaning.task import Meanings
from decoders.meaning.tensors import Direction, Tensor, derive_tensors
from decoders.program import Contents, Program
from decoders.progress import Progress, no_progress
from decoders.tasks.chain import Chain
from decoders.tasks.framing import walk
from decoders.wording import counted

_SUBTYPE_OFFSET = 8
_OLDER_CHIPS = {1: "H11 (A12)", 3: "H12 (A13)"}


def looks_like_hwx(head: bytes) -> bool:
    return head[:4] == macho.MAGIC.to_bytes(4, "little")


@dataclass(frozen=True)
class Hwx:
    index: int = 0  # which of the file's programs
    count: int = 1  # of those, once the file is read

    def decode(
        self, data: Blob, name: str, progress: Progress = no_progress, *, earlier: Chain | None = None
    ) -> Program:
        return _Reader(data, name).read(self, progress, earlier)

    def rebuild(self, program: Program, contents: Contents) -> Program:
        return self.decode(rebuild_hwx(program, contents), program.name)


def _part(section: Any, start: int, size: int) -> Any:
    return Container(section, addr=section.addr + start, offset=section.offset + start, size=size)


class _Reader:
    def __init__(self, data: Blob, name: str) -> None:
        self.data, self.name = data, name
        header, self.commands = macho.read_commands(data, name)
        self.generation = self._generation(header.subtype)
        self.problems: list[Problem] = []
        flavor = macho.program_flavor(self.generation)
        self.programs = [
            (c, c.parse(macho.PROGRAM_RECORDS[flavor])) for c in self.commands if c.flavor == flavor
        ]
        self.sections = [
            section for command in self._of_kind(macho.SEGMENT) for _, section in command.sections()
        ]

    def read(self, container: Hwx, progress: Progress, earlier: Chain | None) -> Program:
        command, record = self._program(container.index)
        text = self._text(command, record)
        first_size = 4 * (record.first_words_minus_1 + 1) if self.generation.framing == "linked" else None
        chain = walk(
            self.data.read(text.offset, text.size),
            self.generation,
            first_size=first_size,
            count=record.task_count,
            progress=progress,
            earlier=earlier,
        )
        self.problems += [
            replace(p, offset=min(text.offset + p.offset, len(self.data))) for p in chain.problems
        ]
        self._check_length()
        slots = dict(enumerate(record.slots[:: macho.slot_step(self.generation)]))
        slots = {slot: address for slot, address in slots.items() if address}
        buffers = {slot: section for slot, address in slots.items() if (section := self._section_at(address))}
        weights = buffers.get(WEIGHTS_SLOT) or self._section("__TEXT", "__const")
        unbound = self._unbound_weights([*buffers.values()])
        buffers = {slot: section for slot, section in buffers.items() if slot > WEIGHTS_SLOT}
        tensors = self._tensors(slots)
        if not tensors and (tensors := derive_tensors(Meanings(chain))):
            self._warn(command, "the file declares no tensors; they are taken from the tasks")
        compiler = self._compiler()
        return Program(
            name=self.name,
            kind="hwx",
            container=replace(container, count=len(self.programs)),
            data=self.data,
            chain=chain,
            chain_offset=text.offset,
            weights=self._contents(weights) if weights else Blob(),
            weights_offset=weights.offset if weights else len(self.data),
            tensors=tensors,
            slot_sizes={slot: round_up(section.size, PAGE_BYTES) for slot, section in buffers.items()},
            problems=tuple(self.problems),
            constants={slot: self._contents(section) for slot, section in buffers.items() if section.offset},
            constant_offsets={slot: section.offset for slot, section in buffers.items() if section.offset},
            unbound_weights=unbound,
            compiler=compiler,
            synthetic=compiler == macho.SYNTHETIC_MARK,
        )

    def _generation(self, subtype: int) -> Generation:
        for generation in GENERATIONS:
            if generation.subtype == subtype:
                return generation
        known = ", ".join(f"{generation.subtype} ({generation.name})" for generation in GENERATIONS)
        what = (
            f"is {_OLDER_CHIPS[subtype]}, whose tasks are unknown"
            if subtype in _OLDER_CHIPS
            else "is unknown"
        )
        raise self._fault(
            _SUBTYPE_OFFSET, f"cpusubtype {subtype} {what}; the subtypes that can be read are {known}"
        )

    def _program(self, index: int) -> tuple[LoadCommand, Any]:
        count = len(self.programs)
        if not count:
            raise self._fault(macho.HEADER.sizeof(), f"there is no {self.generation.name} program command")
        if not 0 <= index < count:
            raise WorkbenchError(
                f"{self.name} is no recording and holds {counted(count, 'program')}, "
                f"so it has no submit {index}: they are counted from 0"
            )
        if count > 1:
            message = (
                f"the file holds {count} programs; this is number {index}, "
                "and --submit N or File > Open Another Program picks another"
            )
            self._warn(self.programs[index][0], message)
        return self.programs[index]

    def _text(self, command: LoadCommand, record: Any) -> Any:
        """The section of tasks, or this program's part of it where several share it."""
        text = self._section("__TEXT", "__text")
        if text is None:
            raise self._fault(
                macho.HEADER.sizeof(), "there is no __TEXT,__text section, so there are no tasks"
            )
        if len(self.programs) > 1 and (part := self._section_at(record.text_address)) and part.offset:
            starts = (other.text_address - part.addr for _, other in self.programs)
            return _part(part, 0, min([part.size, *(start for start in starts if start > 0)]))
        if record.text_address != text.addr:
            message = (
                f"the program starts at {record.text_address:#x}, not at the start of __text ({text.addr:#x})"
            )
            self.problems.append(Problem(command.offset, message))
        return text

    def _unbound_weights(self, bound: list[Any]) -> dict[str, Blob]:
        """The `__KERN` sections that no slot points into. With several programs, they are the others'."""
        ends = {section.addr + section.size for section in bound}
        return {
            f"{text_of(s.segment)},{text_of(s.name)}": self._contents(s)
            for s in (self.sections if len(self.programs) == 1 else ())
            if s.segment.startswith(b"__KERN") and s.offset and s.size and s.addr + s.size not in ends
        }

    def _check_length(self) -> None:
        segments = (command.parse(macho.SEGMENT_RECORD) for command in self._of_kind(macho.SEGMENT))
        ends = [
            (s.offset + s.size, f"{text_of(s.segment)},{text_of(s.name)}") for s in self.sections if s.offset
        ]
        for end, name in sorted(ends) + [(s.fileoff + s.filesize, text_of(s.name)) for s in segments]:
            if end > len(self.data):
                message = f"the file ends before {name} does, at {end:#x}; was the copy cut short?"
                self.problems.append(Problem(len(self.data), message))
                return

    def _tensors(self, slots: dict[int, int]) -> tuple[Tensor, ...]:
        """A tensor names its port, the port gives an address, and the slot table holds that address."""
        slot_at = {address: slot for slot, address in reversed(slots.items()) if slot > WEIGHTS_SLOT}
        ports = {}
        for command in self._of_kind(*macho.PORT_RECORDS):
            port = command.parse(macho.PORT_RECORDS[command.kind])
            if port.vmaddr in slot_at:
                ports[text_of(command.data[port.name_offset :])] = slot_at[port.vmaddr]
        tensors = []
        for command in self.commands:
            if command.flavor == macho.TENSOR:
                record = command.parse(macho.TENSOR_RECORD)
                name = text_of(command.data[record.port_name_offset :])
                slot, direction = ports.get(name), macho.DIRECTIONS.get(record.direction)
                if slot is None and len(self.programs) > 1:
                    continue  # another program's
                if slot is None or direction is None:
                    self._warn(command, f"tensor {name!r} has no slot or no known direction, and is left out")
                    continue
                dtype = macho.ELEMENT_TYPES.get(record.element_type, f"type {record.element_type}")
                tensors.append(
                    Tensor(
                        name or f"slot{slot}",
                        direction,
                        slot,
                        tuple(record.shape),
                        tuple(record.strides),
                        dtype,
                    )
                )
        if len({(tensor.name, tensor.direction) for tensor in tensors}) < len(tensors):
            # Programs may give their tensors the same names. This one's are those that fill its buffers.
            def misfit(tensor: Tensor) -> int:
                section = self._section_at(slots[tensor.slot])
                return abs(tensor.size - section.size) if section else 0

            best: dict[tuple[str, Direction], Tensor] = {}
            for tensor in sorted(tensors, key=misfit):
                best.setdefault((tensor.name, tensor.direction), tensor)
            tensors = list(dict.fromkeys(best[tensor.name, tensor.direction] for tensor in tensors))
        return tuple(tensors)

    def _compiler(self) -> str | None:
        for command in self._of_kind(macho.IDENT):
            lines = text_of(command.data[macho.COMMAND.sizeof() :]).splitlines()
            return lines[1].strip() if len(lines) > 1 else None
        return None

    def _of_kind(self, *kinds: int) -> list[LoadCommand]:
        return [command for command in self.commands if command.kind in kinds]

    def _section(self, segment: str, name: str) -> Any:
        return next(
            (s for s in self.sections if (text_of(s.segment), text_of(s.name)) == (segment, name)), None
        )

    def _section_at(self, address: int) -> Any:
        """The section that starts there, else the rest of the one in the file that holds the address."""
        starting = (s for s in self.sections if s.addr == address and s.size)
        holding = (
            _part(s, address - s.addr, s.addr + s.size - address)
            for s in self.sections
            if s.offset and s.addr < address < s.addr + s.size
        )
        return next(starting, None) or next(holding, None)

    def _contents(self, section: Any) -> Blob:
        return self.data.slice(section.offset, section.size)

    def _warn(self, command: LoadCommand, message: str) -> None:
        self.problems.append(Problem(command.offset, message, "warning"))

    def _fault(self, offset: int, message: str) -> DecodeError:
        return DecodeError(f"{self.name}: at {offset:#x}: {message}", offset)
