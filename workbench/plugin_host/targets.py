"""A plugin's replay target, whose crash switches the plugin off."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.plugin_host.discovery import Plugin
from workbench.plugin_host.host import PluginHost

if TYPE_CHECKING:
    from workbench.replay.job import Job, JobResult, Target


@dataclass(frozen=True)
class PluginTarget:
    name: str
    target: Target
    host: PluginHost
    plugin: Plugin

    def run(self, job: Job, progress: Progress = no_progress) -> JobResult:
        """A crash is raised, not returned as a result: only the plugin could name that result's source."""
        from workbench.replay.job import JobResult

        with self.host.guard(self.plugin, f"running a job on {self.name}", (WorkbenchError, OSError)):
            result = self.target.run(job, progress)
            if not isinstance(result, JobResult):
                raise TypeError(f"run() returned {type(result).__name__}, not a JobResult")
            return result

    def close(self) -> None:
        with self.host.attempt(self.plugin, f"closing {self.name}"):
            self.target.close()
