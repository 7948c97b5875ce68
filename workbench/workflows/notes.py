"""Writing an entry in the notebook."""

from collections.abc import Callable, Iterable, Sequence

from workbench.notebook.entries.anchors import Anchor
from workbench.notebook.entries.content import Entry, Measurement
from workbench.notebook.entries.entry_store import check_written
from workbench.notebook.project import Project


def add_note(
    project: Project,
    find_place: Callable[[], Anchor | None],
    text: str,
    kind: str = "note",
    *,
    status: str = "",
    reason: str = "",
    tags: Iterable[str] = (),
    cites: Sequence[int] = (),
    measurement: Measurement | None = None,
) -> Entry:
    """`find_place` may add a file to the project, so it is called only once the rest has been checked."""
    kind, status = kind.lower(), status.lower()
    check_written(text, kind, status)
    project.entries.uids(cites)
    return project.entries.add(
        text,
        kind,
        anchor=find_place(),
        status=status,
        tags=tags,
        cites=cites,
        reason=reason,
        measurement=measurement,
    )
