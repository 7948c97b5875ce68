"""Adding an open document's capture to the project. These read whole files, so they are for workers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.ui.shell.documents import Document, ProgramDocument

if TYPE_CHECKING:
    from captures.source import CaptureBytes
    from workbench.notebook.project import Project


def can_be_kept(document: Document) -> bool:
    """A view that was derived from a capture, such as a program seen as a trace, has no bytes of its own."""
    return not document.loading and (document.source is not None or isinstance(document, ProgramDocument))


def capture_of(project: Project, document: Document, progress: Progress = no_progress) -> str:
    """The hash of the document's bytes as they were opened, which the project holds from now on."""
    with document.keeping:
        if sha256 := document.kept_as:
            return sha256
        capture = document.original if isinstance(document, ProgramDocument) else document.capture
        source = source_of(document)
        name = source.name if source.path else document.name
        sha256 = project.captures.add(source, capture, name=name, progress=progress).sha256
        if document.source in (source, None):  # a log can have grown meanwhile
            document.kept_as = sha256
        return sha256


def source_of(document: Document) -> CaptureBytes:
    from captures.source import CaptureBytes
    from workbench.workflows.saving import file_form

    if document.source is not None:
        return document.source
    if not isinstance(document, ProgramDocument):
        raise WorkbenchError(f"{document.name} is not in a file as it is shown: save it, and open that file")
    if document.path and document.stamp is not None and document.stamp == document.origin.stamp():
        return CaptureBytes.from_path(document.path)
    return CaptureBytes.from_bytes(file_form(document.original).view(), document.name)
