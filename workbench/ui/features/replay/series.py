"""What the window's sweeps and bisections share: running in the background, and the notice after a crash."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from decoders.errors import WorkbenchError
from workbench.ui.features.targets import current_targets

if TYPE_CHECKING:
    from decoders.progress import Progress
    from workbench.replay.job import Target
    from workbench.replay.series.runner import Series
    from workbench.ui.shell.context import Context
    from workbench.ui.shell.jobs import BackgroundJob
    from workbench.workflows.experiments import ExperimentLog

_REFRESH_SECONDS = 0.1


def start_series(
    context: Context,
    series: Series,
    title: str,
    run: Callable[[Target, ExperimentLog, Progress, Callable[[], None]], object],
    on_change: Callable[[], object],
    on_end: Callable[[], object],
) -> BackgroundJob:
    """Call `run(target, log, progress, on_result)` on a worker. Whatever ends it early is in `stopped`."""
    from workbench.workflows.experiments import ExperimentLog

    targets, due = current_targets(context), 0.0

    def on_result() -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + _REFRESH_SECONDS
            context.jobs.post(on_change)

    def ended(why: str = "") -> None:
        series.stopped = series.stopped or why
        on_end()

    def failed(error: Exception) -> None:
        ended(str(error))
        if not isinstance(error, WorkbenchError):
            context.show_error(f"The {series.noun} failed", error)

    return context.jobs.submit(
        lambda progress: run(
            targets.target(series.target), ExperimentLog(context.project), progress, on_result
        ),
        label=title,
        on_done=lambda _: ended(),
        on_error=failed,
        on_cancel=lambda: ended("it was cancelled"),
    )


def announce_crashes(
    context: Context, folder: Path, advice: str, button: str, show: Callable[[], object]
) -> None:
    """Say which case was running when the last of the folder's journals was cut short."""

    def look(_: object) -> list[str]:
        from workbench.replay.series.case_journal import unfinished

        histories = unfinished(folder).values()
        return [f"{h.header.title} was cut short during {h.running.label}." for h in histories if h.running]

    def announce(crashes: list[str]) -> None:
        for text in crashes[-1:]:
            context.notify(f"{text} {advice}".strip(), "warning", button, show)

    if any(folder.glob("*")):
        context.jobs.submit(look, label="Looking for unfinished work", on_done=announce)
