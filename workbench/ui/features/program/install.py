"""The tab that shows a program, and what can be done with its selection short of editing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QGuiApplication

from captures.kinds import CaptureKind
from decoders.summary import brief
from workbench.ui.shell.context import Context
from workbench.ui.shell.documents import ProgramDocument
from workbench.ui.shell.selection import Selection
from workbench.ui.shell.tabs import TabKind

if TYPE_CHECKING:
    from workbench.ui.features.program.view import ProgramView


PROGRAM_TAB: TabKind[ProgramView] = TabKind("program", "program")


def install(context: Context) -> None:
    def import_view() -> None:
        import workbench.ui.features.program.view  # noqa: F401

    def build(document: ProgramDocument) -> ProgramView:
        from workbench.ui.features.program.view import ProgramView

        return ProgramView(context, document)

    def toggle_column() -> None:
        field = context.selection.current.field
        assert field is not None
        program_view(context).tasks.toggle_column(field)

    context.add_view(CaptureKind.PROGRAM, PROGRAM_TAB, build, brief)
    context.warmed.connect(import_view)
    context.add_action(
        "program.column",
        "Show Field as &Column",
        toggle_column,
        menu="View",
        group=60,
        tip="Show this field's value for every task in the task table, or hide that column again",
        enabled=lambda: context.program_document and context.selection.current.field,
        context_menu=True,
    )
    context.add_action(
        "program.by_layer",
        "Fold or Unfold Tasks by &Layer",
        lambda: program_view(context).tasks.by_layer.toggle(),
        menu="View",
        group=60,
        tip="Show one row for each layer in the task table, or each task again",
        shortcut="Ctrl+Shift+L",
        enabled=lambda: context.program_document,
    )
    context.add_action(
        "program.hide_zero",
        "Hide or Show &Zero Fields",
        lambda: program_view(context).fields.hide_zero.toggle(),
        menu="View",
        group=60,
        tip="Hide the fields that are zero or not written, or show them again",
        shortcut="Ctrl+Shift+H",
        enabled=lambda: context.program_document,
    )
    context.add_action(
        "file.open_sibling",
        "Open Another Pro&gram…",
        partial(_open_sibling, context),
        menu="File",
        group=5,
        tip="Open another of the programs that this HWX file holds",
        enabled=lambda: _siblings(context),
    )
    _add_copy_actions(context)


def _siblings(context: Context) -> list[int]:
    """The numbers of the other programs in the selected one's file."""
    if (document := context.program_document) is None:
        return []
    from decoders.containers.hwx import Hwx

    file = document.original.container
    return [number for number in range(file.count) if number != file.index] if isinstance(file, Hwx) else []


def _open_sibling(context: Context) -> None:
    document, numbers = context.program_document, _siblings(context)
    assert document is not None
    number = numbers[0]
    if len(numbers) > 1:
        choice = context.dialogs.ask_choice("Open Another Program", "Its number:", list(map(str, numbers)))
        if not choice:
            return
        number = int(choice)
    name = f"{document.original.name} #{number}" if number else document.original.name
    context.opener.open_origin(replace(document.origin, submit=number or None), name)


def program_view(context: Context) -> ProgramView:
    """The tab of the selected program, brought to the front with the selection as it is."""
    context.show_selection(context.selection.current)
    view = context.tabs.front(PROGRAM_TAB)
    assert view is not None
    return view


def _add_copy_actions(context: Context) -> None:
    def copy(form: Callable[[Selection], str]) -> None:
        QGuiApplication.clipboard().setText(text := form(context.selection.current))
        context.show_status(f"Copied {text[:80]}")

    def name(place: Selection) -> str:
        assert place.register is not None
        return (place.field or context.table.register(place.generation, place.register)).full_name

    def has_register(place: Selection) -> bool:
        return place.register is not None

    for title, form, applies, tip in (
        ("Name", name, has_register, "Copy the full name of the field or register"),
        ("Address", lambda place: str(place.register), has_register, "Copy the register's address"),
        (
            "Word",
            lambda place: f"{place.current_word:#010x}",
            lambda place: place.current_word is not None,
            "Copy the register's whole value",
        ),
        ("Bytes", _bytes, _span, "Copy the bytes of the field, register or task, in hex"),
        ("File Offset", lambda place: f"{_span(place).start:#x}", _span, "Copy where it lies in the file"),
    ):
        context.add_action(
            f"copy.{title.split()[-1].lower()}",
            title,
            partial(copy, form),
            menu="Edit/Copy &As",
            group=20,
            tip=tip,
            enabled=partial(lambda applies: applies(context.selection.current), applies),
        )


def _span(place: Selection) -> range:
    if place.program_document is None:
        return range(0)
    from workbench.ui.features.program.places import bytes_of

    return bytes_of(place) or range(0)


def _bytes(place: Selection) -> str:
    from workbench.ui.widgets.hex_view import MOST_COPIED_BYTES

    assert place.program_document is not None
    span = _span(place)
    return place.program_document.program.data.read(span.start, min(len(span), MOST_COPIED_BYTES)).hex(" ")
