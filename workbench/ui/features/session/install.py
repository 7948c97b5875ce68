"""The project that the window works in, and the open captures and edits that it keeps."""

from pathlib import Path

from workbench.ui.shell.context import Context
from workbench.ui.shell.restoring import SessionRestorer

_FILTERS = "Projects (*.anewb);;All files (*)"


def install(context: Context) -> None:
    def switch(path: Path | None) -> None:
        from workbench.notebook.project import Project

        if path is not None:
            with Project(path) as project:  # what is no project is refused before this window goes
                if not path.exists():
                    project.create()
                project.open_captures.all()
            context.project_chosen.emit(path)

    context.shared(SessionRestorer)
    context.add_action(
        "project.new",
        "&New Project…",
        lambda: switch(context.dialogs.ask_save_path("New Project", "project.anewb", _FILTERS)),
        menu="File",
        group=70,
        tip="Start a project of its own for other notes, fields and captures",
    )
    context.add_action(
        "project.open",
        "Open &Project…",
        lambda: switch(context.dialogs.ask_open_path("Open Project", _FILTERS)),
        menu="File",
        group=70,
        tip="Work in another project; this one keeps its notes, open captures and edits",
    )
