"""The notebook: comments, bookmarks, search, user fields, and sharing the project."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QWidget

from decoders.fields.field import Space
from workbench.ui.features.notebook import entry_commands, project_commands
from workbench.ui.features.notebook.earlier_logs import EarlierLogs
from workbench.ui.features.notebook.search_box import SearchBox
from workbench.ui.features.notebook.state import NotebookState, can_hold_notes
from workbench.ui.features.replay.session import replays
from workbench.ui.shell.context import Context
from workbench.ui.shell.selection import Selection
from workbench.ui.widgets.text import menu_text

if TYPE_CHECKING:
    from workbench.notebook.entries.content import Content
    from workbench.ui.features.notebook.pane import NotebookPane

_BOOKMARK_KEYS = "1234567890"
_Command = Callable[[Context], object]


def install(context: Context) -> None:
    state, box = context.shared(NotebookState), context.shared(SearchBox)

    def count_notes(selection: Selection) -> int:
        from workbench.ui.features.notebook import anchoring

        return anchoring.count_notes(state.index, selection) if state.index else 0

    def build_section() -> QWidget:
        from workbench.ui.features.notebook.section import NotesSection

        return NotesSection(context)

    def build_pane() -> NotebookPane:
        from workbench.ui.features.notebook.pane import NotebookPane

        return NotebookPane(context)

    context.hooks.count_notes = count_notes
    context.shared(EarlierLogs)
    replays(context).finished.connect(context.shared(NotebookState).refresh)
    context.hooks.add_inspector_section(
        "Notes",
        build_section,
        applies=lambda selection: state.index and (selection.document or selection.register),
        order=20,
    )
    context.add_toolbar_widget("search", box)
    tip = "Search notes, fields, captures and experiments"
    context.add_action(
        "notebook.search", "&Search…", box.begin, menu="Notebook", group=5, tip=tip, shortcut="Ctrl+K"
    )
    _add_selection_actions(context, state)
    _add_bookmark_actions(context, state)
    _add_entry_actions(context, state)
    _add_project_actions(context)
    tip = "Show the notes, findings, hypotheses and experiments"
    pane = context.add_pane("notebook", "Notebook", build_pane, tip=tip, order=20)
    pane.follows_tabs = False
    box.textEdited.connect(lambda: pane.present())
    box.returnPressed.connect(lambda: pane.present().go_to_hit())


def _rerun(context: Context) -> None:
    from workbench.ui.features.notebook.experiments import rerun

    rerun(context)


def _show_reference(context: Context) -> None:
    from workbench.ui.features.notebook.jumping import show_reference

    show_reference(context)


def _show_coverage(context: Context) -> None:
    from workbench.ui.features.notebook.coverage import show_coverage

    show_coverage(context)


def _add_selection_actions(context: Context, state: NotebookState) -> None:
    def add(name: str, text: str, command: _Command, tip: str, shortcut: str, **more: Any) -> None:
        run = partial(command, context)
        more |= {"menu": "Notebook", "group": 10, "context_menu": True}
        context.add_action(f"notebook.{name}", text, run, tip=tip, shortcut=shortcut, **more)

    def has_place() -> object:
        return context.selection.current.register or can_hold_notes(context.document)

    add(
        "comment",
        "&Comment…",
        entry_commands.comment,
        "Write a note, finding or hypothesis on the selection",
        ";",
        icon="note",
    )
    add(
        "bookmark",
        "Toggle &Bookmark",
        entry_commands.toggle_bookmark,
        "Bookmark the selection",
        "Ctrl+B",
        enabled=has_place,
    )
    tip = "Name the selected register or bits, or rename or correct the selected field"
    add(
        "name",
        "&Name…",
        entry_commands.name,
        tip,
        "N",
        enabled=lambda: context.selection.current.register,
    )
    add(
        "name_register",
        "Name Re&gister…",
        entry_commands.name_register,
        "Name or rename the selected register, at any address",
        "Shift+N",
        enabled=lambda: (key := context.selection.current.register) and key.space is not Space.HEADER,
    )


def _add_bookmark_actions(context: Context, state: NotebookState) -> None:
    def has_bookmark(number: int) -> bool:
        return state.index is not None and number < len(state.index.bookmarks)

    context.actions.menu("Notebook/Go to Bookmark", group=10)
    jumps = [
        context.add_action(
            f"notebook.bookmark{number + 1}",
            f"Bookmark {number + 1}",
            partial(entry_commands.go_to_bookmark, context, number),
            menu="Notebook/Go to Bookmark",
            tip=f"Go to bookmark {number + 1}",
            shortcut=f"Ctrl+{key}",
            enabled=partial(has_bookmark, number),
        )
        for number, key in enumerate(_BOOKMARK_KEYS)
    ]

    def retitle() -> None:
        marks = state.index.bookmarks if state.index else []
        for number, action in enumerate(jumps):
            action.setText(
                menu_text(marks[number].title[:60]) if number < len(marks) else f"Bookmark {number + 1}"
            )
        context.actions.refresh()

    state.changed.connect(retitle)


def _add_entry_actions(context: Context, state: NotebookState) -> None:
    def add(name: str, text: str, tip: str, command: _Command, enabled: Callable[[], object]) -> None:
        context.add_action(
            f"entry.{name}",
            text,
            partial(command, context),
            menu="Notebook/Selected Entry",
            tip=tip,
            enabled=enabled,
        )

    def when(test: Callable[[Content], object], deleted: bool = False) -> Callable[[], object]:
        return lambda: state.entry and state.entry.content.deleted == deleted and test(state.entry.content)

    context.actions.menu("Notebook/Selected Entry", group=20)
    add("go", "Go To", "Go to what it is on", entry_commands.go, lambda: state.hit and state.hit.place)
    tip = "Run this experiment again, with its edits and inputs"
    add("rerun", "Rerun", tip, _rerun, when(lambda c: c.run))
    tip = "Give this as the evidence for a finding or a hypothesis"
    add(
        "cite",
        "Cite…",
        tip,
        entry_commands.cite,
        when(lambda c: c.kind in ("experiment", "benchmark", "finding")),
    )
    for name, status in (("confirm", "confirmed"), ("reject", "rejected"), ("reopen", "open")):
        enabled = when(partial(_could_become, status))
        tip = f"Mark this hypothesis as {status}, with the reason"
        add(name, f"{name.title()}…", tip, partial(entry_commands.set_status, status=status), enabled)
    add("edit", "Edit…", "Change this entry; its history keeps what it was", entry_commands.edit, when(bool))
    add(
        "report", "Report…", "Export it with its evidence as one HTML file", entry_commands.report, when(bool)
    )
    add("delete", "Delete", "Delete this entry; that can be undone", entry_commands.delete, when(bool))
    add(
        "restore",
        "Restore",
        "Bring back this deleted entry",
        entry_commands.restore,
        when(bool, deleted=True),
    )
    context.add_action(
        "notebook.undo_delete",
        "&Undo Delete",
        partial(entry_commands.undo_delete, context),
        menu="Notebook",
        group=20,
        tip="Bring back the entry or field that was deleted last",
        shortcut="Ctrl+Alt+Z",
        enabled=lambda: state.deleted,
    )


def _could_become(status: str, content: Content) -> bool:
    return content.kind == "hypothesis" and content.status != status


def _add_project_actions(context: Context) -> None:
    def add(name: str, text: str, command: _Command, tip: str, menu: str = "File", group: int = 60) -> None:
        context.add_action(name, text, partial(command, context), menu=menu, group=group, tip=tip)

    tip = "List every field with its evidence and notes"
    add("fields.reference", "&Register Reference", _show_reference, tip, "Notebook", 30)
    tip = "Rank the bits that are set in the project's captures but have no name"
    add("fields.coverage", "Unnamed Bi&ts", _show_coverage, tip, "Notebook", 30)
    tip = "Group the registers from a base address on into a device, or change the selected register's device"
    add("fields.device", "&Device…", entry_commands.place_device, tip, "Notebook", 30)
    tip = "Read names from m1n1's register classes, or from a JSON export of the field table"
    add("fields.import", "&Import Register Map…", project_commands.import_map, tip, "Notebook", 30)
    tip = "Write the field table as JSON, Markdown, a C header or m1n1 register classes"
    add("fields.export", "Export &Field Table…", project_commands.export_fields, tip, "Notebook", 30)
    tip = "Merge a bundle into the project, or add captures without opening them"
    add("project.import", "&Import Bundle or Captures…", project_commands.import_files, tip)
    tip = "Merge a text export into the project, or add every capture under a folder"
    add("project.import_folder", "Import Folder…", project_commands.import_folder, tip)
    tip = "Write the project's entries, fields, experiments and captures as one file to share"
    add("project.export", "Export Bundle…", project_commands.export_bundle, tip)
    tip = "Write the project as a folder of Markdown, to keep and merge in git"
    add("project.export_text", "Export as Text…", project_commands.export_text, tip)
    tip = "Find large captures that the project only refers to, after they have moved"
    add("project.locate", "Locate Moved Captures…", project_commands.locate, tip)
