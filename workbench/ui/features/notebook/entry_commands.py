"""What the Notebook menu does to the selection and the selected entry. Dialogs load at first use."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QMenu

from decoders.fields.field import RegisterKey, Space
from workbench.files import write_file
from workbench.ui.features.notebook.state import NotebookState
from workbench.ui.shell.context import Context
from workbench.ui.widgets.text import menu_text

if TYPE_CHECKING:
    from workbench.notebook.entries.content import Entry

_MOST_CITERS = 15


def comment(context: Context) -> None:
    from workbench.ui.features.notebook.entry_dialog import EntryDialog

    EntryDialog(context).open()


def name(context: Context) -> None:
    """A whole register is given a name first, and then fields until all its bits have one."""
    from workbench.ui.features.notebook import field_dialog

    selection = context.selection.current
    assert selection.register is not None
    register = context.table.register(selection.generation, selection.register)
    if selection.bits or register.key.space is Space.HEADER or (register.is_named and register.unknown_mask):
        field_dialog.name_selection(context, selection)
    else:
        name_register(context)


def name_register(context: Context) -> None:
    from workbench.ui.features.notebook.register_dialogs import RegisterDialog

    selection = context.selection.current
    assert selection.register is not None
    RegisterDialog(context, context.table.register(selection.generation, selection.register)).open()


def place_device(context: Context) -> None:
    from workbench.ui.features.notebook.register_dialogs import DeviceDialog

    DeviceDialog(context, context.selection.current.register).open()


def toggle_bookmark(context: Context) -> None:
    from workbench.ui.features.notebook.anchoring import anchors_of, completed, notes_at

    state, selection = context.shared(NotebookState), context.selection.current
    anchor = anchors_of(selection)[0]
    here = notes_at(state.index, anchor, selection) if state.index else []
    if marked := next((note for note in here if note.kind == "bookmark" and note.anchor == anchor), None):
        _delete(context, marked.id)
        return
    state.write(
        "Adding a bookmark",
        lambda project: project.entries.add(
            "", "bookmark", anchor=completed(project, anchor, selection.document)
        ),
        lambda entry: context.show_status(f"Bookmarked {entry.place}"),
    )


def go_to_bookmark(context: Context, number: int) -> None:
    from workbench.ui.features.notebook import jumping

    index = context.shared(NotebookState).index
    assert index is not None
    jumping.go_to(context, index.bookmarks[number].anchor, where_seen=True)


def go(context: Context) -> None:
    from workbench.ui.features.notebook import jumping

    hit = context.shared(NotebookState).hit
    if hit and (anchor := jumping.anchor_of(hit)):
        jumping.go_to(context, anchor, where_seen=hit.kind == "bookmark")


def edit(context: Context) -> None:
    from workbench.ui.features.notebook import field_dialog
    from workbench.ui.features.notebook.entry_dialog import EntryDialog
    from workbench.ui.features.notebook.register_dialogs import DeviceDialog, RegisterDialog

    entry, table = _entry(context), context.table
    if naming := entry.content.register:
        RegisterDialog(context, table.register(naming.generation, naming.key)).open()
    elif device := entry.content.device:
        DeviceDialog(context, RegisterKey(Space.PHYSICAL, device.instances[0].base)).open()
    elif entry.content.definition is None:
        EntryDialog(context, entry).open()
    elif (defined := entry.content.definition.field()) in table.added:
        field_dialog.edit_field(context, table.field(defined.key) or defined)
    else:
        field_dialog.define_field(context, defined)


def set_status(context: Context, status: str) -> None:
    entry = _entry(context)
    reason = context.dialogs.ask_text(f"Hypothesis #{entry.id}", f"{entry.title}\n\nWhy is it {status}?")
    if reason is not None:
        context.shared(NotebookState).write(
            "Saving the hypothesis",
            lambda project: project.entries.edit(entry.id, status=status, reason=reason),
        )


def cite(context: Context) -> None:
    """Offer the newest hypotheses and findings that could rest on the selected entry, or a new one."""
    from workbench.ui.features.notebook.entry_dialog import EntryDialog

    state, evidence = context.shared(NotebookState), _entry(context)
    menu = QMenu(context.window)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def write_new(kind: str) -> None:
        EntryDialog(context, kind=kind, cites=[evidence.id]).open()

    def add_to(entry: Entry) -> None:
        state.write(
            "Citing",
            lambda project: project.entries.cite(entry.id, [evidence.id]),
            lambda _: context.show_status(f"#{entry.id} now cites #{evidence.id}"),
        )

    for kind in ("finding", "hypothesis"):
        menu.addAction(f"In a New {kind.title()}…", partial(write_new, kind))
    menu.addSeparator()
    for entry in state.project.entries.newest(("hypothesis", "finding"), _MOST_CITERS):
        if entry.id != evidence.id and evidence.uid not in entry.content.cites:
            menu.addAction(menu_text(f"In #{entry.id}: {entry.title[:60]}"), partial(add_to, entry))
    menu.popup(QCursor.pos())


def report(context: Context) -> None:
    from workbench.notebook.sharing.reports import entry_report

    entry, project = _entry(context), context.shared(NotebookState).project
    path = context.dialogs.ask_save_path(
        "Export Report", f"{entry.content.kind}-{entry.id}.html", "HTML (*.html)"
    )
    if path is not None:
        context.jobs.submit(
            lambda _: write_file(
                path, entry_report(project, entry.id).encode(), inputs=project.protected_files(path)
            ),
            label="Writing the report",
            on_done=lambda _: context.show_status(f"Wrote {path}"),
        )


def delete(context: Context) -> None:
    _delete(context, _entry(context).id)


def restore(context: Context) -> None:
    _restore(context, _entry(context).id)


def undo_delete(context: Context) -> None:
    _restore(context, context.shared(NotebookState).deleted[-1])


def _delete(context: Context, entry_id: int) -> None:
    state = context.shared(NotebookState)

    def announce(entry: Entry) -> None:
        state.deleted.append(entry_id)
        context.actions.refresh()
        context.show_status(
            f"Deleted {entry.content.kind} #{entry_id}. Notebook > Undo Delete brings it back"
        )

    state.write("Deleting", lambda project: project.set_deleted(entry_id), announce)


def _restore(context: Context, entry_id: int) -> None:
    state = context.shared(NotebookState)
    state.deleted = [number for number in state.deleted if number != entry_id]
    state.write(
        "Restoring",
        lambda project: project.set_deleted(entry_id, False),
        lambda entry: context.show_status(f"Restored {entry.content.kind} #{entry_id}"),
    )


def _entry(context: Context) -> Entry:
    entry = context.shared(NotebookState).entry
    assert entry is not None
    return entry
