"""The names that Apple's compiler takes for chips, and whether a file is a whole HWX for one of them."""

import re
from dataclasses import dataclass

from decoders.blob import Blob
from decoders.containers import decode_program, macho
from decoders.containers.hwx import looks_like_hwx
from decoders.errors import WorkbenchError
from decoders.generations import GENERATIONS
from decoders.program import Program

DEFAULT_CHIP = "h13"
OFFERED_CHIPS = {generation.name.lower(): generation.chips for generation in GENERATIONS}

# The cpusubtype of each one's output, from freedomtan/coreml_to_ane_hwx.
_SUBTYPES = {"h11": 1, "h12": 3, **{g.name.lower(): g.subtype for g in GENERATIONS}, "h19": 11, "h18g": 11}
_BY_PRODUCT = {
    product.lower(): name for name, chips in OFFERED_CHIPS.items() for product in chips.split(", ")
}
_NAME = re.compile(r"([a-z])([0-9]{1,3})[a-z]{0,3}")


@dataclass(frozen=True)
class Chip:
    """`name` is what the compiler is given, such as `h13` or `h13g`."""

    name: str

    @classmethod
    def parse(cls, text: str) -> "Chip":
        """Any name of the right form is passed on, since each macOS knows its own list."""
        name = text.strip().lower()
        if not _NAME.fullmatch(name := _BY_PRODUCT.get(name, name)):
            offered = ", ".join(f"{name.upper()} ({chips})" for name, chips in OFFERED_CHIPS.items())
            raise WorkbenchError(
                f"{text!r} names no chip: give {offered}, or another name that the Mac's compiler knows, "
                "such as h13g"
            )
        return cls(name)

    @property
    def family(self) -> str:
        """The name without its suffix."""
        return self.name.rstrip("abcdefghijklmnopqrstuvwxyz")

    def is_older_than(self, number: int) -> bool:
        return self.name.startswith("h") and int(self.family[1:]) < number


def check_output(data: Blob, name: str, chip: Chip) -> Program | None:
    """Raise WorkbenchError unless it is a whole HWX for the chip. None if its tasks cannot be decoded."""
    if not looks_like_hwx(data.read(0, 4)):
        raise WorkbenchError(f"{name} is not an HWX file")
    header, commands = macho.read_commands(data, name)
    _check_subtype(header.subtype, name, chip)
    segments = [command.parse(macho.SEGMENT_RECORD) for command in commands if command.kind == macho.SEGMENT]
    tables = [command.parse(macho.SYMTAB_RECORD) for command in commands if command.kind == macho.SYMTAB]
    if not segments:
        raise WorkbenchError(f"{name} has no segments")
    end = max([s.fileoff + s.filesize for s in segments] + [t.stroff + t.strsize for t in tables])
    if end > len(data):
        raise WorkbenchError(f"{name} is cut short: it has {len(data):,} of its {end:,} bytes")
    if all(generation.subtype != header.subtype for generation in GENERATIONS):
        return None
    program = decode_program(data.view(), name)
    program.require_intact("use")
    return program


def _check_subtype(subtype: int, name: str, chip: Chip) -> None:
    """A compiler may ignore a name that it does not know, and compile for some other chip."""
    expected = _SUBTYPES.get(chip.name, _SUBTYPES.get(chip.family))
    owner = next((other.upper() for other, number in _SUBTYPES.items() if number == subtype), None)
    if subtype != expected and (expected or owner):
        raise WorkbenchError(
            f"{name} is for {owner or 'an unknown chip'} (cpusubtype {subtype}), not for "
            f"{chip.name.upper()}; that macOS probably does not know {chip.name}"
        )
