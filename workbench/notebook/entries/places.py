"""From what a user calls a place, such as `PE.Cfg.OpMode` or a file, to an anchor."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from decoders.fields.additions import check_place
from decoders.fields.built_in import ANE_BYTES, M1_BASE, beyond_the_ane
from decoders.fields.field import Field, FieldError, Register, RegisterKey, Space
from decoders.fields.table import PROGRAM_SPACES, FieldTable
from decoders.generations import GENERATIONS, H13
from decoders.progress import Progress, no_progress
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.store.connection import ProjectError

if TYPE_CHECKING:
    from workbench.notebook.project import Project

Part = tuple[Literal["task", "events", "bytes"], range]
_BARE_ADDRESS = re.compile(r"\$?((?=[a-f]*[0-9])[0-9a-f]{2,16})h?", re.IGNORECASE)


def find_field(table: FieldTable, name: str, generation: str | None = None) -> Field:
    """A field of any register. With no generation, of the first that has the name."""
    for each in [generation] if generation else [g.name for g in GENERATIONS]:
        for spaces in (PROGRAM_SPACES, (Space.PHYSICAL,), (Space.MMIO,)):
            if table.matching_fields(name, each, spaces):
                return table.find(name, each, spaces)
    return table.find(name, generation or "H13", tuple(Space))


def find_register(table: FieldTable, name: str, generation: str, space: Space | None = None) -> Register:
    """A register by name, by address, or as `DEVICE+OFFSET`. An MMIO address may be the one in a log."""
    device, _, offset = name.partition("+")
    if (found := table.devices.named(device)) and (relative := RegisterKey.parse(offset)):
        name, space = hex(found[1].base + relative.address), Space.PHYSICAL
    name = _with_radix(table, name, generation, space)
    key = RegisterKey.parse(name, space or Space.TASK)
    if key is None:
        choices = [(space,)] if space else [PROGRAM_SPACES, (Space.PHYSICAL,), tuple(Space)]
        spaces = next(
            (each for each in choices if table.matching_registers(name, generation, each)), choices[-1]
        )
        return table.find_register(name, generation, spaces)
    if key.space is Space.MMIO or (space is None and key.address >= H13.address_limit):
        key = _in_logs(table, key.address)
    if key.space not in PROGRAM_SPACES and generation != H13.name:
        raise FieldError(f"{key} is no task register, and all others belong to H13: leave out the generation")
    check_place(generation, key)
    return table.register(generation, key)


def _in_logs(table: FieldTable, address: int) -> RegisterKey:
    """The register that a trace shows for an offset from the ANE's base, or for an address in a log."""
    from captures.trace.bases import KNOWN_BASES
    from captures.trace.places import ane_key

    physical = RegisterKey(Space.PHYSICAL, address)
    if table.has_register(H13.name, physical):
        return physical
    if address < ANE_BYTES:
        return beyond_the_ane(ane_key(address))
    if base := next((base for base in KNOWN_BASES if 0 <= address - base < ANE_BYTES), None):
        key = ane_key(address - base)
        in_device = table.devices.at(physical) and not table.has_register(H13.name, key)
        return physical if in_device or address % 4 else key
    return beyond_the_ane(ane_key(address - M1_BASE))  # the power words lie below the base


def _with_radix(table: FieldTable, name: str, generation: str, space: Space | None) -> str:
    """`c804` and `08800` are hex. `8800` may be decimal, so the reading that lies in a block is taken."""
    bare = _BARE_ADDRESS.fullmatch(name.strip())
    if not bare or table.matching_fields(name, generation, tuple(Space)):
        return name
    if not name.isdecimal() or name.startswith("0"):
        return f"0x{bare[1]}"
    readings = (int(name, 16), int(name))
    keys = (RegisterKey(space or Space.TASK, address) for address in readings if address % 4 == 0)
    known = [key.address for key in keys if table.register(generation, key).block]
    if len(known) == 1:
        return hex(known[0])
    raise FieldError(f"{name} may be hex or decimal: write {readings[0]:#x} or {readings[1]:#x}")


def find_place(
    project: Project,
    name: str,
    *,
    part: Part | None = None,
    generation: str | None = None,
    space: Space | None = None,
    submit: int = 0,
    progress: Progress = no_progress,
) -> Anchor:
    """A file, which joins the project; else a capture that it holds; else a field or a register."""
    from workbench.workflows import opening as workspace

    table = workspace.field_table(project.path)
    known = [] if os.path.isfile(name) else project.captures.named(name)
    if len(known) > 1:
        hashes = ", ".join(capture.sha256[:12] for capture in known)
        raise ProjectError(f"the project has several captures called {name}: give one's hash ({hashes})")
    if not (known or os.path.isfile(name)):
        if part or os.sep in name:
            raise ProjectError(f"there is no file called {name}, and the project has no such capture")
        return _in_table(table, name, generation, space)
    if known and not (part or submit):
        return Anchor("capture", known[0].sha256)
    path = project.captures.file(known[0].sha256, progress) if known else Path(name)
    generation = generation or (known[0].bare_generation if known else None)
    capture = workspace.open_capture(path, table=table, generation=generation, progress=progress)
    shown = workspace.as_program(capture, submit) if part or submit else capture
    if submit and shown is capture:
        raise ProjectError(f"{name} is not a recording, so it has no submit {submit}")
    if part:
        _check_part(shown, path, part)
    sha256 = project.captures.add(path, capture, progress=progress).sha256
    return (
        Anchor(part[0], sha256, submit, part[1].start, len(part[1]))
        if part
        else Anchor("capture", sha256, submit)
    )


def _in_table(table: FieldTable, name: str, generation: str | None, space: Space | None) -> Anchor:
    chip = generation or "H13"
    name = _with_radix(table, name, chip, space)
    names_register = table.matching_registers(name, chip, tuple(Space))
    if RegisterKey.parse(name) or (names_register and not table.matching_fields(name, chip, tuple(Space))):
        return Anchor.on_register(chip, find_register(table, name, chip, space).key)
    try:
        return Anchor.on_field(find_field(table, name, generation))
    except FieldError as error:
        if "ambiguous" in str(error):
            raise
        raise FieldError(f"no file, capture or register is called {name!r}, and {error}") from None


def _check_part(capture: object, path: Path, part: Part) -> None:
    from captures.trace import Trace
    from decoders.program import Program

    kind, span = part
    count = 0
    if isinstance(capture, Program):
        count = {"task": len(capture.chain), "bytes": len(capture.data)}.get(kind, 0)
    elif kind == "bytes":
        count = path.stat().st_size
    elif kind == "events" and isinstance(capture, Trace):
        count = len(capture)
    if span.stop > count:
        noun = kind.removesuffix("s")
        raise ProjectError(
            f"{path.name} has no {noun} {span.stop - 1}: it has {count:,} {noun}s, counted from 0"
        )
