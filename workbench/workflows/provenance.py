"""Where a compiled program came from: its model, MIL, chip and macOS version.

That is a note on the capture, so it is searched, exported and shared as any note is.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from decoders import limits
from decoders.program import Program
from decoders.progress import Progress
from workbench.folders import project_path
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.store.cells import storable

if TYPE_CHECKING:
    from workbench.coreml.compiler import Compiled
    from workbench.notebook.project import Project

TAG = "compiled"
_MIL_BLOCK = re.compile(r"^(?P<fence>`{3,})mil\n(?P<mil>.*)^(?P=fence)$", re.MULTILINE | re.DOTALL)
_FACT = re.compile(r"^- (?P<name>\w+): (?P<ticks>`+) (?P<value>.*) (?P=ticks)$", re.MULTILINE)
_ROOM_FOR_FACTS = 16_000
_CUT = "\n// The rest is past the limit for a note.\n"


@dataclass(frozen=True)
class Provenance:
    facts: dict[str, str]  # Model, Chip, macOS, Mac and Compiler
    mil: str  # empty for a neural network, which has none

    @property
    def summary(self) -> str:
        model, chip, compiler, macos = (
            self.facts.get(name, "?") for name in ("Model", "Chip", "Compiler", "macOS")
        )
        return f"{Path(model).name}, compiled for {chip} by {compiler} on macOS {macos}"

    def to_json(self) -> dict[str, str]:
        return {name.lower(): value for name, value in self.facts.items()} | {"mil": self.mil}


def remember_provenance(project: Project, compiled: Compiled, file: Path | None, progress: Progress) -> None:
    """Add the program to the project, from `file` if it was written to one. Doing it again adds nothing."""
    if compiled.program is None:
        return  # the project holds only what can be opened
    source = file if file and file.is_file() else bytes(compiled.data)
    # Each variant's file is model.hwx, so those go by their folders' names.
    name = file.name if file and file.stem != "model" else compiled.program.name
    sha256 = project.captures.add(source, compiled.program, name=name, progress=progress).sha256
    text = storable(_note(compiled))
    if all(entry.content.text != text for entry in project.entries.on_capture(sha256)):
        project.entries.add(text, anchor=Anchor("capture", sha256), tags=[TAG])


def provenance_of(project: Project, sha256: str) -> Provenance | None:
    """The latest, if the capture was compiled here or came in a bundle with its note."""
    notes = [entry.content.text for entry in project.entries.on_capture(sha256) if TAG in entry.content.tags]
    return next(filter(None, map(read_note, reversed(notes))), None)


def find_provenance(program: Program, project: str | Path | None) -> Provenance | None:
    """Of a program as it is in its file. That is hashed only if the project has compiled any."""
    if not project_path(project).exists():  # spares the import, which is slow
        return None
    from workbench.notebook.project import Project

    with Project(project) as opened:
        return provenance_of(opened, program.data.sha256()) if TAG in opened.entries.tags() else None


def read_note(text: str) -> Provenance | None:
    """The user may have added to it."""
    block = (
        _MIL_BLOCK.match(text, opening.start()) if (opening := re.search("(?m)^`{3,}+mil$", text)) else None
    )
    head = text[: block.start() if block else None][:_ROOM_FOR_FACTS]
    facts = {fact["name"]: fact["value"] for fact in _FACT.finditer(head)}
    return Provenance(facts, block["mil"] if block else "") if facts else None


def _note(compiled: Compiled) -> str:
    facts = {
        "Model": str(compiled.model),
        "Chip": compiled.chip.name.upper(),
        "macOS": compiled.macos,
        "Mac": compiled.mac,
        "Compiler": compiled.compiler,
    }
    by = f" by {compiled.compiler}" if compiled.stand_in else ""
    lines = [f"Compiled from {_code(compiled.model.name)} for {facts['Chip']}{by}", ""]
    lines += [f"- {name}: {_code(value)}" for name, value in facts.items()]
    if mil := compiled.mil:
        room = limits.MAX_NOTE_CHARACTERS - _ROOM_FOR_FACTS
        mil = mil if len(mil) <= room else mil[:room] + _CUT
        mil = re.sub("`{64,}", "`" * 64, mil)
        fence = "``" + _ticks(mil)
        lines += ["", f"{fence}mil", mil.removesuffix("\n"), fence]
    return "\n".join(lines)


def _code(text: str) -> str:
    """Markdown that shows one line as it is."""
    line = re.sub("[\r\n]", " ", text[:1024])
    return f"{_ticks(line)} {line} {_ticks(line)}"


def _ticks(text: str) -> str:
    """More backticks than the text has in a row."""
    return "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
