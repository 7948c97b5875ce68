"""From the selection to the places that an entry could be on, and to the entries that are there."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from workbench.notebook.entries.anchors import NUMBERING, Anchor
from workbench.ui.features.notebook.state import can_hold_notes
from workbench.ui.shell.documents import Document
from workbench.ui.shell.keeping import capture_of
from workbench.ui.shell.selection import Selection

if TYPE_CHECKING:
    from workbench.notebook.entries.note_index import NoteIndex, NoteSummary
    from workbench.notebook.project import Project


def anchors_of(selection: Selection) -> list[Anchor]:
    """The most exact first. Their `capture` is empty while the document is still being stored."""
    document, task = selection.document, _task_in_file(selection)
    anchors, whole = [], Anchor("capture")
    if document is not None and can_hold_notes(document):
        whole = Anchor("capture", document.capture_id or "", document.origin.submit or 0)
        if span := selection.byte_range:
            anchors.append(replace(whole, kind="bytes", start=span.start, count=len(span)))
        if span := selection.events:
            anchors.append(
                replace(whole, kind="events", start=span.start, count=len(span), numbering=NUMBERING)
            )
        anchors += [whole] if task is None else [replace(whole, kind="task", start=task), whole]
    if selection.register is not None and selection.tensor is None:
        in_register = [register := Anchor.on_register(selection.generation, selection.register)]
        if selection.field is not None:
            in_register.insert(0, Anchor.on_field(selection.field))
        elif selection.bits is not None:
            in_register.insert(0, replace(register, kind="field", **selection.bits._asdict()))
        # Selecting bytes or an event also selects what they hold, but it is not what the user pointed at.
        pointed = selection.byte_range or (selection.events and selection.bits is None)
        position = 1 if pointed and anchors else 0
        seen_at = selection.events.start if selection.events else task or 0
        if selection.events:
            in_register = [replace(a, numbering=NUMBERING) for a in in_register]
        anchors[position:position] = [
            replace(a, capture=whole.capture, submit=whole.submit, start=seen_at) for a in in_register
        ]
    return anchors


def completed(project: Project, anchor: Anchor | None, document: Document | None) -> Anchor | None:
    """An anchor of `anchors_of` with its capture filled in. Call it on a worker."""
    if anchor is None or anchor.capture or anchor.in_register or document is None:
        return anchor
    return replace(anchor, capture=capture_of(project, document))


def notes_at(index: NoteIndex, anchor: Anchor, selection: Selection) -> list[NoteSummary]:
    """The entries on one of the selection's anchors."""
    if anchor.kind == "field":
        return index.on_field(selection.field) if selection.field else index.on_bits(anchor.field_key)
    if anchor.kind == "register":
        return index.on_register(anchor.generation, anchor.register_key)
    stored = selection.document.stored_ids if selection.document else ()
    shown = selection.document.capture if selection.document else None
    return [
        note
        for capture in dict.fromkeys([*stored, anchor.capture])
        for note in index.on_range(capture, anchor.submit, anchor.kind, anchor.span, shown)
    ]


def count_notes(index: NoteIndex, selection: Selection) -> int:
    """On the one thing that a row stands for. Views ask as they paint."""
    if selection.field is not None:
        return len(index.on_field(selection.field))
    anchors = anchors_of(selection)
    return len(notes_at(index, anchors[0], selection)) if anchors else 0


def notes_around(index: NoteIndex, selection: Selection) -> list[NoteSummary]:
    """What the inspector lists: those on the selection first, newest first, then those on what holds it."""
    anchors = anchors_of(selection)
    found: dict[int, NoteSummary] = {}
    in_register = any(anchor.in_register for anchor in anchors)
    for anchor in anchors:
        if in_register and anchor.kind in ("task", "capture"):
            continue
        for note in reversed(notes_at(index, anchor, selection)):
            if not (selection.bits and anchor.kind == "register" and note.anchor.kind == "field"):
                found.setdefault(note.id, note)
    return list(found.values())


def _task_in_file(selection: Selection) -> int | None:
    document, task = selection.program_document, selection.task
    return None if document is None or task is None else document.origin_of(task)
