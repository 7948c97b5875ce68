"""The notebook as a pane is lent it: it knows the window's open programs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from decoders.fields.field import Field
from workbench.plugin_services.notebook import Notebook
from workbench.plugin_services.programs import OpenProgram
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.keeping import capture_of

if TYPE_CHECKING:
    from workbench.ui.shell.context import Context

_Result = TypeVar("_Result")


class WindowNotebook(Notebook):
    _added_fields = False

    @classmethod
    def lend(cls, context: Context, work: Callable[[Notebook], _Result]) -> _Result:
        """Call it on a worker."""
        with cls(context.project_path) as notebook:
            try:
                return work(notebook)
            finally:
                if notebook._added_fields:
                    context.jobs.post(context.reload_fields)

    def add_field(self, field: Field, evidence: str, *, tags: Iterable[str] = ()) -> Field:
        added = super().add_field(field, evidence, tags=tags)
        self._added_fields = True
        return added

    def _keep(self, capture: Path | OpenProgram, submit: int) -> tuple[str, int]:
        if not isinstance(capture, ProgramDocument):
            return super()._keep(capture, submit)
        return capture_of(self._project, capture), capture.submit
