"""Saving the comparison in front, of programs or of traces, as a web page."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from decoders.progress import Progress
from workbench.files import write_file
from workbench.notebook.entries.note_index import NoteIndex, read_notes
from workbench.ui.shell.context import Context

_Result = TypeVar("_Result")


def export_report(context: Context, result: _Result, to_page: Callable[[_Result, NoteIndex], str]) -> None:
    path = context.dialogs.ask_save_path("Export Report", "comparison.html", "HTML (*.html)")
    if path is None:
        return
    captures = context.documents.paths()

    def write(progress: Progress) -> None:
        page = to_page(result, read_notes(context.project_path))
        write_file(path, page.encode("utf-8", "replace"), inputs=captures)

    context.jobs.submit(
        write, label="Writing the report", on_done=lambda _: context.show_status(f"Wrote {path}")
    )
