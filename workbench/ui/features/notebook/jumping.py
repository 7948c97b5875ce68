"""Going to the place of an entry, a capture or a field, opening its capture if need be."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from captures.kinds import CaptureKind
from decoders.fields.bits import Bits
from decoders.fields.field import Field
from decoders.fields.table import PROGRAM_SPACES
from decoders.progress import Progress
from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.store.capture_store import MissingCapture, StoredCapture
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import Document, Origin, ProgramDocument
from workbench.ui.shell.selection import Selection

if TYPE_CHECKING:
    from workbench.notebook.search.finder import Hit


def anchor_of(hit: Hit) -> Anchor | None:
    found = hit.found
    if isinstance(found, Field):
        return Anchor.on_field(found)
    if isinstance(found, StoredCapture):
        return Anchor("capture", found.sha256)
    if naming := found.content.register:
        return Anchor.on_register(naming.generation, naming.key)
    definition = found.content.definition
    return Anchor.on_field(definition.field()) if definition else found.content.anchor


def go_to(context: Context, anchor: Anchor, *, where_seen: bool = False) -> None:
    """A field is shown in the capture in front, else where it was seen, else in the register reference.

    `where_seen` puts the capture in which it was seen first, as a bookmark wants.
    """
    if anchor.in_register and not (where_seen and anchor.capture):
        others = [] if anchor.capture else list(context.documents)
        for document in filter(None, (context.document, *others)):
            if selection := _in_register(context, anchor, document):
                context.reveal(selection)
                return
    if anchor.capture:
        with_capture(
            context, anchor.capture, anchor.submit, lambda document: _reveal(context, anchor, document)
        )
    else:
        show_reference(context, anchor)


def with_capture(context: Context, sha256: str, submit: int, then: Callable[[Document], object]) -> None:
    """Call `then` with the capture's document, which is opened from the project unless it is open."""
    for document in filter(None, (context.document, *context.documents)):
        same = (
            sha256 in (document.capture_id, *document.stored_ids) and (document.origin.submit or 0) == submit
        )
        if same and document.kind is not CaptureKind.RECORDING:
            then(document)
            return
    project = context.shared(NotebookState).project

    def find(progress: Progress) -> tuple[StoredCapture, Path]:
        captures = project.captures
        return captures.get(sha256), captures.longer_file(sha256, progress) or captures.file(sha256, progress)

    def open_found(found: tuple[StoredCapture, Path]) -> None:
        capture, path = found
        chosen = submit if capture.kind == "recording" else None
        origin = Origin(path, submit=chosen, generation=capture.bare_generation)
        name = capture.name if chosen is None else f"{capture.name} #{chosen}"
        context.opener.open_origin(origin, name, on_open=then)

    context.jobs.submit(
        find,
        label="Finding the capture",
        on_done=open_found,
        on_error=lambda error: report_missing(context, error),
    )


def report_missing(context: Context, error: Exception) -> None:
    """Show why a capture could not be had. One that has moved can be looked for."""
    if isinstance(error, MissingCapture):
        context.notify(f"Not found: {error}", "warning", "Locate…", context.actions["project.locate"].trigger)
    else:
        context.show_error("Cannot open the capture", error)


def _reveal(context: Context, anchor: Anchor, document: Document) -> None:
    selection: Selection | None = Selection(document)
    if anchor.in_register:
        selection = _in_register(context, anchor, document, seen=True)
    elif anchor.kind == "events":
        selection = _at_events(document, anchor.span_in(document.capture))
    elif isinstance(document, ProgramDocument) and anchor.kind == "bytes":
        from workbench.ui.features.program.places import select_bytes

        selection = select_bytes(document, anchor.span)
    elif anchor.kind == "bytes":
        selection = Selection(document, byte_range=anchor.span)
    elif isinstance(document, ProgramDocument) and len(document.program.chain):
        selection = Selection(document, _task_now(document, anchor.start))
    if selection is None:
        show_reference(context, anchor)
    else:
        context.reveal(selection)


def _at_events(document: Document, span: range) -> Selection:
    from captures.trace import Trace
    from workbench.ui.features.trace.moves import selection_of

    trace = document.capture
    if not isinstance(trace, Trace) or span.start >= len(trace):
        return Selection(document)
    return selection_of(document, trace[span.start], events=span[: len(trace) - span.start])


def _in_register(
    context: Context, anchor: Anchor, document: Document, seen: bool = False
) -> Selection | None:
    """The anchor's register or field in a document. None if the document has no such register."""
    from captures.trace import Trace

    place, key = register_selection(context, anchor), anchor.register_key
    if isinstance(document, ProgramDocument):
        program, current = document.program, context.selection.current
        if (
            program.generation != anchor.generation
            or key.space not in PROGRAM_SPACES
            or not len(program.chain)
        ):
            return None
        task = (
            _task_now(document, anchor.start)
            if seen
            else current.task
            if current.document is document
            else None
        )
        return replace(place, document=document, task=task or 0)
    trace = document.capture
    if not isinstance(trace, Trace) or (found := trace.places.find(key)) is None:
        return None
    event = anchor.span_in(trace).start
    if not seen or event >= len(trace):
        event = int((trace.place == found).argmax())
    return replace(place, document=document, events=range(event, event + 1), word=trace[event].value)


def register_selection(context: Context, anchor: Anchor) -> Selection:
    """The anchor's field, bits or register, in no capture."""
    if anchor.kind == "register":
        return Selection(register=anchor.register_key)
    field, bits = context.table.field(anchor.field_key), Bits(anchor.lsb, anchor.width)
    return Selection(register=anchor.register_key, field=field, bits=bits)


def _task_now(document: ProgramDocument, task_in_file: int) -> int:
    count = len(document.program.chain)
    moved = (task for task in range(count) if document.origin_of(task) == task_in_file)
    return next(moved, min(task_in_file, count - 1))


def show_reference(context: Context, anchor: Anchor | None = None) -> None:
    from workbench.ui.features.notebook.reference import open_reference

    reference = open_reference(context, partial(go_to, context))
    if anchor is not None:
        reference.go_to_anchor(anchor)
