"""Exporting the project, as a bundle or as a folder of text."""

from pathlib import Path
from typing import Literal

from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.notebook.project import Project
from workbench.notebook.sharing.exchange import CaptureChoice, Exported, export_bundle
from workbench.notebook.sharing.folder_export import export_folder

ExportFormat = Literal["bundle", "text"]

_WRITERS = {"bundle": export_bundle, "text": export_folder}
_OTHER_SUFFIXES = (
    *(
        ".md",
        ".markdown",
        ".txt",
        ".text",
        ".rst",
        ".html",
        ".htm",
        ".pdf",
        ".json",
        ".jsonl",
        ".csv",
        ".tsv",
    ),
    *(".yaml", ".yml", ".xml", ".h", ".py", ".tar", ".gz", ".tgz", ".xz", ".zst", ".7z"),
)


def export_project(
    project: Project,
    path: Path,
    format_name: ExportFormat | None = None,
    captures: CaptureChoice = "stored",
    progress: Progress = no_progress,
) -> Exported:
    """With no format, a folder gets text, and any other name a bundle unless it promises something else."""
    if format_name != "bundle" and not path.is_dir() and path.suffix.lower() in _OTHER_SUFFIXES:
        raise WorkbenchError(
            f"an export is not a {path.suffix} file. For Markdown, give a folder and --format text; "
            f"for a bundle, a name such as {path.stem}.zip"
        )
    format_name = format_name or ("text" if path.is_dir() else "bundle")
    if format_name not in _WRITERS:
        raise WorkbenchError(f"the format of an export is bundle or text, not {format_name!r}")
    if format_name == "bundle" and path.is_dir():
        raise WorkbenchError(f"{path} is a folder, and a bundle is one file: choose another name")
    return _WRITERS[format_name](project, path, captures, progress)
