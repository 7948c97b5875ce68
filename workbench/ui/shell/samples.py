"""Opening the synthetic samples."""

from __future__ import annotations

from pathlib import Path

from decoders.errors import WorkbenchError
from decoders.progress import Progress
from workbench import folders
from workbench.demo import SAMPLES, Sample
from workbench.ui.shell.context import Context


def open_samples(context: Context, *file_names: str) -> None:
    """Write samples into the cache folder and open them. Two are opened as a comparison."""
    chosen = [sample for name in file_names for sample in SAMPLES if sample.file_name == name]

    def write(progress: Progress) -> list[Path]:
        return [_write(sample) for sample in chosen]

    context.jobs.submit(
        write,
        label="Making the sample",
        on_done=lambda paths: context.opener.open_paths(paths, compare=len(paths) == 2),
    )


def _write(sample: Sample) -> Path:
    folder = folders.cache_folder() / "samples"
    try:
        return sample.write(folder)
    except WorkbenchError:  # an earlier version's sample is in the way
        (folder / sample.file_name).unlink(missing_ok=True)
        return sample.write(folder)
