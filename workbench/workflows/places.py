"""From what a user says that a note is on, a file or a name, to its anchor."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

from captures.coreml import refuse_model
from captures.source import CaptureBytes
from decoders.fields.field import Space
from decoders.progress import Progress, no_progress
from workbench.notebook.entries.anchors import NUMBERING, Anchor
from workbench.notebook.entries.places import find_anchor
from workbench.notebook.project import Project
from workbench.notebook.store.connection import ProjectError
from workbench.workflows import opening as workspace

Part = tuple[Literal["task", "events", "bytes"], range]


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
    table = workspace.field_table(project.path)
    known = [] if os.path.isfile(name) else project.captures.named(name)
    if len(known) > 1:
        hashes = ", ".join(capture.sha256[:12] for capture in known)
        raise ProjectError(f"the project has several captures called {name}: give one's hash ({hashes})")
    if not (known or os.path.isfile(name)):
        refuse_model(name)
        if part or os.sep in name:
            raise ProjectError(f"there is no file called {name}, and the project has no such capture")
        return find_anchor(table, name, generation, space)
    if known and not (part or submit):
        return Anchor("capture", known[0].sha256)
    path = project.captures.file(known[0].sha256, progress) if known else Path(name)
    generation = generation or (known[0].bare_generation if known else None)
    source = CaptureBytes.from_path(path)
    capture = workspace.open_source(source, table=table, generation=generation, progress=progress)
    shown = workspace.as_program(capture, submit) if part or submit else capture
    if submit and shown is capture:
        raise ProjectError(f"{name} is not a recording, so it has no submit {submit}")
    if part:
        _check_part(shown, source, part)
    sha256 = project.captures.add(source, capture, progress=progress).sha256
    if part is None:
        return Anchor("capture", sha256, submit)
    kind, span = part
    anchor = Anchor(kind, sha256, submit, span.start, len(span))
    return replace(anchor, numbering=NUMBERING) if kind == "events" else anchor


def _check_part(capture: object, source: CaptureBytes, part: Part) -> None:
    from captures.trace import Trace
    from decoders.program import Program

    kind, span = part
    count = 0
    if isinstance(capture, Program):
        count = {"task": len(capture.chain), "bytes": len(capture.data)}.get(kind, 0)
    elif kind == "bytes":
        count = source.size
    elif kind == "events" and isinstance(capture, Trace):
        count = len(capture)
    if span.stop > count:
        noun = kind.removesuffix("s")
        raise ProjectError(
            f"{source.name} has no {noun} {span.stop - 1}: it has {count:,} {noun}s, counted from 0"
        )
